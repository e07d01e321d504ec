"""`sampan upgrade`: rewrites programs for Paddle 1.x so that they compute the same numbers on Paddle 3.3.

A `Project` resolves names across modules, on Python's own syntax trees. `plan` runs the passes over one module, which
gather `Edits`. These are then carried out either on the text, with LibCST, or on the tree, for `sampan run --upgrade`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from sampan._upgrade.helpers import helper_file
from sampan._upgrade.plan import plan
from sampan._upgrade.project import Module, Project
from sampan._upgrade.sources import Refused, Report, Source, parse


@dataclass
class Upgraded:
    """What became of one module."""

    code: str
    reports: list[Report]
    rules: set[str] = field(default_factory=set)
    helper_names: set[str] = field(default_factory=set)

    @property
    def helpers(self) -> str:
        """The helper file that the code needs, or nothing."""
        return helper_file(self.helper_names)


def upgrade(module: Module, inline: bool = True) -> Upgraded:
    """Upgrade one module of a project. Without `inline`, every rule is called as a helper."""
    source = module.source
    try:
        if (edits := plan(module, inline=inline)) is None:
            return Upgraded(source.text, source.problems)
        code = source.text
        if edits.expressions or edits.statements:
            from sampan._upgrade.rewrite import rewrite

            code = rewrite(edits)
    except Refused as refusal:
        return Upgraded(source.text, [refusal.report])
    except RecursionError:
        return Upgraded(source.text, [Report(0, "it is nested too deeply", "split its longest expression")])
    return Upgraded(code, sorted([*source.problems, *edits.reports]), edits.rules, edits.helpers)


def upgrade_source(text: str, inline: bool = True) -> Upgraded:
    """Upgrade code that stands alone."""
    folder = Path(__file__) / "nowhere"
    return upgrade(Project(folder, [Source(folder / "main.py", text, parse(text))]).modules[0], inline)
