"""Follows a value back to the expressions that may have made it, through names, calls, attributes and lists."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from sampan._upgrade.folding import items
from sampan._upgrade.project import Module
from sampan._upgrade.scopes import FUNCTIONS, children, last_name
from sampan._upgrade.syntax import UNKNOWN, argument, defaults, literal

_DEEPEST = 50


@dataclass(frozen=True)
class Fetched:
    """The array that an executor gives for a variable."""

    variable: Origin


@dataclass(frozen=True)
class Holding:
    """A list with these among its items."""

    origins: Origins


# None is a value from out of sight.
Origin = ast.AST | Fetched | Holding | None
Origins = frozenset[Origin]
_UNSEEN: Origins = frozenset([None])


def _union(parts: Iterable[Iterable[Origin]]) -> Origins:
    return frozenset(origin for part in parts for origin in part)


class Flow:
    """Answers for one module, from all the modules that may run with it."""

    def __init__(self, module: Module) -> None:
        self.module, self.project, self.index = module, module.project, module.project.index
        self._known: dict[object, Origins] = {}
        self._depth = 0

    def origins(self, node: ast.AST | None) -> Origins:
        """Return what may have made the value of an expression or a binding."""
        return _UNSEEN if node is None else self._once(node, partial(self._follow, node))

    def _once(self, question: object, answer: Callable[[], Origins]) -> Origins:
        if question not in self._known:
            if self._depth > _DEEPEST:
                return _UNSEEN
            self._known[question] = frozenset()  # ends a cycle
            self._depth += 1
            self._known[question] = answer()
            self._depth -= 1
        return self._known[question]

    def maker(self, origin: Origin) -> str:
        """Return the name of the 1.x function or class whose call an origin is, or nothing."""
        if not isinstance(origin, ast.Call):
            return ""
        functions = [origin.func, *self.origins(origin.func)]
        return min(
            filter(None, (self.project.old_name(each) for each in functions if isinstance(each, ast.AST))), default=""
        )

    def makers(self, node: ast.AST) -> set[str]:
        """Return the names of the 1.x functions and classes that may have made a value."""
        return {self.maker(origin) for origin in self.origins(node)} - {""}

    def _follow(self, node: ast.AST) -> Origins:
        match node:
            case _ if isinstance(getattr(node, "ctx", None), ast.Store):
                return self._assigned(node)
            case ast.Name() | ast.Attribute() if self.project.meaning(node):
                return frozenset([node])
            case ast.Name(name):
                if not (bindings := self.project.bindings(node)):
                    return _UNSEEN
                return _union(self._bound(binding, name) for binding in bindings) | self._added(node)
            case ast.Attribute():
                return self._attribute(node)
            case ast.arg():
                return self._passed(node)
            case ast.IfExp(_, yes, no):
                return self.origins(yes) | self.origins(no)
            case ast.BoolOp(_, values):
                return _union(map(self.origins, values))
            case ast.Call():
                return self._returned(node)
            case ast.Subscript(value, index):
                return _union(self._picked(origin, index, node) for origin in self.origins(value))
        return frozenset([node])

    def _bound(self, binding: ast.AST, name: str) -> Origins:
        if not isinstance(binding, ast.alias):
            return self.origins(binding)
        origin = self.project.imported_from(binding)
        if not isinstance(origin, Module):
            return _UNSEEN
        name = name if binding.name == "*" else binding.name
        last = self.project.globals_named(origin, name)[:1]
        return self._once((binding, name), lambda: _union(self._bound(each, name) for each in last))

    def _assigned(self, target: ast.AST) -> Origins:
        match parent := self.index.parent[target]:
            case ast.Assign(value=value) | ast.AnnAssign(value=value) | ast.NamedExpr(value=value):
                return self.origins(value)
            case ast.AugAssign():
                return frozenset([parent])
            case ast.For(iter=source) | ast.comprehension(iter=source):
                return self.items(self.origins(source))
            case ast.Tuple(parts) | ast.List(parts):
                starred = any(isinstance(part, ast.Starred) for part in parts)
                return self.items(self.origins(parent), None if starred else parts.index(target))  # type: ignore[arg-type]
        return _UNSEEN

    def _added(self, holder: ast.Name | ast.Attribute) -> Origins:
        """Return what is appended to a list under this name."""
        calls, scope = self.project.module_of(holder).calls, self.index.scope[holder]
        found = []
        for call in [*calls.get("append", []), *calls.get("extend", [])]:
            match call:
                case ast.Call(ast.Attribute(owner, how), [value]) if last_name(owner) == last_name(holder):
                    if isinstance(holder, ast.Attribute) or self.index.scope[call] in scope.outwards():
                        origins = self.origins(value)
                        found.append(Holding(origins if how == "append" else self.items(origins)))
        return frozenset(found)

    def _attribute(self, node: ast.Attribute) -> Origins:
        if isinstance(owner := self.project.meaning(node.value), Module):
            return _union(self._bound(each, node.attr) for each in self.project.globals_named(owner, node.attr)[:1])
        owners = self.origins(node.value)
        if node.attr in ("name", "shape") or (owners and all(map(self.maker, owners))):
            return frozenset([node])
        members = self.members(node.attr, [kind for origin in owners for kind in self.classes_of(origin)])
        return (_union(map(self.origins, members)) or frozenset([node])) | self._added(node)

    def members(self, name: str, classes: list[ast.ClassDef]) -> list[ast.AST]:
        """Return the methods and attributes of this name: those of some classes if they have any, or else all."""
        everyones = [member for module in self.module.related for member in module.members.get(name, [])]
        lineage = {base for kind in classes for base in self.lineage(kind)}
        return [member for member in everyones if self.class_around(member) in lineage] or everyones

    def classes_of(self, origin: Origin) -> list[ast.ClassDef]:
        """Return the project's classes of which an origin may be an instance."""
        if isinstance(origin, ast.arg):
            return [kind] if (kind := self.class_around(origin)) else []
        made_by = self.origins(origin.func) if isinstance(origin, ast.Call) else ()
        return [each for each in made_by if isinstance(each, ast.ClassDef)]

    def class_around(self, node: ast.AST) -> ast.ClassDef | None:
        """Return the innermost class in whose body a node stands."""
        return next(
            (each.node for each in self.index.scope[node].outwards() if isinstance(each.node, ast.ClassDef)), None
        )

    def lineage(self, kind: ast.ClassDef) -> list[ast.ClassDef]:
        """Return a class and those of its ancestors that the project defines."""
        found = [kind]
        for each in found:
            bases = _union(map(self.origins, each.bases))
            found += [base for base in bases if isinstance(base, ast.ClassDef) and base not in found]
        return found

    def _passed(self, parameter: ast.arg) -> Origins:
        signature = self.index.parent[parameter]
        function = self.index.parent[signature]
        assert isinstance(signature, ast.arguments)
        if not isinstance(function, ast.FunctionDef) or parameter not in signature.args:
            return _UNSEEN
        owner, position = self.index.parent[function], signature.args.index(parameter)
        name = function.name
        if isinstance(owner, ast.ClassDef) and "staticmethod" not in map(last_name, function.decorator_list):
            if position == 0:
                return frozenset([parameter])
            position -= 1
            name = owner.name if name == "__init__" else name
        default = defaults(signature).get(parameter.arg)
        calls = self._callers(function) if name in ("forward", "__call__") else self._calls_through_aliases(name)
        found = _union(self.origins(argument(call, position, parameter.arg) or default) for call in calls)
        return found if calls else _UNSEEN

    def _calls_named(self, name: str) -> list[ast.Call]:
        return [call for module in self.module.related for call in module.calls.get(name, [])]

    def _calls_through_aliases(self, name: str) -> list[ast.Call]:
        """Return the calls of a function, with those of its other global names and of its `partial` forms."""
        found = self._calls_named(name)
        for statement in (each for module in self.module.related for each in module.tree.body):
            match statement:
                case ast.Assign([ast.Name(alias)], ast.Name(original)) if original == name:
                    found += self._calls_named(alias)
                case ast.Assign([ast.Name(alias)], ast.Call(maker, [ast.Name(original), *given], keywords)):
                    for call in self._calls_named(alias) if (last_name(maker), original) == ("partial", name) else []:
                        found.append(ast.Call(call.func, [*given, *call.args], [*call.keywords, *keywords]))
        return found

    def _callers(self, forward: ast.FunctionDef) -> list[ast.Call]:
        """Return the calls of a class's instances, under the names to which they are first assigned."""
        made = self._calls_named(getattr(self.index.parent[forward], "name", ""))
        targets = (target for call in made for target in getattr(self.index.parent[call], "targets", []))
        return [call for target in targets for call in self._calls_named(last_name(target) or "?")]

    def _returned(self, call: ast.Call) -> Origins:
        found: set[Origin] = set()
        for callee in self.origins(call.func):
            functions = [callee]
            if classes := self.classes_of(callee):
                methods = [each for name in ("forward", "__call__") for each in self.members(name, classes)]
                functions = [each for each in methods if self.class_around(each) in self.lineage(classes[0])] or [None]
            for function in functions:
                found |= self._results(function) if isinstance(function, FUNCTIONS) else {call}
        return frozenset(found or [call])

    def _results(self, function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Origins:
        if isinstance(function, ast.Lambda):
            return self.origins(function.body)
        exits = list(_exits(function))
        if yields := [each.value for each in exits if isinstance(each, ast.Yield)]:
            return frozenset([Holding(_union(map(self.origins, yields)))])
        return _union(self.origins(each.value) for each in exits if each.value)

    def fetch_list(self, call: Origin) -> ast.expr | None:
        """Return what a call fetches, if it runs an executor."""
        match call:
            case ast.Call(ast.Attribute(owner, "run")):
                makers = self.makers(owner)
                is_executor = "Executor" in makers or (not makers and "exe" in last_name(owner).lower())
                position = 0 if "ParallelExecutor" in makers else 2 if is_executor else len(call.args)
                return argument(call, position, "fetch_list")
        return None

    def _picked(self, origin: Origin, index: ast.expr, node: ast.Subscript) -> Origins:
        if not self.is_list(origin):
            return frozenset([node])
        if isinstance(index, ast.Slice):
            return frozenset([Holding(self._items(origin, None))])
        return self._items(origin, None if literal(index) is UNKNOWN else literal(index))

    def is_list(self, origin: Origin) -> bool:
        """Tell whether an origin gives one of Python's containers."""
        match origin:
            case (
                ast.List() | ast.Tuple() | ast.Dict() | ast.ListComp() | ast.GeneratorExp() | ast.DictComp() | Holding()
            ):
                return True
            case ast.Call(ast.Name("list" | "tuple" | "sorted" | "reversed" | "zip" | "enumerate")):
                return True
            case ast.BinOp(left, ast.Add(), right):
                return any(isinstance(side, (ast.List, ast.Tuple, ast.ListComp)) for side in (left, right))
        return self.fetch_list(origin) is not None

    def items(self, origins: Origins, index: object = None) -> Origins:
        """Return what may have made one item of a container, or any item if `index` is None."""
        return _union(self._once((origin, repr(index)), partial(self._items, origin, index)) for origin in origins)

    def _items(self, origin: Origin, index: object) -> Origins:
        match origin:
            case Holding(origins):
                return origins
            case ast.List(parts) | ast.Tuple(parts):
                if type(index) is int and items(origin) is not None:
                    parts = parts[index : index + 1 or None]
                return _union(self.origins(part) for part in parts)
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                return _union(self.origins(value) for key, value in pairs if key and index in (None, literal(key)))
            case ast.ListComp(item) | ast.GeneratorExp(item) | ast.DictComp(value=item):
                return self.origins(item)
            case ast.BinOp(left, ast.Add(), right) if self.is_list(origin):
                return self.items(self.origins(left) | self.origins(right))
            case ast.Call(ast.Name("list" | "tuple" | "sorted" | "reversed" as how), [source]):
                return self.items(self.origins(source), index if how in ("list", "tuple") else None)
            case ast.Call(ast.Name("zip" | "enumerate"), sources):
                return frozenset([Holding(self.items(_union(map(self.origins, sources))))])
            case ast.Call() if fetches := self.fetch_list(origin):
                return frozenset(map(Fetched, self.items(self.origins(fetches), index)))
            case ast.Call() if self.maker(origin):
                return frozenset([origin])
        return _UNSEEN


def _exits(node: ast.AST) -> Iterator[ast.Return | ast.Yield]:
    for child in children(node):
        if isinstance(child, (ast.Return, ast.Yield)):
            yield child
        elif isinstance(child, (ast.stmt, ast.ExceptHandler)) and not isinstance(child, (*FUNCTIONS, ast.ClassDef)):
            yield from _exits(child)
