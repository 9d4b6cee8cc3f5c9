"""Files, held to the standards' formulas and to FFmpeg's own conversion."""

import shutil

import clips
import numpy as np
import pytest
from probing import BUILD


def converted_by_ffmpeg(path):
    exactly = ["-sws_flags", "neighbor+accurate_rnd+full_chroma_int", "-vsync", "passthrough"]
    return np.frombuffer(
        clips.ffmpeg("-flags", "unaligned", "-i", path, *exactly, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"), np.uint8
    )


def bars_error(run):
    """In the middle of each bar."""
    return np.abs(run.pictures()[0][20:-20, 10::20] - clips.BARS).max()


@pytest.mark.parametrize("name", ["601", "601_full", "709", "709_full", "2020_10bit", "untagged"])
def test_colours_follow_the_stream(probe, clip, decoding, name):
    assert bars_error(probe(clip(f"bars_{name}.mp4"), pixels=True, **decoding)) <= 2


def test_colours_can_be_overridden(probe, clip, decoding):
    mistagged = clip("bars_untagged_709_full.mp4")
    assert bars_error(probe(mistagged, pixels=True, **decoding)) > 10
    assert bars_error(probe(mistagged, pixels=True, matrix=709, range="full", **decoding)) <= 2


@pytest.mark.parametrize(
    "name",
    [
        *["h264.ts", "hevc_10bit.mp4", "cropped.mp4", "h264_444.mp4", "mjpeg.avi", "yuyv.avi", "rgb555.avi"],
        *["clockwise.mp4", "anticlockwise.mp4", "upside_down.mp4", "mirrored.mp4"],
    ],
)
def test_pixels_are_ffmpegs(probe, clip, name):
    run = probe(clip(name), pixels=True)
    assert run.error() is None
    assert all(frame["in_place"] == (name != "rgb555.avi") for frame in run.frames())
    assert (run.frames()[0]["width"] < run.frames()[0]["height"]) == ("clockwise" in name)
    assert np.abs(np.concatenate(run.pictures()).ravel() - converted_by_ffmpeg(clip(name))).max() <= 2


def test_odd_size_keeps_its_chroma(probe, clip):
    """swscale stretches such chroma, so the reference is made from the planes."""
    planes = np.frombuffer(clips.ffmpeg("-i", clip("odd.webm"), "-frames:v", 1, "-f", "rawvideo", "-"), np.uint8)
    y = (planes[: 151 * 201].reshape(151, 201) - 16.0) * 255 / 219
    cb, cr = (planes[151 * 201 :].reshape(2, 76, 101).repeat(2, 1).repeat(2, 2)[:, :151, :201] - 128.0) * 255 / 224
    expected = np.stack([y + 1.402 * cr, y - 0.344136 * cb - 0.714136 * cr, y + 1.772 * cb], axis=-1).clip(0, 255)
    assert np.abs(probe(clip("odd.webm"), pixels=True, frames=1).pictures()[0] - expected).max() < 0.55


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv"])
def test_every_frame_comes_in_order(probe, clip, decoding, name):
    run = probe(clip(name), hold=40, **decoding)
    assert [frame["frame"] for frame in run.frames()] == list(range(75))
    assert [frame["time"] for frame in run.frames()] == pytest.approx(np.arange(75) / 25)
    assert not any(frame["damaged"] for frame in run.frames())
    assert run.error() is None and not run.notices() and not run.errors.read_text()
    assert run.status().items() >= {"state": "ended", "live": False, "codec": "h264", "frame_rate": 25}.items()


def test_size_changes_in_the_stream(probe, clip, decoding):
    run = probe(clip("sizes.h264"), **decoding)
    sizes = [(frame["width"], frame["height"]) for frame in run.frames()]
    assert sizes == [(320, 180)] * 10 + [(480, 270)] * 10 + [(160, 120)] * 10
    assert [frame["time"] for frame in run.frames()] == pytest.approx(np.arange(30) / 25)


def test_any_name_is_a_file(probe, clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(probe(shutil.copy(clip("h264.ts"), "12:30 영상 é %d.ts")).frames()) == 10


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv"])
def test_a_file_cut_short_gives_its_frames_and_an_error(probe, clip, tmp_path, name):
    data = clip(name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 2 // 3])
    run = probe(tmp_path / name)
    assert 25 <= len(run.frames()) < 75
    assert run.error() == f"{tmp_path / name}: the file is cut short, or lacks a part"
    assert run.status()["state"] == "failed"


@pytest.mark.parametrize("threads", [1, 4])
def test_damage_is_flagged_until_a_keyframe(probe, clip, tmp_path, threads):
    whole = probe(clip("camera.mp4"), pixels=True).pictures()
    units = clips.ffmpeg("-i", clip("camera.mp4"), "-c", "copy", "-f", "h264", "-").split(b"\0\0\1\x41")
    del units[12]
    (tmp_path / "gap.h264").write_bytes(b"\0\0\1\x41".join(units))
    run = probe(tmp_path / "gap.h264", pixels=True, threads=threads)
    sound = [picture for frame, picture in zip(run.frames(), run.pictures(), strict=True) if not frame["damaged"]]
    assert len(run.frames()) == 49 and 35 <= len(sound) <= 43
    assert all(any(np.array_equal(picture, right) for right in whole) for picture in sound)
    assert not run.errors.read_text()


def test_bad_sources_say_what_is_wrong(probe, clip, tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video\n" * 100)
    (tmp_path / "folder.mp4").mkdir()
    causes = {
        tmp_path / "absent.mp4": "No such file",
        tmp_path / "empty.mp4": "Invalid data",
        tmp_path / "text.mp4": "moov atom not found",
        tmp_path / "folder.mp4": "Is a directory",
        clip("sound.mp4"): "it has no video",
        "/dev/video-absent": "No such file",
    }
    run = probe(*causes)
    for number, (source, cause) in enumerate(causes.items()):
        assert run.error(number).startswith(f"{source}: ") and cause in run.error(number)
    assert not run.errors.read_text()
    assert "only where the model runs on one" in probe(clip("h264.ts"), decode="gpu").error()


def test_without_ffmpeg_it_says_what_is_missing(probe, clip, tmp_path):
    assert b"libavcodec.so" not in probe.program.read_bytes()
    probe.program = shutil.copy(probe.program, tmp_path)
    assert "libfoveal_ffmpeg.so, which is missing" in probe(clip("h264.ts")).error()
    module = (BUILD / "libfoveal_ffmpeg.so").read_bytes()
    (tmp_path / "libfoveal_ffmpeg.so").write_bytes(module.replace(b"libavcodec.so", b"libavabsnt.so"))
    assert "FFmpeg's libraries, which cannot be loaded (libavabsnt.so" in probe(clip("h264.ts")).error()
