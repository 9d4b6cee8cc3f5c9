"""Fixtures for the tests that hold the built program to outside references."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def jpeg_engines(gpu):
    """Other GPUs may have them too, but these must."""
    query = ["nvidia-smi", "--id=0", "--query-gpu=compute_cap", "--format=csv,noheader"]
    if subprocess.run(query, capture_output=True, text=True).stdout.strip() not in ("8.0", "9.0", "10.0", "12.0"):
        pytest.skip("the GPU may have no JPEG engine")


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
def report(request):
    """Keeps a figure that a test reached, for the summary."""
    return lambda text: request.node.user_properties.append(("reached", text))


def pytest_terminal_summary(terminalreporter):
    for outcome in ("passed", "failed"):
        for test in terminalreporter.stats.get(outcome, []):
            for name, text in getattr(test, "user_properties", []):
                if name == "reached":
                    terminalreporter.write_line(f"{test.head_line}: {text}")
