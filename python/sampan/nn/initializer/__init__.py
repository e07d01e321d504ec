"""The first values of parameters. An initializer can also be called on a tensor that exists."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._compat import attributes_of
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan._types import COMPLEXES
from sampan._types import dtype as DType
from sampan.device import _CPU
from sampan.framework.parameter import _initialize
from sampan.tensor._convert import to_tensor
from sampan.tensor.random import _gaussian

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "ConstantInitializer",
    "Dirac",
    "Initializer",
    "KaimingNormal",
    "KaimingUniform",
    "MSRAInitializer",
    "Normal",
    "NormalInitializer",
    "NumpyArrayInitializer",
    "Orthogonal",
    "TruncatedNormal",
    "TruncatedNormalInitializer",
    "Uniform",
    "UniformInitializer",
    "XavierInitializer",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]

__getattr__ = attributes_of(__name__)

_GAINS = {
    **dict.fromkeys(["sigmoid", "linear"], 1),
    **{form.format(rank): 1 for form in ("conv{}d", "conv{}d_transpose", "conv_transpose{}d") for rank in (1, 2, 3)},
    "tanh": 5 / 3,
    "relu": math.sqrt(2),
    "selu": 3 / 4,
}

# For weights, then for biases.
_global_initializers: list[Callable[..., Any] | None] = [None, None]


def set_global_initializer(weight_init: Initializer | None, bias_init: Initializer | None = None) -> None:
    """Override the layers' own initializers, though not those in a `ParamAttr`. None undoes it."""
    for given in (weight_init, bias_init):
        if given is not None and not callable(given):
            raise TypeError(f"(InvalidType) set_global_initializer: {describe(given)} is not an initializer")
    _global_initializers[:] = weight_init, bias_init


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """Return the factor that makes up for an activation's effect on variance. `param` is leaky_relu's slope."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity not in _GAINS:
        raise invalid(f"calculate_gain: {nonlinearity!r} is not leaky_relu or one of {', '.join(_GAINS)}")
    return _GAINS[nonlinearity]


def _fans(shape: list[int]) -> tuple[int, int]:
    """Count the inputs and outputs of a unit. A matrix is [in, out], and a kernel is [out, in, ...]."""
    if len(shape) <= 2:
        return (shape[0], shape[-1]) if shape else (1, 1)
    window = math.prod(shape[2:])
    return shape[1] * window, shape[0] * window


def _centred(shape: list[int], dtype: DType, gain: float, fan: float, uniform: bool, seed: int) -> Tensor:
    """Draw with mean 0 and variance `gain ** 2 / fan`."""
    std = gain / math.sqrt(fan) if fan else 0.0
    if uniform:
        return ops.uniform(shape, dtype, -std * math.sqrt(3), std * math.sqrt(3), seed)
    return ops.gaussian(shape, dtype, 0.0, std, seed)


class Initializer:
    """The base of initializers."""

    def __call__(self, param: Tensor, block: Any = None) -> None:
        """Overwrite `param`, unseen by the tape."""
        if not isinstance(param, Tensor):
            raise AssertionError(f"(InvalidType) {type(self).__name__}: initializes a Tensor, not {describe(param)}")
        _initialize(param, lambda tensor: self.forward(tensor, block))

    def forward(self, var: Tensor, block: Any = None) -> None:
        """Do the work of a call."""
        # Drawn on the CPU, so that a seed gives the same model on any device.
        ops.copy_(var, _C.call_on(_CPU, lambda: self._values(var.shape, var.dtype)))

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define forward")


class ConstantInitializer(Initializer):
    """The older form of `Constant`."""

    def __init__(self, value: float = 0.0, force_cpu: bool = False) -> None:
        if value is None:
            raise invalid("Constant: the value must be a number, not None")
        self._value = value

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        return self._value.detach() if isinstance(self._value, Tensor) else ops.full((), self._value, dtype)


class Constant(ConstantInitializer):
    """Set every element to `value`."""

    def __init__(self, value: float = 0.0) -> None:
        super().__init__(value)


class NormalInitializer(Initializer):
    """The older form of `Normal`."""

    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0) -> None:
        self._mean, self._std_dev, self._seed = loc, scale, seed

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        if dtype in COMPLEXES and not self._seed:
            return _gaussian(shape, dtype, self._mean, self._std_dev)
        return ops.gaussian(shape, dtype, self._mean, self._std_dev, self._seed)


class Normal(NormalInitializer):
    """Draw from a normal distribution."""

    def __init__(self, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> None:
        super().__init__(mean, std)


class TruncatedNormalInitializer(Initializer):
    """The older form of `TruncatedNormal`."""

    def __init__(self, loc: float = 0.0, scale: float = 1.0, seed: int = 0, a: float = -2.0, b: float = 2.0) -> None:
        self._mean, self._std_dev, self._seed, self._a, self._b = loc, scale, seed, a, b

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        return ops.truncated_gaussian(shape, dtype, self._mean, self._std_dev, self._a, self._b, self._seed)


class TruncatedNormal(TruncatedNormalInitializer):
    """Draw from the part of a normal distribution between the values `a` and `b`."""

    def __init__(
        self, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0, name: str | None = None
    ) -> None:
        super().__init__(mean, std, 0, a, b)


class UniformInitializer(Initializer):
    """The older form of `Uniform`. It then sets `diag_num` elements, with `diag_step` between them, to `diag_val`."""

    def __init__(
        self,
        low: float = -1.0,
        high: float = 1.0,
        seed: int = 0,
        diag_num: int = 0,
        diag_step: int = 0,
        diag_val: float = 1.0,
    ) -> None:
        if high < low:
            raise invalid(f"Uniform: high is {high}, which is less than low, {low}", AssertionError)
        self._low, self._high, self._seed = low, high, seed
        self._diag_num, self._diag_step, self._diag_val = diag_num, diag_step, diag_val

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        values = ops.uniform(shape, dtype, self._low, self._high, self._seed)
        if self._diag_num:
            positions = ops.arange(0, self._diag_num, 1, DType.INT64) * (self._diag_step + 1)
            ops.flatten(values, 0, -1)[positions] = self._diag_val
        return values


class Uniform(UniformInitializer):
    """Draw evenly from `low` up to `high`."""

    def __init__(self, low: float = -1.0, high: float = 1.0, name: str | None = None) -> None:
        super().__init__(low, high)


class XavierInitializer(Initializer):
    """Draw with variance `gain ** 2 * 2 / (fan_in + fan_out)` (Glorot and Bengio, 2010)."""

    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        fan_out: float | None = None,
        seed: int = 0,
        gain: float = 1.0,
    ) -> None:
        self._uniform, self._fan_in, self._fan_out, self._seed, self._gain = uniform, fan_in, fan_out, seed, gain

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        fan_in, fan_out = _fans(shape)
        total = (fan_in if self._fan_in is None else self._fan_in) + (
            fan_out if self._fan_out is None else self._fan_out
        )
        return _centred(shape, dtype, self._gain, total / 2, self._uniform, self._seed)


class XavierNormal(XavierInitializer):
    """Draw normally, with variance `gain ** 2 * 2 / (fan_in + fan_out)`."""

    def __init__(
        self, fan_in: float | None = None, fan_out: float | None = None, gain: float = 1.0, name: str | None = None
    ) -> None:
        super().__init__(False, fan_in, fan_out, 0, gain)


class XavierUniform(XavierInitializer):
    """Draw evenly, with variance `gain ** 2 * 2 / (fan_in + fan_out)`."""

    def __init__(
        self, fan_in: float | None = None, fan_out: float | None = None, gain: float = 1.0, name: str | None = None
    ) -> None:
        super().__init__(True, fan_in, fan_out, 0, gain)


class MSRAInitializer(Initializer):
    """Draw with variance `gain ** 2 / fan`, where the gain is that of `nonlinearity` (He et al., 2015)."""

    def __init__(
        self,
        uniform: bool = True,
        fan_in: float | None = None,
        seed: int = 0,
        negative_slope: float = 0,
        nonlinearity: str = "relu",
        mode: str = "fan_in",
    ) -> None:
        if mode not in ("fan_in", "fan_out"):
            raise invalid(f"{type(self).__name__}: mode must be 'fan_in' or 'fan_out', not {mode!r}")
        if mode == "fan_out" and fan_in is not None:
            raise invalid(f"{type(self).__name__}: mode 'fan_out' has no use for fan_in={fan_in}")
        self._uniform, self._fan_in, self._seed = uniform, fan_in, seed
        self._negative_slope, self._nonlinearity, self._mode = negative_slope, nonlinearity, mode

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        fan = _fans(shape)[self._mode == "fan_out"] if self._fan_in is None else self._fan_in
        gain = calculate_gain(self._nonlinearity, self._negative_slope)
        return _centred(shape, dtype, gain, fan, self._uniform, self._seed)


class KaimingNormal(MSRAInitializer):
    """Draw normally, with variance `gain ** 2 / fan`."""

    def __init__(
        self, fan_in: float | None = None, negative_slope: float = 0.0, nonlinearity: str = "relu", mode: str = "fan_in"
    ) -> None:
        super().__init__(False, fan_in, 0, negative_slope, nonlinearity, mode)


class KaimingUniform(MSRAInitializer):
    """Draw evenly, with variance `gain ** 2 / fan`."""

    def __init__(
        self, fan_in: float | None = None, negative_slope: float = 0.0, nonlinearity: str = "relu", mode: str = "fan_in"
    ) -> None:
        super().__init__(True, fan_in, 0, negative_slope, nonlinearity, mode)


class NumpyArrayInitializer(Initializer):
    """The older form of `Assign`."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def forward(self, var: Tensor, block: Any = None) -> None:
        """Copy the value, whose shape replaces that of `var`."""
        values = to_tensor(self._value, var.dtype)
        if values.shape == var.shape:
            ops.copy_(var, values)
        else:
            var._set_data(values)


class Assign(NumpyArrayInitializer):
    """Copy an array, a list or a tensor."""

    def __init__(self, value: Any, name: str | None = None) -> None:
        if not isinstance(value, (np.ndarray, list, tuple, Tensor)):
            raise TypeError(f"(InvalidType) Assign: takes an array, a list or a Tensor, not {describe(value)}")
        super().__init__(value.numpy() if isinstance(value, Tensor) else np.asarray(value))


class Dirac(Initializer):
    """Make a convolution pass on as many of its input channels as it can, in each of `groups`."""

    def __init__(self, groups: int = 1, name: str | None = None) -> None:
        if not isinstance(groups, int) or groups < 1:
            raise invalid(f"Dirac: groups must be a positive integer, not {describe(groups)}", AssertionError)
        self._groups = groups

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        if len(shape) not in (3, 4, 5) or shape[0] % self._groups:
            raise invalid(f"Dirac: {list(shape)} is not a kernel's shape, in {self._groups} groups", AssertionError)
        values = ops.full([self._groups, shape[0] // self._groups, *shape[1:]], 0, dtype)
        if values._count:
            centres = values[(..., *(length // 2 for length in shape[2:]))]
            ops.diagonal(centres, 0, 1, 2).fill_(1)
        return ops.reshape(values, shape)


class Orthogonal(Initializer):
    """Draw a matrix whose rows or columns, whichever are fewer, are orthonormal. Further axes count as columns."""

    def __init__(self, gain: float = 1.0, name: str | None = None) -> None:
        self._gain = gain

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        from sampan.linalg import qr

        if len(shape) < 2:
            raise invalid(f"Orthogonal: needs at least 2 axes, but the shape is {list(shape)}", AssertionError)
        rows, columns = shape[0], math.prod(shape[1:])
        wide = dtype if dtype is DType.FLOAT64 else DType.FLOAT32
        q, r = qr(ops.gaussian([max(rows, columns), min(rows, columns)], wide, 0.0, 1.0, 0))
        # With a positive diagonal in r, every orthogonal matrix is as likely.
        q = q * ops.sign(ops.diagonal(r, 0, 0, 1)) * self._gain
        return ops.reshape(q.T if rows < columns else q, shape)


class Bilinear(Initializer):
    """Make a transposed convolution enlarge an image by interpolation."""

    def _values(self, shape: list[int], dtype: DType) -> Tensor:
        if len(shape) != 4 or shape[2] != shape[3]:
            raise invalid(f"Bilinear: needs a square kernel of 4 axes, but the shape is {list(shape)}")
        size = shape[3]
        if size == 0:
            return ops.full(shape, 0, dtype)
        factor = math.ceil(size / 2)
        centre = (2 * factor - 1 - factor % 2) / (2 * factor)
        position = ops.reshape(ops.arange(0, size * size, 1, DType.FLOAT64), [size, size])
        # Paddle does not round the row down, which skews the kernel. Recipes were tuned with that.
        row, column = position / size, position % size
        return (1 - abs(row / factor - centre)) * (1 - abs(column / factor - centre))
