"""`sampan inspect`: what a model file holds, and whether Sampan can run it."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Iterator

from sampan import _C
from sampan._C import ops
from sampan._types import dtype


def _shown(text: str) -> str:
    """Keep a file's names from breaking lines or steering the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _section(title: str, rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    rows = [(_shown(name), text) for name, text in rows]
    width = min(max((len(name) for name, _ in rows), default=0), 60)
    yield f"\n{title}"
    yield from (f"  {name:<{width}}  {text}" for name, text in rows)


def _typed(variables: Iterable[tuple[str, tuple[int, ...], dtype]]) -> Iterator[tuple[str, str]]:
    return ((name, f"{kind.name.lower()} {list(shape)}") for name, shape, kind in variables)


def _report(summary: _C.Summary) -> Iterator[str]:
    parameters, counts, missing = summary.parameters, summary.op_counts, set(summary.missing_ops)
    elements = sum(math.prod(shape) for _, shape, _ in parameters)
    size = sum(math.prod(shape) * ops.full((), 0, kind).itemsize for _, shape, kind in parameters)
    yield f"{_shown(summary.program_file)}: {_shown(summary.format)}"
    yield from _section("Inputs", _typed(summary.inputs))
    yield from _section("Outputs", _typed(summary.outputs))
    title = f"Parameters: {len(parameters)} tensors, {elements:,} elements, {size:,} bytes"
    yield from _section(title, _typed(parameters))
    by_count = sorted(counts, key=lambda name: (-counts[name], name))
    yield from _section(f"Ops: {sum(counts.values())}", ((name, str(counts[name])) for name in by_count))
    yield f"\nSampan lacks: {_shown(', '.join(sorted(missing)))}" if missing else "\nSampan has every op."


def inspect(path: str) -> int:
    """Print a model's summary. Return 0, or 1 if Sampan lacks one of its ops, or 2 if it cannot be read."""
    try:
        summary = _C.Model.summarize(path)
    except (OSError, ValueError, RuntimeError) as error:
        print(f"sampan inspect: {_shown(' '.join(str(error).splitlines()))}", file=sys.stderr)
        return 2
    print("\n".join(_report(summary)))
    return 1 if summary.missing_ops else 0
