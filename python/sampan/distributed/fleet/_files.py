"""The local file system, with the interface that jobs use for remote ones."""

from __future__ import annotations

import os
import shutil
from pathlib import Path


class FSFileExistsError(FileExistsError):
    """A path is taken."""


class FSFileNotExistsError(FileNotFoundError):
    """A path names nothing."""


class LocalFS:
    """Files and folders on this machine."""

    def is_exist(self, fs_path: str) -> bool:
        """Return whether a path names anything."""
        return os.path.exists(fs_path)

    def is_file(self, fs_path: str) -> bool:
        """Return whether a path names a file."""
        return os.path.isfile(fs_path)

    def is_dir(self, fs_path: str) -> bool:
        """Return whether a path names a folder."""
        return os.path.isdir(fs_path)

    def need_upload_download(self) -> bool:
        """Return whether files must be fetched before they are read."""
        return False

    def ls_dir(self, fs_path: str) -> tuple[list[str], list[str]]:
        """Return the names of the folders and of the files in a folder, if it exists."""
        _, folders, files = next(os.walk(fs_path), (fs_path, [], []))
        return folders, files

    def list_dirs(self, fs_path: str) -> list[str]:
        """Return the names of the folders in a folder."""
        return self.ls_dir(fs_path)[0]

    def mkdirs(self, fs_path: str) -> None:
        """Make a folder, and those above it."""
        os.makedirs(fs_path, exist_ok=True)

    def touch(self, fs_path: str, exist_ok: bool = True) -> None:
        """Make an empty file, unless the path is taken."""
        if not self.is_exist(fs_path):
            Path(fs_path).touch()
        elif not exist_ok:
            raise FSFileExistsError(fs_path)

    def delete(self, fs_path: str) -> None:
        """Remove a file, a link or a whole folder, if it exists."""
        if self.is_dir(fs_path) and not os.path.islink(fs_path):
            shutil.rmtree(fs_path)
        elif os.path.lexists(fs_path):
            os.remove(fs_path)

    def rename(self, fs_src_path: str, fs_dst_path: str) -> None:
        """Give a file or a folder another path."""
        os.rename(fs_src_path, fs_dst_path)

    def mv(self, src_path: str, dst_path: str, overwrite: bool = False, test_exists: bool = False) -> None:
        """As `rename`, but the new path must be free unless `overwrite`."""
        if not self.is_exist(src_path):
            raise FSFileNotExistsError(src_path)
        if self.is_exist(dst_path):
            # Clearing the way must not remove what is to be moved.
            if not overwrite or Path(src_path).resolve().is_relative_to(Path(dst_path).resolve()):
                raise FSFileExistsError(dst_path)
            self.delete(dst_path)
        self.rename(src_path, dst_path)
