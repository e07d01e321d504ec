"""Turns a small program into a test: one trace of it must do all that eager mode does, on inputs that take each path.

The names of a program's parameters say what it gets: see `arguments`. `net` is the same `Net` on each call.
"""

import contextlib
import dataclasses
import inspect
import io
import re
import traceback
import warnings

import numpy as np
import pytest
from sampan.jit.dy2static.utils import Dygraph2StaticException

import sampan as paddle
from sampan import nn
from sampan.static import InputSpec

DRAWS = 8
SPECS = {"rows": [None, 4], "ids": [None], "batch": [None, None, 4]}

in_both_modes = pytest.mark.parametrize("full", [True, False], ids=["full", "default"])


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second, self.norm = nn.Linear(4, 4), nn.Linear(4, 4), nn.BatchNorm1D(4)
        self.stack = nn.LayerList([nn.Linear(4, 4) for _ in range(3)])
        self.embedding, self.dropout = nn.Embedding(5, 4), nn.Dropout(0.5)
        self.register_buffer("total", paddle.zeros([4]))
        self.state = paddle.zeros([4])


def arguments(draw):
    """Return NumPy arrays by name. Over the draws, each sign of `x` meets each sign of `y` and each `n`."""
    rng = np.random.default_rng(draw)

    def normal(*shape, mean=0):
        return rng.normal(mean, 0.7, shape).astype(np.float32)

    return {
        "x": normal(4, mean=(1, -1)[draw % 2]),
        "y": normal(4, mean=(1, 1, -1, -1)[draw % 4]),
        "m": normal(3, 4),
        "out": normal(4),  # Not a leaf, so that it may be written.
        "n": np.array(draw // 2),
        "flag": np.array(draw % 3 == 0),
        "rows": normal(1 + draw % 5, 4),
        "ids": rng.integers(0, 5, 1 + draw % 5),
        "batch": normal(2 + draw % 2, 1 + draw % 3, 4),
    }


def described(value, tensors):
    """Return plain data for all that a caller can see of a value, and add its tensors to a list."""
    if isinstance(value, paddle.Tensor):
        tensors.append(value)
        return {"tensor": str(value.dtype), "stop_gradient": value.stop_gradient, "values": value.numpy()}
    if isinstance(value, dict):
        parts = [[key, described(item, tensors)] for key, item in value.items()]
    elif isinstance(value, (list, tuple)):
        parts = [described(item, tensors) for item in value]
    else:
        parts = described(vars(value), tensors) if dataclasses.is_dataclass(value) else value
    return {type(value).__name__: parts}


def outcome(function, names, draw, net):
    """Call a function and differentiate its result. Return everything that it has affected."""
    arrays = {name: array for name, array in arguments(draw).items() if name in names}
    leaves = {name: paddle.to_tensor(array, stop_gradient=array.dtype.kind != "f") for name, array in arrays.items()}
    given = [net if name == "net" else leaves[name] * 1 if name == "out" else leaves[name] for name in names]
    paddle.seed(draw)
    seen, tensors = {}, []
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            seen["result"] = described(function(*given), tensors)
        except Dygraph2StaticException:
            raise
        except Exception as error:
            names_of_classes = [cls.__name__ for cls in type(error).__mro__]
            if not (listed := [name for name in (function.__doc__ or "").split(", ") if name in names_of_classes]):
                raise
            # An op that fails in a graph also says where it was written.
            seen["error"] = listed, re.sub(r" \(at .*\.py:\d+\)$", "", str(error))
        seen["arguments"] = described([value for value in given if value is not net], tensors)
        terms = [paddle.sin(x.astype("float32") + i).sum() for i, x in enumerate(tensors) if not x.stop_gradient]
        if terms:
            sum(terms).backward()
    leaves |= dict(net.named_parameters()) if net else {}
    seen["gradients"] = {name: None if x.grad is None else x.grad.numpy() for name, x in leaves.items()}
    if net:
        seen["net"] = described([net.state_dict(), net.state], [])
        net.clear_gradients(False)
    return seen | {"printed": printed.getvalue(), "next random number": paddle.rand([]).item()}


def assert_alike(got, expected, where):
    if isinstance(expected, dict):
        assert list(got) == list(expected), f"{where}: {got} is not {expected}"
        for key in expected:
            assert_alike(got[key], expected[key], f"{where}, {key}")
    elif isinstance(expected, list):
        assert len(got) == len(expected), f"{where}: {got} is not {expected}"
        for position, pair in enumerate(zip(got, expected, strict=True)):
            assert_alike(*pair, f"{where}, {position}")
    elif isinstance(expected, np.ndarray):
        assert got is not None and got.shape == expected.shape, f"{where}: {got} is not {expected}"
        # Gradients may be added up in another order.
        np.testing.assert_allclose(got, expected, rtol=1e-5, atol=1e-5, err_msg=where)
    else:
        close = pytest.approx(expected, rel=1e-12, nan_ok=True) if type(expected) is float else expected
        assert got == close, f"{where}: {got!r} is not {expected!r}"


def convert(program, full):
    names = list(inspect.signature(program).parameters)
    shapes = [SPECS.get(name) or list(arguments(0)[name].shape) for name in names if name != "net"]
    return paddle.jit.to_static(
        program, list(map(InputSpec, shapes)) if SPECS.keys() & names else None, full_graph=full
    )


def outcomes(function, program, prepare=None):
    names, net = list(inspect.signature(program).parameters), None
    if "net" in names:
        paddle.seed(0)
        net = Net()
        prepare and prepare(net)
    return [outcome(function, names, draw, net) for draw in range(DRAWS)]


def compare(program, full, prepare=None):
    """Check a program against eager mode. Return how often it was traced, and its warnings."""
    expected, converted = outcomes(program, program, prepare), convert(program, full)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_alike(outcomes(converted, program, prepare), expected, "draw")
    return converted._cache.traces, [str(warning.message) for warning in caught]


def converts(program=None, *, prepare=None, traces=1):
    """The program becomes a graph in both modes. Its docstring names the errors that it raises on some inputs."""
    if program is None:
        return lambda program: converts(program, prepare=prepare, traces=traces)

    @in_both_modes
    def test(full):
        count, warned = compare(program, full, prepare)
        assert not warned, warned[0]
        assert count == traces, f"{count} traces"

    return test


def refused(reason):
    """A full graph is refused at the line marked `# here`. By default the program runs eagerly, with one warning."""

    def decorate(program):
        message = rf'(?s){reason}.*File "{re.escape(program.__code__.co_filename)}", line \d+\n[^\n]*# here$'

        @in_both_modes
        def test(full):
            if full:
                with pytest.raises(Dygraph2StaticException, match=message) as caught:
                    outcomes(convert(program, full), program)
                assert not re.search(r"\b_jit\b|\b_flow\b", "".join(traceback.format_exception(caught.value)))
            else:
                _, warned = compare(program, full)
                assert len(warned) == 1 and re.search(message, warned[0]), warned

        return test

    return decorate
