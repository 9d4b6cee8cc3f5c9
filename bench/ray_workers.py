"""Times `foveal-ray images` with one worker of one core and with two, beside as many processes of `foveal detect`."""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, dataclass
from pathlib import Path

from measure import FOVEAL, ROOT, SHARED
from watch import cpu_seconds, watch

LEAST_RATIO = 1.7
REPEATS = 200  # of the folder, so that no run reaches its end


@dataclass
class Figures:
    per_second: float
    cores: float  # in the processes that run the model
    other_cores: float = 0

    def row(self, name: str, one: "Figures") -> str:
        cells = f"{self.per_second:.1f}", f"{self.per_second / one.per_second:.2f}"
        return f"| {name} | {' | '.join(cells)} | {1000 * self.cores / self.per_second:.1f} | {self.other_cores:.2f} |"


def cpu_seconds_in(session: int) -> dict[int, float]:
    used = {}
    for process in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with contextlib.suppress(OSError):
            if os.getsid(process) == session:
                used[process] = cpu_seconds(process)
    return used


def rows_after(path: Path, count: int, job: subprocess.Popen[bytes]) -> list[bytes]:
    """Waits until the file has more than so many."""
    while len(rows := path.read_bytes().split(b"\n")[:-1] if path.exists() else []) <= count:
        if job.poll() is not None:
            sys.exit("foveal-ray failed, or ended before the measurement did")
        time.sleep(0.05)
    return rows


def processes_of(rows: list[bytes]) -> set[int]:
    return {int(json.loads(row)["worker"].rpartition("/")[2]) for row in rows}


def on_ray(model: Path, images: Path, workers: int, seconds: float) -> Figures:
    """From when each worker has given rows. They come in groups, so the rate is the slope through their arrivals."""
    variables = {"PYTHONPATH": str(ROOT / "bindings/python"), "RAY_ADDRESS": "", "PYTHONDONTWRITEBYTECODE": ""}
    variables["PYTHONPYCACHEPREFIX"] = str(FOVEAL.resolve().with_name("pycache"))
    with tempfile.TemporaryDirectory() as folder:
        flags = "--output", folder, "--format", "jsonl", "--device", "cpu", "--workers", workers, "--threads", 1
        command = map(str, (sys.executable, "-m", "foveal.ray", "images", model, *[images] * REPEATS, *flags))
        with subprocess.Popen(list(command), env=os.environ | variables, start_new_session=True) as job:
            try:
                part, rows = Path(folder) / ".partial", list[bytes]()
                while len(processes_of(rows)) < workers or len(rows) < 64 * workers:
                    rows = rows_after(part, len(rows), job)
                before, arrivals = cpu_seconds_in(job.pid), [(time.monotonic(), len(rows))]
                while arrivals[-1][0] - arrivals[0][0] < seconds:
                    rows = rows_after(part, len(rows), job)
                    arrivals.append((time.monotonic(), len(rows)))
                after = cpu_seconds_in(job.pid)
            finally:
                job.terminate()
    taken = arrivals[-1][0] - arrivals[0][0]
    cores = {process: (used - before.get(process, 0)) / taken for process, used in after.items()}
    own = sum(cores[process] for process in processes_of(rows))
    times, counts = zip(*arrivals, strict=True)
    return Figures(statistics.linear_regression(times, counts).slope, own, sum(cores.values()) - own)


def without_ray(model: Path, images: Path, processes: int, seconds: float) -> Figures:
    arguments = [model, *[images] * REPEATS, "--threads", 1]
    with ThreadPoolExecutor(processes) as pool:
        stretches = list(pool.map(lambda _: watch(arguments, 1, seconds, "cpu"), range(processes)))
    return Figures(sum(stretch.per_second for stretch in stretches), sum(stretch.cores for stretch in stretches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=SHARED / "data/models/yolov8n.onnx")
    parser.add_argument("--images", type=Path, default=SHARED / "data/coco64/images", help="a folder")
    parser.add_argument("--seconds", type=float, default=15, help="for each row with Ray; a third of that without")
    parser.add_argument("--rounds", type=int, default=1, help="a shared host needs many")
    arguments = parser.parse_args()

    def in_turns(run: Callable[[Path, Path, int, float], Figures], seconds: float) -> list[Figures]:
        """The means for one and for two. Taking turns spreads a noisy machine's slow spells over both."""
        rounds = [[run(arguments.model, arguments.images, n, seconds) for n in (1, 2)] for _ in range(arguments.rounds)]
        return [
            Figures(*map(statistics.fmean, zip(*map(astuple, own), strict=True))) for own in zip(*rounds, strict=True)
        ]

    plain, rayed = in_turns(without_ray, arguments.seconds / 3), in_turns(on_ray, arguments.seconds)
    print("| | Images a second | Times one | A worker's CPU, ms an image | Ray's other processes, cores |")
    print("|---|---|---|---|---|")
    for names, (one, two) in (("`foveal detect`", "Two of them"), plain), (("One worker", "Two workers"), rayed):
        print(one.row(names[0], one), two.row(names[1], one), sep="\n")
    if rayed[1].per_second < LEAST_RATIO * rayed[0].per_second:
        sys.exit(f"two workers should reach {LEAST_RATIO} times the throughput of one")


if __name__ == "__main__":
    main()
