"""The operators over every pair of dtypes and kinds of operand."""

import itertools
import operator

import numpy as np
import pytest

import sampan
from oracle import assert_same, run

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
DTYPES += ["complex64", "complex128"]
NUMBERS = {"bool": True, "int": 2, "float": 2.5, "complex": 2 + 1j}
ORDERED = ["lt", "le", "gt", "ge", "mod", "floordiv"]
OPERATORS = ["add", "sub", "mul", "truediv", "pow", "eq", "ne", "and_", "or_", "xor", "matmul", *ORDERED]

TENSORS = list(itertools.product(["tensor", "0-D"], DTYPES))
FOREIGN = [(form, dtype) for form in ("array", "numpy") for dtype in DTYPES if dtype != "bfloat16"]
FOREIGN += [("python", kind) for kind in NUMBERS]
PAIRS = [*itertools.product(TENSORS, TENSORS + FOREIGN), *itertools.product(FOREIGN, TENSORS)]


def operand(paddle, form, dtype, values):
    if form == "python":
        return NUMBERS[dtype]
    values = values if form in ("tensor", "array") else values[0][0]
    return paddle.to_tensor(values).astype(dtype) if form in ("tensor", "0-D") else np.array(values, dtype)[()]


def kind(dtype):
    return next(rank for rank, name in enumerate(NUMBERS) if name in dtype)


def differs_on_purpose(name, pair):
    """Tell the cases in which Paddle loses information, or contradicts its other operators."""
    (form, dtype), (other_form, other_dtype) = pair if pair[0] in TENSORS else pair[::-1]
    is_number = other_form in ("python", "numpy")
    has_complex = "complex" in dtype + other_dtype
    if other_form == "numpy" and kind(other_dtype) > kind(dtype):
        return True  # Paddle casts the number to the tensor's dtype.
    if other_form == "numpy" and name in ("eq", "ne") and other_dtype in ("bool", "uint8", "int8", "int16"):
        return True  # Paddle does not see a number in it, and compares identities.
    if name == "matmul":
        left, right = pair[0][1], pair[1][1]
        # Paddle also casts to an integer on the left, and an array to the dtype of the tensor on its right.
        return left != right and not ("float" in left and pair[0] in TENSORS)
    if (name, dtype, other_dtype) == ("truediv", "bool", "bool"):
        return True
    if form == "0-D" and is_number:
        # Paddle gives some of these the shape [1].
        if name == "floordiv" or (name == "truediv" and "complex" in other_dtype):
            return True
        if name == "pow" and (other_form == "numpy" or other_dtype in ("bool", "complex")):
            return True
    if name == "floordiv" and "0-D" in (form, other_form) and form != other_form and not is_number:
        return kind(dtype) == kind(other_dtype) and dtype != other_dtype
    if name in ("and_", "or_", "xor"):
        return (dtype, other_dtype) == ("bool", "int")
    return name in ORDERED and has_complex


def results(paddle, name, pairs, refusals=()):
    table = {}
    for left, right in pairs:
        x, y = operand(paddle, *left, [[5, 3], [2, 1]]), operand(paddle, *right, [[2, 3], [1, 1]])
        try:
            table[left, right] = getattr(operator, name)(x, y)
        except refusals:
            continue
    return table


@pytest.mark.parametrize("name", OPERATORS)
def test_operator_matches_paddle_wherever_that_has_a_result(oracle, name):
    pairs = [pair for pair in PAIRS if not differs_on_purpose(name, pair)]
    theirs = oracle.run(lambda paddle: results(paddle, name, pairs, Exception))
    assert theirs
    ours = run(lambda paddle: results(paddle, name, theirs), sampan)
    for pair, result in theirs.items():
        rtol = {"paddle.float16": 1e-3, "paddle.bfloat16": 8e-3}.get(result.dtype, 1e-6)
        assert_same(ours[pair], result, rtol, 0, str(pair))


@pytest.mark.parametrize("dtype", DTYPES[:6])
def test_invert_matches_paddle(oracle, dtype):
    oracle.agrees(lambda paddle: ~paddle.to_tensor([0, 1, 5]).astype(dtype))


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        (lambda t: t([3]) * np.float32(0.5), np.float32([1.5])),
        (lambda t: np.int32(2) * t([True]), np.int64([2])),
        (lambda t: t([1, 2]) == np.uint8(2), np.array([False, True])),
        (lambda t: t(7) // 2, np.array(3)),
        (lambda t: t(1.0, "float64") / 1j, np.array(-1j)),
        (lambda t: t([7], "int8") // t(2), np.int8([3])),
        (lambda t: t([True]) / t([True]), np.float32([1])),
        (lambda t: 2 | t([True]), np.int64([3])),
    ],
)
def test_cases_that_differ_on_purpose(compute, expected):
    assert_same(compute(sampan.to_tensor).numpy(), expected, 0, 0)


@pytest.mark.parametrize(
    ("compute", "error"),
    [
        (lambda t: t([1]) + t([1.0]), TypeError),
        (lambda t: t([1], "int32") * t([1]), TypeError),
        (lambda t: t([1]) + "1", TypeError),
        (lambda t: t([1.0]) & t([1.0]), RuntimeError),
        (lambda t: ~t([1.0]), RuntimeError),
        (lambda t: t([1]) // 0, ValueError),
    ],
)
def test_bad_operands_are_refused(compute, error):
    with pytest.raises(error):
        compute(sampan.to_tensor)
