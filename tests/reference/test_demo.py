"""scripts/demo, with its downloads."""

import json
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from test_whole_models import compare

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / ".deps" / "demo"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def found():
    done = subprocess.run([ROOT / "scripts" / "demo", "--json"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["detections"]


def test_the_demo_finds_the_cup(found):
    cup = next(detection for detection in found if detection["label"] == "cup")
    np.testing.assert_allclose(cup["box"], [170, 17, 411, 305], atol=20)


def test_the_demos_detr_agrees_with_onnx_runtime(found, report, tmp_path, target):
    model = FOLDER / "detr-resnet-50.onnx"
    if not model.exists():
        pytest.skip("the demo had no need to build DETR")
    data = cv2.dnn.blobFromImage(
        cv2.imread(str(FOLDER / "coffee.png")), 1 / 58, (1056, 800), (124, 116, 104), swapRB=True
    )
    report(f"relative error {compare(model, data, target, tmp_path):.1e}")
