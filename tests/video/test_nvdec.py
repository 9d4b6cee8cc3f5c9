"""NVDEC on a GPU, and FFmpeg's real way to it on the simulator, whose decoder paints a pattern."""

import numpy as np
import pytest


@pytest.fixture(params=["simulated", "cuda"])
def on_gpu(request):
    if request.param == "simulated":
        return {"gpu": 0, "environment": request.getfixturevalue("simulator")}
    request.getfixturevalue("gpu")
    return {"gpu": 0}


def painted(place, height, width, top=0, left=0):
    """tests/simulator/nvdec.cpp's picture, in BT.601."""
    rows, columns = np.mgrid[top : top + height, left : left + width]
    y = (40 + (3 * columns + 5 * rows + 7 * place) % 160 - 16) * 255 / 219
    cb, cr = (100 + columns // 2 % 50 - 128) * 255 / 224, (150 - rows // 2 % 50 - 128) * 255 / 224
    return np.stack([y + 1.402 * cr, y - 0.344136 * cb - 0.714136 * cr, y + 1.772 * cb], axis=-1).clip(0, 255)


@pytest.mark.parametrize(
    "name", ["h264.mp4", "hevc.mp4", "hevc_10bit.mp4", "cropped.mp4", "clockwise.mp4", "sizes.h264"]
)
def test_cuda_gives_the_pixels_of_software(probe, clip, gpu, name):
    hardware = probe(clip(name), pixels=True, gpu=0, decode="gpu", hold=40)
    assert hardware.error() is None
    assert all(frame["nvdec"] and frame["on_device"] for frame in hardware.frames())
    for ours, theirs in zip(hardware.pictures(), probe(clip(name), pixels=True).pictures(), strict=True):
        assert np.array_equal(ours, theirs)


def test_simulated_frames_are_cropped_and_keep_their_pixels(probe, clip, simulator):
    run = probe(clip("cropped.mp4"), pixels=True, gpu=0, hold=10, environment=simulator)
    assert len(run.frames()) == 10 and all(frame["nvdec"] and frame["on_device"] for frame in run.frames())
    for place, picture in enumerate(run.pictures()):
        assert np.abs(picture - painted(place, 142, 194, top=10, left=6)).max() < 0.55


def test_simulated_ten_bits(probe, clip, simulator):
    run = probe(clip("hevc_10bit.mp4"), pixels=True, gpu=0, frames=1, environment=simulator)
    assert np.abs(run.pictures()[0] - painted(0, 152, 200)).max() < 0.55


@pytest.mark.parametrize(("name", "count"), [("h264.mp4", 75), ("hevc.mp4", 10), ("sizes.h264", 30)])
def test_held_frames_never_exhaust_the_decoder(probe, clip, on_gpu, name, count):
    run = probe(clip(name), hold=100, **on_gpu)
    assert [(frame["nvdec"], frame["damaged"]) for frame in run.frames()] == [(True, False)] * count
    assert not run.notices() and not run.errors.read_text()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("h264_444.mp4", "NVDEC does not take h264 in yuv444p"),
        ("tiny.mp4", "not within range"),
        ("odd.webm", "at 201x151"),
        ("mjpeg.avi", "no hardware decoder for mjpeg"),
    ],
)
def test_software_takes_over_and_says_so(probe, clip, on_gpu, name, cause):
    run = probe(clip(name), **on_gpu)
    assert [(frame["nvdec"], frame["on_device"], frame["damaged"]) for frame in run.frames()] == [(False,) * 3] * 10
    (notice,) = run.notices()
    assert notice.startswith("decoding in software") and cause in notice
    refused = probe(clip(name), decode="gpu", **on_gpu)
    assert not refused.frames() and "cannot be decoded on the GPU" in refused.error() and cause in refused.error()


def test_the_decoder_follows_a_change_of_size(probe, clip, on_gpu):
    run = probe(clip("shrinking.h264"), **on_gpu)
    assert [frame["nvdec"] for frame in run.frames()] == [True] * 10 + [False] * 10 + [True] * 10
    assert len(run.notices()) == 1


def test_software_can_be_forced(probe, clip, on_gpu):
    run = probe(clip("h264.ts"), decode="cpu", **on_gpu)
    assert [frame["nvdec"] for frame in run.frames()] == [False] * 10 and not run.notices()


def test_more_streams_than_places_in_the_decoder(probe, clip, on_gpu):
    run = probe(*[clip("h264.mp4")] * 20, **on_gpu)
    assert all([frame["nvdec"] for frame in run.frames(source)] == [True] * 75 for source in range(20))


@pytest.mark.parametrize(
    ("on_gpu", "rounds"),
    [("cuda", 24), *(pytest.param(*case, marks=pytest.mark.slow) for case in [("simulated", 24), ("cuda", 250)])],
    indirect=["on_gpu"],
)
def test_connecting_leaves_gpu_memory_level(probe, clip, rtsp_server, on_gpu, rounds, request, report):
    """A round has five cameras that answer, five that do not, and a file that NVDEC refuses."""
    if "environment" not in on_gpu:
        request.getfixturevalue("whole_gpu")
    good = rtsp_server.publish("door", clip("camera_keyframes.mp4"))
    sources = [good] * 5 + [rtsp_server.url("absent")] * 5 + [clip("tiny.mp4")]
    run = probe(*sources, repeat=rounds, frames=2, reconnect=0, **on_gpu)
    assert [frame["nvdec"] for frame in run.frames()] == [True] * 2 * rounds and len(run.having("error", 5)) == rounds
    used = [each["gpu_mb"] for each in run.having("round")]
    report(f"{used[rounds // 4]:.0f} MB on the GPU after {rounds // 4} rounds, {used[-1]:.0f} MB after {rounds}")
    # One lost frame a connection would come to 7 MB in the short run, and the driver takes memory 2 MiB at a time.
    assert used[-1] < used[rounds // 4] + 4.5
