"""Fetching weights and data sets into Paddle's cache folders."""

from __future__ import annotations

import hashlib
import logging
import os
import urllib.request
import uuid
from collections.abc import Sequence
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.error import HTTPError

from sampan.utils._archive import is_archive, unpack

__all__ = ["get_weights_path_from_url"]

WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")
DOWNLOAD_RETRY_LIMIT = 3
_PATIENCE_SECONDS = 60
_CHUNK_BYTES = 1 << 20

logger = logging.getLogger(__name__)


def is_url(path: str) -> bool:
    """Return whether a path is an HTTP address."""
    return path.startswith(("http://", "https://"))


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """Return the path of a file of weights in the cache, and download it first if need be."""
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)


def get_path_from_url(
    url: str,
    root_dir: str,
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """Download a file into `root_dir`, unless it is there, and return its path, or that of an archive's content."""
    path = _map_path(url, root_dir)
    if not (check_exist and _md5check(path, md5sum)):
        _fetch(url, path, md5sum)
    return unpack(path) if decompress and is_archive(path) else path


def _map_path(url: str, root_dir: str) -> str:
    name = url.rpartition("/")[2]
    if not is_url(url) or name in ("", ".", ".."):
        raise AssertionError(f"(InvalidArgument) {url!r} is not the HTTP address of a file")
    return os.path.join(root_dir, name)


def _download(url: str, path: str, md5sum: str | None = None, method: str = "get") -> str:
    return get_path_from_url(url, path, md5sum, decompress=False)


def _decompress(fname: str) -> str:
    return unpack(fname)


def _get_unique_endpoints(trainer_endpoints: Sequence[str]) -> set[str]:
    """Choose the first process on each machine."""
    return set({endpoint.partition(":")[0]: endpoint for endpoint in sorted(trainer_endpoints, reverse=True)}.values())


def _md5(path: str) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def _md5check(fullname: str, md5sum: str | None = None) -> bool:
    return os.path.isfile(fullname) and (md5sum is None or _md5(fullname) == md5sum.lower())


def _fetch(url: str, path: str, md5sum: str | None) -> None:
    """Download to `path`, which changes only once the whole file has come and has the right checksum."""
    partial = Path(path).with_name(f".{uuid.uuid4().hex}.part")
    partial.parent.mkdir(parents=True, exist_ok=True)
    problem: object = None
    for _ in range(DOWNLOAD_RETRY_LIMIT):
        try:
            _transfer(url, partial)
            if _md5check(str(partial), md5sum):
                os.replace(partial, path)
                return
            problem = f"its MD5 sum is {_md5(str(partial))}, and should be {md5sum}"
        except (OSError, HTTPException) as error:
            problem = repr(error)
            if isinstance(error, HTTPError):
                error.close()
        finally:
            partial.unlink(missing_ok=True)
    raise RuntimeError(f"cannot download {url}: {problem}. If you can get the file another way, put it at {path}")


def _transfer(url: str, path: Path) -> None:
    from tqdm import tqdm

    with urllib.request.urlopen(url, timeout=_PATIENCE_SECONDS) as response, path.open("wb") as file:
        with tqdm(desc=url.rpartition("/")[2], total=response.length, unit="B", unit_scale=True) as bar:
            while chunk := response.read1(_CHUNK_BYTES):
                bar.update(file.write(chunk))
        if response.length:
            raise IncompleteRead(b"", response.length)
