"""Batch norm over the batches of all ranks."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import differ
from sampan._types import dtype as DType
from sampan.autograd import PyLayer
from sampan.distributed._collectives import all_reduce
from sampan.tensor.math import _widened


class _SumOverRanks(PyLayer):
    """Every rank's loss depends on the sum, so its gradient is such a sum too."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        all_reduce(total := ops.assign(x))
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return _SumOverRanks.apply(grad)


def learn_together(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    epsilon: float,
) -> Tensor:
    """Standardise the channels on axis 1, and update the running statistics. The batches may differ in size."""
    if x.ndim < 2 or differ([x.shape[1]], [running_mean._count]):
        raise invalid(f"SyncBatchNorm: expected {running_mean._count} channels, but the shape is {list(x.shape)}")
    wide, axes, by_channel = _widened(x), [0, *range(2, x.ndim)], [-1, *[1] * (x.ndim - 2)]
    count = ops.full([1], x._count // running_mean._count, DType.FLOAT64)
    totals = _SumOverRanks.apply(ops.concat([wide.sum(axes).astype(DType.FLOAT64), count], 0))
    count = totals[-1].detach()
    mean = (totals[:-1] / count).astype(wide.dtype)
    centred = wide - mean.reshape(by_channel)
    variance = _SumOverRanks.apply(centred.square().sum(axes)) / count.astype(wide.dtype)

    for running, value in ((running_mean, mean), (running_var, variance)):
        ops.copy_(running, running * momentum + value.detach().astype(running.dtype) * (1 - momentum))
    factor = ops.rsqrt(variance + epsilon)
    result = centred * (factor if weight is None else factor * _widened(weight)).reshape(by_channel)
    return (result if bias is None else result + _widened(bias).reshape(by_channel)).astype(x.dtype)
