"""Every node's result in a trained model is ONNX Runtime's, so that no later layer can hide a wrong one."""

import cv2
import numpy as np
import onnx
import pytest
from text_models import load, oracle


@pytest.mark.parametrize(
    ("name", "divisor"),
    [
        pytest.param("yolov8n", 255, marks=pytest.mark.slow),
        pytest.param("yolox_nano", 1, marks=pytest.mark.slow),
        ("ultraface_rfb_320", 255),
    ],
)
def test_every_layer(shared, report, device, name, divisor):
    model = onnx.shape_inference.infer_shapes(onnx.load(shared / "data" / "models" / f"{name}.onnx"))
    graph = model.graph
    computed = {output for node in graph.node for output in node.output} - {port.name for port in graph.output}
    graph.output.extend(info for info in graph.value_info if info.name in computed)
    port = graph.input[0]
    shape = [extent.dim_value for extent in port.type.tensor_type.shape.dim]
    # On noise every score is tiny, and ONNX Runtime's sigmoid is accurate only in absolute terms.
    photo = cv2.imread(str(shared / "data" / "images" / "bus.jpg"))
    inputs = {port.name: cv2.dnn.blobFromImage(photo, 1 / divisor, shape[:1:-1], swapRB=True)}
    with load(model, device) as loaded:
        layers = zip(graph.output, loaded(**inputs), oracle(model, **inputs), strict=True)
    errors = {port.name: np.linalg.norm(ours - theirs) / (np.linalg.norm(theirs) or 1) for port, ours, theirs in layers}
    report(f"{len(errors)} tensors, largest relative error {max(errors.values()):.1e}")
    assert len(errors) >= len(graph.node)
    assert {name: error for name, error in errors.items() if not error < 1e-4} == {}
