"""The pipeline's ways on a GPU (two lanes, nvJPEG's batches, pinned buffers, NVDEC), as far as the simulator goes."""

import json
import os
import subprocess
from pathlib import Path

import cv2
import pytest
from marked_videos import cell_of, counting, frames_in

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("FOVEAL_BIN") or ROOT / "build" / "foveal").resolve().parent
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("foveal")]


def simulate(*arguments, status=0):
    if not (BUILD / "simulator").is_dir():
        pytest.skip("the simulator is not built")
    command = [ROOT / "scripts/simulate", BUILD / "foveal", "detect", "colours.onnx", *arguments]
    flags = ["--json", "--device", "cuda", "--tune", "off", "--threads", "2"]
    done = subprocess.run(command + flags, capture_output=True, text=True, env=os.environ | {"FOVEAL_BUILD_DIR": BUILD})
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()], done.stderr


@pytest.mark.parametrize(
    ("flags", "decoder", "failing"),
    [
        ([], "nvJPEG, and 5 in software", [20]),
        (["--precision", "fp32"], "software", [20]),
        (["--decode", "gpu"], "nvJPEG", [3, 12, 20, 21, 30, 39]),
    ],
)
def test_a_mixed_folder_keeps_its_order(picture, flags, decoder, failing):
    for i in range(40):
        name = picture(f"photos/{i:02}.jpg", (i % 8, i // 8, (255, 0, 0)))
        if i % 9 != 3:  # those stay PNG
            cv2.imwrite(name, cv2.imread(name))
    Path("photos/20.jpg").write_text("no picture")
    results, notices = simulate("photos", "--batch", "2", *flags, status=1)
    cells = [None if "error" in result else cell_of(result) for result in results]
    assert cells == [None if i in failing else i for i in range(40)]
    assert notices.endswith(f"decoder: {decoder}\n")


def test_videos_from_nvdec_are_saved(ffmpeg):
    results, notices = simulate(counting("a.mp4", 20), counting("b.mp4", 9), "--save", "out")
    for name, count in {"a.mp4": 20, "b.mp4": 9}.items():
        assert [result["frame"] for result in results if result["source"] == name] == list(range(count))
        assert len(frames_in(f"out/{name}")) == count
    assert notices.count("(NVDEC)") == 2
