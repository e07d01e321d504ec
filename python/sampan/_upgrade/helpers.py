"""The file of helpers that goes into the user's tree."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterable

from sampan._upgrade.catalog import Definition, catalog, is_mark
from sampan._upgrade.inline import only_reports
from sampan._upgrade.syntax import literal

HELPER = "paddle_legacy"

_HEADING = '"""What this project used of Paddle 1.x and takes more than one expression today. Edit it as you like."""\n'
_IMPORTS = [
    {
        name: f"import {name}"
        for name in ["collections", "contextlib", "copy", "functools", "math", "os", "struct", "weakref"]
    },
    {
        "np": "import numpy as np",
        "paddle": "import paddle",
        "nn": "import paddle.nn as nn",
        "F": "import paddle.nn.functional as F",
    },
]


def _names_in(definition: ast.AST) -> set[str]:
    """Return the global names that a definition uses."""
    if isinstance(definition, ast.ClassDef):
        return {
            name for part in [*definition.bases, *definition.keywords, *definition.body] for name in _names_in(part)
        }
    nodes = list(ast.walk(definition))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return {node.id for node in nodes if isinstance(node, ast.Name)} - local


def _with_dependencies(names: Iterable[str]) -> list[Definition]:
    """Return definitions, each after those that it uses."""
    definitions, seen, ordered = catalog().definitions, set(), []

    def visit(name: str) -> None:
        if name in definitions and name not in seen:
            seen.add(name)
            for used in sorted(_names_in(definitions[name].node)):
                visit(used)
            ordered.append(definitions[name])

    for name in sorted(names):
        visit(name)
    return ordered


def _text(definition: Definition) -> str:
    """Return a definition's source, less what speaks to the upgrader."""
    lines = dict(enumerate(definition.lines, 1))
    decorators = getattr(definition.node, "decorator_list", [])

    def put(node: ast.stmt | ast.expr, text: str) -> None:
        lines.update(dict.fromkeys(range(node.lineno, (node.end_lineno or 0) + 1), ""))
        lines[node.lineno] = textwrap.indent(text, " " * node.col_offset)

    for decorator in decorators:
        if is_mark(decorator):
            put(decorator, "")
    for parent in ast.walk(definition.node):
        for block in (getattr(parent, "body", []), getattr(parent, "orelse", [])):
            for node in block if isinstance(block, list) else []:
                match node:
                    case ast.Expr(ast.Call(ast.Name("unsupported"), [reason, advice])):
                        message = f"{literal(reason)}: {literal(advice)}"
                        put(node, f"raise NotImplementedError({message!r})\n")
                    case _ if only_reports(node) and not (isinstance(parent, ast.If) and only_reports(parent)):
                        put(node, "pass\n" if len(block) == 1 else "")
    first = min(node.lineno for node in [definition.node, *decorators])
    while lines.get(first - 1, "").startswith("#"):
        first -= 1
    text = "".join(lines[number] for number in range(first, (definition.node.end_lineno or 0) + 1))
    return re.sub(r"  # (fmt: skip|noqa.*)", "", text)


def helper_file(names: Iterable[str], existing: str = "") -> str:
    """Return the text of the helper file with these definitions. What an existing file holds is kept as it is."""
    present = set(re.findall(r"(?m)^(?:def |class )?(\w+)(?:\(|:| =)", existing))
    added = [definition for definition in _with_dependencies(names) if definition.name not in present]
    if not added:
        return existing
    used = {name for definition in added for name in _names_in(definition.node)}
    groups = [
        "".join(f"{line}\n" for name, line in group.items() if name in used and line not in existing.splitlines())
        for group in _IMPORTS
    ]
    imports = "".join(f"\n{group}" for group in groups if group)
    first_import = re.search(r"(?m)^\n?import ", existing)
    at = first_import.start() if first_import else len(existing)
    head = existing[:at] + imports + existing[at:] if existing else _HEADING + imports
    return "\n\n".join([head.rstrip("\n") + "\n", *map(_text, added)])
