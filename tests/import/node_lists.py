"""Models that are just a list of nodes, held to ONNX Runtime element by element."""

import numpy as np
import onnx
from onnx import helper
from text_models import load, oracle, parse


def of_nodes(nodes, inputs, opset=20, **weights):
    """Its outputs are the nodes' tensors whose names start with `y`."""
    model = parse(f"() => () {{ {nodes} }}", opset, **weights)
    graph = model.graph
    for name, array in inputs.items():
        graph.input.append(
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        )
    names = [name for node in graph.node for name in node.output if name.startswith("y")]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    for port, array in zip(graph.output, oracle(model, **inputs), strict=True):
        port.type.CopyFrom(helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(array.dtype), None))
    return model


def assert_agrees(model, found, expected):
    for port, ours, theirs in zip(model.graph.output, found, expected, strict=True):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), port.name
        if ours.dtype.kind == "f":
            np.testing.assert_allclose(ours, theirs, 1e-4, 1e-4 * np.abs(theirs).mean(), err_msg=port.name)
        else:
            np.testing.assert_array_equal(ours, theirs, port.name)


def check(device, nodes, inputs, opset=20, **weights):
    model = of_nodes(nodes, inputs, opset, **weights)
    with load(model, device) as loaded:
        assert_agrees(model, loaded(**inputs), oracle(model, **inputs))
