"""Moves a layer's `act=` to the places where the layer is called, when all of them can be seen."""

from __future__ import annotations

import ast

from sampan._upgrade.catalog import catalog
from sampan._upgrade.edits import Edits
from sampan._upgrade.inline import Inliner, Site
from sampan._upgrade.scopes import last_name
from sampan._upgrade.syntax import expression

# A class that names one of these may call its layers without naming them.
_INDIRECT = {"children", "named_children", "sublayers", "named_sublayers", "_sub_layers", "getattr", "__dict__", "vars"}


def move_activations(edits: Edits) -> None:
    """Replace the hook that `with_activation` would put on a layer by a call at each use."""
    for node, new in list(edits.expressions.items()):
        match new, edits.index.parent[node]:
            case (
                ast.Call(ast.Attribute(_, "with_activation"), [layer, ast.Constant() as act]),
                ast.Assign([ast.Attribute(ast.Name("self")) as target]),
            ) if calls := _only_uses(edits, target):
                edits.expressions[node] = layer
                for call in calls:
                    applied = expression(
                        "activate(x, act)", x=edits.expressions.get(call, call), act=ast.Constant(act.value)
                    )
                    assert isinstance(applied, ast.Call)
                    edits.expressions[call] = (
                        Inliner(Site(edits.written)).inline(catalog().definitions["activate"], applied) or call
                    )


def _only_uses(edits: Edits, target: ast.Attribute) -> list[ast.Call]:
    """Return the calls of `self.name` in a class, or nothing if the layer may also be called in another way."""
    flow, index = edits.flow, edits.index
    if (kind := flow.class_around(target)) is None or "Sequential" in map(last_name, kind.bases):
        return []
    if not _INDIRECT.isdisjoint(map(last_name, ast.walk(kind))):
        return []
    calls = []
    for module in edits.module.related:
        for node in module.nodes if target.attr in module.source.text else []:
            if not isinstance(node, ast.Attribute) or node.attr != target.attr or node is target:
                continue
            parent, owner = index.parent[node], flow.class_around(node) if last_name(node.value) == "self" else None
            if owner is kind and isinstance(parent, ast.Call) and parent.func is node:
                calls.append(parent)
            elif owner and kind not in flow.lineage(owner) and owner not in flow.lineage(kind):
                continue
            elif last_name(parent) not in ("weight", "bias", "parameters") and not edits.project.meaning(node):
                return []
    return calls
