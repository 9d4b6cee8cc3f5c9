"""The GPU gives the CPU's results for whole networks of each kind of head."""

import cv2
import numpy as np
import pytest
from task_results import Tally, detect
from zoo import catalogue, store


@pytest.mark.parametrize("name", ["yolov8n-seg", "yolov8n-pose", "yolov10n", "yolo26n"])
def test_cuda_is_as_the_cpu(foveal, shared, gpu, report, tmp_path, name):
    def results(*options):
        return detect(foveal, model.path, pictures, "--max-det", 100, *options)

    model = store.make(catalogue.ENTRIES[name])
    # The seeded weights are scaled for noise.
    pictures = [tmp_path / "square.png", tmp_path / "wide.png"]
    for path, height in zip(pictures, (640, 601), strict=True):
        cv2.imwrite(str(path), np.random.default_rng(height).integers(0, 256, (height, 640, 3), np.uint8))

    # Thousands of boxes overlap, so a few verdicts may hang on the last bit.
    exact = Tally(results("--device", "cuda", "--precision", "fp32"), results("--device", "cpu"), mask=0.03, limit=100)
    report(f"FP32: {exact}")
    assert exact.share >= 0.98 and exact.agreeing >= 100, exact.disagreements

    # Scores lie closer together than FP16 can order them, so nothing is suppressed. Near ties of classes remain.
    half = results("--iou", 1, "--device", "cuda", "--precision", "fp16", "--batch", 2)
    close = Tally(half, results("--iou", 1, "--device", "cpu"), pixels=2, score=0.02, mask=0.1, limit=100)
    report(f"FP16: {close}")
    assert close.share >= 0.9 and close.agreeing >= 100, close.disagreements
