"""Gradient clipping, for an optimizer's `grad_clip`."""

from __future__ import annotations

import math
from collections.abc import Iterable

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.autograd import no_grad
from sampan.tensor.math import _widened

__all__ = ["ClipGradByGlobalNorm", "ClipGradByNorm", "ClipGradByValue"]

_Pairs = list[tuple[Tensor, Tensor]]
_GivenPairs = Iterable[tuple[Tensor, Tensor | None]]


def _needs_clip(param: Tensor) -> bool:
    return getattr(param, "need_clip", True)


def _shrinkage(grads: Iterable[Tensor], limit: float) -> float:
    """Return the factor that brings the joint norm of `grads` within `limit`. It is NaN if the norm is."""
    total = 0.0
    for grad in grads:
        # The sum of squares of halves would overflow.
        total += ops.squared_l2_norm(_widened(grad))._item()
    norm = math.sqrt(total)
    return 1.0 if norm <= max(limit, 0.0) else limit / norm


def _scale_in_place(pairs: _Pairs, scale: float) -> None:
    if scale != 1:
        for param, grad in pairs:
            if _needs_clip(param):
                ops.scale_(grad, scale, 0)


class ClipGradBase:
    """The base of clips. A subclass defines `_dygraph_clip`, or `_clip` to treat each gradient alone."""

    def __call__(self, params_grads: _GivenPairs) -> _Pairs:
        """Return (parameter, clipped gradient) for each pair that has a gradient."""
        with no_grad():
            return self._dygraph_clip(params_grads)

    def _dygraph_clip(self, params_grads: _GivenPairs) -> _Pairs:
        return [
            (param, self._clip(grad) if _needs_clip(param) else grad)
            for param, grad in params_grads
            if grad is not None
        ]

    def _clip(self, grad: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _dygraph_clip")


class ClipGradByValue(ClipGradBase):
    """Limit every element to the range from `min`, by default `-max`, to `max`."""

    def __init__(self, max: float, min: float | None = None) -> None:
        if min is None and not max > 0:
            raise invalid(f"ClipGradByValue: without min, max must be positive, but it is {max}", AssertionError)
        self.max = float(max)
        self.min = -self.max if min is None else float(min)
        if self.min > self.max:
            raise invalid(f"ClipGradByValue: min is {min}, above max, which comes first and is {max}")

    def __str__(self) -> str:
        return f"Clip Gradient By Value, min = {self.min:f}, max={self.max:f}"

    def _clip(self, grad: Tensor) -> Tensor:
        return ops.clip(grad, self.min, self.max)


class ClipGradByNorm(ClipGradBase):
    """Scale down each gradient whose L2 norm is above `clip_norm`."""

    def __init__(self, clip_norm: float) -> None:
        self.clip_norm = float(clip_norm)

    def __str__(self) -> str:
        return f"Gradient Clip By Norm, clip_norm={self.clip_norm:f}"

    def _clip(self, grad: Tensor) -> Tensor:
        return ops.scale(grad, _shrinkage([grad], self.clip_norm), 0)


class ClipGradByGlobalNorm(ClipGradBase):
    """Scale all gradients down alike, in place, if their joint L2 norm is above `clip_norm`.

    Gradients within the limit are never touched, whatever `auto_skip_clip` says.
    """

    def __init__(self, clip_norm: float, group_name: str = "default_group", auto_skip_clip: bool = False) -> None:
        self.clip_norm = float(clip_norm)
        self.group_name = group_name
        self.auto_skip_clip = auto_skip_clip

    def __str__(self) -> str:
        return f"Gradient Clip By GlobalNorm, global_norm={self.clip_norm:f}"

    def _scale(self, pairs: _Pairs) -> float:
        return _shrinkage([grad for param, grad in pairs if _needs_clip(param)], self.clip_norm)

    def _dygraph_clip(self, params_grads: _GivenPairs) -> _Pairs:
        pairs = [(param, grad) for param, grad in params_grads if grad is not None]
        _scale_in_place(pairs, self._scale(pairs))
        return pairs
