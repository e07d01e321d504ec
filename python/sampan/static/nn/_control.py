"""Branches and loops that depend on tensors. In a graph every part is recorded; otherwise only what runs is called."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

from sampan import _C
from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._graph import functional
from sampan._graph.control import nothing
from sampan._graph.trace import is_symbolic
from sampan._types import INTEGERS
from sampan._types import dtype as DType
from sampan.framework.mode import building_program
from sampan.utils import unique_name

Branch = Callable[[], Any]


def _require(holds: bool, op: str, rule: str, value: Any) -> None:
    if not holds:
        raise invalid(f"{op}: {rule}, not {describe(value)}", TypeError)


def _may_be_one(x: Tensor) -> bool:
    return is_symbolic(x._count) or x._count == 1


def _predicate(op: str, pred: Any) -> Any:
    if isinstance(pred, Tensor):
        if not _may_be_one(pred):
            raise invalid(f"{op}: the condition must have one element, but has shape {list(pred.shape)}", TypeError)
        if _C.is_tracing() and pred.dtype != DType.BOOL:
            raise invalid(f"{op}: the condition must be bool, not {pred.dtype}", TypeError)
    else:
        _require(isinstance(pred, bool), op, "the condition must be a Tensor", pred)
    return pred


def _choose(pred: Any, true_fn: Branch, false_fn: Branch) -> Any:
    if _C.is_tracing():
        return functional.cond(pred, true_fn, false_fn)
    return true_fn() if pred else false_fn()


def cond(
    pred: Tensor,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    name: str | None = None,
    return_names: Sequence[str] | None = None,
) -> Any:
    """Return `true_fn()` if `pred` holds, and else `false_fn()`. In a graph, both must give the same nesting."""
    for branch in true_fn, false_fn:
        _require(branch is None or callable(branch), "cond", "a branch must be callable or None", branch)
    return _choose(_predicate("cond", pred), true_fn or nothing, false_fn or nothing)


def _pairs(op: str, pairs: Sequence[Any], default: Branch | None) -> list[tuple[Any, Branch]]:
    """Check a list of tests, each with its branch."""
    _require(default is None or callable(default), op, "the default must be callable or None", default)
    for pair in pairs:
        is_pair = isinstance(pair, tuple) and len(pair) == 2 and callable(pair[1])
        _require(is_pair, op, "each branch must be a tuple of a test and a callable", pair)
    if not pairs and default is None:
        raise invalid(f"{op}: there is no branch")
    return [*pairs]


def _first(pairs: list[tuple[Any, Branch]], default: Branch) -> Any:
    """Take the first branch whose test holds. Halving keeps the nesting shallow, however many there are."""
    if len(pairs) <= 1:
        return _choose(*pairs[0], default) if pairs else default()
    head, tail = pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
    in_head = functools.reduce(operator.or_, (pred for pred, _ in head))
    return _choose(in_head, lambda: _first(head[:-1], head[-1][1]), lambda: _first(tail, default))


def case(pred_fn_pairs: Sequence[tuple[Tensor, Branch]], default: Branch | None = None, name: str | None = None) -> Any:
    """Call the function of the first pair whose test holds. If none does, call `default`, or else the last one."""
    _require(isinstance(pred_fn_pairs, (list, tuple)), "case", "the pairs must be a list or a tuple", pred_fn_pairs)
    pairs = _pairs("case", pred_fn_pairs, default)
    for pred, _ in pairs:
        _require(isinstance(pred, Tensor), "case", "the condition must be a Tensor", pred)
        _predicate("case", pred)
    default = default or pairs.pop()[1]
    return _first([(pred.astype(DType.BOOL), branch) for pred, branch in pairs], default)


def switch_case(branch_index: Tensor, branch_fns: Any, default: Branch | None = None, name: str | None = None) -> Any:
    """Call the function numbered `branch_index`. If there is none, call `default`, or else the highest one.

    `branch_fns` is a dict, a list of pairs of a number and a function, or a list of functions.
    """
    op = "switch_case"
    is_index = isinstance(branch_index, Tensor) and branch_index.dtype in INTEGERS and _may_be_one(branch_index)
    _require(is_index, op, "the index must be a Tensor of one integer", branch_index)
    _require(isinstance(branch_fns, (dict, list, tuple)), op, "the branches must be a dict or a list", branch_fns)
    if not isinstance(branch_fns, dict) and all(map(callable, branch_fns)):
        branch_fns = dict(enumerate(branch_fns))
    pairs = _pairs(op, [*branch_fns.items()] if isinstance(branch_fns, dict) else branch_fns, default)
    for key, _ in pairs:
        _require(isinstance(key, int), op, "a branch's number must be an int", key)
    if len(branches := dict(pairs)) < len(pairs):
        raise invalid(f"{op}: the branches' numbers must differ, but are {[key for key, _ in pairs]}")
    default = default or branches.pop(max(branches))
    index = branch_index.astype(DType.INT64)
    return _first([(index == key, branch) for key, branch in branches.items()], default)


def _naming_once(body: Callable[..., Any]) -> Callable[..., Any]:
    """Give each call the names of the first, so that a body that is traced again finds its parameters."""
    fresh = unique_name._generator
    nth = functools.cache(lambda key, _: fresh(key))

    def call(*values: Any) -> Any:
        turns = unique_name.UniqueNameGenerator()
        with unique_name.guard(cast(Any, lambda key: nth(key, turns(key)))):
            return body(*values)

    return call


def while_loop(
    cond: Callable[..., Tensor],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> Any:
    """Replace `loop_vars` with `body(*loop_vars)` for as long as `cond(*loop_vars)` holds, and return them."""
    op = "while_loop"
    for function in cond, body:
        _require(callable(function), op, "cond and body must be callable", function)
    _require(isinstance(loop_vars, (list, tuple)), op, "loop_vars must be a list or a tuple", loop_vars)
    if not loop_vars:
        raise invalid(f"{op}: loop_vars is empty")

    def test(*values: Any) -> Any:
        return _predicate(op, cond(*values))

    def step(*values: Any) -> list[Any]:
        results = body(*values)
        results = [*results] if isinstance(results, (list, tuple)) else [results]
        if len(results) != len(values):
            raise invalid(f"{op}: the body takes {len(values)} values, but returns {len(results)}")
        return results

    if _C.is_tracing():
        return [*functional.while_loop(test, _naming_once(step) if building_program() else step, [*loop_vars])]
    values = [*loop_vars]
    while test(*values):
        values = step(*values)
    return tuple(values) if isinstance(loop_vars, tuple) else values
