"""What rules are written in.

A rule is a function of an op's tensors and attributes. It is traced, so it may call simpler ops of Sampan's, whose
shapes are then inferred and whose own rules apply in turn, and it calls Paddle's ops with `emit`. An attribute that is
known only when the model runs arrives as a `Number`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar, cast

from sampan._C import Tensor, ops
from sampan._export.program import Op, Operand, Program, Source, Value, is_exact
from sampan._export.signatures import ON_CPU, ONLY_REAL, attributes, lacks_kernel
from sampan._graph.number import Number, as_tensor
from sampan._graph.trace import Trace, Type, active
from sampan._types import COMPLEXES
from sampan._types import dtype as DType

F = TypeVar("F", bound=Callable[..., Any])

RULES: dict[str, Callable[..., Any]] = {}
REQUEST = "paddle "


class Refusal(Exception):
    """Why something cannot be written."""


def refuse(reason: str) -> NoReturn:
    """Give up on the model. The op's name and the user's line are added on the way out."""
    raise Refusal(reason)


def rule(function: F) -> F:
    """Register a function as the rule for the op of its name, less any underscore at its end."""
    RULES[function.__name__.rstrip("_")] = function
    return function


class Request(NamedTuple):
    """An op of Paddle's in a trace. `operands` and `results` have None for a tensor, and the length of a list."""

    type: str
    operands: Sequence[int | None]
    results: Sequence[int | None]
    attributes: list[dict[str, Any]]

    def add_to(self, program: Program, inputs: Sequence[Value | None], types: Sequence[Type]) -> list[Value]:
        """Add the op, and return all its results in one list."""
        outputs = [Value(each) for each in types]
        program.append(Op(self.type, _grouped(inputs, self.operands), _grouped(outputs, self.results), self.attributes))
        return outputs


def _grouped(values: Sequence[Any], counts: Sequence[int | None]) -> list[Operand]:
    rest = iter(values)
    return [next(rest) if count is None else [next(rest) for _ in range(count)] for count in counts]


def _counts(groups: Sequence[Any]) -> list[int | None]:
    return [len(group) if isinstance(group, list) else None for group in groups]


def _flat(groups: Sequence[Any]) -> list[Any]:
    return [item for group in groups for item in (group if isinstance(group, list) else [group])]


class Expansion(Trace):
    """The trace of one rule. `types` are those of the results of the op that it stands for."""

    def __init__(self, types: Sequence[Type]) -> None:
        super().__init__("program")
        self.types = types
        self.requests: list[Request] = []
        self.values: dict[int, Value] = {}

    def tensor(self, value: Value) -> Tensor:
        """Return a placeholder for a value of the program."""
        x = self.input(value.type.shape, value.type.dtype, True)
        self.values[x._handle] = value
        self.may_assume = False
        return x


def _expansion() -> Expansion:
    return cast(Expansion, active())


def wanted(position: int = 0) -> Type:
    """Return the type of a result of the op whose rule is running."""
    return _expansion().types[position]


def source_of(x: Tensor | Number) -> Source | None:
    """Return the call that made one of a rule's arguments."""
    value = _expansion().values.get((x.tensor if isinstance(x, Number) else x)._handle)
    return value.source if value else None


def inputs_of(x: Tensor | None, op: str) -> list[Any]:
    """Return the inputs of the call that made an argument, if that was of a given op, and else nothing."""
    source = None if x is None else source_of(x)
    return [value and _expansion().tensor(value) for value in source.inputs] if source and source.op == op else []


def offset(number: Any, x: Tensor, axis: int, factor: int = 1) -> int | None:
    """Return by how much an argument exceeds `factor` times a length of another, if that is always the same."""
    if (length := x._traced_shape[axis]) >= 0:
        return None if is_late(number) else int(number - factor * length)
    target = _expansion().values.get(x._handle)

    def line(source: Source | None) -> tuple[int, int] | None:
        """Find the slope and the intercept of a number as a function of the length."""
        if source is None or source.op not in ("length", "full", "add", "subtract", "multiply"):
            return None
        if source.op == "length":
            return (1, 0) if source.inputs[0] is target and source.attrs["index"] == axis else None
        if source.op == "full":
            return (0, source.attrs["value"]) if type(source.attrs["value"]) is int else None
        first, second = (line(value.source if value else None) for value in source.inputs)
        if first is None or second is None:
            return None
        (a, b), (c, d), sign = first, second, -1 if source.op == "subtract" else 1
        if source.op == "multiply":
            return None if a and c else (a * d + b * c, b * d)
        return a + sign * c, b + sign * d

    found = line(source_of(number)) if is_late(number) else None
    return found[1] if found and found[0] == factor else None


def is_late(*values: Any) -> bool:
    """Tell whether any number, in lists too, is known only when the model runs."""
    return any(is_late(*value) if isinstance(value, (list, tuple)) else isinstance(value, Number) for value in values)


def unknown(rank: int, dtype: DType) -> Type:
    """Describe a tensor whose lengths are not known."""
    return Type((-1,) * rank, dtype)


def emit(op: str, /, *operands: Tensor | list[Tensor] | None, like: Any = None, **attrs: Any) -> Any:
    """Call an op of Paddle's.

    `like` describes its result by a tensor or a `Type`, a list of tensors by a list, and several results by a tuple.
    By default they are those of the op whose rule is running.
    """
    trace = _expansion()
    if late := [name for name, value in attrs.items() if is_late(value)]:
        refuse(f"Paddle's {op} needs its {late[0]} when the model is saved; use a constant, or fix the input's shape")
    like = tuple(trace.types) if like is None else like
    results = like if type(like) is tuple else (like,)
    types = [each if isinstance(each, Type) else Type.of(each) for each in _flat(results)]
    inputs = _flat(operands)
    if op in ONLY_REAL and inputs[0].dtype in COMPLEXES:
        refuse(f"Paddle's {op} takes no complex numbers")
    narrow = {x.dtype for x in inputs if x is not None and lacks_kernel(op, x.dtype)}
    inputs = [x.astype(DType.INT32) if x is not None and x.dtype in narrow else x for x in inputs]
    wide = [each._replace(dtype=DType.INT32) if each.dtype in narrow else each for each in types]
    trace.requests.append(Request(f"1.{op}", _counts(operands), _counts(results), attributes(op, attrs)))
    made = trace.tracer.add_host(f"{REQUEST}{len(trace.requests) - 1}", list, inputs, wide, False)
    outputs = _grouped([x.astype(each.dtype) for x, each in zip(made, types, strict=True)], _counts(results))
    return outputs[0] if len(outputs) == 1 else outputs


def ints(numbers: Sequence[Any]) -> Tensor:
    """Return a list of integers as an operand."""
    if is_late(numbers):
        return ops.stack([as_tensor(number, DType.INT64) for number in numbers], 0)
    return emit("full_int_array", like=Type((len(numbers),), DType.INT64), value=numbers)


def scalar(number: Any, dtype: DType = DType.INT32) -> Tensor:
    """Return a number as an operand."""
    if is_late(number) or not is_exact(number):
        return ops.unsqueeze(as_tensor(number, dtype), [0])
    return emit("full", like=Type((1,), dtype), shape=[1], value=number, dtype=dtype, place=ON_CPU)
