"""Cameras that misbehave, played by a real RTSP server and a plain HTTP one on loopback."""

import base64
import contextlib
import http.server
import json
import threading
import time
import urllib.parse

import clips
import cv2
import numpy as np
import pytest
from cameras import HOST, PASSWORD, USER, Relay, wait_until

AWKWARD = "k3y@:/#%zq"


def more_frames(run, count, source=0):
    wanted = len(run.frames(source)) + count
    wait_until(lambda: len(run.frames(source)) >= wanted, f"source {source} gives {count} more frames")


def gaps_in(run):
    return int((np.diff([frame["time"] for frame in run.frames()]) > 1.5 / 25).sum())


def is_among(picture, pictures):
    return any(np.array_equal(picture, other) for other in pictures)


def test_a_camera_that_is_down_then_stalls_then_changes(probe, clip, rtsp_server, decoding):
    steady = rtsp_server.publish("steady", clip("camera.mp4"))
    rtsp_server.publish("shaky", clip("camera.mp4"))
    with Relay(rtsp_server, "refuse") as relay:
        run = probe.start(relay.url("shaky"), steady, stdin=1, read_ms=1000, **decoding)
        more_frames(run, 5, source=1)
        wait_until(run.notices, "the failure is noticed")
        relay.mode = "pass"
        more_frames(run, 5)
        relay.mode = "stall"
        wait_until(lambda: "no answer for 1 s" in run.notices()[-1], "the stall is noticed")
        rtsp_server.publish("shaky", clip("camera_large.mp4"))
        relay.mode = "pass"
        wait_until(lambda: run.frames()[-1]["width"] == 640, "the camera is back")
        run.finish()

    frames = run.frames()
    assert [frame["frame"] for frame in frames] == list(range(len(frames)))
    assert (np.diff([frame["time"] for frame in frames]) > 0).all()
    assert all(frame["nvdec"] == bool(decoding) and not frame["damaged"] for frame in frames)
    assert run.notices()[1] == "connected" and run.notices()[-1] == "connected again"
    assert run.status()["reconnections"] >= 1 and run.status()["state"] == "ended"
    # The other camera lost nothing meanwhile.
    assert not run.notices(1) and run.status(1)["withheld"] == 0
    assert len(run.frames(1)) >= 0.95 * 25 * run.frames(1)[-1]["time"]
    assert "with TCP" in rtsp_server.log.read_text() and "with UDP" not in rtsp_server.log.read_text()
    assert not run.errors.read_text()


def test_lost_packets_never_give_a_wrong_picture(probe, clip, rtsp_server, decoding):
    right = probe(clip("camera_large.mp4"), pixels=True).pictures()
    rtsp_server.publish("lossy", clip("camera_large.mp4"))
    with Relay(rtsp_server) as relay:
        run = probe.start(relay.url("lossy"), stdin=1, pixels=True, **decoding)
        # A whole frame, then the middle of a keyframe, which spans several packets.
        for is_target in (lambda unit: unit[0] & 31 == 1, lambda unit: unit[0] & 31 == 28 and unit[1] == 5):
            more_frames(run, 3)
            dropped, gaps = [], gaps_in(run)

            def drop_one(packet, is_target=is_target, dropped=dropped):
                if dropped or not is_target(packet[12:]):
                    return False
                dropped.append(packet)
                return True

            relay.drop = drop_one
            wait_until(dropped.copy, "a packet is dropped")
            # A slow reader is still at the frames before it.
            wait_until(lambda gaps=gaps: gaps_in(run) > gaps, "the reader is past the loss")
            more_frames(run, 5)
        run.finish()
    assert run.status()["withheld"] >= 9 and run.status()["reconnections"] == 0
    assert all(is_among(picture, right) for picture in run.pictures())


def test_parameter_sets_in_the_description_alone(probe, clip, rtsp_server, decoding):
    rtsp_server.publish("bare", clip("camera.mp4"))
    stripped = []
    with Relay(rtsp_server) as relay:
        # The server puts them before each keyframe, in a packet of their own.
        relay.drop = lambda packet: packet[12] & 31 in (7, 8, 24) and not stripped.append(packet)
        relay.hides_drops = True
        run = probe(relay.url("bare"), frames=3, pixels=True, **decoding)
    right = probe(clip("camera.mp4"), pixels=True).pictures()
    assert stripped and all(is_among(picture, right) for picture in run.pictures())


def test_udp_on_request(probe, clip, rtsp_server):
    run = probe(rtsp_server.publish("door", clip("camera.mp4")), udp=1, frames=2)
    assert len(run.frames()) == 2 and run.status()["frame_rate"] == 25
    assert "with UDP" in rtsp_server.log.read_text()
    wait_until(lambda: "torn down" in rtsp_server.log.read_text(), "the server is told that the session is over")


def test_a_slow_reader_skips_ahead(probe, clip, rtsp_server, decoding):
    run = probe(rtsp_server.publish("door", clip("camera.mp4")), pause_ms=200, frames=12, **decoding)
    assert run.status()["withheld"] > 0
    assert run.frames()[-1]["time"] > 1  # in order, the twelfth would be at 0.44 s


def test_passwords_work_and_never_show(probe, clip, rtsp_server):
    rtsp_server.publish("locked", clip("camera.mp4"))
    rtsp_server.publish("open", clip("camera.mp4"))
    encoded = urllib.parse.quote(AWKWARD, safe="")
    with Relay(rtsp_server) as strict, Relay(rtsp_server, "stall") as silent, Relay(rtsp_server, "refuse") as down:
        strict.password = AWKWARD
        sources = [
            rtsp_server.url("locked", f"{USER}:{PASSWORD}"),
            strict.url("open", f"{USER}:{AWKWARD}"),
            strict.url("open", f"{USER}:{encoded}"),
            rtsp_server.url(f"open?password={encoded}"),
            strict.url("open", f"{USER}:{AWKWARD}x"),
            down.url("open", f"{USER}:{AWKWARD}"),
            down.url("open", f"{USER}:{AWKWARD}").replace("rtsp", "http"),
        ]
        logged = {"environment": {"FOVEAL_FFMPEG_LOG": 1}, "frames": 1, "reconnect": 0}
        runs = [
            probe(*sources, **logged),
            probe(silent.url("open", f"{USER}:{AWKWARD}"), open_ms=200, **logged),
            probe(f"rtsp://{USER}:{AWKWARD}@{HOST}:port/open", **logged),
        ]
    assert [len(runs[0].frames(source)) for source in range(7)] == [1, 1, 1, 1, 0, 0, 0]
    assert runs[0].error(4).startswith(f"rtsp://{USER}:***@{HOST}") and "refuses access (401)" in runs[0].error(4)
    assert "no answer for 0.2 s" in runs[1].error() and "malformed" in runs[2].error()
    assert "ffmpeg: " in runs[0].errors.read_text()
    everything = "".join(json.dumps(run.lines) + run.errors.read_text() for run in runs)
    for secret in ("k3y", "zq", base64.b64encode(f"{USER}:{AWKWARD}".encode()).decode()):
        assert secret not in everything


def test_a_wrong_password_is_not_tried_again(probe, clip, rtsp_server):
    with Relay(rtsp_server) as relay:
        relay.password = AWKWARD
        run = probe(relay.url("open", f"{USER}:wrong"))
    assert run.status()["state"] == "failed" and relay.connections == 1


def test_an_interruption_ends_every_wait(probe, clip, rtsp_server):
    """Each of these would otherwise last for an hour or for ever."""
    rtsp_server.publish("door", clip("camera.mp4"))
    with Relay(rtsp_server) as reading, Relay(rtsp_server, "stall") as opening, Relay(rtsp_server, "refuse") as down:
        hour = 3_600_000
        run = probe.start(
            *(relay.url("door") for relay in (reading, opening, down)), stdin=1, open_ms=hour, read_ms=hour
        )
        more_frames(run, 1)
        reading.mode = "stall"
        wait_until(lambda: down.connections >= 3, "the attempts are spaced out")
        run.finish()
        seconds = run.having("round")[0]["seconds"]
        assert down.connections <= 2 + np.log2(1 + seconds / 0.18) + seconds / 3.7
    assert [run.status(source)["state"] for source in range(3)] == ["ended"] * 3
    assert not any(run.error(source) for source in range(3))


@contextlib.contextmanager
def http_server(answer):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(OSError):
                answer(self)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://{HOST}:{server.server_port}"
        finally:
            server.shutdown()


def serving(data):
    def answer(request):
        if request.path == "/absent.mp4":
            return request.send_error(404)
        request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(data))
        request.wfile.write(data[: len(data) * 2 // 3] if request.path == "/broken.mp4" else data)

    return answer


def test_a_file_over_http_ends(probe, clip):
    with http_server(serving(clip("h264.mp4").read_bytes())) as url:
        run = probe(f"{url}/clip.mp4", f"{url}/absent.mp4", f"{url}/broken.mp4")
    assert len(run.frames()) == 75 and run.error() is None and not run.status()["live"]
    assert "404" in run.error(1)
    assert run.frames(2) and run.error(2)


def test_an_http_camera_may_be_down_at_the_start(probe, clip):
    asked = []

    def answer(request):
        asked.append(request.path)
        if request.path == "/absent" or asked.count(request.path) == 1:
            return request.send_error(404 if request.path == "/absent" else 503)
        serving(clip("h264.mp4").read_bytes())(request)

    with http_server(answer) as url:
        run = probe(f"{url}/video", f"{url}/absent", f"{url}/clip.mp4")
    assert len(run.frames()) == 75 and run.error() is None
    assert "404" in run.error(1) and "5XX" in run.error(2)


def test_a_motion_jpeg_camera_is_live(probe):
    picture = cv2.imencode(".jpg", np.zeros((clips.HEIGHT, clips.WIDTH, 3), np.uint8))[1].tobytes()

    def answer(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=next\r\n\r\n")
        for _ in range(10):
            head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
            request.wfile.write(head + picture + b"\r\n")
            time.sleep(0.01)

    with http_server(answer) as url:
        run = probe(f"{url}/video", frames=15)
    assert len(run.frames()) == 15 and run.status()["live"] and run.status()["reconnections"] == 1


@pytest.mark.parametrize("rounds", [12, pytest.param(250, marks=pytest.mark.slow)])
def test_connecting_leaks_nothing(probe, clip, rtsp_server, decoding, rounds, report):
    good = rtsp_server.publish("door", clip("camera_keyframes.mp4"))
    run = probe(good, good, rtsp_server.url("absent"), repeat=rounds, frames=1, reconnect=0, **decoding)
    early, last = run.having("round")[rounds // 3], run.having("round")[-1]
    assert len(run.frames()) == len(run.having("error", 2)) == rounds
    report("MB of RAM: " + ", ".join(f"{each['resident_mb']:.0f}" for each in run.having("round")[:: rounds // 12]))
    # A joined thread may still be listed for a moment.
    assert last["descriptors"] == early["descriptors"] and last["threads"] <= early["threads"] + 3
    assert last["resident_mb"] < early["resident_mb"] + 8
