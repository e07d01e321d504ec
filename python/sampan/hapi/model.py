"""A network with its training, evaluation and prediction loops."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import operator
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import sampan
from sampan._C import Tensor
from sampan._errors import describe
from sampan._numpy import np
from sampan.autograd import no_grad
from sampan.distributed import DataParallel, barrier, get_world_size
from sampan.framework.io import load, save
from sampan.framework.mode import building_program, eager
from sampan.hapi._callback import Callback, CallbackList, Logs, is_first_process
from sampan.hapi._pooling import Pool
from sampan.hapi._precision import Precision
from sampan.hapi.callbacks import EarlyStopping, config_callbacks
from sampan.hapi.model_summary import summary
from sampan.io import DataLoader, Dataset, DistributedBatchSampler, IterableDataset
from sampan.io.dataloader._checks import require, require_count
from sampan.metric import Metric
from sampan.nn import Layer
from sampan.tensor._convert import to_tensor

Callbacks = Sequence[Callback] | Callback | None


def to_list(value: Any) -> list[Any]:
    """Return a list of none, one or several values."""
    return [] if value is None else list(value) if isinstance(value, (list, tuple)) else [value]


def _tensors(values: Any) -> list[Tensor]:
    return [value if isinstance(value, Tensor) else to_tensor(value) for value in to_list(values)]


def _arrays(values: Any) -> list[Any]:
    return [value.numpy() if isinstance(value, Tensor) else value for value in to_list(values)]


def _fields(batch: Any) -> list[Any]:
    """Flatten a batch. As in Paddle, a dict's fields come in the order of their sorted keys."""
    if isinstance(batch, Mapping):
        batch = [batch[key] for key in sorted(batch)]
    return [field for item in batch for field in _fields(item)] if isinstance(batch, (list, tuple)) else [batch]


def _loader(data: Any, batch_size: int, num_workers: int, shuffle: bool = False, drop_last: bool = False) -> Any:
    if isinstance(data, IterableDataset):
        return DataLoader(data, batch_size=batch_size, drop_last=drop_last, num_workers=num_workers)
    if not isinstance(data, Dataset):
        return data
    sampler = DistributedBatchSampler(data, batch_size, shuffle=shuffle, drop_last=drop_last)
    return DataLoader(data, batch_sampler=sampler, num_workers=num_workers)


def _count_steps(loader: Any, limit: int | None = None) -> int | None:
    try:
        return min(len(loader), limit or len(loader))
    except TypeError:
        return None


class Model:
    """Trains, evaluates and runs `network`.

    A batch's first fields are the network's inputs, and the rest are labels. There are as many inputs as `inputs` has
    `InputSpec`s, or else as `forward` has parameters. In static mode too, the network is called batch by batch.
    In a job of several processes, each takes a share of a `Dataset`, and training averages their gradients.
    """

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        self.network = network
        self.mode = "train"
        self.stop_training = False
        parameters = inspect.signature(network.forward).parameters.values()
        names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
        if isinstance(inputs, Mapping):
            inputs = [inputs[name] for name in names if name in inputs]
        self._inputs = to_list(inputs) or None
        self._labels = to_list(labels) or None
        # A `forward(*inputs)` takes all but the labels.
        self._input_count = len(self._inputs or names) or -len(self._labels or ["label"])
        self._last_inputs: list[tuple[tuple[int, ...], Any]] = []
        self._pool: Pool | None = None
        Model.prepare(self)

    def prepare(
        self,
        optimizer: Any = None,
        loss: Callable[..., Any] | None = None,
        metrics: Metric | Sequence[Metric] | None = None,
        amp_configs: str | Mapping[str, Any] | None = None,
    ) -> None:
        """Set how to train. `loss` takes the outputs, then the labels.

        `amp_configs` is a level, or a dict of "level" and the options of `auto_cast` and `GradScaler`.
        """
        require(loss is None or callable(loss), f"loss must be callable, not {describe(loss)}", TypeError)
        for metric in to_list(metrics):
            require(isinstance(metric, Metric), f"a metric must be a Metric, not {describe(metric)}")
        if building_program():
            from sampan.static._executor import start_once

            start_once(self.network.parameters())
            if optimizer is not None and not optimizer._parameter_list:
                optimizer._parameter_list.extend(self.network.parameters())
        self._precision = Precision(amp_configs)
        self._optimizer = optimizer
        self._loss = loss
        self._metrics: list[Metric] = to_list(metrics)
        self._wrappers: list[DataParallel] | None = None
        if self._precision.level == "O2":
            sampan.amp.decorate(self.network, optimizer, level="O2")

    def parameters(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Return the network's parameters."""
        return self.network.parameters(*args, **kwargs)

    @eager
    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """Train on one batch. Without `update`, its gradients wait for the next.

        Returns the losses, or with metrics a pair of the losses and what each metric's `update` gave.
        """
        require(self._optimizer is not None and self._loss is not None, "call prepare with an optimizer and a loss")
        self._replicate()
        losses, metrics = self._score("train", inputs, labels)
        self._precision.backward(functools.reduce(operator.add, losses))
        if update:
            self._precision.step(self._optimizer)
            self.network.clear_gradients()
            self._optimizer.clear_grad()  # It may also hold parameters of the loss.
        return self._result(losses, metrics)

    @eager
    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        """Return what `train_batch` does, without training. With no loss, return the metrics alone."""
        with no_grad():
            return self._result(*self._score("eval", inputs, labels))

    @eager
    def predict_batch(self, inputs: Any) -> list[Any]:
        """Return the network's outputs as arrays."""
        with no_grad():
            return _arrays(self._forward("test", inputs))

    @eager
    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: str | None = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """Train for `epochs`, or for `num_iters` batches in all, and evaluate every `eval_freq` epochs from the first.

        Data is a `Dataset` or any iterable of batches. `batch_size`, which may be a pair for training and evaluation,
        `drop_last`, `shuffle` and `num_workers` apply to a `Dataset`. The gradients of `accumulate_grad_batches`
        batches are added up for each update. See `ProgBarLogger` and `ModelCheckpoint` for the other arguments.
        """
        require(train_data is not None, "fit needs train_data")
        require_count(1, eval_freq=eval_freq, accumulate_grad_batches=accumulate_grad_batches)
        train_size, eval_size = batch_size if isinstance(batch_size, Sequence) else (batch_size, batch_size)
        train_loader = _loader(train_data, train_size, num_workers, shuffle, drop_last)
        eval_loader = _loader(eval_data, eval_size, num_workers)
        steps = _count_steps(train_loader, num_iters)
        if num_iters is not None:
            require_count(1, num_iters=num_iters)
            epochs = -(-num_iters // steps) if steps else epochs
        names = self._metrics_name()
        events = config_callbacks(callbacks, self, None, epochs, steps, log_freq, verbose, save_freq, save_dir, names)
        if eval_loader is None and any(isinstance(each, EarlyStopping) for each in events):
            warnings.warn("EarlyStopping has nothing to go by without eval_data", stacklevel=3)

        def train(step: int, fields: list[Any]) -> Logs:
            update = (step + 1) % accumulate_grad_batches == 0 or step + 1 == steps
            with contextlib.ExitStack() as stack:
                for wrapper in () if update else self._replicate():
                    stack.enter_context(wrapper.no_sync())
                return self._logs(self.train_batch(*self._split(fields), update))

        logs: Logs = {}
        self.stop_training = False
        events.on_begin("train")
        for epoch in range(epochs):
            events.on_epoch_begin(epoch)
            logs = self._run_one_epoch(train_loader, events, "train", train, num_iters)
            events.on_epoch_end(epoch, logs)
            if num_iters is not None:
                num_iters -= logs.get("step", -1) + 1
            if eval_loader is not None and epoch % eval_freq == 0:
                self._run_evaluation(eval_loader, events)
            if self.stop_training or num_iters == 0:
                break
        events.on_end("train", logs)
        barrier()  # Any rank may now read the checkpoint that the first has written.

    @eager
    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Callbacks = None,
        num_iters: int | None = None,
    ) -> Logs:
        """Return each metric over the data, or its first `num_iters` batches, and the last batch's "loss"."""
        if num_iters is not None:
            require_count(1, num_iters=num_iters)
        names = self._metrics_name()
        events = config_callbacks(callbacks, self, log_freq=log_freq, verbose=verbose, metrics=names)
        logs = self._run_evaluation(_loader(eval_data, batch_size, num_workers), events, num_iters)
        return {name: logs[name] for name in names if name in logs}

    @eager
    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Callbacks = None,
    ) -> list[Any]:
        """Return, for each output of the network, an array for each batch, or with `stack_outputs` one for all."""
        loader = _loader(test_data, batch_size, num_workers)
        events = config_callbacks(callbacks, self, verbose=verbose, mode="test")
        batches, pool = [], Pool.of(loader)

        def predict(step: int, fields: list[Any]) -> Logs:
            outputs = self.predict_batch(self._split(fields)[0] or fields)
            batches.extend([outputs] if pool is None else [each for each, _ in pool.gather(outputs, self._samples())])
            return {}

        events.on_begin("predict", {"steps": _count_steps(loader)})
        events.on_end("predict", self._run_one_epoch(loader, events, "predict", predict))
        return [np.vstack(output) if stack_outputs else output for output in zip(*batches, strict=True)]

    def save(self, path: str | os.PathLike[str], training: bool = True) -> None:
        """Write `path` + ".pdparams", and beside it whatever state the optimizer and the loss scaler have.

        Without `training` it does `jit.save` in eval mode, for the model's `inputs`, or else the last batch's.
        """
        if not training:
            self._save_for_inference(path)
        elif is_first_process():
            save(self.network.state_dict(), f"{os.fspath(path)}.pdparams")
            for suffix, owner in self._training_state().items():
                if state := owner.state_dict():
                    save(state, f"{os.fspath(path)}{suffix}")

    def _save_for_inference(self, path: str | os.PathLike[str]) -> None:
        specs = self._inputs or [
            sampan.static.InputSpec([None, *shape[1:]][: len(shape)], dtype) for shape, dtype in self._last_inputs
        ]
        require(bool(specs), "to save for inference, give the Model its inputs, or run a batch first", RuntimeError)
        modes = {layer: layer.training for layer in self.network.sublayers(include_self=True)}
        self.network.eval()
        try:
            if is_first_process():
                sampan.jit.save(self.network, path, specs)
        finally:
            for layer, mode in modes.items():
                layer.training = mode

    @eager
    def load(self, path: str | os.PathLike[str], skip_mismatch: bool = False, reset_optimizer: bool = False) -> None:
        """Read what `save` wrote. With `skip_mismatch`, a missing or misshapen parameter is only warned of."""
        prefix = os.fspath(path).removesuffix(".pdparams").removesuffix(".pdopt")
        require(os.path.isfile(f"{prefix}.pdparams"), f"there is no file {prefix}.pdparams")
        saved = load(f"{prefix}.pdparams")
        state = self.network.state_dict()
        for key, tensor in state.items():
            shape = list(saved[key].shape) if key in saved else None
            if shape == list(tensor.shape):
                state[key] = saved[key]
                continue
            fault = (
                "is not in the file" if shape is None else f"has shape {list(tensor.shape)}, but {shape} in the file"
            )
            require(skip_mismatch, f"{key} {fault}", ValueError)
            warnings.warn(f"{key} {fault}, so it is left as it is", stacklevel=3)
        for suffix, owner in self._training_state().items():
            if not reset_optimizer and os.path.isfile(prefix + suffix):
                (owner.set_state_dict if suffix == ".pdopt" else owner.load_state_dict)(load(prefix + suffix))
        self.network.set_state_dict(state)

    @eager
    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        """Print a table of the layers. The inputs' sizes default to the model's `inputs`, or else the last batch's."""
        if input_size is None and self._inputs is None and self._last_inputs:
            input_size, dtypes = map(list, zip(*self._last_inputs, strict=True))
            dtype = dtype or dtypes
        require(input_size is not None or self._inputs, "summary needs an input_size")
        return summary(self.network, self._inputs if input_size is None else input_size, dtype)

    def _training_state(self) -> dict[str, Any]:
        owners = {".pdopt": self._optimizer, ".pdscaler": self._precision.scaler}
        return {suffix: owner for suffix, owner in owners.items() if owner is not None}

    def _replicate(self) -> list[DataParallel]:
        """In a job of several processes, have the gradients averaged from now on. A loss may have parameters too."""
        if self._wrappers is None:
            layers = [each for each in (self.network, self._loss) if isinstance(each, Layer) and get_world_size() > 1]
            self._wrappers = [each if isinstance(each, DataParallel) else DataParallel(each) for each in layers]
        return self._wrappers

    def _samples(self) -> int:
        return (*self._last_inputs[0][0], 1)[0]

    def _forward(self, mode: str, inputs: Any) -> list[Any]:
        self.mode = mode
        self.network.train() if mode == "train" else self.network.eval()
        tensors = _tensors(inputs)
        self._last_inputs = [(tuple(tensor.shape), tensor.dtype) for tensor in tensors]
        with self._precision.cast():
            return to_list(self.network(*tensors))

    def _score(self, mode: str, inputs: Any, labels: Any) -> tuple[list[Tensor], list[Any]]:
        arguments = self._forward(mode, inputs) + _tensors(labels)
        if self._pool is None:
            return self._measure(arguments)
        batches = self._pool.gather(arguments, self._samples())
        scores, total = [self._measure(each) for each, _ in batches], sum(samples for _, samples in batches)
        shares = [[loss.mean() * (n / total) for loss in own] for (own, _), (_, n) in zip(scores, batches, strict=True)]
        return [functools.reduce(operator.add, each) for each in zip(*shares, strict=True)], scores[-1][1]

    def _measure(self, arguments: list[Any]) -> tuple[list[Tensor], list[Any]]:
        losses = [] if self._loss is None else to_list(self._loss(*arguments))
        with no_grad():
            return losses, [metric.update(*_arrays(metric.compute(*arguments))) for metric in self._metrics]

    def _result(self, losses: list[Tensor], metrics: list[Any]) -> Any:
        return (_arrays(losses), metrics) if losses and metrics else metrics or _arrays(losses)

    def _split(self, fields: list[Any]) -> tuple[list[Any], list[Any]]:
        return fields[: self._input_count], fields[self._input_count :]

    def _metrics_name(self) -> list[str]:
        names = [name for metric in self._metrics for name in to_list(metric.name())]
        return names if self._loss is None else ["loss", *names]

    def _logs(self, result: Any) -> Logs:
        values = [value for metric in self._metrics for value in to_list(metric.accumulate())]
        if self._loss is not None:
            values.insert(0, [float(np.mean(loss)) for loss in (result[0] if self._metrics else result)])
        names = self._metrics_name()
        require(len(names) == len(values), f"the metrics give {len(values)} values for the names {names}")
        return dict(zip(names, values, strict=True))

    def _run_evaluation(self, loader: Any, events: CallbackList, limit: int | None = None) -> Logs:
        def evaluate(step: int, fields: list[Any]) -> Logs:
            return self._logs(self.eval_batch(*self._split(fields)))

        events.on_begin("eval", {"steps": _count_steps(loader, limit), "metrics": self._metrics_name()})
        self._pool = Pool.of(loader)
        try:
            logs = self._run_one_epoch(loader, events, "eval", evaluate, limit)
        finally:
            self._pool = None
        events.on_end("eval", logs)
        return logs

    def _run_one_epoch(
        self,
        loader: Iterable[Any],
        events: CallbackList,
        mode: str,
        run: Callable[[int, list[Any]], Logs],
        limit: int | None = None,
    ) -> Logs:
        logs: Logs = {}
        for metric in self._metrics:
            metric.reset()
        for step, batch in enumerate(itertools.islice(loader, limit)):
            fields = _fields(batch)
            events.on_batch_begin(mode, step, logs)
            logs.update(run(step, fields), step=step, batch_size=(*np.shape(fields[0]), 1)[0])
            events.on_batch_end(mode, step, logs)
        return logs
