"""Small classifiers whose probabilities depend on every pixel of their input, and NumPy's account of them."""

import json

import numpy as np
import onnx
from onnx import helper, numpy_helper

IMAGENET = np.array([0.485, 0.456, 0.406]) * 255, np.array([0.229, 0.224, 0.225]) * 255
TAILS = {
    "none": [],
    "softmax": [("Softmax", "logits")],
    "softmax_reshaped": [("Softmax", "logits"), ("Flatten", "t0"), ("Identity", "t1")],
    "log_softmax": [("LogSoftmax", "logits")],
    "written_out": [("Exp", "logits"), ("ReduceSum", "t0", "last"), ("Div", "t0", "t1")],
    "sigmoid": [("Sigmoid", "logits")],
}


def softmax(logits):
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


class Probe:
    """One dense layer on the input, which is first divided by `scale`."""

    def __init__(self, height=24, width=24, classes=10, scale=1.0):
        self.size = height, width
        weights = np.random.default_rng(1).normal(0, (3 * height * width) ** -0.5, (3 * height * width, classes))
        self.weights = (weights / scale).astype(np.float32)

    def save(self, path, tail="none", dtype=np.float32, channels_last=False, producer="pytorch", name="x", **metadata):
        steps = [("Flatten", "planes"), ("MatMul", "flat", "weights")]
        order = [0, 3, 1, 2] if channels_last else [0, 1, 2, 3]
        nodes = [
            helper.make_node("Cast", [name], ["reals"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Transpose", ["reals"], ["planes"], perm=order),
        ]
        results = ["flat", "logits", "t0", "t1", "t2"]
        nodes += [helper.make_node(kind, inputs, [results[i]]) for i, (kind, *inputs) in enumerate(steps + TAILS[tail])]
        shape = [1, *self.size, 3] if channels_last else [1, 3, *self.size]
        graph = helper.make_graph(
            nodes,
            "probe",
            [helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)],
            [helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, [1, self.weights.shape[1]])],
            [numpy_helper.from_array(self.weights, "weights"), numpy_helper.from_array(np.array([1]), "last")],
        )
        opsets = [helper.make_opsetid("", 17)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name=producer)
        helper.set_model_props(model, metadata)
        onnx.save(model, path)
        return path

    def logits(self, pixels):
        """Of an HWC input."""
        return np.asarray(pixels, np.float64).transpose(2, 0, 1).ravel() @ self.weights


def rankings(foveal, model, *arguments, target=("cpu", "fp32")):
    """Each image's classes and scores."""
    flags = "--json", "--device", target[0], "--precision", target[1], "--tune", "off", "--decode", "cpu"
    lines = foveal("classify", model, *arguments, *flags).stdout.splitlines()
    return [[(each["class_id"], each["score"]) for each in json.loads(line)["classes"]] for line in lines]


def check_ranking(ranking, expected, tolerance):
    """The scores are the classes' own, and the best, in order."""
    classes, scores = map(list, zip(*ranking, strict=True))
    assert len(set(classes)) == len(classes)
    assert scores == sorted(scores, reverse=True)
    np.testing.assert_allclose(scores, expected[classes], rtol=0, atol=tolerance)
    np.testing.assert_allclose(scores, np.sort(expected)[::-1][: len(scores)], rtol=0, atol=tolerance)
    return np.abs(scores - expected[classes]).max()
