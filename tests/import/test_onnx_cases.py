"""ONNX's own node tests, as onnx 1.21 ships them: each gives the expected answer, or is refused by name."""

import functools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import onnx_cases
import pytest

# The cases that reach other kernels where their weights are constant.
WEIGHTED = ("conv", "gemm", "matmul", "einsum", "scatter", "lstm", "gru", "rnn")


@pytest.fixture(scope="module")
def cases():
    if not os.environ.get("FOVEAL_ONNX_CASES"):
        pytest.skip("FOVEAL_ONNX_CASES does not name the folder of ONNX's node tests")
    return sorted(Path(os.environ["FOVEAL_ONNX_CASES"]).iterdir())


@pytest.fixture(scope="module")
def workers():
    """Processes, since NVRTC's threads wait for each other. CUDA does not survive a fork."""
    with ProcessPoolExecutor(min(len(os.sched_getaffinity(0)), 16), multiprocessing.get_context("spawn")) as pool:
        yield pool


def passing(workers, cases, device, **options):
    """The outcomes that passed. `pytest -s` shows the reasons of the refused."""
    outcomes = list(workers.map(functools.partial(onnx_cases.run, device=device, **options), cases, chunksize=4))
    for outcome in outcomes:
        if outcome.verdict != "passed":
            print(f"{outcome.verdict} {outcome.case}: {outcome.detail}")
    assert [outcome.case for outcome in outcomes if outcome.verdict == "wrong"] == []
    return [outcome for outcome in outcomes if outcome.verdict == "passed"]


def test_node_cases(cases, workers, device, report):
    passed = passing(workers, cases, device)
    operators = {outcome.operator for outcome in passed} - {None}
    report(f"{len(passed)} of {len(cases)} cases and {len(operators)} operator types pass; the rest are refused")
    assert len(passed) >= 1000
    assert len(operators) >= 130


def test_node_cases_with_weights(cases, workers, device):
    weighted = [case for case in cases if any(word in case.name for word in WEIGHTED)]
    assert len(passing(workers, weighted, device, with_weights=True)) >= 80
