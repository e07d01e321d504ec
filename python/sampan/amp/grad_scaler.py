"""Scaling a loss so that gradients in half precision do not underflow."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor

if TYPE_CHECKING:
    from sampan.optimizer import Optimizer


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
    """Scales losses on an accelerator. On the CPU it is disabled: the scale is 1, and no step is skipped."""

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
        if enable:
            warnings.warn("GradScaler needs an accelerator, so it makes no effect on Place(cpu)", stacklevel=2)
        self._enable = self._use_dynamic_loss_scaling = False
        self._init_loss_scaling, self._scale = 1.0, None
        self._incr_ratio, self._decr_ratio = incr_ratio, decr_ratio
        self._incr_every_n_steps, self._decr_every_n_nan_or_inf = incr_every_n_steps, decr_every_n_nan_or_inf

    def scale(self, var: Tensor) -> Tensor:
        """Return the loss times the scale."""
        return var

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divide the gradients by the scale."""

    def step(self, optimizer: Optimizer) -> None:
        """Take the optimizer's step."""
        optimizer.step()

    def update(self) -> None:
        """Adapt the scale after a step, if it is dynamic."""

    def minimize(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Do `step` and `update`, through the optimizer's `minimize`."""
        return optimizer.minimize(*args, **kwargs)

    def is_enable(self) -> bool:
        """Return whether losses are scaled."""
        return self._enable

    def is_use_dynamic_loss_scaling(self) -> bool:
        """Return whether the scale adapts."""
        return self._use_dynamic_loss_scaling

    def state_dict(self) -> dict[str, Any]:
        """Return the state, which is empty while the scaler is disabled."""
        return {}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take the state of any scaler. A disabled one needs none of it."""

    get_init_loss_scaling, set_init_loss_scaling = _accessors("init_loss_scaling")
    get_incr_ratio, set_incr_ratio = _accessors("incr_ratio", lambda ratio: ratio > 1)
    get_decr_ratio, set_decr_ratio = _accessors("decr_ratio", lambda ratio: ratio < 1)
    get_incr_every_n_steps, set_incr_every_n_steps = _accessors("incr_every_n_steps")
    get_decr_every_n_nan_or_inf, set_decr_every_n_nan_or_inf = _accessors("decr_every_n_nan_or_inf")


AmpScaler = GradScaler
