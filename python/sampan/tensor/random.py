"""Random tensors. After `seed`, they hold the numbers that Paddle's would."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._types import FLOATS, HALVES, INTEGERS
from sampan._types import dtype as DType
from sampan.framework.dtype import _or_default
from sampan.tensor._arguments import created, integers, shape_of, spread
from sampan.tensor._define import aliases, into, method
from sampan.tensor._places import made_in
from sampan.tensor._symbolic import larger, require
from sampan.tensor.attribute import _tensor, broadcast_shape, finfo, iinfo
from sampan.tensor.math import _fill_where

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntLike, IntsLike, PlaceLike

__all__ = [
    "bernoulli",
    "bernoulli_",
    "binomial",
    "cauchy_",
    "geometric_",
    "log_normal",
    "log_normal_",
    "multinomial",
    "normal",
    "normal_",
    "poisson",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "standard_gamma",
    "standard_normal",
    "top_p_sampling",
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
    return created(lambda: _uniform(shape, _or_default(dtype), min, max, seed), out, device, requires_grad)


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
    return created(lambda: _uniform(shape, _or_default(dtype), 0, 1, 0), out, device, requires_grad, pin_memory)


def rand_like(
    input: Tensor,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """As `rand`, with the shape and dtype of `input`."""
    wanted = input.dtype if dtype is None else _or_default(dtype)
    return created(lambda: _uniform(shape_of(input), wanted, 0, 1, 0), None, device, requires_grad, beside=input)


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
    return created(lambda: _gaussian(shape, _or_default(dtype), 0, 1), out, device, requires_grad)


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
    return created(lambda: _gaussian(shape, _or_default(dtype), 0, 1), out, device, requires_grad, pin_memory)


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
    wanted = x.dtype if dtype is None else _or_default(dtype)
    return created(lambda: _gaussian(shape_of(x), wanted, 0, 1), None, device, requires_grad, beside=x)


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
        dtype = DType.COMPLEX64 if isinstance(mean, complex) else _or_default(None)
        return created(lambda: _gaussian(shape, dtype, mean, std), out, None, False)
    if isinstance(std, Tensor) and model is mean:
        std = ops.reshape(std.astype(_PARTS.get(model.dtype, model.dtype)), model.shape)
    return into(out, _gaussian(model.shape, model.dtype, 0, 1) * std + mean)


def log_normal(
    mean: float | Tensor = 1.0, std: float | Tensor = 2.0, shape: IntsLike | None = None, name: str | None = None
) -> Tensor:
    """Draw numbers whose logarithms are those of `normal`."""
    return ops.exp(normal(mean, std, shape))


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
    return made_in(None, lambda: ops.randint(shape, DType.INT64 if dtype is None else dtype, low, high))


def randint_like(
    x: Tensor, low: int = 0, high: int | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """As `randint`, with the shape and dtype of `x`."""
    return made_in(None, lambda: randint(low, high, shape_of(x)), x).astype(x.dtype if dtype is None else dtype)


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
    return created(lambda: ops.randperm(n, dtype), out, device, requires_grad, pin_memory)


def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """Draw 1 with probability `x`, or `p` if that is given, and 0 otherwise."""
    return ops.bernoulli(x if p is None else ops.full(shape_of(x), p, x.dtype))


def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    """Draw how many of `count` trials succeed, each with probability `prob`."""
    shape = broadcast_shape(shape_of(count), shape_of(prob))
    return ops.binomial(*(ops.broadcast_to(x.astype(DType.FLOAT64), shape) for x in (count, prob)))


def poisson(x: Tensor, name: str | None = None) -> Tensor:
    """Draw from Poisson distributions with the rates `x`. Their gradient is 0."""
    draws = ops.poisson(x)
    return draws if x.stop_gradient else draws + x * 0


def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    """Draw from gamma distributions with the shapes `x` and a scale of 1."""
    return ops.standard_gamma(x)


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


def _unit_draws(count: int, seed: int) -> Tensor:
    """Draw a column from [0, 1). A seed of at least 0 selects a stream of its own."""
    return ops.uniform([count, 1], DType.FLOAT64, 0, 1, larger(seed + 1, 0) & (2**63 - 1))


@method
def top_p_sampling(
    x: Tensor,
    ps: Tensor,
    threshold: Tensor | None = None,
    topp_seed: Tensor | None = None,
    seed: int = -1,
    k: int = 0,
    mode: str = "truncated",
    return_top: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Draw from each row of probabilities, among the likeliest that add up to `ps`. Return probabilities and positions.

    The last of these has only the part that is within `ps` if `mode` is 'truncated', and all of it if 'non-truncated'.
    Any but the likeliest must reach `threshold`. With `return_top`, the `k` likeliest and their positions follow.
    """
    if mode not in ("truncated", "non-truncated"):
        raise invalid(f"mode must be 'truncated' or 'non-truncated', not {mode!r}")
    if len(shape_of(x)) != 2:
        raise invalid(f"the probabilities must be a matrix, not of shape {list(x.shape)}")
    column = [x.shape[0], 1]
    ordered, positions = ops.sort(x.detach(), 1, True)
    weights = ordered.astype(DType.FLOAT64)
    room = ops.reshape(ps, column).astype(DType.FLOAT64) - (ops.cumsum(weights, 1) - weights)
    weights = _fill_where(room <= 0, 0, ops.minimum(weights, room) if mode == "truncated" else weights)
    if threshold is not None:
        weights = _fill_where(ordered < ops.reshape(threshold, column), 0, weights)
    if topp_seed is None:
        draws = _unit_draws(x.shape[0], seed)
    else:
        draws = ops.concat([_unit_draws(1, own) for own in integers(ops.reshape(topp_seed, [x.shape[0]]))], 0)
    bounds = ops.cumsum(weights, 1)
    rank = ops.searchsorted(bounds[:, :-1], draws * bounds[:, -1:], False)
    drawn = ops.take_along_axis(ordered, rank, 1), ops.take_along_axis(positions, rank, 1)
    return (*drawn, *ops.topk(x.detach(), k, 1, True)) if return_top else drawn


def _wide_dtype(x: Tensor) -> DType:
    return DType.FLOAT32 if _tensor(x).dtype in HALVES else x.dtype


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
    require(lam > 0, lambda: invalid(f"the rate is {lam}, and must be above 0"))
    return _filled(x, ops.log1p(-ops.uniform(shape_of(x), x.dtype, 0, 1, 0)) / -lam)


@method
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    """Fill `x` with draws of `log_normal`."""
    return _filled(x, ops.exp(_gaussian(shape_of(x), x.dtype, mean, std)))


@method
def cauchy_(x: Tensor, loc: float | Tensor = 0, scale: float | Tensor = 1, name: str | None = None) -> Tensor:
    """Fill `x` with draws from the Cauchy distribution."""
    # Paddle's stream. The tangent has period 1 here, and the fractions of normal draws are even to 1 part in 10**8.
    turns = ops.gaussian(shape_of(x), _wide_dtype(x), 0, 1, 0) - 0.5
    return _filled(x, ops.tan(turns * math.pi) * scale + loc)


@method
def geometric_(x: Tensor, probs: float | Tensor, name: str | None = None) -> Tensor:
    """Fill `x` with the waiting times for a success of probability `probs`, not rounded up to whole trials."""
    dtype = _wide_dtype(x)
    chance = probs.astype(dtype) if isinstance(probs, Tensor) else ops.full((), probs, dtype)
    require((chance > 0) & (chance <= 1), lambda: invalid("a probability must be above 0 and at most 1"))
    return _filled(x, ops.log(ops.uniform(x.shape, dtype, finfo(dtype).tiny, 1, 0)) / ops.log1p(-chance))


@method
def random_(x: Tensor, from_: int = 0, to: int | None = None, *, generator: None = None) -> Tensor:
    """Fill `x` with whole numbers from `from_` up to `to`. One limit is the upper; the default is what `x` can hold."""
    if generator is not None:
        raise invalid("a generator is not supported; use paddle.seed", NotImplementedError)
    if _tensor(x).dtype in FLOATS:
        largest = round(2 / finfo(x.dtype).eps)
    else:
        largest = min(iinfo(x.dtype).max + 1, 2**63 - 1) if x.dtype in INTEGERS else 2
    low, high = (0, from_ or largest) if to is None else (from_, to)
    if x.dtype not in FLOATS and not (iinfo(x.dtype).min if x.dtype in INTEGERS else 0) <= low <= high <= largest:
        raise invalid(f"{x.dtype} does not hold the numbers from {low} up to {high}")
    return _filled(x, ops.randint(x.shape, DType.INT64, low, high))
