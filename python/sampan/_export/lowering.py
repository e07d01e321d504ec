"""The walk over a graph's nodes that adds Paddle's ops to a program."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sampan import _C
from sampan._C import Node, Tensor, ops
from sampan._export import control, lists
from sampan._export.expansion import REQUEST, RULES, Expansion, Request, refuse
from sampan._export.memory import Handle, Memory, View
from sampan._export.program import Program, Source, Value
from sampan._export.rules import views
from sampan._graph.number import KINDS, Number
from sampan._graph.trace import Type, Unconvertible, tracing
from sampan._types import FLOATS
from sampan._types import dtype as DType

# These concern only gradients, or check for what Paddle's own ops refuse or leave undefined.
_IGNORED = frozenset({"forget_history", "set_requires_grad", "require_all"})
_IGNORED_HOSTS = frozenset({"register_hook", "retain_grads", "warn"})
_READS_SHAPE = frozenset({"length", "shape"})
_REASONS = {
    "grad": "a saved model cannot take gradients",
    "view_dtype": "a saved model cannot view memory as another dtype",
}


class Lowering:
    """Goes through the graph of a rule, which has `requests`, or that of a loaded model."""

    def __init__(self, program: Program, graph: _C.Graph, requests: Sequence[Request] = ()) -> None:
        self.program, self.graph, self._requests = program, graph, requests
        self.memory = Memory()
        self.handles: dict[int, Handle] = {}

    def run(self, arguments: Sequence[Value]) -> list[Value]:
        """Return the graph's results."""
        body = self.graph.body
        self.define(body.params, arguments)
        self.block(body)
        return [self.read(value) for value in body.results]

    def define(self, names: Iterable[int], values: Iterable[Value], may_be: Iterable[Handle | None] = ()) -> None:
        """Give some of the graph's values memory of their own, unless they `may_be` other tensors."""
        for name, value in zip(names, values, strict=True):
            self.handles[name] = self.memory.new(value, may_be)

    def type_of(self, value: int) -> Type:
        """Describe one of the graph's values."""
        return Type(*self.graph.type_of(value))

    def read(self, value: int | None) -> Value:
        """Return what one of the graph's values holds now."""
        if value is None:
            refuse("a variable has no value")
        return self.memory.read(self.handles[value])

    def block(self, block: _C.Block) -> None:
        """Add the ops of a block's nodes."""
        for position, node in enumerate(block.nodes):
            self.node(node, block, position)

    def node(self, node: Node, block: _C.Block, position: int) -> None:
        """Add the ops of the node at a position in a block."""
        kind, name = node.kind, node.name
        if kind is Node.Kind.COND:
            control.branch(self, node)
        elif kind is Node.Kind.WHILE:
            control.loop(self, node)
        elif kind is Node.Kind.HOST:
            self._host(node)
        elif any(value is not None and self.type_of(value).is_list for value in (*node.inputs, *node.outputs)):
            lists.lower(self, node, block, position)
        elif node.constant is not None:
            self.define(node.outputs, [self.program.constant(node.constant)])
        elif kind is Node.Kind.CALL_IN_PLACE or name in views.WRITES:
            self._write(node)
        elif name in control.REBINDS:
            self._rebind(node, self._operands(node)[1])
        elif views.is_view(node):
            self._view(node)
        elif name not in _IGNORED:
            self.define(node.outputs, self._call(node)(*self.inputs(node)))

    def _operands(self, node: Node) -> list[Any]:
        return [None if value is None else self.handles[value] for value in node.inputs]

    def inputs(self, node: Node) -> list[Any]:
        """Return what a node's inputs hold now, with None for those that are absent."""
        return [handle and self.memory.read(handle, node.name in _READS_SHAPE) for handle in self._operands(node)]

    # Rules

    def bind(self, node: Node, function: Callable[..., Any], types: Sequence[Type] = ()) -> Callable[..., list[Value]]:
        """Return what applies a rule to values, with the attributes that a node has at this point."""
        attrs = node.attrs
        late = [(name, item, self.read(source), element) for name, item, source, element in node.late]

        def apply(*values: Value | None) -> list[Value]:
            trace = Expansion(types)
            with tracing(trace):
                given = {name: list(value) if isinstance(value, list) else value for name, value in attrs.items()}
                for name, item, source, element in late:
                    number = _number(trace.tensor(source), element)
                    if isinstance(numbers := given[name], list):
                        numbers[item] = number
                    else:
                        given[name] = number
                return self._expand(trace, functools.partial(function, **given), values)

        return apply

    def apply(self, function: Callable[..., Any], *values: Value | None) -> Value:
        """Return the result of a function of tensors, as a value."""
        trace = Expansion(())
        with tracing(trace):
            return self._expand(trace, function, values)[0]

    def _expand(self, trace: Expansion, function: Callable[..., Any], values: Sequence[Value | None]) -> list[Value]:
        try:
            results = function(*(value and trace.tensor(value) for value in values))
        except Unconvertible:
            refuse("Paddle needs one of its numbers when the model is saved; use a constant, or fix the input's shape")
        compiled = trace.compile([] if results is None else [results] if isinstance(results, Tensor) else results)
        with tracing(None):
            arguments = [trace.values.get(x._handle) or self.program.constant(x) for x in compiled.inputs]
            return Lowering(self.program, compiled.graph, trace.requests).run(arguments)

    def _call(self, node: Node) -> Callable[..., list[Value]]:
        name, types = node.name, [self.type_of(value) for value in node.outputs]
        if name not in RULES:
            refuse(_REASONS.get(name, "Paddle has no such op"))
        apply = self.bind(node, RULES[name], types)
        attrs: dict[str, Any] = node.attrs | {late[0]: None for late in node.late}

        def call(*inputs: Value | None) -> list[Value]:
            results = apply(*inputs)
            for result, type_ in zip(results, types, strict=True):
                assert (result.type.dtype, len(result.type.shape)) == (type_.dtype, len(type_.shape)), name
                if result not in inputs and not result.fault:
                    result.type = type_._replace(shape=tuple(map(max, type_.shape, result.type.shape)))
                    result.source = Source(name, inputs, attrs)
                    result.may_be_empty |= name == "nonzero" or (name == "slice" and type_.shape[attrs["axis"]] < 0)
            return results

        return call

    # Memory

    def _view(self, node: Node) -> None:
        parent = self._operands(node)[0]
        get = self._call(node)
        values = get(self.memory.read(parent))
        if node.name in views.MAY_COPY and not parent.is_contiguous:
            return self.define(node.outputs, values, [parent])

        def view(position: int) -> View:
            put = self.bind(node, functools.partial(views.put, node.name, position))
            return View(parent, lambda whole: get(whole)[position], lambda whole, part: put(whole, part)[0])

        for position, (output, value) in enumerate(zip(node.outputs, values, strict=True)):
            self.handles[output] = Handle(view(position), parent.is_contiguous and views.keeps_order(node))
            self.memory.remember(self.handles[output], value)

    def _write(self, node: Node) -> None:
        target, inputs = self._operands(node)[0], self._operands(node)
        # What is written over whole need not be known.
        is_whole = node.name in views.WRITES and node.name != "setitem"
        values = [each and self.memory.read(each, is_whole and not at) for at, each in enumerate(inputs)]
        rule = views.WRITES.get(node.name) or functools.partial(views.out_of_place, node.name)
        (result,) = self.bind(node, rule)(*values)
        if result.type.dtype is values[0].type.dtype:
            self.memory.write(target, result, node.origin)
        else:
            self._rebind(node, self.memory.new(result))

    def _rebind(self, node: Node, handle: Handle) -> None:
        old = self._operands(node)[0]
        if old.view is None:  # A tensor that a branch has chosen may be the very same object as another.
            self.memory.spoil_others(old, node.origin)
        self.handles[node.inputs[0] or 0] = handle

    # Calls of Python, and loaded models

    def _host(self, node: Node) -> None:
        name, inputs = node.name, self.inputs(node)
        types = [self.type_of(value) for value in node.outputs]
        if self._requests:
            request = self._requests[int(name.removeprefix(REQUEST))]
            self.define(node.outputs, request.add_to(self.program, inputs, types))
        elif node.graph is not None:
            self._inline(node, Lowering(self.program, node.graph), inputs)
        elif (op := node.operation) is not None:
            request = Request(f"1.{op.type}", op.operands, op.results, json.loads(op.attributes))
            self.define(node.outputs, request.add_to(self.program, inputs, types))
        elif name in ("assertion", "check", "raise"):
            holds = self.program.filled(Type((), DType.BOOL)) if name == "raise" else control.test(self, node.inputs[0])
            self.program.add("assert", [holds, [holds]])
        elif name in ("print", "show"):
            for x in inputs:
                self.program.add("print", [x], x.type)
        elif name not in _IGNORED_HOSTS:
            refuse("it runs Python code")

    def _inline(self, node: Node, model: Lowering, inputs: list[Value]) -> None:
        self.define(node.outputs, model.run(inputs))
        for handle, old, param in zip(self._operands(node), inputs, model.graph.body.params, strict=True):
            if (new := model.read(param)) is not old:
                self.memory.write(handle, new, node.origin)


def _number(x: Tensor, element: int) -> Number:
    x = ops.select(x, 0, element) if x.ndim == 1 else ops.reshape(x, []) if x.ndim else x
    return Number(x.astype(KINDS[bool if x.dtype is DType.BOOL else float if x.dtype in FLOATS else int]))
