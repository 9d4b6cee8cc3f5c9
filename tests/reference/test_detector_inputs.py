"""A detector finds the same whatever type, layout and scale its input has."""

import numpy as np
import pytest
from onnx import TensorProto, helper
from task_results import Tally, detect
from toy_heads import HEIGHT, WIDTH, Toy, write_pictures


def detector(path, dtype=TensorProto.FLOAT, channels_last=False, scale=1.0, shift=0.0, order=(0, 1, 2)):
    """One network, behind what undoes the differences of its input."""
    toy = Toy()
    shape = [1, HEIGHT, WIDTH, 3] if channels_last else [1, 3, HEIGHT, WIDTH]
    toy.inputs, toy.nodes = [helper.make_tensor_value_info("images", dtype, shape)], []
    planes = toy.op("Cast", "images", to=TensorProto.FLOAT)
    planes = toy.op("Transpose", planes, perm=[0, 3, 1, 2] if channels_last else [0, 1, 2, 3])
    planes = toy.op("Add", toy.op("Mul", planes, scale), np.reshape(shift, (-1, 1, 1)) - 0.5)
    toy.pixels = toy.op("Gather", planes, order, axis=1)
    return toy.yolov8().save(path, described=True)


@pytest.mark.parametrize(
    ("variant", "flags"),
    [
        ({"dtype": TensorProto.FLOAT16}, ""),
        ({"dtype": TensorProto.UINT8, "scale": 1 / 255}, ""),
        ({"dtype": TensorProto.UINT8, "scale": 1 / 255, "channels_last": True}, "--batch 2"),
        (
            {"scale": 0.2, "shift": [0.2, 0.4, 0.6], "order": (2, 1, 0)},
            "--channel-order bgr --mean 51,102,153 --std 51",
        ),
    ],
)
def test_variants_of_the_input(foveal, tmp_path, device, variant, flags):
    pictures = write_pictures(tmp_path)
    expected = detect(foveal, detector(tmp_path / "plain.onnx"), pictures, "--device", "cpu")
    model = detector(tmp_path / "variant.onnx", **variant)
    Tally(detect(foveal, model, pictures, "--device", device, "--precision", "fp32", *flags.split()), expected).check()
