"""Adding gradients and an optimizer's updates to a program."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._graph.host import host
from sampan._types import dtype
from sampan.autograd import enable_grad, grad
from sampan.autograd.py_layer import _as_list
from sampan.framework.mode import building_program, untraced
from sampan.optimizer import _checkpoint
from sampan.optimizer.lr import LRScheduler
from sampan.optimizer.optimizer import Optimizer
from sampan.static._program import Operation, Program, default_main_program, lasting, program_guard, programs_of
from sampan.static._scope import global_scope
from sampan.static._variables import GlobalVariable, add, declare, start_with
from sampan.utils import unique_name

_Variables = Iterable[Tensor | str]
_Pairs = list[tuple[Tensor, Tensor]]


@contextlib.contextmanager
def _extending(x: Tensor, caller: str, startup: Any = None) -> Iterator[Program]:
    """Add ops to the program that computes `x`, which may no longer be the default one."""
    if not building_program():
        raise invalid(f"{caller}: only static mode has a program to add to; call enable_static() first", RuntimeError)
    if not isinstance(x, Tensor):
        raise invalid(f"{caller}: expected a variable, but got {describe(x)}", TypeError)
    with program_guard([*programs_of(x), default_main_program()][0], startup):
        yield default_main_program()


def _look_up(variables: _Variables | None, what: str) -> list[Tensor]:
    if isinstance(variables, (str, Tensor)) or not isinstance(variables, Iterable | None):
        raise invalid(f"{what} must be a list or a set of variables or names, not {describe(variables)}", TypeError)
    block = default_main_program().global_block()
    found = [block.var(item) if isinstance(item, str) else item for item in variables or ()]
    if wrong := [item for item in found if not isinstance(item, Tensor)]:
        raise invalid(f"{what} must hold variables or names, not {describe(wrong[0])}", TypeError)
    return found


def _differentiate(
    targets: Sequence[Tensor],
    seeds: Sequence[Tensor | None],
    inputs: Sequence[Tensor],
    no_grad_set: _Variables | None,
    create_graph: bool,
) -> dict[int, Tensor]:
    """Return the gradients that exist, by their inputs' handles. Each is named after its input."""
    constants = {x._handle: x for x in _look_up(no_grad_set, "no_grad_set")}
    wanted = {x._handle: x for x in inputs if not x.stop_gradient and x._handle not in constants}
    roots = [(target, seed) for target, seed in zip(targets, seeds, strict=True) if not target.stop_gradient]
    if not (roots and wanted):
        return {}
    with enable_grad():
        found = grad(
            [target for target, _ in roots],
            list(wanted.values()),
            [seed for _, seed in roots],
            create_graph=create_graph,
            allow_unused=True,
            no_grad_vars=list(constants.values()),
        )
    grads = {handle: each for handle, each in zip(wanted, found, strict=True) if each is not None}
    taken = default_main_program()._variables
    for handle, each in grads.items():
        name = f"{wanted[handle].name}@GRAD"
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count()))
        each.name = next(name for name in names if name not in taken)
    return grads


def gradients(
    targets: Tensor | Sequence[Tensor],
    inputs: Tensor | Sequence[Tensor],
    target_gradients: Tensor | Sequence[Tensor | None] | None = None,
    no_grad_set: _Variables | None = None,
) -> list[Tensor | None]:
    """Return the gradient of the sum of `targets` for each input, or None where there is none.

    The results have gradients of their own. `target_gradients` weight the targets' elements.
    """
    targets, inputs = _look_up(_as_list(targets), "gradients: targets"), _as_list(inputs)
    seeds = [None] * len(targets) if target_gradients is None else _as_list(target_gradients)
    if not targets or len(seeds) != len(targets):
        raise invalid(f"gradients: there are {len(targets)} targets and {len(seeds)} target_gradients")
    with _extending(targets[0], "gradients") if building_program() else contextlib.nullcontext():
        inputs = _look_up(inputs, "gradients: inputs")
        grads = _differentiate(targets, seeds, inputs, no_grad_set, True)
    return [grads.get(x._handle) for x in inputs]


def append_backward(
    loss: Tensor,
    parameter_list: _Variables | None = None,
    no_grad_set: _Variables | None = None,
    callbacks: object = None,
    checkpoints: object = None,
    distop_context: object = None,
) -> _Pairs:
    """Return (parameter, gradient) for each trainable parameter that `loss` depends on, or each of those listed.

    A gradient can be fetched as "NAME@GRAD", and so can that of any other variable that has a name by now.
    """
    if callbacks or distop_context:
        raise invalid("append_backward: callbacks and distop_context are not supported", NotImplementedError)
    with _extending(loss, "append_backward") as program, program._training_only():
        params = _look_up(parameter_list, "parameter_list") or _trainable(program)
        others = [x for x in program.list_vars() if x._handle not in lasting]
        grads = _differentiate([loss], [None], [*params, *others], no_grad_set, False)
    return [(param, grads[param._handle]) for param in dict.fromkeys(params) if param._handle in grads]


def _trainable(program: Program) -> list[Tensor]:
    if any(not x.stop_gradient and x._handle not in lasting for x in program._trace.captured()):
        raise invalid("the program uses parameters that were made outside static mode, so list the ones to train")
    return list(program.all_parameters())


def minimize(
    optimizer: Optimizer, loss: Tensor, startup: object, parameters: Any, no_grad_set: Any
) -> tuple[list[Operation], _Pairs]:
    """Do `Optimizer.minimize` in static mode."""
    with _extending(loss, "minimize", startup):
        pairs = optimizer.backward(loss, startup, parameters, no_grad_set)
        return append_update(optimizer, pairs), pairs


def append_update(optimizer: Optimizer, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> list[Operation]:
    """Add one op, which calls the optimizer as eager mode would."""
    pairs = {param: grad for param, grad in params_grads if grad is not None and not param.stop_gradient}
    if not pairs:
        return []
    params = list(pairs)
    inner = getattr(optimizer, "inner_optimizer", optimizer)

    def update(grads: list[Tensor], rate: Tensor) -> None:
        global_scope()._bind(variables)
        if any(group.get("grad_clip", inner._grad_clip) for group in inner._groups()):
            grads = [ops.assign(each) for each in grads]  # A clip writes to them, and they may share memory.
        source = inner._learning_rate
        if isinstance(source, LRScheduler):
            ops.copy_(rate_variable, ops.full((), source(), rate.dtype))
        else:
            inner._learning_rate = float(rate)
        try:
            optimizer.apply_gradients(zip(params, grads, strict=True))
        finally:
            inner._learning_rate = source

    with _extending(pairs[params[0]], "apply_gradients") as program, program._training_only():
        rate_variable = learning_rate(inner, params[0].dtype)
        if isinstance(inner._learning_rate, LRScheduler):
            program.lr_scheduler = inner._learning_rate
        variables = [param for param in params if param._handle in lasting]
        for each in dict.fromkeys((inner, optimizer)):
            variables += _declare_state(each, params)
        host(update, list(pairs.values()), rate_variable, values_only=True)
        program._updates.add(program.num_ops() - 1)
        return program.global_block().ops[-1:]


def learning_rate(optimizer: Optimizer, like: dtype = dtype.FLOAT32) -> Tensor:
    """Return the variable that holds an optimizer's rate."""
    source: object = optimizer._learning_rate
    if isinstance(source, Tensor):
        optimizer._rate_variable = source
        return source
    if optimizer._rate_variable is None:
        with untraced():
            zero = ops.full((), 0, like if like is dtype.FLOAT64 else dtype.FLOAT32)
            optimizer._rate_variable = GlobalVariable(unique_name.generate("learning_rate"), zero)
        optimizer._rate_variable.belong_to_optimizer = True
    variable = optimizer._rate_variable
    variable._is_scheduled = isinstance(source, LRScheduler)
    return add(variable, lambda rate: ops.copy_(rate, ops.full((), optimizer.get_lr(), rate.dtype)))


def _declare_state(optimizer: Optimizer, params: list[Tensor]) -> list[Tensor]:
    """Make an optimizer's state for `params` into lasting variables, with Paddle's names."""
    with untraced():
        if new := [param for param in params if param not in optimizer._state]:
            optimizer._start(new)
        _checkpoint.flatten({param: optimizer._state[param] for param in new}, new, optimizer._name)
        for state in (optimizer._state[param] for param in new):
            for key, tensor in state.items():
                state[key] = GlobalVariable(unique_name.generate(tensor.name.removesuffix("_0")), tensor)
                state[key].belong_to_optimizer = True

    def restart() -> None:
        global_scope()._bind(param for param in params if param._handle in lasting)
        states, optimizer._state, optimizer._already_create_accumulator = optimizer._state, {}, set()
        try:
            optimizer._start(params)
            for param, state in optimizer._state.items():
                for key, tensor in state.items():
                    states[param][key]._set_data(tensor)
        finally:
            optimizer._state = states

    variables = [tensor for param in params for tensor in optimizer._state[param].values()]
    for variable in variables:
        declare(variable, default_main_program())
    start_with(variables, restart)
    return variables
