"""Reductions and scans."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._C import Tensor, ops
from sampan._types import dtype as DType
from sampan.tensor._define import aliases, into, method

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntsLike

__all__ = ["sum"]


def _axes(axis: IntsLike | None) -> IntsLike:
    return () if axis is None else axis


@method
@aliases(x="input", axis="dim")
def sum(
    x: Tensor,
    axis: IntsLike | None = None,
    dtype: DTypeLike | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Add up the elements along `axis`, or all of them. bool and int32 give int64 unless `dtype` is given."""
    if dtype is None and isinstance(x, Tensor) and x.dtype in (DType.BOOL, DType.INT32):
        dtype = DType.INT64
    return into(out, ops.sum(x if dtype is None else x.astype(dtype), _axes(axis), keepdim))
