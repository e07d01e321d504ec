"""Tables that are made by arranging the elements of other tensors."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._types import INTEGERS
from sampan._types import dtype as DType
from sampan.tensor._arguments import integer, shape_of
from sampan.tensor._define import method
from sampan.tensor._symbolic import require, surely
from sampan.tensor.creation import meshgrid
from sampan.tensor.joining import _pieces, _with_rank
from sampan.tensor.math import _fill_where

__all__ = ["block_diag", "cartesian_prod", "combinations", "multiplex", "shard_index", "vander"]

_MAX_CHOSEN = 64


def _length(x: Tensor, error: type[Exception] = ValueError) -> int:
    if len(shape_of(x)) != 1:
        raise invalid(f"takes a vector, not shape {list(x.shape)}", error)
    return x.shape[0]


@method
def combinations(x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None) -> Tensor:
    """List the ways to choose `r` elements of a vector, one a row, as `itertools.combinations` does."""
    length, gap = _length(x, TypeError), 0 if with_replacement else 1
    if not isinstance(r, int) or r < 0:
        raise invalid(f"r must be an int of at least 0, not {r!r}")
    if r == 0 or surely(length == 0) or surely(r * gap > length):
        return ops.full([0, r] if r else [0], 0, x.dtype)
    count = 1
    for taken in range(min(r, _MAX_CHOSEN)):
        count = count * (length + (r - 1) * (1 - gap) - taken) // (taken + 1)
    if r > _MAX_CHOSEN or surely(count > sys.maxsize):
        raise invalid(f"there are too many ways to choose {r} of {length}, or r is above {_MAX_CHOSEN}")
    # Made first, so that a table that cannot fit is refused before any work is done.
    chosen = ops.full([count, r], 0, DType.INT64)
    positions, found = ops.arange(0, length, 1, DType.INT64), 1
    for column in range(r):
        lowest = chosen[:found, column - 1 : column] + gap if column else chosen[:1, :1]
        rows, following = ops.unbind(
            ops.nonzero((positions >= lowest) & (positions < length - (r - 1 - column) * gap)), 1
        )
        found = rows.shape[0]
        chosen[:found] = chosen[rows]
        chosen[:found, column] = following
    return ops.index_get(x, [chosen], 0)


def cartesian_prod(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    """List the ways to take one element from each vector, one a row. A single vector is returned as it is."""
    vectors = list(_pieces(x))
    if len(vectors) == 1:
        return ops.reshape(vectors[0], [_length(vectors[0])])
    return ops.stack([ops.flatten(grid, 0, -1) for grid in meshgrid(vectors)], 1)


@method
def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    """Lay matrices along the diagonal of a matrix of zeros. A vector is a row."""
    blocks = [_with_rank(item, 2) for item in _pieces(inputs)]
    if not blocks or any(block.ndim > 2 or block.dtype is not blocks[0].dtype for block in blocks):
        given = ", ".join(f"{block.dtype} {list(block.shape)}" for block in blocks)
        raise invalid(f"takes tensors of one dtype and at most two axes, not [{given}]")
    result = ops.full([sum(block.shape[axis] for block in blocks) for axis in (0, 1)], 0, blocks[0].dtype)
    row = column = 0
    for block in blocks:
        height, width = block.shape
        result[row : row + height, column : column + width] = block
        row, column = row + height, column + width
    return result


@method
def vander(x: Tensor, n: int | None = None, increasing: bool = False, name: str | None = None) -> Tensor:
    """Return the powers of a vector from `n - 1` down to 0, or upwards, as columns. By default the result is square."""
    length = _length(x)
    count = length if n is None else integer(n)
    require(count >= 0, lambda: invalid(f"n must be at least 0, not {count}"))
    is_first = ops.arange(0, count, 1, DType.INT64) == 0
    powers = ops.cumprod(_fill_where(is_first, 1, ops.unsqueeze(x, 1)), 1)
    return powers if increasing else ops.assign(powers[:, ::-1])


def _require_column(index: Tensor, count: int) -> None:
    require(
        len(shape_of(index)) >= 2 and index.dtype in INTEGERS and index.shape[-1] == 1,
        lambda: invalid(f"the index must be a column of integers, not {index.dtype} {list(index.shape)}"),
    )
    last = count - 1
    require(
        (index >= 0) & (index.astype(DType.INT64) <= last),
        lambda: invalid(f"an index is outside the range from 0 to {last}"),
    )


@method
def multiplex(inputs: Sequence[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """Take row `i` from the input that `index[i]` names."""
    candidates = ops.stack(inputs, 0)
    _require_column(index, len(candidates))
    rows = index.shape[0]
    return ops.index_get(candidates, [ops.reshape(index, [rows]), ops.arange(0, rows, 1, DType.INT64)], 0)


@method
def shard_index(input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Tensor:
    """Split `index_num` ids into equal shards. Renumber those of one shard from 0, and replace the others."""
    if not 0 <= shard_id < nshards or index_num < 1:
        raise invalid(f"there is no shard {shard_id} among {nshards} shards of {index_num} ids")
    _require_column(input, index_num)
    size = -(-index_num // nshards)
    return _fill_where(input // size != shard_id, ignore_value, input % size)
