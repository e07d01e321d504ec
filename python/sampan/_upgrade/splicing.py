"""Puts new expressions into a module's text. No statement moves, so Python's own positions are all that it takes."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sampan._upgrade.edits import Edits
from sampan._upgrade.printing import WIDTH, Layout, Printer, needs_parentheses, shifted
from sampan._upgrade.scopes import children, start
from sampan._upgrade.sources import Refused, parse

_NO_LIMIT = 1 << 30
# Between two arguments: what closes the first, then the comma, then the space, then what opens the second.
_SPACE = r"(?:\s|#[^\r\n]*(?=[\r\n])|\\)*"
_GAP = re.compile(rf"(?:{_SPACE}\))*{_SPACE},({_SPACE})")
_TAIL = re.compile(rf"(?:{_SPACE}\))*?({_SPACE},?{_SPACE})\)\Z")
_OPENING = re.compile(rf"(?:{_SPACE}\))*{_SPACE}\(({_SPACE})")


class Splicer:
    """`lost` gathers, by statement, the comments that stood between the arguments of a call that is gone."""

    def __init__(self, edits: Edits) -> None:
        self.edits, self.index, self.text = edits, edits.index, edits.module.source.text
        self.lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n|\Z)", self.text)
        self.starts = [0]
        for line in self.lines:
            self.starts.append(self.starts[-1] + len(line))
        self.newline = self.lines[0][len(self.lines[0].rstrip("\r\n")) :] or "\n"
        self.width = max(WIDTH, min(120, max(len(line.rstrip()) for line in self.lines)))
        self.quote = "'" if self.text.count("'") > self.text.replace('"""', "").count('"') else '"'
        self.holders = {holder for node in edits.expressions for holder in self.index.ancestors(node)}
        self.lost: dict[ast.AST, list[str]] = defaultdict(list)
        self._open: set[ast.AST] = set()  # the nodes whose replacements are being written

    def module(self) -> str:
        """Return the module's text, with its new expressions."""
        return self._spliced(self.edits.module.tree, 0, len(self.text))

    def statement(self, node: ast.AST) -> str:
        """Return the text of a new statement."""
        return Printer(self.edits.written, self._text_of, self.quote, self.newline).print(node, Layout(room=_NO_LIMIT))

    def _offset(self, line: int, column: int) -> int:
        text = self.lines[line - 1]
        return self.starts[line - 1] + (
            column if text.isascii() else len(text.encode()[:column].decode(errors="ignore"))
        )

    def _span(self, node: Any) -> tuple[int, int]:
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def _column(self, node: Any) -> int:
        return self._span(node)[0] - self.starts[node.lineno - 1]

    def _edited_in(self, node: ast.AST) -> Iterator[ast.AST]:
        for child in children(node):
            if child in self.edits.expressions or getattr(child, "func", None) in self.edits.expressions:
                yield child
            elif child in self.holders:
                yield from self._edited_in(child)

    def _spliced(self, node: ast.AST, begin: int, end: int) -> str:
        pieces = []
        for inner in sorted(self._edited_in(node), key=start) if node in self.holders else []:
            (first, last), (text, now) = self._span(inner), self._text_of(inner)
            is_enclosed = self.text[first - 1 : first] + self.text[last : last + 1] == "()"
            is_loose = not is_enclosed and needs_parentheses(now, self.index.parent[inner], inner)
            pieces += [self.text[begin:first], f"({text})" if is_loose else text]
            begin = last
        return "".join([*pieces, self.text[begin:end]])

    def _text_of(self, node: ast.AST) -> tuple[str, ast.AST]:
        """Return the text of one of the user's expressions, and the node that now stands for it."""
        if node in self.edits.expressions and node not in self._open:
            return self._replacement(node, self.edits.expressions[node])
        text = self._spliced(node, *self._span(node))
        if isinstance(node, ast.Call) and node.func in self.edits.expressions and (opening := self._opening(node)):
            function = self._text_of(node.func)[0]
            if '"""' not in text and "'''" not in text:
                text = shifted(text, len(function) + 1 - opening)
        return text, node

    def _replacement(self, node: Any, new: ast.expr) -> tuple[str, ast.AST]:
        string = next((each for each in self.index.ancestors(node) if isinstance(each, ast.JoinedStr)), None)
        quote = self.quote if string is None else "'" if self.text[self._span(string)[1] - 1] == '"' else '"'
        self._open.add(node)
        if new in self.edits.written:
            text, now = self._text_of(new)
        else:
            layout = Layout(room=_NO_LIMIT) if string else self._layout(node)
            text, now = Printer(self.edits.written, self._text_of, quote, self.newline).print(new, layout), new
        self._open.remove(node)
        if node.lineno < node.end_lineno:
            lost = self.lost[self.index.statement(node)]
            lost += [
                each for each in _comments(self.text[slice(*self._span(node))]) if each not in text + "".join(lost)
            ]
            if not _stands_alone(text):
                return f"({text})", ast.Name("")
        return text, now

    def _layout(self, node: Any) -> Layout:
        column, (_, end) = self._column(node), self._span(node)
        rest = len(self.text[end : self.starts[node.end_lineno]].partition("#")[0].rstrip())
        may_wrap = isinstance(self.index.parent[node], ast.stmt) or node.lineno < node.end_lineno
        line = self.lines[node.lineno - 1]
        indent = line[: len(line) - len(line.lstrip(" \t"))]
        layout = Layout(column=column, room=self.width - column - rest if may_wrap else _NO_LIMIT)
        layout.indent = indent + ("\t" if "\t" in indent else "    ")
        if isinstance(node, ast.Call) and (parts := sorted([*node.args, *node.keywords], key=start)):
            spans = [self._span(part) for part in [node.func, *parts]]
            spaces = [_OPENING.match(self.text, spans[0][1]), *(_GAP.match(self.text, last) for _, last in spans[1:-1])]
            values = [part.value if isinstance(part, ast.keyword) else part for part in parts]
            layout.gaps = {value: space[1] if space else " " for value, space in zip(values, spaces, strict=True)}
            layout.tail = tail[1] if (tail := _TAIL.match(self.text, spans[-1][1], end)) else ""
            layout.opening = self._opening(node)
        return layout

    def _opening(self, call: ast.Call) -> int | None:
        """Return the length of a call up to its parenthesis, if its later lines are aligned with that."""
        parts: list[Any] = [*call.args, *call.keywords]
        first, *others = sorted((each.lineno, self._column(each)) for each in parts) or [(0, 0)]
        aligned = first[0] == call.lineno and any(line > first[0] and column == first[1] for line, column in others)
        return first[1] - self._column(call) if aligned else None


def _comments(expression: str) -> list[str]:
    tokens = (
        tokenize.generate_tokens(io.StringIO(f"({expression})", newline=None).readline) if "#" in expression else []
    )
    return [token.string for token in tokens if token.type == tokenize.COMMENT]


def _stands_alone(text: str) -> bool:
    """Tell whether an expression holds together over its lines without parentheses."""
    try:
        return len(parse(text).body) == 1
    except Refused:
        return False
