"""`foveal classify` as a user meets it, on a model whose classes are the picture's mean red, green and blue."""

import subprocess
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

RED, GREEN, BLUE = (200, 20, 10), (10, 200, 20), (20, 10, 200)


@pytest.fixture
def paint(foveal):
    """Saves tints.onnx, and gives a function that writes a picture of one colour."""
    graph = helper.make_graph(
        [helper.make_node("GlobalAveragePool", ["images"], ["means"])],
        "tints",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, ["batch", 3, "height", "width"])],
        [helper.make_tensor_value_info("means", TensorProto.FLOAT, ["batch", 3, 1, 1])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"names": "{0: 'red', 1: 'green', 2: 'blue'}", "task": "classify", "imgsz": "16"})
    onnx.save(model, "tints.onnx")

    def write(name, colour):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(name, np.full((120, 160, 3), colour[::-1], np.uint8))
        return name

    return write


def test_it_ranks_each_source_and_goes_on_after_a_bad_one(foveal, paint):
    sources = paint("a.png", GREEN), "missing.png", paint("b.png", BLUE)
    green, missing, blue = foveal.json("classify", "tints.onnx", *sources, "--top", "2", "--batch", "2", status=1)
    shares = np.exp(np.array(GREEN) / 255) / np.exp(np.array(GREEN) / 255).sum()
    assert green == {"source": "a.png", "width": 160, "height": 120, "device": "cpu"} | {
        "classes": [
            {"class_id": 1, "label": "green", "score": pytest.approx(shares[1], abs=1e-5)},
            {"class_id": 2, "label": "blue", "score": pytest.approx(shares[2], abs=1e-5)},
        ]
    }
    assert "missing.png" in missing["error"]
    assert blue["classes"][0]["label"] == "blue"


def test_it_prints_and_draws_for_people(foveal, paint):
    printed = foveal("classify", "tints.onnx", paint("a.png", RED), "--device", "cpu", "--save", "out.png").stdout
    assert printed == "a.png (160x120, on cpu):\n  0.508  red\n  0.251  green\n  0.241  blue\n"
    changed = (cv2.imread("out.png") != cv2.imread("a.png")).any(axis=2)
    assert changed[:45, :40].mean() > 0.9
    assert not changed[80:].any()


def test_it_takes_video(foveal, paint, ffmpeg):
    subprocess.run([ffmpeg, "-v", "error", "-f", "lavfi", "-i", "color=blue:64x48:d=0.2", "blue.mp4"], check=True)
    frames = foveal.json("classify", "tints.onnx", "blue.mp4", "--save", "out.mp4")
    assert [(frame["frame"], frame["classes"][0]["label"]) for frame in frames] == [(i, "blue") for i in range(5)]
    assert Path("out.mp4").stat().st_size > 0


def test_bench_tells_the_task_from_the_model(foveal, paint):
    arguments = "tints.onnx", paint("a.png", RED), "--iterations", "2", "--device", "cpu"
    assert "pixels to classes" in foveal("bench", *arguments).stdout
    assert "--conf is for detectors" in foveal("bench", *arguments, "--conf", "0.5", status=2).stderr
    assert "foveal detect" in foveal("classify", "colours.onnx", "a.png", status=1).stderr


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ('\ufeffrot, "hell"\r\n緑\r\n blau \r\n\r\n', ['rot, "hell"', "緑", "blau"]),
        ("0,red, scarlet\n1,green\n2,blue", ["red, scarlet", "green", "blue"]),
        ("0,5 l\n1,0 l\n1,5 l", ["0,5 l", "1,0 l", "1,5 l"]),
    ],
)
def test_labels_come_back_as_written(foveal, paint, text, labels):
    Path("labels.txt").write_bytes(text.encode())
    (result,) = foveal.json("classify", "tints.onnx", paint("a.png", RED), "--labels", "labels.txt")
    assert [each["label"] for each in result["classes"]] == labels


def test_eval_takes_no_splits_for_classes(foveal, paint):
    paint("data/Train/red/a.png", RED)
    paint("data/test/red/a.png", RED)
    paint("data/seg_val/red/a.png", RED)
    assert "data: its folders are splits" in foveal("eval", "tints.onnx", "data", status=1).stderr
    assert foveal.json("eval", "tints.onnx", "data", "--split", "test")[0]["top1"] == 1


def test_eval_counts_class_folders(foveal, paint):
    for name, colour in {"Red/a": RED, "Red/more/b": RED, "Red/c": BLUE, "blue/a": BLUE}.items():
        paint(f"data/val/{name}.png", colour)
    paint("data/train/red/a.png", RED)
    (report,) = foveal.json("eval", "tints.onnx", "data")
    assert (report["images"], report["top1"], report["top5"]) == (4, 0.75, 1)
    assert [(each["label"], each["images"], each["top1"]) for each in report["classes"]] == [
        ("red", 3, 0.666667),
        ("blue", 1, 1),
    ]
    assert "top-1     1.0000" in foveal("eval", "tints.onnx", "data", "--split", "train").stdout

    paint("data/val/green/a.gif", GREEN)
    (report,) = foveal.json("eval", "tints.onnx", "data/val", status=1)
    assert (report["images"], report["failed"]) == (4, 1)


def test_eval_never_pairs_classes_silently_or_against_their_names(foveal, paint):
    for name, colour in {"n1": RED, "n2": GREEN, "n3": BLUE}.items():
        paint(f"data/{name}/a.png", colour)
    done = foveal("eval", "tints.onnx", "data")
    assert "top-1     1.0000" in done.stdout
    assert "matched by their order" in done.stderr
    Path("data/n3").rename("data/blue")
    assert "'blue' in another place" in foveal("eval", "tints.onnx", "data", status=2).stderr
    paint("data/n4/a.png", RED)
    assert "3 classes and the dataset 4" in foveal("eval", "tints.onnx", "data", status=2).stderr
