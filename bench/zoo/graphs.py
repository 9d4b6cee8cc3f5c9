"""Small services on ONNX graphs."""

from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Values = dict[str, NDArray[Any]]


def image_port(model: onnx.ModelProto) -> onnx.ValueInfoProto:
    """The one input that is not a weight."""
    weights = {tensor.name for tensor in model.graph.initializer}
    port: onnx.ValueInfoProto
    (port,) = (value for value in model.graph.input if value.name not in weights)
    return port


def port_for(name: str, value: NDArray[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def session(model: onnx.ModelProto, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


def widened(model: onnx.ModelProto) -> onnx.ModelProto:
    """Changes the model to FP32 throughout, as foveal reads it."""
    attributes = [attribute for node in model.graph.node for attribute in node.attribute]
    for tensor in [*model.graph.initializer, *(attribute.t for attribute in attributes)]:
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for value in [*model.graph.input, *model.graph.output, *model.graph.value_info]:
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
    return model


def frozen(model: onnx.ModelProto, shape: tuple[int, ...]) -> onnx.ModelProto:
    """Changes the model so that a peer can do its best: FP32, one shape, and weights that no caller can replace."""
    port = helper.make_tensor_value_info(image_port(model).name, TensorProto.FLOAT, shape)
    del model.graph.input[:]
    model.graph.input.append(port)
    model.ir_version = max(model.ir_version, 4)
    return widened(model)
