"""Callbacks that report: to the terminal, to VisualDL and to Weights & Biases."""

from __future__ import annotations

import importlib
import sys
import time
from numbers import Number
from typing import Any

from sampan._numpy import np
from sampan.hapi._callback import Callback, Logs, is_first_process, scalar


def _show(value: Any) -> str:
    if np.asarray(value).dtype.kind not in "biuf":
        return str(value)
    return " ".join(f"{number:.4f}" if abs(number) > 1e-3 else f"{number:.4e}" for number in np.ravel(value))


class _Progress:
    """Shows one pass over the data: as a bar if `verbose` is 1, and otherwise as a line every `log_freq` steps."""

    def __init__(self, steps: int | None, names: list[str], verbose: int, log_freq: int) -> None:
        self.steps, self.names, self.verbose, self.log_freq = steps, names, verbose, log_freq
        self.step = self.samples = 0
        self.bar = None
        if verbose == 1:
            from tqdm import tqdm

            # In a file, every redrawing would stay.
            interval = 0.1 if sys.stdout.isatty() else 10
            self.bar = tqdm(total=steps, unit="step", file=sys.stdout, mininterval=interval, dynamic_ncols=True)
        self._start_window()

    def _start_window(self) -> None:
        self.shown = self.step
        self.samples_shown = self.samples
        self.reading = 0.0
        self.window_start = self.batch_end = time.perf_counter()

    def begin_batch(self) -> None:
        self.reading += time.perf_counter() - self.batch_end

    def end_batch(self, logs: Logs) -> None:
        self.batch_end = time.perf_counter()
        self.step += 1
        self.samples += logs.get("batch_size", 1)
        if self.step % self.log_freq == 0 and self.step != self.steps:
            self._report(logs)
        if self.bar is not None:
            self.bar.update()

    def close(self, logs: Logs) -> None:
        if self.step > self.shown:
            self._report(logs)
        if self.bar is not None:
            self.bar.close()

    def _report(self, logs: Logs) -> None:
        values = [f"{name}: {_show(logs[name])}" for name in self.names if name in logs]
        steps, seconds = self.step - self.shown, self.batch_end - self.window_start
        if self.verbose == 3:
            values += [
                f"avg_reader_cost: {self.reading / steps:.5f} sec",
                f"avg_batch_cost: {(seconds - self.reading) / steps:.5f} sec",
                f"ips: {(self.samples - self.samples_shown) / seconds:.5f} samples/sec",
            ]
        if self.bar is not None:
            self.bar.set_postfix_str(" - ".join(values), refresh=False)
        elif self.verbose:
            place = f"{self.step:{len(str(self.steps))}}/{self.steps}" if self.steps else self.step
            print(f"step {place}", *values, f"{1000 * seconds / steps:.3g}ms/step", sep=" - ", flush=True)
        self._start_window()


class ProgBarLogger(Callback):
    """Prints progress. `verbose` is 0 for nothing, 1 for a bar, 2 for a line every `log_freq` steps, 3 to add times."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        self.log_freq = log_freq
        self.verbose = verbose

    def _is_print(self) -> bool:
        return bool(self.verbose) and is_first_process()

    def _begin(self, title: str, logs: Logs) -> None:
        if self._is_print():
            print(title)
        verbose = self.verbose if self._is_print() else 0
        self._progress = _Progress(logs.get("steps"), logs.get("metrics", []), verbose, self.log_freq)

    def _end(self, title: str, logs: Logs | None) -> None:
        self._progress.close(logs or {})
        if self._is_print():
            print(f"{title} samples: {self._progress.samples}")

    def on_epoch_begin(self, epoch: Any = None, logs: Any = None) -> None:
        self._begin(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._progress.close(logs or {})

    def on_eval_begin(self, logs: Any = None) -> None:
        self._begin("Eval begin...", logs or {})

    def on_eval_end(self, logs: Any = None) -> None:
        self._end("Eval", logs)

    def on_predict_begin(self, logs: Any = None) -> None:
        self._begin("Predict begin...", logs or {})

    def on_predict_end(self, logs: Any = None) -> None:
        self._end("Predict", logs)

    def on_train_batch_begin(self, step: int, logs: Any = None) -> None:
        self._progress.begin_batch()

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        self._progress.end_batch(logs or {})

    on_eval_batch_begin = on_predict_batch_begin = on_train_batch_begin
    on_eval_batch_end = on_predict_batch_end = on_train_batch_end


class _Recorder(Callback):
    """Sends numbers to another program: training's after each step, and an evaluation's at its end."""

    train_step = 0
    epoch = 0
    _training = False

    def _write(self, mode: str, step: int, values: Logs) -> None:
        raise NotImplementedError

    def _finish(self) -> None:
        raise NotImplementedError

    def _updates(self, logs: Logs | None, mode: str) -> None:
        values = {name: scalar(value) for name, value in (logs or {}).items() if name in self.params["metrics"]}
        if is_first_process():
            numbers = {f"{mode}/{name}": value for name, value in values.items() if isinstance(value, Number)}
            self._write(mode, self.train_step if mode == "train" else self.epoch, numbers)

    def on_train_begin(self, logs: Any = None) -> None:
        self._training, self.train_step = True, 0

    def on_epoch_begin(self, epoch: Any = None, logs: Any = None) -> None:
        self.epoch = epoch

    def on_train_batch_end(self, step: int, logs: Any = None) -> None:
        self.train_step += 1
        self._updates(logs, "train")

    def on_eval_end(self, logs: Any = None) -> None:
        self._updates(logs, "eval")
        if not self._training:
            self._finish()

    def on_train_end(self, logs: Any = None) -> None:
        self._training = False
        self._finish()


class VisualDL(_Recorder):
    """Writes the loss and metrics to `log_dir` for VisualDL, which must be installed."""

    def __init__(self, log_dir: str) -> None:
        super().__init__()
        self.log_dir = log_dir
        self.writer: Any = None

    def _write(self, mode: str, step: int, values: Logs) -> None:
        if self.writer is None:
            self.writer = importlib.import_module("visualdl").LogWriter(self.log_dir)
        for tag, value in values.items():
            self.writer.add_scalar(tag=tag, step=step, value=value)

    def _finish(self) -> None:
        if self.writer is not None:
            self.writer.close()
            self.writer = None


class WandbCallback(_Recorder):
    """Logs the loss and metrics to Weights & Biases, which must be installed. The arguments go to `wandb.init`."""

    def __init__(
        self,
        project: str | None = None,
        entity: str | None = None,
        name: str | None = None,
        dir: str | None = None,
        mode: str | None = None,
        job_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        self.wandb = importlib.import_module("wandb")
        self.wandb_args = dict(
            project=project, entity=entity, name=name, dir=dir, mode=mode, job_type=job_type, **kwargs
        )
        self._run: Any = None

    @property
    def run(self) -> Any:
        """The run that is logged to: the one in progress, or else a new one."""
        if self._run is None and is_first_process():
            self._run = self.wandb.run or self.wandb.init(**self.wandb_args)
            for mode, axis in ("train", "train/step"), ("eval", "epoch"):
                self._run.define_metric(axis)
                self._run.define_metric(f"{mode}/*", step_metric=axis)
        return self._run

    def _write(self, mode: str, step: int, values: Logs) -> None:
        self.run.log({"train/step" if mode == "train" else "epoch": step, **values})

    def _finish(self) -> None:
        if self._run is not None:
            self._run.finish()
            self._run = None
