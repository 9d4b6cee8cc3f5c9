"""A model beyond a limit is refused before it takes much memory or time, and one within them loads."""

import resource
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import greedy_models as greedy
import library
import numpy as np
import pytest
from reference.caffe_nets import header, layer
from text_models import load, noise

MEMORY = "MiB, the limit for a model of its size"
WORK = "more work than the limit for a model of its size"
AT_ONCE = {
    greedy.one_tensor: "more than 2^31 elements",
    greedy.a_tensor_inside_an_operator: "more than 2^31 elements",
    greedy.many_axes: "more than 16 axes",
    greedy.an_empty_weight_with_vast_axes: "more than 2^31 elements",
    greedy.nested_branches: "nest more than 64 deep",
    greedy.nested_calls: "nest more than 64 deep",
    greedy.an_endless_loop: "more than 4096 turns",
    greedy.a_long_recurrence: "more than 1024 steps",
    greedy.vast_resizing_tables: MEMORY,
    greedy.a_deep_expression: "more than 1536 operations",
    greedy.many_operands: "more than 64 operands",
}
AFTER_A_WHILE = {
    greedy.many_nodes: "more than 524288 nodes",
    greedy.doubling_calls: "more than 524288 nodes",
    greedy.doubling_calls_with_a_long_list: MEMORY,
    greedy.doubling_branches_passed_as_attributes: "more than 524288 nodes",
    greedy.nested_empty_loops: MEMORY,
    greedy.a_long_name_in_a_loop: MEMORY,
    greedy.growing_sequences: MEMORY,
    greedy.one_data_file_read_again_and_again: MEMORY,
}


def load_under_caps(path, model, status, verb="explain", *more):
    """With 1.5 GiB of address space and a stack of 1 MiB. A minute of CPU time only ends a hang."""

    def cap():
        for kind, most in {
            resource.RLIMIT_AS: 3 << 29,
            resource.RLIMIT_STACK: 1 << 20,
            resource.RLIMIT_CPU: 60,
        }.items():
            resource.setrlimit(kind, (most, most))

    path.write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    command = [library.PATH.with_name("foveal"), verb, path, *more, "--device", "cpu", "--threads", "1"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap)
    assert done.returncode == status, done.stderr[-500:]
    return done.stderr


@pytest.mark.parametrize(
    "make",
    [*AT_ONCE, *(pytest.param(make, marks=pytest.mark.slow) for make in AFTER_A_WHILE)],
    ids=lambda f: f.__name__,
)
def test_beyond_a_limit(tmp_path, make):
    message = load_under_caps(tmp_path / "greedy.onnx", make(tmp_path), status=1)
    assert "greedy.onnx" in message and (AT_ONCE | AFTER_A_WHILE)[make] in message


def test_looking_for_the_files_that_an_output_would_overwrite_is_limited_too(tmp_path):
    model, photo = greedy.one_data_file_read_again_and_again(tmp_path), tmp_path / "photo.jpg"
    photo.touch()
    message = load_under_caps(tmp_path / "greedy.onnx", model, 1, "detect", photo, "--save", tmp_path / "out.jpg")
    assert "greedy.onnx" in message and MEMORY in message


@pytest.mark.slow
def test_beyond_the_limit_of_work(tmp_path):
    """Each term of a sum of integers is compared with those before it."""
    names = [f"n{i}" for i in range(3000)]
    body = greedy.lines("n{i} = Neg(x)", len(names)) + f" y = Sum({', '.join(names)})"
    assert WORK in load_under_caps(tmp_path / "greedy.onnx", greedy.model(body, "(int64[1] x) => (int64[1] y)"), 1)


def test_a_prototxt_beyond_a_limit(tmp_path):
    (tmp_path / "net.caffemodel").write_bytes(b"\n\0")
    for text, words in {
        "a {" * 10_000: "nested more than 16 deep",
        header(1, 1, 1, 1) + layer("ReLU", "r" * 1025, "data"): "longer than 1024 bytes",
        "a" * 1_000_000 + f": {[1] * 5000}": MEMORY,
    }.items():
        assert words in load_under_caps(tmp_path / "net.prototxt", text.encode(), status=1)


def test_the_deepest_expression_fits_a_small_stack(device):
    def add_up():
        with load(greedy.model(f"y = Sum({', '.join(['x'] * 1530)})", "(float[4] x) => (float[4] y)"), device) as model:
            return model(x=np.float32([0, 1, 2, 3]))[0].tolist()

    usual = threading.stack_size(1 << 20)
    try:
        with ThreadPoolExecutor(1) as thread:
            assert thread.submit(add_up).result() == [0, 1530, 3060, 4590]
    finally:
        threading.stack_size(usual)


def test_a_product_of_constants_that_is_too_heavy_to_fold_runs_with_the_rest():
    """Folding its 2^31 multiplications in the naive evaluator would take longer than a load may."""
    a, b = noise(2048, 1), noise(1, 512)
    body = "wide = Expand(a, left)\n tall = Expand(b, right)\n p = MatMul(wide, tall)\n y = Mul(p, x)"
    model = greedy.model(body, "(float[1] x) => (float[2048, 512] y)", a=a, b=b, left=[2048, 2048], right=[2048, 512])
    with load(model, "cpu") as loaded:
        np.testing.assert_allclose(loaded(x=np.float32([1 / 2048]))[0], a @ b, rtol=1e-3)


@pytest.mark.slow
def test_constants_that_would_fill_the_memory_are_left_to_run_time(tmp_path):
    """Folded, they would take 6 GiB."""
    body = "c0 = ConstantOfShape(shape)\n" + greedy.lines("c{j} = Add(c{i}, one)", 100)
    model = greedy.model(f"{body} most = ReduceMax(c100) y = Add(x, most)", shape=[1 << 24], one=np.float32(1))
    load_under_caps(tmp_path / "greedy.onnx", model, status=0)


@pytest.mark.slow
def test_the_turns_of_a_loop_share_their_weights(tmp_path):
    """A copy for each would take 2 GiB."""
    model = greedy.model(
        greedy.loop("b = MatMul(a, w)"), "(float[512] x) => (float[512] y)", turns=2048, w=noise(512, 512)
    )
    load_under_caps(tmp_path / "loop.onnx", model, status=0)
