"""Ops whose gradient the user writes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._tracing import hooks, is_tracing
from sampan._types import INEXACT
from sampan.autograd._grad_mode import no_grad


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _tensors_in(value: Any) -> list[Tensor]:
    return [item for item in _as_list(value) if isinstance(item, Tensor)]


class PyLayerContext:
    """Carries what `forward` leaves for `backward`. It takes any attribute."""

    def __init__(self) -> None:
        self._saved: tuple[Any, ...] = ()
        self._constants: tuple[Tensor, ...] = ()
        self._not_inplace: tuple[Tensor, ...] = ()
        self._materialize = True

    def save_for_backward(self, *tensors: Any) -> None:
        """Keep tensors for `backward`, which fails if one of them was changed in place meanwhile."""
        self._saved = tensors

    def saved_tensor(self) -> tuple[Any, ...]:
        """Return what `save_for_backward` was given."""
        return self._saved

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Name outputs that have no gradient."""
        self._constants = args

    def mark_not_inplace(self, *args: Tensor) -> None:
        """Name inputs that `forward` returns unchanged."""
        self._not_inplace = args

    def set_materialize_grads(self, value: bool) -> None:
        """Choose whether `backward` gets zeros, or None, for an output that received no gradient."""
        self._materialize = value

    def set_grad_in_dtype_consistent(self, flag: bool) -> None:
        """Confirm that `backward` gets each gradient in the dtype of its output, which is the only choice."""
        if not flag:
            raise NotImplementedError("a gradient always has the dtype of its tensor")


class _Step:
    """The backward step of one call. It holds no tensor that could come to hold the step in turn."""

    def __init__(self, layer: type[PyLayer], ctx: PyLayerContext, inputs: list[list[Tensor]], outputs: list[Any]):
        self.layer, self.ctx = layer, ctx
        self.counts = [len(group) for group in inputs]
        self.needed = max(i + 1 for i, x in enumerate(x for group in inputs for x in group) if not x.stop_gradient)
        self.specs = [[(x.shape, x.dtype) for x in _tensors_in(output)] for output in outputs]
        self.listed = [not isinstance(output, Tensor) for output in outputs]
        # A parameter comes back as the same object, with its name and attributes. Its history never changes.
        self.others = [
            (i, item)
            for i, item in enumerate(ctx._saved)
            if not isinstance(item, Tensor) or (item.is_leaf and not item.stop_gradient)
        ]

    def __call__(self, saved: list[Any], grads: list[Tensor | None]) -> list[Tensor | None]:
        for position, item in self.others:
            saved[position] = item
        flat = iter(grads)
        groups = [[self.materialized(next(flat), *spec) for spec in specs] for specs in self.specs]
        self.ctx._saved = tuple(saved)
        try:
            arguments = [group if listed else group[0] for group, listed in zip(groups, self.listed, strict=True)]
            return self.flattened(self.layer.backward(self.ctx, *arguments))
        finally:
            self.ctx._saved = ()

    def materialized(self, grad: Tensor | None, shape: Sequence[int], dtype: Any) -> Tensor | None:
        if grad is not None:
            # The user may write to it, and other nodes may share it.
            return ops.assign(grad)
        return ops.full(shape, 0, dtype) if self.ctx._materialize else None

    def flattened(self, returned: Any) -> list[Tensor | None]:
        results = _as_list(returned)
        if len(results) == len(self.counts):
            pairs = zip(results, self.counts, strict=True)
            results = [
                grad for result, count in pairs for grad in ([None] * count if result is None else _as_list(result))
            ]
        if not self.needed <= len(results) <= sum(self.counts):
            raise ValueError(
                f"(InvalidArgument) {self.layer.__name__}: backward must return a gradient for each of the "
                f"{sum(self.counts)} tensors that forward took, but returned {len(results)}"
            )
        return results


class PyLayer:
    """Subclass it with static methods `forward(ctx, ...)` and `backward(ctx, *grads)`, and call `apply`."""

    @staticmethod
    def forward(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        """Compute the outputs."""
        raise NotImplementedError("a PyLayer must define forward")

    @staticmethod
    def backward(ctx: Any, *args: Any) -> Any:
        """Return a gradient for each tensor that `forward` took, given one for each that it returned."""
        raise NotImplementedError("a PyLayer must define backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Run `forward` as one step on the tape."""
        ctx = PyLayerContext()
        groups = [group for value in (*args, *kwargs.values()) if (group := _tensors_in(value))]
        inputs = [x for group in groups for x in group]
        versions = [x.inplace_version for x in inputs]
        with no_grad():
            returned = (hooks.convert(cls.forward) if is_tracing() else cls.forward)(ctx, *args, **kwargs)
        if not _C.is_grad_enabled():
            return returned
        changed = [x for x, version in zip(inputs, versions, strict=True) if x.inplace_version != version]
        if not is_tracing():
            return cls._record(ctx, groups, changed, returned)

        # A graph holds the forward step. The backward one stays Python, on the tape.
        def py_layer(state: dict[str, Any], *rest: Any) -> Any:
            own = PyLayerContext()
            vars(own).update(state)
            return cls._record(own, *rest)

        return hooks.host(py_layer, dict(vars(ctx)), groups, changed, returned, like=returned)

    @classmethod
    def _record(cls, ctx: PyLayerContext, groups: list[list[Tensor]], changed: list[Tensor], returned: Any) -> Any:
        """Give what `forward` has returned, and the inputs that it has changed, their place on the tape."""
        inputs = [x for group in groups for x in group]
        if all(x.stop_gradient for x in inputs):
            return returned
        outputs = [output for output in _as_list(returned) if _tensors_in(output)]
        results = [x for output in outputs for x in _tensors_in(output)]
        saved = [item if isinstance(item, Tensor) else None for item in ctx._saved]
        recorded = _C.record_function(cls.__name__, inputs, results, saved, _Step(cls, ctx, groups, outputs))
        constants = {id(x) for x in ctx._constants}
        written = set(map(id, changed)) - set(map(id, ctx._not_inplace))
        ctx._saved = ctx._constants = ctx._not_inplace = ()

        fresh = iter(recorded)

        def linked(value: Any) -> Any:
            if not isinstance(value, Tensor):
                return value
            result = next(fresh)
            result.stop_gradient = id(value) in constants or value.dtype not in INEXACT
            if id(value) not in written:
                return result
            _C.replace(value, result)
            return value

        def relinked(value: Any, each: Any) -> Any:
            if not isinstance(value, (list, tuple)):
                return linked(value)
            return (list if isinstance(value, list) else tuple)(map(each, value))

        return relinked(returned, lambda output: relinked(output, linked))
