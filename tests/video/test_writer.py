import clips
import cv2
import numpy as np
import pytest


@pytest.mark.parametrize("extension", ["mp4", "MKV"])
def test_a_player_reads_it_at_its_pace(probe, clip, tmp_path, extension):
    saved = tmp_path / f"saved é.{extension}"
    assert probe(clip("camera.mp4"), write=saved).error() is None
    player = cv2.VideoCapture(str(saved))
    times = [player.get(cv2.CAP_PROP_POS_MSEC) for _ in iter(player.grab, False)]
    assert times == pytest.approx(np.arange(50) * 40)
    assert not list(tmp_path.glob("*.partial"))


def test_colours_survive(probe, clip, tmp_path):
    probe(clip("bars_601_full.mp4"), write=tmp_path / "saved.mp4")
    picture = probe(tmp_path / "saved.mp4", pixels=True).pictures()[0]
    assert np.abs(picture[20:-20, 10::20].mean(axis=0) - clips.BARS).max() <= 4


@pytest.mark.parametrize(("name", "size", "count"), [("sizes.h264", (320, 180), 30), ("odd.webm", (202, 152), 10)])
def test_the_first_picture_sets_an_even_size(probe, clip, tmp_path, name, size, count):
    probe(clip(name), write=tmp_path / "saved.mp4")
    assert [(frame["width"], frame["height"]) for frame in probe(tmp_path / "saved.mp4").frames()] == [size] * count


def test_a_failure_keeps_what_there_is(probe, clip, tmp_path):
    saved = tmp_path / "saved.mp4"
    saved.write_text("older")
    assert probe(clip("sound.mp4"), write=saved).error()
    assert saved.read_text() == "older" and not list(tmp_path.glob("*.partial"))

    (tmp_path / "cut.mp4").write_bytes(clip("h264.mp4").read_bytes()[:-2000])
    cut = probe(tmp_path / "cut.mp4", write=saved)
    assert cut.error() and len(probe(saved).frames()) == len(cut.frames()) > 0


@pytest.mark.parametrize(
    ("name", "cause"), [("absent/a.mp4", "No such file"), ("folder.mp4", "Is a directory"), ("a.gif", ".mov or .mkv")]
)
def test_a_bad_name_fails_before_any_frame(probe, clip, tmp_path, name, cause):
    (tmp_path / "folder.mp4").mkdir()
    run = probe(clip("h264.ts"), write=tmp_path / name)
    assert run.error().startswith(f"cannot write {tmp_path / name}: ") and cause in run.error()
    assert not run.frames()
