import numpy as np
import pytest

import sampan

DEFAULTS = {"precision": 8, "threshold": 1000, "edgeitems": 3, "sci_mode": False, "linewidth": 80}
TENSORS = [
    "T(1.0)",
    "T(-0.0)",
    "T([True, False])",
    "T([1.0, 2.5, -300.12345])",
    "T([[1, -20], [300, 4]])",
    "T([1e20, 1e-9])",
    "T([np.nan, np.inf, -np.inf, 1.5])",
    "T([1 + 2j, -10.5 - 1j])",
    "T([0.1, 2], 'float16')",
    "T([0.1], 'float64', stop_gradient=False)",
    "paddle.zeros([0, 3])",
    "paddle.zeros([2, 0])",
    "paddle.arange(60).reshape([2, 30])",
    "paddle.arange(16).reshape([2, 2, 2, 2]).T",
    "paddle.randn([3, 20])",
    "paddle.arange(2000) - 5",
    "paddle.randn([7, 2, 100])",
    "paddle.arange(2000, dtype='float32').reshape([1000, 2]) * 1.5",
]
OPTIONS = [
    {},
    {"precision": 3},
    {"sci_mode": True},
    {"threshold": 5, "edgeitems": 2, "linewidth": 20},
    {"linewidth": 1},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("expression", TENSORS)
def test_prints_as_paddle_does(oracle, expression, options):
    def program(paddle):
        x = eval(expression, {"paddle": paddle, "np": np, "T": paddle.to_tensor})
        paddle.set_printoptions(**options)
        try:
            return str(x), repr(x)
        finally:
            paddle.set_printoptions(**DEFAULTS)

    oracle.agrees(program)


def test_bfloat16_prints_its_values(oracle):
    oracle.agrees(lambda paddle: str(paddle.to_tensor([0.1, 2], "bfloat16")))


def test_reads_only_the_edges_of_a_huge_tensor():
    huge = sampan._C.ops.broadcast_to(sampan.to_tensor(7), [10**9, 10**9])
    assert str(huge).count("[7, 7, 7, ..., 7, 7, 7]") == 6
    assert str(sampan.zeros([10**12, 0])).count("[]") == 6


@pytest.mark.parametrize(
    ("options", "error"), [({"precision": 1.5}, TypeError), ({"precision": 2, "edgeitems": -1}, ValueError)]
)
def test_a_bad_option_changes_nothing(options, error):
    with pytest.raises(error, match="set_printoptions"):
        sampan.set_printoptions(**options)
    assert "0.50000000" in str(sampan.to_tensor(0.5))
