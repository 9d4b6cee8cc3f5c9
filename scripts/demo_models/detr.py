"""Builds DETR-ResNet-50 (Carion et al., 2020) as an ONNX graph from its published weights.

The graph has the interface of transformers' export, which would need PyTorch to make.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

ROWS, COLUMNS = 25, 33  # cells of 32x32 pixels: the 800 rows of DETR's training, at about 4:3
WIDTH = 256
HEADS = 8
LAYERS = 6
QUERIES = 100
BACKBONE = "model.backbone.conv_encoder.model"

Array = NDArray[Any]


class Network:
    """Appends layers to a graph. A tensor is known by its name, and a layer by the prefix of its weights."""

    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def op(self, kind: str, *operands: str | Array, **attributes: Any) -> str:
        name = f"{kind}_{len(self.nodes)}"
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        self.nodes.append(helper.make_node(kind, inputs, [name], name, **attributes))
        return name

    def constant(self, values: Array) -> str:
        values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def parameters(self, layer: str) -> tuple[Array, Array]:
        return self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]

    def conv(self, x: str, layer: str, norm: str, stride: int = 1) -> str:
        """A convolution with its batch normalisation folded in."""
        filters = self.weights[f"{layer}.weight"]
        gain, shift = self.parameters(norm)
        gain = gain / np.sqrt(self.weights[f"{norm}.running_var"] + 1e-5)
        bias = shift - gain * self.weights[f"{norm}.running_mean"]
        pads = [filters.shape[-1] // 2] * 4
        return self.op("Conv", x, filters * gain[:, None, None, None], bias, strides=[stride] * 2, pads=pads)

    def linear(self, x: str, layer: str) -> str:
        matrix, bias = self.parameters(layer)
        return self.op("Add", self.op("MatMul", x, matrix.T), bias)

    def normalise(self, x: str, layer: str) -> str:
        return self.op("LayerNormalization", x, *self.parameters(layer))

    def bottleneck(self, x: str, block: str, stride: int) -> str:
        y = self.op("Relu", self.conv(x, f"{block}.conv1", f"{block}.bn1"))
        y = self.op("Relu", self.conv(y, f"{block}.conv2", f"{block}.bn2", stride))
        y = self.conv(y, f"{block}.conv3", f"{block}.bn3")
        if f"{block}.downsample.0.weight" in self.weights:
            x = self.conv(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        return self.op("Relu", self.op("Add", y, x))

    def backbone(self, image: str) -> str:
        """Gives a token per cell of 32x32 pixels."""
        x = self.op("Relu", self.conv(image, f"{BACKBONE}.conv1", f"{BACKBONE}.bn1", 2))
        x = self.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage, blocks in enumerate([3, 4, 6, 3], start=1):
            for block in range(blocks):
                x = self.bottleneck(x, f"{BACKBONE}.layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1)
        x = self.op("Conv", x, *self.parameters("model.input_projection"))
        return self.op("Transpose", self.op("Reshape", x, np.array([1, WIDTH, -1])), perm=[0, 2, 1])

    def attend(self, x: str, layer: str, queries: str, keys: str, values: str) -> str:
        """Adds multi-head attention to `x`, and normalises."""

        def heads(tokens: str, projection: str, order: list[int]) -> str:
            projected = self.linear(tokens, f"{layer}.{projection}_proj")
            split = self.op("Reshape", projected, np.array([1, -1, HEADS, WIDTH // HEADS]))
            return self.op("Transpose", split, perm=order)

        scores = self.op("MatMul", heads(queries, "q", [0, 2, 1, 3]), heads(keys, "k", [0, 2, 3, 1]))
        shares = self.op("Softmax", self.op("Mul", scores, np.array((WIDTH // HEADS) ** -0.5)))
        mixed = self.op("MatMul", shares, heads(values, "v", [0, 2, 1, 3]))
        joined = self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), np.array([1, -1, WIDTH]))
        return self.normalise(self.op("Add", x, self.linear(joined, f"{layer}.out_proj")), f"{layer}_layer_norm")

    def feed_forward(self, x: str, layer: str) -> str:
        y = self.linear(self.op("Relu", self.linear(x, f"{layer}.fc1")), f"{layer}.fc2")
        return self.normalise(self.op("Add", x, y), f"{layer}.final_layer_norm")

    def transformer(self, memory: str) -> str:
        places = self.constant(cell_positions())
        for index in range(LAYERS):
            layer = f"model.encoder.layers.{index}"
            placed = self.op("Add", memory, places)
            memory = self.feed_forward(self.attend(memory, f"{layer}.self_attn", placed, placed, memory), layer)

        keys = self.op("Add", memory, places)
        queries = self.constant(self.weights["model.query_position_embeddings.weight"])
        x = self.constant(np.zeros((1, QUERIES, WIDTH)))
        for index in range(LAYERS):
            layer = f"model.decoder.layers.{index}"
            placed = self.op("Add", x, queries)
            x = self.attend(x, f"{layer}.self_attn", placed, placed, x)
            x = self.attend(x, f"{layer}.encoder_attn", self.op("Add", x, queries), keys, memory)
            x = self.feed_forward(x, layer)
        return self.normalise(x, "model.decoder.layernorm")

    def boxes(self, x: str) -> str:
        for index in range(2):
            x = self.op("Relu", self.linear(x, f"bbox_predictor.layers.{index}"))
        return self.op("Sigmoid", self.linear(x, "bbox_predictor.layers.2"))


def waves(count: int) -> Array:
    """For each place along an axis, interleaved sines and cosines."""
    frequencies = 10000.0 ** -(np.arange(WIDTH // 4) / (WIDTH // 4))
    angles = np.outer(np.arange(1, count + 1) / count * 2 * np.pi, frequencies)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(count, WIDTH // 2)


def cell_positions() -> Array:
    return np.concatenate([np.repeat(waves(ROWS), COLUMNS, axis=0), np.tile(waves(COLUMNS), (ROWS, 1))], axis=1)


def build(weights: dict[str, Array], labels: list[str]) -> onnx.ModelProto:
    network = Network(weights)
    queries = network.transformer(network.backbone("pixel_values"))
    outputs = {network.linear(queries, "class_labels_classifier"): len(labels) + 1, network.boxes(queries): 4}
    graph = helper.make_graph(
        network.nodes,
        "detr-resnet-50",
        [helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, [1, 3, 32 * ROWS, 32 * COLUMNS])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, QUERIES, row]) for name, row in outputs.items()],
        network.constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"names": repr(labels)})
    return model
