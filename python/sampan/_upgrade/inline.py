"""Specialises a rule for the arguments of one call, in the hope that a single expression remains."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass

import sampan
from sampan._upgrade.catalog import Definition, catalog, is_mark
from sampan._upgrade.folding import folded, items, sequence, truth
from sampan._upgrade.scopes import COMPREHENSIONS, children, start
from sampan._upgrade.syntax import UNKNOWN, bind, constant, defaults, is_plain, literal, mapped

# Parameters that never change a result.
HARMLESS = {"name", "use_cudnn", "force_cpu", "inplace", "use_mkldnn"}

_PACKAGES = {"paddle": "", "nn": ".nn", "F": ".nn.functional"}
_MOST = 4  # calls in a result, and arguments in its call of a helper
_Names = dict[str, ast.expr]


class Unsupported(Exception):
    """A call has no counterpart. The arguments are the reason and the advice."""


@dataclass
class Site:
    """What is known about the place of a call."""

    written: Container[ast.AST]  # the user's own nodes
    dynamic: bool | None = None
    is_object: Callable[[ast.expr], bool] = lambda node: False
    is_taken: Callable[[str], bool] = lambda name: False


class Inliner:
    """Runs rules on syntax. `notes` gathers the reason and the advice of each `report` on the way."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.notes: list[tuple[str, str]] = []
        self._stuck = self._doubtful = False
        self._running: list[Definition] = []
        self._named: set[ast.expr] = set()  # the arguments that the user gave by keyword

    def inline(self, rule: Definition, call: ast.Call) -> ast.expr | None:
        """Return the expression that does what the rule does for this call, or None if there is none."""
        if isinstance(rule.node, ast.ClassDef):
            self.notes += [(literal(call.args[0]), literal(call.args[1])) for call in _reports_in(rule.node)]
        if not isinstance(rule.node, ast.FunctionDef) or rule in self._running:
            return None
        if (names := self.arguments(rule, call)) is None:
            return None
        self._named |= {keyword.value for keyword in call.keywords if keyword in self.site.written}
        outer = self._stuck, self._doubtful
        self._stuck = not all(map(is_mark, rule.node.decorator_list))
        self._running.append(rule)
        result = self._run(rule.node.body, names)
        self._running.pop()
        stuck, (self._stuck, self._doubtful) = self._stuck, outer
        if stuck or result is None:
            return None
        for part in list(self._walk(result)):
            if isinstance(part, ast.Call) and part not in self.site.written:
                self._follow_users_style(part)
        return result if self._keeps_effects(result, call) and self._reads_well(result) else None

    def arguments(self, rule: Definition, call: ast.Call) -> _Names | None:
        """Return the value of each of a rule's parameters, if the call shows them."""
        assert isinstance(rule.node, ast.FunctionDef)
        if (given := bind(rule.node.args, call)) is None:
            return None
        names = {name: self.evaluate(value, {}) for name, value in defaults(rule.node.args).items()} | given
        return names if all(parameter.arg in names for parameter in rule.node.args.args) else None

    def _run(self, statements: list[ast.stmt], names: _Names) -> ast.expr | None:
        for statement in statements:
            match statement:
                case ast.Return(value):
                    return self.evaluate(value or constant(None), names)
                case ast.Expr(ast.Constant()) | ast.Delete() | ast.Pass():
                    pass
                case ast.Expr(ast.Call(ast.Name("report"), [reason, advice])):
                    self.notes.append((literal(reason), literal(advice)))
                case ast.Expr(ast.Call(ast.Name("unsupported"), [reason, advice])) if not self._doubtful:
                    raise Unsupported(literal(reason), literal(advice))
                case ast.Assign([target], value):
                    self._assign(target, self.evaluate(value, names), names)
                case ast.AugAssign(ast.Name(name) as target, operator, value):
                    self._assign(target, self.evaluate(ast.BinOp(ast.Name(name), operator, value), names), names)
                case ast.If():
                    if (result := self._branch(statement, names)) is not None:
                        return result
                case _:
                    self._stuck = True
                    _forget(statement, names)
        return None

    def _branch(self, choice: ast.If, names: _Names) -> ast.expr | None:
        if (taken := truth(self.evaluate(choice.test, names))) is not None:
            return self._run(choice.body if taken else choice.orelse, names)
        if not only_reports(choice):
            self._stuck = self._doubtful = True
        for block in (choice.body, choice.orelse):  # for their reports
            self._run(block, dict(names))
        _forget(choice, names)
        return None

    def _assign(self, target: ast.expr, value: ast.expr, names: _Names) -> None:
        targets, values = items(target), items(value)
        if isinstance(target, ast.Name):
            names[target.id] = value
        elif targets is not None and values is not None and len(targets) == len(values):
            for each, part in zip(targets, values, strict=True):
                self._assign(each, part, names)
        else:
            self._stuck = True
            _forget(target, names)

    def evaluate(self, node: ast.expr, names: _Names) -> ast.expr:
        """Put values in the place of a rule's names, and simplify."""
        match node:
            case ast.Constant(value):
                return ast.Constant(value)
            case ast.Name(name, ast.Store()):
                return ast.Name(name, ast.Store())
            case ast.Name(name) if name in names:
                return names[name]
            case ast.Name(name) if name in catalog().definitions:
                return ast.Attribute(ast.Name("legacy", ast.Load()), name, ast.Load())
            case ast.Name(name):
                return ast.Name(name, ast.Load())
            case ast.IfExp(test, yes, no):
                taken = truth(self.evaluate(test, names))
                self._stuck |= taken is None
                return ast.Name("?") if taken is None else self.evaluate(yes if taken else no, names)
            case ast.Call(ast.Attribute(ast.Name("paddle"), "in_dynamic_mode")) if self.site.dynamic is not None:
                return constant(self.site.dynamic)
            case ast.Call(ast.Name("surely"), [test]):
                return constant(truth(self.evaluate(test, names)) is True)
            case ast.Lambda() | ast.ListComp() | ast.GeneratorExp() | ast.DictComp() | ast.SetComp():
                return self._scope(node, names)
            case ast.JoinedStr() | ast.NamedExpr() | ast.Yield():
                self._stuck = True
        new = folded(self._parts(node, names), self.site.is_object)
        return self._call(new) if isinstance(new, ast.Call) and new not in self.site.written else new

    def _parts(self, node: ast.AST, names: _Names) -> ast.expr:
        return mapped(  # type: ignore[return-value]
            node,
            lambda child: self.evaluate(child, names) if isinstance(child, ast.expr) else self._parts(child, names),
        )

    def _scope(self, node: ast.expr, names: _Names) -> ast.expr:
        match node:
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]) if not loop.ifs:
                if (values := sequence(self.evaluate(loop.iter, names))) is not None:
                    rounds = [dict(names) for _ in values]
                    for inner, value in zip(rounds, values, strict=True):
                        self._assign(loop.target, value, inner)
                    return ast.List([self.evaluate(item, inner) for inner in rounds], ast.Load())
        own = {getattr(part, "arg", None) or part.id for part in ast.walk(node) if _binds(part)}  # type: ignore[attr-defined]
        new = self._parts(node, names | {name: ast.Name(name, ast.Load()) for name in own})
        for part in self._written_in(new):
            # The user's names must not be captured, nor read later or more often than they were.
            is_source = isinstance(new, COMPREHENSIONS) and part in ast.walk(new.generators[0].iter)
            captured = any(isinstance(name, ast.Name) and name.id in own for name in ast.walk(part))
            repeatable = literal(part) is not UNKNOWN if isinstance(new, ast.Lambda) else is_plain(part)
            self._stuck |= not is_source and (captured or not repeatable)
        return new

    def _call(self, call: ast.Call) -> ast.expr:
        match call.func:
            case ast.Attribute(ast.Name("legacy"), name) if call.func not in self.site.written:
                rule = catalog().definitions[name]
                if (inlined := self.inline(rule, call)) is not None:
                    return inlined
                own = defaults(rule.node.args) if isinstance(rule.node, ast.FunctionDef) else {}
                usual = {parameter: literal(value) for parameter, value in own.items()}
            case ast.Attribute(owner, "minimize") if any(self._written_in(owner)):
                usual = dict.fromkeys(["startup_program", "parameters", "no_grad_set"])
            case _:
                usual = {parameter.name: parameter.default for parameter in self._parameters(call)}
        call.keywords = [
            each for each in call.keywords if not self._is_usual(each.value, usual.get(each.arg or "", ...))
        ]
        return call

    def _is_usual(self, node: ast.expr, default: object) -> bool:
        value = literal(node)
        alike = type(value) is type(default) or {type(value), type(default)} == {int, float}
        return value is not UNKNOWN and alike and value == default and (value is None or node not in self._named)

    def _parameters(self, call: ast.Call) -> list[inspect.Parameter]:
        return [] if any(self._written_in(call.func)) else parameters_of(ast.unparse(call.func))

    def _follow_users_style(self, result: ast.Call) -> None:
        """Name the arguments of a class that the user named, and keep the user's order."""
        parameters = self._parameters(result) if getattr(result.func, "attr", "x")[0].isupper() else []
        while result.args and result.args[-1] in self._named and len(result.args) <= len(parameters):
            if (parameter := parameters[len(result.args) - 1]).kind is not inspect.Parameter.POSITIONAL_OR_KEYWORD:
                break
            result.keywords.insert(0, ast.keyword(parameter.name, result.args.pop()))
        result.keywords.sort(key=lambda each: min(map(start, self._written_in(each)), default=(1 << 30, 0)))

    def _reads_well(self, result: ast.expr) -> bool:
        """One call of the rule's own helper is better than a long expression, or a long call of another helper."""
        parts = Counter(self._walk(result))
        own = [part for part in parts if part not in self.site.written]
        calls = [part for part in own if isinstance(part, ast.Call)]
        if len(calls) > _MOST or any(isinstance(part, COMPREHENSIONS) for part in own):
            return False
        if any(count > 2 and isinstance(part, ast.BinOp) for part, count in parts.items()):
            return False
        return all(len(call.args + call.keywords) <= _MOST for call in calls if _is_helper(call.func))

    def _keeps_effects(self, result: ast.expr, call: ast.Call) -> bool:
        """Tell whether what was computed once still is, in the same order, and whether builtins are within reach."""
        parts = list(self._walk(result))
        if any(
            count > 1 and isinstance(part, ast.expr) and not is_plain(part) for part, count in Counter(parts).items()
        ):
            return False
        own = (part.id for part in parts if isinstance(part, ast.Name) and part not in self.site.written)
        if any(hasattr(builtins, name) and self.site.is_taken(name) for name in own):
            return False
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        before = [part for each in given for part in self._written_in(each) if _has_effects(part)]
        return [part for part in parts if part in before] == [part for part in before if part in parts]

    def _walk(self, node: ast.AST) -> Iterator[ast.AST]:
        yield node
        for child in [] if node in self.site.written and not isinstance(node, ast.keyword) else children(node):
            yield from self._walk(child)

    def _written_in(self, node: ast.AST) -> Iterator[ast.expr]:
        """Yield the user's expressions that a new tree holds."""
        return (part for part in self._walk(node) if part in self.site.written and isinstance(part, ast.expr))


def only_reports(statement: ast.stmt) -> bool:
    """Tell whether a statement of a rule does nothing but report."""
    match statement:
        case ast.If(_, body, other):
            return all(map(only_reports, [*body, *other]))
        case ast.Expr(ast.Call(ast.Name("report"))):
            return True
    return False


def _is_helper(function: ast.expr) -> bool:
    return isinstance(function, ast.Attribute) and getattr(function.value, "id", "") == "legacy"


def _reports_in(node: ast.AST) -> list[ast.Call]:
    return [each for each in ast.walk(node) if isinstance(each, ast.Call) and getattr(each.func, "id", "") == "report"]


def ignored(rule: Definition, call: ast.Call) -> list[str]:
    """Return the parameters that a call sets and its rule takes no notice of."""
    if not isinstance(rule.node, ast.FunctionDef):
        return []
    usual = {name: literal(value) for name, value in defaults(rule.node.args).items()}
    given = bind(rule.node.args, call) or {each.arg: each.value for each in call.keywords if each.arg in usual}
    changed = [name for name, value in given.items() if literal(value) is UNKNOWN or literal(value) != usual.get(name)]
    return [name for name in changed if name not in _mentioned(rule)]


@functools.cache
def _mentioned(rule: Definition) -> set[str]:
    return HARMLESS | {node.id for node in ast.walk(rule.node) if isinstance(node, ast.Name)}


def _has_effects(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Call) and not is_plain(part) for part in ast.walk(node))


def _binds(node: ast.AST) -> bool:
    return isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))


def _forget(node: ast.AST, names: _Names) -> None:
    for part in ast.walk(node):
        if isinstance(part, ast.Name) and _binds(part):
            names[part.id] = ast.Name("?")


@functools.cache
def parameters_of(path: str) -> list[inspect.Parameter]:
    """Return the parameters of one of Paddle 3.3's functions, which are Sampan's."""
    package, _, rest = path.partition(".")
    try:
        function = functools.reduce(getattr, f"{_PACKAGES[package]}.{rest}".split(".")[1:], sampan)
        return list(inspect.signature(function).parameters.values())  # type: ignore[arg-type]
    except (AttributeError, KeyError, TypeError, ValueError):
        return []
