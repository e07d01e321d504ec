"""Small tools for reading and building syntax trees."""

from __future__ import annotations

import ast
from collections import Counter
from typing import Any, TypeVar

Function = ast.FunctionDef | ast.Lambda
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

_Node = TypeVar("_Node", bound=ast.AST)


class Builder:
    """Makes nodes at the place of another, which is where a traceback will point."""

    def __init__(self, at: Any) -> None:
        self._span = {name: getattr(at, name) for name in ("lineno", "col_offset", "end_lineno", "end_col_offset")}
        self._start = {**self._span, "end_lineno": at.lineno, "end_col_offset": at.col_offset}

    def __call__(self, kind: type[_Node], *fields: Any) -> _Node:
        """Make a node of the given kind."""
        return kind(*fields, **self._span)

    def name(self, name: str) -> ast.Name:
        """`name`."""
        return ast.Name(name, ast.Load(), **self._span)

    def call(self, owner: str, method: str, *arguments: ast.expr) -> ast.Call:
        """`owner.method(*arguments)`."""
        # A method call is reported at the line where the method's name ends.
        return self(ast.Call, ast.Attribute(self.name(owner), method, ast.Load(), **self._start), list(arguments), [])

    def parameters(self, *names: str) -> ast.arguments:
        """A list of plain parameters."""
        return ast.arguments([], [self(ast.arg, name) for name in names], None, [], [], None, [])

    def function(self, name: str, parameters: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
        """`def name(parameters): body`."""
        return self(ast.FunctionDef, name, parameters, body, [])

    def lambda_(self, body: ast.expr, *parameters: str) -> ast.Lambda:
        """`lambda *parameters: body`."""
        return self(ast.Lambda, self.parameters(*parameters), body)

    def with_(self, manager: ast.expr, body: list[ast.stmt], name: str | None = None) -> ast.With:
        """`with manager as name: body`."""
        return self(ast.With, [ast.withitem(manager, self(ast.Name, name, ast.Store()) if name else None)], body)


class Names:
    """Gives out names that the user's code does not have."""

    def __init__(self, taken: set[str]) -> None:
        self._taken = taken
        self._counts: Counter[str] = Counter()
        self.given: set[str] = set()
        self.runtime = self.plain("_jit")

    def plain(self, name: str) -> str:
        """Return `name`, or the nearest thing to it. The same name gives the same answer."""
        while name in self._taken:
            name += "_"
        self.given.add(name)
        return name

    def numbered(self, stem: str) -> str:
        """Return a new name."""
        self._counts[stem] += 1
        return self.plain(f"{stem}_{self._counts[stem]}")


def parameters_of(function: Function | ast.AsyncFunctionDef) -> list[ast.arg]:
    """List a function's parameters in order."""
    of = function.args
    return [parameter for parameter in (*of.posonlyargs, *of.args, of.vararg, *of.kwonlyargs, of.kwarg) if parameter]


def is_unpacking(target: ast.expr) -> bool:
    """Tell whether assigning to `target` iterates over the value."""
    return isinstance(target, (ast.Tuple, ast.List))
