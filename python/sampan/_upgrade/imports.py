"""Takes out the imports of `paddle.fluid`, and brings in what the new code names."""

from __future__ import annotations

import ast
import os
from collections import defaultdict

from sampan._upgrade.catalog import in_fluid
from sampan._upgrade.edits import Edits
from sampan._upgrade.helpers import HELPER
from sampan._upgrade.project import Module
from sampan._upgrade.scopes import FUNCTIONS, Scope, start
from sampan._upgrade.sources import Notebook
from sampan._upgrade.syntax import statement

# The modules that rules name, in the order in which they are imported.
MODULES = {
    "contextlib": "contextlib", "math": "math", "os": "os", "np": "numpy", "paddle": "paddle", "nn": "paddle.nn",
    "F": "paddle.nn.functional", "legacy": HELPER,
}  # fmt: skip


class Imports:
    """New imports stand where the old ones stood, since programs set flags first, or import inside functions."""

    def __init__(self, edits: Edits, in_memory: bool) -> None:
        self.edits, self.module, self.project, self.index = edits, edits.module, edits.project, edits.index
        self.in_memory = in_memory
        self._removed: list[ast.stmt] = []
        self._wanted: dict[ast.stmt, set[str]] = defaultdict(set)

    def remove_old(self) -> None:
        """Take out each import of something in `paddle.fluid`, directly or through another module."""
        for node in self.module.nodes:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                kept = [ast.alias(alias.name, alias.asname) for alias in node.names if not self._is_old(alias)]
                if len(kept) < len(node.names):
                    is_from = isinstance(node, ast.ImportFrom)
                    rest = ast.ImportFrom(node.module, kept, node.level) if is_from else ast.Import(kept)  # type: ignore[union-attr]
                    self.edits.substitute(node, [rest] if kept else [])
                    self._removed.append(node)

    def _is_old(self, node: ast.AST) -> bool:
        if isinstance(node, ast.alias) and isinstance(self.index.parent[node], ast.Import):
            return in_fluid(node.name)
        is_star = isinstance(node, ast.alias) and node.name == "*"
        meaning = self.project.imported_from(node) if is_star else self.project.meaning(node)  # type: ignore[arg-type]
        return isinstance(meaning, str) and (in_fluid(meaning) or meaning in self.edits.rules)

    def add_new(self, static: bool) -> None:
        """Import what the edited module needs, and switch to static mode after that if asked."""
        names = {name: self._name_for(name) for name in MODULES}
        for node, place in list(self.edits.result(self.module.tree)):
            if node in self.edits.written:
                if isinstance(node, ast.Name) and node.id == "paddle" and self.project.meaning(node):
                    self._want("paddle", node, "paddle")
            elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in ("legacy", names["legacy"]):
                self.edits.helpers.add(node.attr)
            elif isinstance(node, ast.Name) and node.id in MODULES:
                name, node.id = node.id, names[node.id]
                self._want("paddle" if "." in node.id else name, place, node.id.partition(".")[0])
        last = self._last_import()
        if static:
            self._want("paddle", self.module.tree.body[-1], "paddle", at_top=True)
        for anchor, wanted in self._wanted.items():
            lines = [line for name in MODULES if name in wanted for line in self._importing(name, names[name], anchor)]
            self._put(anchor, [statement(line) for line in dict.fromkeys(lines)])
        if static:
            self._put(last, [statement("paddle.enable_static()")])

    def _put(self, anchor: ast.stmt, statements: list[ast.stmt]) -> None:
        follows = isinstance(anchor, (ast.Import, ast.ImportFrom)) or _is_docstring(anchor)
        if follows:
            self.edits.insert(anchor, after=statements)
        else:
            planned = self.edits.statements.setdefault(anchor, [anchor])
            at = sum(isinstance(each, (ast.Import, ast.ImportFrom)) for each in planned)
            planned[at:at] = statements

    def _name_for(self, name: str) -> str:
        """Return how this module can spell one of the modules that rules name."""
        bindings = [each for scope in self._scopes() for each in scope.get(name, [])]
        bindings += self.project.globals_named(self.module, name)
        if all(self._is_old(each) or self._binds(each, name) for each in bindings):
            return name
        return MODULES[name] if name != MODULES[name] or name == "paddle" else f"{name}_"

    def _scopes(self) -> list[dict[str, list[ast.AST]]]:
        return [self.index.inner[node].bindings for node in self.module.nodes if node in self.index.inner]

    def _binds(self, binding: ast.AST, name: str) -> bool:
        if isinstance(binding, ast.alias) and binding.name == "*":
            origin = self.project.imported_from(binding)
            inner = self.project.globals_named(origin, name) if isinstance(origin, Module) else []
            return all(self._is_old(each) or self.project.meaning(each) == MODULES[name] for each in inner)
        meaning = self.project.meaning(binding)
        return meaning == MODULES[name] or (isinstance(meaning, Module) and meaning.path.stem == MODULES[name])

    def _want(self, name: str, place: ast.AST, spelled: str, at_top: bool = False) -> None:
        scopes = [self.module.top] if at_top else list(self.index.scope[place].visible())
        if self._has(spelled, place, scopes):
            return
        for scope in scopes[:-1]:
            if isinstance(scope.node, ast.FunctionDef) and not all(map(self._is_old, scope.bindings.get(spelled, []))):
                self._wanted[scope.node.body[0]].add(name)  # an import further down makes the name local
                return
        anchors = [each for each in self._removed if self.index.scope[each] in scopes and start(each) <= start(place)]
        around = set(self.index.ancestors(place))
        sure = [each for each in anchors if self._is_global(each) or (self.index.parent[each] in around and not at_top)]
        guarded = [each for each in anchors if isinstance(self.index.parent[each], ast.Try)]
        self._wanted[next(iter(sure + guarded), self._last_import())].add(name)

    def _has(self, name: str, place: ast.AST, scopes: list[Scope] | None = None) -> bool:
        """Tell whether a name is surely imported before a place, in the innermost scope that binds it."""
        for scope in scopes or self.index.scope[place].visible():
            if kept := [binding for binding in scope.bindings.get(name, []) if not self._is_old(binding)]:
                return any(start(binding) < start(place) and self._always_runs(binding) for binding in kept)
        return False

    def _always_runs(self, binding: ast.AST) -> bool:
        holder = self.index.parent[self.index.statement(binding)]
        return isinstance(holder, (ast.Module, ast.Try, *FUNCTIONS))

    def _is_global(self, node: ast.stmt) -> bool:
        return self.index.parent[node] is self.module.tree

    def _last_import(self) -> ast.stmt:
        """Return the last import before the module gets to work; failing that, its first statement."""
        body = self.module.tree.body
        working = {list(self.index.ancestors(node))[-2] for node in self.module.old_uses}
        found = body[0]
        for node in body:
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                found = node
            elif node in working or (isinstance(node, (*FUNCTIONS, ast.ClassDef)) and not self._imports_after(node)):
                break
        return found

    def _imports_after(self, node: ast.stmt) -> bool:
        return any(self._is_global(each) and start(each) > start(node) for each in self._removed[:1])

    def _importing(self, name: str, spelled: str, anchor: ast.stmt) -> list[str]:
        path = MODULES[name]
        plain = f"import {path}" if spelled == path else f"import {path} as {spelled}"
        return self._importing_helper(plain, anchor) if name == "legacy" and not self.in_memory else [plain]

    def _importing_helper(self, plain: str, anchor: ast.stmt) -> list[str]:
        """Import the helper file plainly if its folder is sure to be on `sys.path`, or else as a sibling, or add it."""
        home, path, users = self.project.home, self.module.path, self.module.users
        depth = len(path.relative_to(home).parts)
        searched = {folder for user in users for folder in user.found_from}
        searched |= {path.parent} if self.module.is_script else set()
        scripts = {user.path.parent for user in users if user.is_script}
        is_package = [os.path.isfile(folder / "__init__.py") for folder in path.parents[:depth]]
        if {home} in (scripts, searched) or (not searched and not is_package[-1] and all(is_package[:-1])):
            return [plain]
        if all(is_package) and not any(folder.is_relative_to(home) for folder in searched):
            return [f"from {'.' * depth} {plain}"]
        up = repr("/".join([".."] * (depth - 1)) or ".")
        is_notebook = isinstance(self.module.source, Notebook)
        needed = [name for name in (["sys"] if is_notebook else ["os", "sys"]) if not self._has(name, anchor)]
        folder = up if is_notebook else f"os.path.join(os.path.dirname(__file__), {up})"
        return [*(f"import {name}" for name in needed), f"sys.path.append({folder})", plain]


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
