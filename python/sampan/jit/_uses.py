"""Reads from the source how a place is used, to tell a counter or a log from state that affects the result."""

from __future__ import annotations

import ast
import gc
from collections.abc import Iterator
from types import BuiltinMethodType, FunctionType, MethodType
from typing import Literal

from sampan._graph.names import names_in
from sampan._graph.places import Attribute, Cell, Elements, Entry, Items, Place, is_a
from sampan._graph.state import Snapshot
from sampan._graph.trace import Line
from sampan.jit._source import find

Use = Literal["read", "set", "update", "append"]
_Occurrences = Iterator[tuple[Use, Line | None]]

_METHODS: dict[str, Use] = {"append": "append", "extend": "append", "add": "update", "update": "update"}


def uses_of(place: Place, snapshot: Snapshot) -> set[Use]:
    """Return all the ways in which the reached code may use a place."""
    return {use for use, _ in _occurrences(place, snapshot, set())}


def line_of_write(place: Place, snapshot: Snapshot) -> Line | None:
    """Return the file and line that most likely wrote a place."""
    found = [(use == "read", line) for use, line in _occurrences(place, snapshot, set()) if line]
    return min(found)[1] if found else None


def _occurrences(place: Place, snapshot: Snapshot, seen: set[int]) -> _Occurrences:
    if type(place) in (Entry, Items, Elements):
        yield from _occurrences_of_container(place.holder, snapshot, seen)
        return
    if isinstance(place, Attribute):
        wanted = snapshot.stores[id(place.table)].wanted
        if wanted is None or place.name in wanted:  # A library reads it.
            yield "read", None
    for function in snapshot.objects.values():
        if type(function) is not FunctionType or (code := function.__code__) not in snapshot.codes:
            continue
        names = names_in(code)
        as_attribute = not isinstance(place, Cell) and place.name in names.attributes
        if isinstance(place, Cell):
            as_variable = any(cell is place.holder for cell in function.__closure__ or ())
        else:
            as_variable = function.__globals__ is place.holder and place.name in names.variables
        if not as_attribute and not as_variable:
            continue
        if (found := find(code, function.__globals__)) is None:
            yield "read", (code.co_filename, code.co_firstlineno)
            continue
        for use, line in _Finder(place.name, as_variable, as_attribute).uses(found[0].node):
            yield use, (code.co_filename, line)


def _occurrences_of_container(container: object, snapshot: Snapshot, seen: set[int]) -> _Occurrences:
    """A container is used wherever a place that holds it is."""
    if id(container) in seen:
        return
    seen.add(id(container))
    holders = [place for place, _ in snapshot.holders({id(container)})]
    fixed = (value for value in snapshot.objects.values() if is_a(value, (tuple, MethodType, BuiltinMethodType)))
    if not holders or any(item is container for item in gc.get_referents(*fixed)):
        yield "read", None
    for place in holders:
        yield from _occurrences(place, snapshot, seen)


class _Finder:
    """Finds the uses of one name."""

    def __init__(self, name: str, as_variable: bool, as_attribute: bool) -> None:
        self.name, self.as_variable, self.as_attribute = name, as_variable, as_attribute

    def is_mention(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Name):
            return self.as_variable and node.id == self.name
        text = node.attr if isinstance(node, ast.Attribute) else node.value if isinstance(node, ast.Constant) else None
        # The source has a private name without the class's prefix.
        is_private = isinstance(text, str) and text.startswith("__") and self.name.endswith(text)
        return self.as_attribute and (is_private or (isinstance(text, str) and text == self.name))

    def subject(self, node: ast.AST) -> ast.AST | None:
        """Return the mention of which an expression is the whole or an item."""
        while isinstance(node, ast.Subscript):
            node = node.value
        return node if self.is_mention(node) else None

    def uses(self, function: ast.AST) -> Iterator[tuple[Use, int]]:
        """Yield each use and its line. The walk meets a statement before the mentions in it."""
        known: dict[ast.AST, Use] = {}
        for node in ast.walk(function):
            if isinstance(node, ast.AugAssign) and (subject := self.subject(node.target)):
                known[subject] = "update"
            elif isinstance(node, ast.Assign) and len(node.targets) == 1 and (subject := self.subject(node.targets[0])):
                known[subject] = "set"
                own = ast.unparse(subject)
                known.update((part, "update") for part in _operands(node.value) if ast.unparse(part) == own)
            elif isinstance(node, ast.Expr):
                match node.value:
                    case ast.Call(ast.Attribute(owner, name)) if name in _METHODS and (subject := self.subject(owner)):
                        known[subject] = _METHODS[name]
            elif isinstance(node, ast.expr) and self.is_mention(node):
                is_store = isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del))
                yield known.get(node, "set" if is_store else "read"), node.lineno


def _operands(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the parts of an expression whose values go nowhere but into its own."""
    yield node
    if isinstance(node, ast.BinOp):
        yield from (*_operands(node.left), *_operands(node.right))
    elif isinstance(node, ast.UnaryOp):
        yield from _operands(node.operand)
    elif isinstance(node, ast.Subscript):
        yield from _operands(node.value)
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "get":
        yield from _operands(node.func.value)
