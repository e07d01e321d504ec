"""Carries out a module's edits on its concrete syntax, so that all else stays as it was typed."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Sequence
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from sampan._upgrade.edits import Edits
from sampan._upgrade.printing import WIDTH, Layout, Printer, needs_parentheses, shifted
from sampan._upgrade.scopes import start
from sampan._upgrade.sources import Refused, parse

_Span = tuple[int, int, int, int]
_LINES = re.compile(r"\r\n|\r|\n")


def rewrite(edits: Edits) -> str:
    """Return the text of the edited module."""
    text = edits.module.source.text
    try:
        tree = cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        raise Refused(f"LibCST cannot parse it: {error.message}", line=error.raw_line) from None
    result = tree.visit(_Rewriter(edits, tree)).code
    if text.endswith(("\r", "\n")) and not result.endswith(("\r", "\n")) and result:
        result += tree.default_newline
    parse(result)
    return result


class _Rewriter(cst.CSTTransformer):
    """Finds each of Python's nodes among LibCST's by its position."""

    def __init__(self, edits: Edits, tree: cst.Module) -> None:
        self.edits, self.tree, self.parent = edits, tree, edits.index.parent
        text = edits.module.source.text
        self.lines = _LINES.split(text)
        self.width = max(WIDTH, min(120, max(map(len, self.lines))))
        self.quote = "'" if text.count("'") > text.replace('"""', "").count('"') else '"'
        self.positions = MetadataWrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)

        new = [*edits.expressions.values(), *(each for planned in edits.statements.values() for each in planned)]
        held = [node for each in new for node in self._held(each) if isinstance(node, ast.expr)]
        calls = [call for node in edits.expressions if getattr(call := self.parent[node], "func", None) is node]
        self.expressions = {self._span(node): node for node in [*held, *calls, *edits.expressions]}
        self.statements = {self._span(node)[:2]: node for node in edits.statements}
        self.edited_lines = {span[0] for span in [*self.expressions, *self.statements]}
        self.done: dict[ast.AST, tuple[cst.BaseExpression, ast.AST]] = {}
        self.lost: list[str] = []  # comments that stood between the arguments of a call that is gone

    def _held(self, node: ast.AST) -> list[ast.AST]:
        if node in self.edits.written and not isinstance(node, ast.keyword):
            return [node]
        return [inner for child in ast.iter_child_nodes(node) for inner in self._held(child)]

    def _span(self, node: Any) -> _Span:
        def column(line: int, offset: int) -> int:
            return len(self.lines[line - 1].encode()[:offset].decode(errors="ignore"))

        return (
            node.lineno,
            column(node.lineno, node.col_offset),
            node.end_lineno,
            column(node.end_lineno, node.end_col_offset),
        )

    def _place(self, node: cst.CSTNode) -> _Span:
        first = last = node
        if isinstance(node, (cst.Tuple, cst.GeneratorExp)) and node.lpar:  # Python counts their parentheses in
            first, last = node.lpar[-1], node.rpar[0]
        begin, finish = self.positions[first].start, self.positions[last].end
        return begin.line, begin.column, finish.line, finish.column

    def on_visit(self, node: cst.CSTNode) -> bool:
        if isinstance(node, (cst.BaseStatement, cst.BaseExpression)):
            first, _, last, _ = self._place(node)
            return bool(getattr(node, "decorators", ())) or not self.edited_lines.isdisjoint(range(first, last + 1))
        return not isinstance(node, (cst.EmptyLine, cst.TrailingWhitespace, cst.BaseParenthesizableWhitespace))

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(original_node, cst.BaseExpression):
            node = self.expressions.get(self._place(original_node))
            return self._expression(node, updated_node) if node else updated_node
        if isinstance(original_node, cst.BaseStatement) and self.lost:
            comments = [cst.EmptyLine(comment=cst.Comment(comment)) for comment in self.lost]
            self.lost = []
            return updated_node.with_changes(leading_lines=[*updated_node.leading_lines, *comments])
        if isinstance(original_node, (cst.Module, cst.IndentedBlock)):
            body, left_over = self._block(original_node.body, updated_node.body)
            if body and original_node.body and not updated_node.body[0].leading_lines:
                lines = list(itertools.dropwhile(lambda line: not line.comment, body[0].leading_lines))
                body[0] = body[0].with_changes(leading_lines=lines)
            return updated_node.with_changes(body=body, footer=[*left_over, *updated_node.footer])
        if isinstance(original_node, cst.SimpleStatementSuite) and any(map(self._planned, original_node.body)):
            old, new = (cst.SimpleStatementLine(each.body) for each in (original_node, updated_node))
            return cst.IndentedBlock(self._block([old], [new])[0], header=updated_node.trailing_whitespace)
        return updated_node

    # Expressions

    def _expression(self, node: ast.AST, updated: Any) -> cst.BaseExpression:
        if isinstance(node, ast.Call) and isinstance(updated, cst.Call) and node.func in self.edits.expressions:
            updated = self._realigned(node, updated)
        self.done[node] = updated, node
        if (new := self.edits.expressions.get(node)) is None:
            return updated
        holder = next((each for each in self.edits.index.ancestors(node) if isinstance(each, ast.JoinedStr)), None)
        printer = self._printer("'" if self._is_in_double_quotes(holder) else '"') if holder else self._printer()
        text = printer.print(new, Layout(room=1 << 30) if holder else self._layout(node, updated))
        if "#" in self.tree.code_for_node(updated):
            self.lost += [each for each in _comments(updated) if each not in text]
        now = self.done[new][1] if new in self.edits.written else new
        wrapped = bool(updated.lpar) and node not in self._held(new)
        result = cst.parse_expression(f"({text})", self.tree.config_for_parsing)
        if wrapped:
            result = result.with_changes(lpar=updated.lpar, rpar=updated.rpar)
        elif not needs_parentheses(now, self.parent[node], node):
            result = result.with_changes(lpar=result.lpar[1:], rpar=result.rpar[:-1])
        self.done[node] = result, now
        return result

    def _is_in_double_quotes(self, string: ast.AST) -> bool:
        _, _, line, column = self._span(string)
        return self.lines[line - 1][column - 1] == '"'

    def _printer(self, quote: str = "") -> Printer:
        return Printer(self.edits.written, self._text_of, quote or self.quote, self.tree.default_newline)

    def _text_of(self, node: ast.AST) -> tuple[str, ast.AST]:
        if node not in self.done:
            return ast.unparse(node), node
        concrete, now = self.done[node]
        return self.tree.code_for_node(concrete), ast.Name("") if concrete.lpar else now

    def _indentation(self, node: ast.AST) -> int:
        return self.edits.index.statement(node).col_offset

    def _layout(self, node: Any, updated: cst.BaseExpression) -> Layout:
        _, column, line, last = self._span(node)
        rest = len(self.lines[line - 1][last:].partition("#")[0].rstrip())
        may_wrap = isinstance(self.parent[node], ast.stmt) or node.lineno < line
        room = self.width - column - rest if may_wrap else 1 << 30
        layout = Layout(column=column - self._indentation(node), room=room)
        hanging = len(self.lines[node.lineno - 1]) - len(self.lines[node.lineno - 1].lstrip()) - self._indentation(node)
        layout.indent = " " * max(hanging, 0) + self.tree.default_indent
        if isinstance(node, ast.Call) and isinstance(updated, cst.Call) and updated.args:
            values = sorted([*node.args, *(keyword.value for keyword in node.keywords)], key=start)
            layout.gaps = dict(zip(values, map(self.tree.code_for_node, _gaps(updated)), strict=True))
            final = updated.args[-1]
            layout.tail = self.tree.code_for_node(final.comma) if isinstance(final.comma, cst.Comma) else ""
            layout.tail += self.tree.code_for_node(final.whitespace_after_arg)
            layout.opening = self._opening(node)
        return layout

    def _opening(self, call: ast.Call) -> int | None:
        """Return the length of a call up to its parenthesis, if its later lines are aligned with that."""
        first, *others = sorted(self._span(each)[:2] for each in [*call.args, *call.keywords]) or [(0, 0)]
        aligned = first[0] == call.lineno and any(line > first[0] and column == first[1] for line, column in others)
        return first[1] - self._span(call)[1] if aligned else None

    def _realigned(self, node: ast.Call, call: cst.Call) -> cst.Call:
        if (opening := self._opening(node)) is None:
            return call
        by = len(self.tree.code_for_node(call.func)) + 1 - opening

        def moved(argument: cst.Arg) -> cst.Arg:
            space = getattr(argument.comma, "whitespace_after", None)
            if not isinstance(space, cst.ParenthesizedWhitespace):
                return argument
            return argument.with_deep_changes(space.last_line, value=shifted(f"\n{space.last_line.value}", by)[1:])

        return call.with_changes(args=[moved(argument) for argument in call.args])

    # Statements

    def _planned(self, statement: cst.CSTNode) -> ast.AST | None:
        return self.statements.get(self._place(statement)[:2])

    def _block(self, old: Sequence[Any], new: Sequence[Any]) -> tuple[list[Any], list[cst.EmptyLine]]:
        """Return a block's statements, and the comments that no statement is left to carry."""
        body: list[Any] = []
        carried: list[cst.EmptyLine] = []
        for original, updated in zip(old, new, strict=True):
            is_line = isinstance(original, cst.SimpleStatementLine)
            if not carried and not any(map(self._planned, original.body if is_line else [original])):
                body.append(updated)
                continue
            made, trailing = self._line(original, updated) if is_line else self._compound(original, updated)
            carried = _joined(carried, updated.leading_lines)
            if made:
                body += [made[0].with_changes(leading_lines=_joined(carried, made[0].leading_lines)), *made[1:]]
                carried = []
            carried += trailing
        return body, carried if any(line.comment for line in carried) else []

    def _line(self, original: cst.SimpleStatementLine, updated: Any) -> tuple[list[Any], list[cst.EmptyLine]]:
        if not any(map(self._planned, original.body)):
            return [updated.with_changes(leading_lines=[])], []
        made: list[Any] = []
        own = 0
        for old, new in zip(original.body, updated.body, strict=True):
            node = self._planned(old)
            kept = cst.SimpleStatementLine([new.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])
            for each in self.edits.statements[node] if node else [None]:
                own = len(made) if each is node else own
                made.append(kept if each is node else self._statement(each))
        lost = [each for each in _comments(updated.with_changes(leading_lines=[])) if not made or own == 0]
        if made:
            made[own] = made[own].with_changes(trailing_whitespace=updated.trailing_whitespace)
            lost = [each for each in lost if not any(each in _comments(line) for line in made)]
        return made, [cst.EmptyLine(comment=cst.Comment(comment)) for comment in lost]

    def _compound(self, original: Any, updated: Any) -> tuple[list[Any], list[cst.EmptyLine]]:
        bare = updated.with_changes(leading_lines=[])
        if (node := self._planned(original)) is None:
            return [bare], []
        made: list[Any] = []
        trailing = []
        for each in self.edits.statements[node]:
            if each is node:
                made.append(bare)
            elif isinstance(each, ast.For) and each not in self.edits.written:  # a loop over the old body
                loop = self._statement(ast.For(each.target, each.iter, [ast.Pass()], []))
                made.append(loop.with_changes(body=updated.body))
            elif each not in self.edits.written:
                made.append(self._statement(each))
            elif each is getattr(node, "body", [])[0]:  # the whole body moves out
                suite = updated.body
                is_block = isinstance(suite, cst.IndentedBlock)
                first, *rest = suite.body if is_block else [cst.SimpleStatementLine(suite.body)]
                comment = (suite.header if is_block else suite.trailing_whitespace).comment
                above = [cst.EmptyLine(comment=comment)] if comment else []
                made += [first.with_changes(leading_lines=[*above, *first.leading_lines]), *rest]
                trailing = list(suite.footer) if is_block else []
        return made, trailing

    def _statement(self, node: Any) -> Any:
        text = self._printer().print(node, Layout(room=1 << 30))
        made = cst.parse_statement(text, self.tree.config_for_parsing)
        return made.with_changes(leading_lines=[cst.EmptyLine(indent=False)] * (text == "paddle.enable_static()"))


def _gaps(call: cst.Call) -> list[cst.CSTNode]:
    commas = [argument.comma for argument in call.args[:-1]]
    return [call.whitespace_before_args, *(comma.whitespace_after for comma in commas if isinstance(comma, cst.Comma))]


def _comments(node: cst.CSTNode) -> list[str]:
    if isinstance(node, cst.Comment):
        return [node.value]
    return [comment for child in node.children for comment in _comments(child)]


def _joined(first: Sequence[cst.EmptyLine], second: Sequence[cst.EmptyLine]) -> list[cst.EmptyLine]:
    """Join the lines above two statements that become one, without piling up blank lines."""
    if not any(line.comment for line in first) and second and not second[0].comment:
        return list(second)
    return [*first, *second]
