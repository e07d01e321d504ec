"""The passes over one module, in order."""

from __future__ import annotations

import re

from sampan._upgrade import beta, modes
from sampan._upgrade.activations import inline_layer_helpers, move_activations
from sampan._upgrade.calls import Calls
from sampan._upgrade.edits import Edits
from sampan._upgrade.graphs import repair_graphs
from sampan._upgrade.helpers import HELPER
from sampan._upgrade.imports import Imports
from sampan._upgrade.methods import translate_methods
from sampan._upgrade.project import Module
from sampan._upgrade.ranks import Ranks
from sampan._upgrade.scalars import Scalars
from sampan._upgrade.sources import check_depth
from sampan._upgrade.syntax import literal
from sampan._upgrade.training import Training


def plan(module: Module, *, inline: bool = True, in_memory: bool = False) -> Edits | None:
    """Work out a module's edits. Return None, at little cost, for one that cannot need any."""
    is_beta = beta.is_beta(module)
    has_leftovers = HELPER in module.source.text and re.search(r"\.(removed|postponed)\(", module.source.text)
    if not (is_beta or has_leftovers or any("fluid" in each.source.text for each in [*module.closure, *module.users])):
        return None
    check_depth(module.tree)
    edits = Edits(module)
    calls, ranks = Calls(edits, inline), Ranks(edits.flow)
    for call in [*module.calls.get("removed", []), *module.calls.get("postponed", [])] if has_leftovers else []:
        edits.report(call, f"{literal(call.args[0]) if call.args else 'this'} has no counterpart", "rewrite it by hand")
    for node, name in module.old_uses.items():
        calls.translate(node, name)
    if is_beta:
        beta.translate_beta(calls)
    if is_beta or modes.is_old(module):
        translate_methods(calls)
        move_activations(edits)
        inline_layer_helpers(edits)
        repair_graphs(edits, ranks)
        Scalars(edits, ranks).repair()
    if modes.is_old(module):
        Training(edits, ranks).repair()
    modes.drop_guards(edits)
    imports = Imports(edits, in_memory)
    imports.remove_old()
    static = modes.starts_static(module) or (is_beta and beta.needs_static(module))
    if static or edits.expressions or edits.statements:
        imports.add_new(static)
    return edits
