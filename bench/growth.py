"""How loading grows with the nodes: at the usual size, and at ten times that."""

import argparse
import itertools
import statistics
import sys
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import measure
import numpy as np
import onnx
import onnx.compose
import onnx.parser
from numpy.typing import NDArray

NETWORKS = ["yolov8n", "yolov5s", "yolo11n", "yolo26n", "googlenet"]
# Each takes `x{i}` to `x{j}`. A name that ends in {i} and is in WEIGHTS is a weight of that block's own.
BLOCKS = {
    "convolutions": """a{i} = Conv<pads = [1, 1, 1, 1]>(x{i}, filters{i})  s{i} = Sigmoid(a{i})  m{i} = Mul(a{i}, s{i})
        p{i}, q{i} = Split<axis = 1>(m{i})  r{i} = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(q{i})
        t{i} = Add(p{i}, r{i})  x{j} = Concat<axis = 1>(t{i}, q{i})""",
    "attention": """n{i} = LayerNormalization(x{i}, gains{i})  q{i} = MatMul(n{i}, matrix{i})
        k{i} = Transpose<perm = [0, 1, 3, 2]>(n{i})  s{i} = MatMul(q{i}, k{i})  p{i} = Softmax(s{i})
        o{i} = MatMul(p{i}, n{i})  u{i} = MatMul(o{i}, matrix{i})  x{j} = Add(u{i}, x{i})""",
    "element-wise": "a{i} = Tanh(x{i})  b{i} = Mul(a{i}, gains{i})  x{j} = Add(b{i}, x0)",
}
WEIGHTS = {"filters": (16, 16, 3, 3), "gains": (32,), "matrix": (32, 32)}


def save(path: Path, text: str, weights: dict[str, NDArray[np.float32]]) -> Path:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> net {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(value, name) for name, value in weights.items())
    onnx.save(model, path)
    return path


def save_network(path: Path, block: str, nodes: int) -> Path:
    count = nodes // block.count("(")
    random = np.random.default_rng(0)
    shapes = {f"{name}{i}": shape for name, shape in WEIGHTS.items() if name + "{i}" in block for i in range(count)}
    body = "\n".join(block.format(i=i, j=i + 1) for i in range(count))
    weights = {name: random.uniform(-0.05, 0.05, shape).astype(np.float32) for name, shape in shapes.items()}
    return save(path, f"(float[1, 16, 32, 32] x0) => (float[1, 16, 32, 32] x{count}) {{ {body} }}", weights)


def save_copies(path: Path, network: Path, copies: int) -> Path:
    """Side by side. Each has weights of its own, or they would be packed only once."""
    model = onnx.load(network)
    graph = onnx.GraphProto(name="copies")
    for number in range(copies):
        copy = onnx.compose.add_prefix(model, f"{number}/").graph
        for tensor in copy.initializer:
            if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1:
                scaled = onnx.numpy_helper.to_array(tensor) * np.float32(1 + number / 1000)
                tensor.CopyFrom(onnx.numpy_helper.from_array(scaled, tensor.name))
        graph.MergeFrom(copy)
    onnx.save(onnx.helper.make_model(graph, ir_version=model.ir_version, opset_imports=model.opset_import), path)
    return path


def count_instructions(model: Path) -> int:
    """Of a load and its one call. SSE4 spares Valgrind its slow emulation of FMA."""
    counts = model.with_suffix(".counts")
    valgrind = "valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}"
    measure.output_of(*valgrind, measure.FOVEAL, "explain", model, "--device=cpu", "--threads=1", "--instructions=sse4")
    return int(counts.read_text().rpartition("summary:")[2])


def cells(pair: Sequence[float]) -> list[str]:
    return [f"{pair[0]:,.0f} / {pair[1]:,.0f}", f"{pair[1] / pair[0]:.1f}"]


def measured(models: list[Path], options: argparse.Namespace) -> list[str]:
    """The sizes take turns. A busy host moves their medians, so the ratio of their best rounds follows."""
    flags = "--device", options.device, "--threads", 1, "--tune", "off"
    by_size = measure.in_turns([partial(measure.foveal, model, 0.1, *flags) for model in models], options.rounds)
    times = [[report["load_ms"] for report in reports] for reports in by_size]
    peaks = [max(report["memory"]["resident_peak_bytes"] for report in reports) / 2**20 for reports in by_size]
    return [*cells([*map(statistics.median, times)]), cells([*map(min, times)])[1], *cells(peaks)]


def control(rounds: int) -> list[str]:
    """Work that is linear beyond doubt, to show how far the machine alone moves a ratio."""
    program = "import time; start = time.perf_counter(); b'x' * ({} << 20); print((time.perf_counter() - start) * 1000)"
    jobs = [partial(measure.output_of, sys.executable, "-c", program.format(megabytes)) for megabytes in (100, 1000)]
    times = [[*map(float, printed)] for printed in measure.in_turns(jobs, rounds)]
    return [*cells([*map(statistics.median, times)]), cells([*map(min, times)])[1], "", "", "", ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--networks", nargs="*", default=NETWORKS, help="yardstick names or .onnx files")
    parser.add_argument("--nodes", type=int, nargs="*", default=[300, 2000], help="YOLO's, and a large transformer's")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--count", action="store_true", help="count a load's instructions too, which needs Valgrind")
    options = parser.parse_args()

    table = [["", "ms", "Times", "At best", "Peak MiB", "Times", "Million instructions", "Times"]]
    with tempfile.TemporaryDirectory() as folder:
        paths = {1: Path(folder, "usual.onnx"), 10: Path(folder, "large.onnx")}
        for name in options.networks:
            network = measure.network_file(name, Path(folder))
            models = [save_copies(path, network, times) for times, path in paths.items()]
            title = f"Loading {network.stem}, {len(onnx.load(network).graph.node)} nodes"
            table.append([title, *measured(models, options), "", ""])
        for nodes, (title, block) in itertools.product(options.nodes, BLOCKS.items()):
            models = [save_network(path, block, times * nodes) for times, path in paths.items()]
            counts = cells([count_instructions(model) / 1e6 for model in models]) if options.count else ["", ""]
            table.append([f"Loading {nodes} nodes: {title}", *measured(models, options), *counts])
    table.append(["Without foveal: filling 100 MiB", *control(options.rounds)])
    measure.print_table(table)


if __name__ == "__main__":
    main()
