"""Finding a project's Python files and notebooks, and parsing them."""

from __future__ import annotations

import ast
import json
import os
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

# A syntax tree takes about a hundred times the memory of its source. Most of a notebook is pictures.
SOURCE_LIMIT = 4 << 20
NOTEBOOK_LIMIT = 128 << 20

_NOT_SOURCE = {"__pycache__", "node_modules", "site-packages"}
OTHER_LANGUAGE = re.compile(r"\s*%%(?!time|capture|prun|(write)?file +\S+\.py\b)")
_TIMED = re.compile(r"(?m)^([ \t]*)%time(?:it)? +(?!-)")
_MAGIC = re.compile(r"(?m)^([ \t]*)(?:(?:\w+ *= *)?[!%](?:.*\\\n)*.*|\?.*|[\w.]+\?+$)")


class Parsed(NamedTuple):
    """A file, or a notebook's cell."""

    where: str
    tree: ast.Module


class Unreadable(NamedTuple):
    """A folder, file or cell that cannot be checked."""

    where: str
    why: str


def sources_under(path: str) -> Iterator[str | Unreadable]:
    """Yield a file, or the sources in a folder, apart from hidden folders and installed packages."""
    if not os.path.isdir(path):
        yield path
        return
    errors: list[OSError] = []
    for folder, children, files in os.walk(path, onerror=errors.append):
        children[:] = sorted(
            name
            for name in children
            if name[0] != "." and name not in _NOT_SOURCE and not _is_environment(f"{folder}/{name}")
        )
        wanted = (name for name in sorted(files) if name[0] != "." and name.lower().endswith((".py", ".ipynb")))
        yield from (os.path.join(folder, name) for name in wanted)
    yield from (Unreadable(error.filename, str(error.strerror)) for error in errors)


def _is_environment(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{mark}") for mark in ("pyvenv.cfg", "conda-meta", "bin/activate"))


def parse(path: str) -> list[Parsed | Unreadable]:
    """Parse a file, or each cell of a notebook."""
    is_notebook = path.lower().endswith(".ipynb")
    limit = NOTEBOOK_LIMIT if is_notebook else SOURCE_LIMIT
    try:
        if os.stat(path).st_size > limit or not os.path.isfile(path):
            return [Unreadable(path, f"it is not a file of at most {limit >> 20} MiB")]
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        return [Unreadable(path, str(error.strerror))]
    if not is_notebook:
        return [_parse(path, content)]
    try:
        cells = enumerate(json.loads(content)["cells"], 1)
        sources = {number: "".join(cell["source"]) for number, cell in cells if cell["cell_type"] == "code"}
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        return [Unreadable(path, f"it is not a notebook ({type(error).__name__}: {error})")]
    if sum(map(len, sources.values())) > SOURCE_LIMIT:
        return [Unreadable(path, f"it has more than {SOURCE_LIMIT >> 20} MiB of code")]
    return [
        _parse_cell(f"{path}:cell {number}", text) for number, text in sources.items() if not OTHER_LANGUAGE.match(text)
    ]


def _parse(where: str, source: str | bytes) -> Parsed | Unreadable:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return Parsed(where, ast.parse(source))
    except SyntaxError as error:
        return Unreadable(f"{where}:{error.lineno}" if error.lineno else where, error.msg)
    except ValueError as error:
        return Unreadable(where, str(error))
    except (RecursionError, MemoryError):
        return Unreadable(where, "it is nested too deeply")


def _parse_cell(where: str, source: str) -> Parsed | Unreadable:
    """Blank IPython's own lines only if need be: a line of Python can start with `%` too."""
    if isinstance(parsed := _parse(where, source), Parsed):
        return parsed
    source = _TIMED.sub(r"\1", source.replace("\r\n", "\n"))
    return _parse(where, _MAGIC.sub(lambda magic: f"{magic[1]}pass" + "\n" * magic[0].count("\n"), source))
