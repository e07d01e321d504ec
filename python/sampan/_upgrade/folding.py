"""Simplifies an expression whose parts are already simplified, where literals allow."""

from __future__ import annotations

import ast
import builtins
import math
import operator
from collections.abc import Callable
from typing import Any

from sampan._upgrade.syntax import UNKNOWN, constant, literal

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Pow: math.pow,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt,
    ast.GtE: operator.ge, ast.Is: operator.is_, ast.IsNot: operator.is_not,
    ast.In: lambda a, b: a in b, ast.NotIn: lambda a, b: a not in b,
}  # fmt: skip
_PURE = {"abs", "all", "any", "bool", "float", "int", "len", "list", "max", "min", "round", "sorted", "str", "sum"}
_STRING_METHODS = {"lower", "upper", "replace", "startswith", "endswith"}
_LONGEST = 16  # items in a list, or letters in a number, that still read well


def items(node: ast.AST) -> list[ast.expr] | None:
    """Return the items of a list or a tuple that is written out."""
    if isinstance(node, (ast.List, ast.Tuple)) and not any(isinstance(item, ast.Starred) for item in node.elts):
        return node.elts
    return None


def truth(node: ast.expr) -> bool | None:
    """Return whether an expression is true, if that shows."""
    value = literal(node) if items(node) is None else items(node)
    return None if value is UNKNOWN else bool(value)


def _computed(function: Callable[..., Any], *arguments: ast.expr) -> ast.expr | None:
    values = [literal(argument) for argument in arguments]
    if any(value is UNKNOWN for value in values):
        return None
    try:
        result = function(*values)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None
    if isinstance(result, float):
        rounded = float(f"{result:.10g}")
        return constant(rounded) if math.isfinite(result) and math.isclose(rounded, result, rel_tol=1e-14) else None
    return constant(result)


def _arithmetic(node: ast.BinOp) -> ast.expr | None:
    left, right = literal(node.left), literal(node.right)
    first, second = items(node.left), items(node.right)
    if isinstance(node.op, ast.Add) and first is not None and second is not None:
        return ast.List([*first, *second], ast.Load())
    if isinstance(node.op, ast.Mult) and first is not None:
        return ast.List(first * right, ast.Load()) if type(right) is int and right <= _LONGEST else None
    if left is not UNKNOWN and right is not UNKNOWN:
        is_small_power = isinstance(node.op, ast.Pow) and type(left) is type(right) is int and 0 <= right <= _LONGEST
        function = operator.pow if is_small_power else _OPERATORS.get(type(node.op))
        return _computed(function, node.left, node.right) if function and not isinstance(left, str) else None
    if (right == 1 and isinstance(node.op, (ast.Mult, ast.Pow))) or (
        right == 0 and type(node.op) in (ast.Add, ast.Sub)
    ):
        return node.left
    if (left == 1 and isinstance(node.op, ast.Mult)) or (left == 0 and isinstance(node.op, ast.Add)):
        return node.right
    return None


def _choice(node: ast.BoolOp) -> ast.expr:
    decisive, kept = isinstance(node.op, ast.Or), []
    for value in node.values:
        if truth(value) is None or truth(value) is decisive or value is node.values[-1]:
            kept.append(value)
        if truth(value) is decisive:
            # After tests that cannot be decided, `x and False` is false all the same.
            if isinstance(literal(value), bool) and all(isinstance(each, ast.Compare) for each in kept[:-1]):
                return value
            break
    return kept[0] if len(kept) == 1 else ast.BoolOp(node.op, kept)


def _is_instance(value: ast.expr, kinds: ast.expr, is_object: Callable[[ast.expr], bool]) -> bool | None:
    names = [getattr(kind, "id", "") for kind in items(kinds) or [kinds]]
    types = tuple(getattr(builtins, name) for name in names if hasattr(builtins, name))
    displays = {ast.List: list, ast.ListComp: list, ast.Tuple: tuple, ast.Dict: dict, ast.JoinedStr: str}
    if kind := displays.get(type(value)):
        return kind in types
    if literal(value) is not UNKNOWN:
        return isinstance(literal(value), types)
    return False if is_object(value) and len(types) == len(names) else None


def _call(node: ast.Call, is_object: Callable[[ast.expr], bool]) -> ast.expr | None:
    match node.func, node.args:
        case ast.Name("len"), [value] if (known := items(value)) is not None:
            return constant(len(known))
        case ast.Name("list"), [ast.List() as value]:
            return value
        case ast.Name("list" | "tuple" as kind), [value] if (known := items(value)) is not None:
            return (ast.List if kind == "list" else ast.Tuple)(known, ast.Load())
        case ast.Name("isinstance"), [value, kinds] if (result := _is_instance(value, kinds, is_object)) is not None:
            return constant(result)
        case ast.Name("getattr"), [owner, ast.Constant(str(name))] if name.isidentifier():
            return ast.Attribute(owner, name, ast.Load())
        case ast.Name(name), arguments if name in _PURE:
            return _computed(getattr(builtins, name), *arguments)
        case ast.Attribute(ast.Constant(str(text)), name), arguments if name in _STRING_METHODS:
            return _computed(getattr(text, name), *arguments)
    return None


def _item(node: ast.Subscript) -> ast.expr | None:
    index = literal(node.slice)
    if isinstance(node.value, ast.Dict) and index is not UNKNOWN:
        pairs = zip(node.value.keys, node.value.values, strict=True)
        return next((value for key, value in pairs if key and literal(key) == index), None)
    if (known := items(node.value)) is None:
        return None
    if isinstance(node.slice, ast.Slice):
        bounds: list[Any] = [part and literal(part) for part in (node.slice.lower, node.slice.upper, node.slice.step)]
        return None if UNKNOWN in bounds else ast.List(known[slice(*bounds)], ast.Load())
    return known[index] if type(index) is int and -len(known) <= index < len(known) else None


def sequence(node: ast.expr) -> list[ast.expr] | None:
    """Return what iterating over an expression gives, if that shows."""
    match node:
        case ast.Call(ast.Name("range"), arguments) if all(type(literal(each)) is int for each in arguments):
            numbers = range(*map(literal, arguments))
            return None if numbers[_LONGEST:] else [constant(number) for number in numbers]
    return items(node)


def folded(node: ast.expr, is_object: Callable[[ast.expr], bool]) -> ast.expr:
    """Simplify one node. `is_object` tells that an expression surely gives one of Paddle's objects."""
    match node:
        case ast.BinOp():
            return _arithmetic(node) or node
        case ast.BoolOp():
            return _choice(node)
        case ast.UnaryOp(ast.Not(), value) if truth(value) is not None:
            return constant(not truth(value))
        case ast.UnaryOp(ast.USub(), ast.UnaryOp(ast.USub(), value)):
            return value
        case ast.Compare(value, [ast.Is() | ast.IsNot() as test], [ast.Constant(None | False)]) if is_object(
            value
        ) or isinstance(value, (ast.List, ast.Tuple, ast.Dict, ast.ListComp, ast.Lambda, ast.BinOp, ast.JoinedStr)):
            return constant(isinstance(test, ast.IsNot))
        case ast.Compare(left, tests, others):

            def holds(*values: Any) -> bool:
                return all(_OPERATORS[type(test)](*values[at : at + 2]) for at, test in enumerate(tests))

            return _computed(holds, left, *others) or node
        case ast.Call(_, arguments, keywords):
            node.args = _spliced(arguments)
            return node if keywords else _call(node, is_object) or node
        case ast.Subscript():
            return _item(node) or node
        case ast.List(parts) | ast.Tuple(parts):
            node.elts = _spliced(parts)
    return node


def _spliced(parts: list[ast.expr]) -> list[ast.expr]:
    inners = [items(part.value) if isinstance(part, ast.Starred) else None for part in parts]
    return [item for part, inner in zip(parts, inners, strict=True) for item in ([part] if inner is None else inner)]
