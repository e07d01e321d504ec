"""A Paddle 3 program in the making. Its values never change, so any two names may share one."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from sampan._C import Tensor
from sampan._export.signatures import attributes
from sampan._graph.trace import Type
from sampan._numpy import np
from sampan._types import INEXACT
from sampan._types import dtype as DType

# A constant with more elements goes with the parameters.
_MOST_INLINE = 64
_INLINE_DTYPES = frozenset({DType.BOOL, DType.INT32, DType.INT64, DType.FLOAT32, DType.FLOAT64})
_EFFECTS = frozenset({"1.assert", "1.data", "1.fetch", "1.print", "2.yield"})


class Source(NamedTuple):
    """The call of Sampan's that a value is the result of."""

    op: str
    inputs: Sequence[Value | None]
    attrs: dict[str, Any]


@dataclasses.dataclass(eq=False)
class Value:
    """A tensor, or an array of them. One that no op can give has a `fault`, which is raised if it is needed."""

    type: Type
    stop_gradient: bool = True
    # Whether it may have no elements though the model's inputs have some.
    may_be_empty: bool = False
    source: Source | None = None
    fault: Exception | None = None


Operand: TypeAlias = Value | list[Value] | None


def values_in(operands: Iterable[Operand]) -> list[Value]:
    """Open the lists, and leave out what is absent."""
    return [x for operand in operands if operand for x in (operand if isinstance(operand, list) else [operand])]


@dataclasses.dataclass
class Block:
    """Ops in running order. They may use the values of the blocks around them."""

    params: list[Value] = dataclasses.field(default_factory=list)
    ops: list[Op] = dataclasses.field(default_factory=list)


class Op(NamedTuple):
    """An op, whose type starts with its dialect and whose attributes are as a file has them."""

    type: str
    operands: Sequence[Operand]
    results: Sequence[Operand]
    attributes: list[dict[str, Any]]
    blocks: Sequence[Block] = ()

    def has_effect(self) -> bool:
        """Tell whether it must run even if its results are not used."""
        inner = (op for block in self.blocks for op in block.ops[:-1])
        return self.type in _EFFECTS or any(op.has_effect() for op in inner)

    def reads(self) -> Iterator[Value]:
        """Go through its operands, and those of the ops inside it."""
        yield from values_in(self.operands)
        for block in self.blocks:
            for op in block.ops:
                yield from op.reads()


def is_exact(number: complex) -> bool:
    """Tell whether a number survives as an op's attribute, which is a double. Paddle cannot read a NaN there."""
    return not isinstance(number, complex) and (number == number if isinstance(number, float) else abs(number) <= 2**53)


class Program:
    """Collects ops, and the tensors that are saved beside them."""

    def __init__(self) -> None:
        self.body = self.block = Block()
        self.saved: dict[Value, Tensor] = {}
        self.input_names: list[str] = []

    def append(self, op: Op) -> None:
        """Add an op, whose results have gradients if an operand has."""
        self.block.ops.append(op)
        stops = all(x.stop_gradient for x in values_in(op.operands)) or op.type == "1.share_data_"
        may_be_empty = any(x.may_be_empty for x in op.reads())
        for result in values_in(op.results):
            result.stop_gradient = stops or result.type.dtype not in INEXACT
            result.may_be_empty = may_be_empty or (0 in result.type.shape and op.type != "1.full_int_array")

    def add(self, op: str, operands: Sequence[Operand], *types: Type, **attrs: Any) -> list[Value]:
        """Add an op of the table in `signatures`, and return its results."""
        results = [Value(each) for each in types]
        self.append(Op(f"1.{op}", operands, results, attributes(op, attrs)))
        return results

    def copy(self, x: Value) -> Value:
        """Return a value with memory of its own."""
        return self.add("assign_array" if x.type.is_list else "assign", [x], x.type)[0]

    def filled(self, type_: Type, value: float = 0) -> Value:
        """Return an empty array, or a tensor of one number in which unknown lengths are 1."""
        if type_.is_list:
            return self.add("create_array", [], type_, dtype=type_.dtype)[0]
        return self.add("full", [], type_, shape=list(map(abs, type_.shape)), value=value, dtype=type_.dtype)[0]

    def constant(self, x: Tensor) -> Value:
        """Return a value that is exactly `x`."""
        type_, array = Type.of(x), np.ravel(x.numpy())
        is_uniform = array.tobytes() == array[:1].tobytes() * array.size
        numbers = array[: 1 if is_uniform else _MOST_INLINE + 1].tolist()
        # Paddle also drops the sign of a zero.
        are_exact = all(is_exact(number) and repr(number) != "-0.0" for number in numbers)
        if x.dtype in _INLINE_DTYPES and len(numbers) <= _MOST_INLINE and are_exact:
            if is_uniform:
                return self.filled(type_, *numbers)
            return self.add("assign_value", [], type_, shape=type_.shape, values=numbers, dtype=x.dtype)[0]
        return self.parameter(x.detach())

    def parameter(self, x: Tensor) -> Value:
        """Return a value that is read from the file of parameters."""
        value = Value(Type.of(x), x.stop_gradient)
        self.saved[value] = x
        return value

    def input(self, name: str, type_: Type, stop_gradient: bool) -> Value:
        """Declare the next input."""
        if name in self.input_names:
            raise ValueError(f"(InvalidArgument) two inputs of a model cannot both be named {name!r}")
        self.input_names.append(name)
        (value,) = self.add("data", [], type_, name=name, shape=list(type_.shape), dtype=type_.dtype)
        value.stop_gradient = stop_gradient or type_.dtype not in INEXACT
        return value

    def finish(self, outputs: Sequence[Value], updates: dict[Value, Value], prunes: bool) -> None:
        """Declare the outputs and the new values of parameters, and drop all that the outputs will never depend on.

        If it `prunes`, other effects are dropped too where they have a fault.
        """
        made = self._own([*outputs, *updates.values()])
        for old, new in zip(updates, made[len(outputs) :], strict=True):
            self.add("assign_out_", [new, old], old.type)
            # Paddle's predictor would take the parameter for a constant, unless it is read through a write.
            held = self.parameter(self.saved.pop(old))
            self.body.ops.insert(0, Op("1.assign_out_", [held, held], [old], []))
        for position, x in enumerate(self._unlike(made[: len(outputs)])):
            self.add("fetch", [x], x.type, name=f"fetch_name_{position}", col=position)
        used: set[Value] = set()
        while True:
            count, kept = len(used), _needed(self.body.ops, used)
            if len(used) == count:
                break
        self.body.ops = _needed([op for op in kept if _is_sound(op, prunes)], used)
        used = {x for op in self.body.ops for x in op.reads()}
        self.saved = {value: x for value, x in self.saved.items() if value in used}

    def _own(self, values: Iterable[Value]) -> list[Value]:
        """Copy those values that are repeated, or that this block does not compute: Paddle hands on their memory."""
        fresh = {x for op in self.block.ops if op.type != "1.data" for x in values_in(op.results)}
        owned = []
        for x in values:
            owned.append(x if x in fresh or x.type.is_list else self.copy(x))
            fresh.discard(x)
        return owned

    def _unlike(self, outputs: Sequence[Value]) -> Iterator[Value]:
        """Copy outputs until no two are computed alike. Paddle's predictor would merge those, and lose one."""
        numbers: dict[Value, int] = {}

        def number(op: Op) -> None:
            operands = sorted(numbers.get(x, id(x)) for x in values_in(op.operands))
            for position, x in enumerate(values_in(op.results)):
                numbers[x] = hash((op.type, *operands, repr(op.attributes), position))

        for op in self.body.ops if outputs[1:] else ():
            number(op)
        seen = set()
        for x in outputs:
            while numbers.get(x) in seen:
                x = self.copy(x)
                number(self.body.ops[-1])
            seen.add(numbers.get(x))
            yield x

    @contextlib.contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Send ops to another block."""
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    def _end(self, block: Block, results: Sequence[Value]) -> None:
        with self.inside(block):
            self.append(Op("2.yield", self._own(results), [], []))

    def branch(self, test: Value, sides: Sequence[tuple[Block, list[Value]]], types: Sequence[Type]) -> list[Value]:
        """Add an `if`, from two blocks and the results of each."""
        # Paddle's predictor drops an `if` whose results are not used, whatever it does.
        if has_effect := any(op.has_effect() for block, _ in sides for op in block.ops):
            types, ran = [*types, flag := Type((), DType.BOOL)], self.filled(flag, 1)
            sides = [(block, [*yielded, ran]) for block, yielded in sides]
        for block, yielded in sides:
            self._end(block, yielded)
        results = [Value(each) for each in types]
        self.append(Op("1.if", [test], results, [], [block for block, _ in sides]))
        for result, *options in zip(results, *(yielded for _, yielded in sides), strict=True):
            result.stop_gradient = all(x.stop_gradient for x in options)
        if has_effect:
            self.add("assert", [results[-1], results[-1:]])
        return results[: len(results) - has_effect]

    def loop(self, first: Sequence[Value], body: Block, following: Sequence[Value]) -> list[Value]:
        """Add a `while`. `first` and `following` are whether to go on, and then the body's params."""
        self._end(body, following)
        results = [Value(param.type) for param in body.params]
        # The loop works in the memory that it is given.
        carried = [
            self.add("assign_array" if x.type.is_list else "assign", [x], result.type)[0]
            for x, result in zip(first[1:], results, strict=True)
        ]
        self.append(Op("1.while", [first[0], *carried], results, [], [body]))
        for result, param in zip(results, body.params, strict=True):
            result.stop_gradient = param.stop_gradient
        return results


def _needed(ops: Sequence[Op], used: set[Value]) -> list[Op]:
    """Return the ops that have effects or give values that are `used`, and add to those."""
    kept = []
    for op in reversed(ops):
        gives = op.operands[1:] if op.type == "1.assign_out_" else []
        if op.has_effect() or not used.isdisjoint(values_in([*op.results, *gives])):
            kept.append(op)
            used.update(values_in(op.operands))
            for block in op.blocks:
                block.ops = _needed(block.ops, used)
    return kept[::-1]


def _is_sound(op: Op, prunes: bool) -> bool:
    """Pass a fault on from what an op reads to its results, and raise it if the op must run."""
    fault = next((x.fault for x in op.reads() if x.fault), None)
    if fault and (op.type in ("1.fetch", "1.assign_out_") or (op.has_effect() and not prunes)):
        raise fault
    for result in values_in(op.results):
        result.fault = fault
    return fault is None
