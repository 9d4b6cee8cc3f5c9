"""No output replaces an input, or another output, under any name."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest

DETECT = "detect colours.onnx a.png"


@pytest.fixture
def refused(foveal, picture):
    """Gives the error of a call that must leave every file as it is."""
    picture("a.png")
    picture("clip_7.png")
    for name in "clip.mp4", "out.mp4.partial", "old.csv", "truth.json":
        Path(name).write_text('{"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "red"}]}')
    for name in "a.txt", "clip_3.txt", "names.png":
        Path(name).write_text("r\ng\nb\n")
    for model, data in ("split.onnx", "weights.bin"), ("other.onnx", "0.npy"):
        onnx.save(onnx.load("colours.onnx"), model, save_as_external_data=True, location=data)
    for name in "deploy.prototxt", "trained.caffemodel":
        Path(name).write_text("never read")
    np.save("x.npy", np.zeros((1, 3, 64, 64), np.float32))
    os.symlink("colours.onnx", "link.png")
    os.link("a.png", "twin.csv")
    os.link("old.csv", "old.json")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def check(call):
        before = contents()
        done = foveal(*call.split(), "--device", "cpu", status=2)
        assert contents() == before
        return done.stderr

    return check


def test_an_input_is_never_overwritten(refused):
    calls = {
        f"{DETECT} --save link.png": "colours.onnx",
        f"{DETECT} --save names.png --labels names.png": "names.png",
        f"{DETECT} --save-csv twin.csv": "a.png",
        f"{DETECT} --save-txt new/.. --labels a.txt": "a.txt",
        f"{DETECT} --save-coco truth.json --coco-ids truth.json": "truth.json",
        "detect colours.onnx clip.mp4 --save-txt . --labels clip_3.txt": "clip_3.txt",
        "classify colours.onnx clip.mp4 --save out.mp4 --labels out.mp4.partial": "out.mp4.partial",
        "detect split.onnx a.png --save-csv weights.bin": "weights.bin",
        "detect deploy.prototxt a.png --save-coco trained.caffemodel": "trained.caffemodel",
        "profile split.onnx --html weights.bin": "weights.bin",
        "profile trained.caffemodel --trace deploy.prototxt": "deploy.prototxt",
        "run other.onnx --input images=x.npy --output-dir .": "0.npy",
    }
    for call, name in calls.items():
        assert f"would overwrite the input {name}" in refused(call).replace("./", ""), call


def test_two_outputs_never_share_a_file(refused):
    calls = {
        f"{DETECT} --save out.png --save-csv out.png": "--save-csv and --save name the same file",
        f"{DETECT} --save out --save-coco ./out/a.png": "--save-coco and --save name the same file",
        f"{DETECT} --save-coco new.csv --save-csv ./new.csv": "--save-coco and --save-csv name the same file",
        f"{DETECT} --save-coco old.json --save-csv old.csv": "--save-coco and --save-csv name the same file",
        f"{DETECT} --save-txt out --save-csv out/a.txt": "--save-csv and --save-txt name the same file",
        "detect colours.onnx clip.mp4 clip_7.png --save-txt out": "would write out/clip_7.txt for two sources",
    }
    for call, message in calls.items():
        assert message in refused(call), call


def test_two_pictures_never_share_an_id(refused, picture):
    picture("001.png")
    picture("1.png")
    assert "001.png and 1.png the same image_id" in refused("detect colours.onnx 001.png 1.png --save-coco a.json")
    assert "clip.mp4 and clip_7.png the same" in refused("detect colours.onnx clip_7.png clip.mp4 --save-coco a.json")


@pytest.mark.parametrize("name", ["printed.txt", "/dev/stdout"])
def test_an_output_is_not_where_stdout_goes(foveal, picture, name):
    picture("a.png")
    with open("printed.txt", "w") as printed:
        assert "stdout goes to" in foveal(*DETECT.split(), "--save-csv", name, status=2, stdout=printed).stderr


def test_older_records_stay_until_there_is_a_result(foveal, picture):
    picture("a.png")
    files = Path("a.csv"), Path("a.json")
    older = "old " * 1000
    for file in files:
        file.write_text(older)
    Path("folder").mkdir()
    foveal(*DETECT.split(), "--save-csv", "a.csv", "--save-coco", "folder", status=1)
    foveal("detect", "colours.onnx", "absent.png", "--save-csv", "a.csv", "--save-coco", "a.json", status=1)
    assert [file.read_text() for file in files] == [older, older]

    foveal(*DETECT.split(), "--save-csv", "a.csv", "--save-coco", "a.json")
    foveal(*DETECT.split(), "--save-csv", "new.csv", "--save-coco", "new.json")
    assert [file.read_text() for file in files] == [Path("new.csv").read_text(), Path("new.json").read_text()]
