"""Fixtures for every folder's tests: the GPU, the third-party data, and cameras."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import cameras
import pytest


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
