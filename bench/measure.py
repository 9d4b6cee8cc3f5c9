"""Times one network in foveal and in its peers. Each measurement has the machine to itself."""

import importlib
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnxruntime

ROOT = Path(__file__).resolve().parents[1]
FOVEAL = Path(os.environ.get("FOVEAL_BIN") or ROOT / "build" / "foveal")
SHARED = Path(os.environ.get("FOVEAL_SHARED") or ROOT.parent / "shared")
YARDSTICK = SHARED / "yardstick"
NETWORKS = ["yolov8n", "yolov5s", "yolo11n", "googlenet", "resnet50", "alexnet"]

Report = dict[str, Any]
Result = TypeVar("Result")


class Failure(SystemExit):
    """Ends the program with its message, unless a caller goes on to the next model."""


def output_of(*command: object, timeout: float | None = None, **variables: object) -> str:
    words = [str(part) for part in command]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, env=environment)
    except subprocess.TimeoutExpired:
        raise Failure(f"{' '.join(words)} failed:\nit took over {timeout:g} s") from None
    if done.returncode != 0:
        raise Failure(f"{' '.join(words)} failed:\n{done.stderr[-4000:] or f'status {done.returncode}'}")
    return done.stdout


def yardstick(script: str, *arguments: object) -> str:
    if not (YARDSTICK / script).is_file():
        sys.exit(f"{YARDSTICK / script} is missing: set FOVEAL_SHARED to the folder that has yardstick/")
    return output_of(sys.executable, YARDSTICK / script, *arguments)


def yardstick_module(name: str) -> Any:
    if str(YARDSTICK) not in sys.path:
        sys.path.append(str(YARDSTICK))
    return importlib.import_module(name)


def network_file(name: str, folder: Path) -> Path:
    """An ONNX file as it is, or the benchmark network of this name with seeded weights."""
    if name.endswith(".onnx"):
        return Path(name)
    path = folder / f"{name}.onnx"
    if not path.is_file():
        yardstick("inflate.py", folder, name)
    return path


def input_of(model: Path | str) -> tuple[str, list[int]]:
    """The first input's name and shape."""
    port = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).get_inputs()[0]
    return port.name, port.shape


def foveal(model: Path, seconds: float, *flags: object, timeout: float | None = None) -> Report:
    output = output_of(FOVEAL, "bench", model, "--json", "--seconds", seconds, *flags, timeout=timeout)
    report: Report = json.loads(output)
    return report


def torch_ms(model: Path, mode: str) -> float:
    """The median time between CUDA events, with the data on the device."""
    return float(json.loads(yardstick("torch_peer.py", model, "--modes", mode).splitlines()[-1])["ms"])


def onnxruntime_times(model: Path | bytes, seconds: float, threads: int) -> Report:
    """`p50_ms` and `cpu_ms` as in `foveal bench`, with every optimisation and its default, spinning threads."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    feeds = {port.name: np.random.default_rng(1).random(port.shape, np.float32) for port in session.get_inputs()}
    return time_calls(lambda: session.run(None, feeds), seconds)


def time_calls(call: Callable[[], object], seconds: float) -> Report:
    """The figures of `foveal bench` that a caller can take, in the same way."""

    def sample(duration: float) -> list[float]:
        times: list[float] = []
        end = time.perf_counter() + duration
        while not times or time.perf_counter() < end:
            start = time.perf_counter()
            call()
            times.append((time.perf_counter() - start) * 1000)
        return sorted(times)

    sample(0)
    sample(seconds / 10)
    start = time.process_time()
    times = sample(seconds)
    cpu_ms = (time.process_time() - start) / len(times) * 1000
    p50_ms, p99_ms = (times[math.ceil(len(times) * percent / 100) - 1] for percent in (50, 99))
    return {"iterations": len(times), "p50_ms": p50_ms, "p99_ms": p99_ms, "cpu_ms": cpu_ms}


def in_turns(jobs: Sequence[Callable[[], Result]], rounds: int) -> list[list[Result]]:
    """The results of each job. In a round it runs twice in a row, and only the second run counts.

    A virtual machine may return memory to its host once it has lain free for a while, and then needs twice as long to
    fill it. After a smaller job, that would slow only the larger.
    """
    results: list[list[Result]] = [[] for _ in jobs]
    for _ in range(rounds):
        for job, own in zip(jobs, results, strict=True):
            job()
            own.append(job())
    return results


def print_table(rows: list[list[str]]) -> None:
    """In Markdown. The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)), "|")
