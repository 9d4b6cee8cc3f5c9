"""Checks and times every model of the zoo beside its peer, and prints Markdown tables row by row.

On a GPU, foveal in FP16 must not be slower than PyTorch's CUDA graph in FP16. On the CPU it may take 1.25 times as long
as ONNX Runtime with as many threads. Models are made, loaded and checked side by side, and timed one at a time.
"""

import argparse
import functools
import json
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import measure
from zoo import catalogue, oracle, peer, store
from zoo.store import Model

T = TypeVar("T")
MOST_RATIO = {"cuda": 1.0, "cpu": 1.25}


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.on_gpu = options.device == "cuda"
        self.precision = "fp16" if self.on_gpu else "fp32"
        self.flags = [] if self.on_gpu else [f"--threads={options.threads}"]
        self.peer = peer.Peer()
        self.peer_times: dict[str, measure.Report] = {}
        if options.peer_times and options.peer_times.exists():
            self.peer_times = json.loads(options.peer_times.read_text())
        self.misses: list[str] = []
        self.start = time.monotonic()

    def say(self, text: str) -> None:
        print(f"[{time.monotonic() - self.start:.0f} s] {text}", file=sys.stderr, flush=True)

    def attempt(self, name: str, what: str, work: Callable[[], T]) -> T | None:
        try:
            return work()
        except (measure.Failure, Exception) as failure:
            self.say(f"{name}: {what} failed: {str(failure)[-1500:].strip()}")
            self.misses.append(f"{name} ({what})")
            return None

    def make(self, entry: catalogue.Entry) -> Model | None:
        folder, timeout = self.options.folder, 2 * self.options.timeout
        return self.attempt(entry.name, "making", lambda: store.make_apart(entry, folder, timeout))

    @staticmethod
    def peer_key(entry: catalogue.Entry) -> str:
        return entry.name.removesuffix("-dynamo")

    def time_pytorch(self, entry: catalogue.Entry, made: Future[Model | None]) -> None:
        """Making models leaves the GPU idle, so this runs meanwhile."""
        key, model = self.peer_key(entry), Model(entry, self.options.folder)
        if key in self.peer_times or not (entry.from_pytorch or made.result()):
            return
        report = self.attempt(key, "PyTorch", lambda: self.peer.time(peer.pytorch, model, timeout=self.options.timeout))
        self.peer_times[key] = report or {}
        self.say(f"{key} in PyTorch: {report}")
        if self.options.peer_times:
            self.options.peer_times.write_text(json.dumps({k: v for k, v in self.peer_times.items() if v}, indent=1))

    def bench(self, model: Model, seconds: float, *flags: str) -> measure.Report:
        shape = f"--shape={model.port}={'x'.join(map(str, model.entry.shape))}"
        target = [f"--device={self.options.device}", f"--precision={self.precision}", *self.flags]
        return measure.foveal(model.path, seconds, shape, *target, *flags, timeout=self.options.timeout)

    def error(self, model: Model, precision: str, *flags: str) -> oracle.Error | None:
        name, device, timeout = model.entry.name, self.options.device, self.options.timeout
        errors = self.attempt(name, precision, lambda: oracle.errors(model, device, precision, *flags, timeout=timeout))
        if errors and not oracle.worst(errors).passes:
            self.misses.append(f"{name} (wrong in {precision})")
        return oracle.worst(errors) if errors else None

    def check(self, model: Model) -> bool:
        """This also fills the kernel cache. False if the model does not run."""
        start = time.monotonic()
        errors = [self.error(model, self.precision, *self.flags)]
        if self.on_gpu and errors[0] and oracle.has_top_k(model):  # what ran was a copy with more outputs
            self.attempt(model.entry.name, "loading", lambda: self.bench(model, 0.01))
        if self.on_gpu and self.options.fp32:
            errors.append(self.error(model, "fp32", "--tune=off"))
        cells = [error or "FAILED" for error in errors]
        print_row(model.entry.name, model.note.read_text(), *cells, f"{time.monotonic() - start:.0f}")
        return errors[0] is not None

    def times(self, model: Model) -> tuple[measure.Report, float, float | None]:
        """foveal's report and milliseconds, and the peer's."""
        options = self.options
        report = self.bench(model, options.seconds, *(["--steps"] if options.steps else []))
        if self.on_gpu:
            return report, report["gpu_p50_ms"], self.peer_times.get(self.peer_key(model.entry), {}).get("ms")
        figure = "cpu_ms" if options.cpu_time else "p50_ms"
        theirs = self.peer.time(peer.onnxruntime, model, options.seconds, options.threads, timeout=options.timeout)
        return report, report[figure], theirs[figure]

    def compare(self, models: list[Model]) -> None:
        theirs = "PyTorch's CUDA graph" if self.on_gpu else "ONNX Runtime"
        print(f"\n| Model | Steps | foveal, ms | {theirs}, ms | Ratio | Verdict |\n" + "|---" * 6 + "|")
        ratios, device = [], ""
        for model in models:
            name = model.entry.name
            if not (timed := self.attempt(name, "timing", functools.partial(self.times, model))):
                continue
            report, ours_ms, peer_ms = timed
            device = report["device_name"]
            if self.options.steps:
                lines = [f"{step['us'] or 0:10.1f} us  {step['kernel']}  {step['node']}\n" for step in report["steps"]]
                (self.options.steps / f"{name}.txt").write_text("".join(lines))
            cells = ["", "", "no peer"]
            if peer_ms:
                ratios.append(ours_ms / peer_ms)
                slow = ratios[-1] > MOST_RATIO[self.options.device]
                self.misses += [f"{name} (slow)"] * slow
                cells = [f"{peer_ms:.3f}", f"{ratios[-1]:.2f}", "SLOW" if slow else "ok"]
            print_row(name, report["step_count"], f"{ours_ms:.3f}", *cells)
        if ratios:
            print(f"\n{device}: ratios up to {max(ratios):.2f}, geometric mean {statistics.geometric_mean(ratios):.2f}")
        if cards := {report["device"] for report in self.peer_times.values() if report}:
            print(f"PyTorch ran on: {', '.join(cards)}")

    def all(self, entries: list[catalogue.Entry]) -> None:
        options = self.options
        with ThreadPoolExecutor(options.makers) as pool:
            made = [pool.submit(self.make, entry) for entry in entries]
            if self.on_gpu and "time" in options.parts:
                for entry, future in zip(entries, made, strict=True):
                    self.time_pytorch(entry, future)
                self.peer.close()
        models = [model for future in made if (model := future.result())]
        self.say(f"made {len(models)} models")

        if "check" in options.parts:
            columns = [self.precision, *(["fp32"] if self.on_gpu and options.fp32 else [])]
            print_row("Model", "Weights", *(f"Largest error in {name}" for name in columns), "Seconds")
            print("|---" * (3 + len(columns)) + "|")
            # The second exporter's files find most of their kernels in the cache if they come last.
            order = sorted(models, key=lambda model: model.entry.source == "dynamo")
            with ThreadPoolExecutor(options.loaders) as pool:
                runs = dict(zip((model.entry.name for model in order), pool.map(self.check, order), strict=True))
            models = [model for model in models if runs[model.entry.name]]
            self.say(f"{len(models)} models run")
        if "time" in options.parts:
            self.compare(models)
        self.peer.close()
        self.say(f"missed: {', '.join(self.misses) or 'nothing'}")


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("device", choices=["cuda", "cpu"])
    parser.add_argument("models", nargs="*", help="names or shell patterns; all by default")
    parser.add_argument("--without", nargs="+", default=[], metavar="PATTERN", help="models to leave out")
    parser.add_argument("--parts", nargs="+", choices=["check", "time"], default=["check", "time"], help="what to do")
    parser.add_argument("--folder", type=Path, default=store.FOLDER, help="where the models are kept")
    parser.add_argument("--steps", type=Path, metavar="FOLDER", help="write each model's time per step there")
    parser.add_argument("--seconds", type=float, help="of each timed loop: 0.1 on a GPU and 0.5 on the CPU if unset")
    parser.add_argument("--timeout", type=float, default=100, help="seconds for a process; twice that for making")
    parser.add_argument("--makers", type=int, default=cores, help="models to make at a time")
    parser.add_argument("--loaders", type=int, default=-(-cores // 3), help="models to load and check at a time")
    parser.add_argument("--fp32", action="store_true", help="on a GPU, check untuned FP32 too")
    parser.add_argument("--peer-times", type=Path, metavar="FILE", help="on a GPU, keep PyTorch's times for later runs")
    parser.add_argument("--threads", type=int, default=cores, help="on the CPU")
    parser.add_argument("--cpu-time", action="store_true", help="on a busy CPU, compare CPU time, not the median")
    options = parser.parse_args()
    options.seconds = options.seconds or (0.1 if options.device == "cuda" else 0.5)
    if options.steps:
        options.steps.mkdir(parents=True, exist_ok=True)

    run = Run(options)
    run.all(catalogue.select(options.models, options.without))
    sys.exit(1 if run.misses else 0)


if __name__ == "__main__":
    main()
