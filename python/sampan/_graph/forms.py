"""How a Python value crosses the edge of a graph, a branch or a loop: as a form, and the tensors that fill it.

Two values are merged by finding the narrowest form that covers both.
"""

from __future__ import annotations

import dataclasses
import enum
import types
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from sampan._C import Tensor, ops
from sampan._graph.choice import Choice
from sampan._graph.containers import BUILT_IN, Skeleton, parts_of, take_apart
from sampan._graph.lists import Splice, common_shape, item_type, pack, varies
from sampan._graph.names import is_library
from sampan._graph.number import KINDS, Number, as_tensor, kind_of, wider
from sampan._graph.places import is_a, is_array, is_traced_value
from sampan._graph.trace import Type, active, current, refuse
from sampan._types import dtype as DType

Leaves = list[Tensor | None]

_MAX_OPTIONS = 64
_PLAIN = (bool, int, float, complex, str, bytes)


class Form:
    """The base of forms."""

    def types(self) -> list[Type]:
        """Describe the tensors."""
        raise NotImplementedError

    def leaves(self, value: Any, forms: Forms) -> Leaves:
        """Return the tensors of a value that the form covers."""
        raise NotImplementedError

    def build(self, leaves: Iterator[Any]) -> Any:
        """Return the value for symbolic tensors."""
        return next(leaves)

    def realize(self, leaves: Iterator[Any]) -> Any:
        """Return the value for real tensors, of which one that is not in use may be None."""
        return next(leaves)

    def absent(self) -> Leaves:
        """Return the tensors of no value."""
        return [None] * len(self.types())


@dataclasses.dataclass(frozen=True, eq=False)
class Fixed(Form):
    """One value, whatever the path."""

    value: Any

    def __eq__(self, other: object) -> bool:
        if type(other) is not Fixed:
            return False
        a, b = self.value, other.value
        return a is b or (type(a) is type(b) and type(a) in _PLAIN and repr(a) == repr(b))

    def types(self) -> list[Type]:
        return []

    def leaves(self, value: Any, forms: Forms) -> Leaves:
        return []

    def build(self, leaves: Iterator[Any]) -> Any:
        return self.value

    realize = build


@dataclasses.dataclass(frozen=True, eq=False)
class Copied(Fixed):
    """An array or a set that a function makes anew on each call."""

    def realize(self, leaves: Iterator[Any]) -> Any:
        return self.value.copy()


@dataclasses.dataclass(frozen=True)
class Array(Form):
    """A tensor."""

    type: Type

    def types(self) -> list[Type]:
        return [self.type]

    def leaves(self, value: Any, forms: Forms) -> Leaves:
        return [value]

    def build(self, leaves: Iterator[Any]) -> Any:
        active().aliases.add((x := next(leaves))._handle)
        return x


@dataclasses.dataclass(frozen=True)
class Scalar(Form):
    """A number."""

    kind: type

    def types(self) -> list[Type]:
        return [Type((), KINDS[self.kind])]

    def leaves(self, value: Any, forms: Forms) -> Leaves:
        return [as_tensor(value, KINDS[self.kind])]

    def build(self, leaves: Iterator[Any]) -> Any:
        return Number(next(leaves))

    def realize(self, leaves: Iterator[Any]) -> Any:
        return None if (x := next(leaves)) is None else x._item()


@dataclasses.dataclass(frozen=True)
class Many(Form):
    """A list or a tuple of any length: of numbers of a `kind`, or else of tensors."""

    cls: type
    item: Type
    kind: type | None

    def types(self) -> list[Type]:
        return [self.item]

    def leaves(self, value: Any, forms: Forms) -> Leaves:
        return [pack(value, self.item)]

    def build(self, leaves: Iterator[Any]) -> Any:
        return self.cls([Splice(next(leaves), self.kind)])

    def realize(self, leaves: Iterator[Any]) -> Any:
        return self.cls(x._item() if self.kind else x for x in next(leaves) or ())


@dataclasses.dataclass(frozen=True)
class Record(Form):
    """A container with a form for each part."""

    skeleton: Skeleton
    parts: tuple[Form, ...]

    @classmethod
    def of(cls, skeleton: Skeleton, values: list[Any]) -> Record:
        """Return the form of one container, with these very parts."""
        return cls(skeleton, tuple(map(Fixed, values)))

    def types(self) -> list[Type]:
        return [each for part in self.parts for each in part.types()]

    def leaves(self, value: Any, forms: Forms) -> Leaves:
        return [x for form, part in zip(self.parts, parts_of(value), strict=True) for x in form.leaves(part, forms)]

    def build(self, leaves: Iterator[Any]) -> Any:
        return self.skeleton.build([part.build(leaves) for part in self.parts])

    def realize(self, leaves: Iterator[Any]) -> Any:
        return self.skeleton.build([part.realize(leaves) for part in self.parts])


@dataclasses.dataclass(frozen=True)
class Either(Form):
    """One of several forms that nothing else covers, after a number that says which."""

    options: tuple[Form, ...]

    def types(self) -> list[Type]:
        return [Type((), DType.INT64), *(each for option in self.options for each in option.types())]

    def leaves(self, value: Any, forms: Forms) -> Leaves:
        if type(value) is not Choice:
            chosen = next(option for option in self.options if forms.merge(option, Fixed(value)) == option)
            groups = [option.leaves(value, forms) if option is chosen else option.absent() for option in self.options]
            return [ops.full((), self.options.index(chosen), DType.INT64), *(x for group in groups for x in group)]
        if forms.seal(Fixed(value)) != self:
            return self._convert(value, 0, forms)
        pairs = zip(self.options, value.options, strict=True)
        return [value.tag.tensor, *(x for option, each in pairs for x in option.leaves(each, forms))]

    def _convert(self, choice: Choice, position: int, forms: Forms) -> Leaves:
        """Only the option that was chosen has tensors to convert."""
        if position == len(choice.options) - 1:
            return self.leaves(choice.options[position], forms)
        tracer, test = active().tracer, choice.tag.tensor == position
        blocks = [tracer.add_block(), tracer.add_block()]
        for block, is_chosen in zip(blocks, (True, False), strict=True):
            tracer.enter(block)
            tracer.set_results(
                self.leaves(choice.options[position], forms)
                if is_chosen
                else self._convert(choice, position + 1, forms)
            )
            tracer.leave()
        return [*tracer.add_control([test], blocks, self.types())]

    def build(self, leaves: Iterator[Any]) -> Any:
        return Choice(Number(next(leaves)), [option.build(leaves) for option in self.options])

    def realize(self, leaves: Iterator[Any]) -> Any:
        tag, values = next(leaves), [option.realize(leaves) for option in self.options]
        return None if tag is None else values[tag._item()]


def holds_traced(value: Any, seen: set[int] | None = None) -> bool:
    """Tell whether anything of the active trace is inside a value."""
    if is_a(value, Tensor):
        return (trace := current()) is None or trace.holds(value)
    seen = set() if seen is None else seen
    if id(value) in seen or (found := take_apart(value)) is None:
        return is_traced_value(value)
    seen.add(id(value))
    return any(holds_traced(part, seen) for part in found[1])


class Forms:
    """Finds forms, knowing which objects were there before the branch or the loop, and which of those it changed."""

    def __init__(self, is_old: Callable[[Any], bool], changed: frozenset[int] = frozenset()) -> None:
        self.is_old, self.changed = is_old, changed

    def open(self, form: Form) -> Form:
        """Go from one value to those that are like it."""
        if type(form) is not Fixed or id(value := form.value) in self.changed:
            return form
        if is_a(value, Tensor):
            return Array(Type.of(value))
        if type(value) is Choice:
            return Either(tuple(self.seal(Fixed(option)) for option in value.options))
        if (kind := kind_of(value)) is not None:
            return Scalar(kind)
        if varies(value):
            return Many(type(value), *item_type(value))
        if (is_a(value, BUILT_IN) or (not self.is_old(value) and holds_traced(value))) and (found := take_apart(value)):
            return Record.of(*found)
        return form

    def seal(self, form: Form) -> Form:
        """Open a form as far as it takes for no tensor to leave its block unseen."""
        if type(form) is Fixed:
            if type(form.value) is not Choice and (self._keeps_identity(form) or not holds_traced(form.value)):
                return form
            form = self.open(form)
        return Record(form.skeleton, tuple(map(self.seal, form.parts))) if type(form) is Record else form

    def expose(self, form: Form) -> Form:
        """Open a form for the edge of a graph: every tensor is a leaf, and what was made inside is made each time."""
        if type(form) is Fixed:
            value = form.value
            if (type(value) in (set, deque) or is_array(value)) and not self.is_old(value):
                return Copied(value)
            is_container = is_a(value, BUILT_IN) and not (self._keeps_identity(form) and not holds_traced(value))
            if is_a(value, Tensor) or is_traced_value(value) or varies(value):
                form = self.open(form)
            elif (is_container or self._is_users_new(value) or holds_traced(value)) and (found := take_apart(value)):
                form = Record.of(*found)
        return Record(form.skeleton, tuple(map(self.expose, form.parts))) if type(form) is Record else form

    def _is_users_new(self, value: Any) -> bool:
        is_users = not is_library(type(value).__module__) and not is_a(value, enum.Enum)
        return (is_users or is_a(value, types.SimpleNamespace)) and not self.is_old(value) and not callable(value)

    def _keeps_identity(self, form: Form) -> bool:
        """Tell an object from before, whose later changes must be seen through every name that it has."""
        if type(form) is not Fixed or is_a(form.value, (tuple, Tensor)) or is_traced_value(form.value):
            return False
        return self.is_old(form.value) and kind_of(form.value) is None

    def merge(self, a: Form, b: Form) -> Form | None:
        """Return the one form that covers two, if there is any."""
        if a == b:
            return a
        if self._keeps_identity(a) and self._keeps_identity(b):
            return None
        match self.open(a), self.open(b):
            case Array(x), Array(y) if x.dtype is y.dtype and len(x.shape) == len(y.shape):
                return Array(Type(common_shape(x.shape, y.shape), x.dtype))
            case Scalar(x), Scalar(y) if x is y:
                return Scalar(x)
            case Record(x, these), Record(y, those) if x == y:
                return Record(x, tuple(map(self.join, these, those)))
            case (Record() | Many()) as x, (Record() | Many()) as y:
                return self._merge_lists(x, y)
        return None

    def _merge_lists(self, a: Record | Many, b: Record | Many) -> Form | None:
        classes = {form.cls if isinstance(form, Many) else form.skeleton.cls for form in (a, b)}
        items: list[Form] = []
        for form in (a, b):
            if isinstance(form, Many):
                items.append(Scalar(form.kind) if form.kind else Array(form.item._replace(is_list=False)))
            else:
                items += map(self.open, form.parts)
        item: Form | None = items[0] if items and classes in ({list}, {tuple}) else None
        for other in items:
            if isinstance(item, Scalar) and isinstance(other, Scalar):
                item = Scalar(wider(item.kind, other.kind))
            else:
                item = item and self.merge(item, other)
        if not isinstance(item, (Array, Scalar)):
            return None
        return Many(classes.pop(), item.types()[0]._replace(is_list=True), getattr(item, "kind", None))

    def join(self, a: Form, b: Form) -> Form:
        """Return the narrowest form that covers two."""
        if a == b:
            return a
        options: list[Form] = []
        for option in (*self._options(a), *self._options(b)):
            for position, other in enumerate(options):
                if (merged := self.merge(other, option)) is not None:
                    options[position] = merged
                    break
            else:
                options.append(option)
        if len(options) > _MAX_OPTIONS:
            refuse(f"a variable takes over {_MAX_OPTIONS} kinds of value, depending on tensors; keep it to one")
        return options[0] if len(options) == 1 else Either(tuple(map(self.seal, options)))

    def _options(self, form: Form) -> tuple[Form, ...]:
        if type(form) is Fixed and type(form.value) is Choice:
            form = self.open(form)
        return form.options if type(form) is Either else (form,)
