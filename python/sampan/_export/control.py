"""Branches and loops. What a block writes outside itself becomes one more result, or one more carried value."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sampan import _C
from sampan._C import Node, ops
from sampan._export.memory import Contents, Handle
from sampan._export.packing import Packing
from sampan._export.program import Block, Value
from sampan._graph.trace import Type
from sampan._types import INEXACT
from sampan._types import dtype as DType

if TYPE_CHECKING:
    from sampan._export.lowering import Lowering

# These give a tensor other memory.
REBINDS = frozenset({"replace", "set_data"})


def _nodes(blocks: Sequence[_C.Block]) -> Iterator[Node]:
    for node in (node for block in blocks for node in block.nodes):
        yield node
        yield from _nodes(node.blocks)


def _rebound(state: Lowering, node: Node) -> list[int]:
    """List the values from outside a node's blocks that get other memory inside. They are treated as variables."""
    targets = {inner.inputs[0] for inner in _nodes(node.blocks) if inner.name in REBINDS}
    return [value for value in state.handles if value in targets] if targets else []


@contextlib.contextmanager
def _trial(state: Lowering, block: Block) -> Iterator[None]:
    """Add ops to a block, and then forget what they did to the graph's tensors."""
    memory = state.memory
    before = state.handles, memory.contents, memory.views
    state.handles, memory.contents, memory.views = before[0].copy(), before[1].copy(), before[2].copy()
    with state.program.inside(block):
        yield
    state.handles, memory.contents, memory.views = before


def _handles(state: Lowering, values: Sequence[int | None]) -> list[Handle | None]:
    return [None if value is None else state.handles[value] for value in values]


def _values(state: Lowering, handles: Sequence[Handle | None], types: Sequence[Type]) -> list[Value]:
    """Read some tensors. Any value stands in for a variable that has none on this path."""
    return [
        state.memory.read(handle) if handle else state.program.filled(type_)
        for handle, type_ in zip(handles, types, strict=True)
    ]


def test(state: Lowering, value: int | None) -> Value:
    """Return one of the graph's values as a 0-D bool."""
    if value is None:
        return state.program.filled(Type((), DType.BOOL))
    return state.apply(lambda x: ops.reshape(x, []).astype(DType.BOOL), state.read(value))


def _changed(before: dict[Handle, Contents], *after: dict[Handle, Contents]) -> list[Handle]:
    return [root for root, old in before.items() if any(each[root].value is not old.value for each in after)]


def _branch(state: Lowering, choice: Value, sides: list[tuple[Block, list[Value]]], types: list[Type]) -> list[Value]:
    packing = Packing(state, types)
    packing.include(*(values for _, values in sides))
    for block, values in sides:
        with state.program.inside(block):
            values[:] = packing.pack(values)
    return packing.unpack(state.program.branch(choice, sides, packing.types()))


def branch(state: Lowering, node: Node) -> None:
    """Add an `if`, or just one side if the test is a constant."""
    source, memory = state.read(node.inputs[0]).source, state.memory
    if source and source.op == "training":
        side = node.blocks[not source.attrs["flag"]]
        state.block(side)
        handles, types = _handles(state, side.results), [state.type_of(value) for value in node.outputs]
        for output, handle, type_ in zip(node.outputs, handles, types, strict=True):
            state.handles[output] = handle or memory.new(state.program.filled(type_))
        return
    choice, rebound = test(state, node.inputs[0]), _rebound(state, node)
    outputs = [*node.outputs, *rebound]
    types = [state.type_of(value) for value in node.outputs] + [state.read(value).type for value in rebound]
    sides, chosen, contents = [], [], []
    for side in node.blocks:
        with _trial(state, block := Block()):
            state.block(side)
            chosen.append(_handles(state, [*side.results, *rebound]))
            sides.append((block, _values(state, chosen[-1], types)))
            contents.append(memory.contents)
    written = _changed(memory.contents, *contents)
    sides = [
        (block, values + [after[root].value for root in written])
        for (block, values), after in zip(sides, contents, strict=True)
    ]
    results = _branch(state, choice, sides, types + [memory.contents[root].value.type for root in written])
    new = dict(zip(written, results[len(types) :], strict=True))
    for root, old in memory.contents.items():
        memory.contents[root] = Contents(new.get(root, old.value), contents[0][root].spoilt or contents[1][root].spoilt)
    for output, result, first, second in zip(outputs, results, *chosen, strict=False):
        is_certain = first and first is second
        state.handles[output] = first if first and is_certain else memory.new(result, [first, second])


def loop(state: Lowering, node: Node) -> None:
    """Add a `while`. Its body is gone through until nothing new is found of what one round leaves to the next."""
    memory, (body,), rebound = state.memory, node.blocks, _rebound(state, node)
    names = [*body.params, *rebound]
    types = [state.type_of(value) for value in body.params] + [state.read(value).type for value in rebound]
    initial = _handles(state, [*node.inputs[1:], *rebound])
    begins, first = test(state, node.inputs[0]), _values(state, initial, types)
    outside = list(memory.contents)
    params = [memory.new(value, [handle]) for value, handle in zip(first, initial, strict=True)]
    written: list[Handle] = []
    packing = Packing(state, list(types))
    while True:
        starts = [memory.contents[root].value for root in params + written]
        block = Block([Value(type_, type_.dtype not in INEXACT) for type_ in packing.types()])
        with _trial(state, block):
            for root, value in zip(params + written, packing.unpack(block.params), strict=True):
                memory.contents[root] = Contents(value, memory.contents[root].spoilt)
            start = {root: memory.contents[root] for root in outside}
            state.handles |= dict(zip(names, params, strict=True))
            state.block(body)
            yielded, after = _handles(state, [*body.results[1:], *rebound]), memory.contents
            goes_on, following = test(state, body.results[0]), _values(state, yielded, types)
            following += [after[root].value for root in written]
            packed = packing.pack(following)
        fragile = packing.include(starts, following)
        more = [root for root in _changed(start, after) if root not in written]
        spoilt = [root for root in outside if after[root].spoilt and not start[root].spoilt]
        memory.contents |= {root: memory.contents[root]._replace(spoilt=after[root].spoilt) for root in spoilt}
        if not _widen(state, params, yielded) and not (more or spoilt or fragile):
            break
        written += more
        packing.plain += [memory.contents[root].value.type for root in more]
    results = state.program.loop([begins, *packing.pack(starts)], block, [goes_on, *packed])
    for root, result in zip(params + written, packing.unpack(results), strict=True):
        memory.contents[root] = Contents(result, memory.contents[root].spoilt)
    state.handles |= dict(zip([*node.outputs, *rebound], params, strict=True))


def _widen(state: Lowering, params: list[Handle], yielded: list[Handle | None]) -> bool:
    """Let each param also be what a round leaves for it. Return whether that is news."""
    grew = False
    places = [handle.root.places.copy() if handle else set() for handle in yielded]
    for param, handle, own in zip(params, yielded, places, strict=True):
        # Memory that the round has made matters only if two params get it.
        found = {place for place in own if place in state.memory.contents}
        found |= {other for other, theirs in zip(params, places, strict=True) if own & theirs}
        is_contiguous = param.is_contiguous and (handle is None or handle.is_contiguous)
        grew |= not found <= param.places or is_contiguous != param.is_contiguous
        state.memory.join(param, found)
        param.is_contiguous = is_contiguous
    return grew
