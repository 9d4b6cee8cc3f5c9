"""Holds `foveal run` to ONNX Runtime in FP32.

Rounding decides a top-k's near ties, and everything after it depends on the order. So a graph with one is checked in
three parts: the values that enter it, that foveal chose the best of its own values, and the outputs against ONNX
Runtime's for the same choice.
"""

import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measure
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper

from zoo.graphs import Values, port_for, session, widened
from zoo.store import Model

# Of the error's norm over the output's. Roundings add as squares: three per layer of 2^-11 make 0.8% in 100 layers.
# In FP32 both sides round sums of up to some thousands of terms.
LIMITS = {"fp32": 1e-4, "fp16": 1e-2}


@dataclass(frozen=True)
class Error:
    part: str
    norm: float  # of the difference, over that of the reference
    peak: float  # the largest difference over the largest value: a norm overlooks a few wrong elements among many
    limit: float

    @property
    def passes(self) -> bool:
        return self.norm <= self.limit and self.peak <= 10 * self.limit

    def __str__(self) -> str:
        return f"{self.norm:.1e} in {self.part}" + ("" if self.passes else f" (WRONG; peak {self.peak:.1e})")


def worst(errors: list[Error]) -> Error:
    return max(errors, key=lambda error: (not error.passes, error.norm / error.limit))


def _top_ks(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    return [node for node in graph.node if node.op_type == "TopK"]


def _reference(model: Model, graph: onnx.ModelProto, given: Values) -> Values:
    feeds = {model.port: np.load(model.input).astype(np.float32), **given}
    names = [value.name for value in graph.graph.output]
    return dict(zip(names, session(widened(graph)).run(names, feeds), strict=True))


def has_top_k(model: Model) -> bool:
    """Of a prepared model."""
    return model.file("opened.onnx").exists()


def prepare(model: Model) -> None:
    """Keeps the reference's outputs, or a copy of a model with a top-k that gives out what goes into and out of it."""
    if has_top_k(model) or model.file("expected.npz").exists():
        return
    graph = onnx.load(model.path)
    inner = dict.fromkeys(model.entry.before_top_k, TensorProto.FLOAT)
    for node in _top_ks(graph.graph):
        inner |= {node.input[0]: TensorProto.FLOAT, node.output[1]: TensorProto.INT64}
    partial = model.file(f"{os.getpid()}.partial")
    with partial.open("wb") as file:
        if inner:
            graph.graph.output.extend(helper.make_tensor_value_info(*port, None) for port in inner.items())
            file.write(graph.SerializeToString())
        else:
            expected: dict[str, Any] = _reference(model, graph, {})
            np.savez(file, **expected)
    partial.replace(model.file("opened.onnx" if inner else "expected.npz"))


def following(graph: onnx.ModelProto, actual: Values) -> Values:
    """Makes each top-k's choice an input of the graph, and returns foveal's choices."""
    choices = {}
    for node in _top_ks(graph.graph):
        source, (values, positions) = node.input[0], node.output
        axis = next((attribute.i for attribute in node.attribute if attribute.name == "axis"), -1)
        choice = choices[positions] = actual[positions]
        best = np.take(-np.sort(-actual[source], axis), range(choice.shape[axis]), axis)
        repeats = (np.diff(np.sort(choice, axis), axis=axis) == 0).any()
        if repeats or not np.array_equal(np.take_along_axis(actual[source], choice, axis), best):
            raise measure.Failure(f"the TopK '{node.name}' did not choose the best of its input in order")
        node.CopyFrom(helper.make_node("GatherElements", [source, positions], [values], axis=axis))
        graph.graph.input.append(port_for(positions, choice))
        graph.graph.output.remove(next(value for value in graph.graph.output if value.name == positions))
    return choices


def _parts(model: Model, outputs: Values) -> Iterator[tuple[str, NDArray[Any]]]:
    parts = model.entry.parts
    for place, (name, values) in enumerate(outputs.items()):
        if place == 0 and parts:
            yield from zip(parts, np.split(values, np.cumsum([*parts.values()])[:-1], model.entry.axis), strict=True)
        else:
            yield name, values


def _run(model: Model, path: Path, names: list[str], flags: list[str], timeout: float) -> Values:
    with tempfile.TemporaryDirectory() as folder:
        feed = f"--input={model.port}={model.input}"
        measure.output_of(measure.FOVEAL, "run", path, feed, "--output-dir", folder, *flags, timeout=timeout)
        return {name: np.load(f"{folder}/{place}.npy") for place, name in enumerate(names)}


def errors(model: Model, device: str, precision: str, *flags: str, timeout: float = 600) -> list[Error]:
    """One for each output, and for each part of one that joins boxes and scores."""
    prepare(model)
    options = [f"--device={device}", f"--precision={precision}", *flags]
    if has_top_k(model):
        graph = onnx.load(model.file("opened.onnx"))
        actual = _run(model, model.file("opened.onnx"), [value.name for value in graph.graph.output], options, timeout)
        expected = _reference(model, graph, following(graph, actual))
    else:
        expected = dict(np.load(model.file("expected.npz")))
        actual = _run(model, model.path, list(expected), options, timeout)

    found = []
    ours = dict(_parts(model, actual))
    for part, theirs in _parts(model, expected):
        if ours[part].shape != theirs.shape:
            raise measure.Failure(f"{part} has the shape {ours[part].shape}, not {theirs.shape}")
        difference = np.abs(ours[part].astype(np.float64) - theirs)
        if ours[part].dtype == np.float16:  # the file asks for this last rounding
            difference = np.maximum(difference - np.spacing(np.abs(ours[part])).astype(np.float64) / 2, 0)
        norm = np.linalg.norm(difference) / np.linalg.norm(theirs.astype(np.float64))
        found.append(Error(part, float(norm), float(difference.max() / np.abs(theirs).max()), LIMITS[precision]))
    return found
