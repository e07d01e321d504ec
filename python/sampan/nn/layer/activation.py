"""Activations, as layers. The functions of the same names explain the options."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.framework.dtype import get_default_dtype
from sampan.nn import functional as F
from sampan.nn.initializer import Constant
from sampan.nn.layer._family import synonym
from sampan.nn.layer.layers import Layer, _settings
from sampan.tensor._define import aliases

__all__ = [
    "CELU", "ELU", "GELU", "GLU", "SELU", "Hardshrink", "Hardsigmoid", "Hardswish", "Hardtanh", "LeakyReLU",
    "LogSigmoid", "LogSoftmax", "Maxout", "Mish", "PReLU", "RReLU", "ReLU", "ReLU6", "SiLU", "Sigmoid", "Silu",
    "Softmax", "Softmax2D", "Softplus", "Softshrink", "Softsign", "Swish", "Tanh", "Tanhshrink", "ThresholdedReLU",
]  # fmt: skip


class _Plain(Layer):
    """Applies `_function`, with no options."""

    _function: ClassVar[Callable[..., Tensor]]

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._name = name

    def forward(self, x: Tensor) -> Tensor:
        return type(self)._function(x)

    def extra_repr(self) -> str:
        return _settings(name=self._name)


class _WithOptions(_Plain):
    """Keeps each option as a private attribute, and passes them to `_function` in the order of their giving."""

    def __init__(self, name: str | None, **options: Any) -> None:
        super().__init__(name)
        self._option_names = tuple(f"_{key}" for key in options)
        vars(self).update(zip(self._option_names, options.values(), strict=True))

    @aliases(x="input")
    def forward(self, x: Tensor) -> Tensor:
        return type(self)._function(x, *[getattr(self, key) for key in self._option_names])

    def extra_repr(self) -> str:
        return _settings(*(f"{key[1:]}={getattr(self, key)}" for key in self._option_names), name=self._name)


class ReLU(_Plain):
    """Replaces negative elements with 0."""

    _function = F.relu


class ReLU6(_Plain):
    """Limits elements to the range from 0 to 6."""

    _function = F.relu6


class Sigmoid(_Plain):
    """Squeezes elements into the range from 0 to 1."""

    _function = F.sigmoid


class Hardsigmoid(_Plain):
    """A sigmoid made of three straight pieces."""

    _function = F.hardsigmoid


class LogSigmoid(_Plain):
    """The logarithm of a sigmoid."""

    _function = F.log_sigmoid


class Tanh(_Plain):
    """Squeezes elements into the range from -1 to 1."""

    _function = F.tanh


class Tanhshrink(_Plain):
    """Subtracts from each element its hyperbolic tangent."""

    _function = F.tanhshrink


class Softsign(_Plain):
    """Squeezes elements into the range from -1 to 1, more gently than `Tanh`."""

    _function = F.softsign


class Swish(_Plain):
    """Multiplies each element by its sigmoid."""

    _function = F.swish


class Hardswish(_Plain):
    """Multiplies each element by its hard sigmoid."""

    _function = F.hardswish


class Mish(_Plain):
    """Multiplies each element by the hyperbolic tangent of its softplus."""

    _function = F.mish


class LeakyReLU(_WithOptions):
    """Scales negative elements down."""

    _function = F.leaky_relu

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(name, negative_slope=negative_slope)


class ThresholdedReLU(_WithOptions):
    """Replaces elements up to a threshold with a value."""

    _function = F.thresholded_relu

    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__(name, threshold=threshold, value=value)


class ELU(_WithOptions):
    """Bends negative elements towards `-alpha`."""

    _function = F.elu

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, alpha=alpha)


class CELU(_WithOptions):
    """An `ELU` whose slope is continuous for any `alpha`."""

    _function = F.celu

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, alpha=alpha)


class SELU(_WithOptions):
    """An `ELU` that is scaled to keep the mean 0 and the variance 1."""

    _function = F.selu

    def __init__(
        self, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str | None = None
    ) -> None:
        super().__init__(name, scale=scale, alpha=alpha)


class GELU(_WithOptions):
    """Multiplies each element by the normal distribution function at it."""

    _function = F.gelu

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__(name, approximate=approximate)


class Silu(_WithOptions):
    """Multiplies each element by its sigmoid, in place if asked."""

    _function = F.silu

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__(name, inplace=inplace)


class Softplus(_WithOptions):
    """A smooth `ReLU`."""

    _function = F.softplus

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(name, beta=beta, threshold=threshold)


class Hardtanh(_WithOptions):
    """Limits elements to a range."""

    _function = F.hardtanh

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(name, min=min, max=max)


class Hardshrink(_WithOptions):
    """Replaces small elements with 0."""

    _function = F.hardshrink
    lambd = synonym("_threshold")

    @aliases(threshold="lambd")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, threshold=threshold)


class Softshrink(_WithOptions):
    """Moves elements towards 0."""

    _function = F.softshrink
    lambd = synonym("_threshold")

    @aliases(threshold="lambd")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name, threshold=threshold)


class Softmax(_WithOptions):
    """Turns scores along `axis` into probabilities."""

    _function = F.softmax

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, axis=axis)


class LogSoftmax(_WithOptions):
    """Turns scores along `axis` into the logarithms of probabilities."""

    _function = F.log_softmax

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, axis=axis)


class GLU(_WithOptions):
    """Gates one half of `axis` with the other."""

    _function = F.glu
    dim = synonym("_axis")

    @aliases(axis="dim")
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name, axis=axis)


class Maxout(_WithOptions):
    """Keeps the largest of every `groups` consecutive channels."""

    _function = F.maxout

    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__(name, groups=groups, axis=axis)


class Softmax2D(_Plain):
    """Turns the channels at each pixel into probabilities."""

    def forward(self, x: Tensor) -> Tensor:
        """Return the softmax over the channels of an image, or of a batch of them."""
        if x.ndim not in (3, 4):
            raise invalid(f"Softmax2D: needs 3 or 4 axes, but the shape is {list(x.shape)}", AssertionError)
        return ops.softmax(x, -3)


class PReLU(Layer):
    """Scales negative elements by a learned slope: one for all, or one for each channel."""

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self._num_parameters, self._init, self._weight_attr = num_parameters, init, weight_attr
        self._data_format, self._name = data_format, name
        self._weight = self.create_parameter([num_parameters], weight_attr, default_initializer=Constant(init))

    def forward(self, x: Tensor) -> Tensor:
        """Return `x`, with its negative elements scaled."""
        return F.prelu(x, self._weight, self._data_format)

    def extra_repr(self) -> str:
        """Show the options."""
        options = f"num_parameters={self._num_parameters}, data_format={self._data_format}, init={self._init}"
        return _settings(options, f"dtype={self._dtype}", name=self._name)


class RReLU(_Plain):
    """Scales negative elements by random slopes while training, and by their mean afterwards."""

    def __init__(self, lower: float = 1 / 8, upper: float = 1 / 3, name: str | None = None) -> None:
        super().__init__(name)
        self._lower, self._upper = lower, upper

    def forward(self, x: Tensor) -> Tensor:
        """Return `x`, with its negative elements scaled."""
        return F.rrelu(x, self._lower, self._upper, self.training)

    def extra_repr(self) -> str:
        """Show the options."""
        options = f"lower={self._lower}, upper={self._upper}, training={self.training}, dtype={self._dtype}"
        return _settings(options, name=self._name)


SiLU = Silu
