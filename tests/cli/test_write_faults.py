"""A full disk, a reader that has gone, and a stream that is closed: a clear error, and no damaged file."""

import csv
import errno
import functools
import json
import os
import resource
import signal
import socket
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from cameras import wait_until
from marked_videos import counting, encode, frames_in

PROGRAM = Path(os.environ.get("FOVEAL_BIN") or Path(__file__).parents[2] / "build" / "foveal").resolve()
RED = (1, 2, (255, 0, 0))
DETECT = "detect", "colours.onnx", "--device", "cpu"
PAGE = 4096
# A file system of its own, which nothing else sees. What it holds is carried in and out.
ON_SMALL_DISK = """mkdir disk && mount -t tmpfs -o size=$0 none disk &&
cp -r out/. disk && mount --bind disk out || exit 99
"$@"; status=$?
umount out && find out -mindepth 1 -delete && cp -r disk/. out && exit $status"""


@functools.cache
def can_mount():
    probe = "unshare -Urm mount -t tmpfs none /tmp"
    return subprocess.run(probe, shell=True, capture_output=True).returncode == 0


@pytest.fixture
def with_room(foveal):
    """Runs the program with so many pages free in `out`, or else, where that cannot be had, for each file."""
    Path("out").mkdir()

    def run(pages, *arguments):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (pages * PAGE, pages * PAGE))

        size = (pages + len(os.listdir("out"))) * PAGE
        command = ["unshare", "-Urm", "sh", "-c", ON_SMALL_DISK, str(size)] if can_mount() else []
        limit = None if command else limit_files
        done = subprocess.run([*command, PROGRAM, *arguments], capture_output=True, text=True, preexec_fn=limit)
        assert done.returncode == 1, done.stderr
        assert os.strerror(errno.ENOSPC if command else errno.EFBIG) in done.stderr
        return done

    return run


def files_out():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


WHOLE_FILES = {
    "a.png": [*DETECT, "a.png", "--save", "out"],
    "a.jpg": [*DETECT, "a.png", "--save", "out/a.jpg"],
    "a.txt": [*DETECT, "a.png", "--save-txt", "out"],
    "0.npy": ["run", *DETECT[1:], "--input", "images=x.npy", "--output-dir", "out"],
    "page.html": ["profile", *DETECT[1:], "--iterations", "2", "--html", "out/page.html"],
    "trace.json": ["profile", *DETECT[1:], "--iterations", "2", "--trace", "out/trace.json"],
}


@pytest.mark.parametrize("name", WHOLE_FILES)
def test_a_full_disk_leaves_the_old_file(with_room, picture, name):
    picture("a.png", RED)
    np.save("x.npy", np.zeros((1, 3, 64, 64), np.float32))
    Path("out", name).write_text("old")
    done = with_room(0, *WHOLE_FILES[name])
    assert f"cannot write out/{name}: " in done.stderr
    assert files_out() == {name: b"old"}
    assert done.stdout or name == "0.npy", "the results are lost with the file"


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_full_disk_leaves_the_old_video(with_room, ffmpeg, name):
    video = encode("a.mp4", np.random.default_rng(0).integers(0, 256, (24, 128, 128, 3), np.uint8))
    Path("out", name).write_text("old")
    done = with_room(8, *DETECT, video, "--json", "--save", f"out/{name}")
    assert done.stderr.count(f"cannot write out/{name}: ") == 1
    assert f"What was written is in out/{name}.partial" in done.stderr
    assert files_out()[name] == b"old"
    assert len(done.stdout.splitlines()) == 24


@pytest.mark.parametrize("flag", ["--save-csv", "--save-coco"])
def test_a_full_disk_leaves_whole_records(foveal, with_room, picture, flag):
    photos = [picture("a.png", RED)] * 400
    foveal(*DETECT, *photos, flag, "whole")
    done = with_room(2, *DETECT, *photos, "--json", flag, "out/cut")
    assert done.stderr.count("cannot write out/cut: ") == 1
    assert len(done.stdout.splitlines()) == 400

    def records(path):
        text = Path(path).read_text()
        return json.loads(text) if flag == "--save-coco" else list(csv.reader(text.splitlines()))

    kept = records("out/cut")
    assert 50 < len(kept) < 400
    assert kept == records("whole")[: len(kept)]


@pytest.mark.parametrize("flag", ["--save-csv", "--save-coco"])
def test_records_without_room_leave_the_old_file(with_room, picture, flag):
    Path("out/records").write_text("old")
    # Its records outgrow the old file's page.
    photo = picture("a" * 100 + ".png", *((column, row, RED[2]) for column in range(8) for row in range(8)))
    done = with_room(0, *DETECT, photo, flag, "out/records")
    assert done.stderr.count("cannot write out/records: ") == 1
    assert files_out() == {"records": b"old"}


@pytest.mark.parametrize("flag", ["--save-csv", "--save-coco"])
@pytest.mark.parametrize("older", ["", "old", "old\n" * PAGE], ids=len)
def test_records_leave_nothing_of_the_old_file(foveal, picture, flag, older):
    photos = [picture("a.png", RED)] * 50
    Path("replaced").write_text(older)
    for name in "new", "replaced":
        foveal(*DETECT, *photos, flag, name)
    assert Path("replaced").read_bytes() == Path("new").read_bytes()


def test_a_file_that_gets_nothing_is_removed(with_room, picture):
    Path("out/other").write_text("old")
    with_room(0, *DETECT, picture("a.png", RED), "--save-coco", "out/a.json", "--save-csv", "out/a.csv")
    assert files_out() == {"other": b"old"}


def test_a_kill_leaves_whole_records(start, picture):
    """It waits for a named pipe that nobody writes."""
    os.mkfifo("never.png")
    running = start(picture("a.png", RED), "never.png", "--save-coco", "a.json")
    wait_until(lambda: running.results, "the first result comes")
    running.interrupt(-signal.SIGKILL, signal.SIGKILL)
    assert [each["file_name"] for each in json.loads(Path("a.json").read_text())] == ["a.png"]


def test_records_may_go_into_a_pipe(foveal, picture):
    reader, writer = os.pipe()
    foveal(*DETECT, *[picture("a.png", RED)] * 40, "--save-coco", f"/dev/fd/{writer}", pass_fds=[writer])
    os.close(writer)
    with open(reader) as pipe:
        assert len(json.load(pipe)) == 40


COMMANDS = [
    "detect colours.onnx data/images/a.png --device cpu",
    "eval colours.onnx data --device cpu",
    "run colours.onnx --input images=x.npy --output-dir out --device cpu",
    "explain colours.onnx --device cpu",
    "profile colours.onnx --iterations 2 --device cpu",
    "bench colours.onnx --iterations 2 --device cpu",
    "verify colours.onnx --device cpu",
    "doctor",
    "cache list",
    "--help",
    "--version",
]


@pytest.fixture
def readerless():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("command", COMMANDS)
def test_results_that_go_nowhere_are_no_success(foveal, picture, readerless, command):
    picture("data/images/a.png", RED)
    Path("data/labels").mkdir()
    Path("data/labels/a.txt").write_text("0 0.2 0.3 0.1 0.1\n")
    np.save("x.npy", np.zeros((1, 3, 64, 64), np.float32))
    with open("/dev/full", "w") as full:
        assert "cannot write the results: No space" in foveal(*command.split(), status=1, stdout=full).stderr
    # As for any filter, the reader's end is the program's, and needs no words. A shell shows both as 141.
    status = 128 + signal.SIGPIPE if command.startswith("detect") else -signal.SIGPIPE
    assert "error" not in foveal(*command.split(), status=status, stdout=readerless).stderr


def test_lines_that_are_lost_after_their_source_ended_are_no_success(foveal, picture):
    """Unlike a pipe's, a socket's end shows only at the first write."""
    reader, writer = socket.socketpair()
    reader.close()
    with writer:
        foveal(*DETECT, picture("a.png", RED), status=128 + signal.SIGPIPE, stdout=writer)


def test_files_are_whole_when_the_results_go_nowhere(foveal, ffmpeg, readerless):
    flags = "--save", "out.mp4", "--save-coco", "out.json"
    with open("/dev/full", "w") as full:
        foveal(*DETECT, counting("a.mp4"), *flags, status=1, stdout=full)
    assert frames_in("out.mp4") and json.loads(Path("out.json").read_text())
    foveal("profile", *DETECT[1:], "--iterations", "2", "--html", "a.html", status=-signal.SIGPIPE, stdout=readerless)
    assert Path("a.html").read_text().rstrip().endswith("</html>")


@pytest.mark.parametrize("closed", [(1,), (2,), (0, 1, 2)])
def test_no_file_takes_the_place_of_a_closed_stream(foveal, picture, closed):
    arguments = (
        *DETECT,
        picture("a.png", RED),
        "absent.png",
        "--save",
        "out",
        "--save-coco",
        "a.json",
        "--save-csv",
        "a.csv",
    )
    done = foveal(*arguments, status=1, preexec_fn=lambda: [os.close(stream) for stream in closed])
    assert 2 in closed or "cannot write the results: Bad file descriptor" in done.stderr
    assert [len(row) for row in csv.reader(Path("a.csv").read_text().splitlines())] in ([12], [12, 12])
    assert isinstance(json.loads(Path("a.json").read_text()), list)
    assert all(cv2.imread(str(path)) is not None for path in Path("out").iterdir())
