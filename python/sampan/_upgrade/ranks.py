"""Which values had shape [1] in 1.x and are now 0-D, and which hold integers."""

from __future__ import annotations

import ast
import enum
import re
from typing import NamedTuple

from sampan._upgrade.catalog import catalog
from sampan._upgrade.flow import Fetched, Flow, Origin
from sampan._upgrade.folding import truth
from sampan._upgrade.inline import Inliner, Site
from sampan._upgrade.scopes import last_name
from sampan._upgrade.syntax import UNKNOWN, argument, literal

_DEEPEST = 30
_SETS_RANK = re.compile(r"layers\.(reshape|concat|stack|unsqueeze|expand.*|shape|flatten|fill_.*|one_hot|fc|embedding)")
_NOT_TENSORS = re.compile(
    r"layers\.([A-Z].*|.*_decay|linear_lr_warmup|.*reader.*|create_array|array_write|split|unstack|topk|argsort|unique.*)"
)
_COMBINES_LOSSES = re.compile(r"layers\.(elementwise_.*|scale|sums?|sqrt|exp|cast)")
COUNTS = {"layers.shape", "layers.argmax", "layers.argmin", "layers.size", "layers.rank", "layers.sequence_mask"}


class Rank(enum.Enum):
    """Whether a value is now 0-D."""

    ZERO = enum.auto()
    MAYBE = enum.auto()
    MORE = enum.auto()


class Value(NamedTuple):
    """A tensor, or an array that came from one."""

    rank: Rank
    is_array: bool = False


class Other(enum.Enum):
    """Anything else."""

    PLAIN = enum.auto()  # a number, a list, None ...
    UNSEEN = enum.auto()


Kinds = set[Value | Other]


class Ranks:
    """Tells the kinds of value that an expression may have."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow
        self._known: dict[Origin, Kinds] = {}
        self._integers: dict[ast.AST, bool] = {}
        self._depth = 0

    def of(self, node: ast.AST | None) -> Kinds:
        """Return the kinds of an expression."""
        return {kind for origin in self.flow.origins(node) for kind in self.of_origin(origin)}

    def is_tensor(self, node: ast.AST) -> bool:
        """Tell whether an expression may give a tensor, as far as can be seen."""
        return any(isinstance(kind, Value) and not kind.is_array for kind in self.of(node))

    def of_origin(self, origin: Origin) -> Kinds:
        """Return the kinds of what one expression makes."""
        if self._depth > _DEEPEST:
            return {Other.UNSEEN}
        if origin not in self._known:
            self._known[origin] = set()  # ends a cycle
            self._depth += 1
            self._known[origin] = self._work_out(origin)
            self._depth -= 1
        return self._known[origin]

    def _work_out(self, origin: Origin) -> Kinds:
        match origin:
            case Fetched(ast.Attribute(variable, "name")):
                return _arrays(self.of(variable))
            case Fetched(variable):
                return _arrays(self.of_origin(variable))
            case _ if self.flow.is_list(origin) or isinstance(origin, ast.Constant):
                return {Other.PLAIN}
            case ast.BinOp(ast.Constant(str())):
                return {Other.PLAIN}
            case ast.BinOp(left, _, right) | ast.Compare(left, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]):
                return {_broadcast(first, second) for first in self.of(left) for second in self.of(right)}
            case ast.AugAssign(value=value):
                return {_broadcast(Other.UNSEEN, kind) for kind in self.of(value)}
            case ast.UnaryOp(operand=value):
                return self.of(value)
            case ast.Subscript(value, index):
                return self._indexed(value, index)
            case ast.Attribute(attr="shape" | "size"):
                return {Other.PLAIN}
            case ast.Attribute(attr="weight" | "bias" | "_mean" | "_variance"):
                return {Value(Rank.MORE)}
            case ast.Call():
                return self._called(origin)
        return {Other.UNSEEN}

    def _indexed(self, value: ast.expr, index: ast.expr) -> Kinds:
        makers = self.flow.makers(value)
        if any(isinstance(part, ast.Slice) for part in ast.walk(index)) or any(map(_NOT_TENSORS.fullmatch, makers)):
            rank = Rank.MORE
        else:
            rank = Rank.ZERO if makers == {"layers.shape"} else Rank.MAYBE
        found: Kinds = set()
        for kind in self.of(value):
            found.add(kind if isinstance(kind, Other) else Other.PLAIN if kind.is_array else Value(rank))
        return {Value(rank)} if makers and found == {Other.UNSEEN} else found

    def _called(self, call: ast.Call) -> Kinds:
        if maker := self.flow.maker(call):
            return self._made(maker, call)
        if layers := self.flow.makers(call.func):
            return {Value(Rank.MAYBE if any("Loss" in layer for layer in layers) else Rank.MORE)}
        meaning = self.flow.project.meaning(call.func)
        match call:
            case ast.Call(_, [ast.List([_])]) if meaning == "numpy.exp":
                return {Value(Rank.MORE, True)}
            case ast.Call(_, [value, *_]) if meaning in ("numpy.array", "numpy.asarray", "numpy.exp", "numpy.sqrt"):
                return {kind._replace(is_array=True) if isinstance(kind, Value) else kind for kind in self.of(value)}
            case ast.Call(ast.Attribute(owner, "numpy")):
                return _arrays(self.of(owner))
            case ast.Call(ast.Attribute(owner, "detach" | "astype" | "copy")) if not meaning:
                return self.of(owner)
            case ast.Call(ast.Name("len" | "int" | "float")):
                return {Other.PLAIN}
        return {Value(Rank.MORE)} if last_name(call.func) in ("create_parameter", "add_parameter") else {Other.UNSEEN}

    def _made(self, maker: str, call: ast.Call) -> Kinds:
        if maker in ("data", "embedding", "one_hot", "dygraph.to_variable") or maker.startswith("nets."):
            return {Value(Rank.MORE)}
        if not maker.startswith("layers.") or _NOT_TENSORS.fullmatch(maker):
            return {Other.UNSEEN}
        rule = catalog().rules.get(maker)
        if rule and rule.scalar:
            inliner = Inliner(Site(self.flow.index.scope))
            names = inliner.arguments(rule, call) or {}
            if names and truth(inliner.evaluate(rule.scalar, names)):
                return {Value(Rank.ZERO)}
            axis = literal(names["dim"]) if "dim" in names else UNKNOWN
            keeps = "keep_dim" in names and literal(names["keep_dim"]) is True
            return {Value(Rank.MORE if keeps or axis in (1, 2, 3, [1], [2], [3]) else Rank.MAYBE)}
        operands = [*call.args, *(each.value for each in call.keywords if each.arg in ("x", "y", "input"))]
        if _SETS_RANK.fullmatch(maker) or not operands:
            return {Value(Rank.MORE)}
        sources = self.flow.origins(operands[0])
        sources = self.flow.items(sources) if maker in ("layers.sum", "layers.sums") else sources
        kinds = {kind for origin in sources for kind in self.of_origin(origin)}
        doubtful: Kinds = {Value(Rank.ZERO), Value(Rank.MAYBE)}
        doubtful |= {Other.UNSEEN} if _COMBINES_LOSSES.fullmatch(maker) else set()
        return {Value(Rank.MAYBE if kinds & doubtful else Rank.MORE)}

    def holds_integers(self, node: ast.AST) -> bool:
        """Tell whether an expression surely gives a tensor of integers."""
        if node not in self._integers and self._depth <= _DEEPEST:
            self._integers[node] = False  # ends a cycle
            self._depth += 1
            self._integers[node] = bool(origins := self.flow.origins(node)) and all(map(self._makes_integers, origins))
            self._depth -= 1
        return self._integers.get(node, False)

    def _makes_integers(self, origin: Origin) -> bool:
        maker = self.flow.maker(origin)
        match origin:
            case ast.Subscript(value) | ast.BinOp(value):
                return self.holds_integers(value)
            case ast.Call(ast.Attribute(owner, "astype"), [dtype]) if not maker:
                return "int" in str(literal(dtype)) and self.is_tensor(owner)
            case ast.Call() if maker.startswith(("layers.reduce_", "layers.reshape", "layers.slice")):
                first = argument(origin, 0, "x" if "reshape" in maker else "input")
                return first is not None and self.holds_integers(first)
            case ast.Call(_, arguments, keywords) if maker.startswith(("layers.", "data")):
                words = {
                    literal(each)
                    for each in [*arguments, *(k.value for k in keywords)]
                    if isinstance(each, ast.Constant)
                }
                is_open = any(keyword.arg == "dtype" for keyword in keywords) or len(arguments) > 2
                return not words.isdisjoint({"int32", "int64"}) or (maker in COUNTS and not is_open)
        return False


def _arrays(kinds: Kinds) -> Kinds:
    return {Value(kind.rank if isinstance(kind, Value) else Rank.MAYBE, True) for kind in kinds or {Other.UNSEEN}}


def _broadcast(first: Value | Other, second: Value | Other) -> Value | Other:
    values = [kind for kind in (first, second) if isinstance(kind, Value)]
    if not values:
        return first if first is second else Other.UNSEEN
    ranks = [value.rank for value in values] + [Rank.MAYBE] * (Other.UNSEEN in (first, second))
    return Value(max(ranks, key=lambda rank: rank.value), all(value.is_array for value in values))
