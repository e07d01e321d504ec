"""Random tensors. After `seed`, they hold the numbers that Paddle's would."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._types import dtype as DType
from sampan.framework.dtype import _or_default
from sampan.tensor._arguments import created, integers, shape_of, spread
from sampan.tensor._define import aliases, into, method

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntLike, IntsLike, PlaceLike

__all__ = [
    "bernoulli",
    "bernoulli_",
    "multinomial",
    "normal",
    "normal_",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "standard_normal",
    "uniform",
]


_PARTS = {DType.COMPLEX64: DType.FLOAT32, DType.COMPLEX128: DType.FLOAT64}


def _uniform(shape: IntsLike, dtype: DType, low: Any, high: Any, seed: int) -> Tensor:
    if dtype in _PARTS:
        return ops.make_complex(*ops.unbind(ops.uniform([2, *integers(shape)], _PARTS[dtype], low, high, seed), 0))
    return ops.uniform(shape, dtype, low, high, seed)


def uniform(
    shape: IntsLike,
    dtype: DTypeLike | None = None,
    min: float | Tensor = 0,
    max: float | Tensor = 1.0,
    seed: int = 0,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Draw evenly from `min` up to `max`. A `seed` other than 0 gives the same numbers every time."""
    return created(_uniform(shape, _or_default(dtype), min, max, seed), out, device, requires_grad)


@spread(0, shape="size")
def rand(
    shape: IntsLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Draw evenly from 0 up to 1."""
    return created(_uniform(shape, _or_default(dtype), 0, 1, 0), out, device, requires_grad, pin_memory)


def rand_like(
    input: Tensor,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """As `rand`, with the shape and dtype of `input`."""
    return rand(shape_of(input), input.dtype if dtype is None else dtype, device=device, requires_grad=requires_grad)


def _gaussian(shape: IntsLike, dtype: DType, mean: Any, std: Any) -> Tensor:
    if dtype in _PARTS:
        # The two parts share the variance.
        pairs = ops.gaussian([*integers(shape), 2], _PARTS[dtype], 0, std / 2**0.5, 0)
        return ops.make_complex(*ops.unbind(pairs, -1)) + ops.full((), mean, dtype)
    return ops.gaussian(shape, dtype, mean, std, 0)


def standard_normal(
    shape: IntsLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Draw from the normal distribution of mean 0 and deviation 1."""
    return created(_gaussian(shape, _or_default(dtype), 0, 1), out, device, requires_grad)


@spread(0, shape="size")
def randn(
    shape: IntsLike,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Draw from the normal distribution of mean 0 and deviation 1."""
    return created(_gaussian(shape, _or_default(dtype), 0, 1), out, device, requires_grad, pin_memory)


@aliases(x="input")
def randn_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """As `randn`, with the shape and dtype of `x`."""
    return randn(shape_of(x), x.dtype if dtype is None else dtype, device=device, requires_grad=requires_grad)


@aliases(shape="size")
def normal(
    mean: complex | Tensor = 0.0,
    std: float | Tensor = 1.0,
    shape: IntsLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Draw from a normal distribution. If `mean` or `std` is a tensor, it sets the shape and the dtype."""
    model = mean if isinstance(mean, Tensor) else std
    if not isinstance(model, Tensor):
        if shape is None:
            raise invalid("needs a shape, unless mean or std is a tensor")
        return into(
            out, _gaussian(shape, DType.COMPLEX64 if isinstance(mean, complex) else _or_default(None), mean, std)
        )
    if isinstance(std, Tensor) and model is mean:
        std = ops.reshape(std.astype(_PARTS.get(model.dtype, model.dtype)), model.shape)
    return into(out, _gaussian(model.shape, model.dtype, 0, 1) * std + mean)


def randint(
    low: int = 0,
    high: int | None = None,
    shape: IntsLike = (1,),
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Draw whole numbers evenly from `low` up to, but not including, `high`; or from 0 up to `low`."""
    if high is None:
        low, high = 0, low
    return ops.randint(shape, DType.INT64 if dtype is None else dtype, low, high)


def randint_like(
    x: Tensor, low: int = 0, high: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """As `randint`, with the shape and dtype of `x`."""
    return randint(low, high, shape_of(x)).astype(x.dtype if dtype is None else dtype)


def randperm(
    n: IntLike,
    dtype: DTypeLike = "int64",
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return the numbers from 0 to `n - 1` in a random order."""
    return created(ops.randperm(n, dtype), out, device, requires_grad, pin_memory)


def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """Draw 1 with probability `x`, or `p` if that is given, and 0 otherwise."""
    return ops.bernoulli(x if p is None else ops.full(shape_of(x), p, x.dtype))


@method
@aliases(x="input")
def multinomial(
    x: Tensor,
    num_samples: IntLike = 1,
    replacement: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Draw positions along the last axis, in proportion to the weights `x`."""
    return into(out, ops.multinomial(x, num_samples, replacement))


def _filled(x: Tensor, values: Tensor) -> Tensor:
    _C.write(x, values)
    return x


@method
@aliases(min="from", max="to")
def uniform_(x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None) -> Tensor:
    """Fill `x` with draws of `uniform`."""
    return _filled(x, _uniform(shape_of(x), x.dtype, min, max, seed))


@method
def normal_(x: Tensor, mean: complex = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fill `x` with draws of `normal`."""
    return _filled(x, _gaussian(shape_of(x), x.dtype, mean, std))


@method
def bernoulli_(x: Tensor, p: float | Tensor = 0.5, name: str | None = None) -> Tensor:
    """Fill `x` with 1 with probability `p`, and with 0 otherwise."""
    return _filled(x, ops.uniform(shape_of(x), x.dtype, 0, 1, 0) < p)


@method
@aliases(lam="lambd")
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    """Fill `x` with draws from the exponential distribution of rate `lam`."""
    if not lam > 0:
        raise invalid(f"the rate is {lam}, and must be above 0")
    return _filled(x, ops.log1p(-ops.uniform(shape_of(x), x.dtype, 0, 1, 0)) / -lam)
