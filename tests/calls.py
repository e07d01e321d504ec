"""Sample arrays, and tables of calls on them that run on either framework."""

import numpy as np

import oracle

NAN, INF = float("nan"), float("inf")


def normal(*shape, dtype="float32", seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape), dtype)


def floats(*values):
    return np.array(values, "float32")


X, Y = normal(2, 3, 4), normal(2, 3, 4, seed=1)
MATRIX, ROW, NUMBER, EMPTY = normal(3, 4), normal(4), normal(), normal(0, 4)
COMPLEX = MATRIX + 1j * normal(3, 4, seed=1)
INTS = np.array([[7, -7, 3], [0, 6, -8]], "int32")
SPECIAL = floats(NAN, INF, -INF, 0, -1.5, 2.5)


class Call:
    """A call such as `Call("linalg.norm", X, p=1)`, in which arrays stand for tensors."""

    def __init__(self, function, /, *args, **kwargs):
        self.function, self.args, self.kwargs = function, args, kwargs

    def __repr__(self):
        def show(value):
            if isinstance(value, list):
                return f"[{','.join(map(show, value))}]"
            return f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else str(value)

        shown = [*map(show, self.args), *(f"{key}={show(value)}" for key, value in self.kwargs.items())]
        return f"{self.function}({','.join(shown)})".replace(" ", "")

    def run(self, paddle, leaves=None):
        """Make the call. If `leaves` is a list, it collects the inexact tensors, which then need gradients."""

        def convert(value):
            if isinstance(value, list):
                return [convert(item) for item in value]
            if not isinstance(value, np.ndarray):
                return value
            if leaves is None or value.dtype.kind not in "fc":
                return paddle.to_tensor(value)
            leaves.append(paddle.to_tensor(value, stop_gradient=False))
            return leaves[-1].clone() if self.function.endswith("_") else leaves[-1]

        function = paddle
        for name in self.function.split("."):
            function = getattr(function, name)
        return function(*map(convert, self.args), **{key: convert(value) for key, value in self.kwargs.items()})

    def result(self, paddle):
        return self.run(paddle)

    def result_and_gradients(self, paddle):
        leaves = []
        result = self.run(paddle, leaves)
        weights = paddle.to_tensor(normal(*result.shape)).astype(result.dtype)
        return result, paddle.grad(result, leaves, weights)

    def gives(self, expected):
        """Assert Sampan's result, and its dtype, against an array."""
        import sampan  # Not at the top: Paddle's process loads this class too.

        oracle.assert_same(self.run(sampan).numpy(), np.asarray(expected), 1e-6, 0)
