"""What is resolved at import: functions, branches, loops, sequences, and inputs that decide a shape."""

import library
import numpy as np
import pytest
from node_lists import assert_agrees, check
from text_models import load, noise, oracle, parse

FUNCTIONS = """
    (float[2, 3] x) => (float[2, 3] y, float[2, 3] z) {
        t = local.Twice<slope = 0.5>(x)
        y = local.Twice(t)
        z = local.Unless(y)
    }
    <domain: "local", opset_import: ["" : 17, "local" : 1]>
    Twice <slope: float = 0.25> (x) => (y) {
        t = local.Leak<rate: float = @slope>(x)
        y = Add(t, t)
    }
    <domain: "local", opset_import: ["" : 17]>
    Leak <rate> (x) => (y) { y = LeakyRelu<alpha: float = @rate>(x) }
    <domain: "local", opset_import: ["" : 17]>
    Unless (x) => (y) {
        no = Constant<value = bool {0}>()
        y = If(no) <then_branch = a () => (float[2, 3] t) { t = Abs(x) },
                    else_branch = b () => (float[2, 3] t) { t = Neg(x) }>
    }
"""

BY_HEIGHT = """
    (float[height, 3] x) => (float[height, 3] y) {
        y = If(is_tall) <then_branch = a () => (t) { t = Add(late, x) }, else_branch = b () => (t) { t = Mystery(x) }>
        late = Neg(square)
        square = Mul(x, x)
        height = Shape<end = 1>(x)
        is_tall = Greater(height, two)
    }
"""


def test_functions():
    model, inputs = parse(FUNCTIONS), {"x": noise(2, 3)}
    with load(model, "cpu") as loaded:
        assert_agrees(model, loaded(**inputs), oracle(model, **inputs))


def test_a_function_that_calls_itself_is_refused():
    text = """(float[1] x) => (float[1] y) { y = local.Again(x) }
        <domain: "local", opset_import: ["local" : 1]> Again (x) => (y) { y = local.Again(x) }"""
    with pytest.raises(library.Error, match="call themselves"):
        load(parse(text), "cpu")


def test_a_branch_follows_the_shape():
    x = noise(3, 3)
    with load(parse(BY_HEIGHT, two=[2]), "cpu", shapes={"x": x.shape}) as loaded:
        np.testing.assert_allclose(loaded(x=x)[0], x - x * x, atol=1e-6)
        with pytest.raises(library.Error, match="If 'y': Mystery 't': the operator is not supported"):
            loaded(x=x[:2])


def test_a_branch_on_the_data_is_refused():
    text = """(float[1, 3] x) => (float[1, 3] y) {
        peak = ReduceMax(x)
        is_bright = Cast<to = 9>(peak)
        y = If(is_bright) <then_branch = a () => (t) { t = Abs(x) }, else_branch = b () => (t) { t = Neg(x) }>
    }"""
    with pytest.raises(library.Error, match="If 'y': input 'is_bright' is known only at run time"):
        load(parse(text), "cpu")


def test_sequences_and_a_loop_over_one():
    nodes = """
        rows = SplitToSequence<axis = 1, keepdims = 0>(x)
        count = SequenceLength(rows)
        none = SequenceEmpty()
        squares = Loop(count, , none) <body = b (int64 i, bool c, seq(float[2]) old) => (bool d, seq(float[2]) new) {
            d = Identity(c)
            row = SequenceAt(rows, i)
            square = Mul(row, row)
            new = SequenceInsert(old, square, zero)
        }>
        fewer = SequenceErase(squares)
        y0 = ConcatFromSequence<axis = -1, new_axis = 1>(fewer)
        pairs = SplitToSequence<axis = 1>(x, two)
        y1 = SequenceAt(pairs, two)
        places = NonZero(mask)
        y2 = Gather<axis = 1>(x, places)
    """
    check("cpu", nodes, {"x": noise(2, 5)}, zero=0, two=2, mask=[True, False, False, True, True])


def test_an_input_that_decides_a_shape_chooses_the_plan(device):
    model = parse("(float[2, 6] x, int64[2] shape) => (float[a, b] y) { t = Reshape(x, shape) y = Transpose(t) }")
    x = noise(2, 6)
    with load(model, device) as loaded:
        for shape in ([3, 4], [4, 3], [3, 4], [4, 3]):
            np.testing.assert_array_equal(loaded(x=x, shape=np.array(shape))[0], x.reshape(shape).T)
        assert sum("compiling" in notice for notice in loaded.notices) == 2
        with pytest.raises(library.Error, match="Reshape 't': 2x6 cannot become 5x5"):
            loaded(x=x, shape=np.array([5, 5]))
        with pytest.raises(library.Error, match="the value of input 'shape' decides a shape"):
            loaded(x=x)
