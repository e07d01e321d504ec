"""Running the tape backward."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from sampan import _C
from sampan._C import Tensor
from sampan._errors import describe
from sampan._tracing import hooks, is_tracing


def _tensors(op: str, name: str, given: Any) -> list[Tensor]:
    items = list(given) if isinstance(given, (list, tuple, set)) else [given]
    if not items or not all(isinstance(item, Tensor) for item in items):
        raise ValueError(f"(InvalidArgument) {op}: {name} must be one or more Tensors, but got {describe(given)}")
    return items


def _seeds(op: str, given: Any, roots: list[Tensor], error: type[Exception]) -> list[Tensor | None]:
    seeds = list(given) if isinstance(given, (list, tuple)) else [] if given is None else [given]
    if not seeds:
        return [None] * len(roots)
    if len(seeds) != len(roots):
        raise error(f"(InvalidArgument) {op}: {len(roots)} tensors need as many gradients, not {len(seeds)}")
    for root, seed in zip(roots, seeds, strict=True):
        if seed is not None and not (isinstance(seed, Tensor) and seed.shape == root.shape):
            found = f"shape {list(seed.shape)}" if isinstance(seed, Tensor) else describe(seed)
            raise error(f"(InvalidArgument) {op}: a gradient must be a Tensor of shape {list(root.shape)}, not {found}")
    return seeds


def _refuse_dump(path: str | None) -> None:
    if path is not None:
        raise NotImplementedError("dump_backward_graph_path is not supported")


def backward(
    tensors: Tensor | Iterable[Tensor],
    grad_tensors: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool = False,
    *,
    dump_backward_graph_path: str | None = None,
) -> None:
    """Add the gradients of `tensors`, weighted by `grad_tensors` or by ones, to `.grad` of the leaves."""
    _refuse_dump(dump_backward_graph_path)
    roots = _tensors("backward", "tensors", tensors)
    if is_tracing():
        hooks.refuse("backward() cannot be part of a graph; call it on what the graph returns, or use paddle.grad")
    _C.backward(roots, _seeds("backward", grad_tensors, roots, AssertionError), bool(retain_graph))


def grad(
    outputs: Tensor | Iterable[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool = False,
    no_grad_vars: Tensor | Iterable[Tensor] | None = None,
    *,
    dump_backward_graph_path: str | None = None,
) -> list[Any]:
    """Return the gradient of `outputs` by each of `inputs`. With `create_graph`, it can be differentiated again.

    The graph stays whole whatever `retain_graph` says: so it does in Paddle, and programs go on to call `backward`.
    """
    _refuse_dump(dump_backward_graph_path)
    if not only_inputs:
        raise AssertionError("grad: only_inputs=False is not supported; call backward to fill .grad")
    roots = _tensors("grad", "outputs", outputs)
    no_constants = no_grad_vars is None or (not isinstance(no_grad_vars, Tensor) and not no_grad_vars)
    arguments = (
        roots,
        _seeds("grad", grad_outputs, roots, ValueError),
        _tensors("grad", "inputs", inputs),
        [] if no_constants else _tensors("grad", "no_grad_vars", no_grad_vars),
    )
    if is_tracing():
        if hooks.active().is_saved:
            hooks.refuse("a saved model cannot take gradients")
        grads = hooks.active().tracer.grad(*arguments, bool(create_graph), bool(allow_unused))
    else:
        grads = _C.grad(*arguments, True, bool(create_graph))
    for position, result in enumerate(grads):
        if result is None and not allow_unused:
            raise ValueError(
                f"(InvalidArgument) grad: input {position} does not appear in the backward graph; "
                "check its stop_gradient, or pass allow_unused=True to get None for it"
            )
    return grads
