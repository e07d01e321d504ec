"""Limited-memory BFGS (Nocedal and Wright, 2006, algorithm 7.5)."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.autograd import enable_grad, no_grad
from sampan.nn.clip import ClipGradBase
from sampan.optimizer import _checkpoint
from sampan.optimizer._line_search import Point, strong_wolfe
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import Optimizer, _Parameters, _WeightDecay, _with_gradients
from sampan.tensor._convert import to_tensor
from sampan.tensor.math import _widened

_LEAST_CURVATURE = 1e-10


def _dot(x: Tensor, y: Tensor) -> float:
    return float(ops.sum(x * y, (), False))


def _largest(x: Tensor) -> float:
    return float(ops.max(ops.abs(x), (), False)) if x._count else 0.0


def _flat(tensors: list[Tensor]) -> Tensor:
    return ops.concat([ops.flatten(_widened(x), 0, -1) for x in tensors], 0)


class LBFGS(Optimizer):
    """A quasi-Newton method over all parameters at once, which remembers the last `history_size` steps.

    Each `step` runs until it has made `max_iter` moves or `max_eval` evaluations, the gradient is within
    `tolerance_grad` of 0, or the move or the gain is below `tolerance_change`. `line_search_fn` is None or
    'strong_wolfe'. A search needs the loss's own gradient, so it rules out `weight_decay` and `grad_clip`.
    """

    def __init__(
        self,
        learning_rate: float | LRScheduler = 1.0,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        rate = float(learning_rate) if isinstance(learning_rate, int) else learning_rate
        super().__init__(rate, parameters, weight_decay, grad_clip, name)
        if line_search_fn is not None and (weight_decay or grad_clip):
            raise invalid("LBFGS: a line search cannot use weight_decay or grad_clip; add a penalty to the loss")
        if self._has_groups() and any(group.keys() != {"params"} for group in self._parameter_list):
            raise invalid("LBFGS: all parameters move as one vector, so a group cannot have options")
        self.max_iter, self.max_eval = max_iter, max_iter * 5 // 4 if max_eval is None else max_eval
        self.tolerance_grad, self.tolerance_change = tolerance_grad, tolerance_change
        self.history_size, self.line_search_fn = history_size, line_search_fn
        self.state: dict[str, Any] = {}

    @property
    def learning_rate(self) -> float:
        """The length of a move, or of a search's first trial, as a share of the quasi-Newton step."""
        return self.get_lr()

    @learning_rate.setter
    def learning_rate(self, value: float) -> None:
        self.set_lr(value)

    def _evaluate(self, closure: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
        """Return the loss and the gradient, as one vector."""
        with enable_grad():
            loss = closure()
        self.state["func_evals"] = self.state.get("func_evals", 0) + 1
        params = self._parameters()
        pairs = _with_gradients(params)
        clipped = pairs if self._grad_clip is None else self._grad_clip(pairs)
        grads = dict(clipped if self.line_search_fn else self.append_regularization_ops(clipped, self.regularization))
        return loss, _flat([grads[x] if x in grads else ops.full(x.shape, 0, x.dtype) for x in params])

    def _place(self, position: Tensor) -> None:
        params = self._parameters()
        for param, piece in zip(params, ops.split(position, [x._count for x in params], 0), strict=True):
            ops.copy_(param, ops.reshape(piece, param.shape))

    def _direction(self, grad: Tensor) -> Tensor:
        """Learn from the last move, and return the estimated inverse Hessian times minus `grad`."""
        state = self.state
        if "d" not in state:
            state.update(old_yk=[], old_sk=[], ro=[], H_diag=1.0)
            return -grad
        move, change = state["d"] * float(state["alpha"]), grad - state["prev_flat_grad"]
        if (curvature := _dot(move, change)) > _LEAST_CURVATURE:
            for key, value in (("old_sk", move), ("old_yk", change), ("ro", ops.full((), 1 / curvature, grad.dtype))):
                state[key] = [*state[key], value][max(len(state[key]) + 1 - self.history_size, 0) :]
            state["H_diag"] = curvature / _dot(change, change)
        history = list(zip(state["old_sk"], state["old_yk"], map(float, state["ro"]), strict=True))
        direction, shares = -grad, []
        for move, change, inverse in reversed(history):
            shares.append(_dot(move, direction) * inverse)
            direction = direction - change * shares[-1]
        direction = direction * float(state["H_diag"])
        for move, change, inverse in history:
            direction = direction + move * (shares.pop() - _dot(change, direction) * inverse)
        return direction

    def _search(self, closure: Callable[[], Tensor], start: Point, direction: Tensor, step: float, last: bool) -> Point:
        """Move along `direction`. Without a line search, the `last` move of a step is not evaluated."""
        origin = _flat(self._parameters())

        def visit(step: float) -> Point:
            self._place(origin + direction * step)
            loss, grad = self._evaluate(closure)
            return Point(step, float(loss), _dot(grad, direction), grad)

        if self.line_search_fn is not None:
            end = strong_wolfe(visit, start, step, self.tolerance_change / _largest(direction))
        elif last:
            end = start._replace(step=step)
        else:
            return visit(step)
        self._place(origin + direction * end.step)
        return end

    @no_grad()
    def step(self, closure: Callable[[], Tensor]) -> Tensor:  # type: ignore[override]
        """Descend, and return the first loss. `closure` clears the gradients, runs `backward` and returns the loss."""
        if self.line_search_fn not in (None, "strong_wolfe"):
            raise invalid(f"LBFGS: the only line search is 'strong_wolfe', not {self.line_search_fn!r}", RuntimeError)
        state = self.state
        budget = state.setdefault("func_evals", 0) + self.max_eval
        state.setdefault("n_iter", 0)
        first_loss, grad = self._evaluate(closure)
        loss = float(first_loss)
        for iteration in range(1, self.max_iter + 1):
            if _largest(grad) <= self.tolerance_grad:
                break
            state["n_iter"] += 1
            step = self.get_lr()
            if state["n_iter"] == 1:
                step /= max(float(ops.sum(ops.abs(grad), (), False)), 1.0)
            direction = self._direction(grad)
            state.update(d=direction, alpha=step, prev_flat_grad=grad, prev_loss=loss)
            if not -math.inf < (slope := _dot(grad, direction)) < -self.tolerance_change:
                break
            start = Point(0.0, loss, slope, grad)
            state["alpha"], loss, _, grad = self._search(closure, start, direction, step, iteration == self.max_iter)
            moved, gained = _largest(direction) * abs(state["alpha"]), abs(loss - start.loss)
            if state["func_evals"] >= budget or moved <= self.tolerance_change or gained < self.tolerance_change:
                break
        return first_loss

    def minimize(
        self, loss: Tensor, startup_program: object = None, parameters: object = None, no_grad_set: object = None
    ) -> NoReturn:
        """Refuse: one loss is not enough."""
        raise NotImplementedError("LBFGS evaluates the loss many times, so call step(closure) in place of minimize")

    def state_dict(self) -> dict[str, Any]:
        """Return the history and the counts, under "state"."""
        return {"state": dict(self.state)}

    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Replace the state with a copy of `state_dict`."""
        if "state" not in state_dict:
            raise _checkpoint.mismatch("there is no entry 'state'; is the state another optimizer's?")

        def restored(value: Any) -> Any:
            if isinstance(value, list):
                return [restored(item) for item in value]
            return value if isinstance(value, int | float | None) else to_tensor(value)

        state = {key: restored(value) for key, value in state_dict["state"].items()}
        count = sum(param._count for param in self._parameters())
        if "d" in state and state["d"]._count != count:
            raise _checkpoint.mismatch(f"the state is for {state['d']._count} numbers, and there are {count}")
        self.state = state

    load_state_dict = set_state_dict
