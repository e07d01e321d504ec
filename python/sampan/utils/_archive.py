"""Unpacking tar and zip files, with no way to write outside the folder."""

from __future__ import annotations

import os
import tarfile
import zipfile
from collections.abc import Sequence
from pathlib import PurePosixPath


def is_archive(path: str) -> bool:
    """Return whether a file is one that `unpack` takes."""
    return tarfile.is_tarfile(path) or zipfile.is_zipfile(path)


def unpack(path: str) -> str:
    """Unpack an archive beside itself. Return its one top entry, or else the folder that was made for its entries."""
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as tar:
            folder, result = _destination(path, tar.getnames(), [member.linkname for member in tar])
            # Early releases of Python 3.10 and 3.11 lack the filter, which also drops owners and special modes.
            tar.extraction_filter = getattr(tarfile, "data_filter", None)
            tar.extractall(folder, [member for member in tar if not member.isdev()])
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            folder, result = _destination(path, zipped.namelist())
            zipped.extractall(folder)
    else:
        raise TypeError(f"(InvalidType) {path} is neither a tar nor a zip file")
    return result


def _destination(path: str, names: Sequence[str], link_targets: Sequence[str] = ()) -> tuple[str, str]:
    # When names and links all lead downward, no chain of them can leave the folder.
    for name in (*names, *link_targets):
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise ValueError(f"(InvalidArgument) {path} is refused: its path {name!r} could lead outside the folder")
    tops = {top for name in names for top in PurePosixPath(name).parts[:1]}
    folder, file = os.path.split(path)
    if len(tops) == 1 and tops != {file}:
        return folder or os.curdir, os.path.join(folder, *tops)
    stem = os.path.splitext(file)[0]
    own = os.path.join(folder, stem if stem != file else f"{file}_files")
    os.makedirs(own, exist_ok=True)
    return own, own
