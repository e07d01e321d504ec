"""`sampan check`: lists the names of Paddle that a project uses and Sampan lacks, without running the project."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from sampan._check.files import Unreadable, parse, sources_under
from sampan._check.lookup import missing_part
from sampan._check.uses import Use, uses_in


def check(paths: Sequence[str]) -> int:
    """Print the report. Return 1 if a name is missing, 2 if no file could be read, and otherwise 0."""
    uses: list[tuple[str, Use]] = []
    read = skipped = 0
    for source in (source for path in paths for source in sources_under(path)):
        pieces = [source] if isinstance(source, Unreadable) else parse(source)
        problems = [piece for piece in pieces if isinstance(piece, Unreadable)]
        for problem in problems:
            print(f"{_shown(problem.where)}: not checked: {_shown(problem.why)}", file=sys.stderr)
        skipped += len(problems)
        read += not problems or len(problems) < len(pieces)
        uses += uses_in([piece for piece in pieces if not isinstance(piece, Unreadable)])

    patched = {use.name for _, use in uses if use.assigned and missing_part(use.name)}
    findings = dict.fromkeys(
        (where, use.line, name)
        for where, use in uses
        if (name := missing_part(use.name)) and patched.isdisjoint(_prefixes(use.name))
    )
    for where, line, name in findings:
        print(f"{_shown(where)}:{line}: {name}")
    names = {name for _, _, name in findings}
    summary = f"{_count(len(names), 'missing name')} in {_count(read, 'file')}"
    print(f"{summary}; {skipped} not checked" if skipped else summary)
    return 1 if names else 0 if read else 2


def _prefixes(name: str) -> list[str]:
    return [name[:end] for end, letter in enumerate(f"{name}.") if letter == "."]


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _shown(text: str) -> str:
    """Keep a file's name on one line, whatever it holds."""
    return text if text.isprintable() else repr(text)
