"""`Model`'s mixed precision."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

import sampan
from sampan._C import Tensor
from sampan._errors import invalid

_LISTS = {"custom_white_list", "custom_black_list"}
_SCALING = {
    "init_loss_scaling", "incr_ratio", "decr_ratio", "incr_every_n_steps", "decr_every_n_nan_or_inf",
    "use_dynamic_loss_scaling",
}  # fmt: skip


class Precision:
    """Casts a forward pass and scales its loss as `amp_configs` says. At level O0 it does neither."""

    def __init__(self, configs: str | Mapping[str, Any] | None = None) -> None:
        options = {"level": configs} if isinstance(configs, str) else dict(configs or {})
        self.level = options.pop("level", "O1" if options else "O0")
        if self.level not in ("O0", "O1", "O2"):
            raise invalid(f"the level of amp_configs must be 'O0', 'O1' or 'O2', not {self.level!r}")
        if unknown := options.keys() - _LISTS - _SCALING:
            raise invalid(f"amp_configs takes level and {sorted(_LISTS | _SCALING)}, not {sorted(unknown)}")
        self.lists = {key: options.pop(key) for key in _LISTS & options.keys()}
        self.scaler = None if self.level == "O0" else sampan.amp.GradScaler(**options)

    def cast(self) -> contextlib.AbstractContextManager[Any]:
        """Return the context for a forward pass."""
        if self.scaler is None:
            return contextlib.nullcontext()
        return sampan.amp.auto_cast(level=self.level, **self.lists)

    def backward(self, loss: Tensor) -> None:
        """Add the loss's gradients to the parameters'."""
        (loss if self.scaler is None else self.scaler.scale(loss)).backward()

    def step(self, optimizer: Any) -> None:
        """Update the parameters."""
        if self.scaler is None:
            optimizer.step()
        else:
            self.scaler.step(optimizer)
            self.scaler.update()
