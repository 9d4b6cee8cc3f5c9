"""`foveal verify` and `--keep-fp32`, on small models with planted faults and on the trained ones."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from text_models import filters, noise, oracle, parse, relative_error

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("FOVEAL_BIN") or ROOT / "build" / "foveal").resolve().parent
IMAGE = np.abs(noise(1, 8, 6, 6))


def save_chain(names=None, **changed):
    """Four layers a, b, c and y, with the nodes `names` renamed."""
    weights = {f"w{layer}": filters(8, 8, 1, 1, seed=seed) for seed, layer in enumerate("abcy")}
    weights |= {f"b{layer}": np.zeros(8, np.float32) for layer in "bc"}
    model = parse(
        """(float[1, 8, 6, 6] x) => (float[1, 8, 6, 6] y) {
            a = Conv(x, wa)  ra = Relu(a)  b = Conv(ra, wb, bb)  rb = Relu(b)
            c = Conv(rb, wc, bc)  rc = Relu(c)  y = Conv(rc, wy) }""",
        **weights | {name: change(weights).astype(np.float32) for name, change in changed.items()},
    )
    for node in model.graph.node:
        node.name = (names or {}).get(node.output[0], node.output[0])
    onnx.save(model, "net.onnx")
    return model


def with_one(weights, place, value):
    weights = weights.copy()
    weights[place] = value
    return weights


OVERFLOW = {"wa": lambda w: w["wa"] * 300, "wb": lambda w: w["wb"] * 3000, "wc": lambda w: w["wc"] / 9e5}
# The weight meets a channel of zeros, so that no result is large.
LARGE_WEIGHT = {"wa": lambda w: with_one(w["wa"], 0, 0), "wb": lambda w: with_one(w["wb"], (0, 0), 1e5)}
# FP16 has steps of 1 near 2000, and `c` takes the 2000 away again.
CANCELLATION = {"bb": lambda w: w["bb"] + 2000, "bc": lambda w: -2000 * w["wc"].sum((1, 2, 3), np.float64)}


def save_attention(scale=1):
    """With `scale`, the values are that much larger between the layers `v` and `y`."""
    model = parse(
        """(float[1, 20, 16] x) => (float[1, 20, 16] y) {
            q = MatMul(x, wq)  k = MatMul(x, wk)  v = MatMul(x, wv)  shifted = Add(v, bias)
            qs = Reshape(q, heads)  ks = Reshape(k, heads)  vs = Reshape(shifted, heads)
            qt = Transpose<perm = [0, 2, 1, 3]>(qs)  kt = Transpose<perm = [0, 2, 3, 1]>(ks)
            vt = Transpose<perm = [0, 2, 1, 3]>(vs)
            logits = MatMul(qt, kt)  shares = Softmax(logits)  mixed = MatMul(shares, vt)
            back = Transpose<perm = [0, 2, 1, 3]>(mixed)  joined = Reshape(back, rows)  y = MatMul(joined, wy) }""",
        **{f"w{name}": filters(16, 16, seed=seed) for seed, name in enumerate("qkv")},
        wy=filters(16, 16, seed=3) / np.float32(scale),
        bias=noise(16) * np.float32(scale),
        heads=[1, 20, 2, 8],
        rows=[1, 20, 16],
    )
    onnx.save(model, "net.onnx")


def verified(foveal, *arguments, status=0):
    (report,) = foveal.json("verify", *arguments, status=status)
    assert report["passed"] == (status == 0)
    return report


@pytest.fixture(params=["cuda", pytest.param("simulator", marks=pytest.mark.slow)])
def in_fp16(request, foveal):
    """Runs a command on the GPU or its simulator, and gives the JSON."""
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    elif not (BUILD / "simulator").is_dir():
        pytest.skip("the simulator is not built")
    prefix = [] if request.param == "cuda" else [ROOT / "scripts/simulate"]

    def run(*arguments, status=0):
        flags = ["--json", "--device", "cuda", "--precision", "fp16", "--tune", "off"]
        command = [*prefix, BUILD / "foveal", *arguments, *flags]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"FOVEAL_BUILD_DIR": BUILD})
        assert done.returncode == status, done.stderr + done.stdout
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


def test_a_sound_model_passes_with_the_peaks_of_its_layers(foveal):
    model = save_chain()
    np.save("x.npy", IMAGE)
    report = verified(foveal, "net.onnx", "--input", "x=x.npy")
    assert (report["input"], report["reference"], report["remedy"]["kind"]) == ("tensors", "evaluator", "none")
    assert 0 < report["outputs"][0]["error"] < 1e-6
    layers = {layer["node"]: layer for layer in report["layers"]}
    assert list(layers) == ["a", "b", "c", "y"]
    assert layers["y"]["peak"] == pytest.approx(np.abs(oracle(model, x=IMAGE)[0]).max())
    peaks = {(entry["node"], entry["what"]): entry["peak"] for entry in report["fp16_range"]}
    assert peaks["a", "input"] == pytest.approx(IMAGE.max())
    assert peaks["b", "output"] == layers["b"]["peak"]
    assert peaks["a", "weights"] == pytest.approx(np.abs(filters(8, 8, 1, 1)).max())
    assert ("y", "output") not in peaks


def test_fused_steps_are_compared_whatever_order_they_write(foveal):
    save_attention()
    layers = {layer["node"]: layer for layer in verified(foveal, "net.onnx")["layers"]}
    assert {"q", "k", "v", "mixed", "y"} <= set(layers)
    assert "attention" in layers["mixed"]["kernel"]
    assert max(layer["error"] for layer in layers.values()) < 1e-5


@pytest.mark.parametrize(
    ("fault", "patterns"), [(OVERFLOW, ["b", "c"]), (LARGE_WEIGHT, ["b"])], ids=["value", "weight"]
)
def test_the_cpu_tells_what_fp16_would_need(foveal, fault, patterns):
    save_chain(**fault)
    report = verified(foveal, "net.onnx")
    assert (report["remedy"]["kind"], report["remedy"]["keep_fp32"]) == ("for_fp16", patterns)
    assert report["fp16_range"][0]["node"] == "b"
    assert report["fp16_range"][0]["share_of_limit"] > 1
    kept = verified(foveal, "net.onnx", *shlex.split(report["remedy"]["flags"]))
    assert kept["remedy"]["kind"] == "none"
    assert kept["fp16_range"][0]["share_of_limit"] < 1


def test_the_reader_of_a_large_value_must_be_kept_too(foveal):
    save_chain(**OVERFLOW)
    report = verified(foveal, "net.onnx", "--keep-fp32", "b")
    assert (report["fp16_range"][0]["node"], report["fp16_range"][0]["what"]) == ("c", "input")
    assert report["remedy"]["flags"] == "--keep-fp32 'b' --keep-fp32 'c'"


@pytest.mark.parametrize(
    ("names", "patterns"),
    [
        ({"b": "*[x] $HOME", "c": "a..y"}, ["*[x] $HOME", "a..y"]),
        ({"b": "it's\n\x1b[2J", "c": "--json"}, ["#2", "#4"]),
        ({"a": "twin", "b": "twin"}, ["#2", "c"]),
    ],
)
def test_any_name_gets_a_pattern_for_that_node_alone(foveal, names, patterns):
    save_chain(names, **OVERFLOW)
    printed = foveal("verify", "net.onnx", "--device", "cpu").stdout
    assert "\x1b" not in printed
    flags = shlex.split(printed.splitlines()[-1])
    assert flags[1::2] == patterns
    rounded = verified(foveal, "net.onnx", *flags)["fp16_range"]
    assert {entry["node"] for entry in rounded if entry["what"] == "weights"} == {names.get("a", "a"), "y"}


@pytest.mark.parametrize(
    ("pattern", "rounded"),
    [("*", ""), ("type:Con?", ""), ("r?", "y"), ("b..c", "ay"), ("#0..b", "cy"), ("*c", "aby"), ("#6", "abc")],
)
def test_patterns(foveal, pattern, rounded):
    save_chain()
    entries = verified(foveal, "net.onnx", "--keep-fp32", pattern)["fp16_range"]
    assert sorted(entry["node"] for entry in entries if entry["what"] == "weights") == list(rounded)


@pytest.mark.parametrize("pattern", ["d", "", "c..b", "#7", "type:Gemm"])
def test_a_pattern_that_matches_nothing_is_a_wrong_call(foveal, pattern):
    save_chain()
    assert f"no node matches '{pattern}'" in foveal("explain", "net.onnx", "--keep-fp32", pattern, status=2).stderr


def test_a_quantised_model_may_differ_by_its_steps(foveal):
    graph = "(float[9] x) => (float[9] y) { q = QuantizeLinear(x, step) y = DequantizeLinear(q, step) }"
    onnx.save(parse(graph, step=np.float32(0.1)), "net.onnx")
    assert verified(foveal, "net.onnx")["tolerance"] == 0.2


@pytest.mark.parametrize("layer", ["b", "y"])
def test_nan_in_fp32_is_traced_to_its_layer(foveal, layer):
    save_chain(**{f"w{layer}": lambda w: with_one(w[f"w{layer}"], (0, 0), np.nan)})
    report = verified(foveal, "net.onnx", status=1)
    assert report["reference_fault"] == f"the output 'y' holds NaN, which first shows in Conv '{layer}'"
    assert report["remedy"]["kind"] == "not_fp16"


def test_the_tolerance_decides_and_the_text_fits_a_screen(foveal):
    save_chain()
    lines = foveal("verify", "net.onnx", "--device", "cpu", "--tolerance", "1e-12", status=1).stdout.splitlines()
    assert lines[0].startswith("net.onnx: FAILED on cpu")
    assert any(line.startswith("The first layer that diverges: Conv 'a'") for line in lines)
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 100


def test_inputs_are_checked_and_may_decide_shapes(foveal):
    onnx.save(parse("(float[n] x, int64[2] shape) => (float[r, c] y) { y = Reshape(x, shape) }"), "net.onnx")
    np.save("x.npy", noise(6))
    np.save("shape.npy", [2, 3])
    assert verified(foveal, "net.onnx", "--input", "x=x.npy", "--input", "shape=shape.npy")["outputs"][0]["error"] == 0
    assert "needs --input shape=" in foveal("verify", "net.onnx", "--input", "x=x.npy", status=2).stderr
    wrong = ["--input", "x=shape.npy", "--input", "shape=shape.npy"]
    assert "holds float32" in foveal("verify", "net.onnx", *wrong, status=2).stderr


def test_noise_comes_as_a_frame_where_there_is_a_task(foveal):
    report = verified(foveal, "colours.onnx")
    assert (report["input"], report["results"]["of"], report["layers"][0]["type"]) == ("noise", "boxes", "Resample")


def test_a_detector_has_its_boxes_and_scores_apart(foveal, picture):
    sources = [picture(f"{i}.png", (i, 1, (255, 0, 0)), (5, 6, (0, 0, 200))) for i in range(4)]
    report = verified(foveal, "colours.onnx", *sources, "--frames", "3", "--batch", "2")
    assert [output["part"] for output in report["outputs"]] == ["boxes 0:4", "scores 4:7"]
    assert report["samples"] == 3
    assert report["results"] == {"of": "boxes", "count": 6, "unchanged": 6, "changes": []}


@pytest.mark.parametrize(
    ("name", "reference", "results"),
    [("yolox_nano", "cpu", "boxes"), pytest.param("squeezenet_fp16", "evaluator", "classes", marks=pytest.mark.slow)],
)
def test_trained_models_pass_on_the_cpu(foveal, shared, name, reference, results):
    report = verified(foveal, shared / f"data/models/{name}.onnx", shared / "data/images/bus.jpg", "--threads", "1")
    assert (report["reference"], report["results"]["of"]) == (reference, results)
    assert report["results"]["unchanged"] == report["results"]["count"] > 0
    assert len(report["layers"]) > 25
    assert max(layer["error"] for layer in report["layers"]) < 1e-4


def test_an_overflow_is_found_and_mended(in_fp16):
    model = save_chain(**OVERFLOW)
    np.save("x.npy", IMAGE)
    report = in_fp16("verify", "net.onnx", "--input", "x=x.npy", status=1)
    assert report["fault"].startswith("Conv 'b' overflowed FP16"), report
    assert (report["first_divergence"]["node"], report["first_divergence"]["error"]) == ("b", None), report
    assert (report["remedy"]["kind"], report["remedy"]["keep_fp32"]) == ("proven", ["b", "c"]), report

    run = ["run", "net.onnx", "--input", "x=x.npy", "--output-dir", "out"]
    refusal = in_fp16(*run, status=1)
    assert "--keep-fp32" in refusal
    assert "foveal verify" in refusal
    in_fp16(*run, *shlex.split(report["remedy"]["flags"]))
    assert relative_error([np.load("out/0.npy")], oracle(model, x=IMAGE)) < 0.01


def test_an_overflow_between_joined_layers_is_found_and_mended(in_fp16):
    model = parse(
        """(float[1, 16, 160, 160] x) => (float[1, 16, 160, 160] y) {
            a = Conv<pads = [1, 1, 1, 1]>(x, wa)  r = Relu(a)  y = Conv(r, wy) }""",
        wa=filters(16, 16, 3, 3) * np.float32(1000),
        wy=filters(16, 16, 1, 1) / np.float32(1000),
    )
    for node in model.graph.node:
        node.name = node.output[0]
    onnx.save(model, "net.onnx")
    np.save("x.npy", noise(1, 16, 160, 160) * np.float32(100))
    report = in_fp16("verify", "net.onnx", "--input", "x=x.npy", status=1)
    assert report["fault"].startswith("Conv 'a' or Conv 'y' overflowed FP16"), report
    assert (report["remedy"]["kind"], report["remedy"]["keep_fp32"]) == ("proven", ["a", "y"]), report
    steps = {node["name"]: node["steps"] for node in in_fp16("explain", "net.onnx")["nodes"]}
    assert steps["a"] and set(steps["a"]) & set(steps["y"]), steps


def test_an_overflow_in_one_of_two_merged_layers_is_found_and_mended(in_fp16):
    model = parse(
        """(float[1, 16, 6, 6] x) => (float[1, 16, 6, 6] y) {
            a = Conv(x, wa)  b = Conv(x, wb)  c = Conv<pads = [1, 1, 1, 1]>(a, wc)  d = Conv<pads = [1, 1, 1, 1]>(b, wd)
            y = Add(c, d) }""",
        wa=filters(16, 16, 1, 1) * np.float32(1000),
        wb=filters(16, 16, 1, 1, seed=1),
        wc=filters(16, 16, 3, 3) / np.float32(1000),
        wd=filters(16, 16, 3, 3, seed=1),
    )
    for node in model.graph.node:
        node.name = node.output[0]
    onnx.save(model, "net.onnx")
    errors = {layer["node"]: layer["error"] for layer in in_fp16("verify", "net.onnx")["layers"]}
    assert 0 < errors["a + b"] < 0.01
    np.save("x.npy", noise(1, 16, 6, 6) * np.float32(100))
    report = in_fp16("verify", "net.onnx", "--input", "x=x.npy", status=1)
    assert report["fault"].startswith("Conv 'a' or Conv 'b' overflowed FP16"), report
    assert (report["remedy"]["kind"], report["remedy"]["keep_fp32"]) == ("proven", ["a", "c"]), report


def test_a_weight_beyond_fp16_is_found_and_mended(in_fp16):
    save_chain(**LARGE_WEIGHT)
    report = in_fp16("verify", "net.onnx", status=1)
    assert report["fault"].startswith("Conv 'b' has a weight of 100000"), report
    assert (report["remedy"]["kind"], report["remedy"]["keep_fp32"]) == ("proven", ["b"]), report


def test_a_cancellation_is_found_and_mended(in_fp16):
    save_chain(**CANCELLATION)
    report = in_fp16("verify", "net.onnx", status=1)
    assert (report["fault"], report["first_divergence"]["node"]) == (None, "c"), report
    assert (report["remedy"]["kind"], report["remedy"]["keep_fp32"]) == ("proven", ["c"]), report
    assert report["remedy"]["error"] < report["tolerance"] < report["outputs"][0]["error"], report


def test_an_attention_that_overflows_leaves_the_tensor_cores(in_fp16):
    save_attention(scale=1e5)
    report = in_fp16("verify", "net.onnx", status=1)
    assert report["first_divergence"]["node"] == "v", report
    assert (report["remedy"]["kind"], report["remedy"]["keep_fp32"]) == ("proven", ["v..y"]), report


def test_a_detector_keeps_its_boxes_in_fp16(in_fp16, picture):
    report = in_fp16("verify", "colours.onnx", picture("a.png", (1, 1, (255, 0, 0)), (5, 6, (0, 0, 200))))
    assert report["results"] == {"of": "boxes", "count": 2, "unchanged": 2, "changes": []}, report
    assert report["layers"][0]["type"] == "Resample", report


def test_cuda_caches_a_kept_layer_apart(foveal, gpu):
    """A first layer reads FP32 either way, so only its kernel tells the two apart."""
    graph = "(float[1, 3, 32, 32] x) => (float[1, 16, 30, 30] y) { y = Conv(x, w) }"
    onnx.save(parse(graph, w=filters(16, 3, 3, 3)), "net.onnx")
    for flags, kernel in [([], "mma"), (["--keep-fp32", "y"], "conv fp32")] * 2:
        report = json.loads(foveal("verify", "net.onnx", "--json", "--precision", "fp16", *flags).stdout)
        assert kernel in report["layers"][0]["kernel"], report
        assert (report["outputs"][0]["error"] < 1e-5) == bool(flags), report


TASKS = ["yolov8n", "yolov8n_int8", "yolov5n_fp16", "yolox_nano", "squeezenet_fp16"]
NETWORKS = ["yolov8n", "yolox_nano", "mnist", "ppocr_mobile_v2_cls", "ultraface_rfb_320"]


@pytest.mark.parametrize("name", [f"{name} photos" for name in TASKS] + [f"{name} noise" for name in NETWORKS])
def test_cuda_raises_no_false_alarm_on_trained_models(foveal, gpu, shared, report, name):
    model, sample = name.split()
    arguments = [shared / f"data/models/{model}.onnx", "--precision", "fp16", "--tune", "off", "--json"]
    arguments += [shared / "data/coco64/images"] if sample == "photos" else []
    arguments += ["--shape", "x=1x3x48x192"] if model.startswith("ppocr") else []
    done = subprocess.run([BUILD / "foveal", "verify", *arguments], capture_output=True, text=True)
    assert done.stdout, done.stderr
    found = json.loads(done.stdout)
    layers, peaks = found.pop("layers"), found.pop("fp16_range")
    assert found["passed"], json.dumps(found)
    errors = ", ".join(f"{output['part'] or output['name']} {output['error']:.1e}" for output in found["outputs"])
    worst = max(layer.get("error", 0) for layer in layers)
    assert worst > 1e-5, "FP16 was compared with itself"
    report(f"{errors}; worst of {len(layers)} layers {worst:.1e}; peak {peaks[0]['peak']:.0f}")
