"""`sampan run --upgrade`: upgrades modules as they are imported. No file changes, and every line keeps its number."""

from __future__ import annotations

import ast
import importlib.util
import linecache
import sys
import sysconfig
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from sampan._upgrade.catalog import catalog
from sampan._upgrade.helpers import HELPER, helper_file
from sampan._upgrade.plan import plan
from sampan._upgrade.project import Module, Project
from sampan._upgrade.sources import Refused, read

_OWN = Path(__file__).parents[1]


class UpgradingLoader(SourceFileLoader):
    """Compiles an edited tree, and keeps it for `to_static`, which would otherwise read the old source."""

    def __init__(self, name: str, path: str, tree: ast.Module) -> None:
        super().__init__(name, path)
        self.tree = tree

    def get_code(self, fullname: str | None) -> CodeType:
        """Compile, past the cache of bytecode, which belongs to the file as it is."""
        return compile(self.tree, self.path, "exec", dont_inherit=True)


class _HelperLoader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        text, name = helper_file(catalog().definitions), f"<{HELPER}>"
        linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
        exec(compile(text, name, "exec", dont_inherit=True), vars(module))


class Upgrader:
    """Finds the modules that need an upgrade."""

    def __init__(self, main: str) -> None:
        self._main = {main, f"{main}.__main__"}
        self._projects: list[Project] = []

    def install(self) -> Upgrader:
        """Take part in every import from now on."""
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)
        return self

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        """Return how to load a module, unless Python's way will do."""
        if name == HELPER:
            return importlib.util.spec_from_loader(name, _HelperLoader())
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader) and (loader := self.loader(name, spec.loader.path)):
            spec.loader = loader
            return spec
        return None

    def loader(self, name: str, location: str) -> UpgradingLoader | None:
        """Return the loader of a file that needs an upgrade, after listing what is left in it for a person."""
        try:
            module = self._module(Path(location).resolve(), name in self._main)
            edits = module and plan(module, in_memory=True)
        except (Refused, RecursionError):  # Python has its own words for that
            return None
        for report in sorted(edits.reports) if edits else []:
            print(f"{location}:{report.line}: {report.reason}; {report.advice}", file=sys.stderr)
        is_changed = edits and (edits.expressions or edits.statements)
        return UpgradingLoader(name, location, edits.tree()) if edits and is_changed else None

    def _module(self, path: Path, is_main: bool) -> Module | None:
        for project in self._projects:
            for module in project.modules[0].closure:
                if module.path == path:
                    return module
        is_installed = "site-packages" in path.parts
        if path.is_relative_to(_OWN) or (path.is_relative_to(sysconfig.get_path("stdlib")) and not is_installed):
            return None
        if is_installed and not is_main and b"paddle" not in path.read_bytes():
            return None
        project = Project(path.parent, [read(path)])
        project.modules[0].is_script = is_main
        self._projects.append(project)
        return project.modules[0]
