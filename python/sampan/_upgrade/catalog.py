"""The rules, read from the folder `rules`. Its files are data: they are parsed, and copied into users' trees."""

from __future__ import annotations

import ast
import builtins
import functools
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from sampan._upgrade.names import MODULES, PUBLIC

FLUID = "paddle.fluid"


@dataclass(eq=False)
class Definition:
    """A function, class or constant that can be written into the helper file."""

    name: str
    node: ast.stmt
    lines: list[str]
    scalar: ast.expr | None = None


@dataclass
class Catalog:
    """What becomes of each old name. Those of 1.x are relative to `paddle.fluid`, and those of 2.0-beta are whole."""

    rules: dict[str, Definition] = field(default_factory=dict)
    renames: dict[str, str] = field(default_factory=dict)
    reports: dict[str, tuple[str, str]] = field(default_factory=dict)
    methods: dict[str, dict[str, Definition]] = field(default_factory=dict)  # by name, then by owner
    definitions: dict[str, Definition] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.rules or name in self.renames or name in self.reports

    def read(self, text: str) -> None:
        """Take in one file of rules."""
        lines = text.splitlines(keepends=True)
        for statement in ast.parse(text).body:
            match statement:
                case ast.Assign([ast.Name("RENAMES")], table):
                    self.renames |= {name: new for old, new in ast.literal_eval(table).items() for name in old.split()}
                case ast.Assign([ast.Name("REPORTS")], table):
                    self.reports |= {name: why for old, why in ast.literal_eval(table).items() for name in old.split()}
                case ast.Assign([ast.Name("RULES")], table):
                    for signature, result in ast.literal_eval(table).items():
                        self._read_row(signature, result)
                case ast.Assign([ast.Name(name)]) | ast.FunctionDef(name) | ast.ClassDef(name):
                    self._define(Definition(name, statement, lines))

    def _read_row(self, signature: str, result: str) -> None:
        name, parameters = signature.split("(", 1)
        function = name.rpartition(".")[2]
        function += "_" * hasattr(builtins, function)  # the other helpers need Python's
        head = textwrap.fill(f"def {function}({parameters}:", 120, subsequent_indent=" " * 8)
        self.read(f"@rule({name!r})\n{head}\n    return {result}\n")

    def _define(self, definition: Definition) -> None:
        if self.definitions.setdefault(definition.name, definition) is not definition:
            raise ValueError(f"two rules define {definition.name}")
        for decorator in getattr(definition.node, "decorator_list", []):
            match decorator:
                case ast.Call(ast.Name("rule"), names, keywords):
                    self.rules |= {ast.literal_eval(name): definition for name in names}
                    for keyword in keywords:
                        definition.scalar = ast.parse(str(ast.literal_eval(keyword.value)), mode="eval").body
                case ast.Call(ast.Name("method"), names):
                    for owner, name in (ast.literal_eval(name).split(".") for name in names):
                        self.methods.setdefault(name, {})[owner] = definition


@functools.cache
def catalog() -> Catalog:
    """Return all the rules."""
    found = Catalog()
    for path in sorted(Path(__file__).with_name("rules").glob("*.py")):
        if path.name != "marks.py":
            found.read(path.read_text("utf-8"))
    return found


def is_mark(decorator: ast.expr) -> bool:
    """Tell whether a decorator only speaks to the upgrader."""
    return isinstance(decorator, ast.Call) and getattr(decorator.func, "id", "") in ("rule", "method")


def in_fluid(path: str) -> bool:
    """Tell whether a dotted path is `paddle.fluid` or lies in it."""
    return f"{path}.".startswith(f"{FLUID}.")


@functools.cache
def old_name(path: str) -> str:
    """Return the name under which the catalog would hold a dotted path."""
    if not in_fluid(path):
        return path
    inner = path[len(FLUID) + 1 :]
    if inner in MODULES or inner in catalog():
        return inner
    parent, _, last = inner.rpartition(".")
    if parent in MODULES or parent in ("data", "layers.rnn"):  # two functions hide their modules
        package = parent.partition(".")[0]
        places = [] if package == "contrib" else [f"{package}.", "", "dygraph.", "io.", "framework."]
        found = (
            place + last
            for place in places
            if place + last in catalog() or (place + last in MODULES and place == places[0])
        )
        return next(found, inner)
    return f"{old_name(f'{FLUID}.{parent}')}.{last}" if parent else inner


def star_exports(path: str, name: str) -> bool:
    """Tell whether `from path import *` binds a name, for a path in `paddle.fluid`."""
    module = path[len(FLUID) + 1 :]
    if module in PUBLIC:
        return name in PUBLIC[module].split()
    if (package := module.partition(".")[0]) in PUBLIC:
        return name in PUBLIC[package].split() and name not in ("range", "round", "abs", "sum", "pow", "slice", "hash")
    return old_name(f"{path}.{name}") in catalog()
