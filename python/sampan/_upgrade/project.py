"""A tree of modules: which imports which, and what each name in them stands for."""

from __future__ import annotations

import ast
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path

from sampan._upgrade.catalog import catalog, in_fluid, old_name, star_exports
from sampan._upgrade.helpers import HELPER
from sampan._upgrade.names import MODULES
from sampan._upgrade.scopes import COMPREHENSIONS, Index, Scope, children, last_name
from sampan._upgrade.sources import Refused, Source, read


class Module:
    """One file. Its scopes are worked out on first use, which most files of a large tree never come to."""

    def __init__(self, project: Project, source: Source) -> None:
        self.project, self.source, self.path, self.tree = project, source, source.path, source.tree
        self.found_from: set[Path] = set()  # the folders that its importers expect on `sys.path`

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """All the nodes, parents first."""
        return self.project.index.add(self)

    @cached_property
    def top(self) -> Scope:
        """The global scope."""
        return self.project.index.inner[self.nodes[0]]

    @cached_property
    def calls(self) -> dict[str, list[ast.Call]]:
        """The calls, by the last name of what they call."""
        found = defaultdict(list)
        for node in self.nodes:
            if isinstance(node, ast.Call):
                found[last_name(node.func)].append(node)
        return dict(found)

    @cached_property
    def members(self) -> dict[str, list[ast.AST]]:
        """The methods, and the attributes that are assigned to, by name."""
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for node in self.nodes:
            match node:
                case ast.Attribute(_, name, ast.Store()):
                    found[name].append(node)
                case ast.FunctionDef(name) if isinstance(self.project.index.parent[node], ast.ClassDef):
                    found[name].append(node)
        return dict(found)

    @cached_property
    def imported(self) -> list[Module]:
        """The project's modules that this one imports."""
        found: list[Module | None] = []
        for statement in _imports_in(self.tree):
            for alias in statement.names:
                module = getattr(statement, "module", None)
                parts = [*(module.split(".") if module else []), *alias.name.split(".")]
                level = getattr(statement, "level", 0)
                found += [self.project.find(self, parts[:count], level) for count in range(1, len(parts) + 1)]
                found += [self.project.find(self, [], level)] if level else []
        return [module for module in dict.fromkeys(found) if module and module is not self]

    @cached_property
    def closure(self) -> list[Module]:
        """This module, and all that importing it may import."""
        return _reachable([self], lambda module: module.imported)

    @cached_property
    def users(self) -> list[Module]:
        """This module, and all that may import it."""
        return _reachable([self], lambda module: self.project.importers.get(module, []))

    @cached_property
    def related(self) -> list[Module]:
        """The modules that may share a process with this one."""
        return _reachable(self.users, lambda module: module.imported)

    @cached_property
    def is_script(self) -> bool:
        """Whether the file is one that people run."""
        statements = [each for each in self.tree.body if not isinstance(each, (ast.FunctionDef, ast.ClassDef))]
        if any(isinstance(each, ast.If) and "__main__" in ast.dump(each.test) for each in statements):
            return True
        acts = any(isinstance(node, ast.Call) for each in statements for node in ast.walk(each))
        return acts and self not in self.project.importers and self.path.name != "__init__.py"

    @cached_property
    def uses(self) -> dict[ast.expr, str]:
        """Each whole reference to something in `paddle`, with its dotted path."""
        if not any("paddle" in module.source.text for module in self.closure):
            return {}
        names = (node for node in self.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
        return dict(use for name in names if (use := self._whole_reference(name)))

    @cached_property
    def old_uses(self) -> dict[ast.expr, str]:
        """Each reference to something in `paddle.fluid`, with its name in the catalog."""
        return {node: old_name(path) for node, path in self.uses.items() if in_fluid(path)}

    @cached_property
    def old_names(self) -> set[str]:
        """The names of `paddle.fluid` that are used."""
        return set(self.old_uses.values())

    def _whole_reference(self, node: ast.expr) -> tuple[ast.expr, str] | None:
        meaning = self.project.meaning(node)
        while meaning and isinstance(outer := self.project.index.parent[node], (ast.Attribute, ast.Call)):
            longer = self.project.meaning(outer)
            if not longer or (_is_entry(meaning) and not _is_entry(longer)):
                break
            node, meaning = outer, longer
        return (node, meaning) if isinstance(meaning, str) and meaning.partition(".")[0] == "paddle" else None


# A dotted path outside the project, or one of its modules.
Meaning = str | Module | None


class Project:
    """The modules to upgrade, and whatever they import from nearby."""

    def __init__(self, root: Path, sources: Iterable[Source]) -> None:
        self.root, self.index = root, Index()
        self.modules = [Module(self, source) for source in sources]
        self._files: dict[Path, Module | None] = {module.path: module for module in self.modules}
        self._meanings: dict[ast.AST, Meaning] = {}
        self._by_name: dict[str, list[Module]] = defaultdict(list)
        for module in self.modules:
            self._by_name[_import_path(module.path).name].append(module)

    @cached_property
    def importers(self) -> dict[Module, list[Module]]:
        """The modules that import each module."""
        found = defaultdict(list)
        for module in _reachable(self.modules, lambda module: module.imported):
            for imported in module.imported:
                found[imported].append(module)
        return dict(found)

    @cached_property
    def home(self) -> Path:
        """The folder of the helper file: the package that holds all the old code if there is one, or else the root."""
        old = [each for each in self.modules if any("fluid" in other.source.text for other in each.related)]
        tops = {self.root / each.path.relative_to(self.root).parts[0] for each in old}
        if len(tops) == 1 and not (self.root / f"{HELPER}.py").exists() and not self._at(self.root):
            return next((top for top in tops if (top / "__init__.py").is_file()), self.root)
        return self.root

    def module_of(self, node: ast.AST) -> Module:
        """Return the module that holds a node."""
        return self.index.scope[node].module

    def find(self, importer: Module, parts: list[str], level: int = 0) -> Module | None:
        """Return the module that an import names, if it is the project's."""
        folders = list(importer.path.parents)
        if level:
            return self._at(folders[min(level, len(folders)) - 1].joinpath(*parts))
        if parts[0] == "paddle":
            return None
        for folder in folders:
            if folder.name == "site-packages" and not importer.path.is_relative_to(folder / parts[0]):
                break
            if (found := self._at(folder.joinpath(*parts))) and found is not importer:
                found.found_from.add(folder)
                return found
            if folder != importer.path.parent and not folder.is_relative_to(self.root) and not self._at(folder):
                break
        # Programs extend sys.path in ways that cannot be followed.
        matches = [each for each in self._by_name[parts[-1]] if _import_path(each.path).match("/".join(parts))]
        if len(matches) != 1 or "sys.path" not in importer.source.text:
            return None
        matches[0].found_from.add(_import_path(matches[0].path).parents[len(parts) - 1])
        return matches[0]

    def _at(self, path: Path) -> Module | None:
        for file in (path / "__init__.py", Path(f"{path}.py")):
            if file not in self._files:
                try:
                    self._files[file] = Module(self, read(file)) if os.path.isfile(file) else None
                except Refused:
                    self._files[file] = None
            if module := self._files[file]:
                return module
        return None

    def bindings(self, use: ast.Name) -> list[ast.AST]:
        """Return what may have bound a name, the likeliest first."""
        runs_in_place = True
        for scope in self.index.scope[use].visible():
            if found := self._bound_in(scope, use.id, set()):
                if not runs_in_place or isinstance(scope.node, COMPREHENSIONS):
                    return found[::-1]
                if (found := self.index.reaching(found, use)) or not isinstance(scope.node, ast.ClassDef):
                    return found
            runs_in_place &= isinstance(scope.node, (*COMPREHENSIONS, ast.ClassDef))
        return []

    def globals_named(self, module: Module, name: str) -> list[ast.AST]:
        """Return what binds a global name, the last first."""
        return self._bound_in(module.top, name, set())[::-1]

    def _bound_in(self, scope: Scope, name: str, seen: set[Module]) -> list[ast.AST]:
        own = scope.bindings.get(name, [])
        stars = [star for star in scope.stars if self._brings(star, name, seen | {scope.module})]
        return sorted([*stars, *own], key=lambda node: getattr(node, "lineno", 0)) if stars else own

    def _brings(self, star: ast.alias, name: str, seen: set[Module]) -> bool:
        origin = self.imported_from(star)
        if not isinstance(origin, Module):
            return origin is not None and in_fluid(origin) and star_exports(origin, name)
        if origin in seen or name.startswith("_"):
            return False
        for binding in origin.top.bindings.get("__all__", []):
            match self.index.parent[binding]:
                case ast.Assign(value=ast.List(listed)) if len(origin.top.bindings["__all__"]) == 1:
                    if name not in [getattr(item, "value", None) for item in listed]:
                        return False
        return bool(self._bound_in(origin.top, name, seen))

    def imported_from(self, alias: ast.alias) -> Meaning:
        """Return the module of the `from` statement that holds an alias."""
        statement = self.index.parent[alias]
        if not isinstance(statement, ast.ImportFrom):
            return None
        parts = statement.module.split(".") if statement.module else []
        return self.find(self.module_of(alias), parts, statement.level) or (
            None if statement.level else ".".join(parts)
        )

    def meaning(self, node: ast.AST) -> Meaning:
        """Return the module, or the thing outside the project, that an expression or an alias names."""
        if node not in self._meanings:
            self._meanings[node] = None  # ends a cycle
            self._meanings[node] = self._resolve(node)
        return self._meanings[node]

    def _resolve(self, node: ast.AST) -> Meaning:
        match node:
            case ast.Name(name, ast.Store()):
                match self.index.parent[node]:
                    case ast.Assign([_], value) if is_old_module(meaning := self.meaning(value)):
                        return meaning
            case ast.Name(name):
                return self._bound_to(self.bindings(node), name)
            case ast.Attribute(owner, name) | ast.Call(ast.Name("getattr"), [owner, ast.Constant(str(name))]):
                return self._member(self.meaning(owner), name)
            case ast.alias(path, alias) if isinstance(self.index.parent[node], ast.Import):
                parts = path.split(".")[: None if alias else 1]
                return self.find(self.module_of(node), parts) or ".".join(parts)
            case ast.alias(name):
                return self._member(self.imported_from(node), name) or self._sibling(node)
        return None

    def _sibling(self, alias: ast.alias) -> Module | None:
        """Find the module of `from . import name`, in a folder that may have no `__init__.py`."""
        statement = self.index.parent[alias]
        assert isinstance(statement, ast.ImportFrom)
        parts = [*(statement.module.split(".") if statement.module else []), alias.name]
        return self.find(self.module_of(alias), parts, statement.level)

    def _bound_to(self, bindings: list[ast.AST], name: str) -> Meaning:
        for binding in bindings:
            if isinstance(binding, ast.alias) and binding.name == "*":
                return self._member(self.imported_from(binding), name)
            if (meaning := self.meaning(binding)) or not self._is_fallback(binding):
                return meaning
        return None

    def _is_fallback(self, binding: ast.AST) -> bool:
        return any(isinstance(node, ast.ExceptHandler) for node in self.index.ancestors(binding))

    def _member(self, owner: Meaning, name: str) -> Meaning:
        if not isinstance(owner, Module):
            return owner and f"{owner}.{name}"
        if meaning := self._bound_to(self.globals_named(owner, name), name):
            return meaning
        is_package = owner.path.name == "__init__.py" and not owner.top.bindings.get(name)
        return self._at(owner.path.parent / name) if is_package else None

    def old_name(self, node: ast.AST) -> str:
        """Return the name in `paddle.fluid` that an expression stands for, or nothing."""
        meaning = self.meaning(node) if node in self.index.scope else None
        return old_name(meaning) if isinstance(meaning, str) and in_fluid(meaning) else ""


def is_old_module(meaning: Meaning) -> bool:
    """Tell whether something is `paddle.fluid` or a module in it."""
    return isinstance(meaning, str) and in_fluid(meaning) and old_name(meaning) in MODULES


def _is_entry(meaning: Meaning) -> bool:
    return isinstance(meaning, str) and old_name(meaning) in catalog()


def _import_path(path: Path) -> Path:
    return path.parent if path.name == "__init__.py" else path.with_suffix("")


def _imports_in(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    for child in children(node):
        if isinstance(child, (ast.Import, ast.ImportFrom)):
            yield child
        elif not isinstance(child, ast.expr):
            yield from _imports_in(child)


def _reachable(first: list[Module], following: Callable[[Module], list[Module]]) -> list[Module]:
    found, seen = list(first), set(first)
    for module in found:
        found += [other for other in following(module) if other not in seen]
        seen.update(following(module))
    return found
