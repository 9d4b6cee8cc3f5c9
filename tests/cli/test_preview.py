"""`foveal detect --preview`, as a browser and Prometheus see it."""

import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
import time
import urllib.parse
from pathlib import Path

import browser
import cv2
import numpy as np
import pytest
from cameras import HOST, PASSWORD, USER, Relay, wait_until

MARKUP = "<img src=x onerror=\"document.title='x'\">"
# As a file's name: with markup, all that Prometheus and JSON escape, and a byte that is not UTF-8.
ODD_NAME = f"{MARKUP} \\ 카메라\n\t\udcff.mp4"
SAMPLE = re.compile(r'(\w+)(?:\{((?:\w+="(?:[^"\\\n]|\\["\\n])*",?)+)\})? (\S+)')


class Preview:
    """Asks a running program's preview."""

    def __init__(self, running):
        self.process = running.process

        def announced():
            assert self.process.poll() is None, running.stderr
            return re.search(rf"preview at (http://{HOST}:(\d+)/)\n", running.stderr)

        self.url, port = wait_until(announced, "the preview starts").groups()
        self.port = int(port)
        wait_until(lambda: self.request("/status")[0].status == 200, "the preview answers")

    def request(self, path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=30)) as connection:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response, response.read()

    def get(self, path):
        response, body = self.request(path)
        assert response.status == 200, body
        return body

    def sources(self):
        return json.loads(self.get("/status"))["sources"]

    def wait_for(self, *states):
        wait_until(lambda: tuple(source["state"] for source in self.sources()) == states, f"the states are {states}")

    def metrics(self):
        """Each sample's name, labels and value. A line that Prometheus would not take fails."""
        samples, declared = [], set()
        for line in self.get("/metrics").decode().split("\n")[:-1]:
            if kind := re.fullmatch(r"# TYPE (\w+) (counter|gauge)", line):
                declared.add(kind[1])
            elif not line.startswith("# HELP "):
                name, labels, value = SAMPLE.fullmatch(line).groups("")
                assert name in declared
                pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)
                samples.append((name, {key: json.loads(text) for key, text in pairs}, float(value)))
        return samples

    def metric(self, name, **labels):
        (value,) = [value for found, has, value in self.metrics() if found == name and labels.items() <= has.items()]
        return value

    def pictures(self, wishes):
        bundle = wait_until(lambda: self.get(f"/pictures?sources={wishes}").removeprefix(b"[]\n"), "there is a picture")
        head, _, rest = bundle.partition(b"\n")
        stills = json.loads(head)
        for still in stills:
            jpeg, rest = rest[: still["bytes"]], rest[still["bytes"] :]
            still["pixels"] = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        assert rest == b""
        return stills


@pytest.fixture
def preview(start):
    return lambda *arguments, **options: Preview(start(*arguments, "--preview", "0", **options))


@pytest.fixture
def idle_preview(preview, picture):
    """Nobody reads its results, so its pipeline stands still."""
    return preview(*[picture("red.png", (1, 1, (255, 0, 0)))] * 2000, reading=False)


@pytest.fixture
def clip(foveal, ffmpeg):
    """A second of 256x128 video with a red square, which the detector finds at (64, 32) to (96, 64)."""
    scene = "color=black:256x128:rate=10:duration=1,drawbox=64:32:32:32:red:fill"
    subprocess.run([ffmpeg, "-v", "error", "-f", "lavfi", "-i", scene, "-g", "5", "-bf", "0", "clip.mp4"], check=True)
    return "clip.mp4"


@pytest.fixture
def camera(rtsp_server, clip):
    return rtsp_server.publish("door", clip)


def test_pictures_of_nvdec_frames_cuda(gpu, preview, shared, rtsp_server):
    video = shared / "data/video/street_1080p.mp4"
    run = preview(rtsp_server.publish("street", video), "--tune", "off", device="cuda")
    run.wait_for("running")
    (still,) = run.pictures("0:0:480")
    assert (still["width"], still["height"], still["pixels"].shape) == (1920, 1080, (270, 480, 3))
    # The camera stands still, so any frame is close to the first.
    first = cv2.resize(cv2.VideoCapture(str(video)).read()[1], (480, 270))
    assert cv2.absdiff(still["pixels"], first).mean() < 16
    assert run.metric("foveal_source_hardware_decoder", id="0") == 1


def test_pictures_and_figures(preview, camera):
    run = preview(camera, camera)
    run.wait_for("running", "running")
    (still,) = run.pictures("1:0:128")
    assert (still["source"], still["width"], still["height"], still["pixels"].shape) == (1, 256, 128, (64, 128, 3))
    assert [(found["label"], found["box"]) for found in still["detections"]] == [("red", [64, 32, 96, 64])]
    np.testing.assert_allclose(still["pixels"][[24, 50], 40], [[0, 0, 255], [0, 0, 0]], atol=16)
    (later,) = run.pictures(f"1:{still['serial']}:1000")
    assert later["index"] > still["index"]

    wait_until(lambda: run.metric("foveal_source_frames_per_second", id="1") > 0, "there is a rate")
    status = json.loads(run.get("/status"))
    source = status["sources"][1]
    assert (status["device"], source["name"], source["live"], source["width"]) == ("cpu", camera, True, 256)
    assert run.metric("foveal_device_info", device="cpu", description=status["description"]) == 1
    assert run.metric("process_cpu_seconds_total") >= status["cpu_seconds"] - 0.001 > 0
    assert run.metric("foveal_source_results_total", id="1", source=camera) >= source["results"] > 0
    assert run.metric("foveal_source_dropped_frames_total", id="1") >= source["dropped"]
    assert 0 < run.metric("foveal_source_latency_seconds", id="1") < 30
    assert [run.metric("foveal_source_state", id="1", state=state) for state in ("running", "failed")] == [1, 0]


def test_names_stay_text_and_passwords_stay_out(preview, rtsp_server, clip):
    rtsp_server.publish("locked", clip)
    Path(ODD_NAME).write_text("no video")
    credentials = f"{USER}:{PASSWORD}"
    with Relay(rtsp_server, "refuse") as relay:
        run = preview(rtsp_server.url("locked", credentials), relay.url("locked", credentials), ODD_NAME)
        wait_until(lambda: run.sources()[0]["results"] and all(s["error"] for s in run.sources()[1:]), "all have tried")
        served = (run.get("/status") + run.get("/metrics")).decode()
    assert PASSWORD[:3] not in served
    assert urllib.parse.quote(PASSWORD, safe="") not in served
    assert run.sources()[2]["name"] == ODD_NAME.replace("\udcff", "\ufffd")
    name = re.sub("[\t\udcff]", "\ufffd", ODD_NAME)
    assert run.metric("foveal_source_state", source=name, state="failed") == 1


def test_stuck_viewers_hold_up_neither_detection_nor_the_end(preview, camera):
    run = preview(camera)
    run.wait_for("running")
    with contextlib.ExitStack() as viewers:
        for request in [b"GET /pictures?sources=0:0:999 HTTP/1.1\r\n\r\n", b"", b"GET /status HT"] * 2:
            viewers.enter_context(socket.create_connection((HOST, run.port))).sendall(request)
        before = run.sources()[0]["results"]
        wait_until(lambda: run.sources()[0]["results"] >= before + 5, "more frames are through")
        viewers.enter_context(socket.create_connection((HOST, run.port))).sendall(b"GET /status HT")
        run.get("/status")  # so that one has been accepted
        run.process.send_signal(signal.SIGINT)
        assert run.process.wait(timeout=3) == 0  # the server's own patience is five seconds


def test_no_thread_wakes_while_nobody_asks(idle_preview):
    run = idle_preview

    def wake_ups():
        threads = Path(f"/proc/{run.process.pid}/task").iterdir()
        return [re.findall(r"ctxt_switches:\s+(\d+)", (thread / "status").read_text()) for thread in threads]

    def is_still():
        before = wake_ups()
        time.sleep(1.2)
        return wake_ups() == before

    with contextlib.closing(http.client.HTTPConnection(HOST, run.port)) as prometheus:
        prometheus.request("GET", "/metrics")
        assert prometheus.getresponse().will_close
        wait_until(is_still, "the process is still")
    assert run.sources()[0]["state"] == "running"


def test_wrong_requests_and_a_port_in_use(foveal, idle_preview):
    run = idle_preview
    for path, status in {"/": 200, "/tile.js": 200, "/../colours.onnx": 404, "/pictures?sources=x": 400}.items():
        assert run.request(path)[0].status == status
    assert run.request("/", "POST")[0].status == 405
    assert run.request("/status", Host=f"localhost:{run.port}")[0].status == 200
    assert run.request("/status", Host=f"camera.example:{run.port}")[0].status == 403
    assert run.request("/", Range="bytes=2-8")[1] == b"doctype"

    refusal = foveal("detect", "missing.onnx", "red.png", "--preview", str(run.port), status=2).stderr
    assert f"{HOST}:{run.port}: the port is in use" in refusal
    for address in ["", "http", "65536", "-1", ":80", "::1:80", f"{HOST}:", f"http://{HOST}:80"]:
        assert "preview" in foveal("detect", "colours.onnx", "red.png", f"--preview={address}", status=2).stderr


@pytest.mark.slow
@pytest.mark.skipif(not browser.CHROMIUM, reason="Chromium is not installed")
def test_page_with_64_cameras(preview, camera, tmp_path):
    Path("labels.txt").write_text(f"{MARKUP}\ngreen\nblue\n")
    Path(ODD_NAME).write_text("no video")
    run = preview(ODD_NAME, *[camera] * 64, "--labels", "labels.txt")
    with browser.Browser(tmp_path / "profile", 1920, 1080) as page:

        def all_in_view_show_the_square():
            found = page.each(".found", "[it.closest('article').getBoundingClientRect().top, it.textContent]")
            in_view = [text for top, text in found[1:] if top < 1080]
            return len(in_view) > 30 and set(in_view) == {MARKUP}

        page.call("Page.navigate", url=run.url)
        wait_until(lambda: page.each(".state") == ["failed", *["running"] * 64], "the page shows the states", 90)
        wait_until(all_in_view_show_the_square, "the pictures are there", 90)
        assert page.each(".found")[-1] == "", "a tile that is out of view costs no picture"
        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        wait_until(lambda: page.each(".found")[1:] == [MARKUP] * 64, "the other pictures are there", 90)

        assert page.each(".name")[0].startswith(MARKUP)
        assert MARKUP in page.each(".note")[0]
        assert (page.each("main img"), page.each("title"), page.each("#device")) == ([], ["foveal"], ["cpu"])
        wait_until(lambda: re.fullmatch(r"\d+%", page.each("#cpu")[0]), "the page shows the CPU's load")

        page.evaluate("document.querySelectorAll('article button')[1].click()")
        wait_until(lambda: page.each("canvas", "it.width")[1] > 1500, "the tile is large")
        shot = page.screenshot()
        (tmp_path / "page.png").write_bytes(shot)
        pixels = cv2.imdecode(np.frombuffer(shot, np.uint8), cv2.IMREAD_COLOR).astype(int)
        square = (abs(pixels - (0, 0, 255)) < 30).all(axis=2)
        outline = (abs(pixels - (255, 172, 82)) < 10).all(axis=2)
        assert square.sum() > 180 * 180
        assert outline.sum() > 4 * 180
        assert page.complaints() == []

        run.process.send_signal(signal.SIGINT)
        wait_until(lambda: page.each("#lost", "it.hidden") == [False], "the page says that foveal has ended")
