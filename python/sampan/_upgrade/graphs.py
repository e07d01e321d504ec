"""What static programs did with their variables, and no longer can."""

from __future__ import annotations

import ast

from sampan._upgrade.edits import Edits
from sampan._upgrade.flow import Origin
from sampan._upgrade.methods import calls_of, kinds_of
from sampan._upgrade.modes import any_uses, mode_of
from sampan._upgrade.ranks import Other, Ranks
from sampan._upgrade.scopes import last_name
from sampan._upgrade.syntax import argument, expression, statement
from sampan._upgrade.training import has_schedule

_NAMED = {"data", "layers.data", "layers.create_parameter", "layers.create_global_var", "layers.auc"}
_NEED_THE_HELPER = {
    "io.DataLoader.from_generator",
    "io.PyReader",
    "layers.py_reader",
    "layers.create_global_var",
    "layers.data",
}


def repair_graphs(edits: Edits, ranks: Ranks) -> None:
    """Go through a module."""
    dynamic = mode_of(edits.module)
    for node in edits.module.nodes:
        match node:
            case ast.Assign([ast.Attribute(ast.Call(function), "random_seed")]) if edits.project.old_name(function):
                _seed(edits, node)
            case ast.With([ast.withitem(ast.Call(ast.Attribute(rnn, "step"), []), None)], body):
                if any_uses([edits.module], {"layers.StaticRNN"}):
                    loop = ast.For(ast.Name("_", ast.Store()), expression("rnn.steps()", rnn=rnn), body, [])
                    edits.substitute(node, [loop])
            case ast.Assign([ast.Attribute(variable, "persistable")], ast.Constant(True)):
                if edits.flow.makers(variable).isdisjoint({"layers.create_global_var", "layers.create_tensor"}):
                    edits.substitute(node, [])  # it only kept a result from being freed before it was fetched
            case _ if dynamic:
                pass
            case ast.Attribute(block, "vars", ast.Load()) if "Block" in kinds_of(edits.flow, block):
                edits.replace(node, "legacy.variables_of(block)", block=block)
            case ast.Attribute(_, "name", ast.Load()):
                _drop_name(edits, ranks, node)
            case ast.If(test) | ast.IfExp(test) | ast.Assert(test):
                _test_for_none(edits, ranks, test, dynamic)
    for call, _ in [] if dynamic else calls_of(edits.flow, "run"):
        for origin in edits.flow.items(edits.flow.origins(fetches)) if (fetches := edits.flow.fetch_list(call)) else []:
            if isinstance(origin, ast.Attribute) and origin.attr == "name" and origin in edits.written:
                edits.expressions[origin] = origin.value
    if _needs_no_helper(edits):
        for node, name in edits.module.old_uses.items():
            if name == "Executor":
                edits.expressions[node] = expression("paddle.static.Executor")


def _seed(edits: Edits, assignment: ast.Assign) -> None:
    block = edits.index.block(assignment)
    before = block[block.index(assignment) - 1]
    is_repeated = before in edits.statements and ast.dump(getattr(before, "value", before)) == ast.dump(
        assignment.value
    )
    edits.substitute(assignment, [] if is_repeated else [statement("paddle.seed(seed)", seed=assignment.value)])


def _drop_name(edits: Edits, ranks: Ranks, node: ast.Attribute) -> None:
    """The result of an op has no name, so whatever was fetched by that is fetched by the result itself."""
    if not ranks.is_tensor(node.value) or not edits.flow.makers(node.value).isdisjoint(_NAMED):
        return
    parent = edits.index.parent[node]
    call = edits.index.parent[parent] if isinstance(parent, ast.keyword) else parent
    if isinstance(parent, (ast.List, ast.Tuple, ast.Dict, ast.ListComp, ast.DictComp, ast.Assign, ast.Return)) or (
        isinstance(call, ast.Call) and last_name(call.func) in ("append", "with_data_parallel", "ParallelExecutor")
    ):
        edits.expressions[node] = node.value
    else:
        edits.report(node, "the result of an op no longer has a name", "use the variable, or a name of your own")


def _test_for_none(edits: Edits, ranks: Ranks, test: ast.expr, dynamic: bool | None) -> None:
    """A graph's variable was always true, and now refuses to say."""
    match test:
        case ast.BoolOp(_, values):
            for value in values:
                _test_for_none(edits, ranks, value, dynamic)
        case ast.UnaryOp(ast.Not(), value) if _is_variable_or_none(edits, ranks, value, dynamic):
            edits.expressions[test] = expression("value is None", value=value)
        case ast.UnaryOp(ast.Not(), value):
            _test_for_none(edits, ranks, value, dynamic)
        case _ if _is_variable_or_none(edits, ranks, test, dynamic):
            edits.replace(test, "it is not None")
        case ast.Name() | ast.Attribute() if ranks.is_tensor(test) or _is_used_as_tensor(edits, ranks, test):
            edits.replace(test, "legacy.is_true(it)")


def _is_variable_or_none(edits: Edits, ranks: Ranks, node: ast.expr, dynamic: bool | None) -> bool:
    if not isinstance(node, (ast.Name, ast.Attribute, ast.Subscript)) or not ranks.is_tensor(node):
        return False
    origins = edits.flow.origins(node)
    constants = [origin.value for origin in origins if isinstance(origin, ast.Constant)]
    is_clear = all(value is None for value in constants) and not any(map(edits.flow.is_list, origins))
    return is_clear and (dynamic is False or bool(constants))


def _is_used_as_tensor(edits: Edits, ranks: Ranks, name: ast.expr) -> bool:
    """Tell whether a value from out of sight is added to something, or is an op's input, where a graph is built."""
    nodes = list(ast.walk(edits.index.scope[name].node))
    if Other.UNSEEN not in ranks.of(name) or not any(node in edits.module.old_uses for node in nodes):
        return False
    operands: list[ast.expr | None] = []
    for node in nodes:
        match node:
            case ast.BinOp(left, ast.Add(), right) | ast.AugAssign(left, ast.Add(), right):
                operands += [left, right] if ranks.is_tensor(left) or ranks.is_tensor(right) else []
            case ast.Call(function) if (maker := edits.project.old_name(function)).startswith("layers."):
                operands += [argument(node, 0, "x"), argument(node, 0, "input")]
                operands += [argument(node, 1, "y")] if "elementwise" in maker else []
    return any(operand and ast.unparse(operand) == ast.unparse(name) for operand in operands)


def _needs_no_helper(edits: Edits) -> bool:
    """Tell whether Paddle's own executor does all that a program asks. That shows only if it is all in one file."""
    module, flow = edits.module, edits.flow
    if (
        len(module.related) > 1
        or "clone" in module.calls
        or has_schedule(module)
        or any_uses([module], _NEED_THE_HELPER)
    ):
        return False
    fetched = [flow.items(flow.origins(each)) for call, _ in calls_of(flow, "run") if (each := flow.fetch_list(call))]
    inputs = [edits.index.parent[node] for node, name in module.old_uses.items() if name == "data"]
    names = (node for node in module.nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    used = {origin for name in names for origin in flow.origins(name)}
    return all(each in used for each in inputs) and all(_is_plain_fetch(edits, one) for each in fetched for one in each)


def _is_plain_fetch(edits: Edits, origin: Origin) -> bool:
    return origin in edits.expressions or isinstance(origin, ast.BinOp) or bool(edits.flow.maker(origin))
