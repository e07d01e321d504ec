"""`sampan run`: stands in for the `python` command, in this process: a second start-up would double the wait."""

import builtins
import os
import sys
import zipimport
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any

from sampan._alias import alias_paddle


def run_script(path: str, arguments: list[str], upgrade: bool = False) -> None:
    """Do what `python path *arguments` does, with Sampan as `paddle`. `upgrade` rewrites 1.x code on the way."""
    location = os.path.join(os.getcwd(), path)
    upgrader = _upgrader() if upgrade else None
    if os.path.isdir(location) or _is_archive(location):
        _become_main([path, *arguments], "")
        sys.path[: _default_path_entries()] = [location]
        _call(_module_runner(), "__main__", False)
        return
    loader = SourceFileLoader("__main__", location)
    try:
        source = loader.get_data(location)
    except OSError as error:
        print(f"sampan run: can't open file {location!r}: {error.strerror}", file=sys.stderr)
        sys.exit(2)
    namespace = _become_main([path, *arguments], os.path.dirname(os.path.realpath(location)))
    upgraded = upgrader and upgrader.loader("__main__", location)
    namespace.update(__file__=location, __cached__=None, __loader__=upgraded or loader)
    _call(exec, _call(compile, upgraded.tree if upgraded else source, location, "exec"), namespace)


def run_module(name: str, arguments: list[str], upgrade: bool = False) -> None:
    """Do what `python -m name *arguments` does, with Sampan as `paddle`."""
    _become_main(["-m", *arguments], os.getcwd())
    if upgrade:
        _upgrader(name)
    _call(_module_runner(), name)


def _upgrader(main: str = "__main__") -> Any:
    from sampan._upgrade.loader import Upgrader

    return Upgrader(main).install()


def _module_runner() -> Callable[..., object]:
    import runpy

    # What `python -m` itself calls. The public `run_module` takes `__main__` away before threads and atexit finish.
    return runpy._run_module_as_main  # type: ignore[attr-defined]


def _is_archive(path: str) -> bool:
    try:
        zipimport.zipimporter(path)
    except zipimport.ZipImportError:
        return False
    return True


def _default_path_entries() -> int:
    """Count the entries that Python put in front of `sys.path` for the program that it started: none under -P or -I."""
    return 0 if getattr(sys.flags, "safe_path", sys.flags.isolated) else 1


def _become_main(argv: list[str], folder: str) -> dict[str, Any]:
    alias_paddle()
    sys.argv = argv
    if _default_path_entries():
        sys.path[0] = folder
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    return vars(main)


def _call(function: Callable[..., Any], *arguments: object) -> Any:
    """Call `function`. If it raises, Python ends as usual, but its traceback leaves out Sampan's frames."""
    try:
        return function(*arguments)
    except BaseException as error:
        report, frames = sys.excepthook, error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook = lambda kind, value, _: report(kind, value.with_traceback(frames), frames)
        raise
