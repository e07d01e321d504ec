"""Writes a new expression as text, around the user's own pieces and in the layout of the call that it replaces."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any

from sampan._upgrade.syntax import mapped

WIDTH = 100
_SPARE = 20  # a call that has lost arguments goes onto one line if it leaves this much room

_LEVELS: list[Any] = [
    (ast.NamedExpr, ast.Yield), ast.Lambda, ast.IfExp, ast.Or, ast.And, ast.Not, ast.Compare, ast.BitOr, ast.BitXor,
    ast.BitAnd, (ast.LShift, ast.RShift), (ast.Add, ast.Sub), (ast.Mult, ast.MatMult, ast.Div, ast.FloorDiv, ast.Mod),
    (ast.USub, ast.UAdd, ast.Invert), ast.Pow, ast.Await,
]  # fmt: skip
_HOLE = re.compile(r"__hole(\d+)__")


def _level(node: ast.AST) -> int:
    kind = getattr(node, "op", node)
    return next((level for level, kinds in enumerate(_LEVELS) if isinstance(kind, kinds)), len(_LEVELS))


def needs_parentheses(node: ast.AST, parent: ast.AST, place: ast.AST) -> bool:
    """Tell whether an expression binds too loosely to stand where `place` stands in `parent`."""
    match parent:
        case ast.Attribute(owner) | ast.Subscript(owner) | ast.Call(owner) | ast.Starred(owner) | ast.Await(owner):
            is_number = isinstance(node, ast.Constant) and isinstance(node.value, int)
            return owner is place and (_level(node) < len(_LEVELS) or is_number)
        case ast.BinOp(left, operator):
            associates = (left is place) != isinstance(operator, ast.Pow)
            return _level(node) < _level(parent) + (not associates)
        case ast.UnaryOp() | ast.BoolOp() | ast.Compare() | ast.IfExp():
            return _level(node) <= _level(parent)
        case ast.comprehension() | ast.FormattedValue():
            return isinstance(node, (ast.IfExp, ast.Lambda))
    return False


@dataclass
class Layout:
    """How the user spread a call over lines."""

    gaps: dict[ast.AST, str] = field(default_factory=dict)  # the space before each argument
    tail: str = ""  # what follows the last argument
    opening: int | None = None  # the length up to the parenthesis, if later lines are aligned with that
    column: int = 0
    room: int = WIDTH
    indent: str = "    "

    @property
    def comments(self) -> bool:
        """Whether there are comments between the arguments."""
        return any("#" in space for space in [*self.gaps.values(), self.tail])


def shifted(space: str, by: int) -> str:
    """Move the line that a space leads to."""
    return re.sub(r"(?<=\n) +", lambda blanks: " " * max(len(blanks[0]) + by, 1), space)


@dataclass
class Printer:
    """`text_of` gives the text of each of the user's nodes, and the node that now stands for it."""

    written: Container[ast.AST]
    text_of: Callable[[ast.AST], tuple[str, ast.AST]]
    quote: str
    newline: str

    def print(self, node: ast.AST, layout: Layout | None = None) -> str:
        """Return the text of a new expression or statement."""
        if node in self.written:
            return self.text_of(node)[0]
        layout = layout or Layout()
        calls = [call for call in self._new(node) if isinstance(call, ast.Call) and (call.args or call.keywords)]
        main = max(calls, key=lambda call: self._share(call, layout), default=None)
        if main is None:
            return self._plain(node)
        before, _, after = self._plain(node, main).partition("\0")
        parts = [*main.args, *main.keywords]
        texts = [self._plain(part) for part in parts]
        gaps = self._gaps(parts, layout, len(before) + 1)
        used = len(before.rpartition("\n")[2]) + 1
        flat = f"{before}({', '.join(texts)}){after}"
        if (
            len(parts) < len(layout.gaps)
            and len(flat) <= layout.room - _SPARE
            and "\n" not in flat
            and not layout.comments
        ):
            return flat
        if not any("\n" in text for text in [*gaps, *texts]):
            if used + len(", ".join(texts) + after) > layout.room and len(texts) > 1:
                gaps = self._filled(texts, layout)
        else:
            gaps = self._broken(gaps, texts, layout.column + used, layout)
        return f"{before}({','.join(gap + text for gap, text in zip(gaps, texts, strict=True))}{layout.tail}){after}"

    def _share(self, call: ast.Call, layout: Layout) -> tuple[int, int]:
        parts = [*call.args, *call.keywords]
        return sum(self._gap(part, layout) is not None for part in parts), len(parts)

    def _gap(self, part: ast.AST, layout: Layout) -> str | None:
        return next((layout.gaps[node] for node in ast.walk(part) if node in layout.gaps), None)

    def _gaps(self, parts: list[Any], layout: Layout, opening: int) -> list[str]:
        first, *others = [*layout.gaps.values()] or [""]
        breaks = [self.newline + gap.rpartition("\n")[2] for gap in others if "\n" in gap]
        usual = breaks[0] if others and len(breaks) == len(others) else " "
        gaps, taken = [first], {id(first)}
        for part in parts[1:]:
            gap = self._gap(part, layout)
            gaps.append(usual if not gap or gap is first or ("#" in gap and id(gap) in taken) else gap)
            taken.add(id(gap))
        return gaps if layout.opening is None else [shifted(gap, opening - layout.opening) for gap in gaps]

    def _filled(self, texts: list[str], layout: Layout) -> list[str]:
        return self._broken([self.newline + layout.indent, *[" "] * (len(texts) - 1)], texts, 0, layout)

    def _broken(self, gaps: list[str], texts: list[str], column: int, layout: Layout) -> list[str]:
        """Start another line wherever one would grow too long."""
        another = next((self.newline + gap.rpartition("\n")[2] for gap in gaps if "\n" in gap), None)
        result = []
        for gap, text in zip(gaps, texts, strict=True):
            if another and gap == " " and column + len(text.partition("\n")[0]) + 2 > layout.column + layout.room:
                gap = another
            result.append(gap)
            column = len(f"{' ' * column}{gap}{text},".rpartition("\n")[2])
        return result

    def _new(self, node: ast.AST) -> list[ast.AST]:
        if node in self.written:
            return []
        return [node, *(inner for child in ast.iter_child_nodes(node) for inner in self._new(child))]

    def _plain(self, node: ast.AST, opened: ast.Call | None = None) -> str:
        """Return a tree's text on one line. A NUL stands for the arguments of `opened`, with their parentheses."""
        texts: list[str] = []

        def hole(text: str) -> ast.Name:
            texts.append(text)
            return ast.Name(f"__hole{len(texts) - 1}__")

        def masked(child: ast.AST, parent: ast.AST | None) -> ast.AST:
            if child is opened:
                return hole(self._plain(ast.Call(opened.func, [], []))[:-2] + "\0")
            if child in self.written and isinstance(child, ast.expr):
                text, now = self.text_of(child)
                return hole(f"({text})" if parent and needs_parentheses(now, parent, child) else text)
            if isinstance(child, ast.Constant) and isinstance(child.value, str) and self.quote not in child.value:
                return hole(self.quote + repr(child.value)[1:-1] + self.quote)
            return mapped(child, lambda inner: masked(inner, child))

        return _HOLE.sub(lambda found: texts[int(found[1])], ast.unparse(ast.fix_missing_locations(masked(node, None))))
