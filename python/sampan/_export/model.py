"""A compiled function as a whole program: its inputs, its outputs, and the state that it keeps between runs."""

from __future__ import annotations

import linecache
from collections.abc import Callable, Iterable, Sequence

from sampan import _C
from sampan._C import Node, Tensor
from sampan._errors import invalid
from sampan._export.expansion import Refusal
from sampan._export.lowering import Lowering
from sampan._export.memory import Handle
from sampan._export.program import Program, Value
from sampan._graph.trace import Type, tracing


class _Outermost(Lowering):
    """Goes through the user's graph, whose nodes have lines to blame."""

    def __init__(self, program: Program, graph: _C.Graph, prunes: bool) -> None:
        super().__init__(program, graph)
        self._prunes = prunes
        # The program's inputs, by the values that they take the place of.
        self.fed: dict[int | None, Value] = {}

    def define(self, names: Iterable[int], values: Iterable[Value], may_be: Iterable[Handle | None] = ()) -> None:
        super().define(names := list(names), map(self.fed.get, names, values), may_be)

    def node(self, node: Node, block: _C.Block, position: int) -> None:
        try:
            super().node(node, block, position)
        except Refusal as refusal:
            file, _, line = node.origin.rpartition(":")
            error = NotImplementedError(
                f"(Unimplemented) {node.name.rstrip('_')} cannot be saved in a model: {refusal}\n"
                f'  File "{file}", line {line}\n    {linecache.getline(file, int(line)).strip()}'
            )
            if node.blocks or not (node.outputs or (self._prunes and node.kind is Node.Kind.HOST)):
                raise error from None
            # It is raised later, if the results are needed.
            self.define(node.outputs, [Value(self.type_of(value), fault=error) for value in node.outputs])
        self.define(fed := [value for value in node.outputs if value in self.fed], map(self.fed.__getitem__, fed))


def translate(
    function: _C.Function,
    inputs: Sequence[tuple[str, Tensor]],
    outside: Callable[[Tensor], Tensor | str],
    stored: Sequence[Tensor] = (),
    prunes: bool = False,
) -> Program:
    """Return the program of a function whose results are its outputs, the next values of `stored`, and `inputs`.

    `outside` gives, for each of the function's own inputs, the tensor to save, or else the name of a missing input.
    A program that `prunes` leaves out the effects that it cannot have, where another is refused.
    """
    program, body = Program(), function.graph.body
    lowering = _Outermost(program, function.graph, prunes)
    results, given = body.results[: len(body.results) - len(inputs)], body.results[len(body.results) - len(inputs) :]
    for value, (name, x) in zip(given, inputs, strict=True):
        lowering.fed[value] = program.input(name, lowering.type_of(value or 0), x.stop_gradient)
    arguments = {x._handle: _from_outside(program, x, outside(x)) for x in function.inputs}
    lowering.define(body.params, arguments.values())
    try:
        with tracing(None):
            lowering.block(body)
            values = [lowering.read(value) for value in results]
            last = {
                old: lowering.read(at)
                for old, at in zip(arguments.values(), body.params, strict=True)
                if old in program.saved
            }
    except Refusal as refusal:
        raise NotImplementedError(f"(Unimplemented) a result cannot be saved in a model: {refusal}") from None
    if any(value.type.is_list for value in values):
        raise NotImplementedError("(Unimplemented) a saved model cannot return a list of unknown length; stack it")
    count = len(values) - len(stored)
    last |= {arguments[x._handle]: new for x, new in zip(stored, values[count:], strict=True) if x._handle in arguments}
    program.finish(values[:count], {old: new for old, new in last.items() if new is not old}, prunes)
    return program


def _from_outside(program: Program, x: Tensor, found: Tensor | str) -> Value:
    if isinstance(found, Tensor):
        return program.parameter(found)
    return Value(Type.of(x), fault=invalid(f"the model's outputs need {found!r}, which is not among its inputs"))
