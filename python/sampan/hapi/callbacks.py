"""Callbacks that steer training, and the set that each run gets."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Sequence
from typing import Any

from sampan._errors import invalid
from sampan.hapi._callback import Callback, CallbackList, Logs, is_first_process, scalar
from sampan.hapi._loggers import ProgBarLogger, VisualDL, WandbCallback
from sampan.optimizer import lr

__all__ = [
    "Callback", "CallbackList", "EarlyStopping", "LRScheduler", "ModelCheckpoint", "ProgBarLogger", "ReduceLROnPlateau",
    "VisualDL", "WandbCallback", "config_callbacks",
]  # fmt: skip


class ModelCheckpoint(Callback):
    """Saves in `save_dir`: under the epoch's number every `save_freq` epochs, counting from 0, and as "final"."""

    def __init__(self, save_freq: int = 1, save_dir: str | None = None) -> None:
        super().__init__()
        self.save_freq = save_freq
        self.save_dir = save_dir

    def _save(self, name: str) -> None:
        if self.save_dir and is_first_process():
            path = os.path.join(self.save_dir, name)
            print(f"save checkpoint at {os.path.abspath(path)}")
            self.model.save(path)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Save, if it is time."""
        if self.save_dir and epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Any = None) -> None:
        """Save the final state."""
        self._save("final")


class LRScheduler(Callback):
    """Steps the optimizer's scheduler, if it has one, after each batch or each epoch."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        super().__init__()
        if by_step and by_epoch:
            raise invalid("a scheduler steps by_step or by_epoch, not both")
        self.by_step = by_step
        self.by_epoch = by_epoch

    def _step(self) -> None:
        if isinstance(scheduler := getattr(self.model._optimizer, "_learning_rate", None), lr.LRScheduler):
            scheduler.step()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Step, if that is by epoch."""
        if self.by_epoch:
            self._step()

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        """Step, if that is by batch."""
        if self.by_step:
            self._step()


class _Watcher(Callback):
    """Follows one value of each evaluation. In mode "auto", more is better if its name has "acc" in it."""

    def __init__(self, monitor: str, mode: str, patience: int, verbose: int, min_delta: float) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            warnings.warn(f"mode {mode!r} is not 'auto', 'min' or 'max', so it is taken as 'auto'", stacklevel=3)
            mode = "auto"
        self.monitor = monitor
        self.mode = mode
        self.patience = patience
        self.verbose = verbose
        self.min_delta = min_delta
        self._sign = 1 if mode == "max" or (mode == "auto" and "acc" in monitor) else -1
        self._worst = -self._sign * math.inf

    def _read(self, logs: Logs | None) -> Any:
        if logs is None or self.monitor not in logs:
            warnings.warn(f"{type(self).__name__} monitors {self.monitor!r}, which is not evaluated", stacklevel=2)
            return None
        return scalar(logs[self.monitor])

    def _improves(self, value: float, best: float) -> bool:
        return self._sign * (value - best) > abs(self.min_delta)

    def _say(self, text: str) -> None:
        if self.verbose and is_first_process():
            print(text)


class EarlyStopping(_Watcher):
    """Ends training after `patience` evaluations in a row that beat neither the best so far nor `baseline`.

    The best model goes to "best_model" in the `save_dir` of `fit`.
    """

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        super().__init__(monitor, mode, patience, verbose, min_delta)
        self.baseline = baseline
        self.save_best_model = save_best_model
        self.save_dir: str | None = None
        self._reset()

    def _reset(self) -> None:
        self.wait_epoch = self.stopped_epoch = 0
        self.best_value = self._worst if self.baseline is None else self.baseline

    def on_train_begin(self, logs: Any = None) -> None:
        """Forget earlier runs."""
        self._reset()

    def on_eval_end(self, logs: Any = None) -> None:
        """Save the model if it is the best, and stop if patience has run out."""
        if (value := self._read(logs)) is None:
            return
        self.stopped_epoch += 1
        if self._improves(value, self.best_value):
            self.best_value, self.wait_epoch = value, 0
            if self.save_best_model and self.save_dir is not None:
                self.model.save(os.path.join(self.save_dir, "best_model"))
            return
        self.wait_epoch += 1
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            self._say(f"Epoch {self.stopped_epoch}: Early stopping.")


class ReduceLROnPlateau(_Watcher):
    """Multiplies the learning rate by `factor` after `patience` evaluations with no gain, then waits `cooldown`."""

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        super().__init__(monitor, mode, patience, verbose, min_delta)
        if factor >= 1:
            raise invalid(f"factor must be less than 1, not {factor}")
        self.factor = factor
        self.cooldown = cooldown
        self.min_lr = min_lr
        self._reset()

    def _reset(self) -> None:
        self.epoch = self.wait = self.cooldown_counter = 0
        self.best = self._worst

    def in_cooldown(self) -> bool:
        """Say whether the rate was cut too lately to cut again."""
        return self.cooldown_counter > 0

    def on_train_begin(self, logs: Any = None) -> None:
        """Forget earlier runs."""
        self._reset()

    def on_eval_end(self, logs: Any = None) -> None:
        """Cut the rate if patience has run out."""
        if (value := self._read(logs)) is None:
            return
        optimizer = self.model._optimizer
        if not isinstance(getattr(optimizer, "_learning_rate", None), float):
            warnings.warn("ReduceLROnPlateau needs an optimizer whose learning rate is a float", stacklevel=2)
            return
        self.epoch += 1
        if self.in_cooldown():
            self.cooldown_counter -= 1
        if self._improves(value, self.best):
            self.best, self.wait = value, 0
        elif not self.in_cooldown():
            self.wait += 1
            if self.wait >= self.patience and optimizer.get_lr() > self.min_lr:
                optimizer.set_lr(float(max(optimizer.get_lr() * self.factor, self.min_lr)))
                self._say(f"Epoch {self.epoch}: ReduceLROnPlateau reducing learning rate to {optimizer.get_lr():g}.")
                self.cooldown_counter, self.wait = self.cooldown, 0


def config_callbacks(
    callbacks: Sequence[Callback] | Callback | None = None,
    model: Any = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    log_freq: int = 2,
    verbose: int = 2,
    save_freq: int = 1,
    save_dir: str | None = None,
    metrics: list[str] | None = None,
    mode: str = "train",
) -> CallbackList:
    """Return the callbacks, set up for a run, with a logger, a checkpoint and a scheduler where they lack them."""
    given: list[Any] = list(callbacks) if isinstance(callbacks, (list, tuple)) else [callbacks] if callbacks else []

    def unless_given(default: Callback) -> list[Any]:
        return [] if any(isinstance(callback, type(default)) for callback in given) else [default]

    for callback in given:
        if isinstance(callback, EarlyStopping):
            callback.save_dir = save_dir
    logger = unless_given(ProgBarLogger(log_freq, verbose)) if verbose else []
    last = unless_given(ModelCheckpoint(save_freq, save_dir)) + unless_given(LRScheduler())
    result = CallbackList([*logger, *given, *last])
    result.set_model(model)
    names = [] if mode == "test" else metrics or []
    result.set_params(dict(batch_size=batch_size, epochs=epochs, steps=steps, verbose=verbose, metrics=names))
    return result
