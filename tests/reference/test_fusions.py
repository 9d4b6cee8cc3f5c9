"""Graphs that the passes fuse in ways that no common model needs."""

import pytest
from text_models import noise, oracle, parse, relative_error
from zoo.oracle import LIMITS


@pytest.mark.parametrize("result", ["Identity(picked)", "Sub(x, picked)"], ids=["epilogue", "rows"])
def test_a_reduction_says_where_to_read(run_model, device, result):
    """The address differs from column to column twice over: by the loop variable, and by the reduction's result."""
    graph = f"""(float[4, 20, 50] x) => (float[4, ?, 50] y) {{
        peak = ReduceMax<axes = [1]>(x)\n place = Cast<to = 7>(peak)\n picked = GatherElements<axis = 1>(x, place)
        y = {result} }}"""
    model, x = parse(graph), 3 * noise(4, 20, 50)
    assert relative_error(run_model(model, (device, "fp32"), {"x": x}), oracle(model, x=x)) < LIMITS["fp32"]
