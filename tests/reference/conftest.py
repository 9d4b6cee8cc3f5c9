"""Fixtures for the tests that hold the built program to outside references."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def jpeg_engines(gpu):
    """Other GPUs may have them too, but these must."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"]
    if subprocess.run(query, capture_output=True, text=True).stdout.strip() not in ("8.0", "9.0", "10.0", "12.0"):
        pytest.skip("the GPU may have no JPEG engine")


@pytest.fixture(scope="session")
def foveal():
    """Runs the program, and checks its exit status."""
    program = os.environ.get("FOVEAL_BIN") or ROOT / "build" / "foveal"

    def run(*arguments, status=0, **environment):
        command = [str(part) for part in (program, *arguments)]
        variables = os.environ | {name: str(value) for name, value in environment.items()}
        done = subprocess.run(command, capture_output=True, text=True, env=variables, timeout=600)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def run_model(foveal, tmp_path):
    """`foveal run` on a path or an ONNX model. Gives its outputs, or its message where it is to fail."""

    def run(model, target, inputs, *options, status=0):
        if not isinstance(model, Path):
            (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
            model = tmp_path / "model.onnx"
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        options += "--device", target[0], "--precision", target[1], "--tune", "off", "--output-dir", folder / "out"
        for index, (name, array) in enumerate(inputs.items()):
            np.save(folder / f"{index}.npy", array)
            options += "--input", f"{name}={folder / f'{index}.npy'}"
        done = foveal("run", model, *options, status=status)
        results = sorted(folder.glob("out/*.npy"), key=lambda path: int(path.stem))
        assert bool(results) == (status == 0)
        return done.stderr if status else [np.load(path) for path in results]

    return run
