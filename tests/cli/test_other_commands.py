import json
import os
import re
import resource
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper


def test_version_and_help(foveal):
    assert re.fullmatch(r"foveal \d+\.\d+\.\d+\n", foveal("--version").stdout)
    manual = (Path(__file__).parents[2] / "docs" / "cli.md").read_text()
    for command in ("detect", "classify", "explain", "bench", "run", "cache"):
        assert command in foveal("--help").stdout
        flags = set(re.findall(r"--[a-z][a-z-]+", foveal(command, "--help").stdout))
        assert "--json" in flags
        assert [flag for flag in flags if flag not in manual] == []


def test_help_is_also_a_command(foveal):
    assert foveal("help").stdout == foveal("--help").stdout
    assert foveal("help", "bench").stdout == foveal("bench", "--help").stdout


def test_a_file_that_is_named_like_a_camera_gets_no_hint(foveal, picture):
    assert foveal("detect", "colours.onnx", picture("0"), "--device", "cpu").stderr == ""


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("", 2, "detect"),
        ("detekt", 2, "detekt"),
        ("detect colours.onnx", 2, "SOURCE"),
        ("detect colours.onnx a.png --frobnicate", 2, "--frobnicate"),
        ("detect colours.onnx a.png --conf nan", 2, "--conf"),
        ("detect colours.onnx a.png --iou 1.5", 2, "--iou"),
        ("detect colours.onnx a.png --batch 0", 2, "--batch"),
        ("detect colours.onnx a.png --batch 2x", 2, "--batch"),
        ("detect colours.onnx a.png --shape images=1x", 2, "--shape"),
        ("detect colours.onnx a.png --precision int4", 2, "fp16"),
        ("detect colours.onnx a.png --family ssd", 2, "yolox"),
        ("detect colours.onnx a.png --device tpu", 2, "tpu"),
        ("detect colours.onnx a.png --device cpu --classes 3", 2, "0 to 2"),
        ("detect colours.onnx a.png a.png --save one.jpg", 2, "folder"),
        ("detect colours.onnx a.png --json --device cuda:99", 3, "GPU"),
        ("detect colours.onnx a.png --decode gpu --device cpu", 2, "--decode"),
        ("detect colours.onnx a.mp4 --max-fps 0", 2, "--max-fps"),
        ("detect colours.onnx a.mp4 --timeout soon", 2, "--timeout"),
        ("detect colours.onnx a.mp4 --colour-matrix srgb", 2, "bt709"),
        ("detect colours.onnx a.mp4 --save one.jpg", 2, ".mp4"),
        ("detect colours.onnx a.png --save one.mp4", 2, ".jpg"),
        ("detect colours.onnx a.png --preview port", 2, "port"),
        ("bench colours.onnx a.png --pixels", 2, "video"),
        ("bench colours.onnx a.mp4 --steps", 2, "--steps"),
        ("bench colours.onnx absent.mp4 --device cpu", 1, "absent.mp4"),
        ("detect absent.onnx a.png", 1, "absent.onnx"),
        ("detect a.png a.png", 1, "a.png"),
        ("bench colours.onnx --conf 0.5", 2, "SOURCE"),
        ("bench colours.onnx --seconds 1 --iterations 1", 2, "--seconds"),
        ("bench colours.onnx absent.png", 1, "absent.png"),
        ("bench colours.onnx --json --device cuda:99", 3, "GPU"),
        ("run colours.onnx --output-dir out", 2, "images="),
        ("run colours.onnx --input x=a.npy --output-dir out", 2, "'images'"),
        ("run colours.onnx --input images=a.png --output-dir out", 1, "a.png"),
        ("cache purge", 2, "list|clear"),
        ("detect colours.onnx a.png --imgsz 320", 2, "there is no --imgsz: a dynamic input's size is --shape"),
        ("bench --onnx=colours.onnx --fp16", 2, "there is no --onnx: the model's file is the first word"),
        ("detect colours.onnx 0 --device cpu", 1, "/dev/video0"),
        ("detect colours.onnx conf=0.5 --device cpu", 1, "such as --conf 0.5"),
        ("detect colours.onnx half=True --device cpu", 1, "--precision fp16"),
    ],
)
def test_a_failure_has_its_status_and_prints_no_result(foveal, picture, line, status, words):
    picture("a.png")
    done = foveal(*line.split(), status=status)
    assert done.stdout == ""
    assert words in done.stderr


@pytest.mark.parametrize("source", [[], ["a.png"]])
def test_bench(foveal, picture, source):
    picture("a.png")
    [report] = foveal.json("bench", "colours.onnx", *source, "--batch", "2", "--iterations", "7", "--steps")
    assert (report["device"], report["precision"], report["batch"], report["iterations"]) == ("cpu", "fp32", 2, 7)
    assert all(report[name] > 0 for name in ("load_ms", "first_ms", "p50_ms", "cpu_ms", "per_second", "after_idle_ms"))
    assert report["p50_ms"] <= report["p99_ms"]
    assert report["device_open_ms"] <= report["load_ms"]
    assert "gpu_p50_ms" not in report
    assert not any(report["transfers"].values())
    assert len(report["steps"]) == report["step_count"]
    assert "colours" in [step["node"] for step in report["steps"]]
    assert "median" in foveal("bench", "colours.onnx", *source, "--seconds", "0.01", "--device", "cpu").stdout


def save_transposer(array):
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    ports = [[helper.make_tensor_value_info(name, kind, [None] * array.ndim)] for name in ("a=b", "y")]
    graph = helper.make_graph([helper.make_node("Transpose", ["a=b"], ["y"])], "transposer", *ports)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), "model.onnx")
    np.save("x.npy", array)


RUN = "run", "model.onnx", "--input", "a=b=x.npy", "--output-dir", "out/deep"
VALUES = np.arange(24).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "array",
    [VALUES.astype(name) for name in ("float32", "float16", "int64", "int32", "int8", "uint8", "bool")]
    + [VALUES.T, VALUES.ravel(), np.array(7, np.float32)],
)
def test_run_reads_and_writes_npy(foveal, array):
    save_transposer(array)
    output = {"name": "y", "dtype": array.dtype.name, "shape": list(array.T.shape), "file": "out/deep/0.npy"}
    assert foveal.json(*RUN) == [{"device": "cpu", "outputs": [output]}]
    np.testing.assert_array_equal(np.load(output["file"]), array.T, strict=True)


def test_run_takes_an_array_however_it_was_saved(foveal):
    def check(array, version=None, edit=lambda data: data):
        native = array.astype(array.dtype.newbyteorder("="))
        save_transposer(native)
        with open("x.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        Path("x.npy").write_bytes(edit(Path("x.npy").read_bytes()))
        foveal.json(*RUN)
        assert np.load("out/deep/0.npy").tobytes() == (native.T != 0 if array.dtype == bool else native.T).tobytes()

    for dtype, version in (">f4", (1, 0)), (">f2", (2, 0)), (">i8", (3, 0)):
        check(VALUES.astype(dtype), version)
        check(VALUES.astype(dtype, order="F"), version)
    check(VALUES.astype(np.uint8).view(bool))
    # As other programs write the header, and Python 2.
    check(VALUES.astype(np.uint8), edit=lambda data: data.replace(b"'|u1'", b'"<u1"').replace(b"2, 3, 4", b"2L,3L,4"))


def test_run_refuses_bad_tensors(foveal):
    save_transposer(VALUES.astype(np.float32))
    good = Path("x.npy").read_bytes()
    for data in (
        good[:-1],
        good[:30],
        good.replace(b"(2, 3", b"(-2,3"),
        good.replace(b"<f4", b"<U4"),
        good.replace(b")", b" "),
    ):
        Path("x.npy").write_bytes(data)
        assert "x.npy" in foveal(*RUN, "--device", "cpu", status=1).stderr
    with open("x.npy", "wb") as file:
        np.savez(file, VALUES)
    assert "x.npy: it is an archive" in foveal(*RUN, "--device", "cpu", status=1).stderr
    for dtype, status in (("float64", 1), ("uint16", 1), ("object", 1), ("int32", 2)):
        np.save("x.npy", VALUES.astype(dtype))
        assert dtype in foveal(*RUN, "--device", "cpu", status=status).stderr
    assert not Path("out").exists()


def test_run_refuses_a_shape_that_its_file_lacks(foveal):
    save_transposer(VALUES)
    assert "x.npy has the shape 2x3x4" in foveal(*RUN, "--shape", "a=b=2x3x5", status=2).stderr


@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="a sanitizer's addresses cannot be capped")
def test_too_little_memory_is_no_fault_of_the_device(foveal, picture):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    arguments = "detect", "colours.onnx", picture("a.png"), "--batch", "32768", "--device", "cpu", "--threads", "1"
    assert "colours.onnx: out of memory" in foveal(*arguments, status=1, preexec_fn=cap).stderr


def test_run_does_not_overwrite_its_input(foveal):
    save_transposer(VALUES)
    Path("x.npy").rename("0.npy")
    foveal("run", "model.onnx", "--input", "a=b=0.npy", "--output-dir", ".", status=2)
    np.testing.assert_array_equal(np.load("0.npy"), VALUES)


def test_cache(foveal, tmp_path):
    def usage(*flags):
        report = json.loads(foveal("cache", "list", "--json", *flags).stdout)
        return report["folder"], report["entries"], report["bytes"]

    assert usage() == (str(tmp_path / "cache"), 0, 0)
    Path(f"{'0' * 32}.foveal").write_text("entry")
    assert usage("--cache-dir", ".") == (".", 1, 5)
    assert "1 entry" in foveal("cache", "clear", "--cache-dir", ".").stdout
    assert [path.name for path in tmp_path.iterdir()] == ["colours.onnx"]
