"""Models from a folder whose hubconf.py has a function that builds each. That file is run, as any import is."""

from __future__ import annotations

import builtins
import importlib.util
import os
import runpy
import sys
from collections.abc import Callable
from typing import Any

__all__ = ["help", "list", "load"]


def _entries(repo_dir: str, source: str) -> dict[str, Callable[..., Any]]:
    if source in ("github", "gitee"):
        raise NotImplementedError(f"(Unimplemented) hub: fetch {repo_dir} yourself, and pass it with source='local'")
    if source != "local":
        raise ValueError(f"(InvalidArgument) hub: source must be 'github', 'gitee' or 'local', not {source!r}")
    sys.path.insert(0, folder := os.fspath(repo_dir))
    try:
        names = runpy.run_path(os.path.join(folder, "hubconf.py"), run_name="hubconf")
    finally:
        sys.path.remove(folder)
    if missing := [name for name in names.get("dependencies", ()) if not importlib.util.find_spec(name)]:
        raise RuntimeError(f"hub: the models in {repo_dir} need packages that are not installed: {missing}")
    return {name: value for name, value in names.items() if callable(value) and not name.startswith("_")}


def _entry(repo_dir: str, model: str, source: str) -> Callable[..., Any]:
    if model not in (entries := _entries(repo_dir, source)):
        raise RuntimeError(f"hub: {repo_dir} offers {sorted(entries)}, but not {model!r}")
    return entries[model]


def list(repo_dir: str, source: str = "github", force_reload: bool = False) -> builtins.list[str]:
    """Return the names of the models."""
    return sorted(_entries(repo_dir, source))


def help(repo_dir: str, model: str, source: str = "github", force_reload: bool = False) -> str | None:
    """Return a model's docstring."""
    return _entry(repo_dir, model, source).__doc__


def load(repo_dir: str, model: str, source: str = "github", force_reload: bool = False, **kwargs: Any) -> Any:
    """Build a model with these arguments."""
    return _entry(repo_dir, model, source)(**kwargs)
