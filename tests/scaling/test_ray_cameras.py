"""`foveal-ray cameras` on two nodes, with a real RTSP server."""

import contextlib
import itertools
import operator
import os
import signal
import urllib.parse
from pathlib import Path

import pytest
from cameras import PASSWORD, USER, Relay
from scaling import ONE_CORE_EACH, parsed, pid_of, raylet_of, single_process, without_workers

pytestmark = pytest.mark.slow


class Watch:
    """Four cameras that need a password."""

    def __init__(self, on_cluster, rtsp_server, clip):
        rtsp_server.publish("locked", clip("door.mp4", 20))
        urls = [f"{rtsp_server.url('locked', f'{USER}:{PASSWORD}')}?camera={number}" for number in range(4)]
        Path("cameras.txt").write_text("\n".join(urls[1:]))
        self.run = on_cluster("cameras", "toy.onnx", urls[0], "cameras.txt", "--max-det", "1", *ONE_CORE_EACH)

    def until_spread(self, counts, without=None):
        """Gives each camera's latest line, once the workers have so many each."""

        def spread():
            latest = {row["source"]: row for row in parsed("".join(self.run.lines[-100:])) if "frame" in row}
            workers = [row["worker"] for row in latest.values()]
            is_left = without is None or without["worker"] not in workers
            return is_left and sorted(map(workers.count, set(workers))) == counts and list(latest.values())

        return self.run.until(spread, f"the cameras are spread as {counts}")

    def finish(self):
        """Gives the gaps, having checked that each change of worker has one, and that frames and times go on."""
        self.run.press_ctrl_c()
        gaps, results = [], self.run.finish().results
        for source in {row["source"] for row in results}:
            own = [row for row in results if row["source"] == source]
            for before, row, after in zip(own, own[1:], [*own[2:], None], strict=False):
                assert ("gap" in row) == (row["worker"] != before["worker"])
                if "gap" in row and after:
                    assert row["gap"]["after_frame"] == before["frame"]
                    assert after["time"] - before["time"] == pytest.approx(row["gap"]["seconds"], abs=1e-3)
                    gaps.append(row)
            frames = [row for row in own if "gap" not in row]
            assert all(a["frame"] < b["frame"] and a["time"] <= b["time"] for a, b in itertools.pairwise(frames))
            assert all(row["device"] == "cpu" and len(row["detections"]) == 1 for row in frames)
        return gaps


@pytest.fixture
def watch(on_cluster, rtsp_server, clip):
    return Watch(on_cluster, rtsp_server, clip)


def test_the_cameras_of_a_killed_worker_move(cluster, watch, report):
    latest = watch.until_spread([2, 2])
    assert len(set(map(raylet_of, latest))) == 2
    Path("toy.onnx").unlink()  # no worker can read it
    os.kill(pid_of(latest[0]), signal.SIGKILL)
    watch.until_spread([2, 2], without=latest[0])  # with a new worker

    gaps = [row for row in watch.finish() if row["gap"]["reason"] == "its worker died"]
    assert {row["source"] for row in gaps} == {row["source"] for row in latest if pid_of(row) == pid_of(latest[0])}
    assert all(row["gap"]["seconds"] > 0 for row in gaps) and "2 cameras will move" in watch.run.stderr
    report(f"gaps of {[row['gap']['seconds'] for row in gaps]} s")

    everything = ("".join(watch.run.lines) + watch.run.stderr).encode() + cluster.logs()
    assert b"CameraWorker" in everything and f"{USER}:***@".encode() in everything
    assert not any(form.encode() in everything for form in (PASSWORD, urllib.parse.quote(PASSWORD, safe="")))


def test_a_camera_that_refuses_during_its_move_is_tried_again(on_cluster, rtsp_server, clip):
    rtsp_server.publish("open", clip("door.mp4", 20))
    with Relay(rtsp_server) as relay:
        relay.password = "right"
        run = on_cluster("cameras", "toy.onnx", relay.url("open", "viewer:right"), *ONE_CORE_EACH)
        first, *_ = run.until(lambda: parsed("".join(run.lines)), "a frame comes")
        relay.password = "other"
        os.kill(pid_of(first), signal.SIGKILL)
        run.until(lambda: "trying again" in run.stderr, "the camera refuses")
        relay.password = "right"
        run.until(lambda: any('"gap"' in line for line in run.lines), "the camera is back")
        run.press_ctrl_c()
        assert not any("error" in row for row in run.finish().results)


def test_the_cameras_of_a_hung_worker_and_of_a_lost_node_move(cluster, watch):
    hung = watch.until_spread([2, 2])[0]
    os.kill(pid_of(hung), signal.SIGSTOP)
    try:
        watch.until_spread([4], without=hung)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid_of(hung), signal.SIGKILL)
    lost = next(row for row in watch.until_spread([2, 2]) if raylet_of(row) == cluster.second)
    cluster.remove_node(cluster.second)
    try:
        watch.until_spread([4], without=lost)
    finally:
        cluster.second = cluster.add_node()
    watch.until_spread([2, 2])

    reasons = [row["gap"]["reason"] for row in watch.finish()]
    assert reasons.count("it moved to a less busy worker") == 4 and len(reasons) == 8
    assert reasons.count("its worker was silent for 10 s") >= 2


def test_a_video_file_loses_and_repeats_no_frame(on_cluster, clip):
    sources = clip("long.mp4", 4000), clip("short.mp4", 20), "gone.mp4"
    run = on_cluster("cameras", "toy.onnx", *sources, "--max-det", "1", *ONE_CORE_EACH)
    first = run.until(lambda: next((line for line in run.lines if "long.mp4" in line), None), "there are frames")
    os.kill(pid_of(parsed(first)[0]), signal.SIGKILL)
    results = run.finish(1).results
    assert len({row["worker"] for row in results if row["source"] == "long.mp4"}) == 2
    expected = parsed(single_process("detect", "toy.onnx", *sources, "--max-det", "1"))
    by_source = operator.itemgetter("source")
    assert sorted(without_workers(results), key=by_source) == sorted(expected, key=by_source)
