"""`foveal detect` on cameras that misbehave, behind a real RTSP server."""

import itertools
import json
import re
import statistics
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from cameras import HOST, MEDIAMTX, PASSWORD, USER, Relay, RtspServer, free_port, wait_until
from marked_videos import cell_of, counting, finds_the_marker, frames_in, has_h264_encoder, marked

DETECT = "detect", "colours.onnx"


def short_and_long(name, short, long):
    return pytest.mark.parametrize(name, [short, pytest.param(long, marks=pytest.mark.slow)])


@pytest.fixture(scope="module")
def server(ffmpeg, tmp_path_factory):
    """Shared, since a stream takes a second to start."""
    if not MEDIAMTX or not has_h264_encoder():
        pytest.skip("needs MediaMTX, and an FFmpeg that can write H.264")
    folder = tmp_path_factory.mktemp("server")
    with RtspServer(folder) as server:
        server.publish("door", counting(folder / "door.mp4"))
        yield server


@pytest.fixture
def camera(server):
    return server.url("door")


@pytest.fixture
def relay(server):
    with Relay(server) as relay:
        yield relay


def wait_for_more(running, source, count=5):
    before = len(running.of(source))
    wait_until(lambda: len(running.of(source)) >= before + count, f"{source} gives results", 60)


def test_a_camera_is_read_over_tcp_thinned_saved_and_previewed(start, server, camera):
    running = start(camera, "--max-fps", "10", "--save", "out.mp4", "--preview", "0")
    wait_for_more(running, camera, 8)
    page = re.search(r"preview at (http://127\.0\.0\.1:\d+/)\n", running.stderr)[1]
    assert camera in urllib.request.urlopen(page + "metrics").read().decode()
    assert running.interrupt() < 1

    results = running.results
    assert list(results[0]) == ["source", "frame", "time", "latency_ms", "width", "height", "device", "detections"]
    assert all(b["frame"] > a["frame"] and b["time"] > a["time"] for a, b in itertools.pairwise(results))
    assert len(results) <= 10 * (results[-1]["time"] - results[0]["time"]) + 2
    assert len({(cell_of(result) - result["frame"]) % 64 for result in results}) == 1
    assert len(frames_in("out.mp4")) == len(results)
    assert re.search(rf"{camera}: {len(results)} frames.* dropped, \d+ thinned out", running.stderr)
    assert "is reading from path 'door', with TCP" in server.log.read_text()


@short_and_long("seconds", 3, 600)
def test_a_slow_reader_gets_fresh_frames(start, camera, seconds):
    running = start(camera, reading=False)
    lags, memory = [], []
    for _ in range(5 * seconds):
        result = json.loads(running.process.stdout.readline())
        lags.append(time.monotonic() - result["time"])
        memory.append(running.usage()["memory"])
        time.sleep(0.2)
    # The camera's clock starts at a moment that only the freshest frame shows.
    ages = sorted(lag - min(lags) for lag in lags)
    assert statistics.median(ages) < 0.5
    assert seconds < 60 or ages[len(ages) * 99 // 100] < 0.5
    assert memory[-1] < memory[len(memory) // 3] + 5
    assert running.interrupt() < 1
    assert int(re.search(r"(\d+) dropped", running.stderr)[1]) > 15 * seconds


@short_and_long("seconds", 0.7, 30)
def test_one_bad_camera_of_four_recovers_and_harms_no_other(start, camera, relay, seconds):
    others, bad = [f"{camera}?{i}" for i in range(3)], relay.url("door")
    relay.mode = "refuse"
    running = start(*others, bad, "--timeout", "1")
    wait_until(lambda: len({result["source"] for result in running.results}) == 3, "the others run")
    first, before, started = len(running.results), running.usage(), time.monotonic()
    time.sleep(seconds)
    assert running.of(bad) == []
    assert bad in running.stderr

    relay.mode = "pass"
    wait_for_more(running, bad)
    notices = running.stderr.count(bad)
    relay.mode = "stall"
    wait_until(lambda: running.stderr.count(bad) > notices, "the stall is noticed")
    time.sleep(seconds)
    relay.mode = "pass"
    wait_for_more(running, bad, 10)

    assert running.usage()["cpu"] - before["cpu"] < 0.25 * (time.monotonic() - started)
    for source in {result["source"] for result in running.results} - {bad}:
        own = [result for result in running.results[first:] if result["source"] == source]
        # A loaded machine drops frames too, which only a long run averages out.
        assert len(own) >= (0.95 if seconds > 10 else 0.7) * 30 * (time.monotonic() - started)
    relay.mode = "stall"
    assert running.interrupt() < 1
    assert re.search(rf"{bad}: \d+ frames.* reconnection", running.stderr)


def test_the_size_may_change_within_a_stream_and_across_a_restart(start, server, rtsp_server):
    parts = [Path(marked("part.ts", *size, 8)).read_bytes() for size in [(1280, 720), (1920, 1080)]]
    Path("both.ts").write_bytes(b"".join(parts))
    running = start(rtsp_server.publish("door", "both.ts"))

    def heights():
        return {result["height"] for result in running.results}

    wait_until(lambda: heights() == {720, 1080}, "both sizes come")
    rtsp_server.stop()
    rtsp_server.start()
    rtsp_server.publish("door", marked("small.mp4", 854, 480, 8))
    wait_until(lambda: 480 in heights(), "the camera is back")
    running.interrupt()
    assert all(map(finds_the_marker, running.results))


def test_lost_packets_give_no_wrong_frame(start, relay):
    source, lost = relay.url("door"), []

    def drop(packet):
        kind = packet[12] & 31
        if kind == 1 and len(running.results) >= 8 * len(lost) + 3:
            lost.append(packet)
            return True
        return False

    running = start(source)
    relay.drop = drop
    wait_until(lambda: len(lost) >= 3, "frames are lost")
    wait_for_more(running, source)
    running.interrupt()
    # A frame that builds on a lost one would still show the cell before it.
    assert all([found["score"] > 0.9 for found in result["detections"]] == [True] for result in running.results)
    assert re.search(r"\d+ skipped", running.stderr)


def test_parameter_sets_may_be_in_the_description_alone(start, relay):
    # A packet of type 24 bundles several units.
    relay.drop = lambda packet: packet[15 if packet[12] & 31 == 24 else 12] & 31 in (7, 8)
    relay.hides_drops = True
    running = start(relay.url("door"))
    wait_for_more(running, relay.url("door"), 10)
    assert len({(cell_of(result) - result["frame"]) % 64 for result in running.results}) == 1


def leaks(text, password):
    forms = password, urllib.parse.quote(password, safe=""), password[:3], password[-3:]
    return [form for form in forms if form in text]


@pytest.mark.parametrize("quoted", [False, True])
def test_a_password_with_punctuation_opens_the_camera(start, relay, quoted):
    relay.password = "k3y@:/#%zq"
    typed = urllib.parse.quote(relay.password, safe="") if quoted else relay.password
    running = start(relay.url("door", f"{USER}:{typed}"), "--preview", "0", "--save", "out/")
    wait_until(lambda: running.results, "results come")
    metrics = urllib.request.urlopen(re.search(r"preview at (\S+)", running.stderr)[1] + "metrics").read().decode()
    running.interrupt()
    assert "detections" in running.results[0]
    assert leaks(f"{running.results}{running.stderr}{metrics}{list(Path('out').iterdir())}", relay.password) == []


def test_no_error_repeats_a_password(foveal, server, relay):
    relay.mode = "stall"
    login = f"{USER}:{PASSWORD}"
    failing = [
        server.url("locked", f"stranger:{PASSWORD}"),
        server.url("absent", login),
        relay.url("door", login),
        f"rtsp://{login}@{HOST}:{free_port()}/door",
        f"http://{login}@{HOST}:{free_port()}/door",
        f"rtsp://{login}@",
        f"rtps://{login}@{HOST}:{relay.port}/door",
    ]
    flags = "--reconnect", "off", "--timeout", "0.3", "--json", "--device", "cpu"
    done = foveal(*DETECT, *failing, *flags, status=1)
    assert [set(json.loads(line)) for line in done.stdout.splitlines()] == [{"source", "error"}] * len(failing)
    misplaced = [
        foveal("detect", failing[1], "colours.onnx", status=1),
        foveal(failing[1], status=2),
        foveal(*DETECT, "a.png", f"--conf={failing[1]}", status=2),
    ]
    assert [leaks(each.stdout + each.stderr, PASSWORD) for each in (done, *misplaced)] == [[]] * 4


@short_and_long("connections", 20, 1000)
def test_reconnecting_leaks_nothing(start, relay, connections):
    sources = [f"{relay.url('door')}?{i}" for i in range(10)]
    running = start(*sources, "--max-fps", "5")

    def fail_and_recover():
        relay.mode, before = "refuse", relay.connections
        wait_until(lambda: relay.connections >= before + len(sources), "connections fail", 60)
        relay.mode, first = "pass", len(running.results)
        wait_until(lambda: len({each["source"] for each in running.results[first:]}) == 10, "all are back", 60)
        return running.usage()

    usages = []
    while relay.connections < connections or len(usages) < 2:
        usages.append(fail_and_recover())
    early, late = usages[len(usages) // 4], usages[-1]
    assert (late["threads"], late["files"]) == (early["threads"], early["files"])
    # The allocator takes a few rounds to settle.
    assert len(usages) < 20 or late["memory"] < early["memory"] + 3
    assert running.interrupt() < 1


def test_a_recording_of_a_camera_that_never_answers_is_not_the_last_ones(start):
    Path("a.json").write_text('[{"image_id": 1}]')
    running = start(f"rtsp://{HOST}:{free_port()}/door", "--save-coco", "a.json")
    wait_until(lambda: "trying again" in running.stderr, "it has tried")
    running.interrupt()
    assert json.loads(Path("a.json").read_text()) == []


def test_bench(foveal, camera):
    [report] = foveal.json("bench", "colours.onnx", camera, "--iterations", "10")
    assert (report["iterations"], report["batch"]) == (10, 1)
    assert 0 < report["p50_ms"] <= report["p99_ms"]
