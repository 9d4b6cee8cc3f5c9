"""Runs any of the zoo's ONNX graphs as PyTorch calls: the yardstick's translation, with more operators."""

import tempfile
from collections.abc import Callable
from typing import Any

import onnx
import torch
from measure import yardstick_module
from onnx import helper
from torch import Tensor
from torch.nn import functional

from zoo.graphs import frozen
from zoo.store import Model

Attributes = dict[str, Any]


def _padded(a: Attributes, x: Tensor, window: list[int], value: float) -> tuple[Tensor, list[int]]:
    """PyTorch pads both ends of an axis alike, so any excess is a call of its own."""
    if a.get("auto_pad") == b"SAME_UPPER":
        axes = zip(x.shape[2:], window, a["strides"], strict=True)
        totals = [max(size - ((length - 1) % stride + 1), 0) for length, size, stride in axes]
        a = {"pads": [total // 2 for total in totals] + [total - total // 2 for total in totals]}
    top, left, bottom, right = a.get("pads", [0] * 4)
    if (top, left) != (bottom, right):
        x = functional.pad(x, (0, right - left, 0, bottom - top), value=value)
    return x, [top, left]


def _conv(a: Attributes, x: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    x, pads = _padded(a, x, weights.shape[2:], 0)
    return functional.conv2d(x, weights, bias, a.get("strides", 1), pads, a.get("dilations", 1), a.get("group", 1))


def _pool(a: Attributes, x: Tensor, pool: Callable[..., Tensor]) -> Tensor:
    """Padding at the far end alone is how Caffe's rounding up was exported."""
    top, left, bottom, right = a.get("pads", [0] * 4)
    window, strides = a["kernel_shape"], a.get("strides", [1, 1])
    if x.shape[2] + 2 * top < window[0]:
        window = [min(pair) for pair in zip(window, x.shape[2:], strict=True)]
    return pool(x, window, strides, [top, left], ceil_mode=bool(a.get("ceil_mode")) or (top, left) != (bottom, right))


def _average_pool(a: Attributes, x: Tensor) -> Tensor:
    counted = bool(a.get("count_include_pad"))
    return _pool(a, x, lambda *given, **named: functional.avg_pool2d(*given, **named, count_include_pad=counted))


def _resize(_: Attributes, x: Tensor, __: object, scales: list[float], sizes: list[int] | None = None) -> Tensor:
    return functional.interpolate(x, sizes[2:]) if sizes else functional.interpolate(x, scale_factor=scales[2:])


def _unsqueeze(a: Attributes, x: Tensor, axes: list[int] | None = None) -> Tensor:
    for axis in axes or a["axes"]:
        x = x.unsqueeze(axis)
    return x


def _slice(a: Attributes, x: Tensor, *given: list[int]) -> Tensor:
    starts, ends, axes, *steps = given or (a["starts"], a["ends"], a["axes"])
    index = [slice(None)] * x.dim()
    for i, axis in enumerate(axes):
        index[axis] = slice(starts[i], min(ends[i], x.shape[axis]), steps[0][i] if steps else 1)
    return x[tuple(index)]


def _space_to_depth(a: Attributes, x: Tensor) -> Tensor:
    size = a["blocksize"]
    return torch.cat([x[..., row::size, column::size] for row in range(size) for column in range(size)], 1)


def _number(value: Any) -> Any:
    """Integer constants arrive as lists."""
    return value[0] if isinstance(value, list) else value


_OPERATORS: dict[str, Callable[..., Any]] = {
    "AveragePool": _average_pool,
    "BatchNormalization": lambda a, x, scale, bias, mean, variance: functional.batch_norm(
        x, mean, variance, scale, bias, eps=a.get("epsilon", 1e-5)
    ),
    "Cast": lambda a, x: x,  # to a real, which torch.cat does by itself
    "Clip": lambda a, x, *bounds: x.clamp(*(bounds or (a.get("min"), a.get("max")))),
    "Conv": _conv,
    "Div": lambda a, x, y: x / y if x.is_floating_point() else x // _number(y),
    "Dropout": lambda a, x: x,
    "Exp": lambda a, x: x.exp(),
    "Expand": lambda a, x, shape: x.expand(torch.broadcast_shapes(x.shape, shape)),
    "Flatten": lambda a, x: x.reshape(x.shape[: a.get("axis", 1)].numel(), -1),
    "Gather": lambda a, x, at: x[(slice(None),) * (a.get("axis", 0) % x.dim()) + (at,)],
    "GatherElements": lambda a, x, at: x.gather(a.get("axis", 0), at),
    "HardSigmoid": lambda a, x: (
        functional.hardsigmoid(x) if a.get("alpha", 0.2) < 0.17 else (x * a.get("alpha", 0.2) + 0.5).clamp(0, 1)
    ),
    "LRN": lambda a, x: functional.local_response_norm(x, a["size"], a["alpha"], a["beta"], a.get("bias", 1)),
    "MaxPool": lambda a, x: _pool(a, x, functional.max_pool2d),
    "Mod": lambda a, x, y: x % _number(y),
    "Pick": lambda a, results: results[a["place"]],
    "ReduceMax": lambda a, x: x.amax(a["axes"], bool(a.get("keepdims", 1))),
    "Resize": _resize,
    "Slice": _slice,
    "Softmax": lambda a, x: x.softmax(a["axis"]),
    "SpaceToDepth": _space_to_depth,
    "Sum": lambda a, x, *rest: sum(rest, x),
    "Tile": lambda a, x, repeats: x.repeat(repeats),
    "TopK": lambda a, x, k: x.topk(_number(k), a.get("axis", -1)),
    "Unsqueeze": _unsqueeze,
}


def _spelt_out(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    """The translation knows neither opsets nor, but for Split, operators with several results."""
    opset = next(entry.version for entry in model.opset_import if not entry.domain)
    nodes = []
    for node in model.graph.node:
        nodes.append(node)
        if node.op_type == "Softmax" and not node.attribute:
            node.attribute.append(helper.make_attribute("axis", 1 if opset < 13 else -1))
        if node.op_type == "TopK":
            pair = f"{node.output[0]}/pair"
            nodes += [helper.make_node("Pick", [pair], [name], place=i) for i, name in enumerate(node.output)]
            node.output[:] = [pair]
    return nodes


def translated(model: Model, device: str, dtype: torch.dtype) -> torch.nn.Module:
    yardstick = yardstick_module("onnx_torch")
    yardstick.OPS.update(_OPERATORS)
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(frozen(onnx.load(model.path), model.entry.shape), file.name)
        folded = yardstick.fold_constants(file.name)
    graph = folded.graph
    graph.CopyFrom(helper.make_graph(_spelt_out(folded), graph.name, graph.input, graph.output, graph.initializer))
    return yardstick.to_torch(folded, device, dtype, channels_last=True)
