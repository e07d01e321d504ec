"""What 1.x did by itself while training: it stepped schedules, overwrote gradients, and switched the whole process."""

from __future__ import annotations

import ast
import re

from sampan._upgrade.catalog import catalog
from sampan._upgrade.edits import Edits
from sampan._upgrade.flow import Origin
from sampan._upgrade.methods import calls_of
from sampan._upgrade.modes import any_uses, follows_process, mode_of, mode_switches
from sampan._upgrade.project import Module
from sampan._upgrade.ranks import Ranks
from sampan._upgrade.scopes import LOOPS, last_name, start
from sampan._upgrade.syntax import argument, bind, expression, is_plain, literal, statement

_BY_UPDATE = re.compile(
    r"layers\.(\w+_decay|linear_lr_warmup)|dygraph\.(?!Step|MultiStep|Lambda)(\w+Decay|LinearLrWarmup)"
)
_UNLIKE_DENSE = {f"optimizer.{name}{end}" for name in ("Adam", "Momentum", "RMSProp") for end in ("", "Optimizer")}
_VARIABLE_RATES = {"layers.create_global_var", "layers._decay_step_counter", "layers.autoincreased_step_counter"}


def has_schedule(module: Module) -> bool:
    """Tell whether a module's program has a schedule that moved on with each update."""
    return any(_BY_UPDATE.fullmatch(name) for other in module.related for name in other.old_names)


class Training:
    """Adds the statements that a training loop now needs."""

    def __init__(self, edits: Edits, ranks: Ranks) -> None:
        self.edits, self.module, self.flow, self.index, self.ranks = edits, edits.module, edits.flow, edits.index, ranks
        self.dynamic = mode_of(self.module)
        self.updates = calls_of(self.flow, "minimize")
        self.backwards = [call for call, _ in calls_of(self.flow, "backward") if self._is_statement(call)]
        self.backwards = [] if self.dynamic is False else self.backwards
        self._hoisted: dict[ast.AST, str] = {}

    def repair(self) -> None:
        """Go through a module."""
        variable_rates = not self.dynamic and any_uses(self.module.related, _VARIABLE_RATES)
        for node, name in self.module.old_uses.items():
            call = self.index.parent[node]
            if isinstance(call, ast.Call) and call.func is node:
                if name.startswith("optimizer."):
                    self._constructor(call, name, variable_rates)
                elif name in ("embedding", "layers.embedding"):
                    self._sparse_table(call)
                elif name == "dygraph.to_variable":
                    self._shared_array(call)
        if has_schedule(self.module):
            self._scale_schedules()
        for call, optimizer in self.updates:
            beside_backward = any(self._stretch(each) is self._stretch(call) for each in self.backwards)
            is_dynamic = bool(self.dynamic or beside_backward)
            if is_dynamic or (self.dynamic is None and any("backward" in each.calls for each in self.module.related)):
                self._step(call, optimizer, is_dynamic)
            if is_dynamic:
                continue
            if self._is_outside_guard(call):
                helper = expression("legacy.minimize_in_own_program")
                self.edits.expressions[call] = ast.Call(helper, [optimizer, *call.args], call.keywords)
            elif variable_rates or any_uses(self.module.related, {"clip.set_gradient_clip"}):
                self.edits.replace(optimizer, "legacy.prepared(it)")
        for call in self.backwards:
            self._clear_before(call)
        self._switches()

    def _is_statement(self, call: ast.Call) -> bool:
        return isinstance(self.index.parent[call], ast.Expr)

    def _is_outside_guard(self, update: ast.Call) -> bool:
        """Tell whether a loss was made under a `program_guard` that its `minimize` is not under."""
        loss = argument(update, 0, "loss")
        bindings = self.edits.project.bindings(loss) if isinstance(loss, ast.Name) else []
        places = [*bindings, *(each for each in self.flow.origins(loss) if isinstance(each, ast.AST))]
        guards = {
            node
            for place in places
            for node in self.index.ancestors(place)
            for item in getattr(node, "items", [])
            if self.flow.maker(item.context_expr) == "program_guard"
        }
        return bool(guards) and guards.isdisjoint(self.index.ancestors(update))

    def _constructor(self, call: ast.Call, name: str, variable_rates: bool) -> None:
        rule = catalog().rules.get(name)
        given = bind(rule.node.args, call) if rule and isinstance(rule.node, ast.FunctionDef) else None
        if given is not None and self.dynamic and "parameter_list" not in given:
            self._supply_parameters(call)
        if variable_rates and (rate := argument(call, 0, "learning_rate")) and self.ranks.is_tensor(rate):
            self.edits.replace(rate, "legacy.as_rate(it)")

    def _supply_parameters(self, call: ast.Call) -> None:
        """An optimizer of 1.6 found its parameters by itself. Give it those of the one model that was made before."""
        bindings = [each for some in self.index.scope[call].bindings.values() for each in some]
        models = [
            each
            for each in bindings
            if isinstance(each, ast.Name) and any(map(self._is_model, self.flow.origins(each)))
        ]
        match models, self.edits.expressions.get(call):
            case [model], ast.Call() as new if start(model) < start(call):
                new.keywords.append(ast.keyword("parameters", expression(f"{model.id}.parameters()")))
            case _:
                self.edits.report(call, "in dynamic mode an optimizer needs its parameters", "pass `parameters=`")

    def _is_model(self, origin: Origin) -> bool:
        bases = (
            base for kind in self.flow.classes_of(origin) for each in self.flow.lineage(kind) for base in each.bases
        )
        return "dygraph.Layer" in map(self.edits.project.old_name, bases)

    def _sparse_table(self, call: ast.Call) -> None:
        sparse = argument(call, 2, "is_sparse")
        is_sparse = sparse and any(
            literal(each) is True for each in self.flow.origins(sparse) if isinstance(each, ast.AST)
        )
        if is_sparse and any_uses(self.module.related, _UNLIKE_DENSE):
            reason = (
                "this table's gradient is now dense, and 1.x's Adam, Momentum and RMSProp treated sparse ones apart"
            )
            self.edits.report(call, reason, "expect training to differ a little")

    def _shared_array(self, call: ast.Call) -> None:
        array = argument(call, 0, "value")
        if not isinstance(array, ast.Name) or not isinstance(self.index.parent[call], ast.Assign):
            return
        loop = next((each for each in self.index.ancestors(call) if isinstance(each, LOOPS)), None)
        for node in ast.walk(self.index.scope[call].node):
            match node:
                case ast.Subscript(ast.Name(array.id) as written, _, ast.Store()) if start(node) > start(call):
                    is_same = self.edits.project.bindings(written) == self.edits.project.bindings(array)
                    if is_same and loop not in list(self.index.ancestors(node)):
                        reason = f"the tensor of line {call.lineno} no longer shares memory with this array"
                        self.edits.report(node, reason, "write to the tensor too")

    # Schedules

    def _counts_updates(self, origin: Origin) -> bool:
        if isinstance(origin, ast.BinOp):
            return any(map(_BY_UPDATE.fullmatch, self.flow.makers(origin.left) | self.flow.makers(origin.right)))
        bases = (
            base for kind in self.flow.classes_of(origin) for each in self.flow.lineage(kind) for base in each.bases
        )
        return any(map(_BY_UPDATE.fullmatch, [self.flow.maker(origin), *map(self.edits.project.old_name, bases)]))

    def _scale_schedules(self) -> None:
        """In a static graph a schedule was a tensor, and programs multiplied it."""
        for node in self.module.nodes:
            if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
                for schedule, factor in [(node.left, node.right), (node.right, node.left)]:
                    if any(_BY_UPDATE.fullmatch(maker) for maker in self.flow.makers(schedule)):
                        scaled = expression("legacy.scaled(schedule, factor)", schedule=schedule, factor=factor)
                        self.edits.expressions[node] = scaled

    def _step(self, call: ast.Call, optimizer: ast.expr, is_dynamic: bool) -> None:
        if not has_schedule(self.module):
            return
        origins = self.flow.origins(optimizer)
        made = [
            each for each in origins if isinstance(each, ast.Call) and self.flow.maker(each).startswith("optimizer.")
        ]
        rates = [rate for each in made if (rate := argument(each, 0, "learning_rate"))]
        sources = [origin for rate in rates for origin in self.flow.origins(rate)]
        if len(made) == len(origins) and all(
            isinstance(each, ast.Constant) or self._by_epoch(each) for each in sources
        ):
            return
        place = self.index.statement(call)
        if not isinstance(place, (ast.Expr, ast.Assign)) or not is_plain(optimizer):
            if is_dynamic:
                self.edits.report(call, "a schedule no longer moves on by itself", "call its step() after this update")
        elif (
            is_dynamic
            and len(origins) == len(rates) == 1
            and all(map(self._counts_updates, sources))
            and self._is_near(rates[0], call)
        ):
            self.edits.insert(place, after=[statement(f"{self._name_of(rates[0])}.step()")])
        else:
            self.edits.insert(place, after=[statement(f"legacy.step_schedule({ast.unparse(optimizer)})")])

    def _by_epoch(self, origin: Origin) -> bool:
        return self.flow.maker(origin).startswith("dygraph.") and not self._counts_updates(origin)

    def _is_near(self, rate: ast.expr, call: ast.Call) -> bool:
        """Tell whether a schedule has a name at an update, or can be given one."""
        scope = self.index.scope[rate]
        if scope is not self.index.scope[call] or any("current_step_lr" in each.calls for each in self.module.related):
            return False
        if isinstance(rate, ast.Name):
            return all(start(binding) < start(rate) for binding in scope.bindings.get(rate.id, []))
        constructor = next(each for each in list(self.index.ancestors(rate))[1:] if isinstance(each, ast.Call))
        return isinstance(rate, ast.Call) and isinstance(self.index.parent[constructor], ast.Assign)

    def _name_of(self, rate: ast.expr) -> str:
        if isinstance(rate, ast.Call) and rate not in self._hoisted:
            taken = {*re.findall(r"\w+", self.module.source.text), *self._hoisted.values()}
            names = ["scheduler", "lr_scheduler", *(f"scheduler_{count}" for count in range(2, len(taken) + 3))]
            name = self._hoisted[rate] = next(name for name in names if name not in taken)
            value = self.edits.expressions.get(rate) or ast.Call(rate.func, rate.args, rate.keywords)
            self.edits.insert(self.index.statement(rate), before=[statement(f"{name} = value", value=value)])
            self.edits.expressions[rate] = expression(name)
        return self._hoisted.get(rate) or last_name(rate)

    # Gradients

    def _clear_before(self, backward: ast.Call) -> None:
        """`backward` overwrote gradients, and now adds to them. One loss that is cleared after each update is safe."""
        everywhere = [each for module in self.module.related for each in module.calls.get("backward", [])]
        place, scope = self.index.statement(backward), self.index.scope[backward]
        clears = [each for module in self.module.related for each in module.calls.get("clear_gradients", [])]
        own = [each for each in clears if self.index.scope[each] is scope]
        optimizers = {ast.unparse(optimizer) for _, optimizer in self.updates}
        is_alone = sum(self.index.scope[each] is scope for each in everywhere) == 1 and len(optimizers) <= 1
        if is_alone and own:
            return
        later = [
            (call, owner)
            for call, owner in self.updates
            if self.index.scope[call] is scope and start(call) > start(place)
        ]
        optimizer = min(later, key=lambda update: start(update[0]))[1] if later else None
        if optimizer and is_plain(optimizer) and not self._is_made_after(optimizer, place):
            self.edits.insert(place, before=[statement(f"{ast.unparse(optimizer)}.clear_grad()")])
        elif not clears and any(isinstance(each, LOOPS) for each in self.index.ancestors(backward)):
            self.edits.report(backward, "backward() now adds to the gradients that are there", "clear them first")

    def _is_made_after(self, optimizer: ast.expr, place: ast.stmt) -> bool:
        bindings = self.edits.project.bindings(optimizer) if isinstance(optimizer, ast.Name) else []
        return any(
            self.index.scope[each] is self.index.scope[place] and start(each) > start(place) for each in bindings
        )

    # train() and eval()

    def _stretch(self, node: ast.AST) -> ast.AST:
        """Return the function or the `with` block, which may be a guard, that holds a node."""
        return next(
            each for each in self.index.ancestors(node) if isinstance(each, ast.With) or each in self.index.inner
        )

    def _switches(self) -> None:
        if self.dynamic is False:
            return
        calls = sorted([*mode_switches(self.module, "eval"), *mode_switches(self.module, "train")], key=start)
        for call in calls if calls and follows_process(self.module) else []:
            if self._is_statement(call):
                switch = statement(f"legacy.Process.training = {last_name(call.func) == 'train'}")
                self.edits.insert(self.index.statement(call), after=[switch])
        for backward in self.backwards:
            near = [call for call in calls if self._stretch(call) is self._stretch(backward)]
            before = [call for call in near if start(call) < start(backward)]
            if before and last_name(before[-1].func) == "eval":
                reason = "after eval() on any Layer, 1.x recorded no gradients, and all Layers were in eval mode"
                self.edits.report(backward, reason, "check which Layers should be training here")
