"""Writes docs/upgrade-rules.md: `python tools/rules_table.py`."""

import ast
import contextlib
from collections import defaultdict
from pathlib import Path

from sampan._upgrade.catalog import Definition, catalog
from sampan._upgrade.inline import Inliner, Site, Unsupported
from sampan._upgrade.syntax import defaults

HEADING = """\
# The upgrader's rules

`tools/rules_table.py` writes this page. [Upgrading](upgrading.md) explains the command.

Old names are under `paddle.fluid`. A translation is shown for a call that gives only the required arguments; with
others it may differ, or become a call of the helper `legacy.NAME`. `F` is `paddle.nn.functional`.
"""


def _row(name: str, rule: Definition, is_method: bool = False) -> tuple[str, str]:
    """Return a call of an old name, and what becomes of it."""
    if not isinstance(rule.node, ast.FunctionDef):
        return f"`{name}`", f"`legacy.{rule.name}`"
    required = [each.arg for each in rule.node.args.args if each.arg not in defaults(rule.node.args)]
    arguments: list[ast.expr] = [ast.Name(each, ast.Load(), lineno=1, col_offset=0) for each in required]
    call, inliner = ast.Call(ast.Name(f"legacy.{rule.name}"), arguments, []), Inliner(Site(set(arguments)))
    result = None
    with contextlib.suppress(Unsupported):
        result = inliner.inline(rule, call)
    notes = "".join(f"; reported: {reason}" for reason, _ in dict.fromkeys(inliner.notes))
    return f"`{name}({', '.join(required[is_method:])})`", f"`{ast.unparse(result or call)}`{notes}"


def table() -> str:
    """Return the page."""
    rows = {name: _row(name, rule) for name, rule in catalog().rules.items()}
    rows |= {name: (f"`{name}`", f"`{new}`") for name, new in catalog().renames.items()}
    rows |= {
        name: (f"`{name}`", f"no counterpart: {why}; {advice}") for name, (why, advice) in catalog().reports.items()
    }
    sections = defaultdict(list)
    for name in sorted(rows, key=str.lower):
        package = name.partition(".")[0]
        is_large = package in ("layers", "dygraph", "optimizer", "initializer", "io", "nets")
        sections["2.0-beta" if package == "paddle" else f"`{package}`" if is_large else "Others"].append(rows[name])
    sections["Methods"] = sorted(
        _row(f"{owner}.{name}", rule, True)
        for name, rules in catalog().methods.items()
        for owner, rule in rules.items()
    )
    return HEADING + "".join(
        f"\n## {title}\n\n| Old | New |\n|---|---|\n"
        + "".join(f"| {old} | {_escaped(new)} |\n" for old, new in section)
        for title, section in sorted(sections.items(), key=lambda item: not item[0].startswith("`"))
    )


def _escaped(text: str) -> str:
    return text.replace("|", "\\|")


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/upgrade-rules.md").write_text(table(), "utf-8")
