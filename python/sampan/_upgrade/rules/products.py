"""Products of matrices and vectors, and norms."""

import math

import paddle
import paddle.nn.functional as F

from .marks import rule

RULES = {
    "layers.bmm(x, y, name=None)": "paddle.bmm(x, y)",
    "layers.addmm(input, x, y, alpha=1.0, beta=1.0, name=None)": "paddle.addmm(input, x, y, beta=beta, alpha=alpha)",
    "layers.dot(x, y, name=None)": "paddle.sum(x * y, axis=-1, keepdim=True)",
    "layers.kron(x, y, out=None, name=None)": "stored(paddle.kron(x, y), out)",
}


@rule("layers.matmul")
def matmul(x, y, transpose_x=False, transpose_y=False, alpha=1.0, name=None):
    """Multiply matrices, and scale the product."""
    return paddle.matmul(x, y, transpose_x=transpose_x, transpose_y=transpose_y) * alpha


@rule("layers.mul")
def mul(x, y, x_num_col_dims=1, y_num_col_dims=1, name=None):
    """Multiply two tensors as matrices, whose rows are numbered by that many leading axes."""
    product = paddle.matmul(paddle.flatten(x, x_num_col_dims), flatten_to_matrix(y, y_num_col_dims))
    columns = list(y.shape[y_num_col_dims:])
    return product if len(columns) == 1 else paddle.reshape(product, [0] * x_num_col_dims + columns)


@rule("layers.flatten")
def flatten_to_matrix(x, axis=1, name=None):
    """Make a matrix, whose rows are numbered by the axes before `axis`."""
    if axis == 1:
        return paddle.flatten(x, 1)
    if axis == 0:
        return paddle.flatten(x).unsqueeze(0)
    if axis == x.ndim:
        return paddle.flatten(x).unsqueeze(1)
    return paddle.flatten(paddle.flatten(x, axis), 0, axis - 1)


@rule("layers.cross")
def cross(input, other, dim=None):
    """Return cross products, by default along the first axis of length 3."""
    return paddle.cross(input, other) if dim is None else paddle.cross(input, other, axis=dim)


@rule("layers.cos_sim")
def cos_sim(X, Y):
    """Return a column with the cosine between the rows of `X` and those of `Y`, or its only one."""
    return F.cosine_similarity(paddle.flatten(X, 1), paddle.flatten(Y, 1), eps=0.0).unsqueeze(1)


@rule("layers.l2_normalize")
def l2_normalize(x, axis, epsilon=1e-12, name=None):
    """Divide by the L2 norm along an axis. `epsilon` is added under the root."""
    if epsilon == 1e-12:
        return F.normalize(x, axis=axis, epsilon=1e-6)
    return x * paddle.rsqrt(paddle.sum(x * x, axis=axis, keepdim=True) + epsilon)


@rule("layers.fsp_matrix")
def fsp_matrix(x, y):
    """Return the mean product of each channel of `x` with each channel of `y`."""
    return paddle.matmul(paddle.flatten(x, 2), paddle.flatten(y, 2), transpose_y=True) / math.prod(x.shape[2:])
