"""`foveal detect` and `foveal bench` on video files."""

import http.server
import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from cameras import served_folder, wait_until
from marked_videos import cell_of, counting, encode, finds_the_marker, frames_in, marked

pytestmark = pytest.mark.usefixtures("ffmpeg")
DETECT = "detect", "colours.onnx"


def long_video(ffmpeg, name):
    subprocess.run([ffmpeg, "-v", "error", "-stream_loop", "999", "-i", counting("short.mp4"), "-c", "copy", name])
    return name


def test_json_has_the_documented_fields(foveal):
    first, second = foveal.json(*DETECT, counting("a.mp4", 2))
    red = {"class_id": 0, "label": "red", "score": pytest.approx(1, abs=0.1), "box": [16, 0, 32, 16]}
    size = {"width": 128, "height": 128}
    assert second == {"source": "a.mp4", "frame": 1, "time": 0.033333, **size, "device": "cpu", "detections": [red]}
    assert (first["frame"], first["time"]) == (0, 0)


def test_people_get_a_table_and_a_summary(foveal):
    done = foveal(*DETECT, counting("a.mp4", 2), "--device", "cpu")
    assert done.stdout.splitlines()[2] == "a.mp4, frame 1 at 0.03 s (128x128, on cpu): 1 object"
    assert done.stderr.startswith("foveal: a.mp4: 2 frames")
    assert "(software)" in done.stderr


@pytest.mark.parametrize("batch", ["1", "5"])
def test_sources_of_any_size_share_batches_and_lose_nothing(foveal, picture, batch):
    lengths = {counting("a.mp4", 64): 64, counting("b.mkv", 37, scale=3): 37, counting("영상 c.ts", 1, scale=2): 1}
    Path("cut.mp4").write_bytes(Path("a.mp4").read_bytes()[:500])
    photos = [picture(f"{i}.png", (i, 0, (255, 0, 0))) for i in range(3)]
    results = foveal.json(
        *DETECT, photos[0], *lengths, "cut.mp4", "absent.mp4", *photos[1:], "--batch", batch, status=1
    )
    for name, length in lengths.items():
        own = [result for result in results if result["source"] == name]
        assert [(result["frame"], cell_of(result)) for result in own] == [(i, i) for i in range(length)]
    assert [cell_of(result) for result in results if result["source"] in photos] == [0, 1, 2]
    errors = {result["source"]: result["error"] for result in results if "error" in result}
    assert sorted(errors) == ["absent.mp4", "cut.mp4"]
    assert all(name in error for name, error in errors.items())


def test_more_files_than_are_read_at_once(foveal):
    results = foveal.json(*DETECT, *[counting("a.mp4", 12)] * 40)
    assert sorted(map(cell_of, results)) == sorted(list(range(12)) * 40)


def test_a_frame_that_gives_nan_fails_alone(foveal):
    model = onnx.load("colours.onnx")
    # The root of the negated scores is NaN for a coloured cell, but not for a grey one.
    weights = model.graph.initializer[0]
    weights.raw_data = (-onnx.numpy_helper.to_array(weights)).tobytes()
    model.graph.node[1].op_type = "Sqrt"
    onnx.save(model, "colours.onnx")
    frames = np.full((6, 64, 64, 3), 128, np.uint8)
    frames[3] = (255, 0, 0)
    video = encode("a.mp4", frames, "-g", "1")
    results = foveal.json(*DETECT, video, "--batch", "4", status=1)
    assert [(result["frame"], "error" in result) for result in results] == [(i, i == 3) for i in range(6)]
    assert results[3]["error"].startswith("a.mp4: frame 3: ")


@pytest.mark.parametrize(("rate", "kept"), [("10", range(0, 30, 3)), ("12", [0, 3, 5, 8, 10, 13]), ("30", range(30))])
def test_max_fps(foveal, rate, kept):
    results = foveal.json(*DETECT, counting("a.mkv", max(kept) + 1), "--max-fps", rate)
    assert [(result["frame"], cell_of(result)) for result in results] == [(i, i) for i in kept]


def test_colours_can_be_overridden(foveal):
    def score(*flags):
        return foveal.json(*DETECT, "a.mp4", *flags)[0]["detections"][0]["score"]

    counting("a.mp4", 1, colour=(0, 200, 0))
    assert score() == score("--colour-matrix", "bt601", "--colour-range", "limited") == pytest.approx(0.78, abs=0.05)
    assert score("--colour-matrix", "bt709") < score() - 0.05
    assert score("--colour-range", "full") < score() - 0.05


def test_the_size_may_change_within_a_file(foveal):
    sizes = [(1280, 720), (1920, 1080), (854, 480)]
    Path("all.ts").write_bytes(b"".join(Path(marked("part.ts", *size, 3)).read_bytes() for size in sizes))
    results = foveal.json(*DETECT, "all.ts", "--batch", "2", "--save", "out.mp4")
    assert [(result["width"], result["height"]) for result in results] == [size for size in sizes for _ in range(3)]
    assert all(map(finds_the_marker, results))
    assert [frame.shape for frame in frames_in("out.mp4")] == [(720, 1280, 3)] * 9


def test_a_file_over_http_loses_nothing(foveal):
    counting("a.mp4", 64, "-movflags", "faststart")
    with served_folder() as url:
        results = foveal.json(*DETECT, f"{url}/a.mp4")
    assert list(map(cell_of, results)) == list(range(64))


def test_a_slow_reader_holds_a_file_back(start, ffmpeg):
    running = start(long_video(ffmpeg, "long.mp4"), reading=False)
    first = running.process.stdout.readline()

    def is_asleep():
        before = running.usage()
        time.sleep(0.2)
        return running.usage() == before

    wait_until(is_asleep, "it waits for its reader")
    assert running.usage()["memory"] < 300, "64,000 frames would take 1,600 MB"
    lines = [first, *(running.process.stdout.readline() for _ in range(999))]
    assert [json.loads(line)["frame"] for line in lines] == list(range(1000))
    assert running.interrupt(status=130) < 1


def test_save_writes_playable_videos_beside_pictures(foveal, picture):
    Path("b").mkdir()
    videos = counting("a.mkv", 20, scale=2), counting("b/a.mp4", 9, scale=2)
    foveal.json(*DETECT, *videos, picture("a.png"), "--save", "out")
    assert sorted(os.listdir("out")) == ["a-2.mp4", "a.mp4", "a.png"]
    for video, saved in zip(videos, ["out/a.mp4", "out/a-2.mp4"], strict=True):
        assert cv2.VideoCapture(saved).get(cv2.CAP_PROP_FPS) == pytest.approx(30, abs=0.1)
        for plain, drawn in zip(frames_in(video), frames_in(saved), strict=True):
            assert 0.001 < (cv2.absdiff(plain, drawn).max(axis=2) > 60).mean() < 0.1


def test_save_refuses_to_overwrite_a_video(foveal):
    before = Path(counting("a.mp4", 2)).read_bytes()
    for target in ("a.mp4", "./"):
        assert foveal.json(*DETECT, "a.mp4", "--save", target, status=2) == []
    assert Path("a.mp4").read_bytes() == before


def test_a_failed_save_keeps_the_results(foveal):
    Path("out/a.mp4").mkdir(parents=True)
    assert len(foveal.json(*DETECT, counting("a.mp4", 9), "--save", "out", status=1)) == 9


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_complete_files(start, ffmpeg, sent):
    running = start(long_video(ffmpeg, "long.mp4"), "--save", "out/long.mp4")
    wait_until(lambda: len(running.results) > 20, "results come")
    assert running.interrupt(128 + sent, sent) < 1
    assert os.listdir("out") == ["long.mp4"]
    assert len(frames_in("out/long.mp4")) == len(running.results) < 64000


@pytest.mark.slow
def test_an_interrupt_does_not_wait_for_a_long_call(start, ffmpeg):
    model = onnx.load("colours.onnx")
    # A wide convolution on a large picture, which takes seconds.
    helper, graph = onnx.helper, model.graph
    constants = {"size": np.array([1, 1, 16, 16], np.float32), "wide": np.ones((64, 3, 21, 21), np.float32) / 1e4}
    graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in constants.items())
    graph.node[-1].output[0] = "placed"
    graph.node.extend(
        [
            helper.make_node("Resize", ["images", "", "size"], ["large"]),
            helper.make_node("Conv", ["large", "wide"], ["slow"]),
            helper.make_node("ReduceMin", ["slow"], ["least"], keepdims=0),
            helper.make_node("Add", ["placed", "least"], ["output0"]),
        ]
    )
    onnx.save(model, "colours.onnx")
    running = start(long_video(ffmpeg, "long.mp4"))
    wait_until(lambda: running.results, "a result comes", 300)
    assert running.interrupt(status=130) < 1


def test_a_reader_that_leaves_ends_it_quietly(start, ffmpeg):
    running = start(long_video(ffmpeg, "long.mp4"), "--save", "out.mp4", reading=False)
    running.process.stdout.readline()
    running.process.stdout.close()
    assert running.process.wait(30) == 128 + signal.SIGPIPE
    assert "error" not in running.stderr
    assert frames_in("out.mp4")


def test_bench(foveal):
    video = counting("a.mp4")
    [report] = foveal.json("bench", "colours.onnx", video, video, "--batch", "2", "--pixels", "--seconds", "60")
    assert (report["device"], report["batch"], report["iterations"], report["dropped"]) == ("cpu", 2, 127, 0)
    assert all(report[name] > 0 for name in ("load_ms", "first_ms", "p50_ms", "p99_ms", "cpu_ms", "per_second"))
    assert 64 <= report["calls"] <= 128
    assert [decoder.split()[1] for decoder in report["decoders"]] == ["(software)"]
    assert "of 9 frames" in foveal("bench", "colours.onnx", video, "--iterations", "9", "--device", "cpu").stdout


def noise(ffmpeg, name, *options):
    """Fifteen large frames in three seconds."""
    scene = "color=gray:256x256:rate=5:duration=3,noise=alls=100:allf=t"
    subprocess.run([ffmpeg, "-v", "error", "-f", "lavfi", "-i", scene, "-g", "5", *options, name], check=True)
    return Path(name)


def test_a_short_matroska_file_that_is_cut_is_an_error(foveal, ffmpeg):
    data = noise(ffmpeg, "a.mkv").read_bytes()
    Path("a.mkv").write_bytes(data[: len(data) * 6 // 10])
    *frames, last = foveal.json(*DETECT, "a.mkv", status=1)
    assert frames and "damaged" not in frames[0] and "cut short" in last["error"]


def test_an_avi_file_that_was_written_without_seeking_is_whole(foveal, ffmpeg):
    noise(ffmpeg, "a.avi", "-seekable", "0")
    assert len(foveal.json(*DETECT, "a.avi")) == 15


def test_frames_beyond_the_limit_are_refused_by_their_size(foveal):
    Path("a.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(1000))
    [result] = foveal.json(*DETECT, "a.y4m", status=1)
    assert result["error"] == f"a.y4m: its frames are 16000x16000, and the limit is {2**27} pixels"


def test_http_files_without_a_length_a_segment_or_ranges(foveal, ffmpeg):
    class Lengthless(http.server.SimpleHTTPRequestHandler):
        def send_header(self, name, value):
            if name != "Content-Length" or not self.path.endswith(".mkv"):
                super().send_header(name, value)

    whole = noise(ffmpeg, "a.mkv").read_bytes()
    Path("cut.mkv").write_bytes(whole[: len(whole) // 3])
    noise(ffmpeg, "a.mp4")
    noise(ffmpeg, "a.m3u8", "-hls_time", "1", "-hls_playlist_type", "vod")
    Path("a1.ts").unlink()
    with served_folder(Lengthless) as url:
        assert len(foveal.json(*DETECT, f"{url}/a.mkv")) == 15
        assert "error" in foveal.json(*DETECT, f"{url}/cut.mkv", status=1)[-1]
        assert "lacks a part" in foveal.json(*DETECT, f"{url}/a.m3u8", status=1)[-1]["error"]
        assert "no ranges" in foveal.json(*DETECT, f"{url}/a.mp4", status=1)[-1]["error"]


def test_a_full_disk_keeps_what_was_recorded(foveal, ffmpeg):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    arguments = *DETECT, noise(ffmpeg, "a.mkv"), "--device", "cpu", "--save", "out.mkv"
    assert "out.mkv.partial" in foveal(*arguments, status=1, preexec_fn=limit_files).stderr
    assert cv2.VideoCapture("out.mkv.partial").read()[0]


def test_a_night_without_frames_leaves_the_later_ones_their_pace(foveal, ffmpeg):
    noise(ffmpeg, "a.mkv", "-vf", "setpts=PTS+gte(N\\,5)*40000/TB", "-vsync", "passthrough")
    foveal(*DETECT, "a.mkv", "--device", "cpu", "--save", "out.mp4")
    times = [result["time"] for result in foveal.json(*DETECT, "out.mp4")]
    assert np.diff(times)[5:] == pytest.approx([0.2] * 9, abs=0.002)


def test_odd_passwords_stay_hidden(foveal):
    sources = "rtps://john.doe:1234/s3cret@door", "rtps://a@b.example:2024?s3cret@door", "rtps://door/?loginpas=s3cret"
    for done in foveal(*DETECT, *sources, status=1), foveal(*DETECT, "a.mp4", "--save", "rtsp://a:s3cret@b/", status=2):
        assert done.stderr and "s3cret" not in done.stdout + done.stderr
