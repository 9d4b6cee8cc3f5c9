"""A network gives the same results by the same steps, whichever opset it was exported at."""

import json

import numpy as np
import onnx
from text_models import noise, oracle, parse

SHAPE = (1, 16, 8, 8)
WEIGHTS = {
    "filters": noise(32, 16, 3, 3) * 0.1,
    "dense": noise(16, 16) * 0.3,
    "gain": noise(16),
    "shift": noise(16) / 2,
    "scales": np.float32([1, 1, 2, 2]),
    "nothing": np.float32([]),
    "rows": [1, 16, 256],
    "halves": [16, 16],
    "second": [1],
    **{name: np.float32(value) for name, value in {"one": 1, "two": 2, "half": 0.5, "root": 2**0.5, "e": 1e-5}.items()},
}


def network(opset):
    """Each layer as PyTorch writes it at that opset."""
    swish = "a = HardSwish(c)" if opset >= 14 else "s = HardSigmoid<alpha = 0.16666667>(c) a = Mul(c, s)"
    split = "p, q = Split<axis = 1>(a, halves)" if opset >= 13 else "p, q = Split<axis = 1, split = [16, 16]>(a)"
    norm = "n = LayerNormalization(t, gain, shift)"
    if opset < 17:
        norm = """n1 = ReduceMean<axes = [-1]>(t) n2 = Sub(t, n1) n3 = Pow(n2, two) n4 = ReduceMean<axes = [-1]>(n3)
            n5 = Add(n4, e) n6 = Sqrt(n5) n7 = Div(n2, n6) n8 = Mul(n7, gain) n = Add(n8, shift)"""
    gelu = "g = Gelu(m)"
    if opset < 20:
        gelu = "g1 = Div(m, root) g2 = Erf(g1) g3 = Add(g2, one) g4 = Mul(m, g3) g = Mul(g4, half)"
    mean = "o = ReduceMean<keepdims = 0>(g, second)" if opset >= 18 else "o = ReduceMean<keepdims = 0, axes = [1]>(g)"
    text = f"""(float{list(SHAPE)} x) => (float[1, 16] y) {{
        c = Conv<pads = [1, 1, 1, 1]>(x, filters) {swish} {split} r = Add(p, q)
        u = Resize<mode = "nearest">(r, nothing, scales) f = Reshape(u, rows) t = Transpose<perm = [0, 2, 1]>(f)
        {norm} m = MatMul(n, dense) {gelu} {mean} y = Softmax<axis = 1>(o)
    }}"""
    return parse(text, opset, **WEIGHTS)


def test_opsets(foveal, device, tmp_path):
    x = noise(*SHAPE)
    np.save(tmp_path / "x.npy", x)
    (expected,) = oracle(network(17), x=x)
    options = ["--device", device, "--precision", "fp32", "--tune", "off"]
    steps = {}
    for opset in (12, 17, 19, 20, 22):
        path = tmp_path / f"{opset}.onnx"
        onnx.save(network(opset), path)
        foveal("run", path, "--input", f"x={tmp_path / 'x.npy'}", "--output-dir", tmp_path, *options)
        np.testing.assert_allclose(np.load(tmp_path / "0.npy"), expected, rtol=1e-5)
        done = foveal("bench", path, "--steps", "--json", "--iterations", 1, *options)
        steps[opset] = [step["kernel"] for step in json.loads(done.stdout)["steps"]]
    assert steps == dict.fromkeys(steps, steps[17])
