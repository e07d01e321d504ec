"""Rewrites the expressions that a tensor cannot overload, such as `and`, `is` and calls, as calls of the runtime."""

from __future__ import annotations

import ast
import builtins
import copy
from dataclasses import dataclass
from typing import Any

from sampan.jit._statements import with_blocks
from sampan.jit._syntax import Builder, Function, Names, is_unpacking, parameters_of

_FRAME_BUILTINS = {"super", "locals", "globals", "vars", "eval", "exec", "dir"}
_CONSUMERS = {"all", "any", "list", "max", "min", "sum", "tuple"}
_READERS = dict.fromkeys(("bool", "float", "int", "range"), "element") | dict.fromkeys(("enumerate", "zip"), "elements")
_TESTS = {ast.Is: "is_", ast.IsNot: "is_", ast.In: "in_", ast.NotIn: "in_"}
_LIST_TESTS = {ast.Eq: "equal", ast.NotEq: "unequal"}
_UNTOUCHED_FIELDS = {"annotation", "returns", "type_params", "pattern", "ctx", "op"}


def rewritten(function: Function, names: Names) -> Function:
    """Return a converted copy of `function`. Its decorators and defaults are left as they are."""
    return _Rewriter(names).convert(function)


@dataclass
class _Scope:
    """What is known of the function or class whose body is being rewritten."""

    is_class: bool = False
    receiver: str | None = None  # the first parameter, which `super()` stands on
    needs_frame: bool = False  # its statements would mean something else in nested functions
    pinned: int = 0  # how many expressions so far would mean something else in a lambda


class _Rewriter:
    """Copies a tree, with the changes that its `visit_` methods make."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self.scope = _Scope()

    def visit(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.visit(item) for item in node]
        if not isinstance(node, ast.AST):
            return node
        # Lambdas cannot see a class's variables, so only the functions in it are converted.
        if self.scope.is_class and not isinstance(node, (Function, ast.AsyncFunctionDef)):
            return self.visit_fields(node)
        return getattr(self, "visit_" + type(node).__name__, self.visit_fields)(node)

    def visit_fields(self, node: Any, but: str = "") -> Any:
        new = ast.AST.__new__(type(node))  # several times quicker than `copy.copy`
        vars(new).update(vars(node))
        for field in node._fields:
            if field not in _UNTOUCHED_FIELDS and field != but and (value := getattr(node, field, None)):
                setattr(new, field, self.visit(value))
        return new

    def runtime(self, at: ast.AST, function: str, *arguments: ast.expr) -> ast.expr:
        return Builder(at).call(self.names.runtime, function, *arguments)

    def visit_later(self, nodes: list[ast.expr]) -> tuple[list[ast.expr], bool]:
        """Visit operands that may never be evaluated, and tell whether they can move into lambdas."""
        before = self.scope.pinned
        return self.visit(nodes), self.scope.pinned == before

    # Scopes

    def convert(self, node: Any) -> Any:
        positional = parameters_of(node)[: len(node.args.posonlyargs) + len(node.args.args)]
        outer, self.scope = self.scope, _Scope(receiver=positional[0].arg if positional else None)
        new = copy.copy(node)
        new.body = self.visit(node.body)
        if isinstance(new, ast.FunctionDef) and not self.scope.needs_frame:
            new.body = with_blocks(new, self.names)
        self.scope = outer
        return new

    def visit_FunctionDef(self, node: ast.AST) -> ast.AST:
        return self.convert(self.visit_fields(node, but="body"))

    visit_AsyncFunctionDef = visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        new = self.visit_fields(node, but="body")
        outer, self.scope = self.scope, _Scope(is_class=True)
        new.body = self.visit(node.body)
        self.scope = outer
        return new

    def visit_NamedExpr(self, node: ast.AST) -> ast.AST:
        self.scope.pinned += 1
        return self.visit_fields(node)

    def visit_Yield(self, node: ast.AST) -> ast.AST:
        self.scope.needs_frame = True
        return self.visit_NamedExpr(node)

    visit_YieldFrom = visit_Await = visit_Yield

    # Expressions

    def visit_Constant(self, node: ast.AST) -> ast.AST:
        return node

    visit_Name = visit_TypeAlias = visit_Constant

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name = node.func.id if isinstance(node.func, ast.Name) else None
        # These take a list in the place of a generator, which is what a graph's loop can make.
        if len(node.args) == 1 and isinstance(node.args[0], ast.GeneratorExp) and name in _CONSUMERS:
            new: ast.Call = self.visit_fields(node, but="args")
            new.args = [self.visit_ListComp(node.args[0], is_lazy=name in ("all", "any"))]
        else:
            new = self.visit_fields(node)
        if name in _READERS:
            new.args = [self.read(argument, _READERS[name]) for argument in new.args]
        if name in _FRAME_BUILTINS:
            return self.frame_call(new, name)
        if name == "print":
            new.args = [self.text(argument) for argument in new.args]
        if isinstance(method := node.func, ast.Attribute) and method.end_lineno != node.lineno:
            new.lineno, new.col_offset = method.end_lineno or node.lineno, 0  # Python reports the method's line
        new.func = self.runtime(node.func, "call", new.func)
        return new

    def read(self, node: ast.expr, reader: str, *index: ast.expr) -> ast.expr:
        """If a rewritten node is `x.numpy()`, give `x` to one of the runtime's readers instead."""
        match node:
            case ast.Call(ast.Call(args=[ast.Attribute(tensor, "numpy")]), [], []):
                return self.runtime(node, reader, tensor, *index)
        return node

    def frame_call(self, node: ast.Call, name: str) -> ast.expr:
        """Rewrite a call of a builtin that may look at its caller's frame."""
        make = Builder(node)
        if name == "super" and not node.args and self.scope.receiver:
            node.args = [make.name("__class__"), make.name(self.scope.receiver)]
        lists_variables = name in ("locals", "vars", "dir") and not node.args
        runs_text = name in ("eval", "exec") and all(isinstance(scope, ast.Constant) for scope in node.args[1:])
        if lists_variables or runs_text:
            self.scope.needs_frame = True
            self.scope.pinned += 1
        if not lists_variables or name == "dir":
            return node
        # `Base(**locals())` must not be given the runtime.
        drop = make.call("names", "pop", make(ast.Constant, self.names.runtime), make(ast.Constant, None))
        both = make(ast.Tuple, [make.name("names"), drop], ast.Load())
        first = make(ast.Subscript, both, make(ast.Constant, 0), ast.Load())
        return make(ast.Call, make.lambda_(first, "names"), [node], [])

    def text(self, node: ast.expr) -> ast.expr:
        """Keep the parts of a rewritten string expression apart, so that it can be formatted when the graph runs."""
        make, parts = Builder(node), []
        match node:
            case ast.Call(ast.Call(args=[ast.Attribute(ast.Constant(str()), "format") | ast.Name("str") as function])):
                call = make.call(self.names.runtime, "text", function, *node.args)
                call.keywords = node.keywords
                return call
            case ast.BinOp(ast.Constant(str()), ast.Mod()):
                return self.runtime(node, "text", make(ast.Attribute, node.left, "__mod__", ast.Load()), node.right)
            case ast.BinOp(op=ast.Add()):
                sides = [self.text(node.left), self.text(node.right)]
                return node if sides == [node.left, node.right] else self.runtime(node, "join", *sides)
        if not isinstance(node, ast.JoinedStr):
            return node
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                conversion = make(ast.Constant, chr(part.conversion) if part.conversion >= 0 else "")
                spec = part.format_spec or make(ast.Constant, "")
                part = make(ast.Tuple, [part.value, conversion, spec], ast.Load())
            parts.append(part)
        return self.runtime(node, "f_string", *parts)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        first = self.visit(node.values[0])
        others, movable = self.visit_later(node.values[1:])
        if not movable:
            return Builder(node)(ast.BoolOp, node.op, [first, *others])
        return self.runtime(node, "and_" if isinstance(node.op, ast.And) else "or_", first, *map(_later, others))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        new: ast.UnaryOp = self.visit_fields(node)
        return self.runtime(node, "not_", new.operand) if isinstance(node.op, ast.Not) else new

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        test = self.visit(node.test)
        sides, movable = self.visit_later([node.body, node.orelse])
        if not movable:
            return Builder(node)(ast.IfExp, test, *sides)
        return self.runtime(node, "choose", test, *map(_later, sides))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        left, right = self.visit([node.left, node.comparators[0]])
        if type(node.ops[0]) not in _TESTS:
            left, right = self.read(left, "element"), self.read(right, "element")
        others, movable = self.visit_later(node.comparators[1:])
        if not movable:
            return Builder(node)(ast.Compare, left, node.ops, [right, *others])
        return self.chain(node, node.ops, left, right, *others)

    def chain(self, at: ast.expr, ops: list[ast.cmpop], left: ast.expr, right: ast.expr, *others: ast.expr) -> ast.expr:
        """Rewrite `left < right < ...`, in which each operand is evaluated at most once."""
        make = Builder(at)
        if not others:
            if type(ops[0]) in _LIST_TESTS and ast.Constant not in (type(left), type(right)):
                return self.runtime(at, _LIST_TESTS[type(ops[0])], left, right)
            if type(ops[0]) not in _TESTS:
                return make(ast.Compare, left, ops[:1], [right])
            test = self.runtime(at, _TESTS[type(ops[0])], left, right)
            return self.runtime(at, "not_", test) if isinstance(ops[0], (ast.IsNot, ast.NotIn)) else test
        if isinstance(right, (ast.Name, ast.Constant)):
            rest = self.chain(at, ops[1:], right, *others)
            return self.runtime(at, "and_", self.chain(at, ops, left, right), _later(rest))
        operands = self.names.numbered("left"), self.names.numbered("right")
        body = self.chain(at, ops, *map(make.name, operands), *others)
        return make(ast.Call, make.lambda_(body, *operands), [left, right], [])

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        new = self.visit_fields(node)
        is_plain = isinstance(node.ctx, ast.Load) and not any(
            isinstance(part, ast.Slice) for part in ast.walk(node.slice)
        )
        if is_plain and (element := self.read(new.value, "element", new.slice)) is not new.value:
            return element
        new.value = self.runtime(node.value, "view", new.value)
        return new

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        self.scope.pinned += node.is_async
        new = self.visit_fields(node)
        new.iter = self.runtime(node.iter, "view", new.iter)
        return new

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp, is_lazy: bool = False) -> ast.expr:
        """Make it a function of its first iterable, which a graph's loop can call for each item."""
        before = self.scope.pinned
        new = self.visit_fields(node)
        if self.scope.pinned != before:
            return new
        make, first, last = Builder(node), new.generators[0], new.generators[-1]
        if last.ifs and not is_lazy:
            new = make(ast.ListComp, new.elt, new.generators)
            # An item that a tensor may leave out is a list of unknown length.
            test = self.runtime(node, "and_", last.ifs[0], *map(_later, last.ifs[1:]))
            sides = [_later(make(ast.List, items, ast.Load())) for items in ([new.elt], [])]
            kept = self.names.numbered("kept")
            inner = ast.comprehension(
                make(ast.Name, kept, ast.Store()), self.runtime(node, "choose", test, *sides), [], 0
            )
            new.elt, last.ifs, new.generators = make.name(kept), [], [*new.generators, inner]
        items, first.iter = first.iter.args[0], make.name(self.names.plain("items"))
        return self.runtime(node, "collect", items, make.lambda_(new, first.iter.id))

    # Statements

    def visit_If(self, node: ast.AST) -> ast.AST:
        new = self.visit_fields(node)
        new.test = self.read(new.test, "element")
        return new

    visit_While = visit_If

    def visit_For(self, node: ast.AST) -> ast.AST:
        new = self.visit_fields(node)
        new.iter = self.read(new.iter, "elements")
        return new

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        new = self.visit_fields(node)
        match node.exc:
            # The constructor of any other error may need a real string.
            case ast.Call(ast.Name(name)) if isinstance(getattr(builtins, name, None), type):
                new.exc.args = [self.text(argument) for argument in new.exc.args]
        return new

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        new = self.visit_fields(node)
        if all(map(is_unpacking, node.targets)) and not isinstance(node.value, ast.Tuple):
            new.value = self.runtime(node.value, "view", new.value)
        return new

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        if not __debug__:
            return node  # which compiles to nothing
        make, test = Builder(node), self.visit(node.test)
        message, movable = self.visit_later([node.msg] if node.msg else [])
        if not movable:
            return make(ast.Assert, test, *message)
        return make(ast.Expr, self.runtime(node, "assert_", test, *(_later(self.text(text)) for text in message)))


def _later(node: ast.expr) -> ast.expr:
    return Builder(node).lambda_(node)
