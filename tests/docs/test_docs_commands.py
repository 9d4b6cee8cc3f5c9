"""The commands of the docs and of --help, as a reader would type them."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from manual import CAMERA, PAGES, PROGRAM, ROOT, commands, name_of

OWN = re.compile(r"(build/)?foveal ")
NOT_RUN = {
    "scripts/try-debian has run it before": r"^scripts/(demo|test)$",
    "the snippets of C# are built so": r"^dotnet add package",
    "it needs a GPU": r"^(compute-sanitizer|nsys)|--gpu=|cuda_fp16|-k 'cuda|Tensorrt",
    "it needs the third-party models, or PyTorch": r"bench/(?!peers)\w+\.py|-m zoo|test_whole_models|install openvino",
    "it needs Ray, and tests/scaling runs its like": r"^foveal-ray |^curl --data-binary|,ray\]",
    "it takes minutes": r"^(sudo )?scripts/(fuzz|pack|try-debian)|^bundle/run",
}
# What is known to stay on this machine, and to end.
OTHERS = re.compile(
    r"(\w+=\S+ )*(scripts/(build|dotnet|simulate|wheel)|build/|\.deps/|c\+\+|cmake|cp|export|pip|python3)"
)


def is_left_out(command):
    return any(re.search(pattern, command.text) for pattern in NOT_RUN.values())


def others_on(page):
    return [
        each.text for each in commands() if each.page == page and not OWN.match(each.text) and not is_left_out(each)
    ]


@pytest.fixture
def type_in(desk, localised, run, request):
    """Runs a line that begins with foveal. One that watches a camera is ended by Ctrl-C, after its first result."""

    def watch(words):
        with subprocess.Popen([PROGRAM, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            first = process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=30)
        assert first and process.returncode == 0, errors

    def with_a_camera(word):
        if word == "/dev/video0":
            webcam = request.getfixturevalue("webcam")
            webcam.offer("YUYV", [np.zeros((48, 64, 3), np.uint8)])
            return webcam.path
        if CAMERA.fullmatch(word):
            return request.getfixturevalue("rtsp_server").publish(word.rpartition("/")[2], "street.mp4")
        return localised(word)

    def type_line(line):
        if CAMERA.search(line):
            # Any free port. Without reconnecting, a camera that fails ends the command.
            words = shlex.split(re.sub(r"--preview \S+", "--preview 0", line))[1:]
            return watch([*map(with_a_camera, words), "--reconnect", "off"])
        words = shlex.split(localised(line))[1:]
        if words[0] in ("bench", "profile") and "--seconds" not in words:
            words += ["--iterations", "2"]
        assert run(PROGRAM, *words)

    return type_line


def own_commands():
    for command in commands():
        if OWN.match(command.text):
            yield pytest.param(command.text, id=str(command), marks=[pytest.mark.slow] * ("://" in command.text))


@pytest.mark.parametrize("line", list(own_commands()))
def test_a_command_of_foveal(type_in, line):
    type_in(line)


@pytest.mark.parametrize("cameras", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_the_examples_in_each_help(type_in, run, cameras):
    top = run(PROGRAM, "--help")
    names = re.findall(r"^  ([a-z]+)  ", top, re.MULTILINE)
    assert "detect" in names
    for text in [top, *(run(PROGRAM, name, "--help") for name in names)]:
        examples = re.findall(r"^  (foveal .*)", text.partition("\nExamples:\n")[2], re.MULTILINE)
        assert examples, text
        for line in examples:
            if ("://" in line) == cameras:
                type_in(line)


def test_every_other_command_is_run_or_has_a_reason():
    assert [line for page in PAGES for line in others_on(page) if not OTHERS.match(line)] == []


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if others_on(page)], ids=name_of)
def test_the_other_commands_of_a_page(desk, localised, run, page):
    """In one shell, among links to the checkout."""
    if not os.environ.get("FOVEAL_TEST_SETUP"):
        pytest.skip("these build the checkout again and download packages: scripts/try-debian runs them")
    lines = [localised(line) for line in others_on(page) if OTHERS.match(line)]
    if "scripts/dotnet" in lines and not any(map(shutil.which, ["dotnet", "micromamba", "mamba", "conda"])):
        pytest.skip("neither the .NET SDK nor micromamba is installed")
    for name in (".deps", "bench", "bindings", "examples", "pyproject.toml", "tests"):
        (desk / name).symlink_to(ROOT / name)
    (desk / "build").symlink_to(PROGRAM.parent)
    # CMake refuses the cache of an earlier run, which names another desk.
    (desk / "build/examples/CMakeCache.txt").unlink(missing_ok=True)
    shutil.copytree(ROOT / "docs", desk / "docs")
    shutil.copy(ROOT / "examples/cpp/detect.cpp", desk / "app.cpp")
    script = "\n".join(lines).replace("scripts/", f"{shlex.quote(str(ROOT))}/scripts/")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    run("bash", "-exc", script, HOME=desk, PATH=path, FOVEAL_BUILD_DIR=PROGRAM.parent)
