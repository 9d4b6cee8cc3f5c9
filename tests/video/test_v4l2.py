"""FFmpeg's V4L2 input on a mock camera."""

import numpy as np
import pytest

WIDTH, HEIGHT = 96, 64


def pictures(count, width=WIDTH):
    """Random colours in cells as large as JPEG's blocks, so that compression loses next to nothing."""
    cells = np.random.default_rng(width).integers(0, 256, (count, HEIGHT // 8, width // 16, 3), np.uint8)
    return cells.repeat(8, 1).repeat(16, 2)


def places(run, shown):
    """Which picture each frame is. Rounding to YUV moves blue by up to 1.6 levels, and JPEG as much again."""
    errors = np.array([np.abs(shown - picture).max((1, 2, 3)) for picture in run.pictures()])
    assert errors.min(1).max() <= 3
    return list(errors.argmin(1))


@pytest.mark.parametrize(("code", "codec"), [("YUYV", "rawvideo"), ("MJPG", "mjpeg")])
def test_frames_are_those_captured_and_outlive_the_drivers_buffers(probe, webcam, device, code, codec):
    webcam.offer(code, pictures(7))
    on = {"gpu": 0} if device == "cuda" else {}
    run = probe(f"{webcam.path}?framerate=120", frames=40, hold=40, pixels=True, **on)
    assert places(run, pictures(7)) == [round(frame["time"] * 120) % 7 for frame in run.frames()]
    assert len(run.frames()) == 40 and all(frame["in_place"] and not frame["damaged"] for frame in run.frames())
    assert (run.status()["codec"], run.status()["frame_rate"], run.status()["live"]) == (codec, 120, True)
    assert not run.errors.read_text()


def test_settings_choose_the_mode(probe, webcam):
    for code in ("YUYV", "MJPG"):
        for width in (WIDTH, 160):
            webcam.offer(code, pictures(1, width))
    for setting, codec, width in [("mjpeg", "mjpeg", WIDTH), ("mjpeg", "mjpeg", 160), ("yuyv422", "rawvideo", WIDTH)]:
        run = probe(f"{webcam.path}?input_format={setting}&video_size={width}x{HEIGHT}", frames=1, pixels=True)
        assert run.status()["codec"] == codec and places(run, pictures(1, width)) == [0]


@pytest.mark.parametrize("code", ["YUYV", "MJPG"])
def test_spoiled_frames_are_withheld_and_counted(probe, webcam, code):
    files = webcam.offer(code, pictures(6))
    files[1].rename(files[1].with_suffix(".error"))
    files[3].write_bytes(files[3].read_bytes()[:-150])
    run = probe(f"{webcam.path}?framerate=60", frames=8, pixels=True)
    assert places(run, pictures(6)) == [0, 2, 4, 5] * 2
    assert run.status()["withheld"] == 4 and not run.errors.read_text()


def test_errors_say_what_to_do(probe, webcam):
    (file,) = webcam.offer("YUYV", pictures(1))
    for query, cause in [
        ("input_format=mjpeg", "Cannot find a proper format"),
        ("size=640x480", "no setting size"),
        ("mjpeg", "NAME=VALUE"),
    ]:
        assert cause in probe(f"{webcam.path}?{query}").error()

    file.write_bytes(np.pad(np.fromfile(file, np.uint8).reshape(HEIGHT, -1), [(0, 0), (0, 64)]).tobytes())
    assert "rows are padded" in probe(f"{webcam.path}?framerate=120", read_ms=200, reconnect=0).error()
    webcam.become("metadata")
    assert "gives no pictures" in probe(webcam.path).error()
    webcam.become("unplugged")
    assert "No such file" in probe(webcam.path).error()


def test_opening_again_leaks_nothing(probe, webcam):
    webcam.offer("YUYV", pictures(1))
    early, *_, last = probe(webcam.path, repeat=20, frames=1).having("round")[2:]
    assert last["frames"] == 1 and last["descriptors"] == early["descriptors"]
    assert last["resident_mb"] < early["resident_mb"] + 4
