"""Static or dynamic mode. 1.x started in the first, and Paddle now starts in the second."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from sampan._upgrade.catalog import in_fluid
from sampan._upgrade.edits import Edits
from sampan._upgrade.flow import Flow
from sampan._upgrade.project import Module
from sampan._upgrade.scopes import COMPREHENSIONS, LOOPS
from sampan._upgrade.syntax import argument, expression, literal, statement

_RUNS_GRAPHS = {"Executor", "ParallelExecutor"}
_STATIC = {*_RUNS_GRAPHS, "program_guard", "data", "layers.data"}
_SWITCHES = {
    "dygraph.guard",
    "dygraph.enable_dygraph",
    "dygraph.enable_imperative",
    "enable_dygraph",
    "enable_imperative",
}
_NEWER = ("paddle.nn", "paddle.static", "paddle.enable_static", "paddle.disable_static", "paddle.to_tensor")


def any_uses(modules: Iterable[Module], names: set[str]) -> bool:
    """Tell whether some modules use any of these names of `paddle.fluid`."""
    return any(not names.isdisjoint(module.old_names) for module in modules)


def is_newer(module: Module) -> bool:
    """Tell whether a module was written for Paddle 2 or later, even if it reaches into `fluid`."""
    return any(path.startswith(_NEWER) for path in module.uses.values())


def is_old(module: Module) -> bool:
    """Tell whether a module belongs to a 1.x program, even if it only handles what other modules give it."""
    if is_newer(module):
        return False
    if module.uses and not module.old_uses and any(path.count(".") for path in module.uses.values() if _is_new(path)):
        return False
    return any(other.old_uses and not is_newer(other) for other in [*module.closure, *module.users])


def _is_new(path: str) -> bool:
    return not in_fluid(path) and not path.startswith(
        ("paddle.batch", "paddle.reader", "paddle.dataset", "paddle.compat")
    )


def mode_of(module: Module) -> bool | None:
    """Return True if a module only ever runs in dynamic mode, False if only in static mode, and otherwise None."""
    if not any_uses(module.related, _STATIC):
        return any_uses(module.related, _SWITCHES) or None
    names = (name for other in module.related for name in other.old_names)
    return None if any(name.startswith("dygraph.") or name in _SWITCHES for name in names) else False


def starts_static(module: Module) -> bool:
    """Tell whether a module is where its program must switch to static mode."""
    if is_newer(module):
        return False
    if module.is_script:
        return any_uses((each for each in module.closure if not is_newer(each)), _STATIC)
    if any_uses([module], _RUNS_GRAPHS) and not any(user.is_script for user in module.users):
        return True
    scopes = module.project.index.scope
    return any(name in _STATIC and scopes[node] is module.top for node, name in module.old_uses.items())


def layer_around(flow: Flow, node: ast.AST) -> bool:
    """Tell whether `self` is a Layer where a node stands."""
    for scope in flow.index.scope[node].outwards():
        kind = scope.outer.node if scope.outer else None
        if isinstance(kind, ast.ClassDef) and isinstance(scope.node, ast.FunctionDef):
            bases = (flow.project.old_name(base) for each in flow.lineage(kind) for base in each.bases)
            is_layer = any(base.startswith("dygraph.") and "Decay" not in base for base in bases)
            return is_layer and [parameter.arg for parameter in scope.node.args.args[:1]] == ["self"]
    return False


def mode_switches(module: Module, name: str) -> list[ast.Call]:
    """Return a module's calls of `eval` or of `train` that may be a Layer's."""
    calls = (call for call in module.calls.get(name, []) if not call.args and not call.keywords)
    return [
        call for call in calls if isinstance(call.func, ast.Attribute) and not module.project.meaning(call.func.value)
    ]


def follows_process(module: Module) -> bool:
    """Tell whether a module's program has dropout outside any Layer, which `eval()` on one switched off."""
    if mode_of(module) is False or not any(mode_switches(other, "eval") for other in module.related):
        return False
    flow = Flow(module)
    uses = (node for other in module.related for node, name in other.old_uses.items() if name == "layers.dropout")
    return not all(layer_around(flow, node) for node in uses)


def drop_guards(edits: Edits) -> None:
    """Take away each `with guard(place):` of a program that is dynamic throughout, and keep its device."""
    if not mode_of(edits.module):
        return
    for node in edits.module.nodes:
        match node:
            case ast.With([ast.withitem(ast.Call(function) as call, None)], body):
                if edits.project.old_name(function) == "dygraph.guard":
                    if (place := argument(call, 0, "place")) and literal(place) is not None:
                        may_be_none = any(isinstance(each, ast.Constant) for each in edits.flow.origins(place))
                        choice = "legacy.enable_dygraph(place)" if may_be_none else "paddle.set_device(place)"
                        edits.insert(node, before=[statement(choice, place=place)])
                    if _is_only_guard(edits, node):
                        edits.substitute(node, body)
                    else:  # each guard began the names of parameters anew, and saved optimizers go by those
                        edits.expressions[call] = expression("paddle.utils.unique_name.guard()")


def _is_only_guard(edits: Edits, guard: ast.With) -> bool:
    related = edits.module.related
    if sum(name == "dygraph.guard" for module in related for name in module.old_uses.values()) > 1:
        return False
    place: ast.AST = guard
    for _ in range(8):
        if any(isinstance(each, (*LOOPS, *COMPREHENSIONS)) for each in edits.index.ancestors(place)):
            return False
        name = getattr(edits.index.scope[place].node, "name", "?")
        callers = [call for module in related for call in module.calls.get(name, [])]
        if len(callers) != 1:
            return not callers
        place = callers[0]
    return False
