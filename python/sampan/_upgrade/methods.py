"""Translates the methods of programs, optimizers and layers. Flow tells an object's kind, or failing that its name."""

from __future__ import annotations

import ast
import re

from sampan._upgrade.calls import Calls
from sampan._upgrade.catalog import catalog
from sampan._upgrade.flow import Flow, Origin
from sampan._upgrade.scopes import last_name

_MAKERS = {
    "Optimizer": r"optimizer\..*",
    "Program": r"Program|CompiledProgram|default_\w+_program|\.clone",
    "Block": r"\.(global_|current_)?block",
    "Schedule": r"dygraph\.\w+Decay",
}
_HINTS = {"Optimizer": r"opt|adam|sgd|momentum", "Program": r"prog", "Block": r"block", "Schedule": r"sched|lr|decay"}
# The methods that other things have too.
_COMMON = {
    "Program.clone",
    "Block.var",
    "Block.has_var",
    "Schedule.epoch",
    "Optimizer.clear_gradients",
    "Optimizer.set_dict",
}


def kinds_of(flow: Flow, node: ast.expr) -> set[str]:
    """Return what an object may be."""
    origins = flow.origins(node)
    makers = [_maker(flow, origin) for origin in origins]
    found = {kind for kind, pattern in _MAKERS.items() if any(re.fullmatch(pattern, maker) for maker in makers)}
    if found or any(flow.classes_of(origin) or flow.maker(origin) for origin in origins):
        return found
    return {kind for kind, pattern in _HINTS.items() if re.search(pattern, last_name(node).lower())}


def _maker(flow: Flow, origin: Origin) -> str:
    if isinstance(origin, ast.Call):
        return flow.maker(origin) or f".{last_name(origin.func)}"
    return f".{origin.attr}" if isinstance(origin, ast.Attribute) else ""


def calls_of(flow: Flow, name: str) -> list[tuple[ast.Call, ast.expr]]:
    """Return a module's calls of a method that may be Paddle's, each with its object."""
    found = []
    is_own = any(isinstance(member, ast.FunctionDef) for member in flow.members(name, []))
    for call in flow.module.calls.get(name, []):
        if isinstance(call.func, ast.Attribute) and not flow.project.meaning(owner := call.func.value):
            is_super = isinstance(owner, ast.Call) and last_name(owner.func) == "super"
            if not is_own or is_super or flow.makers(owner):
                found.append((call, owner))
    return found


def translate_methods(calls: Calls) -> None:
    """Apply the rules for methods to a module."""
    for name, rules in catalog().methods.items():
        for call, owner in calls_of(calls.flow, name) if name in calls.edits.module.calls else []:
            kinds = kinds_of(calls.flow, owner)
            kinds |= {"Program"} if any(keyword.arg == "for_test" for keyword in call.keywords) else set()
            fitting = [kind for kind in rules if kind in kinds]
            fitting += [kind for kind in rules if f"{kind}.{name}" not in _COMMON]
            if fitting and not (name == "backward" and "Optimizer" in kinds):
                whole = ast.Call(call.func, [owner, *call.args], call.keywords)
                calls.apply(rules[fitting[0]], name, call, whole)
