"""Fixtures for every folder's tests: the GPU, the third-party data, and cameras."""

import ctypes
import functools
import os
import shutil
import subprocess
from pathlib import Path

import cameras
import pytest
from mock_camera import MockCamera

BUILD = Path(os.environ.get("FOVEAL_BIN") or Path(__file__).parents[1] / "build" / "foveal").resolve().parent
# ONNX Runtime would report on its use, from threads that ThreadSanitizer cannot follow.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@functools.cache
def has_gpu():
    """Asks the driver, so that a foveal which overlooks the GPU fails instead of being skipped."""
    if not shutil.which("nvidia-smi"):
        return False
    return "GPU 0" in subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True).stdout


@pytest.fixture
def gpu():
    if not has_gpu():
        pytest.skip("no NVIDIA GPU")


@pytest.fixture
def no_gpu():
    if has_gpu():
        pytest.skip("needs a machine without an NVIDIA GPU")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture(params=["cpu_fp32", "cuda_fp32", "cuda_fp16"])
def target(request):
    """A device and a precision."""
    device, precision = request.param.split("_")
    if device == "cuda":
        request.getfixturevalue("gpu")
    return device, precision


@pytest.fixture
def whole_gpu(gpu):
    """For a test that reads how much of the GPU's memory is in use, which every process changes."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("needs the GPU to itself: run it without -n")


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("FOVEAL_SHARED") or Path(__file__).resolve().parents[2] / "shared")
    if not (folder / "data").is_dir():
        pytest.skip("the third-party test data is not in ../shared or $FOVEAL_SHARED")
    return folder.resolve()


@pytest.fixture(scope="session")
def ffmpeg():
    if not cameras.FFMPEG:
        pytest.skip("the ffmpeg program is not installed")
    return cameras.FFMPEG


@pytest.fixture
def rtsp_server(ffmpeg, tmp_path):
    if not cameras.MEDIAMTX:
        pytest.skip("MediaMTX is not installed: scripts/test takes it from conda-forge, with micromamba")
    with cameras.RtspServer(tmp_path) as server:
        yield server


@pytest.fixture
def webcam(tmp_path, monkeypatch):
    if not (BUILD / "libmock_camera.so").exists():
        pytest.skip("the mock camera is not built")
    camera = MockCamera(tmp_path / "webcam")
    monkeypatch.setenv("LD_PRELOAD", str(BUILD / "libmock_camera.so"), prepend=":")
    monkeypatch.setenv("MOCK_CAMERA_PATH", camera.path)
    monkeypatch.setenv("MOCK_CAMERA_FOLDER", str(camera.folder))
    return camera


@pytest.fixture
def report(request):
    """Keeps a figure that a test reached, for the summary."""
    return lambda text: request.node.user_properties.append(("reached", text))


@pytest.fixture
def in_use(device, request):
    """Megabytes of RAM, and of the GPU's memory by all processes; threads; descriptors."""
    if device == "cuda":
        request.getfixturevalue("whole_gpu")

    def on_gpu():
        driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == driver.cuCtxPushCurrent_v2(context) == 0
        assert driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        assert driver.cuCtxPopCurrent_v2(ctypes.byref(context)) == 0
        return total.value - free.value

    def measure():
        ctypes.CDLL(None).malloc_trim(0)
        return {
            "ram": int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6,
            "gpu": on_gpu() / 1e6 if device == "cuda" else 0,
            "threads": len(os.listdir("/proc/self/task")),
            "files": len(os.listdir("/proc/self/fd")),
        }

    return measure


@pytest.fixture
def levels_off(in_use, report):
    """Does `work` for each item, and holds the end to the state after the first quarter."""

    def check(work, items, megabytes=8):
        for index, item in enumerate(items):
            if index == len(items) // 4:
                early = in_use()
            work(item)
        growth = {name: late - early[name] for name, late in in_use().items()}
        report(f"RAM grew by {growth['ram']:.1f} MB, the GPU's memory by {growth['gpu']:.1f} MB")
        # A joined thread may still be listed for a moment.
        assert (
            growth["ram"] < megabytes and growth["gpu"] < megabytes and growth["threads"] <= 1 and growth["files"] <= 0
        )

    return check


def pytest_terminal_summary(terminalreporter):
    for outcome in ("passed", "failed"):
        for test in terminalreporter.stats.get(outcome, []):
            for name, text in getattr(test, "user_properties", []):
                if name == "reached":
                    terminalreporter.write_line(f"{test.head_line}: {text}")
