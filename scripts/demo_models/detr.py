"""Builds DETR-ResNet-50 (Carion et al., 2020) as an ONNX graph from its published weights.

The graph has the interface of a YOLOv8 export. It takes RGB / 255, letterboxed to 640x640, and gives
[1, 4 + classes, 100]: each query's centre and size in pixels, then its class probabilities. DETR places boxes
relative to the picture without its padding, so the graph measures the letterbox's grey bars and stretches the
picture over them. DETR was trained on larger, unstretched pictures, and is somewhat less accurate on these.
"""

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

SIDE = 640
PADDING = 114 / 255
CELLS = SIDE // 32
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

    def extent(self, image: str, axis: int) -> str:
        """The picture's size in pixels, as [1]. It is centred, so its farthest line that is not all padding tells."""
        difference = self.op("Abs", self.op("Sub", image, np.array(PADDING)))
        contrast = self.op("ReduceMax", difference, axes=[other for other in range(4) if other != axis], keepdims=0)
        sizes = np.abs(2.0 * np.arange(SIDE) + 1 - SIDE) + 1
        filled = self.op("Greater", contrast, np.array(0.5 / 255))
        return self.op("ReduceMax", self.op("Where", filled, sizes, np.array(2.0)), axes=[0])

    def stretch(self, image: str, axis: int, extent: str) -> str:
        """Spreads the middle `extent` lines over the whole axis, with linear interpolation."""
        spread = self.op("Mul", np.linspace(-0.5, 0.5, SIDE), self.op("Sub", extent, np.array(1.0)))
        position = self.op("Add", spread, np.array((SIDE - 1) / 2))
        floor = self.op("Floor", position)
        before, after = (
            self.op("Gather", image, self.op("Cast", line, to=TensorProto.INT64), axis=axis)
            for line in (floor, self.op("Ceil", position))
        )
        fraction = self.op("Reshape", self.op("Sub", position, floor), np.array([SIDE] + [1] * (3 - axis)))
        return self.op("Add", before, self.op("Mul", self.op("Sub", after, before), fraction))

    def bottleneck(self, x: str, block: str, stride: int) -> str:
        y = self.op("Relu", self.conv(x, f"{block}.conv1", f"{block}.bn1"))
        y = self.op("Relu", self.conv(y, f"{block}.conv2", f"{block}.bn2", stride))
        y = self.conv(y, f"{block}.conv3", f"{block}.bn3")
        if f"{block}.downsample.0.weight" in self.weights:
            x = self.conv(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        return self.op("Relu", self.op("Add", y, x))

    def backbone(self, image: str) -> str:
        """Gives a token per cell of 32x32 pixels."""
        mean, deviation = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).reshape(2, 1, 3, 1, 1)
        x = self.op("Div", self.op("Sub", image, mean), deviation)
        x = self.op("Relu", self.conv(x, f"{BACKBONE}.conv1", f"{BACKBONE}.bn1", 2))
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

    def head(self, x: str, categories: list[int], width: str, height: str) -> str:
        # The softmax also covers "no object" and the categories that COCO never labelled.
        shares = self.op("Softmax", self.linear(x, "class_labels_classifier"))
        scores = self.op("Gather", shares, np.array(categories), axis=2)
        for index in range(2):
            x = self.op("Relu", self.linear(x, f"bbox_predictor.layers.{index}"))
        relative = self.op("Sigmoid", self.linear(x, "bbox_predictor.layers.2"))
        extents = self.op("Concat", width, height, width, height, axis=0)
        middle = np.array([0.5, 0.5, 0, 0])
        boxes = self.op("Add", self.op("Mul", self.op("Sub", relative, middle), extents), middle * SIDE)
        return self.op("Transpose", self.op("Concat", boxes, scores, axis=2), perm=[0, 2, 1])


def cell_positions() -> Array:
    """For each cell, interleaved sines and cosines of its row, then of its column."""
    frequencies = 10000.0 ** -(np.arange(WIDTH // 4) / (WIDTH // 4))
    angles = np.outer(np.arange(1, CELLS + 1) / CELLS * 2 * np.pi, frequencies)
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(CELLS, WIDTH // 2)
    return np.concatenate([np.repeat(waves, CELLS, axis=0), np.tile(waves, (CELLS, 1))], axis=1)


def build(weights: dict[str, Array], classes: dict[str, int]) -> onnx.ModelProto:
    """`classes` gives each label, in the output's order, with its row in the classifier."""
    network = Network(weights)
    height, width = network.extent("images", 2), network.extent("images", 3)
    picture = network.stretch(network.stretch("images", 2, height), 3, width)
    output = network.head(network.transformer(network.backbone(picture)), list(classes.values()), width, height)
    graph = helper.make_graph(
        network.nodes,
        "detr-resnet-50",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, SIDE, SIDE])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, 4 + len(classes), QUERIES])],
        network.constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"task": "detect", "names": repr(dict(enumerate(classes)))})
    return model
