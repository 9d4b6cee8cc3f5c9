"""Small models in ONNX's text syntax, and how near their results must be."""

import library
import numpy as np
import onnx
import onnx.parser
import onnxruntime


def parse(graph, opset=17, **weights):
    """`graph` is "(float[1, 3] x) => (float[1, 3] y) { y = Relu(x) }". A node has the name of its first output.

    Functions of the domain `local` may follow.
    """
    local = ', "local" : 1' if "local." in graph else ""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}{local}]> test {graph}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), name) for name, v in weights.items())
    return model


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def filters(*shape, seed=0):
    """Weights that keep the scale of what they multiply."""
    return noise(*shape, seed=seed) / np.float32(np.prod(shape[1:]) ** 0.5)


def session(model):
    """Without fusions, which may replace a quantised model's arithmetic."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def oracle(model, **inputs):
    return session(model).run(None, inputs)


def load(model, device, precision="fp32", **options):
    return library.Model(model.SerializeToString(), device, precision, **options)


def relative_error(actual, expected):
    """The largest among the outputs."""
    errors = []
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.shape == theirs.shape
        errors.append(np.linalg.norm(ours.astype(np.float64) - theirs) / np.linalg.norm(theirs.astype(np.float64)))
    return np.max(errors)
