"""Times how networks load and wait on the GPU at batch 1, beside PyTorch, and prints each figure with its target."""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import measure
from measure import Report


@dataclass
class Figure:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def target(self) -> str:
        if self.at_least is not None:
            return f">= {self.at_least:g}"
        return "" if self.at_most is None else f"<= {self.at_most:g}"

    @property
    def missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)


def logged(what: str, report: Report) -> Report:
    print(f"{what}: {json.dumps(report)}", file=sys.stderr, flush=True)
    return report


def readiness(report: Report) -> list[Figure]:
    return [
        Figure("first call / median", report["first_ms"] / report["p50_ms"], at_most=2),
        Figure("idle, % of a core", report["idle_cpu_percent"], at_most=1),
    ]


def at_a_pace(rate: int, report: Report) -> list[Figure]:
    return [
        Figure(f"p99 at {rate} fps, ms", report["p99_ms"]),
        Figure(f"at {rate} fps, % of a core", report["cpu_percent"], at_most=10),
    ]


def gpu_figures(model: Path, options: argparse.Namespace) -> tuple[str, list[Figure]]:
    with tempfile.TemporaryDirectory() as cache:

        def bench(what: str, *flags: str) -> Report:
            return logged(
                what, measure.foveal(model, options.seconds, "--device", "cuda", "--cache-dir", cache, *flags)
            )

        cold = bench("cold", "--precision", "fp16")
        half = bench("cached", "--precision", "fp16")
        spin = bench("spinning", "--precision", "fp16", "--wait", "spin")
        paced = {rate: bench(f"{rate} fps", "--precision", "fp16", "--rate", str(rate)) for rate in options.rates}
        untuned = bench("untuned", "--precision", "fp16", "--tune", "off")
        single = bench("fp32", "--precision", "fp32")

    figures = [Figure("FP16 on the GPU, ms", half["gpu_p50_ms"])]
    if options.peer != "none":
        peer = logged(options.peer, {"ms": measure.torch_ms(model, options.peer)})["ms"]
        target = 1.3 if options.peer == "compile16" else None
        figures += [
            Figure(f"PyTorch {options.peer}, ms", peer),
            Figure(f"{options.peer} / FP16", peer / half["gpu_p50_ms"], at_least=target),
        ]
    return half["device_name"], [
        *figures,
        Figure("FP16 with --tune off, ms", untuned["gpu_p50_ms"]),
        Figure("FP32 on the GPU, ms", single["gpu_p50_ms"]),
        Figure("FP32 / FP16", single["gpu_p50_ms"] / half["gpu_p50_ms"], at_least=1),
        Figure("first load, s", cold["load_ms"] / 1000, at_most=15),
        Figure(
            "cached load beyond the CUDA context, s", (half["load_ms"] - half["device_open_ms"]) / 1000, at_most=0.3
        ),
        Figure("latency, ms", half["p50_ms"]),
        Figure("latency with --wait spin, ms", spin["p50_ms"]),
        Figure("latency / spinning", half["p50_ms"] / spin["p50_ms"], at_most=1.1),
        Figure("CPU time per call, ms", half["cpu_ms"], at_most=0.12),
        *readiness(half),
        *(figure for rate, report in paced.items() for figure in at_a_pace(rate, report)),
    ]


def print_table(device: str, columns: dict[str, list[Figure]]) -> None:
    rows = [[device, *columns, "target"]]
    for figures in zip(*columns.values(), strict=True):
        cells = [f"{figure.value:.3f}{' (missed)' if figure.missed else ''}" for figure in figures]
        rows.append([figures[0].name, *cells, figures[0].target])
    measure.print_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("networks", nargs="*", default=["yolov8n", "yolov5s"], help="yardstick names or .onnx files")
    parser.add_argument("--peer", choices=["compile16", "graph16", "none"], default="compile16")
    parser.add_argument("--seconds", type=float, default=1, help="of each timed loop")
    parser.add_argument("--rates", type=int, nargs="*", default=[1, 5], help="paces of a camera, in frames a second")
    parser.add_argument("--folder", type=Path, default=measure.ROOT / "build/networks", help="for the networks")
    options = parser.parse_args()

    device, columns = "", {}
    for name in options.networks:
        model = measure.network_file(name, options.folder)
        device, columns[model.stem] = gpu_figures(model, options)
    print_table(device, columns)


if __name__ == "__main__":
    main()
