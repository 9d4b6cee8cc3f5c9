"""Whatever a position that is computed at run time holds, it is brought inside its tensor."""

import os
import subprocess
from pathlib import Path

import library
import numpy as np
import pytest
from text_models import load, noise, oracle, parse

WILD = np.int64([2, -1, 5, -6, 2**31 - 1, -(2**31), 2**32 + 1, 2**63 - 1, -(2**63), 2**62, 2**24, -100_000])
FAR = np.float32([0.5, np.inf, -np.inf, 3e38, -3e38, 2**31, -(2**31), 2**63, 1e9, -1e9, 2**24, -7])
FLAGS = np.uint8([0, 1, 2, 255, 0, 128, 1, 0, 4, 5, 254, 0])
# `at` counts from the end if it is negative, and `length` does not. The table has 5 rows of 12.
MODEL = parse(
    """(float[5, 12] table, int64[12] at, int64[12] length, float[12] far, bool[12] flags)
    => (float gathered, float picked, float rows, float scattered, float added, float reversed, float loss,
        float cast, float sampled, float boxes, float chosen) {
    gathered = Gather(table, at)
    row = Unsqueeze(at, first)  picked = GatherElements(table, row)
    column = Unsqueeze(at, second)  rows = GatherND(table, column)
    scattered = ScatterElements(table, row, picked)
    added = ScatterND<reduction = "add">(table, column, rows)
    reversed = ReverseSequence(table, length)
    scores = Transpose(table)  loss = NegativeLogLikelihoodLoss<reduction = "none">(scores, at)
    whole = Cast<to = 7>(far)  cast = Gather(table, whole)
    bits = Cast<to = 7>(flags)  chosen = Gather(table, bits)
    picture = Reshape(table, image)  grid = Reshape(far, points)
    sampled = GridSample<padding_mode = "border">(picture, grid)
    pictures = Reshape(table, images)  boxes = RoiAlign<sampling_ratio = 1>(pictures, regions, at) }""",
    first=[0],
    second=[1],
    image=[1, 1, 5, 12],
    images=[5, 1, 3, 4],
    points=[1, 1, 6, 2],
    regions=np.tile(np.float32([0, 0, 2, 2]), (12, 1)),
)
for port in MODEL.graph.output:
    port.type.tensor_type.ClearField("shape")
INPUTS = {"table": noise(5, 12), "at": WILD, "length": WILD, "far": FAR, "flags": FLAGS.view(bool)}


def check(outputs):
    """Against ONNX Runtime, which is given the nearest positions that are inside."""
    inside = {"at": np.clip(WILD, -5, 4) % 5, "length": np.clip(WILD, 1, 5), "far": np.clip(FAR, -5, 4)}
    inside["flags"] = FLAGS != 0
    for port, ours, theirs in zip(MODEL.graph.output, outputs, oracle(MODEL, **INPUTS | inside), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5, err_msg=port.name)


def test_they_are_clamped(device):
    with load(MODEL, device) as loaded:
        check(loaded(**INPUTS))


@pytest.mark.slow
def test_they_are_clamped_on_the_simulator(tmp_path):
    build = library.PATH.resolve().parent
    if not (build / "simulator").is_dir():
        pytest.skip("the simulator is not built")
    (tmp_path / "model.onnx").write_bytes(MODEL.SerializeToString())
    command = [Path(__file__).parents[2] / "scripts/simulate", build / "foveal", "run", tmp_path / "model.onnx"]
    for name, array in INPUTS.items():
        np.save(tmp_path / f"{name}.npy", array)
        command += ["--input", f"{name}={tmp_path / name}.npy"]
    command += ["--output-dir", tmp_path, "--device", "cuda", "--precision", "fp32", "--tune", "off"]
    subprocess.run(command, check=True, env=os.environ | {"FOVEAL_BUILD_DIR": str(build)})
    check([np.load(tmp_path / f"{index}.npy") for index in range(len(MODEL.graph.output))])
