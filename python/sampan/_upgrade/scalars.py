"""Repairs the uses of results that had shape [1] and are now 0-D, and of integers that 1.x converted by itself."""

from __future__ import annotations

import ast
import re

from sampan._upgrade.edits import Edits
from sampan._upgrade.folding import items
from sampan._upgrade.ranks import COUNTS, Kinds, Other, Rank, Ranks, Value
from sampan._upgrade.scopes import last_name
from sampan._upgrade.syntax import argument, expression, is_plain, literal

_NEEDS_AN_AXIS = re.compile(r"layers\.(unsqueeze|expand|slice|gather|transpose|matmul|mul|shape|split|flatten|pad)")
_FORMAT = re.compile(r"%[-+ #0]*\d*(?:\.\d+)?([a-zA-Z%])")
_LOGS = {"debug", "info", "warning", "error"}


class Scalars:
    """Takes the number out with `.item()` where that is what a use wants, and otherwise gives the axis back."""

    def __init__(self, edits: Edits, ranks: Ranks) -> None:
        self.edits, self.flow, self.ranks = edits, edits.flow, ranks

    def repair(self) -> None:
        """Go through a module."""
        for node in reversed(self.edits.module.nodes):
            match node:
                case ast.Subscript(ast.Attribute(value, "shape"), index, ast.Load()) if literal(index) in (0, -1):
                    self._give_axis(value, sure=True)
                case ast.Subscript(value, index, ast.Load()) if literal(index) in (0, -1) or isinstance(
                    index, ast.Slice
                ):
                    self._first(node, value)
                case ast.For(iter=value) | ast.comprehension(iter=value):
                    self._give_axis(value, sure=True)
                case ast.Starred(value, ast.Load()) | ast.Assign([ast.Tuple([_]) | ast.List([_])], value):
                    self._give_axis(value, sure=not self._may_be_array(value))
                case ast.BinOp(ast.Constant(str(text)), ast.Mod(), values):
                    self._formatted(text, values.elts if isinstance(values, ast.Tuple) else [values])
                case ast.BinOp():
                    self._arithmetic(node)
                case ast.Call():
                    self._call(node)

    def _call(self, call: ast.Call) -> None:
        name, meaning = self.edits.project.old_name(call.func), self.edits.project.meaning(call.func)
        match call:
            case ast.Call(ast.Name("float" | "int"), [value]):
                self._number(value)
            case ast.Call(_, [value, *_]) if isinstance(meaning, str) and meaning.startswith("math."):
                self._number(value)
            case ast.Call(ast.Attribute(_, level), [ast.Constant(str(text)), *values]) if level in _LOGS:
                self._formatted(text, values)
            case ast.Call(ast.Name("len" | "list" | "tuple" | "sum" | "max" | "min" | "enumerate"), [value]):
                self._give_axis(value, sure=True)
            case ast.Call(ast.Attribute(value, "tolist"), []):
                self._give_axis(value, sure=True)
            case ast.Call(ast.Attribute(_, "extend"), [value]):
                self._give_axis(value, sure=not self._may_be_array(value))
            case ast.Call(_, [values, *_]) if meaning == "numpy.concatenate":
                self._give_axes(values, sure=True)
            case _ if name in ("layers.concat", "layers.stack"):
                along_first = literal(argument(call, 1, "axis") or ast.Constant(0)) == 0 and name == "layers.concat"
                self._give_axes(argument(call, 0, "input" if name == "layers.concat" else "x"), sure=not along_first)
            case _ if _NEEDS_AN_AXIS.fullmatch(name) and (
                first := argument(call, 0, "x") or argument(call, 0, "input")
            ):
                self._give_axis(first, sure=True)
            case _ if name == "dygraph.to_variable" and (first := argument(call, 0, "value")):
                if self.ranks.is_tensor(first):
                    self.edits.expressions[call] = expression("legacy.as_tensor(value)", value=first)

    def _first(self, node: ast.Subscript, value: ast.expr) -> None:
        kinds = self.ranks.of(value)
        is_index = not isinstance(node.slice, ast.Slice)
        # NumPy's scalars have methods that Python's lack.
        if (
            is_index
            and kinds == {Value(Rank.ZERO, True)}
            and not isinstance(self.edits.index.parent[node], ast.Attribute)
        ):
            self.edits.expressions[node] = expression("value.item()", value=_tensor_of(value))
        elif is_index and kinds == {Value(Rank.ZERO)}:
            self.edits.expressions[node] = value
        else:
            self._give_axis(value, sure=not self._may_be_array(value))

    def _may_be_array(self, value: ast.expr) -> bool:
        return any(isinstance(kind, Value) and kind.is_array for kind in self.ranks.of(value))

    def _wrapper(self, kinds: Kinds, sure: bool) -> str | None:
        """Return the template that gives a value at least one axis. If `sure`, only one that is known to be 0-D."""
        doubtful = [kind for kind in kinds if isinstance(kind, Value) and kind.rank is not Rank.MORE]
        if not any(kind.rank is Rank.ZERO or not sure for kind in doubtful):
            return None
        if kinds == {Value(Rank.ZERO)}:
            return "it.reshape([1])"
        if all(kind.is_array for kind in doubtful):
            return "np.atleast_1d(it)"
        return "paddle.atleast_1d(it)" if Other.PLAIN not in kinds else None

    def _give_axis(self, value: ast.expr, sure: bool) -> None:
        template = self._wrapper(self.ranks.of(value), sure)
        if template and not any(map(self.flow.is_list, self.flow.origins(value))):
            self.edits.replace(value, template)

    def _give_axes(self, values: ast.expr | None, sure: bool) -> None:
        if values is None:
            return
        if (listed := items(values)) is not None:
            for value in listed:
                self._give_axis(value, sure)
            return
        kinds = {kind for origin in self.flow.items(self.flow.origins(values)) for kind in self.ranks.of_origin(origin)}
        if template := self._wrapper(kinds, sure):
            self.edits.replace(values, f"[{template.replace('(it)', '(item)').replace('it.', 'item.')} for item in it]")

    def _formatted(self, text: str, values: list[ast.expr]) -> None:
        letters = [letter for letter in _FORMAT.findall(text) if letter != "%"]
        for letter, value in zip(letters, values, strict=False):
            if letter in "dieEfFgG" and len(letters) == len(values):
                self._number(value)

    def _number(self, value: ast.expr) -> None:
        """NumPy no longer takes an array of one element for a number."""
        kinds = self.ranks.of(value)
        if not any(isinstance(kind, Value) and kind.rank is not Rank.ZERO for kind in kinds):
            return
        if value in self.edits.expressions or not all(isinstance(kind, Value) for kind in kinds):
            self.edits.replace(
                value,
                "it.item()" if Other.PLAIN not in kinds and Other.UNSEEN not in kinds else "np.asarray(it).item()",
            )
        else:
            self.edits.expressions[value] = expression("value.item()", value=_tensor_of(value))

    def _arithmetic(self, node: ast.BinOp) -> None:
        """1.x gave the right operand the dtype of the left."""
        if not isinstance(node.op, (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod)):
            return
        left, right = self.ranks.holds_integers(node.left), self.ranks.holds_integers(node.right)
        is_mixed = left != right and self.ranks.is_tensor(node.left) and self._is_surely_tensor(node.right)
        if is_mixed and (is_plain(node.left) or right):
            dtype = f"{ast.unparse(node.left)}.dtype" if is_plain(node.left) else "'float32'"
            self.edits.replace(node.right, f"it.astype({dtype})")
        if left and isinstance(node.op, ast.Div):
            self.edits.expressions[node] = expression("left // right", left=node.left, right=node.right)
        makers = self.flow.makers(getattr(node.left, "value", node.left))
        if left and isinstance(node.op, (ast.Div, ast.FloorDiv, ast.Mod)) and not (makers and makers <= COUNTS):
            reason = "dividing integers rounded toward zero, and now rounds down"
            self.edits.report(node, reason, "check that the operands cannot be negative")

    def _is_surely_tensor(self, node: ast.expr) -> bool:
        return self.ranks.is_tensor(node) and all(isinstance(kind, Value) for kind in self.ranks.of(node))


def _tensor_of(value: ast.expr) -> ast.expr:
    """Return `x` for `x.numpy()`, which has `item` too."""
    is_conversion = isinstance(value, ast.Call) and last_name(value.func) == "numpy"
    return getattr(value.func, "value", value) if is_conversion else value  # type: ignore[attr-defined]
