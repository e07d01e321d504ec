"""Users' files: finding them, reading them as Python, and writing them back as they were saved."""

from __future__ import annotations

import ast
import io
import json
import os
import re
import shutil
import tokenize
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from sampan._check.files import NOTEBOOK_LIMIT, OTHER_LANGUAGE, SOURCE_LIMIT, Unreadable, sources_under
from sampan._upgrade.scopes import children

# LibCST recurses on the machine's stack.
DEPTH_LIMIT = 200

_CELL = "# <cell of the notebook>\n"
_CELL_MAGIC = re.compile(r"(\s*%%.*\n?)?")
_LINE_MAGIC = re.compile(r"(?m)^([ \t]*)(?:(%time(?:it)? +(?!-))|(?:\w+ *= *)?[!%](?:.*\\\n)*.*|\?.*|[\w.]+\?+$)")
_MASK = re.compile(r"_magic_(\d+)_(?:; )?")


class Report(NamedTuple):
    """A place that is left for a person. Line 0 is the whole file."""

    line: int
    reason: str
    advice: str


class Refused(Exception):
    """A file cannot be upgraded."""

    def __init__(self, reason: str, advice: str = "repair the file, then upgrade again", line: int = 0) -> None:
        self.report = Report(line, reason, advice)


@dataclass
class Source:
    """A Python file."""

    path: Path
    text: str
    tree: ast.Module
    content: bytes = b""
    encoding: str = "utf-8"
    problems: list[Report] = field(default_factory=list)

    def encode(self, text: str) -> bytes:
        """Return what the file holds once its code is `text`."""
        return text.encode(self.encoding)

    def place(self, line: int) -> str:
        """Name a line of the code for the user."""
        return str(line)


class Notebook(Source):
    """A notebook, whose cells are joined into one module. IPython's own lines hide behind names meanwhile."""

    def __init__(self, path: Path, content: bytes) -> None:
        super().__init__(path, "", ast.Module([], []), content)
        self.encoding = "utf-8-sig" if content.startswith(b"\xef\xbb\xbf") else "utf-8"
        self._magics: list[str] = []
        self._cells: list[tuple[int, str, str]] = []  # the number, the cell magic, the code
        self._first_lines: dict[int, int] = {}
        try:
            cells = enumerate(json.loads(content.decode(self.encoding))["cells"])
            sources = {number: "".join(cell["source"]) for number, cell in cells if cell["cell_type"] == "code"}
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise Refused(f"it is not a notebook ({type(error).__name__}: {error})") from None
        if sum(map(len, sources.values())) > SOURCE_LIMIT:
            raise Refused(f"it has more than {SOURCE_LIMIT >> 20} MiB of code", "split it")
        for number, text in sources.items():
            if not OTHER_LANGUAGE.match(text):
                self._add(number, text)
        self.tree = parse(self.text)

    def _add(self, number: int, text: str) -> None:
        _, magic, code = _CELL_MAGIC.split(text, 1)
        first = self._first_lines[number] = self.text.count("\n") + 1 - (magic or "").count("\n")
        try:
            code = self._masked(code)
        except Refused as refusal:
            self.problems.append(refusal.report._replace(line=first + max(refusal.report.line, 1)))
            magic, code = text, re.sub(r"[^\n]", "", text)
        self._cells.append((number, magic or "", code))
        self.text += f"{_CELL}{code}\n"

    def _masked(self, code: str) -> str:
        def mask(magic: re.Match[str]) -> str:
            self._magics.append(magic[0].lstrip(" \t"))
            return f"{magic[1]}_magic_{len(self._magics) - 1}_{'; ' if magic[2] else ''}"

        try:
            parse(code)  # a line of Python can start with `%` too
        except Refused:
            parse(code := _LINE_MAGIC.sub(mask, code))
        return code

    def encode(self, text: str) -> bytes:
        """Return what the file holds once its code is `text`."""
        saved = self.content.decode(self.encoding)
        notebook = json.loads(saved)
        for (number, magic, old), new in zip(self._cells, text.split(_CELL)[1:], strict=True):
            if old.strip() and (new := new.removesuffix("\n")) != old:
                new = magic + _MASK.sub(lambda mask: self._magics[int(mask[1])], new)
                cell = notebook["cells"][number]
                cell["source"] = new if isinstance(cell["source"], str) else re.findall(r".*\n|.+", new)
        indent = re.match(r"\{\r?\n([ \t]*)", saved)
        layout = json.dumps(notebook, indent=indent[1] if indent else None, ensure_ascii=saved.isascii())
        layout = layout.replace("\n", "\r\n") if "\r\n" in saved else layout
        return (layout + saved[len(saved.rstrip()) :]).encode(self.encoding, "backslashreplace")

    def place(self, line: int) -> str:
        """Name a line of the code for the user."""
        number = max(number for number, first in self._first_lines.items() if first < line)
        return f"cell {number + 1}:{line - self._first_lines[number]}"


def parse(text: str) -> ast.Module:
    """Parse code, or raise `Refused`."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(text)
    except SyntaxError as error:
        advice = "make it Python 3 (2to3 does most of that), then upgrade again"
        raise Refused(f"it does not parse: {error.msg}", advice, error.lineno or 0) from None
    except ValueError as error:
        raise Refused(f"it does not parse: {error}") from None
    except (RecursionError, MemoryError):
        raise Refused("it is nested too deeply", "split its longest expression") from None


def check_depth(tree: ast.AST) -> None:
    """Refuse a tree that is too deep to rewrite."""
    level = [tree]
    for _ in range(DEPTH_LIMIT):
        if not (level := [child for node in level for child in children(node)]):
            return
    line = max(getattr(node, "lineno", 0) for node in level)
    raise Refused(f"it is nested more than {DEPTH_LIMIT} deep", "split this expression", line)


def read(path: Path) -> Source:
    """Read a Python file or a notebook, or raise `Refused`."""
    is_notebook = path.suffix.lower() == ".ipynb"
    limit = NOTEBOOK_LIMIT if is_notebook else SOURCE_LIMIT
    try:
        if path.stat().st_size > limit or not path.is_file():
            raise Refused(f"it is not a file of at most {limit >> 20} MiB", "upgrade it by hand")
        content = path.read_bytes()
        if is_notebook:
            return Notebook(path, content)
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content).readline)
        text = content.decode(encoding)
    except OSError as error:
        raise Refused(f"it cannot be read: {error.strerror}") from None
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise Refused(f"it cannot be decoded: {error}", "name its encoding in a `# coding:` line") from None
    return Source(path, text, parse(text), content, encoding)


def replace(path: Path, content: bytes) -> None:
    """Give a file new content, all at once or not at all. It keeps its permissions, even if it is read-only."""
    temporary = path.with_name(f".upgrading-{os.urandom(8).hex()}")
    try:
        with open(temporary, "xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def files_under(path: Path) -> Iterator[Path | Unreadable]:
    """Yield the files to upgrade. A link in a folder leads out of the tree, or to a file that is met anyway."""
    for found in sources_under(str(path)):
        if isinstance(found, Unreadable):
            yield found
        elif found == str(path) or not os.path.islink(found):
            yield Path(found)
