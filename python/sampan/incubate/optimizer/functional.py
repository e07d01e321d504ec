"""Quasi-Newton searches for the minimum of a function of one vector (Nocedal and Wright, 2006, chapters 6 and 7)."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable

import sampan
from sampan._C import Tensor
from sampan._errors import invalid
from sampan.optimizer._line_search import Point, strong_wolfe

__all__ = ["minimize_bfgs", "minimize_lbfgs"]

_Function = Callable[[Tensor], Tensor]


def _minimize(
    objective: _Function,
    position: Tensor,
    times_inverse_hessian: _Function,
    learn: Callable[[Tensor, Tensor, float], None],
    max_iters: int,
    tolerance_grad: float,
    tolerance_change: float,
    max_trials: int,
    first_step: float,
) -> tuple[Tensor, ...]:
    calls = 0

    def evaluate(origin: Tensor, direction: Tensor, step: float) -> Point:
        nonlocal calls
        calls += 1
        x = (origin + direction * step).detach().requires_grad_()
        with sampan.enable_grad():
            (grad,) = sampan.grad(value := objective(x), x)
        return Point(step, float(value), float(grad.dot(direction)), grad)

    here = evaluate(position, position, 0)
    converged = bool(here.grad.abs().max() < tolerance_grad)
    for _ in range(max_iters):
        if converged:
            break
        direction = -times_inverse_hessian(here.grad)
        start = here._replace(step=0, slope=float(here.grad.dot(direction)))
        search = functools.partial(evaluate, position, direction)
        here = strong_wolfe(search, start, first_step, tolerance_change, max_trials)
        move, change = direction * here.step, here.grad - start.grad
        if (curvature := float(move.dot(change))) > 0:
            learn(move, change, curvature)
        position = position + move
        converged = bool(here.grad.abs().max() < tolerance_grad or direction.abs().max() < tolerance_change)
        if not here.step:
            break
    value = sampan.full([], here.loss, position.dtype)
    return sampan.to_tensor([converged]), sampan.to_tensor([calls]), position, value, here.grad


def _checked(position: Tensor, estimate: Tensor | None, line_search_fn: str, dtype: str) -> Tensor:
    """Return the position to start from."""
    if line_search_fn != "strong_wolfe":
        raise invalid(f"line_search_fn must be 'strong_wolfe', not {line_search_fn!r}", NotImplementedError)
    if dtype not in ("float32", "float64") or position.ndim != 1:
        raise invalid(f"needs a vector and 'float32' or 'float64', not the shape {list(position.shape)} and {dtype!r}")
    if estimate is not None and not (estimate.allclose(estimate.t()) and sampan.linalg.eigvalsh(estimate).min() > 0):
        raise invalid("initial_inverse_hessian_estimate must be symmetric and positive definite")
    return position.detach().astype(dtype)


def minimize_bfgs(
    objective_func: _Function,
    initial_position: Tensor,
    max_iters: int = 50,
    tolerance_grad: float = 1e-7,
    tolerance_change: float = 1e-9,
    initial_inverse_hessian_estimate: Tensor | None = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: str = "float32",
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Return whether it converged, the number of calls, and the last position, value, gradient and inverse Hessian."""
    position = _checked(initial_position, given := initial_inverse_hessian_estimate, line_search_fn, dtype)
    identity = sampan.eye(len(position), dtype=dtype)
    estimate = identity if given is None else given

    def learn(move: Tensor, change: Tensor, curvature: float) -> None:
        nonlocal estimate
        projection = identity - move.outer(change) / curvature
        estimate = projection @ estimate @ projection.t() + move.outer(move) / curvature

    limits = max_iters, tolerance_grad, tolerance_change, max_line_search_iters, initial_step_length
    return *_minimize(objective_func, position, lambda grad: estimate @ grad, learn, *limits), estimate


def minimize_lbfgs(
    objective_func: _Function,
    initial_position: Tensor,
    history_size: int = 100,
    max_iters: int = 50,
    tolerance_grad: float = 1e-8,
    tolerance_change: float = 1e-8,
    initial_inverse_hessian_estimate: Tensor | None = None,
    line_search_fn: str = "strong_wolfe",
    max_line_search_iters: int = 50,
    initial_step_length: float = 1.0,
    dtype: str = "float32",
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """As `minimize_bfgs`, but keep the last `history_size` moves in place of an inverse Hessian."""
    position = _checked(initial_position, given := initial_inverse_hessian_estimate, line_search_fn, dtype)
    history: collections.deque[tuple[Tensor, Tensor, float]] = collections.deque(maxlen=history_size)

    def times_inverse_hessian(x: Tensor) -> Tensor:
        shares = []
        for move, change, curvature in reversed(history):
            shares.append(move.dot(x) / curvature)
            x = x - change * shares[-1]
        x = x if given is None else given @ x
        for move, change, curvature in history:
            x = x + move * (shares.pop() - change.dot(x) / curvature)
        return x

    limits = max_iters, tolerance_grad, tolerance_change, max_line_search_iters, initial_step_length
    return _minimize(objective_func, position, times_inverse_hessian, lambda *step: history.append(step), *limits)
