"""Frames from NVDEC give the detections of software decoding, and never visit the host."""

import json

import cv2
import pytest
from agreement import Agreement


@pytest.fixture
def street(shared):
    """A detector, and 300 frames of H.264 at 1080p."""
    video = shared / "data/video/street_1080p.mp4"
    if not video.is_file():
        pytest.skip(f"{video} is missing")
    return shared / "data/models/yolov8n.onnx", video


def results_of(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_nvdec_agrees_with_software_cuda(foveal, gpu, street, report):
    runs = {
        decode: foveal("detect", *street, "--json", "--device", "cuda", "--tune", "off", "--decode", decode)
        for decode in ("auto", "cpu")
    }
    assert "h264 (NVDEC)" in runs["auto"].stderr
    assert "h264 (software)" in runs["cpu"].stderr
    # H.264 decodes bit for bit, and one kernel reads both layouts.
    assert results_of(runs["auto"]) == results_of(runs["cpu"])
    assert [result["frame"] for result in results_of(runs["auto"])] == list(range(300))
    count = sum(len(result["detections"]) for result in results_of(runs["auto"]))
    assert count > 1000
    report(f"{count} detections are identical")


def test_a_video_gives_the_same_boxes_on_cuda_and_the_cpu(foveal, gpu, street, report):
    flags = "--json", "--max-fps", "2", "--tune", "off"
    found, expected = (results_of(foveal("detect", *street, *flags, "--device", device)) for device in ("cuda", "cpu"))
    agreement = Agreement(pixels=2, score=0.02, iou_threshold=0.7, iou_margin=0.01)
    for a, b in zip(found, expected, strict=True):
        agreement.add(a["frame"], a["detections"], b["detections"])
    report(str(agreement))
    assert agreement.share >= 0.97, "\n".join(agreement.disagreements)


def test_many_files_keep_their_order_and_their_own_frames_cuda(foveal, gpu, street, tmp_path):
    model, video = street
    links = [tmp_path / f"{i}.mp4" for i in range(6)]
    for link in links:
        link.symlink_to(video)
    results = results_of(foveal("detect", model, *links, "--json", "--device", "cuda", "--tune", "off"))
    own = [[(each["frame"], each["detections"]) for each in results if each["source"] == str(link)] for link in links]
    assert [frame for frame, _ in own[0]] == list(range(300))
    assert all(each == own[0] for each in own)


@pytest.mark.parametrize(("decode", "uploads"), [("gpu", False), ("cpu", True)])
def test_frames_never_visit_the_host_cuda(foveal, gpu, street, decode, uploads):
    flags = "--json", "--device", "cuda", "--tune", "off", "--seconds", "60", "--decode", decode
    [bench] = results_of(foveal("bench", *street, *flags))
    assert (bench["iterations"], bench["batch"]) == (299, 8)
    assert (bench["transfers"]["uploads"] > 0) == uploads
    assert bench["transfers"]["downloads"] == bench["calls"]
    assert bench["transfers"]["downloaded_bytes"] < 100_000 * bench["calls"], "a frame has 3 MB"


def test_a_saved_video_shows_its_frames_cuda(foveal, gpu, street, tmp_path):
    saved = tmp_path / "out.mp4"
    foveal("detect", *street, "--device", "cuda", "--tune", "off", "--max-fps", "1", "--conf", "1", "--save", saved)
    assert cv2.VideoCapture(str(saved)).get(cv2.CAP_PROP_FRAME_COUNT) == 10
    first, original = (cv2.VideoCapture(str(path)).read()[1] for path in (saved, street[1]))
    assert cv2.absdiff(first, original).mean() < 8
