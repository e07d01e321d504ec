"""Weights that are computed from other parameters before each call of their layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from sampan._C import Tensor, ops
from sampan._compat.base import dygraph_only
from sampan._errors import invalid
from sampan.framework.mode import untraced
from sampan.framework.parameter import _initialize
from sampan.nn.functional.norm import _as_matrix, _largest_singular_value, normalize
from sampan.nn.initializer import Normal
from sampan.nn.layer.common import Linear
from sampan.nn.layer.conv import _ConvTranspose
from sampan.nn.layer.layers import Layer
from sampan.tensor._arguments import axis_of

L = TypeVar("L", bound=Layer)


class _Hook:
    def __init__(self, name: str) -> None:
        self.name = name

    def __call__(self, layer: Layer, inputs: Any) -> None:
        setattr(layer, self.name, self.compute_weight(layer))

    def compute_weight(self, layer: Layer) -> Tensor:
        raise NotImplementedError

    @classmethod
    def key_in(cls, layer: Layer, name: str) -> int | None:
        hooks = layer._forward_pre_hooks.items()
        return next((key for key, hook in hooks if isinstance(hook, cls) and hook.name == name), None)

    @classmethod
    def parameter_of(cls, layer: Layer, name: str) -> Tensor:
        if cls.key_in(layer, name) is not None:
            raise invalid(f"the parameter {name!r} already has a {cls.__name__}", RuntimeError)
        if (parameter := layer._parameters.get(name)) is None:
            raise invalid(f"{type(layer).__name__} has no parameter {name!r}", KeyError)
        return parameter


class WeightNorm(_Hook):
    """Computes a weight from its direction `v` and its lengths `g`."""

    def __init__(self, name: str, dim: int) -> None:
        super().__init__(name)
        self.dim = dim

    def norms(self, v: Tensor) -> Tensor:
        """Return the norm of each slice along `dim`, shaped to broadcast, or for -1 that of the whole."""
        axes = [axis for axis in range(v.ndim) if axis != self.dim]
        return ops.sqrt((ops.sum(ops.square(v), axes, True) if axes else ops.square(v)) + 1e-12)

    def compute_weight(self, layer: Layer) -> Tensor:
        """Return `g * v / norm(v)`."""
        g, v = getattr(layer, f"{self.name}_g"), getattr(layer, f"{self.name}_v")
        norms = self.norms(v)
        return v * (ops.reshape(g, norms.shape) / norms)


class SpectralNorm(_Hook):
    """Divides a weight by an estimate of its largest singular value, which each call in training improves."""

    def __init__(self, name: str, n_power_iterations: int, dim: int, eps: float) -> None:
        super().__init__(name)
        self.n_power_iterations, self.dim, self.eps = n_power_iterations, dim, eps

    def compute_weight(self, layer: Layer) -> Tensor:
        """Return the original weight, scaled."""
        weight, kept_u, kept_v = (getattr(layer, f"{self.name}_{part}") for part in ("orig", "u", "v"))
        steps = self.n_power_iterations if layer.training else 0
        # Copies, because a second call changes the vectors before the first one's backward pass.
        vectors = ops.assign(kept_u), ops.assign(kept_v)
        largest, u, v = _largest_singular_value(_as_matrix(weight, self.dim), *vectors, steps, self.eps)
        ops.copy_(kept_u, u)
        ops.copy_(kept_v, v)
        return weight / largest


def _add_parameter(layer: Layer, name: str, value: Callable[[], Tensor]) -> None:
    with untraced():
        like = value()
    # The default initializer runs first, so that a seed gives Paddle's weights to the layers that follow.
    parameter = layer.create_parameter(like.shape, dtype=like.dtype)
    _initialize(parameter, lambda new: ops.copy_(new, value()))
    layer.add_parameter(name, parameter)


def weight_norm(layer: L, name: str = "weight", dim: int | None = 0) -> L:
    """Train the parameter `name` as a direction `name_v` and a length `name_g` for each slice along `dim`.

    With None or -1 for `dim`, the whole has one length.
    """
    weight = WeightNorm.parameter_of(layer, name)
    hook = WeightNorm(name, -1 if dim is None or dim == -1 else axis_of(dim, weight.shape, AssertionError))
    delattr(layer, name)
    _add_parameter(layer, f"{name}_v", weight.detach)
    _add_parameter(layer, f"{name}_g", lambda: ops.reshape(hook.norms(weight.detach()), () if hook.dim == -1 else [-1]))
    hook(layer, ())
    layer.register_forward_pre_hook(hook)
    return layer


@dygraph_only
def remove_weight_norm(layer: L, name: str = "weight") -> L:
    """Undo `weight_norm`, keeping the weight's present values."""
    if (key := WeightNorm.key_in(layer, name)) is None:
        raise invalid(f"remove_weight_norm: weight_norm of {name!r} not found in {type(layer).__name__}")
    hook: Any = layer._forward_pre_hooks.pop(key)
    weight = hook.compute_weight(layer)
    for suffix in ("", "_g", "_v"):
        delattr(layer, name + suffix)
    _add_parameter(layer, name, weight.detach)
    return layer


def spectral_norm(
    layer: L, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> L:
    """Train the parameter `name` as `name_orig`, and use it divided by its largest singular value.

    The rows of the matrix lie along `dim`, by default the axis of the layer's outputs.
    """
    if n_power_iterations < 1:
        raise invalid(f"spectral_norm: n_power_iterations must be positive, not {n_power_iterations}")
    weight = SpectralNorm.parameter_of(layer, name)
    axis = axis_of(int(isinstance(layer, (_ConvTranspose, Linear))) if dim is None else dim, weight.shape)
    delattr(layer, name)
    layer.add_parameter(f"{name}_orig", weight)  # type: ignore[arg-type]
    setattr(layer, name, ops.assign(weight))
    for part, length in zip("uv", _as_matrix(weight.detach(), axis).shape, strict=True):
        # As in `_add_parameter`, the first draw only keeps the random stream in step.
        Normal()(vector := layer.create_parameter([length], dtype=weight.dtype))
        _initialize(vector, lambda new: ops.copy_(new, normalize(new.detach(), 2, 0, eps)))
        layer.register_buffer(f"{name}_{part}", vector.detach())
    layer.register_forward_pre_hook(SpectralNorm(name, n_power_iterations, axis, eps))
    return layer
