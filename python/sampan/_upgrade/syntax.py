"""Small things to do with syntax trees."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any, TypeVar

_Node = TypeVar("_Node", bound=ast.AST)

# What `literal` gives for anything else.
UNKNOWN: Any = object()


def literal(node: ast.AST) -> Any:
    """Return the value of a literal, or `UNKNOWN`."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, (ast.UnaryOp, ast.List, ast.Tuple)):
        try:
            return ast.literal_eval(node)
        except (ValueError, TypeError):
            pass
    return UNKNOWN


def constant(value: Any) -> ast.expr:
    """Write a value as code."""
    return ast.parse(repr(value), mode="eval").body


def mapped(node: _Node, change: Callable[[Any], Any]) -> _Node:
    """Return a copy of a node with `change` applied to each child."""
    new = ast.AST.__new__(type(node))  # far quicker than copy.copy
    vars(new).update(vars(node))
    for name, value in vars(node).items():
        if name == "ctx":
            continue
        if isinstance(value, list):
            setattr(new, name, [change(item) if isinstance(item, ast.AST) else item for item in value])
        elif isinstance(value, ast.AST):
            setattr(new, name, change(value))
    return new


def _filled(node: ast.AST, holes: dict[str, ast.AST]) -> Any:
    if isinstance(node, ast.Name) and node.id in holes:
        return holes[node.id]
    return mapped(node, lambda child: _filled(child, holes))


def expression(template: str, **holes: ast.AST) -> ast.expr:
    """Parse an expression, and put trees in the place of some of its names."""
    return _filled(ast.parse(template, mode="eval").body, holes)


def statement(template: str, **holes: ast.AST) -> ast.stmt:
    """Parse a statement, and put trees in the place of some of its names."""
    return _filled(ast.parse(template).body[0], holes)


def is_plain(node: ast.AST) -> bool:
    """Tell whether an expression is so cheap and harmless that a person would write it twice."""
    match node:
        case ast.Name() | ast.Constant():
            return True
        case ast.Attribute(value) | ast.UnaryOp(operand=value) | ast.Call(ast.Name("len"), [value]):
            return is_plain(value)
        case ast.Subscript(left, right) | ast.BinOp(left, _, right):
            return is_plain(left) and is_plain(right)
        case ast.List(items) | ast.Tuple(items):
            return all(map(is_plain, items))
    return isinstance(node, ast.Slice)


def is_spread(call: ast.Call) -> bool:
    """Tell whether a call has `*` or `**` arguments."""
    return any(isinstance(each, ast.Starred) for each in call.args) or any(each.arg is None for each in call.keywords)


def bind(parameters: ast.arguments, call: ast.Call, skipped: int = 0) -> dict[str, ast.expr] | None:
    """Match a call's arguments to parameters, after the first `skipped`. Return None if they cannot be matched."""
    names = [parameter.arg for parameter in parameters.args[skipped:]]
    if is_spread(call):
        return None
    given = dict(zip(names, call.args, strict=False))
    if parameters.vararg:
        given[parameters.vararg.arg] = ast.Tuple(call.args[len(names) :], ast.Load())
    elif len(call.args) > len(names):
        return None
    for keyword in call.keywords:
        if keyword.arg in given or keyword.arg not in [*names, *(each.arg for each in parameters.kwonlyargs)]:
            return None
        given[keyword.arg] = keyword.value
    return given


def defaults(parameters: ast.arguments) -> dict[str, ast.expr]:
    """Return the default of each parameter that has one."""
    pairs = [
        *zip(parameters.args[::-1], parameters.defaults[::-1], strict=False),
        *zip(parameters.kwonlyargs, parameters.kw_defaults, strict=True),
    ]
    return {parameter.arg: value for parameter, value in pairs if value}


def argument(call: ast.Call, position: int, keyword: str) -> ast.expr | None:
    """Return one argument of a call, if it is given."""
    named = next((each.value for each in call.keywords if each.arg == keyword), None)
    return named or (call.args[position] if position < len(call.args) else None)
