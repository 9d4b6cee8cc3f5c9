"""`foveal detect` on a mock V4L2 camera."""

import re
from pathlib import Path

import pytest
from cameras import wait_until
from marked_videos import cell_of, counting_frames, frames_in


def more_results(running, count=5):
    wanted = len(running.results) + count
    wait_until(lambda: len(running.results) >= wanted or running.process.poll() is not None, "results come", 60)
    assert running.process.poll() is None, running.stderr


@pytest.mark.parametrize("code", ["YUYV", "MJPG"])
def test_each_result_is_that_of_its_frame(start, webcam, device, code):
    webcam.offer(code, counting_frames(16))
    running = start(f"{webcam.path}?framerate=30000/1001", "--tune", "off", "--save", "out/", device=device)
    more_results(running, 10)
    assert running.interrupt() < 1
    results = running.results
    assert [cell_of(result) for result in results] == [round(result["time"] * 30000 / 1001) % 16 for result in results]
    assert all(result["device"].startswith(device) for result in results)
    assert len(frames_in("out/video-mock.mp4")) == len(results)


def test_it_stalls_is_unplugged_and_comes_back_as_another(start, webcam, device):
    files = webcam.offer("YUYV", counting_frames(16))
    running = start(webcam.path, "--tune", "off", "--timeout", "0.5", device=device)
    more_results(running)
    webcam.become("stalled")
    wait_until(lambda: "no answer for 0.5 s" in running.stderr, "the stall is noticed")
    webcam.become("working")
    more_results(running)

    webcam.become("unplugged")
    wait_until(lambda: "No such device" in running.stderr, "the loss is noticed")
    process = Path(f"/proc/{running.process.pid}")
    # While a descriptor or a mapping is left, the kernel gives a camera that returns another number.
    assert "mock camera" not in (process / "maps").read_text()
    assert not any("mock camera" in str(link.resolve()) for link in (process / "fd").iterdir())
    files[0].parent.rename("unused")
    webcam.offer("MJPG", counting_frames(16, scale=2))
    webcam.become("working")
    wait_until(lambda: running.results[-1]["width"] == 256, "the camera is back")

    assert running.interrupt() < 1
    times = [result["time"] for result in running.results]
    assert times == sorted(set(times)) and all(cell_of(result) < 16 for result in running.results)
    assert int(re.search(r"(\d+) reconnections", running.stderr)[1]) >= 2


@pytest.mark.parametrize("state", ["stalled", "unplugged"])
def test_ctrl_c_ends_the_wait_for_it(start, webcam, device, state):
    webcam.offer("YUYV", counting_frames(1))
    running = start(webcam.path, "--tune", "off", "--timeout", "3600", device=device)
    more_results(running, 1)
    webcam.become(state)
    if state == "unplugged":
        wait_until(lambda: "No such device" in running.stderr, "the loss is noticed")
    assert running.interrupt() < 1
