"""Rewrites `if`, `while` and `for` as calls of a `Flow`, which is given their bodies as nested functions: blocks.

A block cannot jump out of the function or the loop around it. It tells the flow of its `return`, `break` or
`continue`, and the statements that the jump would have skipped are blocks too, which the flow may skip.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

from sampan.jit._syntax import SCOPES, Builder, Names, is_unpacking, parameters_of

_LOOPS = (ast.While, ast.For)
_CONTROL = (ast.If, *_LOOPS)


def with_blocks(function: ast.FunctionDef, names: Names) -> list[ast.stmt]:
    """Return a new body for `function`, made of the parts of its old one."""
    statements = list(_all_statements(function.body))
    if any(_exits(getattr(statement, "finalbody", [])) for statement in statements):
        return function.body
    return _Lowering(function, statements, names).body()


class _Lowering:
    """The rewriting of one function's statements."""

    def __init__(self, function: ast.FunctionDef, statements: list[ast.stmt], names: Names) -> None:
        self.function, self.names = function, names
        self.flow = names.plain("_flow")
        self.has_control = any(isinstance(statement, _CONTROL) for statement in statements)
        self.globals = {name for line in statements if isinstance(line, ast.Global) for name in line.names}
        self.nonlocals = {name for line in statements if isinstance(line, ast.Nonlocal) for name in line.names}
        self.variables: list[ast.expr] = []  # what each flow closes over; filled in last
        self.bound_in_blocks: set[str] = set()
        self.depth = 0  # of blocks
        self.catchers = 0  # the `with` and `try` statements around this point
        self.returns_in_block = False

    def body(self) -> list[ast.stmt]:
        function, make = self.function, Builder(self.function)
        start = 0 if ast.get_docstring(function, clean=False) is None else 1
        docstring, body = function.body[:start], self.sequence(function.body[start:])
        if self.has_control:
            if self.returns_in_block:
                body.append(make(ast.Return, make.call(self.flow, "result")))
            parameters = [parameter.arg for parameter in parameters_of(function)]
            foreign = {*parameters, *self.globals, *self.nonlocals}
            bound = self.bound(body) - foreign
            unbound = sorted(self.bound_in_blocks - bound - foreign)
            self.variables += map(make.name, [*parameters, *sorted([*bound, *unbound])])
            targets = [make(ast.Name, name, ast.Store()) for name in unbound]
            declared = [make(ast.AnnAssign, target, make(ast.Constant, ...), None, 1) for target in targets]
            body = [*declared, self.in_flow(make, body)]
        return [*docstring, *_declarations(make, self.globals, self.nonlocals), *body] or [make(ast.Pass)]

    def in_flow(self, make: Builder, body: list[ast.stmt]) -> ast.stmt:
        variables = make.lambda_(make(ast.Tuple, self.variables, ast.Load()))
        return make.with_(make.call(self.names.runtime, "Flow", variables), body, self.flow)

    def bound(self, statements: list[ast.stmt]) -> set[str]:
        return set(_bound_names(statements)) - self.names.given

    def block(self, stem: str, at: ast.AST, statements: list[ast.stmt], *parameters: str) -> ast.FunctionDef:
        make, name = Builder(at), self.names.numbered(stem)
        self.depth += 1
        body = self.sequence(statements)
        self.depth -= 1
        return self.define(make, name, body, *parameters)

    def define(self, make: Builder, name: str, body: list[ast.stmt], *parameters: str) -> ast.FunctionDef:
        bound = self.bound(body)
        self.bound_in_blocks |= bound
        declarations = _declarations(make, bound & self.globals, bound - self.globals)
        return make.function(name, make.parameters(*parameters), [*declarations, *body])

    def run(self, method: str, at: ast.AST, arguments: list[ast.expr], blocks: list[ast.FunctionDef]) -> list[ast.stmt]:
        """Define `blocks`, and pass them to a method of the flow after `arguments`."""
        make = Builder(at)
        call = make.call(self.flow, method, *arguments, *(make.name(block.name) for block in blocks))
        return [*blocks, make(ast.Expr, call)]

    def sequence(self, statements: list[ast.stmt], after_exit: bool = False) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for group in _groups(statements):
            if after_exit:
                result += self.run("proceed", group[0], [], [self.block("rest", group[0], group)])
            else:
                result += [new for statement in group for new in self.statement(statement)]
            after_exit = True
        return result

    def statement(self, node: ast.stmt) -> list[ast.stmt]:
        make = Builder(node)
        match node:
            case ast.If():
                return self.run("branch", node.test, [node.test], self.blocks("then", node, node.body))
            case ast.While():
                test = self.define(make, self.names.numbered("test"), [Builder(node.test)(ast.Return, node.test)])
                return self.run("repeat", node.test, [], [test, *self.blocks("body", node, node.body)])
            case ast.For():
                make, item = Builder(node.target), self.names.plain("item")
                value: ast.expr = make.name(item)
                if is_unpacking(node.target):
                    value = make.call(self.names.runtime, "view", value)
                body = [make(ast.Assign, [node.target], value), *node.body]
                return self.run("each", node.iter, [node.iter], self.blocks("body", node, body, item))
            case ast.Return() if self.depth:
                self.returns_in_block = True
                return [make(ast.Return, make.call(self.flow, "returns", node.value or make(ast.Constant, None)))]
            case ast.Break() | ast.Continue():
                return [make(ast.Return, make.call(self.flow, "breaks" if type(node) is ast.Break else "continues"))]
            case ast.Global() | ast.Nonlocal():
                return [make(ast.Pass)]  # they move to the top
            case ast.AnnAssign(target=ast.Name() as target) if self.depth:  # a nonlocal name cannot be annotated
                self.bound_in_blocks.add(target.id)
                return [make(ast.Assign, [target], node.value) if node.value else make(ast.Pass)]
            case ast.With():
                return [self.with_(node)]
            case ast.Match():
                for case in node.cases:
                    case.body = self.sequence(case.body)
            case _ if hasattr(node, "finalbody"):
                return [self.try_(node)]
        return [node]

    def blocks(
        self, stem: str, node: ast.If | ast.While | ast.For, body: list[ast.stmt], *parameters: str
    ) -> list[ast.FunctionDef]:
        first = self.block(stem, node, body, *parameters)
        return [first, self.block("else", node, node.orelse)] if node.orelse else [first]

    def caught(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """Rewrite statements whose exceptions the function may survive."""
        self.catchers += 1
        body = self.sequence(statements)
        self.catchers -= 1
        return body

    def with_(self, node: ast.With) -> ast.stmt:
        if self.has_control and _exits(node.body):
            # An exception from a manager's `__exit__` replaces the exit that was under way.
            cancelling = ast.withitem(Builder(node).call(self.flow, "cancelling"))
            items = [item for manager in node.items for item in (cancelling, manager)]
            node.items = items if self.catchers else items[1:]
        node.body = self.caught(node.body)
        return node

    def try_(self, node: Any) -> ast.stmt:
        make = Builder(node)
        body_may_exit, exits = any(map(_may_exit, node.body)), self.has_control and _exits([node])
        if node.handlers:
            node.body = [make.with_(make.call(self.names.runtime, "catching"), self.caught(node.body))]
        else:
            node.body = self.sequence(node.body)
        for handler in node.handlers:
            handler.body = self.sequence(handler.body)
        node.orelse = self.sequence(node.orelse, after_exit=body_may_exit)
        if exits and any(isinstance(statement, _CONTROL) for statement in _all_statements(node.finalbody)):
            # It runs in full while an exit is under way, so it needs a flow that does not know of that exit.
            outer, self.flow = self.flow, self.names.numbered("_flow")
            node.finalbody = [self.in_flow(make, self.sequence(node.finalbody))]
            self.flow = outer
        else:
            node.finalbody = self.sequence(node.finalbody)
        if exits and node.finalbody and self.catchers:
            return make.with_(make.call(self.flow, "cancelling"), [node])
        return node


def _declarations(make: Builder, globals_: set[str], nonlocals: set[str]) -> list[ast.stmt]:
    kinds: list[tuple[type[ast.stmt], set[str]]] = [(ast.Global, globals_), (ast.Nonlocal, nonlocals)]
    return [make(kind, sorted(names)) for kind, names in kinds if names]


def _children(node: ast.stmt) -> list[ast.stmt]:
    """List the statements directly inside `node` that are in its scope."""
    if isinstance(node, SCOPES):
        return []
    clauses = [node, *getattr(node, "handlers", []), *getattr(node, "cases", [])]
    return [
        child for part in clauses for field in ("body", "orelse", "finalbody") for child in getattr(part, field, [])
    ]


def _all_statements(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        yield statement
        yield from _all_statements(_children(statement))


def _exits(statements: list[ast.stmt], jumps: tuple[type, ...] = (ast.Return, ast.Break, ast.Continue)) -> bool:
    """Tell whether any of the `jumps` leads out of `statements`."""
    return any(
        _exits(node.body, (ast.Return,)) or _exits(node.orelse, jumps)
        if isinstance(node, _LOOPS)
        else isinstance(node, jumps) or _exits(_children(node), jumps)
        for node in statements
    )


def _may_exit(node: ast.stmt) -> bool:
    """Tell whether `node`, once rewritten, may end with an exit that only the flow knows of."""
    return _exits([node]) if isinstance(node, _CONTROL) else any(map(_may_exit, _children(node)))


def _groups(statements: list[ast.stmt]) -> list[list[ast.stmt]]:
    """Split `statements` after each one that may exit."""
    groups: list[list[ast.stmt]] = [[]]
    for statement in statements:
        groups[-1].append(statement)
        if _may_exit(statement):
            groups.append([])
    return [group for group in groups if group]


def _bound_names(nodes: Sequence[ast.AST]) -> Iterator[str]:
    """Yield the names that `nodes` assign or delete in their own scope."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                yield node.id
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.comprehension):
            pending += node.ifs
        else:
            if isinstance(name := getattr(node, "name", None) or getattr(node, "rest", None), str):
                yield name  # of a function, a class, a caught exception or a pattern
            inner = isinstance(node, (*SCOPES, ast.Lambda))
            for field, value in ast.iter_fields(node):
                if not (inner and field in ("body", "type_params")):
                    pending += [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, ast.AST)]
