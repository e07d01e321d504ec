"""Moves a layer's `act=` to the places where the layer is called, when all of them can be seen."""

from __future__ import annotations

import ast

from sampan._upgrade.catalog import catalog
from sampan._upgrade.edits import Edits
from sampan._upgrade.inline import Inliner, Site
from sampan._upgrade.scopes import last_name
from sampan._upgrade.syntax import expression, is_plain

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
                    edits.expressions[call] = _activated(edits, edits.expressions.get(call, call), act)


def inline_layer_helpers(edits: Edits) -> None:
    """Write `helper = LayerHelper(name, act="relu")` and `helper.append_activation(x)` as one call."""
    for call in edits.module.calls.get("LayerHelper", []):
        match call, edits.index.parent[call]:
            case ast.Call(_, [_], [ast.keyword("act", act)]), ast.Assign([ast.Name(name)]) as assignment:
                nodes = ast.walk(edits.index.scope[call].node)
                uses = [edits.index.parent[node] for node in nodes if isinstance(node, ast.Name) and node.id == name]
                match [edits.index.parent[use] for use in uses if use is not assignment]:
                    case [ast.Call(ast.Attribute(_, "append_activation"), [x]) as use] if is_plain(act):
                        edits.expressions[use] = _activated(edits, x, act)
                        edits.substitute(assignment, [])


def _activated(edits: Edits, x: ast.expr, act: ast.expr) -> ast.expr:
    call = ast.Call(expression("legacy.activate"), [x, expression(ast.unparse(act))], [])
    return Inliner(Site(edits.written)).inline(catalog().definitions["activate"], call) or call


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
