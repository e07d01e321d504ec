"""Code for 2.0-beta. Some of its names are valid again, so a file counts as such only if one of them is not."""

from __future__ import annotations

import ast
import re

from sampan._check.lookup import exists
from sampan._upgrade.calls import Calls
from sampan._upgrade.catalog import catalog, in_fluid
from sampan._upgrade.edits import Edits
from sampan._upgrade.inline import parameters_of
from sampan._upgrade.project import Module
from sampan._upgrade.syntax import UNKNOWN, constant, expression, literal

# Whatever shows that a file is for 2.0-beta has one of these in it.
TRACES = re.compile(
    r"[123]d\b|LR\b|LrWarmup|Plateau|reduce_a|elementwise_|StaticLayer|SaveLoad|io\.(save|load)|_pad\b|_indices|swish|_stats"
)
_KEYWORDS = {"count_include_pad": "exclusive", "return_indices": "return_mask", "track_running_stats": ""}
_HAS_KEYWORDS = re.compile(r"paddle\.nn\.(functional\.\w+_pool|(Adaptive)?(Max|Avg)Pool|(Sync)?BatchNorm|InstanceNorm)")


def is_beta(module: Module) -> bool:
    """Tell whether a module has a name or a keyword that only 2.0-beta knew."""
    if "paddle" not in module.source.text or not TRACES.search(module.source.text):
        return False
    for node, path in module.uses.items():
        keywords = {each.arg for each in getattr(module.project.index.parent[node], "keywords", [])}
        if path in catalog() and not exists(path):
            return True
        if path == "paddle.nn.functional.swish" and "beta" in keywords:
            return True
        if _HAS_KEYWORDS.match(path) and not keywords.isdisjoint(_KEYWORDS):
            return True
    return False


def translate_beta(calls: Calls) -> None:
    """Apply the renames of 2.0 to a module."""
    edits = calls.edits
    for node, path in edits.module.uses.items():
        if not in_fluid(path) and path in catalog():
            calls.translate(node, path)
        if not isinstance(call := edits.index.parent[node], ast.Call) or call.func is not node:
            continue
        if _HAS_KEYWORDS.match(path):
            _keywords(edits, call, path)
        elif path == "paddle.save" and ".pd" not in ast.unparse(call):
            edits.replace(node, "legacy.save_dygraph")
        elif path == "paddle.load" and isinstance(getattr(edits.index.parent[call], "targets", [call])[0], ast.Tuple):
            edits.replace(node, "legacy.load_dygraph")
        elif path in ("paddle.jit.save", "paddle.jit.load"):
            edits.report(call, "the path was a folder, and is now a prefix of files", "check what else reads them")
        elif path == "paddle.nn.functional.swish" and (
            call.args[1:] or any(each.arg == "beta" for each in call.keywords)
        ):
            calls.apply(catalog().definitions["swish_with_beta"], "swish", call, call)


def needs_static(module: Module) -> bool:
    """Tell whether a script for 2.0-beta counted on starting in static mode."""
    paths = set(module.uses.values())
    return module.is_script and "paddle.static.Executor" in paths and "paddle.enable_static" not in paths


def _keywords(edits: Edits, call: ast.Call, path: str) -> None:
    """Rename or drop the keywords of a call, after naming the positional arguments from the first of them on."""
    new_path = catalog().renames.get(path, path)
    names = [parameter.name for parameter in parameters_of(new_path)]
    if "Norm" in path:
        names.insert(5 if "Instance" in path else 6, "track_running_stats")
    names = [next((old for old, new in _KEYWORDS.items() if new == name), name) for name in names]
    first = next((at for at, name in enumerate(names) if name in _KEYWORDS), len(call.args))
    given = [*map(ast.keyword, names[first:], call.args[first:]), *call.keywords]
    keywords = []
    for keyword in given:
        value = literal(keyword.value)
        if keyword.arg == "count_include_pad":
            negated = expression("not it", it=keyword.value) if value is UNKNOWN else constant(not value)
            keywords.append(ast.keyword("exclusive", negated))
        elif keyword.arg != "track_running_stats":
            keywords.append(ast.keyword(_KEYWORDS.get(keyword.arg or "", keyword.arg), keyword.value))
        elif value is not True:
            edits.report(
                call, "`track_running_stats` is gone", "check that this layer does what is wanted in eval mode"
            )
    is_old_average = "count_include_pad" in names and not path.endswith("D")
    if is_old_average and all(keyword.arg != "exclusive" for keyword in keywords):
        keywords.append(ast.keyword("exclusive", constant(False)))
    if [keyword.arg for keyword in keywords] != [keyword.arg for keyword in call.keywords]:
        edits.expressions[call] = ast.Call(call.func, call.args[:first], keywords)
