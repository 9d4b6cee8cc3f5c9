"""`--batch N` on a file for one image gives what N runs give."""

import json
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
from text_models import filters, noise, oracle, parse, relative_error
from zoo.oracle import LIMITS

YARDSTICK = "alexnet googlenet resnet50 yolov5s yolov8n yolov8n-pose yolov8n-seg yolo11n yolov10n yolo26n".split()  # noqa: SIM905


def one_after_another(runs):
    return [np.concatenate([np.atleast_1d(part) for part in parts]) for parts in zip(*runs, strict=True)]


def test_a_transformer_with_its_tokens_on_the_first_axis(run_model, target):
    """It joins along that axis, scales by a scalar of the whole image, and has an input that all images share."""
    graph = """(float[1, 3, 16, 16] x, float gain) => (float[17, 16] y, float peak) {
        patches = Conv<strides = [4, 4]>(x, embed)\n rows = Reshape(patches, square)\n tokens = Transpose(rows)
        all = Concat<axis = 0>(token, tokens)\n queries = MatMul(all, project)\n keys = Transpose(all)
        logits = MatMul(queries, keys)\n attention = Softmax(logits)\n mixed = MatMul(attention, all)
        peak = ReduceMax<keepdims = 0>(mixed)\n unit = Div(mixed, peak)\n y = Mul(unit, gain) }"""
    weights = {"embed": filters(16, 3, 4, 4), "token": noise(1, 16), "project": filters(16, 16) / 4}
    model = parse(graph, square=[16, 16], **weights)
    inputs = {"x": noise(3, 3, 16, 16), "gain": np.array(2, np.float32)}
    expected = one_after_another([oracle(model, x=x[None], gain=inputs["gain"]) for x in inputs["x"]])
    assert relative_error(run_model(model, target, inputs, "--batch", 3), expected) < LIMITS[target[1]]
    assert "--batch 3" in run_model(model, target, inputs, status=2)


def test_a_dynamic_batch_and_size_come_from_flags_or_the_input(run_model, target):
    graph = "(float[n, 3, h, w] x) => (float[n, 8, a, b] y) { y = Conv<strides = [2, 2]>(x, w0) }"
    model, x = parse(graph, w0=filters(8, 3, 3, 3)), noise(2, 3, 9, 14)
    for flags in ([], ["--batch", 2], ["--shape", "x=2x3x9x14"], ["--shape", "x=1x3x9x14", "--batch", 2]):
        assert relative_error(run_model(model, target, {"x": x}, *flags), oracle(model, x=x)) < LIMITS[target[1]]


@pytest.mark.parametrize("images", ["1", "n"])
def test_an_input_that_decides_a_shape_serves_all_images(run_model, target, images):
    graph = f"(float[{images}, 3, 4] x, int64[2] shape) => (float[a, b] y) {{ t = Reshape(x, shape) y = Softmax(t) }}"
    model, inputs = parse(graph), {"x": noise(2, 3, 4), "shape": np.array([-1, 6])}
    expected = one_after_another([oracle(model, x=x[None], shape=inputs["shape"]) for x in inputs["x"]])
    assert relative_error(run_model(model, target, inputs, "--batch", 2), expected) < LIMITS[target[1]]


def test_a_batch_that_is_dynamic_in_only_one_input(run_model, target):
    model = parse("(float[n, 4] x, float[1, 4] scale) => (float[n, 4] y) { y = Mul(x, scale) }")
    inputs = {"x": noise(3, 4), "scale": noise(3, 4, seed=1)}
    np.testing.assert_array_equal(run_model(model, target, inputs, "--batch", 3)[0], inputs["x"] * inputs["scale"])


def test_spare_slots_cause_no_error(foveal, target, tmp_path):
    """The model divides each image by its range, which for a blank one is 0 / 0."""
    graph = """(float[1, 3, 64, 64] x) => (float[1, 7, 64] y) {
        low = ReduceMin(x)\n high = ReduceMax(x)\n range = Sub(high, low)\n raised = Sub(x, low)
        unit = Div(raised, range)\n cells = Conv<strides = [8, 8]>(unit, w)\n flat = Reshape(cells, rows)
        y = Add(flat, boxes) }"""
    weights = np.zeros((7, 3, 8, 8), np.float32)
    weights[4:] = np.eye(3)[..., None, None] / 64
    boxes = np.zeros((1, 7, 64), np.float32)
    boxes[0, :4] = 8
    onnx.save(parse(graph, w=weights, rows=[1, 7, 64], boxes=boxes), tmp_path / "model.onnx")
    pixels = np.zeros((64, 64, 3), np.uint8)
    pixels[:8, :8, 1] = 100
    cv2.imwrite(str(tmp_path / "green.png"), pixels)
    flags = "--family", "yolov8", "--batch", 3, "--device", target[0], "--precision", target[1], "--tune", "off"
    printed = foveal("detect", tmp_path / "model.onnx", tmp_path / "green.png", "--json", *flags).stdout
    assert [(found["class_id"], round(found["score"], 2)) for found in json.loads(printed)["detections"]] == [(1, 1)]


@pytest.mark.slow
@pytest.mark.parametrize("name", YARDSTICK)
def test_benchmark_network_in_a_batch(run_model, shared, report, tmp_path, device, name):
    subprocess.run([sys.executable, shared / "yardstick" / "inflate.py", tmp_path, name], check=True)
    path, target = tmp_path / f"{name}.onnx", (device, "fp32")
    port = onnx.load(path).graph.input[0]
    images = np.random.default_rng(1).random([3] + [dim.dim_value for dim in port.type.tensor_type.shape.dim[1:]], "f")
    alone = one_after_another([run_model(path, target, {port.name: image[None]}) for image in images])
    together = run_model(path, target, {port.name: images}, "--batch", 3)
    if name in ("yolov10n", "yolo26n"):  # their rows are ranked, and near ties may swap
        alone, together = ([outputs[0][..., 4]] for outputs in (alone, together))
    report(f"relative error {relative_error(together, alone):.1e}")
    assert relative_error(together, alone) < LIMITS["fp32"]
    path.unlink()
