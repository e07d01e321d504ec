"""Where a module binds each name, and which of those bindings can reach a use."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sampan._upgrade.project import Module

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
LOOPS = (ast.For, ast.While)
_NOT_CHILDREN = {"ctx", "op", "ops", "id", "attr", "type_comment"}


def children(node: ast.AST) -> list[ast.AST]:
    """Return a node's children, less those that Python shares between all trees."""
    found: list[ast.AST] = []
    for name in _child_fields(node._fields):
        value = getattr(node, name, None)
        if isinstance(value, ast.AST):
            found.append(value)
        elif isinstance(value, list):
            found += [item for item in value if isinstance(item, ast.AST)]
    return found


@functools.cache
def _child_fields(fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in fields if name not in _NOT_CHILDREN)


def start(node: Any) -> tuple[int, int]:
    """Return the line and column at which a node starts."""
    return node.lineno, node.col_offset


def end(node: Any) -> tuple[int, int]:
    """Return the line and column at which a node ends."""
    return node.end_lineno, node.end_col_offset


def last_name(node: ast.AST) -> str:
    """Return `c` for `c` and `a.b.c`, and otherwise nothing."""
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


@dataclass(eq=False)
class Scope:
    """A module, class, function or comprehension. A binding is the name, parameter, alias or definition itself."""

    module: Module
    node: ast.AST
    outer: Scope | None = None
    bindings: dict[str, list[ast.AST]] = field(default_factory=lambda: defaultdict(list))
    stars: list[ast.alias] = field(default_factory=list)
    foreign: set[str] = field(default_factory=set)  # declared global or nonlocal

    def outwards(self) -> Iterator[Scope]:
        """Yield this scope and those around it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def visible(self) -> Iterator[Scope]:
        """Yield the scopes in which a name is looked up from here."""
        return (scope for scope in self.outwards() if scope is self or not isinstance(scope.node, ast.ClassDef))


class Index:
    """The parent and the scope of each node of the modules that were added."""

    def __init__(self) -> None:
        self.parent: dict[ast.AST, ast.AST] = {}
        self.scope: dict[ast.AST, Scope] = {}
        self.inner: dict[ast.AST, Scope] = {}  # the scope that a node opens

    def add(self, module: Module) -> list[ast.AST]:
        """Index a module, and return its nodes, parents first."""
        top = self.inner[module.tree] = Scope(module, module.tree)
        nodes = []
        pending: list[tuple[ast.AST, Scope]] = [(module.tree, top)]
        while pending:
            node, scope = pending.pop()
            nodes.append(node)
            self.scope[node] = inner = scope
            if isinstance(node, (*FUNCTIONS, *COMPREHENSIONS, ast.ClassDef)):
                inner = self.inner[node] = Scope(module, node, scope)
            self._bind(node, scope, top)
            for child in reversed(children(node)):
                self.parent[child] = node
                pending.append((child, scope if inner is scope or _runs_outside(node, child) else inner))
        return nodes

    def _bind(self, node: ast.AST, scope: Scope, top: Scope) -> None:
        match node:
            case ast.arg(name):
                self.inner[self.parent[self.parent[node]]].bindings[name].append(node)
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                (top if name in scope.foreign else scope).bindings[name].append(node)
            case ast.ExceptHandler(name=str(name)):
                scope.bindings[name].append(node)
            case ast.alias("*"):
                scope.stars.append(node)
            case ast.alias(name, alias):
                scope.bindings[alias or name.partition(".")[0]].append(node)
            case ast.Global(names) | ast.Nonlocal(names):
                scope.foreign.update(names)

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        """Yield a node and what holds it, outwards."""
        yield node
        while node in self.parent:
            yield (node := self.parent[node])

    def statement(self, node: ast.AST) -> ast.stmt:
        """Return the innermost statement that holds a node."""
        return next(each for each in self.ancestors(node) if isinstance(each, ast.stmt))

    def block(self, statement: ast.AST) -> list[ast.stmt]:
        """Return the list that holds a statement."""
        blocks = (getattr(self.parent[statement], name, []) for name in ("body", "orelse", "finalbody"))
        return next(block for block in blocks if statement in block)

    def reaching(self, bindings: list[ast.AST], use: ast.AST) -> list[ast.AST]:
        """Return those of one scope's bindings that a use in that scope may see, the latest first."""
        if len(bindings) == 1:
            return bindings
        around, found = set(self.ancestors(use)), list[ast.AST]()
        bindings = sorted(bindings, key=self._takes_effect, reverse=True)
        loops = [node for node in around if isinstance(node, LOOPS)]
        for binding in bindings:
            if self._takes_effect(binding) <= start(use):
                found.append(binding)
                if self._always_precedes(binding, around):
                    loops = [loop for loop in loops if start(loop) > start(binding)]
                    break
        repeated = (each for each in bindings if any(start(loop) < start(each) < end(loop) for loop in loops))
        return found + [each for each in repeated if each not in found]

    def _takes_effect(self, binding: ast.AST) -> tuple[int, int]:
        statement = self.statement(binding)
        return end(statement) if isinstance(statement, (ast.Assign, ast.AugAssign, ast.AnnAssign)) else start(binding)

    def _always_precedes(self, binding: ast.AST, around: set[ast.AST]) -> bool:
        statement: ast.AST = self.statement(binding)
        if isinstance(binding, ast.arg) or statement in around:
            return True
        while isinstance(self.parent[statement], ast.With):
            statement = self.parent[statement]
        return not isinstance(statement, ast.For) and not around.isdisjoint(self.block(statement))


def _runs_outside(owner: ast.AST, child: ast.AST) -> bool:
    """Tell whether part of a definition, such as a default or a base, is evaluated in the scope around it."""
    if isinstance(owner, ast.Lambda):
        return child is not owner.body
    return not isinstance(owner, COMPREHENSIONS) and not isinstance(child, ast.stmt)
