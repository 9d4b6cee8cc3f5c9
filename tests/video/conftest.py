"""Runs video_probe, which prints what a video::Reader gives."""

import os
import shutil
import subprocess
from pathlib import Path

import clips
import pytest
from probing import BUILD, Probe


@pytest.fixture(scope="session")
def clip(ffmpeg, tmp_path_factory):
    """Makes a clip of clips.py when it is first asked for, unless $FOVEAL_CLIPS has it."""
    folder = Path(os.environ.get("FOVEAL_CLIPS") or tmp_path_factory.mktemp("clips"))

    def path_of(name):
        if not (folder / name).exists():
            clips.RECIPES[name](folder / name)
        return folder / name

    return path_of


@pytest.fixture
def probe(tmp_path):
    with Probe(tmp_path) as made:
        yield made


@pytest.fixture(scope="session")
def gpu():
    if (
        not shutil.which("nvidia-smi")
        or b"GPU 0" not in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout
    ):
        pytest.skip("no NVIDIA GPU")


@pytest.fixture(params=["cpu", "cuda"])
def decoding(request):
    """The probe's options for software decoding, or for NVDEC and nothing else."""
    if request.param == "cpu":
        return {}
    request.getfixturevalue("gpu")
    return {"gpu": 0, "decode": "gpu"}


@pytest.fixture(scope="session")
def simulator(tmp_path_factory):
    """The environment of scripts/simulate."""
    folder = BUILD / "simulator"
    if not (folder / "libnvcuvid.so.1").exists():
        pytest.skip("the simulator is not built")
    kernels = tmp_path_factory.mktemp("kernels")
    return {
        "FOVEAL_SIMULATOR_DIR": kernels,
        "FOVEAL_CACHE_DIR": kernels / "cache",
        "FOVEAL_NVRTC": folder / "libcuda.so.1",
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("LD_LIBRARY_PATH")])),
    }
