"""New tensors, copies and casts."""

import paddle
import paddle.nn.functional as F

from .elementwise import stored
from .marks import rule

RULES = {
    "layers.fill_constant(shape, dtype, value, force_cpu=False, out=None)": (
        "stored(paddle.full(shape, value, dtype), out)"
    ),
    "layers.ones(shape, dtype, force_cpu=False)": "paddle.ones(shape, dtype)",
    "layers.zeros(shape, dtype, force_cpu=False)": "paddle.zeros(shape, dtype)",
    "layers.ones_like(x, out=None)": "stored(paddle.ones_like(x), out)",
    "layers.zeros_like(x, out=None)": "stored(paddle.zeros_like(x), out)",
    "layers.linspace(start, stop, num, dtype)": "paddle.linspace(start, stop, num, dtype)",
    "layers.diag(diagonal)": "paddle.diag(paddle.assign(diagonal))",
    "layers.diag_embed(input, offset=0, dim1=-2, dim2=-1)": (
        "paddle.diag_embed(input, offset=offset, dim1=dim1, dim2=dim2)"
    ),
    "layers.tril(input, diagonal=0, name=None)": "paddle.tril(input, diagonal=diagonal)",
    "layers.triu(input, diagonal=0, name=None)": "paddle.triu(input, diagonal=diagonal)",
    "layers.meshgrid(input, name=None)": "paddle.meshgrid(input)",
    "layers.assign(input, output=None)": "paddle.assign(input, output=output)",
    "layers.cast(x, dtype)": "paddle.cast(x, dtype)",
    "layers.shape(input)": "paddle.shape(input).astype('int32')",
    "layers.sequence_mask(x, maxlen=None, dtype='int64', name=None)": "F.sequence_mask(x, maxlen=maxlen, dtype=dtype)",
}


@rule("layers.rank", scalar=True)
def rank(input):
    """Return the number of axes."""
    return paddle.rank(input)


@rule("layers.size", scalar=True)
def size(input):
    """Return the number of elements."""
    return paddle.numel(input)


def length_of(x, axis):
    """Return the length of an axis: as a number if it is known by now, and else as a tensor."""
    return x.shape[axis] if x.shape[axis] >= 0 else paddle.shape(x)[axis]


def batch_shape_like(input, shape, input_dim_idx, output_dim_idx):
    """Return `shape` with one length taken from `input`."""
    return [*shape[:output_dim_idx], paddle.shape(input)[input_dim_idx], *shape[output_dim_idx + 1 :]]


@rule("layers.fill_constant_batch_size_like")
def fill_constant_batch_size_like(input, shape, dtype, value, input_dim_idx=0, output_dim_idx=0, force_cpu=False):
    """Fill a tensor, one of whose lengths is taken from `input`."""
    return paddle.full(batch_shape_like(input, shape, input_dim_idx, output_dim_idx), value, dtype)


def finished(x, out, stop_gradient):
    """Return a new tensor, or `out` with its value, with the given `stop_gradient`."""
    if out is None and stop_gradient:
        return x
    x = stored(x, out)
    x.stop_gradient = stop_gradient
    return x


@rule("layers.full")
def full(shape, fill_value, out=None, dtype=None, device=None, stop_gradient=True, name=None):
    """Fill a tensor, by default of float32."""
    del device  # It does not change the values.
    return finished(paddle.full(shape, fill_value, "float32" if dtype is None else dtype), out, stop_gradient)


@rule("layers.full_like")
def full_like(input, fill_value, out=None, dtype=None, device=None, stop_gradient=True, name=None):
    """Fill a tensor of the shape of another."""
    del device  # It does not change the values.
    return finished(paddle.full_like(input, fill_value, dtype=dtype), out, stop_gradient)


@rule("layers.arange")
def arange(start, end, step=1, dtype=None, name=None):
    """Count from `start` to `end`, by default in float32."""
    return paddle.arange(start, end, step, "float32" if dtype is None else dtype)


@rule("layers.eye")
def eye(num_rows, num_columns=None, batch_shape=None, dtype="float32"):
    """Return an identity matrix, or a batch of them."""
    matrix = paddle.eye(num_rows, num_columns=num_columns, dtype=dtype)
    return matrix if batch_shape is None else paddle.tile(matrix, [*batch_shape, 1, 1])


@rule("one_hot")
def one_hot(input, depth, allow_out_of_range=False):
    """Append an axis that is 1 at each id. An id that is allowed to be out of range gets only zeros."""
    if allow_out_of_range:
        return (input.unsqueeze(-1) == paddle.arange(depth, dtype=input.dtype)).astype("float32")
    return F.one_hot(input, depth)


@rule("layers.one_hot")
def one_hot_of_column(input, depth, allow_out_of_range=False):
    """Replace the last axis, of length 1, with one that is 1 at each id."""
    return one_hot(paddle.squeeze(input, -1), depth, allow_out_of_range)


@rule("layers.range")
def count_up(start, end, step, dtype):
    """Count from `start` to `end`."""
    return paddle.arange(start, end, step, dtype)
