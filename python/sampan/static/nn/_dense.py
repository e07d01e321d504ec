"""Layers on vectors and ids."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import sampan
from sampan._C import Tensor, ops
from sampan._errors import describe
from sampan._graph.trace import is_symbolic
from sampan.autograd import PyLayer
from sampan.nn import functional as F
from sampan.nn.functional._window import is_channels_last
from sampan.nn.initializer import Constant
from sampan.static.nn._builder import Builder

if TYPE_CHECKING:
    from sampan._typing import DTypeLike


def fc(
    x: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Any = None,
    bias_attr: Any = None,
    activation: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Map the axes of `x` from `num_flatten_dims` on to `size` features. Several inputs each get a weight, and add."""
    inputs: list[Any] = [*x] if isinstance(x, (list, tuple)) and x else [x]
    layer = Builder("fc", name, inputs[0], 1, or_more=True)
    attrs = [*weight_attr] if isinstance(weight_attr, (list, tuple)) else [weight_attr]
    if len(attrs) not in (1, len(inputs)):
        raise layer.invalid(f"there are {len(inputs)} inputs, but {len(attrs)} weight attributes")
    factors = []
    for each, attr in zip(inputs, attrs * (len(inputs) // len(attrs)), strict=True):
        layer.check(each, 1, or_more=True)
        if not -each.ndim <= num_flatten_dims < each.ndim:
            raise layer.invalid(f"num_flatten_dims is {num_flatten_dims}, but the input has {each.ndim} axes")
        features = math.prod(layer.known(*each.shape[num_flatten_dims:]))
        factors.append((ops.flatten(each, num_flatten_dims, -1), layer.weight([features, size], attr)))
    first = F.linear(*factors[0], layer.bias([size], bias_attr))
    return layer.activated(functools.reduce(operator.add, (F.linear(*pair) for pair in factors[1:]), first), activation)


def _look_up(layer: Builder, ids: Tensor, size: Any, padding_idx: int | None, attr: Any, dtype: DTypeLike) -> Tensor:
    if not isinstance(size, (list, tuple)) or len(size) != 2:
        raise layer.invalid(f"size must be the numbers of rows and of columns, not {describe(size)}")
    return F.embedding(ids, layer.weight(size, attr, dtype=dtype), padding_idx)


def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: Any = None,
    dtype: DTypeLike = "float32",
) -> Tensor:
    """Look up ids in a new table of shape `size`, which adds an axis. The table and its gradient are dense."""
    return _look_up(Builder("embedding", None, input, 0, or_more=True), input, size, padding_idx, param_attr, dtype)


def sparse_embedding(
    input: Tensor,
    size: Sequence[int],
    padding_idx: int | None = None,
    is_test: bool = False,
    entry: Any = None,
    table_class: str = "MemorySparseTable",
    param_attr: Any = None,
    dtype: DTypeLike = "float32",
    slot: int | None = None,
) -> Tensor:
    """Do `embedding`, but replace a last axis of length 1. With no parameter server, ids must be below `size[0]`."""
    layer = Builder("sparse_embedding", None, input, 1, or_more=True)
    if entry is not None:
        raise NotImplementedError("(Unimplemented) sparse_embedding: an entry rule needs a parameter server")
    is_column = not is_symbolic(input.shape[-1]) and input.shape[-1] == 1
    return _look_up(layer, input[..., 0] if is_column else input, size, padding_idx, param_attr, dtype)


def bilinear_tensor_product(
    x: Tensor,
    y: Tensor,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
) -> Tensor:
    """Return `size` learned bilinear forms of each pair of rows."""
    layer = Builder("bilinear_tensor_product", name, x)
    layer.check(y, 2)
    weight = layer.weight([size, x.shape[1], y.shape[1]], param_attr)
    return layer.activated(F.bilinear(x, y, weight, layer.bias([1, size], bias_attr)), act)


def prelu(x: Tensor, mode: str, param_attr: Any = None, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Scale negative elements by a learned slope: one for "all", or for each "channel" or "element" of a sample."""
    layer = Builder("prelu", name, x, {"channel": 2, "element": 1}.get(mode, 0), or_more=True)
    if mode == "element":
        return ops.where(x > 0, x, x * layer.weight([1, *x.shape[1:]], param_attr, Constant(0.25)))
    if mode == "all":
        shape = [1]
    elif mode == "channel":
        shape = [1, 1, 1, x.shape[-1]] if is_channels_last(data_format) else [1, x.shape[1], 1, 1]
    else:
        raise layer.invalid(f"mode must be 'all', 'channel' or 'element', not {mode!r}")
    return F.prelu(x, ops.flatten(layer.weight(shape, param_attr, Constant(0.25)), 0, -1), data_format)


class _ShowsAndClicks(PyLayer):
    @staticmethod
    def forward(ctx: Any, x: Tensor, counts: Tensor, keep: bool) -> Tensor:
        ctx.save_for_backward(counts)
        ctx.keep = keep
        if not keep:
            return ops.assign(x[:, 2:])
        shows, clicks = ops.log1p(x[:, :1]), ops.log1p(x[:, 1:2])
        return sampan.concat([shows, clicks - shows, x[:, 2:]], 1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return sampan.concat([ctx.saved_tensor()[0], grad[:, 2:] if ctx.keep else grad], 1), None


def continuous_value_model(input: Tensor, cvm: Tensor, use_cvm: bool = True) -> Tensor:
    """Turn the first two columns, counts of shows and clicks, into the log of the shows and of the rate, or drop them.

    Those columns get `cvm`, the batch's own counts, in place of a gradient.
    """
    layer = Builder("continuous_value_model", None, input)
    layer.check(cvm, 2)
    if input.shape[1] < 2 or cvm.shape[1] != 2:
        raise layer.invalid(f"expected at least 2 columns and 2 counts, not {input.shape[1]} and {cvm.shape[1]}")
    result: Tensor = _ShowsAndClicks.apply(input, cvm.detach().astype(input.dtype), use_cvm)
    return result


def _noise(layer: Builder, sampler: str, classes: int, custom: Any) -> Tensor:
    """Return how likely each class is to be drawn."""
    if sampler == "uniform":
        return sampan.full([classes], 1 / classes, "float64")
    if sampler == "log_uniform":
        return ops.log1p(1 / sampan.arange(1, classes + 1, dtype="float64")) / math.log1p(classes)
    if sampler != "custom_dist":
        raise layer.invalid(f"sampler must be 'uniform', 'log_uniform' or 'custom_dist', not {sampler!r}")
    chances = [] if custom is None else [*map(float, custom)]
    if len(chances) != classes or min(chances) < 0 or not math.isclose(math.fsum(chances), 1, abs_tol=1e-3):
        raise layer.invalid(f"custom_dist must be {classes} probabilities that sum to 1, not {describe(custom)}")
    return sampan.to_tensor(chances, "float64")


def nce(
    input: Tensor,
    label: Tensor,
    num_total_classes: int,
    sample_weight: Tensor | None = None,
    param_attr: Any = None,
    bias_attr: Any = None,
    num_neg_samples: int | None = None,
    name: str | None = None,
    sampler: str = "uniform",
    custom_dist: Any = None,
    seed: int = 0,
    is_sparse: bool = False,
) -> Tensor:
    """Return, in a column, each row's loss in telling its labels from `num_neg_samples` (10) classes drawn as noise."""
    layer = Builder("nce", name, input)
    layer.check(label, 2)
    draws = 10 if num_neg_samples is None else num_neg_samples
    if min(num_total_classes, draws) < 1:
        raise layer.invalid(f"cannot draw {draws} samples from {num_total_classes} classes")
    chances = _noise(layer, sampler, num_total_classes, custom_dist)
    weight = layer.weight([num_total_classes, input.shape[1]], param_attr)
    bias = layer.bias([num_total_classes, 1], bias_attr)
    expected = (chances * draws).astype(input.dtype)[:, None]

    def log_odds(ids: Tensor) -> Tensor:
        """Compare the model's chance of each class with the noise's."""
        logits = F.embedding(ids, weight) @ input[:, :, None]
        logits = logits if bias is None else logits + F.embedding(ids, bias)
        return F.log_sigmoid(logits) - ops.log(F.embedding(ids, expected))

    bounds = ops.cumsum(chances, 0)
    points = sampan.uniform([input.shape[0], draws], "float64", 0.0, 1.0, seed) * bounds[-1]
    noise = sampan.searchsorted(bounds, points, right=True)
    loss = ops.sum(F.softplus(-log_odds(label)), [1], False) + ops.sum(F.softplus(log_odds(noise)), [1], False)
    return (loss if sample_weight is None else loss * ops.reshape(sample_weight, [-1, 1])) / (draws + 1)
