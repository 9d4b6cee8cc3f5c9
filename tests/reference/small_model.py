"""A model of two convolutions whose arithmetic is exact in any precision."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

SHAPE = (1, 16, 12, 12)


def save_graph(path, nodes, weights=(), **options):
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, SHAPE)] for name in "xy"]
    graph = helper.make_graph(nodes, "test", *ports, list(weights))
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path, **options)


class SmallModel:
    def __init__(self, folder):
        random = np.random.default_rng(1)
        self.folder = folder
        self.path = folder / "model.onnx"
        self.weights = random.integers(-2, 3, (2, 16, 16)).astype(np.float32)
        self.input = random.integers(1, 4, SHAPE).astype(np.float32)
        np.save(folder / "x.npy", self.input)
        self.save()

    def save(self, external=False):
        nodes = [helper.make_node("Conv", ["x", "w0"], ["h"]), helper.make_node("Conv", ["h", "w1"], ["y"])]
        weights = [numpy_helper.from_array(w[..., None, None], f"w{i}") for i, w in enumerate(self.weights)]
        (self.folder / "weights.bin").unlink(missing_ok=True)  # onnx would append to it
        save_graph(self.path, nodes, weights, save_as_external_data=external, location="weights.bin", size_threshold=0)

    def arguments(self, output="out"):
        return "run", self.path, "--input", f"x={self.folder / 'x.npy'}", "--output-dir", self.folder / output

    def check(self, foveal, *options, output="out"):
        """Runs the model, and checks that the result is that of the weights as they are now."""
        result = self.folder / output / "0.npy"
        result.unlink(missing_ok=True)
        foveal(*self.arguments(output), *options)
        expected = np.einsum("kh,hc,ncyx->nkyx", self.weights[1], self.weights[0], self.input)
        np.testing.assert_array_equal(np.load(result), expected)
