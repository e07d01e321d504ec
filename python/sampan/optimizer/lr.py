"""Schedules of the learning rate. In the formulas, `lr` is `learning_rate` and `t` is `last_epoch`."""

# ruff: noqa: D102 (each class's docstring describes its overrides)

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sampan._C import Tensor
from sampan._numpy import np
from sampan.optimizer._scheduler import NUMBER as _NUMBER
from sampan.optimizer._scheduler import LRScheduler

__all__ = [
    "CosineAnnealingDecay",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LRScheduler",
    "LambdaDecay",
    "LinearLR",
    "LinearWarmup",
    "MultiStepDecay",
    "MultiplicativeDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "OneCycleLR",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceOnPlateau",
    "StepDecay",
]


def _linear(start: float, end: float, fraction: float) -> float:
    return start + (end - start) * fraction


def _cosine(start: float, end: float, fraction: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * fraction)) / 2


class NoamDecay(LRScheduler):
    """`lr / sqrt(d_model) * min(t ** -0.5, t * warmup_steps ** -1.5)`, as for the first Transformer."""

    def __init__(
        self, d_model: int, warmup_steps: int, learning_rate: float = 1.0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._require(d_model > 0, "positive", d_model=d_model)
        self._require(warmup_steps > 0, "positive", warmup_steps=warmup_steps)
        self.d_model, self.warmup_steps = d_model, warmup_steps
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        factor = min(max(self.last_epoch, 1) ** -0.5, self.warmup_steps**-1.5 * self.last_epoch)
        return float(self.base_lr * self.d_model**-0.5 * factor)


class PiecewiseDecay(LRScheduler):
    """`values[i]` until `t` reaches `boundaries[i]`, and the last value after them all."""

    def __init__(
        self, boundaries: Sequence[int], values: Sequence[float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._require(len(boundaries), "one epoch or more", boundaries=boundaries)
        self._require(len(values) > len(boundaries), "longer than boundaries", values=values)
        self.boundaries, self.values = boundaries, values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        return self.values[next((i for i, end in enumerate(self.boundaries) if self.last_epoch < end), -1)]


class _GammaDecay(LRScheduler):
    def __init__(self, learning_rate: float, gamma: float, last_epoch: int = -1, verbose: bool = False) -> None:
        self.gamma = gamma
        self._check_gamma()
        super().__init__(learning_rate, last_epoch, verbose)

    def _check_gamma(self) -> None:
        pass


class NaturalExpDecay(_GammaDecay):
    """`lr * exp(-gamma * t)`."""

    def _check_gamma(self) -> None:
        self._require(self.gamma > 0, "positive", AssertionError, gamma=self.gamma)

    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(_GammaDecay):
    """`lr / (1 + gamma * t)`."""

    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


class ExponentialDecay(_GammaDecay):
    """`lr * gamma ** t`."""

    def _check_gamma(self) -> None:
        self._require(0 < self.gamma < 1, "in (0, 1)", AssertionError, gamma=self.gamma)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class StepDecay(LRScheduler):
    """`lr * gamma ** (t // step_size)`."""

    def __init__(
        self, learning_rate: float, step_size: int, gamma: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._require_type((int,), step_size=step_size)
        self._require(gamma < 1, "below 1", gamma=gamma)
        self._require_count(AssertionError, step_size=step_size)
        self.step_size, self.gamma = step_size, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


class MultiStepDecay(LRScheduler):
    """`lr`, multiplied by `gamma` at each milestone."""

    def __init__(
        self,
        learning_rate: float,
        milestones: Sequence[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require_type((list, tuple), milestones=milestones)
        self._require(all(a < b for a, b in itertools.pairwise(milestones)), "increasing", milestones=milestones)
        self._require(gamma < 1, "below 1", gamma=gamma)
        self.milestones, self.gamma = milestones, gamma
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** len([epoch for epoch in self.milestones if epoch <= self.last_epoch])


class PolynomialDecay(LRScheduler):
    """From `lr` to `end_lr` as `(1 - t / decay_steps) ** power`. `cycle` extends `decay_steps` whenever `t` passes."""

    def __init__(
        self,
        learning_rate: float,
        decay_steps: int,
        end_lr: float = 0.0001,
        power: float = 1.0,
        cycle: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require_count(AssertionError, decay_steps=decay_steps)
        self._require(power > 0, "positive", AssertionError, power=power)
        self.decay_steps, self.end_lr, self.power, self.cycle = decay_steps, end_lr, power, cycle
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        span = self.decay_steps * (max(1, math.ceil(self.last_epoch / self.decay_steps)) if self.cycle else 1)
        return _linear(self.end_lr, self.base_lr, (1 - min(self.last_epoch, span) / span) ** self.power)


class LinearLR(LRScheduler):
    """`lr` times a factor that goes in a straight line from `start_factor` to `end_factor`, and stays there."""

    def __init__(
        self,
        learning_rate: float,
        total_steps: int,
        start_factor: float = 1.0 / 3,
        end_factor: float = 1.0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require(0 < start_factor <= 1, "in (0, 1]", start_factor=start_factor)
        self._require(0 <= end_factor <= 1, "in [0, 1]", end_factor=end_factor)
        self._require(total_steps > 0, "positive", total_steps=total_steps)
        self.total_steps, self.start_factor, self.end_factor = total_steps, start_factor, end_factor
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return self.base_lr * _linear(self.start_factor, self.end_factor, min(self.last_epoch / self.total_steps, 1))


class LinearWarmup(LRScheduler):
    """A straight line from `start_lr` to `end_lr`, and after `warmup_steps` the rate or schedule `learning_rate`."""

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        warmup_steps: int,
        start_lr: float,
        end_lr: float,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require_type((*_NUMBER, LRScheduler), learning_rate=learning_rate)
        self._require_count(AssertionError, warmup_steps=warmup_steps)
        self._require(end_lr > start_lr, f"above start_lr, {start_lr}", AssertionError, end_lr=end_lr)
        self.learning_rate, self.warmup_steps = learning_rate, warmup_steps
        self.start_lr, self.end_lr = start_lr, end_lr
        super().__init__(start_lr, last_epoch, verbose)

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return _linear(self.start_lr, self.end_lr, self.last_epoch / self.warmup_steps)
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        state = super().state_dict()
        if isinstance(self.learning_rate, LRScheduler):
            state["LinearWarmup_LR"] = self.learning_rate.state_dict()
        return state

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        state = dict(state_dict)
        if isinstance(self.learning_rate, LRScheduler):
            self.learning_rate.set_state_dict(state.pop("LinearWarmup_LR"))
        super().set_state_dict(state)

    set_dict = set_state_dict


class _FunctionDecay(LRScheduler):
    def __init__(
        self, learning_rate: float, lr_lambda: Callable[[int], float], last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._require(callable(lr_lambda), "a function", TypeError, lr_lambda=lr_lambda)
        self.lr_lambda = lr_lambda
        super().__init__(learning_rate, last_epoch, verbose)


class LambdaDecay(_FunctionDecay):
    """`lr * lr_lambda(t)`."""

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(_FunctionDecay):
    """`lr * lr_lambda(1) * ... * lr_lambda(t)`."""

    def get_lr(self) -> float:
        return math.prod(map(self.lr_lambda, range(1, self.last_epoch + 1)), start=self.base_lr)


class CosineAnnealingDecay(LRScheduler):
    """Half a cosine wave from `lr` down to `eta_min` in `T_max` epochs, then up again, and so on."""

    def __init__(
        self, learning_rate: float, T_max: int, eta_min: float = 0, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        self._require_type((int,), T_max=T_max)
        self._require_type(_NUMBER, eta_min=eta_min)
        self._require_count(AssertionError, T_max=T_max)
        self.T_max, self.eta_min = T_max, float(eta_min)
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        # Each rate follows from the last, so that a run resumed with another T_max goes on without a jump.
        if self.last_epoch == 0 or (self.last_epoch - 1) % (2 * self.T_max) == self.T_max:
            return self._get_closed_form_lr()
        before, now = (_cosine(1, 0, epoch / self.T_max) for epoch in (self.last_epoch - 1, self.last_epoch))
        return _linear(self.eta_min, self.last_lr, now / before)

    def _get_closed_form_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Cosine descents from `lr` to `eta_min`. The first takes `T_0` epochs, and each `T_mult` times the last."""

    def __init__(
        self,
        learning_rate: float,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        self._require_count(ValueError, T_0=T_0, T_mult=T_mult)
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        self.T_i, self.T_cur = T_0, 0.0
        super().__init__(learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.T_cur / self.T_i)

    def step(self, epoch: float | None = None) -> None:
        """Move on by one epoch, or to the one given, which may have a fraction."""
        if epoch is None:
            epoch = self.last_epoch + 1 + self.T_cur % 1
        self._require(0 <= epoch < math.inf, "at least 0", epoch=epoch)
        self.last_epoch = math.floor(epoch)
        self.T_i, self.T_cur = self.T_0, epoch % self.T_0 if self.T_mult == 1 else epoch
        while self.T_cur >= self.T_i:
            self.T_i, self.T_cur = self.T_i * self.T_mult, self.T_cur - self.T_i
        self._set(self.get_lr())


class OneCycleLR(LRScheduler):
    """Up from `max_learning_rate / divide_factor` for `phase_pct` of the steps, then down to `end_learning_rate`.

    With `three_phase`, the rate first comes back to where it began, as fast as it rose.
    """

    def __init__(
        self,
        max_learning_rate: float,
        total_steps: int,
        divide_factor: float = 25.0,
        end_learning_rate: float = 0.0001,
        phase_pct: float = 0.3,
        anneal_strategy: str = "cos",
        three_phase: bool = False,
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        peak, end = max_learning_rate, end_learning_rate
        self._require_type(_NUMBER, max_learning_rate=peak, end_learning_rate=end, divide_factor=divide_factor)
        self._require_type((int,), total_steps=total_steps)
        self._require_type((float,), phase_pct=phase_pct)
        self._require(peak >= 0, "at least 0", max_learning_rate=peak)
        self._require(end >= 0, "at least 0", end_learning_rate=end)
        self._require_count(ValueError, total_steps=total_steps)
        self._require(0 <= phase_pct <= 1, "in [0, 1]", phase_pct=phase_pct)
        self._require(not three_phase or phase_pct < 0.5, "below 0.5 with three phases", phase_pct=phase_pct)
        self._require(anneal_strategy in ("cos", "linear"), "'cos' or 'linear'", anneal_strategy=anneal_strategy)
        self.total_steps = total_steps
        self.anneal_func = _cosine if anneal_strategy == "cos" else _linear
        start, top = peak / divide_factor, phase_pct * total_steps - 1
        self._corners = [(0, start), (top, peak), *([(2 * top, start)] if three_phase else []), (total_steps - 1, end)]
        super().__init__(start, last_epoch, verbose)

    def get_lr(self) -> float:
        epoch = self.last_epoch
        self._require(epoch <= self.total_steps, f"at most total_steps, {self.total_steps}", epoch=epoch)
        phases = list(itertools.pairwise(self._corners))
        (first, start), (last, end) = next((phase for phase in phases if epoch <= phase[1][0]), phases[-1])
        return self.anneal_func(start, end, (epoch - first) / (last - first) if last > first else 1)


class CyclicLR(LRScheduler):
    """Triangles between two rates. Their height stays, halves each cycle, or is multiplied by `exp_gamma` each epoch.

    `scale_fn` replaces `mode`. It gets the number of the cycle, or with `scale_mode="iterations"` the epoch.
    """

    def __init__(
        self,
        base_learning_rate: float,
        max_learning_rate: float,
        step_size_up: int,
        step_size_down: int | None = None,
        mode: str = "triangular",
        exp_gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        down = step_size_up if step_size_down is None else step_size_down
        modes = ("triangular", "triangular2", "exp_range")
        self._require_type(_NUMBER, base_learning_rate=base_learning_rate, max_learning_rate=max_learning_rate)
        self._require_type((int,), step_size_up=step_size_up, step_size_down=down)
        self._require_type((float,), exp_gamma=exp_gamma)
        self._require(max_learning_rate >= 0, "at least 0", max_learning_rate=max_learning_rate)
        self._require_count(ValueError, step_size_up=step_size_up, step_size_down=down)
        self._require(scale_fn is not None or mode in modes, f"one of {modes}", mode=mode)
        self._require(scale_mode in ("cycle", "iterations"), "'cycle' or 'iterations'", scale_mode=scale_mode)
        self.cycle_size = step_size_up + down
        self.step_up_pct = step_size_up / self.cycle_size
        self.max_lr = float(max_learning_rate)
        self.amplitude = self.max_lr - base_learning_rate
        self.mode, self.gamma, self.scale_fn, self.scale_mode = mode, exp_gamma, scale_fn, scale_mode
        super().__init__(base_learning_rate, last_epoch, verbose)

    def get_lr(self) -> float:
        cycles, within = divmod(self.last_epoch, self.cycle_size)
        fraction = within / self.cycle_size
        height = min(fraction / self.step_up_pct, (1 - fraction) / (1 - self.step_up_pct))
        if self.scale_fn is not None:
            height *= self.scale_fn(cycles + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycles if self.mode == "triangular2" else self.gamma**self.last_epoch
        return self.base_lr + self.amplitude * height


class ReduceOnPlateau(LRScheduler):
    """Multiply the rate by `factor` once a metric has gone more than `patience` epochs without beating its best.

    Gains within `threshold` do not count, nor do the `cooldown` epochs after a cut. Cuts within `epsilon` are skipped.
    """

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-8,
        verbose: bool = False,
    ) -> None:
        self.mode, self.threshold_mode = mode.lower(), threshold_mode.lower()
        self._require(self.mode in ("min", "max"), "'min' or 'max'", mode=mode)
        self._require(self.threshold_mode in ("rel", "abs"), "'rel' or 'abs'", threshold_mode=threshold_mode)
        self._require(factor < 1, "below 1", factor=factor)
        self._require_type(_NUMBER, learning_rate=learning_rate)
        self.factor, self.patience, self.threshold = factor, patience, threshold
        self.cooldown, self.min_lr, self.epsilon, self.verbose = cooldown, min_lr, epsilon, verbose
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self.best: float | None = None

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        """Take note of this epoch's metric."""
        self._require_type((*_NUMBER, np.number, np.ndarray, Tensor), metrics=metrics)
        if isinstance(metrics, (np.ndarray, Tensor)):
            self._require(metrics.size == 1, "one number", AssertionError, metrics=metrics)
            metrics = metrics.item()
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter > 0:
            self.cooldown_counter -= 1
            return
        if self.best is None or self._is_better(metrics, self.best):
            self.best, self.num_bad_epochs = metrics, 0
        else:
            self.num_bad_epochs += 1
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            if self.last_lr - (rate := max(self.last_lr * self.factor, self.min_lr)) > self.epsilon:
                self._set(rate)

    def _is_better(self, current: float, best: float) -> bool:
        margin = self.threshold * (best if self.threshold_mode == "rel" else 1)
        return current < best - margin if self.mode == "min" else current > best + margin
