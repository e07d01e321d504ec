"""The initializers as functions, in PyTorch's style. Each overwrites a tensor, unseen by the tape."""

from __future__ import annotations

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.nn import initializer
from sampan.nn.initializer import calculate_gain

__all__ = [
    "calculate_gain", "constant_", "dirac_", "eye_", "kaiming_normal_", "kaiming_uniform_", "normal_", "ones_",
    "orthogonal_", "trunc_normal_", "uniform_", "xavier_normal_", "xavier_uniform_", "zeros_",
]  # fmt: skip


def _calculate_fan_in_and_fan_out(var: Tensor) -> tuple[int, int]:
    return initializer._fans(var.shape)


def constant_(tensor: Tensor, val: float) -> None:
    """Fill with `val`."""
    initializer.Constant(val)(tensor)


def zeros_(tensor: Tensor) -> None:
    """Fill with 0."""
    constant_(tensor, 0)


def ones_(tensor: Tensor) -> None:
    """Fill with 1."""
    constant_(tensor, 1)


def eye_(tensor: Tensor) -> None:
    """Give a matrix ones on its diagonal and zeros elsewhere."""
    if tensor.ndim != 2:
        raise invalid(f"eye_: needs a matrix, but the shape is {list(tensor.shape)}", AssertionError)
    zeros_(tensor)
    ones_(ops.diagonal(tensor.detach(), 0, 0, 1))


def dirac_(tensor: Tensor, groups: int = 1) -> None:
    """Make a convolution's kernel pass on its input channels."""
    initializer.Dirac(groups)(tensor)


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> None:
    """Draw evenly from `a` up to `b`."""
    initializer.Uniform(a, b)(tensor)


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> None:
    """Draw from a normal distribution."""
    initializer.Normal(mean, std)(tensor)


def trunc_normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0) -> None:
    """Draw from the part of a normal distribution between the values `a` and `b`."""
    initializer.TruncatedNormal(mean, std, a, b)(tensor)


def orthogonal_(tensor: Tensor, gain: float = 1) -> None:
    """Draw an orthogonal matrix, times `gain`."""
    initializer.Orthogonal(gain)(tensor)


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> None:
    """Draw evenly, with variance `gain ** 2 * 2 / (fan_in + fan_out)`."""
    initializer.XavierUniform(fan_in, fan_out, gain)(tensor)


def xavier_normal_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> None:
    """Draw normally, with variance `gain ** 2 * 2 / (fan_in + fan_out)`."""
    initializer.XavierNormal(fan_in, fan_out, gain)(tensor)


def kaiming_uniform_(tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> None:
    """Draw evenly, with variance `gain ** 2 / fan`. `a` is leaky_relu's slope."""
    initializer.KaimingUniform(None, a, nonlinearity, mode)(tensor)


def kaiming_normal_(tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu") -> None:
    """Draw normally, with variance `gain ** 2 / fan`. `a` is leaky_relu's slope."""
    initializer.KaimingNormal(None, a, nonlinearity, mode)(tensor)
