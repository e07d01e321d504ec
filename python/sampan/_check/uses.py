"""Finding the names of Paddle in syntax trees, through imports, aliases and scopes."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sampan._check.files import Parsed
from sampan._check.lookup import exists, is_module

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_PREDEFINED = {*dir(builtins), "__file__", "__path__", "__class__", "display", "get_ipython"}
_LONGEST_NAME = 32  # in parts


class Use(NamedTuple):
    """A mention of a dotted name. It is `assigned` if the program defines that name itself."""

    line: int
    name: str
    assigned: bool = False


class _Scope:
    """Maps each name that is bound here to the name in Paddle that it can stand for, or to None."""

    def __init__(self, parent: _Scope | None = None, is_class: bool = False) -> None:
        self.parent: _Scope | None = parent.parent if parent and parent.is_class else parent
        self.is_class: bool = is_class
        self.names: dict[str, str | None] = {}
        self.shared: set[str] = set()  # by `global` or `nonlocal`

    def bind(self, name: str, meaning: str | None = None) -> None:
        scope = self
        while scope.parent and name in scope.shared:
            scope = scope.parent
        scope.names[name] = meaning or scope.names.get(name)

    def owner(self, name: str) -> _Scope | None:
        scope: _Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope


def _in_paddle(name: str) -> str | None:
    return name if name.partition(".")[0] == "paddle" else None


def _chain(node: ast.AST) -> tuple[ast.AST, list[str]]:
    """Split `base.a.b` into the base and the attributes."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    return node, attributes[::-1][:_LONGEST_NAME]


def _walk(tree: ast.Module, top: _Scope) -> Iterator[tuple[ast.AST, _Scope]]:
    """Yield the nodes in order, with their scopes. A dotted name is one node. There is no recursion."""
    pending: list[tuple[ast.AST, _Scope]] = [(tree, top)]
    while pending:
        node, scope = pending.pop()
        yield node, scope
        children = [(child, scope) for child in ast.iter_child_nodes(node)]
        if isinstance(node, ast.Attribute):
            base = _chain(node)[0]
            children = [] if isinstance(base, ast.Name) else [(base, scope)]
        elif isinstance(node, _COMPREHENSIONS):
            inner = _Scope(scope)
            children = [(child, inner) for child, _ in children]
        elif isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            # Decorators, bases, defaults and annotations belong to the scope outside.
            inner = _Scope(scope, isinstance(node, ast.ClassDef))
            body = set(node.body if isinstance(node.body, list) else [node.body])
            children = [(child, inner if child in body else scope) for child, _ in children]
            for parameter in ast.iter_child_nodes(node.args) if isinstance(node, _FUNCTIONS) else ():
                if isinstance(parameter, ast.arg):
                    inner.bind(parameter.arg)
        pending += reversed(children)


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[ast.alias, str, str, str]]:
    """Yield each clause, what it imports, the name that it binds, and what that name stands for."""
    for clause in node.names:
        if isinstance(node, ast.ImportFrom):
            full = f"{'.' * node.level}{node.module}.{clause.name}"
            yield clause, full.removesuffix(".*"), clause.asname or clause.name, full
        else:
            root = clause.name.partition(".")[0]
            yield clause, clause.name, clause.asname or root, clause.name if clause.asname else root


def _meaning(node: ast.AST, scope: _Scope, stars: Sequence[str]) -> str | None:
    """Return the name in Paddle that an expression stands for, if it does."""
    base, attributes = _chain(node)
    if not isinstance(base, ast.Name):
        return None
    if owner := scope.owner(base.id):
        root = owner.names[base.id]
    elif base.id in _PREDEFINED or not stars or not all(map(_in_paddle, stars)):
        root = None
    else:
        # Nothing else can have defined it than a `from paddle.x import *`.
        candidates = [f"{module}.{base.id}" for module in stars]
        root = next(filter(exists, candidates), candidates[-1])
    return root and ".".join([*root.split(".")[:_LONGEST_NAME], *attributes])


def uses_in(pieces: Sequence[Parsed]) -> list[tuple[str, Use]]:
    """Return where each use is, in pieces of code that share their globals."""
    top = _Scope()
    walked = [(where, list(_walk(tree, top))) for where, tree in pieces]
    nodes = [pair for _, pairs in walked for pair in pairs]
    stars: dict[str, None] = {}
    for node, scope in nodes:
        match node:
            case ast.Import() | ast.ImportFrom():
                for clause, imported, name, meaning in _imports(node):
                    if clause.name == "*":
                        stars[imported] = None
                    scope.bind(name, _in_paddle(meaning))
            case ast.Global(names) | ast.Nonlocal(names):
                scope.shared.update(names)
            case ast.Name(name, ast.Store()) | ast.MatchAs(name=str(name)) | ast.ExceptHandler(name=str(name)):
                scope.bind(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                scope.bind(name)
    modules = list(stars)
    for node, scope in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) if is_module(alias := _meaning(value, scope, modules)):
                scope.bind(name, alias)
    return [(where, use) for where, pairs in walked for use in sorted(_uses(pairs, modules))]


def _uses(nodes: Sequence[tuple[ast.AST, _Scope]], stars: Sequence[str]) -> Iterator[Use]:
    for node, scope in nodes:
        match node:
            case ast.Import() | ast.ImportFrom():
                yield from (Use(clause.lineno, name) for clause, name, _, _ in _imports(node) if _in_paddle(name))
            case ast.Name(ctx=ast.Load()) | ast.Attribute() if name := _meaning(node, scope, stars):
                yield Use(node.lineno, name, isinstance(node.ctx, ast.Store))
