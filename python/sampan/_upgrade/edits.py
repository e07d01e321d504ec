"""The changes planned for one module, as new syntax that holds the user's own nodes."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

from sampan._upgrade.flow import Flow
from sampan._upgrade.project import Module
from sampan._upgrade.scopes import children
from sampan._upgrade.sources import Report
from sampan._upgrade.syntax import expression, mapped


class Edits:
    """What stands in the place of some expressions and statements. A replacement may hold what it replaces."""

    def __init__(self, module: Module) -> None:
        self.module, self.project, self.index, self.flow = module, module.project, module.project.index, Flow(module)
        self.written = set(module.nodes)
        self.expressions: dict[ast.AST, ast.expr] = {}
        self.statements: dict[ast.AST, list[ast.stmt]] = {}
        self.reports: list[Report] = []
        self.rules: set[str] = set()
        self.helpers: set[str] = set()

    def replace(self, node: ast.expr, template: str, **holes: ast.AST) -> None:
        """Replace an expression. In the template, `it` is the expression as edited so far."""
        self.expressions[node] = expression(template, it=self.expressions.get(node, node), **holes)

    def insert(self, statement: ast.stmt, before: list[ast.stmt] = [], after: list[ast.stmt] = []) -> None:  # noqa: B006
        """Put new statements around one."""
        self.statements[statement] = [*before, *self.statements.get(statement, [statement]), *after]

    def substitute(self, statement: ast.stmt, others: list[ast.stmt]) -> None:
        """Put other statements, or none, in the place of one."""
        planned = self.statements.get(statement, [statement])
        self.statements[statement] = [new for each in planned for new in (others if each is statement else [each])]

    def report(self, node: ast.AST, reason: str, advice: str) -> None:
        """Leave a place for a person."""
        if (report := Report(getattr(node, "lineno", 0), reason, advice)) not in self.reports:
            self.reports.append(report)

    def result(self, node: ast.AST, replaced: bool = False) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Yield each node that remains or is new under one of the user's, with the user's node at its place."""
        pending = [(node, node, replaced)]
        while pending:
            node, place, replaced = pending.pop()
            if node in self.written and not (replaced and node is place):
                place, replaced = node, False
                if node in self.expressions or node in self.statements:
                    others = self.statements[node] if node in self.statements else [self.expressions[node]]
                    pending += [(other, node, True) for other in others]
                    continue
            yield node, place
            pending += [(child, place, replaced) for child in children(node)]

    def tree(self) -> ast.Module:
        """Return the edited module. New nodes have the position of what they replace."""
        return self._edited(self.module.tree, self.module.tree)

    def _edited(self, node: Any, place: ast.AST) -> Any:
        if node in self.expressions and node is not place:
            return self._edited(self.expressions[node], node)
        if node in self.statements and node is not place:
            return [new for each in self.statements[node] for new in _listed(self._edited(each, node))]
        if node not in self.written and isinstance(node, ast.Name) and "." in node.id:
            node = expression(node.id)
        place = node if node in self.written else place
        new = mapped(node, lambda child: self._edited(child, place))
        for name in ("body", "orelse", "finalbody"):
            if isinstance(old := getattr(new, name, None), list) and old:
                kept = [statement for each in old for statement in _listed(each)]
                setattr(new, name, kept or [ast.copy_location(ast.Pass(), getattr(node, name)[0])])
        return ast.copy_location(new, place)


def _listed(value: Any) -> list[ast.stmt]:
    return value if isinstance(value, list) else [value]
