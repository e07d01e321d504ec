"""Carries out a module's edits on its concrete syntax, so that all else stays as it was typed."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Sequence
from typing import Any

import libcst as cst

from sampan._upgrade.edits import Edits
from sampan._upgrade.sources import Refused, parse
from sampan._upgrade.splicing import Splicer

_Lines = list[cst.EmptyLine]


def rewrite(edits: Edits) -> str:
    """Return the text of the edited module."""
    splicer = Splicer(edits)
    text = splicer.module()
    try:
        tree = cst.parse_module(text)
    except cst.ParserSyntaxError as error:
        raise Refused(f"LibCST cannot parse it: {error.message}", line=error.raw_line) from None
    result = _Rewriter(edits, splicer, tree).block(edits.module.tree.body, tree).code
    if text.endswith(("\r", "\n")) and not result.endswith(("\r", "\n")) and result:
        result += tree.default_newline
    parse(result)
    return result


class _Rewriter:
    """Goes down Python's statements and LibCST's side by side, only where one is edited. A visitor is far slower."""

    def __init__(self, edits: Edits, splicer: Splicer, tree: cst.Module) -> None:
        self.edits, self.splicer, self.tree = edits, splicer, tree
        self.lost = {node: comments for node, comments in splicer.lost.items() if comments}
        self.touched = {holder for node in [*edits.statements, *self.lost] for holder in edits.index.ancestors(node)}

    def block(self, nodes: list[ast.stmt], block: Any) -> Any:
        """Return a module or a suite with its statements edited."""
        if self.touched.isdisjoint(nodes):
            return block
        if isinstance(block, cst.SimpleStatementSuite):
            block = cst.IndentedBlock([cst.SimpleStatementLine(block.body)], header=block.trailing_whitespace)
        body: list[Any] = []
        carried: _Lines = []  # the comments above statements that are gone
        remaining = iter(nodes)
        for old in block.body:
            is_line = isinstance(old, cst.SimpleStatementLine)
            own = list(itertools.islice(remaining, len(old.body) if is_line else 1))
            if body and not carried and self.touched.isdisjoint(own):
                body.append(old)
                continue
            bare = old.with_changes(leading_lines=[])
            made, below = self._line(own, bare) if is_line else self._compound(own[0], bare)
            lost = [comment for node in own if is_line for comment in self.lost.get(node, [])]
            carried = [*_joined(carried, old.leading_lines), *_lines(lost)]
            if made:
                above = _joined(carried, made[0].leading_lines)
                if not body and not block.body[0].leading_lines:
                    above = list(itertools.dropwhile(lambda line: not line.comment, above))
                body += [made[0].with_changes(leading_lines=above), *made[1:]]
                carried = []
            carried += below
        left_over = carried if any(line.comment for line in carried) else []
        return block.with_changes(body=body, footer=[*left_over, *block.footer])

    def _clauses(self, node: Any, old: Any) -> Any:
        """Edit the blocks of a compound statement."""
        if node not in self.touched:
            return old
        changes = {"body": self.block(node.body, old.body)} if hasattr(node, "body") else {}
        for name in ("orelse", "finalbody"):
            if isinstance(clause := getattr(old, name, None), cst.If):
                changes[name] = self._clauses(node.orelse[0], clause)
            elif clause:
                changes[name] = clause.with_changes(body=self.block(getattr(node, name), clause.body))
        for name in ("handlers", "cases"):
            if hasattr(node, name):
                changes[name] = list(map(self._clauses, getattr(node, name), getattr(old, name)))
        return old.with_changes(leading_lines=[*old.leading_lines, *_lines(self.lost.get(node, []))], **changes)

    def _line(self, nodes: list[ast.stmt], line: cst.SimpleStatementLine) -> tuple[list[Any], _Lines]:
        if self.edits.statements.keys().isdisjoint(nodes):
            return [line], []
        made: list[Any] = []
        commented = 0
        for node, small in zip(nodes, line.body, strict=True):
            kept = cst.SimpleStatementLine([small.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])
            for each in self.edits.statements.get(node, [node]):
                commented = len(made) if each is node else commented
                made.append(kept if each is node else self._new(each, node))
        if made:
            made[commented] = made[commented].with_changes(trailing_whitespace=line.trailing_whitespace)
        kept_comments = [comment for each in made for comment in _comments(each)]
        return made, _lines([comment for comment in _comments(line) if comment not in kept_comments])

    def _compound(self, node: Any, old: Any) -> tuple[list[Any], _Lines]:
        edited = self._clauses(node, old)
        made: list[Any] = []
        below = []
        for each in self.edits.statements.get(node, [node]):
            if each is node:
                made.append(edited)
            elif isinstance(each, ast.For) and each not in self.edits.written:  # a loop over the old body
                target, source = (
                    cst.parse_expression(self.splicer.statement(part)) for part in (each.target, each.iter)
                )
                made.append(cst.For(target, source, edited.body))  # type: ignore[arg-type]
            elif each not in self.edits.written:
                made.append(self._new(each, node))
            elif each is node.body[0]:  # the whole body moves out
                suite = edited.body
                is_block = isinstance(suite, cst.IndentedBlock)
                inner = suite.body if is_block else [cst.SimpleStatementLine(suite.body)]
                first, *rest = inner or [self._new(ast.Pass(), node)]
                comment = (suite.header if is_block else suite.trailing_whitespace).comment
                above = [*edited.leading_lines, *_lines([comment.value] if comment else []), *first.leading_lines]
                made += [first.with_changes(leading_lines=above), *rest]
                below = list(suite.footer) if is_block else []
        return made, below

    def _new(self, node: ast.AST, beside: ast.stmt) -> Any:
        indent = self.splicer.lines[beside.lineno - 1][: beside.col_offset]
        text = self.splicer.statement(node).replace(f"\n{indent}", "\n")  # LibCST indents it again
        made = cst.parse_statement(text, self.tree.config_for_parsing)
        return made.with_changes(leading_lines=[cst.EmptyLine(indent=False)] * (text == "paddle.enable_static()"))


def _lines(comments: list[str]) -> _Lines:
    return [cst.EmptyLine(comment=cst.Comment(comment)) for comment in comments]


def _comments(node: cst.CSTNode) -> list[str]:
    if isinstance(node, cst.Comment):
        return [node.value]
    return [comment for child in node.children for comment in _comments(child)]


def _joined(first: Sequence[cst.EmptyLine], second: Sequence[cst.EmptyLine]) -> list[cst.EmptyLine]:
    """Join the lines above two statements that become one, without piling up blank lines."""
    if not any(line.comment for line in first) and second and not second[0].comment:
        return list(second)
    return [*first, *second]
