"""`foveal run` gives ONNX Runtime's outputs."""

import subprocess
import sys

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper

# A model's input shape, and the value of a white pixel.
TRAINED = {
    "mnist": ((1, 1, 28, 28), 1),
    "squeezenet_fp16": ((1, 3, 224, 224), 255),
    "ultraface_rfb_320": ((1, 3, 240, 320), 1),
    "ppocr_mobile_v2_cls": ((2, 3, 48, 192), 1),
    "yolov8n": ((1, 3, 640, 640), 1),
}
BENCHMARKS = ["alexnet", "googlenet", "resnet50", "yolov5s", "yolov8n", "yolov8n-pose", "yolov8n-seg", "yolo11n"]

# Of the error's norm over the output's. Roundings add as squares: three per layer of 2^-11 make 0.8% in 100 layers.
# In FP32 both sides round sums of up to some thousands of terms.
LIMITS = {"fp32": 1e-4, "fp16": 1e-2}


def widened(model):
    """The model in FP32 throughout, as foveal reads it."""
    attributes = [attribute for node in model.graph.node for attribute in node.attribute]
    for tensor in [*model.graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for value in [*model.graph.input, *model.graph.output, *model.graph.value_info]:
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
    return model


def compare(foveal, path, data, target, folder):
    """Checks each output, and returns the largest relative error."""
    model = onnx.load(path)
    weights = {tensor.name for tensor in model.graph.initializer}
    (port,) = (value for value in model.graph.input if value.name not in weights)
    data = data.astype(onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type))
    np.save(folder / "input.npy", data)
    device, precision = target
    options = ["--device", device, "--precision", precision, "--tune", "off"]
    foveal("run", path, "--input", f"{port.name}={folder / 'input.npy'}", "--output-dir", folder, *options)

    onnxruntime.set_default_logger_severity(3)
    oracle = onnxruntime.InferenceSession(widened(model).SerializeToString(), providers=["CPUExecutionProvider"])
    errors = []
    for index, expected in enumerate(oracle.run(None, {port.name: data.astype(np.float32)})):
        actual = np.load(folder / f"{index}.npy")
        assert actual.shape == expected.shape
        limit = LIMITS[precision] + np.finfo(actual.dtype).eps / 2
        difference = actual.astype(np.float64) - expected
        errors.append(np.linalg.norm(difference) / np.linalg.norm(expected))
        assert errors[-1] <= limit, f"output {index}"
        # A norm overlooks a few wrong elements among many.
        assert np.abs(difference).max() <= 10 * limit * np.abs(expected).max(), f"output {index}"
    return max(errors)


@pytest.mark.parametrize("name", TRAINED)
def test_trained(foveal, shared, report, tmp_path, target, name):
    (batch, channels, height, width), white = TRAINED[name]
    photos = [cv2.imread(str(shared / "data" / "images" / photo)) for photo in ("zidane.jpg", "bus.jpg")[:batch]]
    pixels = np.stack([cv2.resize(photo, (width, height)) for photo in photos])[..., :channels]
    data = np.ascontiguousarray(pixels.transpose(0, 3, 1, 2)) * (white / 255)
    error = compare(foveal, shared / "data" / "models" / f"{name}.onnx", data, target, tmp_path)
    report(f"relative error {error:.1e}")


@pytest.mark.slow
@pytest.mark.parametrize("name", BENCHMARKS)
def test_benchmark_network(foveal, shared, report, tmp_path, target, name):
    subprocess.run([sys.executable, shared / "yardstick" / "inflate.py", tmp_path, name], check=True)
    path = tmp_path / f"{name}.onnx"
    shape = [dim.dim_value for dim in onnx.load(path).graph.input[0].type.tensor_type.shape.dim]
    error = compare(foveal, path, np.random.default_rng(1).random(shape), target, tmp_path)
    report(f"relative error {error:.1e}")
    path.unlink()
