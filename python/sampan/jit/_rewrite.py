"""Converts a Python function to one that means the same, but lets the runtime carry out its control flow."""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import re
import sys
import weakref
from types import CellType, CodeType, FunctionType

from sampan.jit._expressions import rewritten
from sampan.jit._source import codes_in, find
from sampan.jit._syntax import Names

# Converted code ends its constants with one of these.
_FUNCTION, _BLOCK = "<converted function>", "<converted block>"
_RESUMABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

# By the original's id, as equal code objects may come from different files.
_converted: dict[int, CodeType | None] = {}


def convert(function: FunctionType) -> FunctionType:
    """Return `function` rewritten, with the same globals, cells and defaults; or itself, if that cannot be done."""
    original = function.__code__
    if id(original) not in _converted:
        _converted[id(original)] = _converted_code(function)
        weakref.finalize(original, _converted.pop, id(original), None).atexit = False
    if (code := _converted[id(original)]) is None:
        return function
    cells = dict(zip(original.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(cells[name] if name in cells else _runtime_cell() for name in code.co_freevars)
    result = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    result.__kwdefaults__, result.__qualname__ = function.__kwdefaults__, function.__qualname__
    return result


def source_of(function: FunctionType) -> str:
    """Return the text of `convert(function)`. Raises OSError if there is no source."""
    if convert(function) is function or (found := find(function.__code__, function.__globals__)) is None:
        return inspect.getsource(function.__code__)
    node = rewritten(found[0].node, Names(found[0].words))
    if isinstance(node, ast.FunctionDef):
        node.decorator_list = []
    return ast.unparse(node) + "\n"


def is_converted(code: object) -> bool:
    """Tell whether `code` is that of a converted function, or of anything inside one."""
    return isinstance(code, CodeType) and code.co_consts[-1:] in ((_FUNCTION,), (_BLOCK,))


def is_block(code: CodeType) -> bool:
    """Tell whether `code` is a piece of a converted function, which was not a function of its own before."""
    return code.co_consts[-1:] == (_BLOCK,)


@functools.cache
def _runtime_cell() -> CellType:
    return CellType(importlib.import_module("sampan.jit._runtime"))  # which imports this module


def _converted_code(function: FunctionType) -> CodeType | None:
    code = function.__code__
    if code.co_flags & _RESUMABLE or is_converted(code) or (found := find(code, function.__globals__)) is None:
        return None
    definition, plain = found
    if any("UnboundLocalError" in inner.co_names for inner in codes_in(code)):
        return None  # blocks raise NameError instead
    names = Names(definition.words)
    code = definition.compile(rewritten(definition.node, names), free=[names.runtime])
    block_scope = re.compile(rf"\b(?:{'|'.join(names.given)})\.<locals>\.")
    return _labelled(code, code, set(map(_place, codes_in(plain))), block_scope)


def _place(code: CodeType) -> tuple[str | int, ...]:
    return code.co_name, code.co_firstlineno, *code.co_varnames[: code.co_argcount]


def _labelled(code: CodeType, owner: CodeType, written: set[tuple[str | int, ...]], scope: re.Pattern[str]) -> CodeType:
    """Mark `code` as converted, and name what the user has not `written` after the function that it is part of."""
    owner = code if _place(code) in written else owner

    def relabel(value: object) -> object:
        if isinstance(value, CodeType):
            return _labelled(value, owner, written, scope)
        return scope.sub("", value) if isinstance(value, str) and "<locals>" in value else value

    constants = (*map(relabel, code.co_consts), _FUNCTION if owner is code else _BLOCK)
    result = code.replace(co_name=owner.co_name, co_consts=constants)
    if sys.version_info >= (3, 11):
        result = result.replace(co_qualname=scope.sub("", owner.co_qualname))
    return result
