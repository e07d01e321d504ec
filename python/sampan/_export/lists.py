"""A graph's lists as Paddle's tensor arrays. A list never changes and an array does, so one still in use is copied."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Node, Tensor, ops
from sampan._export.expansion import refuse
from sampan._export.program import Block, Value
from sampan._graph.lists import common_shape
from sampan._graph.number import Number
from sampan._graph.trace import Type
from sampan._types import dtype as DType

if TYPE_CHECKING:
    from sampan._export.lowering import Lowering


def _uses(nodes: Sequence[Node], results: Sequence[int | None]) -> Iterator[int | None]:
    yield from results
    for node in nodes:
        yield from node.inputs
        for block in node.blocks:
            yield from _uses(block.nodes, block.results)


def _is_last_use(value: int | None, block: _C.Block, position: int) -> bool:
    nodes = block.nodes
    is_own = value in block.params or any(value in node.outputs for node in nodes[:position])
    return is_own and list(_uses(nodes[position:], block.results)).count(value) == 1


def _length(state: Lowering, array: Value) -> Value:
    return state.program.add("array_length", [array], Type((1,), DType.INT64))[0]


def _get(state: Lowering, array: Value, index: Value) -> Value:
    return state.program.add("array_read", [array, index], array.type._replace(is_list=False))[0]


def _set(state: Lowering, array: Value, item: Value, index: Value, type_: Type) -> Value:
    return state.program.add("array_write_", [array, item, index], type_)[0]


def _all(length: Tensor) -> Tensor:
    count: Any = Number(length[0])
    return ops.arange(0, count, 1, DType.INT64)


def _fold(
    state: Lowering, add: Callable[[Value, Value], Value], start: Value, source: Value, positions: Value, type_: Type
) -> Value:
    """Add the items that an array has at some positions to a value, one by one."""
    counter = Type((), DType.INT64)
    goes_on: Callable[..., Any] = lambda done, all_: done < all_.shape[0]  # noqa: E731
    zero, body = state.program.filled(counter), Block([done := Value(counter), grown := Value(type_, False)])
    with state.program.inside(body):
        item = _get(state, source, state.apply(lambda at, all_: all_[at][None], done, positions))
        more = state.apply(lambda at: at + 1, done)
        following = [
            state.apply(goes_on, more, positions),
            more,
            add(grown, item),
        ]
    return state.program.loop([state.apply(goes_on, zero, positions), zero, start], body, following)[1]


def _extended(state: Lowering, array: Value, source: Value, positions: Value, type_: Type) -> Value:
    return _fold(
        state, lambda grown, x: _set(state, grown, x, _length(state, grown), type_), array, source, positions, type_
    )


def _concatenated(state: Lowering, array: Value, axis: int, type_: Type) -> Value:
    """Join items of different lengths, which Paddle's op for arrays refuses."""
    first = _get(state, array, state.program.filled(Type((1,), DType.INT64)))
    others = state.apply(lambda length: _all(length)[1:], _length(state, array))
    return _fold(state, lambda *pair: state.apply(lambda *xs: ops.concat(xs, axis), *pair), first, array, others, type_)


def _joined(state: Lowering, parts: Sequence[Value], type_: Type, may_reuse: bool) -> Value:
    if parts and parts[0].type.is_list:
        array, parts = parts[0] if may_reuse or len(parts) == 1 else state.program.copy(parts[0]), parts[1:]
    else:
        array = state.program.filled(type_)
    for part in parts:
        if part.type.is_list:
            array = _extended(state, array, part, state.apply(_all, _length(state, part)), type_)
        else:
            array = _set(state, array, part, _length(state, array), type_)
    return array


def lower(state: Lowering, node: Node, block: _C.Block, position: int) -> None:
    """Add the ops of a node that takes or gives a list."""
    name, inputs, type_ = node.name, state.inputs(node), state.type_of(node.outputs[0])
    may_reuse = bool(inputs) and _is_last_use(node.inputs[0], block, position)

    def place() -> Value:
        absolute = state.bind(node, lambda length, index: length * (index < 0) + index)
        return absolute(_length(state, inputs[0]))[0]

    if name == "list":
        result = _joined(state, inputs, type_, may_reuse)
        result = state.program.copy(result) if result in inputs and not may_reuse else result
    elif name == "list_length":
        result = state.apply(lambda length: length[0], _length(state, inputs[0]))
    elif name == "list_get":
        result = _get(state, inputs[0], place())
    elif name == "list_set":
        result = _set(state, state.program.copy(inputs[0]), inputs[1], place(), type_)
    elif name == "list_slice":
        chosen = state.bind(node, lambda length, range: ops.slice(_all(length), 0, *range))
        result = _extended(state, state.program.filled(type_), inputs[0], chosen(_length(state, inputs[0]))[0], type_)
    elif name in ("concat", "stack") and not node.late:
        items = Type(functools.reduce(common_shape, (x.type.shape for x in inputs)), type_.dtype, True)
        array, axis = _joined(state, inputs, items, may_reuse), node.attrs["axis"] % len(type_.shape)
        lengths = {x.type.shape[axis] for x in inputs} if name == "concat" else {1}
        if len(lengths) > 1 or -1 in lengths:
            result = _concatenated(state, array, axis, type_)
        else:
            sizes = Type((-1,), DType.INT32)
            result, _ = state.program.add(
                "array_to_tensor", [array], type_, sizes, axis=axis, use_stack=name == "stack"
            )
    else:
        refuse("it cannot take a list whose length depends on a tensor")
    shares = name not in ("list_length", "concat", "stack")
    state.define(node.outputs, [result], [state.handles[x] for x in node.inputs if shares and x is not None])
