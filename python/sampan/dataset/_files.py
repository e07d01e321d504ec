"""Finding and reading the files of data sets. Archives are read in memory, and never unpacked."""

from __future__ import annotations

import contextlib
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator

from sampan.dataset import common

Path = str | os.PathLike[str]


def locate(path: Path | None, download: bool, url: str, md5: str, folder: str) -> str:
    """Return the path that the user gave or, if none, that of the file in the cache."""
    if path is not None:
        return os.fspath(path)
    if not download:
        raise AssertionError(f"(InvalidArgument) {folder}: no path is given for {url}, and download is False")
    return common.download(url, folder, md5)


def one_of(value: str, known: Collection[str], name: str = "mode") -> str:
    """Return the member of `known` that is `value`, in either case."""
    for option in known:
        if option.lower() == str(value).lower():
            return option
    raise AssertionError(f"(InvalidArgument) {name} must be one of {list(known)}, but got {value!r}")


@contextlib.contextmanager
def reading(path: str) -> Iterator[None]:
    """Name the file in whatever its content makes go wrong."""
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except (OSError, EOFError, ValueError, LookupError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"(InvalidArgument) {path} is damaged, or is not this data set: {problem}") from error


def members(path: str, pattern: str) -> Iterator[tuple[str, bytes]]:
    """Yield the names and contents of the files in a tar archive whose names end in `pattern`: one at least."""
    found, wanted = False, re.compile(f"(?:{pattern})$")
    with tarfile.open(path) as archive:
        for member in archive:
            # Names that start with "._" are macOS's notes on other files.
            if member.isfile() and wanted.search(member.name) and "/._" not in member.name:
                found = True
                yield member.name.removeprefix("./"), archive.extractfile(member).read()  # type: ignore[union-attr]
        # A compressed file's checksum is checked only at its end.
        archive.fileobj.read(-1)
    if not found:
        raise ValueError(f"it has no file whose name ends in {pattern}")


def lines(data: bytes, encoding: str = "utf-8-sig") -> list[str]:
    """Return the lines of a text that are not blank, stripped."""
    return [text for line in data.decode(encoding).split("\n") if (text := line.strip())]
