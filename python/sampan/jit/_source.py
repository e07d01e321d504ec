"""Finds the definition that a code object was compiled from, and compiles others in its place."""

from __future__ import annotations
import __future__

import ast
import copy
import functools
import inspect
import linecache
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any

from sampan.jit._syntax import SCOPES, Builder, Function, parameters_of

_Scopes = tuple[Any, ...]  # the functions and classes around a definition, outermost first


@dataclass
class Definition:
    """A `def` or a lambda. Its tree is shared, and must not be changed."""

    node: Function
    scopes: _Scopes
    original: CodeType

    @functools.cached_property
    def words(self) -> set[str]:
        """Every name that the definition may use."""
        return set(re.findall(r"\w+", ast.unparse(self.node)))

    def compile(
        self, node: Function, *, free: Iterable[str] = (), imports: Iterable[str] = (), optimize: int = -1
    ) -> CodeType:
        """Compile `node` in this definition's place, with more `free` variables. Nothing is run."""
        make, names = Builder(self.node), [*self.original.co_freevars, *free]
        statement: Any = _bare(node) if isinstance(node, ast.FunctionDef) else make(ast.Expr, _bare(node))
        # Empty copies of the scopes around it give it its qualified name, its private names and its `__class__`.
        for scope in reversed(self.scopes):
            body = [*(line for line in scope.body if isinstance(line, ast.Global)), statement]
            if isinstance(scope, ast.ClassDef):
                statement = make(ast.ClassDef, scope.name, [], [], body, [])
            else:
                statement = make.function(scope.name, make.parameters(), body)
        body = [statement]
        if not isinstance(statement, ast.Expr) and statement.name not in names:
            body.insert(0, make(ast.Global, [statement.name]))
        module: list[ast.stmt] = [make(ast.Import, [make(ast.alias, name)]) for name in imports]
        module.append(make.function("closure", make.parameters(*names), body))
        flags = self.original.co_flags & __future__.annotations.compiler_flag
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # they were given when the file was loaded
            code: CodeType = compile(ast.Module(module, []), self.original.co_filename, "exec", flags, True, optimize)
        for _ in range(len(self.scopes) + 2):
            code = next(inner for inner in code.co_consts if isinstance(inner, CodeType))
        return code


def find(code: CodeType, module_globals: dict[str, Any]) -> tuple[Definition, CodeType] | None:
    """Return the definition of `code`, and what it compiles to. A file that was edited may no longer have one."""
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename, module_globals)
    # Under `sampan run --upgrade`, what runs is not what the file says.
    tree = getattr(module_globals.get("__loader__"), "tree", None)
    file = _File(tree.body) if isinstance(tree, ast.Module) else _parse("".join(lines))
    candidates = file.functions.get(code.co_name, [])
    for node, scopes in sorted(candidates, key=lambda found: abs(_first_line(found[0]) - code.co_firstlineno)):
        definition = Definition(node, scopes, code)
        try:
            if any("@pytest_ar" in inner.co_names for inner in codes_in(code)):
                # Its asserts were compiled from other code, so look only for the names and constants of the rest.
                plain = definition.compile(node, optimize=1)
                if plain.co_firstlineno == code.co_firstlineno and _is_part_of(plain, code):
                    return definition, plain
                continue
            # Calls on imported names compile differently, but not in a notebook, where each statement stands alone.
            for imports in (file.imports, ()):
                if _essence(compiled := definition.compile(node, imports=imports)) == _essence(code):
                    return definition, compiled
        except SyntaxError:  # a namesake with other nonlocal variables
            continue
    return None


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """Yield `code` and all the code nested in it."""
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from codes_in(inner)


class _File:
    """The functions of a module by name, and the names that it imports."""

    def __init__(self, statements: list[ast.stmt]) -> None:
        self.functions: dict[str, list[tuple[Function, _Scopes]]] = defaultdict(list)
        self.imports: set[str] = set()
        pending: list[tuple[ast.AST, _Scopes]] = [(statement, ()) for statement in statements]
        while pending:
            node, scopes = pending.pop()
            if isinstance(node, (ast.FunctionDef, ast.Lambda)):
                self.functions[getattr(node, "name", "<lambda>")].append((node, scopes))
            elif isinstance(node, ast.alias) and not scopes and node.name != "*":
                self.imports.add(node.asname or node.name.partition(".")[0])
            if not isinstance(node, (ast.Name, ast.Constant)):
                inner = (*scopes, node) if isinstance(node, SCOPES) else scopes
                for child in ast.iter_child_nodes(node):
                    pending.append((child, inner if isinstance(child, ast.stmt) else scopes))


@functools.lru_cache(maxsize=32)
def _parse(text: str) -> _File:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return _File(ast.parse(text).body)
        except (SyntaxError, ValueError):
            return _File([])


def _first_line(node: Function) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])


def _bare(node: Function) -> Function:
    """Leave out what is evaluated when a function is defined: decorators, defaults and annotations."""
    make, old = Builder(node), node.args
    new = copy.copy(old)
    plain = {argument: make(ast.arg, argument.arg) for argument in parameters_of(node)}
    for field, value in ast.iter_fields(old):
        setattr(new, field, [plain[a] for a in value if a in plain] if isinstance(value, list) else plain.get(value))
    new.kw_defaults = [None] * len(new.kwonlyargs)
    if isinstance(node, ast.Lambda):
        return make(ast.Lambda, new, node.body)
    bare = make.function(node.name, new, node.body)
    bare.lineno = _first_line(node)
    return bare


def _essence(code: CodeType) -> CodeType:
    """Take out of `code` what depends on where it was defined."""
    constants = tuple(
        _essence(value) if isinstance(value, CodeType) else None if _is_qualified_name(value) else value
        for value in code.co_consts
    )
    flags = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    return code.replace(co_consts=constants, co_flags=flags, co_firstlineno=1, co_linetable=b"")


def _is_qualified_name(value: object) -> bool:
    return isinstance(value, str) and ".<locals>." in value


def _is_part_of(part: CodeType, whole: CodeType) -> bool:
    """Tell whether `whole` has all the names and constants of `part`."""

    def words(code: CodeType, first_constant: int) -> set[object]:
        return {
            word
            for inner in codes_in(code)
            for word in (*inner.co_names, *inner.co_varnames, *inner.co_cellvars, *inner.co_consts[first_constant:])
            if not isinstance(word, CodeType) and not _is_qualified_name(word)
        }

    return words(part, 1) <= words(whole, 0)  # the compiler keeps the first constant even if it is unused
