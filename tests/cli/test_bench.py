"""`foveal bench`: its memory, a camera's pace, and the comparison. test_gpu_watch.py has what it says of the GPU."""

import time
from pathlib import Path

import pytest
from library import has_bf16
from marked_videos import counting

BRIEFLY = "--iterations", "3", "--tune", "off"
INPUT_BYTES, WEIGHT_BYTES, FRAME_BYTES = 3 * 64 * 64 * 4, 7 * 3 * 8 * 8 * 4, 128 * 128 * 3


def test_memory_follows_the_batch(foveal):
    [one], [many] = (foveal.json("bench", "colours.onnx", *BRIEFLY, "--batch", batch) for batch in ("1", "256"))
    assert (
        WEIGHT_BYTES <= one["memory"]["weight_bytes"] < one["memory"]["device_bytes"] < many["memory"]["device_bytes"]
    )
    assert many["memory"]["resident_peak_bytes"] > one["memory"]["resident_peak_bytes"] + 200 * INPUT_BYTES
    assert one["memory"]["pinned_bytes"] == 0
    assert "gpu" not in one and "pace" not in one


@pytest.mark.parametrize(("rate", "ticks"), [(1, 1), (50, 10)])
def test_a_pace_takes_its_time(foveal, picture, rate, ticks):
    started = time.monotonic()
    [report] = foveal.json(
        "bench", "colours.onnx", picture("a.png"), "--rate", str(rate), "--seconds", str(ticks / rate)
    )
    assert time.monotonic() - started > ticks / rate
    pace = report["pace"]
    assert pace["rate"] == rate
    assert report["iterations"] + pace["missed"] == pace["ticks"] >= ticks
    assert report["p50_ms"] <= pace["latency_p50_ms"] <= pace["latency_p99_ms"]
    assert report["cpu_percent"] == pytest.approx(report["cpu_ms"] * report["per_second"] / 10, rel=0.01, abs=0.001)


def test_ticks_that_come_during_a_call_are_missed(foveal):
    arguments = "bench", "colours.onnx", *BRIEFLY, "--batch", "256", "--rate", "100000"
    [report] = foveal.json(*arguments)
    assert report["iterations"] == 3
    # Each call but the last is followed by a tick that says how many went by.
    assert report["pace"]["missed"] >= report["p50_ms"] * 100 - 2 > 0
    assert "ticks missed at 100000 a second" in foveal(*arguments, "--device", "cpu").stdout


def test_files_play_as_cameras_until_one_ends(foveal, ffmpeg):
    videos = counting("a.mp4", 30), counting("b.mp4", 20)
    [report] = foveal.json("bench", "colours.onnx", *videos, "--rate", "500", "--iterations", "1000", "--pixels")
    assert (report["batch"], report["calls"]) == (2, 20)
    assert report["iterations"] == 2 * (20 - 1 - 10), "the first call and the warm-up take frames too"
    assert report["dropped"] == 2 * report["pace"]["missed"]
    assert [decoder.split()[1] for decoder in report["decoders"]] == ["(software)"]
    short = "bench", "colours.onnx", counting("c.mp4", 2), "--rate", "500"
    assert "give a longer video" in foveal(*short, status=1).stderr
    assert "--max-fps" in foveal(*short, "--max-fps", "5", status=2).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["rtsp://me:secret@127.0.0.1:1/door", "--rate", "5"], 2, "comes at its own pace"),
        (["a.png", "a.mp4", "--rate", "5"], 2, "not both"),
        (["a.png", "--pixels"], 2, "needs a video"),
        (["a.png", "--decode", "gpu", "--compare"], 2, "needs a video"),
        (["a.mp4", "--steps"], 2, "not a video"),
        (["--compare", "--precision", "fp32"], 2, "every precision"),
        (["--compare", "--device", "tpu"], 2, "tpu"),
        (["bad.png", "--compare"], 1, "bad.png"),
        (["a.png", "absent.png"], 1, "absent.png: No such file"),
    ],
)
def test_refusals(foveal, picture, arguments, status, words):
    picture("a.png")
    Path("bad.png").write_text("no picture")
    done = foveal("bench", "colours.onnx", *arguments, status=status)
    assert words in done.stderr
    assert "secret" not in done.stderr and not done.stdout


def test_a_bad_model_is_an_error_and_not_a_table(foveal):
    Path("bad.onnx").write_text("no model")
    assert "bad.onnx" in foveal("bench", "bad.onnx", "--compare", status=1).stderr


def test_a_second_load_repeats_no_notice(foveal, no_gpu):
    assert foveal("explain", "colours.onnx", "--precision", "fp16", status=2).stderr.count("running on the CPU") == 1


def test_a_missing_gpu_is_a_row(foveal, picture, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    arguments = "bench", "colours.onnx", picture("a.png"), "--compare", *BRIEFLY
    [table] = foveal.json(*arguments)
    cpu, *reduced, gpu = table["rows"]
    assert [(row["precision"], row["iterations"]) for row in reduced] == [("bf16", 3)] * has_bf16()
    assert (cpu["device"], cpu["precision"], cpu["input"], cpu["iterations"]) == ("cpu", "fp32", "pageable", 3)
    assert gpu["device"] == "cuda:0" and "cannot use CUDA" in gpu["error"]
    lines = foveal(*arguments).stdout.splitlines()
    verdict = "fastest on cpu in" if has_bf16() else "only on cpu in FP32"
    assert lines[0].startswith(f"colours.onnx: pixels to detections, {verdict}")
    assert max(map(len, lines)) <= 100


@pytest.mark.parametrize("source", [[], ["a.png"]], ids=["network", "image"])
def test_each_row_runs_as_it_says(foveal, on_a_gpu, picture, source, report):
    picture("a.png")
    rows = on_a_gpu.json("bench", "colours.onnx", *source, "--compare", *BRIEFLY)["rows"]
    assert [(row["device"], row["precision"], row["input"], row.get("error")) for row in rows] == [
        ("cpu", "fp32", "pageable", None),
        *[("cpu", "bf16", "pageable", None)] * has_bf16(),
        *(("cuda:0", each, kind, None) for each in ("fp32", "fp16") for kind in ("pageable", "pinned", "device")),
    ]
    for row in rows[-6:]:
        resident = row["input"] == "device"
        uploaded = row["transfers"]["uploaded_bytes"]
        assert uploaded == (0 if resident else FRAME_BYTES if source else INPUT_BYTES), row
        assert (row["transfers"]["downloads"] == 0) == (resident and not source), row
        assert ("gpu_p50_ms" in row) == resident, row
        assert 0 < row["memory"]["weight_bytes"] < row["memory"]["device_bytes"], row
    text = on_a_gpu("bench", "colours.onnx", *source, "--compare", *BRIEFLY)
    assert "fastest on" in text and max(map(len, text.splitlines())) <= 100, text
    report("\n" + text)


def test_a_paced_file_stays_on_the_gpu(foveal, on_a_gpu, ffmpeg):
    video = counting("a.mp4", 12, scale=2)
    report = on_a_gpu.json("bench", "colours.onnx", video, "--rate", "100", *BRIEFLY, "--pixels", "--decode", "gpu")
    assert (report["batch"], report["iterations"], report["calls"]) == (1, 3, 5), report
    assert report["transfers"]["uploads"] == 0, report
    assert [decoder.split()[1] for decoder in report["decoders"]] == ["(NVDEC)"]
