"""`foveal detect` gives the training frameworks' detections on 66 photos."""

import json

import pytest
from agreement import Agreement

IOU_THRESHOLDS = {"yolov8n": 0.7, "yolov5n_fp16": 0.45, "yolox_nano": 0.45}


def detect(foveal, shared, model, device, *options):
    """Yields each photo's name, the detections found, and those expected."""
    data = shared / "data"
    reference = [json.loads(line) for line in (data / "expected" / f"{model}.jsonl").read_text().splitlines()]
    assert len(reference) == 66
    photos = [data / row["source"] for row in reference]
    done = foveal("detect", data / "models" / f"{model}.onnx", *photos, "--json", "--device", device, *options)
    for photo, line, row in zip(photos, done.stdout.splitlines(), reference, strict=True):
        result = json.loads(line)
        assert result["source"] == str(photo)
        assert result["device"] == {"cpu": "cpu", "cuda": "cuda:0"}[device]
        yield photo.name, result["detections"], row["detections"]


@pytest.mark.parametrize("model", IOU_THRESHOLDS)
def test_fp32(foveal, shared, report, device, model):
    agreement = Agreement(pixels=0.05, score=0.0005, iou_threshold=IOU_THRESHOLDS[model], iou_margin=0.001)
    for photo in detect(foveal, shared, model, device, "--precision", "fp32", "--tune", "off"):
        agreement.add(*photo)
    report(str(agreement))
    assert agreement.disagreements == []


def check_fp16(foveal, shared, report, model, *options):
    agreement = Agreement(pixels=2, score=0.02, iou_threshold=IOU_THRESHOLDS[model], iou_margin=0.01)
    for photo in detect(foveal, shared, model, "cuda", "--precision", "fp16", *options):
        agreement.add(*photo)
    report(str(agreement))
    assert agreement.share >= 0.97, "\n".join(agreement.disagreements)
    if model != "yolox_nano":
        # Boxes that were decoded in FP16 would be on steps of up to half a pixel.
        assert agreement.median_box_error < 0.05


@pytest.mark.parametrize(("model", "tune"), [*((model, "on") for model in IOU_THRESHOLDS), ("yolov8n", "off")])
def test_fp16_cuda(foveal, shared, report, gpu, model, tune):
    check_fp16(foveal, shared, report, model, "--tune", tune, "--decode", "cpu")


@pytest.mark.parametrize("model", IOU_THRESHOLDS)
def test_fp16_from_jpeg_engines_cuda(foveal, shared, report, jpeg_engines, model):
    check_fp16(foveal, shared, report, model, "--tune", "off", "--decode", "gpu")
