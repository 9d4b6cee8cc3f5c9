"""Gives seeded weights to the onnx package's `light` graphs, whose own are one value repeated."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from zoo.graphs import Values, image_port, port_for, session
from zoo.inputs import Floats

# Their results are proportional to their second and third inputs together.
_SCALABLE = ("Conv", "Gemm", "BatchNormalization")
_RESHAPES = ("Reshape", "Unsqueeze")


def _draw(random: np.random.Generator, shape: tuple[int, ...], reader: str, slot: int) -> Floats:
    if reader in ("Conv", "Gemm") and slot == 1:
        values = random.standard_normal(shape, np.float32)
        values /= math.sqrt(values.size / next(length for length in shape if length > 1))
        return values
    if reader == "Mul" or (reader == "BatchNormalization" and slot in (1, 4)):
        return random.uniform(0.5, 1.5, shape).astype(np.float32)
    return np.float32(0.1) * random.standard_normal(shape, np.float32)


def _run(node: onnx.NodeProto, values: Values, model: onnx.ModelProto) -> NDArray[Any]:
    feeds = {name: values[name] for name in node.input}
    ports = [port_for(name, value) for name, value in feeds.items()]
    graph = helper.make_graph([node], node.op_type, ports, [onnx.ValueInfoProto(name=node.output[0])])
    alone = helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
    result: NDArray[Any] = session(alone).run(None, feeds)[0]
    return result


def inflated(name: str, image: Floats) -> onnx.ModelProto:
    """Each layer is scaled to an output of unit variance on `image`. The weights stay listed as inputs."""
    model = onnx.load(Path(onnx.__file__).parent / "backend" / "test" / "data" / "light" / f"light_{name}.onnx")
    graph, port = model.graph, image_port(model)
    values: Values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    shapes = {name: value.shape for name, value in values.items() if value.dtype == np.float32}
    shapes |= {n.output[0]: tuple(values[n.input[0]].tolist()) for n in graph.node if n.op_type == "ConstantOfShape"}
    nodes = [node for node in graph.node if node.op_type != "ConstantOfShape"]

    weight_of = {name: name for name in shapes}
    random = np.random.default_rng(0)
    for node in nodes:
        if node.op_type in _RESHAPES and node.input[0] in weight_of:
            weight_of[node.output[0]] = weight_of[node.input[0]]
            continue
        for slot, operand in enumerate(node.input):
            if operand in weight_of:
                values[weight_of[operand]] = _draw(random, shapes[weight_of[operand]], node.op_type, slot)

    constants = [name for name in values if any(name in node.input for node in nodes)]
    values[port.name] = image
    for node in nodes:
        result = values[node.output[0]] = _run(node, values, model)
        if node.op_type in _SCALABLE:
            deviation = result.std()
            for scaled in (node.output[0], *(weight_of[operand] for operand in node.input[1:3])):
                values[scaled] /= deviation

    ports = [port, *(port_for(name, values[name]) for name in constants)]
    weights = [numpy_helper.from_array(values[name], name) for name in constants]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, ports, graph.output, weights))
    return model
