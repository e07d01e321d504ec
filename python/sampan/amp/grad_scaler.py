"""Scaling a loss so that gradients in half precision do not underflow."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._numpy import np
from sampan._types import HALVES
from sampan.device import _CPU
from sampan.framework.mode import building_program

if TYPE_CHECKING:
    from sampan.optimizer import Optimizer

_LARGEST_SCALE = 2.0**127
_SAVED = (
    "incr_ratio", "decr_ratio", "incr_every_n_steps", "decr_every_n_nan_or_inf", "incr_count", "decr_count",
    "use_dynamic_loss_scaling",
)  # fmt: skip


def _accessors(name: str, valid: Callable[[float], bool] = lambda value: True) -> tuple[Any, Any]:
    def get(self: GradScaler) -> Any:
        return getattr(self, f"_{name}")

    def set(self: GradScaler, *args: Any, **kwargs: Any) -> None:
        (value,) = (*args, *kwargs.values())
        if not valid(value):
            raise AssertionError(f"(InvalidArgument) GradScaler: {name} cannot be {value}")
        setattr(self, f"_{name}", value)

    return get, set


class GradScaler:
    """Scales losses on a GPU. On the CPU it is disabled: the scale is 1, and no step is skipped."""

    def __init__(
        self,
        enable: bool = True,
        init_loss_scaling: float = 2.0**16,
        incr_ratio: float = 2.0,
        decr_ratio: float = 0.5,
        incr_every_n_steps: int = 2000,
        decr_every_n_nan_or_inf: int = 1,
        use_dynamic_loss_scaling: bool = True,
    ) -> None:
        if enable and _C.default_device() == _CPU:
            warnings.warn("GradScaler needs an accelerator, so it makes no effect on Place(cpu)", stacklevel=2)
            enable = False
        if enable and not 0 < decr_ratio < 1 < incr_ratio:
            raise AssertionError("(InvalidArgument) GradScaler: incr_ratio must be above 1, and decr_ratio below")
        self._enable, self._use_dynamic_loss_scaling = bool(enable), bool(enable and use_dynamic_loss_scaling)
        self._init_loss_scaling = self._factor = float(init_loss_scaling) if enable else 1.0
        self._incr_ratio, self._decr_ratio = incr_ratio, decr_ratio
        self._incr_every_n_steps, self._decr_every_n_nan_or_inf = incr_every_n_steps, decr_every_n_nan_or_inf
        self._incr_count = self._decr_count = 0
        self._found_inf = self._cache_founf_inf = False  # Programs read the second, as Paddle spells it.
        # Since the last update, whether each optimizer's gradients were finite, and which optimizers have stepped.
        self._finite: dict[int, bool] = {}
        self._stepped: set[int] = set()

    @property
    def _scale(self) -> Tensor | None:
        return ops.full([1], self._factor, "float32") if self._enable else None

    @_scale.setter
    def _scale(self, scale: Tensor | None) -> None:
        if self._enable and scale is not None:
            self._factor = float(scale)

    def scale(self, var: Tensor) -> Tensor:
        """Return the loss times the scale."""
        if not self._enable:
            return var
        if building_program():
            raise NotImplementedError("(Unimplemented) GradScaler: a Program cannot scale its loss; use bfloat16")
        return (var.astype("float32") if var.dtype in HALVES else var) * self._factor

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divide the gradients by the scale."""
        if not self._enable:
            return
        if id(optimizer) in self._finite:
            raise RuntimeError(
                "(PreconditionNotMet) unscale_: these gradients were unscaled already; call update first"
            )
        grads = [grad for group in optimizer._groups() for x in group["params"] if (grad := x.grad) is not None]
        checks = [ops.all(ops.isfinite(ops.scale_(grad, 1 / self._factor, 0)), [], False) for grad in grads]
        self._finite[id(optimizer)] = not checks or bool(ops.stack(checks, 0).all())
        self._found_inf = self._cache_founf_inf = not all(self._finite.values())

    _unscale = unscale_

    def _should_step(self, optimizer: Optimizer) -> bool:
        if not self._enable:
            return True
        if id(optimizer) in self._stepped:
            raise RuntimeError("(PreconditionNotMet) step: this optimizer has stepped already; call update first")
        if id(optimizer) not in self._finite:
            self.unscale_(optimizer)
        if not self._use_dynamic_loss_scaling:
            return self._finite.pop(id(optimizer))
        self._stepped.add(id(optimizer))
        return self._finite[id(optimizer)]

    def step(self, optimizer: Optimizer) -> None:
        """Take the optimizer's step, unless a gradient has overflowed."""
        if self._should_step(optimizer):
            optimizer.step()

    def update(self) -> None:
        """Adapt the scale after a step, if it is dynamic."""
        overflowed = not all(self._finite.values())
        self._finite.clear()
        self._stepped.clear()
        if not self._use_dynamic_loss_scaling:
            return
        self._incr_count, self._decr_count = (0, self._decr_count + 1) if overflowed else (self._incr_count + 1, 0)
        if self._decr_count == self._decr_every_n_nan_or_inf:
            self._factor, self._decr_count = self._factor * self._decr_ratio, 0
        elif self._incr_count == self._incr_every_n_steps:
            self._factor, self._incr_count = min(self._factor * self._incr_ratio, _LARGEST_SCALE), 0

    def minimize(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Do `step` and `update`, through the optimizer's `minimize`."""
        result = optimizer.minimize(*args, **kwargs) if self._should_step(optimizer) else (None, None)
        self.update()
        return result

    def is_enable(self) -> bool:
        """Return whether losses are scaled."""
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Return whether the scale adapts."""
        return self._use_dynamic_loss_scaling

    def state_dict(self) -> dict[str, Any]:
        """Return the state, which is empty while the scaler is disabled."""
        if not self._enable:
            return {}
        return {"scale": np.array([self._factor], "float32"), **{name: getattr(self, f"_{name}") for name in _SAVED}}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the state of any scaler. A disabled one needs none of it."""
        if not self._enable:
            return
        if not state_dict:
            raise RuntimeError("(InvalidArgument) load_state_dict: the state is empty, as a disabled scaler's is")
        self.set_init_loss_scaling(np.asarray(state_dict["scale"]).item())
        vars(self).update({f"_{name}": state_dict[name] for name in _SAVED})

    def get_init_loss_scaling(self) -> float:
        """Return the first scale."""
        return self._init_loss_scaling

    def set_init_loss_scaling(self, new_init_loss_scaling: float) -> None:
        """Start again from this scale."""
        self._init_loss_scaling = self._factor = new_init_loss_scaling

    get_incr_ratio, set_incr_ratio = _accessors("incr_ratio", lambda ratio: ratio > 1)
    get_decr_ratio, set_decr_ratio = _accessors("decr_ratio", lambda ratio: ratio < 1)
    get_incr_every_n_steps, set_incr_every_n_steps = _accessors("incr_every_n_steps")
    get_decr_every_n_nan_or_inf, set_decr_every_n_nan_or_inf = _accessors("decr_every_n_nan_or_inf")


AmpScaler = GradScaler
