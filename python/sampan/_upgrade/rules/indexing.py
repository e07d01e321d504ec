"""Slices, gathers and scatters."""

import paddle

from .creation import length_of
from .elementwise import detached
from .marks import rule

RULES = {
    "layers.strided_slice(input, axes, starts, ends, strides)": (
        "paddle.strided_slice(input, axes, starts, ends, strides)"
    ),
    "layers.gather_nd(input, index, name=None)": "paddle.gather_nd(input, index)",
    "layers.gather_tree(ids, parents)": "F.gather_tree(ids, parents)",
    "layers.index_select(input, index, dim=0)": "paddle.index_select(input, index, axis=dim)",
    "layers.index_sample(x, index)": "paddle.index_sample(x, index)",
    "layers.scatter(input, index, updates, name=None, overwrite=True)": (
        "paddle.scatter(input, index, updates, overwrite=overwrite)"
    ),
    "layers.scatter_nd(index, updates, shape, name=None)": "paddle.scatter_nd(index, updates, shape)",
    "layers.scatter_nd_add(ref, index, updates, name=None)": "paddle.scatter_nd_add(ref, index, updates)",
    "layers.multiplex(inputs, index)": "paddle.multiplex(inputs, index)",
    "layers.crop_tensor(x, shape=None, offsets=None, name=None)": "paddle.crop(x, shape=shape, offsets=offsets)",
    "layers.shard_index(input, index_num, nshards, shard_id, ignore_value=-1)": (
        "paddle.shard_index(input, index_num, nshards, shard_id, ignore_value=ignore_value)"
    ),
}


@rule("layers.gather")
def gather(input, index, overwrite=True):
    """Pick rows. With `overwrite`, a row that is picked several times gets only the last one's gradient."""
    if not overwrite or input.stop_gradient:
        return paddle.gather(input, index)
    index = paddle.flatten(index)
    rows, turns = paddle.gather(input, index), paddle.cumsum(paddle.ones_like(index), 0)
    last = paddle.scatter(paddle.zeros([length_of(input, 0)], turns.dtype), index, turns)
    is_last = paddle.reshape(paddle.gather(last, index) == turns, [-1] + [1] * (input.ndim - 1))
    return paddle.where(is_last, rows, detached(rows))


@rule("layers.crop")
def crop(x, shape=None, offsets=None, name=None):
    """Cut out a block, of a given shape or of the shape of a given tensor."""
    return paddle.crop(x, shape=shape if isinstance(shape, (list, tuple)) else shape.shape, offsets=offsets)


@rule("layers.slice")
def slice_axes(input, axes, starts, ends):
    """Take a range of each of some axes."""
    return paddle.slice(input, axes, starts, ends)
