"""The events of `Model`'s loops, and their delivery."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

Logs = dict[str, Any]


class Callback:
    """Is told of each stage of `fit`, `evaluate` and `predict`. It may end training by setting `model.stop_training`.

    After a batch, `logs` has `step`, `batch_size`, that batch's `loss` as a list, and each metric's running value.
    """

    def __init__(self) -> None:
        self.model: Any = None
        self.params: Logs = {}

    def set_params(self, params: Logs) -> None:
        """Take the run's `epochs`, `steps`, `verbose` and the names of its `metrics`."""
        self.params = params

    def set_model(self, model: Any) -> None:
        """Take the model that is being run."""
        self.model = model

    def on_train_begin(self, logs: Any = None) -> None:
        """Act as `fit` starts."""

    def on_train_end(self, logs: Any = None) -> None:
        """Act as `fit` ends."""

    def on_eval_begin(self, logs: Any = None) -> None:
        """Act as an evaluation starts. `logs` has its `steps` and the names of its `metrics`."""

    def on_eval_end(self, logs: Any = None) -> None:
        """Act as an evaluation ends."""

    def on_predict_begin(self, logs: Any = None) -> None:
        """Act as `predict` starts. `logs` has its `steps`."""

    def on_predict_end(self, logs: Any = None) -> None:
        """Act as `predict` ends."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Act before an epoch of training."""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Act after an epoch of training, before its evaluation."""

    def on_train_batch_begin(self, step: int, logs: Any = None) -> None:
        """Act before a batch of training."""

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        """Act after a batch of training."""

    def on_eval_batch_begin(self, step: int, logs: Any = None) -> None:
        """Act before a batch of evaluation."""

    def on_eval_batch_end(self, step: int, logs: Any = None) -> None:
        """Act after a batch of evaluation."""

    def on_predict_batch_begin(self, step: int, logs: Any = None) -> None:
        """Act before a batch of prediction."""

    def on_predict_batch_end(self, step: int, logs: Any = None) -> None:
        """Act after a batch of prediction."""


class CallbackList:
    """Passes each event to its callbacks in order. A mode is "train", "eval" or "predict"."""

    def __init__(self, callbacks: Iterable[Callback] | None = None) -> None:
        self.callbacks = list(callbacks or ())

    def __iter__(self) -> Iterator[Callback]:
        return iter(self.callbacks)

    def _call(self, name: str, *args: object) -> None:
        for callback in self.callbacks:
            getattr(callback, name)(*args)

    def append(self, callback: Callback) -> None:
        """Add a callback."""
        self.callbacks.append(callback)

    def set_params(self, params: Logs) -> None:
        """Describe the run."""
        self._call("set_params", params)

    def set_model(self, model: Any) -> None:
        """Name the model."""
        self._call("set_model", model)

    def on_begin(self, mode: str, logs: Logs | None = None) -> None:
        """Announce the start of a run."""
        self._call(f"on_{mode}_begin", logs)

    def on_end(self, mode: str, logs: Logs | None = None) -> None:
        """Announce the end of a run."""
        self._call(f"on_{mode}_end", logs)

    def on_epoch_begin(self, epoch: int | None = None, logs: Logs | None = None) -> None:
        """Announce the start of an epoch."""
        self._call("on_epoch_begin", epoch, logs)

    def on_epoch_end(self, epoch: int | None = None, logs: Logs | None = None) -> None:
        """Announce the end of an epoch."""
        self._call("on_epoch_end", epoch, logs)

    def on_batch_begin(self, mode: str, step: int | None = None, logs: Logs | None = None) -> None:
        """Announce the start of a batch."""
        self._call(f"on_{mode}_batch_begin", step, logs)

    def on_batch_end(self, mode: str, step: int | None = None, logs: Logs | None = None) -> None:
        """Announce the end of a batch."""
        self._call(f"on_{mode}_batch_end", step, logs)


def scalar(value: Any) -> Any:
    """Return the number that stands for a logged value: of several losses, the first."""
    return value[0] if isinstance(value, (list, tuple)) else value


def is_first_process() -> bool:
    """Say whether this process is the one that prints and saves."""
    from sampan.distributed import get_rank

    return get_rank() == 0
