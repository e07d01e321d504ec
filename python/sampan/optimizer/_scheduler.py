"""The base of learning-rate schedulers, and the checks of their arguments."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

from sampan._C import Tensor
from sampan._errors import describe, invalid

NUMBER = (int, float)


class LRScheduler:
    """The base of schedules. A subclass defines `get_lr`, from `base_lr` and `last_epoch`.

    An "epoch" is whatever lies between two calls of `step`. Calling the scheduler gives the present rate.
    """

    def __init__(self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False) -> None:
        self._require_type(NUMBER, learning_rate=learning_rate)
        self._require(learning_rate >= 0, "at least 0", learning_rate=learning_rate)
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = last_epoch
        self.verbose = verbose
        self.step()

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        """Compute the rate for `last_epoch`."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr")

    def step(self, epoch: int | None = None) -> None:
        """Move on to the next epoch, or to the one given."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        # A schedule that goes from one rate to the next needs another formula to jump.
        compute = self.get_lr if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr)
        self._set(compute())

    def _set(self, rate: float) -> None:
        self.last_lr = rate
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {rate}.")

    def state_keys(self) -> None:
        """Set `keys` to the names of the attributes that make up the state."""
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        """Return how far the schedule has come."""
        self.state_keys()
        state = {key: vars(self)[key] for key in self.keys if key in vars(self)}
        return {key: float(value) if isinstance(value, Tensor) else value for key, value in state.items()}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Go on from where `state_dict` was taken."""
        self.state_keys()
        if missing := [key for key in self.keys if key not in state_dict]:
            raise invalid(f"{type(self).__name__}: the state lacks {', '.join(missing)}", RuntimeError)
        vars(self).update({key: state_dict[key] for key in self.keys})
        if unused := [str(key) for key in state_dict if key not in self.keys]:
            warnings.warn(f"{type(self).__name__} has no use for {', '.join(unused)} in the state", stacklevel=2)

    set_dict = set_state_dict

    def _require(self, holds: object, rule: str, kind: type[Exception] = ValueError, /, **argument: object) -> None:
        if not holds:
            ((name, value),) = argument.items()
            raise invalid(f"{type(self).__name__}: {name} must be {rule}, not {describe(value)}", kind)

    def _require_type(self, types: tuple[type, ...], /, **arguments: object) -> None:
        rule = " or ".join(allowed.__name__ for allowed in types)
        for name, value in arguments.items():
            self._require(isinstance(value, types), rule, TypeError, **{name: value})

    def _require_count(self, kind: type[Exception], /, **arguments: object) -> None:
        for name, value in arguments.items():
            self._require(isinstance(value, int) and value > 0, "a positive int", kind, **{name: value})
