import numpy as np
import pytest

import sampan
from calls import COMPLEX, EMPTY, INTS, NUMBER, Call, X

QUESTIONS = ["shape", "rank", "numel", "Tensor.numel", "is_complex", "is_floating_point", "is_integer"]
SHAPES = [([2, 1], (3,)), ([], [2]), ([0], [1]), ([-1, 1, -1, -1], [3, -1, 1, -1])]

CALLS = [
    *(Call(name, x) for name in QUESTIONS for x in (X, NUMBER, EMPTY, INTS, INTS > 0, COMPLEX)),
    *(Call("broadcast_shape", *shapes) for shapes in SHAPES),
    Call("broadcast_shapes"),
    Call("broadcast_shapes", [1], [2, 1], (3,)),
]


@pytest.mark.parametrize("call", CALLS, ids=repr)
def test_result_matches_paddle(oracle, call):
    oracle.agrees(call.result)


@pytest.mark.parametrize(
    ("kind", "dtype"),
    [
        *(("iinfo", dtype) for dtype in ("uint8", "int8", "int16", "int32", "int64")),
        *(("finfo", dtype) for dtype in ("float16", "bfloat16", "float32", np.float64, "complex64", "complex128")),
    ],
)
def test_limits_match_paddle(oracle, kind, dtype):
    def program(paddle):
        limits = getattr(paddle, kind)(dtype)
        return repr(limits), {name: getattr(limits, name) for name in dir(limits) if not name.startswith("_")}

    oracle.agrees(program, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (Call("shape", [1]), ValueError, "shape.*list"),
        (Call("is_complex", 1j), TypeError, "is_complex.*1j"),
        (Call("iinfo", "bool"), ValueError, "iinfo: bool"),
        (Call("finfo", type="int32"), ValueError, "finfo: int32"),
        (Call("broadcast_shape", [2], [3]), ValueError, r"broadcast_shape.*\[2\] and \[3\]"),
        (Call("broadcast_shape", [-2], [1]), ValueError, r"\[-2\]"),
    ],
    ids=repr,
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call.run(sampan)
