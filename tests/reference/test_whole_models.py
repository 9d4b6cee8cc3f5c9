"""`foveal run` gives ONNX Runtime's outputs for every model of the zoo."""

import shutil
import tempfile
from pathlib import Path

import measure
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from zoo import catalogue, oracle, store

SMALL = ["trained_*", "light_squeezenet", "light_shufflenet"]


def cases(entries):
    small = catalogue.select(SMALL)
    return [pytest.param(entry, id=entry.name, marks=[] if entry in small else pytest.mark.slow) for entry in entries]


def made(entry):
    if entry.from_pytorch:
        for package in ("torch", "torchvision", "transformers", "timm", "onnxscript"):
            pytest.importorskip(package)
        return store.make_apart(entry)
    return store.make(entry)


def check(model, target):
    """Holds each part of each output to its limit, and returns the worst."""
    errors = oracle.errors(model, *target, "--tune=off")
    assert [str(error) for error in errors if not error.passes] == []
    return oracle.worst(errors)


def compare(path, data, target, folder):
    """The same for any file, and its largest relative error."""
    model = store.Model(catalogue.Entry("compared", "shared", data.shape), Path(tempfile.mkdtemp(dir=folder)))
    shutil.copyfile(path, model.path)
    store.complete(model, data, "given")
    return check(model, target).norm


@pytest.mark.parametrize("entry", cases(catalogue.ENTRIES.values()))
def test_whole_model(shared, report, target, entry):
    model = made(entry)
    report(f"relative error {check(model, target)}; weights: {model.note.read_text()}")


@pytest.mark.slow
@pytest.mark.parametrize("entry", [e for e in catalogue.ENTRIES.values() if not e.from_pytorch], ids=lambda e: e.name)
def test_the_benchmarks_peer_computes_the_same(shared, entry):
    torch = pytest.importorskip("torch")
    from zoo import graphs, torch_peer

    model = made(entry)
    reference = graphs.session(graphs.widened(onnx.load(model.path)))
    expected = reference.run(None, {model.port: np.load(model.input).astype(np.float32)})
    for ours, theirs in zip(torch_peer.prepare(model, "cpu", torch.float32)(), expected, strict=True):
        ours = ours.numpy()
        if entry.before_top_k:  # near ties may swap rows, but leave the scores in order
            ours, theirs = ours[..., 4], theirs[..., 4]
        assert np.linalg.norm(ours - theirs) <= oracle.LIMITS["fp32"] * np.linalg.norm(theirs)


@pytest.fixture
def two_parts(tmp_path):
    """A model whose output joins large boxes and small scores."""
    entry = catalogue.Entry("parts", "shared", (1, 6), parts={"boxes": 4, "scores": 2})
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, entry.shape)] for name in "xy"]
    scales = numpy_helper.from_array(np.float32([640] * 4 + [0.01] * 2), "scales")
    graph = helper.make_graph([helper.make_node("Mul", ["x", "scales"], ["y"])], "parts", *ports, [scales])
    model = store.Model(entry, tmp_path)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), model.path)
    store.complete(model, np.ones(entry.shape), "none")
    return model


def test_boxes_do_not_hide_wrong_scores(two_parts):
    np.savez(two_parts.file("expected.npz"), y=np.float32([[640] * 4 + [0.01, 0.011]]))
    verdicts = {error.part: error.passes for error in oracle.errors(two_parts, "cpu", "fp32")}
    assert verdicts == {"boxes": True, "scores": False}


@pytest.mark.parametrize(("choice", "right"), [([1, 2], True), ([2, 1], True), ([1, 1], False), ([1, 3], False)])
def test_a_top_k_may_only_reorder_ties(choice, right):
    node = helper.make_node("TopK", ["x", "k"], ["best", "places"])
    model = helper.make_model(helper.make_graph([node], "top", [], [onnx.ValueInfoProto(name="places")]))
    actual = {"x": np.float32([0, 5, 5, 4]), "places": np.array(choice)}
    if right:
        assert oracle.following(model, actual)["places"].tolist() == choice
    else:
        with pytest.raises(measure.Failure, match="did not choose the best"):
            oracle.following(model, actual)
