import numpy as np
import pytest

X = np.random.default_rng(0).standard_normal((2, 3, 4)).astype("float32")


@pytest.mark.parametrize("options", [{}, {"axis": 1}, {"dim": [0, -1], "keepdim": True}, {"dtype": "float64"}])
def test_sum_matches_paddle(oracle, options):
    def program(paddle):
        x = paddle.to_tensor(X, stop_gradient=False)
        total = paddle.sum(x, **options)
        return total, paddle.grad(total * total, x)

    oracle.agrees(program)
