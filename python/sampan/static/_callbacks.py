"""Python functions that a graph calls as it runs, in either direction."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._graph.host import host
from sampan._numpy import np
from sampan._types import INEXACT, dtype_name
from sampan.autograd import PyLayer, no_grad
from sampan.autograd.py_layer import _as_list
from sampan.tensor.creation import to_tensor


def call_when_run(function: Callable[..., Any], *args: Any, **options: Any) -> Any:
    """Call `function` when the graph runs, or with no graph at once."""
    return host(function, *args, **options) if _C.is_tracing() else function(*args)


def _tensors(op: str, name: str, value: Any) -> list[Tensor]:
    tensors = [] if value is None else _as_list(value)
    if not all(isinstance(item, Tensor) for item in tensors):
        raise invalid(f"{op}: {name} must be a Tensor or a list of them, not {describe(value)}", TypeError)
    return tensors


def _check_functions(op: str, forward: Any, backward: Any) -> None:
    if not callable(forward) or not (backward is None or callable(backward)):
        raise invalid(f"{op}: expected functions, not {describe(forward)} and {describe(backward)}", TypeError)


def _with_gradient(forward: Callable[..., Any], backward: Callable[..., Any], inputs: Sequence[Any]) -> Any:
    """Apply a `PyLayer` that has these two methods."""
    layer: Any = type("callback", (PyLayer,), {"forward": staticmethod(forward), "backward": staticmethod(backward)})
    return layer.apply(*inputs)


def static_pylayer(
    forward_fn: Callable[..., Any],
    inputs: list[Any],
    backward_fn: Callable[..., Any] | None = None,
    name: str | None = None,
) -> Any:
    """Return `forward_fn(*inputs)`. `backward_fn` maps its gradients to the inputs'; with None there are none."""
    _check_functions("static_pylayer", forward_fn, backward_fn)
    if not isinstance(inputs, (list, tuple)):
        raise invalid(f"static_pylayer: inputs must be a list, not {describe(inputs)}", TypeError)
    if backward_fn is None:
        with no_grad():
            return forward_fn(*inputs)
    return _with_gradient(lambda _, *args: forward_fn(*args), lambda _, *grads: backward_fn(*grads), inputs)


def _on_arrays(function: Any, values: Sequence[Tensor], dtypes: list[Any]) -> list[Any]:
    """Call a function of arrays on tensors, and return its results as tensors of `dtypes`."""
    returned = function(*(value.numpy() for value in values))
    if not dtypes:
        return []
    if len(arrays := _as_list(returned)) != len(dtypes):
        raise invalid(f"py_func: {describe(function)} must return {len(dtypes)} values, not {len(arrays)}")
    return [None if a is None else to_tensor(np.asarray(a), t) for a, t in zip(arrays, dtypes, strict=True)]


def py_func(
    func: Callable[..., Any],
    x: Tensor | Sequence[Tensor] | None,
    out: Any,
    backward_func: Callable[..., Any] | None = None,
    skip_vars_in_backward_input: Tensor | Sequence[Tensor] | None = None,
) -> Any:
    """Call `func` on the values of `x`, as arrays, and make the tensors `out`, which describe its results, hold them.

    `backward_func` takes `x` and `out`, less those to skip, and the gradients of `out`. It returns those of `x`.
    """
    _check_functions("py_func", func, backward_func)
    inputs, outputs = _tensors("py_func", "x", x), _tensors("py_func", "out", out)
    skipped = {id(item) for item in _tensors("py_func", "skip_vars_in_backward_input", skip_vars_in_backward_input)}
    if not skipped <= {*map(id, inputs + outputs)}:
        raise invalid("py_func: a tensor to skip is in neither x nor out")
    kept = [id(item) not in skipped for item in inputs + outputs]
    input_dtypes, output_dtypes = [item.dtype for item in inputs], [item.dtype for item in outputs]

    def forward(ctx: Any, *values: Tensor) -> list[Tensor]:
        results = _on_arrays(func, values, output_dtypes)
        if any(result is None for result in results):
            raise invalid(f"py_func: {describe(func)} returned None for a tensor of out")
        ctx.save_for_backward(*itertools.compress([*values, *results], kept))
        return results

    def backward(ctx: Any, *grads: Tensor) -> list[Tensor | None]:
        return _on_arrays(backward_func, [*ctx.saved_tensor(), *grads], input_dtypes)

    def py_func(*values: Tensor) -> Any:  # The graph's node gets this name.
        return _with_gradient(forward, backward, values)

    if not outputs:
        call_when_run(_on_arrays, func, inputs, [], values_only=True)
        return out
    if backward_func is None:
        inputs = [item.detach() for item in inputs]
    like = [item.detach() for item in outputs]
    for item in like:
        item.stop_gradient = item.dtype not in INEXACT or all(each.stop_gradient for each in inputs)
    results = call_when_run(py_func, *inputs, like=like)
    for target, result in zip(outputs, results, strict=True):
        target.stop_gradient = True  # A leaf that wants a gradient cannot be replaced.
        _C.replace(target, result)
    return out


def _elements(x: Tensor, count: int) -> str:
    """Show the first elements, or for -1 all."""
    values = ops.flatten(x.detach(), 0, -1)[: None if count == -1 else count].tolist()
    return f"[{' '.join(f'{value:f}' for value in values)}]"


def Print(
    input: Tensor,
    first_n: int = -1,
    message: str | None = None,
    summarize: int = 20,
    print_tensor_name: bool = True,
    print_tensor_type: bool = True,
    print_tensor_shape: bool = True,
    print_tensor_layout: bool = True,
    print_tensor_lod: bool = True,
    print_phase: str = "both",
) -> Tensor:
    """Return a copy of `input`, and print up to `summarize` of its elements, or its gradient's, in `first_n` runs."""
    if not isinstance(input, Tensor):
        raise invalid(f"Print: the input must be a Tensor, not {describe(input)}", TypeError)
    if (phase := print_phase.lower()) not in ("forward", "backward", "both"):
        raise invalid(f"Print: print_phase must be 'forward', 'backward' or 'both', not {print_phase!r}")

    def printer(name: str) -> Callable[[Tensor], None]:
        runs = itertools.count()

        def show(x: Tensor) -> None:
            if 0 < first_n <= next(runs):
                return
            fields = {
                "message": message,
                "lod": print_tensor_lod and "{}",
                "place": x.place,
                "shape": print_tensor_shape and str(list(x.shape)),
                "layout": print_tensor_layout and "NCHW",
                "dtype": print_tensor_type and dtype_name(x.dtype),
                "data": _elements(x, summarize),
            }
            lines = [f"  - {key}: {value}" for key, value in fields.items() if value]
            heading = [f"Variable: {name}"] if print_tensor_name else []
            print(*heading, *lines, sep="\n", flush=True)

        return show

    show_gradient = printer(f"{input.name}@GRAD")

    def watched(x: Tensor) -> Tensor:
        copy = ops.assign(x)
        if not copy.stop_gradient:
            _C.add_hook(copy, show_gradient)
        return copy

    if phase != "backward":
        call_when_run(printer(input.name), input, values_only=True)
    if phase == "forward" or input.stop_gradient:
        return ops.assign(input)
    result: Tensor = call_when_run(watched, input, like=input)
    return result


def Assert(cond: Tensor, data: Sequence[Tensor] | None = None, summarize: int = 20, name: str | None = None) -> None:
    """Raise a `ValueError` that shows up to `summarize` elements of each of `data`, unless `cond` holds."""

    def check(holds: Tensor, values: list[Tensor]) -> None:
        if not holds:
            shown = "".join(f" {_elements(value, summarize)}" for value in values)
            raise invalid(f"Assert: {name or 'the condition'} is false{shown and ':'}{shown}")

    call_when_run(check, cond, _tensors("Assert", "data", data), values_only=True)
