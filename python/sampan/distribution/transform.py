"""Maps of random variables, with their inverses and Jacobians."""

from __future__ import annotations

import enum
import math
from collections.abc import Sequence
from typing import Any

import sampan
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.distribution import constraint, variable
from sampan.distribution._common import Shape, check, expanded, joint_shape, like, sum_last
from sampan.nn import functional as F

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "ChainTransform",
    "ExpTransform",
    "IndependentTransform",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "StackTransform",
    "StickBreakingTransform",
    "TanhTransform",
    "Transform",
]


class Type(enum.Enum):
    """The kinds of map."""

    BIJECTION = "bijection"
    INJECTION = "injection"
    SURJECTION = "surjection"
    OTHER = "other"

    @classmethod
    def is_injective(cls, _type: Type) -> bool:
        """Tell whether a map of this kind keeps different values apart."""
        return _type in (cls.BIJECTION, cls.INJECTION)


class Transform:
    """A map. Subclasses define `_forward`, `_inverse`, and `_forward_log_det_jacobian` or its inverse's."""

    _type = Type.INJECTION
    _domain: variable.Variable = variable.real
    _codomain: variable.Variable = variable.real

    def _is_injective(self) -> bool:
        return Type.is_injective(self._type)

    def __call__(self, input: Any) -> Any:
        """Map a tensor or a distribution, or chain this transform with one that is to follow it."""
        if isinstance(input, sampan.distribution.Distribution):
            return sampan.distribution.TransformedDistribution(input, [self])
        return ChainTransform([self, input]) if isinstance(input, Transform) else self.forward(input)

    def _checked(self, x: Tensor, domain: variable.Variable) -> Tensor:
        check(self, "the argument", x, Tensor)
        if x.ndim < domain.event_rank:
            raise invalid(f"{type(self).__name__}: needs {domain.event_rank} axes, but the shape is {list(x.shape)}")
        return x

    def forward(self, x: Tensor) -> Tensor:
        """Map `x`."""
        return self._forward(self._checked(x, self._domain))

    def inverse(self, y: Tensor) -> Any:
        """Return what maps to `y`."""
        return self._inverse(self._checked(y, self._codomain))

    def forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        """Return the logarithm of the factor by which the map stretches volumes at `x`."""
        self._checked(x, self._domain)
        if not self._is_injective():
            raise NotImplementedError(f"{type(self).__name__} has no Jacobian determinant, as it is not injective")
        if hasattr(self, "_forward_log_det_jacobian"):
            return self._forward_log_det_jacobian(x)
        if hasattr(self, "_inverse_log_det_jacobian"):
            return -self._inverse_log_det_jacobian(self.forward(x))
        raise NotImplementedError(f"{type(self).__name__} must define _forward_log_det_jacobian or its inverse's")

    def inverse_log_det_jacobian(self, y: Tensor) -> Any:
        """Return the logarithm of the factor by which the inverse stretches volumes at `y`."""
        if hasattr(self, "_inverse_log_det_jacobian"):
            return self._inverse_log_det_jacobian(self._checked(y, self._codomain))
        return -self.forward_log_det_jacobian(self.inverse(y))

    def _summed_log_det(self, x: Tensor, event_rank: int) -> Tensor:
        """Do `forward_log_det_jacobian` for values of `event_rank` axes, which may be more than the map takes."""
        log_det = self.forward_log_det_jacobian(x)
        # A stack counts its own axis as part of a value, but does not sum over it.
        own = min(self._domain.event_rank, max(x.ndim - log_det.ndim, 0))
        if event_rank > own:
            # A Jacobian that is the same everywhere still counts once for each element.
            log_det = expanded(log_det, joint_shape(log_det.shape, x.shape[: x.ndim - own]))
        return sum_last(log_det, event_rank - own)

    def forward_shape(self, shape: Shape) -> Shape:
        """Return the shape that `forward` gives."""
        check(self, "shape", shape, Sequence)
        return self._forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        """Return the shape that `inverse` gives."""
        check(self, "shape", shape, Sequence)
        return self._inverse_shape(shape)

    def _forward(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} must define _forward")

    def _inverse(self, y: Tensor) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define _inverse")

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._unchanged(shape, self._domain)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._unchanged(shape, self._codomain)

    def _unchanged(self, shape: Shape, domain: variable.Variable) -> Shape:
        if len(shape) < domain.event_rank:
            raise invalid(f"{type(self).__name__}: needs {domain.event_rank} axes, but the shape is {list(shape)}")
        return shape


class AbsTransform(Transform):
    """The absolute value. Its inverse is the pair `(-y, y)`."""

    _type, _codomain = Type.SURJECTION, variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return -y, y

    def _inverse_log_det_jacobian(self, y: Tensor) -> tuple[Tensor, Tensor]:
        return like(y, 0), like(y, 0)


class AffineTransform(Transform):
    """`loc + scale * x`."""

    _type = Type.BIJECTION

    def __init__(self, loc: Tensor, scale: Tensor) -> None:
        check(self, "loc", loc, Tensor)
        check(self, "scale", scale, Tensor)
        self.loc, self.scale = loc, scale

    def _forward(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self.scale.abs().log()

    def _forward_shape(self, shape: Shape) -> Shape:
        return joint_shape(shape, self.loc.shape, self.scale.shape)

    _inverse_shape = _forward_shape


class ExpTransform(Transform):
    """The exponential."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def _forward(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return x


class PowerTransform(Transform):
    """`x ** power`."""

    _type, _codomain = Type.BIJECTION, variable.positive

    def __init__(self, power: Tensor) -> None:
        check(self, "power", power, Tensor)
        self.power = power

    def _forward(self, x: Tensor) -> Tensor:
        return x**self.power

    def _inverse(self, y: Tensor) -> Tensor:
        return y ** (1 / self.power)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return (self.power * x ** (self.power - 1)).abs().log()

    def _forward_shape(self, shape: Shape) -> Shape:
        return joint_shape(shape, self.power.shape)

    _inverse_shape = _forward_shape


class SigmoidTransform(Transform):
    """The logistic function."""

    _codomain = variable.Variable(False, 0, constraint.Range(0.0, 1.0))

    def _forward(self, x: Tensor) -> Tensor:
        return x.sigmoid()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log() - (-y).log1p()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return -F.softplus(-x) - F.softplus(x)


class TanhTransform(Transform):
    """The hyperbolic tangent."""

    _type, _codomain = Type.BIJECTION, variable.Variable(False, 0, constraint.Range(-1.0, 1.0))

    def _forward(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        # Not log(1 - tanh(x) ** 2), which is infinite once tanh rounds to 1.
        return 2 * (math.log(2) - x - F.softplus(-2 * x))


class SoftmaxTransform(Transform):
    """The softmax of the last axis. Its inverse is the logarithm."""

    _type = Type.OTHER
    _domain, _codomain = variable.Independent(variable.real, 1), variable.Variable(False, 1, constraint.simplex)

    def _forward(self, x: Tensor) -> Tensor:
        return ops.softmax(x, -1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


class StickBreakingTransform(Transform):
    """Maps `n` numbers to `n + 1` probabilities: each number breaks off a share of what is left."""

    _type = Type.BIJECTION
    _domain, _codomain = SoftmaxTransform._domain, SoftmaxTransform._codomain

    @staticmethod
    def _centres(x: Tensor) -> Tensor:
        """Return the shifts by which zeros give equal probabilities."""
        return ops.arange(x.shape[-1], 0, -1, x.dtype).log()

    def _forward(self, x: Tensor) -> Tensor:
        logits, one = x - self._centres(x), ops.full([*x.shape[:-1], 1], 1, x.dtype)
        return ops.concat([logits.sigmoid(), one], -1) * ops.concat([one, (-logits).sigmoid().cumprod(-1)], -1)

    def _inverse(self, y: Tensor) -> Tensor:
        pieces = y[..., :-1]
        return pieces.log() - (1 - pieces.cumsum(-1)).log() + self._centres(pieces)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return (self._forward(x)[..., :-1].log() - F.softplus(x - self._centres(x))).sum(-1)

    def _forward_shape(self, shape: Shape) -> Shape:
        return (*super()._forward_shape(shape)[:-1], shape[-1] + 1)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return (*super()._inverse_shape(shape)[:-1], shape[-1] - 1)


class ReshapeTransform(Transform):
    """Gives each value another shape."""

    _type = Type.BIJECTION

    def __init__(self, in_event_shape: Shape, out_event_shape: Shape) -> None:
        check(self, "in_event_shape", in_event_shape, Sequence)
        check(self, "out_event_shape", out_event_shape, Sequence)
        if math.prod(in_event_shape) != math.prod(out_event_shape):
            raise invalid(f"ReshapeTransform: the shapes {in_event_shape} and {out_event_shape} differ in size")
        self.in_event_shape, self.out_event_shape = tuple(in_event_shape), tuple(out_event_shape)
        self._domain = variable.Independent(variable.real, len(in_event_shape))
        self._codomain = variable.Independent(variable.real, len(out_event_shape))

    @staticmethod
    def _batch(shape: Shape, event: tuple[int, ...]) -> tuple[int, ...]:
        batch = tuple(shape)[: len(shape) - len(event)]
        if batch + event != tuple(shape):
            raise invalid(f"ReshapeTransform: the shape {list(shape)} does not end with {list(event)}")
        return batch

    def _forward(self, x: Tensor) -> Tensor:
        return ops.reshape(x, self._forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return ops.reshape(y, self._inverse_shape(y.shape))

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return ops.full(self._batch(x.shape, self.in_event_shape), 0, x.dtype)

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._batch(shape, self.in_event_shape) + self.out_event_shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._batch(shape, self.out_event_shape) + self.in_event_shape


class IndependentTransform(Transform):
    """`base`, with `reinterpreted_batch_rank` more axes to each value, over which its Jacobian is summed."""

    def __init__(self, base: Transform, reinterpreted_batch_rank: int) -> None:
        check(self, "base", base, Transform)
        if reinterpreted_batch_rank <= 0:
            raise invalid(f"IndependentTransform: the rank must be positive, but is {reinterpreted_batch_rank}")
        self._base, self._reinterpreted_batch_rank = base, reinterpreted_batch_rank
        self._domain = variable.Independent(base._domain, reinterpreted_batch_rank)
        self._codomain = variable.Independent(base._codomain, reinterpreted_batch_rank)

    def _is_injective(self) -> bool:
        return self._base._is_injective()

    def _forward(self, x: Tensor) -> Tensor:
        return self._base.forward(x)

    def _inverse(self, y: Tensor) -> Any:
        return self._base.inverse(y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._base._summed_log_det(x, self._domain.event_rank)

    def _forward_shape(self, shape: Shape) -> Shape:
        return self._base.forward_shape(shape)

    def _inverse_shape(self, shape: Shape) -> Shape:
        return self._base.inverse_shape(shape)


class _Several(Transform):
    def __init__(self, transforms: Sequence[Transform]) -> None:
        check(self, "transforms", transforms, Sequence)
        for transform in transforms:
            check(self, "each transform", transform, Transform)
        self.transforms = transforms

    def _is_injective(self) -> bool:
        return all(transform._is_injective() for transform in self.transforms)


class ChainTransform(_Several):
    """Each of `transforms` in turn."""

    def __init__(self, transforms: Sequence[Transform]) -> None:
        super().__init__(transforms)
        # A value needs enough axes for the step that takes most, given those that the steps before it add.
        needed = added = 0
        for transform in transforms:
            needed = max(needed, transform._domain.event_rank - added)
            added += transform._codomain.event_rank - transform._domain.event_rank
        if transforms:
            first, last = transforms[0]._domain, transforms[-1]._codomain
            self._domain = variable.Independent(first, needed - first.event_rank)
            self._codomain = variable.Independent(last, needed + added - last.event_rank)

    def _forward(self, x: Tensor) -> Tensor:
        for transform in self.transforms:
            x = transform.forward(x)
        return x

    def _inverse(self, y: Tensor) -> Any:
        for transform in reversed(self.transforms):
            y = transform.inverse(y)
        return y

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        total, rank = like(x, 0), self._domain.event_rank
        for transform in self.transforms:
            total = total + transform._summed_log_det(x, rank)
            x = transform.forward(x)
            rank += transform._codomain.event_rank - transform._domain.event_rank
        return total

    def _forward_shape(self, shape: Shape) -> Shape:
        for transform in self.transforms:
            shape = transform.forward_shape(shape)
        return shape

    def _inverse_shape(self, shape: Shape) -> Shape:
        for transform in reversed(self.transforms):
            shape = transform.inverse_shape(shape)
        return shape


class StackTransform(_Several):
    """One of `transforms` for each position along `axis`."""

    def __init__(self, transforms: Sequence[Transform], axis: int = 0) -> None:
        super().__init__(transforms)
        check(self, "axis", axis, int)
        if not transforms:
            raise invalid("StackTransform: needs at least one transform", TypeError)
        self.axis = axis
        self._domain = variable.Stack([transform._domain for transform in transforms], axis)
        self._codomain = variable.Stack([transform._codomain for transform in transforms], axis)

    def _each(self, method: str, x: Tensor) -> Tensor:
        if not -x.ndim <= self.axis < x.ndim or x.shape[self.axis] != len(self.transforms):
            count = len(self.transforms)
            raise invalid(f"StackTransform: the shape {list(x.shape)} has no axis {self.axis} of length {count}")
        pairs = zip(self.transforms, ops.unbind(x, self.axis), strict=True)
        results = [getattr(transform, method)(part) for transform, part in pairs]
        return ops.stack(sampan.broadcast_tensors(results), self.axis)

    def _forward(self, x: Tensor) -> Tensor:
        return self._each("forward", x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self._each("inverse", y)

    def _forward_log_det_jacobian(self, x: Tensor) -> Tensor:
        return self._each("forward_log_det_jacobian", x)
