"""The cache of data sets."""

from __future__ import annotations

import os

from sampan.utils.download import _fetch, _map_path, _md5, _md5check

DATA_HOME = os.path.expanduser("~/.cache/paddle/dataset")


def md5file(fname: str) -> str:
    """Return a file's MD5 sum."""
    return _md5(fname)


def download(url: str, module_name: str, md5sum: str | None, save_name: str | None = None) -> str:
    """Return the path of a file of the data set `module_name` in the cache, and download it first if need be."""
    path = _map_path(url, folder := os.path.join(DATA_HOME, module_name))
    if save_name is not None:
        path = os.path.join(folder, save_name)
    if not _md5check(path, md5sum):
        _fetch(url, path, md5sum)
    return path


_download = download


def _check_exists_and_download(
    path: str | None, url: str, md5: str | None, module_name: str, download: bool = True
) -> str:
    if path and os.path.exists(path):
        return path
    if not download:
        raise ValueError(f"(InvalidArgument) {path} does not exist, and download is False")
    return _download(url, module_name, md5)
