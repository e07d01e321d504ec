"""Translates each use of an old name by its rule."""

from __future__ import annotations

import ast
import contextlib
from typing import TypeGuard

from sampan._upgrade.catalog import Definition, catalog
from sampan._upgrade.edits import Edits
from sampan._upgrade.inline import HARMLESS, Inliner, Site, Unsupported, ignored
from sampan._upgrade.modes import follows_process, layer_around, mode_of
from sampan._upgrade.names import MODULES
from sampan._upgrade.project import is_old_module
from sampan._upgrade.scopes import FUNCTIONS, last_name
from sampan._upgrade.syntax import constant, defaults, expression, is_spread

_HAD_NAMES = {"BatchNorm", "Conv2D", "Conv2DTranspose", "Conv3D", "Embedding", "GroupNorm", "LayerNorm", "Pool2D"}
_NO_RULE = ("it is not part of the public API of 1.8, and has no rule", "rewrite this with Paddle's current API")


class Calls:
    """Rewrites calls in place where a rule comes down to one expression, and otherwise calls its helper."""

    def __init__(self, edits: Edits, inline: bool) -> None:
        self.edits, self.project, self.index, self.flow = edits, edits.project, edits.index, edits.flow
        self.inline, self.dynamic = inline, mode_of(edits.module)

    def translate(self, node: ast.expr, name: str) -> None:
        """Translate a reference to an old name, and the call of it if there is one."""
        edits, parent = self.edits, self.index.parent[node]
        edits.rules.add(name)
        if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            edits.report(node, f"{name} is assigned to, which no longer has an effect", "patch what it became")
            edits.substitute(self.index.statement(node), [])
        elif name in MODULES:
            self._module(node, name)
        elif name in catalog().renames:
            edits.replace(node, catalog().renames[name])
        elif name not in catalog().rules:
            self._removed(node, name, *catalog().reports.get(name, _NO_RULE))
        elif isinstance(parent, ast.Call) and parent.func is node:
            call = parent
            if name == "layers.dropout" and (layer := self._switch(call)):
                call = ast.Call(node, call.args, [*call.keywords, ast.keyword("layer", layer)])
            if name.startswith("dygraph.") and name.split(".")[1] in _HAD_NAMES and self._is_name(call.args[:1]):
                return self._named_layer(name, call)
            self.apply(catalog().rules[name], name, parent, call)
        else:
            edits.expressions[node] = self._reference(catalog().rules[name], node, parent)

    def _is_name(self, arguments: list[ast.expr]) -> bool:
        match arguments:
            case [ast.Constant(str()) | ast.JoinedStr() | ast.Call(ast.Attribute(_, "full_name"))]:
                return True
            case [ast.BinOp(left, _, right)]:
                return self._is_name([left]) or self._is_name([right])
        return any(last_name(each) in ("name_scope", "scope_name") for each in arguments)

    def _named_layer(self, name: str, call: ast.Call) -> None:
        """Translate a layer of 1.6, which took a name first, and found its input's size by itself."""
        rest = ast.Call(call.func, call.args[1:], call.keywords)
        if name == "dygraph.Embedding":
            self.apply(catalog().definitions["EmbeddingOfColumn"], name, call, rest)
        elif name in ("dygraph.Pool2D", "dygraph.BatchNorm"):
            self.apply(catalog().rules[name], name, call, rest)
        else:
            advice = "put the input's size in the place of the name, and use the layer of paddle.nn"
            self._removed(call.func, name, "in 1.6 this layer took a name, and no input size", advice)

    def _reference(self, rule: Definition, node: ast.expr, parent: ast.AST) -> ast.expr:
        """Translate a name that is not called here."""
        helper = expression(f"legacy.{rule.name}")
        if not isinstance(rule.node, ast.FunctionDef):
            return helper
        is_decorator = node in getattr(parent, "decorator_list", [])
        names = [parameter.arg for parameter in rule.node.args.args]
        required = names[:1] if is_decorator else [name for name in names if name not in defaults(rule.node.args)]
        sample: list[ast.expr] = [
            ast.Call(ast.Name(name), [], []) if is_decorator else ast.Name(name) for name in required
        ]
        site = Site(self.edits.written, self.dynamic, sample.__contains__)
        with contextlib.suppress(Unsupported):
            if isinstance(result := Inliner(site).inline(rule, ast.Call(helper, sample, [])), ast.Call):
                if node in getattr(parent, "bases", []):
                    return expression("legacy.with_old_arguments(kind, make)", kind=result.func, make=helper)
                if self._is_type_test(node):
                    return result.func
                takes_the_same = is_decorator or HARMLESS.issuperset(names[len(required) :])
                if takes_the_same and result.args == sample and not result.keywords:
                    return result.func
        if self._is_type_test(node) or node in getattr(parent, "bases", []):
            self.edits.report(node, f"{rule.name} is used as a class, and became a function", "name today's class here")
        return helper

    def _is_type_test(self, node: ast.AST) -> bool:
        match parent := self.index.parent[node]:
            case ast.Tuple():
                return self._is_type_test(parent)
            case ast.Call(ast.Name("isinstance" | "issubclass"), [_, kinds]):
                return kinds is node
        return isinstance(parent, ast.Compare)

    def apply(self, rule: Definition, name: str, node: ast.Call, call: ast.Call) -> None:
        """Replace `node` by what a rule makes of the arguments of `call`."""
        inliner = Inliner(self._site(node))
        try:
            result = inliner.inline(rule, call)
        except Unsupported as why:
            if name in catalog().rules:
                return self._removed(node.func, name, *why.args)
            return self.edits.report(node, f"{name}: {why.args[0]}", why.args[1])  # a method is simply missing
        for reason, advice in inliner.notes:
            self.edits.report(node, f"{name}: {reason}", advice)
        if (
            isinstance(rule.node, ast.FunctionDef)
            and not (rule.node.args.kwarg or is_spread(call))
            and inliner.arguments(rule, call) is None
        ):
            self.edits.report(node, f"{name}: these arguments do not fit its signature in 1.8", "correct them")
        for parameter in ignored(rule, call):
            self.edits.report(
                node, f"{name}: `{parameter}` has no counterpart, and was left out", "check that it can go"
            )
        if result is not None and call is not node and ast.dump(result) == ast.dump(node):
            return
        if result is not None and _does_nothing(parent := self.index.parent[node], result):
            self.edits.substitute(parent, [])
        elif result is not None and self.inline:
            self.edits.expressions[node] = result
        elif call is node:
            self.edits.replace(node.func, f"legacy.{rule.name}")
        else:
            self.edits.expressions[node] = ast.Call(expression(f"legacy.{rule.name}"), call.args, call.keywords)

    def _removed(self, node: ast.expr, name: str, reason: str, advice: str) -> None:
        self.edits.report(node, f"{name}: {reason}", advice)
        parent = self.index.parent[node]
        is_called = isinstance(parent, ast.Call) and parent.func is node
        whole = parent if is_called and isinstance(parent, ast.expr) else node
        if whole in getattr(self.index.parent[whole], "decorator_list", []):
            self.edits.expressions[whole] = expression("legacy.postponed(name)", name=constant(name))
        elif is_called and self._runs_on_import(node):
            self.edits.replace(node, "legacy.postponed(name)", name=constant(name))
            match self.index.parent[whole]:
                case ast.Assign([ast.Tuple(targets)]):
                    self.edits.replace(whole, f"[it] * {len(targets)}")
        else:
            self.edits.replace(node, "legacy.removed(name)", name=constant(name))

    def _runs_on_import(self, node: ast.AST) -> bool:
        in_function = any(isinstance(scope.node, FUNCTIONS) for scope in self.index.scope[node].outwards())
        return not in_function and not any(isinstance(each, (ast.If, ast.With)) for each in self.index.ancestors(node))

    def _module(self, node: ast.expr, name: str) -> None:
        match parent := self.index.parent[node]:
            case ast.Assign([ast.Name() as alias]) if is_old_module(self.project.meaning(alias)):
                self.edits.substitute(parent, [])
            case ast.Call(ast.Name("hasattr"), [_, ast.Constant(str(member))]):
                self.edits.replace(parent, str(f"{name}.{member}".lstrip(".") in catalog()))
            case ast.Call(ast.Name("getattr"), [_, member]) if name == "layers":
                self.edits.replace(parent, "legacy.activation(name)", name=member)
                self.edits.report(node, "a function of layers is looked up by name", "check that it is an activation")
            case ast.Call(ast.Name("getattr"), [_, member]) if name in ("optimizer", "regularizer"):
                self.edits.replace(parent, f"legacy.{name}_named(name)", name=member)
            case _:
                self._removed(node, name or "the package", "a module is used as a value", "name what is taken from it")

    def _site(self, call: ast.Call) -> Site:
        scope = self.index.scope[call]

        def is_taken(name: str) -> bool:
            return any(name in each.bindings and not self._is_old(each.bindings[name]) for each in scope.visible())

        return Site(self.edits.written, self.dynamic, self._is_object, is_taken)

    def _is_old(self, bindings: list[ast.AST]) -> bool:
        return all(self.project.old_name(binding) for binding in bindings)

    def _is_object(self, node: ast.expr) -> bool:
        if node not in self.edits.written:
            is_switch = ast.unparse(node) in ("self", "legacy.Process")
            return is_switch or (isinstance(node, ast.Call) and last_name(node.func)[:1].isupper())
        if isinstance(node, ast.Name):
            sources = [getattr(self.index.parent[each], "value", each) for each in self.project.bindings(node)]
            return bool(sources) and all(isinstance(each, ast.Call) and self._is_object(each) for each in sources)
        return isinstance(node, ast.Call) and self.project.old_name(node.func) not in (
            "",
            "layers.split",
            "layers.unstack",
        )

    def _switch(self, node: ast.AST) -> ast.expr | None:
        """Return what knows whether a call is training: the Layer in whose method it stands, or else the process."""
        if self.dynamic is False:
            return None
        if layer_around(self.flow, node):
            return ast.Name("self", ast.Load())
        if not follows_process(self.edits.module):
            return None
        reason = "outside a Layer, dropout cannot follow a model's eval(), so it follows a global switch"
        self.edits.report(node, reason, "pass `training` in, or use nn.Dropout")
        return expression("legacy.Process")


def _does_nothing(statement: ast.AST, value: ast.expr) -> TypeGuard[ast.stmt]:
    """Tell whether a statement is idle once this is its value."""
    match statement, value:
        case ast.Assign([ast.Name(target)]), ast.Name(source):
            return target == source
    return isinstance(statement, ast.Expr) and isinstance(value, ast.Constant)
