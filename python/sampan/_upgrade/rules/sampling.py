"""Random numbers."""

import paddle

from .creation import batch_shape_like, finished, length_of
from .marks import report, rule


def unseeded(x, seed):
    """Return random numbers that came from the global generator, whatever the seed."""
    if seed:
        report(
            "an op with a seed of its own drew the same numbers on every call, and no longer does",
            "call paddle.seed() once for a repeatable run, or draw the tensor once and keep it",
        )
    return x


@rule("layers.uniform_random")
def uniform_random(shape, dtype="float32", min=-1.0, max=1.0, seed=0):
    """Draw from a uniform distribution."""
    return paddle.uniform(shape, dtype, min, max, seed=seed)


@rule("layers.uniform_random_batch_size_like")
def uniform_random_batch_size_like(
    input, shape, dtype="float32", input_dim_idx=0, output_dim_idx=0, min=-1.0, max=1.0, seed=0
):
    """Draw from a uniform distribution. One length is taken from `input`."""
    return uniform_random(batch_shape_like(input, shape, input_dim_idx, output_dim_idx), dtype, min, max, seed)


@rule("layers.gaussian_random")
def gaussian_random(shape, mean=0.0, std=1.0, seed=0, dtype="float32"):
    """Draw from a normal distribution."""
    if dtype == "float32":
        return unseeded(paddle.normal(mean, std, shape), seed)
    return unseeded(paddle.normal(mean, std, shape).astype(dtype), seed)


@rule("layers.gaussian_random_batch_size_like")
def gaussian_random_batch_size_like(
    input, shape, input_dim_idx=0, output_dim_idx=0, mean=0.0, std=1.0, seed=0, dtype="float32"
):
    """Draw from a normal distribution. One length is taken from `input`."""
    return gaussian_random(batch_shape_like(input, shape, input_dim_idx, output_dim_idx), mean, std, seed, dtype)


@rule("layers.randn")
def randn(shape, out=None, dtype=None, device=None, stop_gradient=True, name=None):
    """Draw from the standard normal distribution."""
    del device  # It does not change the distribution.
    return finished(paddle.randn(shape, dtype=dtype), out, stop_gradient)


@rule("layers.randint")
def randint(low, high=None, shape=None, out=None, dtype=None, device=None, stop_gradient=False, seed=0, name=None):
    """Draw integers from `low` up to `high`, or from 0 up to `low`."""
    del device, stop_gradient  # Integers have no gradient.
    return finished(unseeded(paddle.randint(low, high, [1] if shape is None else shape, dtype=dtype), seed), out, True)


@rule("layers.randperm")
def randperm(n, out=None, dtype="int64", device=None, stop_gradient=True, seed=0):
    """Shuffle the integers below `n`."""
    del device, stop_gradient  # Integers have no gradient.
    return finished(unseeded(paddle.randperm(n, dtype=dtype), seed), out, True)


@rule("layers.sampling_id")
def sampling_id(x, min=0.0, max=1.0, seed=0, dtype="float32"):
    """Draw a column's number for each row of probabilities."""
    del dtype  # The ids were int64 whatever it said.
    draws = paddle.uniform([length_of(x, 0), 1], x.dtype, min, max, seed)
    return paddle.sum((paddle.cumsum(x, 1)[:, :-1] <= draws).astype("int64"), axis=1)


@rule("layers.random_crop")
def random_crop(x, shape, seed=None):
    """Cut a block of this shape out of the last axes, at a random place for each item along the others."""
    kept = x.ndim - len(shape)
    for axis, length in enumerate(shape, kept):
        items = [length_of(x, each) for each in range(kept)] + [1] * len(shape)
        positions = paddle.arange(length).reshape([length] + [1] * (x.ndim - axis - 1))
        positions = positions + paddle.randint(0, x.shape[axis] - length + 1, items)
        wanted = [length if each == axis else length_of(x, each) for each in range(x.ndim)]
        x = paddle.take_along_axis(x, paddle.expand(positions, wanted), axis, broadcast=False)
    return unseeded(x, seed)
