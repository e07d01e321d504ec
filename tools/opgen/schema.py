"""Reads and checks op declarations. docs/adding-an-op.md describes the format."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml


@dataclass(frozen=True)
class Type:
    """How one parameter type is spelled in each language."""

    kind: str
    cpp: str
    python: str
    by_reference: bool = False


TYPES = {
    "Tensor": Type("Tensor", "Tensor", "Tensor", by_reference=True),
    "Tensor?": Type("OptionalTensor", "Tensor", "Tensor | None", by_reference=True),
    "Tensor[]": Type("TensorList", "TensorSpan", "Sequence[Tensor]"),
    "bool": Type("Bool", "bool", "bool"),
    "int": Type("Int", "int64_t", "IntLike"),
    "int[]": Type("Ints", "Ints", "IntsLike", by_reference=True),
    "float": Type("Float", "double", "float | Tensor"),
    "Scalar": Type("Scalar", "Scalar", "complex | Tensor", by_reference=True),
    "DType": Type("DType", "DType", "DTypeLike"),
    "str": Type("String", "std::string", "str", by_reference=True),
}
DTYPE_GROUPS = {"bool": "kBool", "int": "kInt", "float": "kFloat", "complex": "kComplex"}
SINGLE_DTYPES = {"int32", "int64", "float32", "float64"}
RUNTIME_TRAITS = {
    "auxiliary_results", "bool_result", "channels_last", "commutative", "complex_result", "cpu_only", "crosses_places",
    "dense", "elementwise", "holomorphic", "in_place", "keeps_layout", "promote", "promote_to_complex", "random",
    "real_result", "to_float", "view", "widen",
}  # fmt: skip
GENERATOR_TRAITS = {"composite", "out_of_place", "positional_out", "public", "simd"}
OUTPUTS_BIT = 31

SIGNATURE = re.compile(r"(\w+)\((.*)\)(?: -> (.+))?")
PARAMETER = re.compile(r"(\S+) (\w+)(?:=(.+))?")


class DeclarationError(Exception):
    """An entry that does not follow the format."""


@dataclass
class Param:
    """One parameter of an op. `slot` is its position among the tensors, or among the attributes."""

    name: str
    type: Type
    default: str | None
    mutated: bool
    slot: int = 0

    @property
    def is_tensor(self) -> bool:
        """Whether it is an input, not an attribute."""
        return "Tensor" in self.type.kind

    @property
    def is_list(self) -> bool:
        """Whether it takes all remaining inputs."""
        return self.type.kind == "TensorList"

    def declaration(self, *, writable: bool = False) -> str:
        """Spell it as a C++ parameter. Shape rules get writable attributes, which they normalise."""
        if writable and not self.is_tensor:
            return f"{self.type.cpp}& {self.name}"
        return f"const {self.type.cpp}& {self.name}" if self.type.by_reference else f"{self.type.cpp} {self.name}"


@dataclass
class Op:
    """One entry of a family's file."""

    name: str
    family: str
    params: list[Param]
    returns: str
    doc: str
    dtypes: list[str] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)
    expr: str = ""
    rule: str = ""
    fuses: str = ""
    grad: dict[str, str] = field(default_factory=dict)
    formulas: list[tuple[list[Param], str]] = field(init=False)

    def __post_init__(self) -> None:
        """Read a key of `grad` such as `x, weight` as one formula that gives a list of gradients."""
        shared = [(key.split(", "), formula) for key, formula in self.grad.items()]
        self.grad = {name: formula for names, formula in shared for name in names}
        inputs = {param.name: param for param in self.inputs}
        self.formulas = [([inputs[name] for name in names if name in inputs], formula) for names, formula in shared]

    @property
    def inputs(self) -> list[Param]:
        """The tensor parameters."""
        return [param for param in self.params if param.is_tensor]

    @property
    def attrs(self) -> list[Param]:
        """The other parameters."""
        return [param for param in self.params if not param.is_tensor]

    @property
    def result(self) -> str:
        """None, One, Tuple or List."""
        return {"void": "None", "out": "One", "Tensor[]": "List"}.get(self.returns, "Tuple")

    @property
    def outputs(self) -> list[str]:
        """The names of the results, if their number is fixed."""
        return self.returns.split(", ") if self.result in ("One", "Tuple") else []

    @property
    def is_primitive(self) -> bool:
        """Whether it has a shape rule and a kernel."""
        return "composite" not in self.traits

    @property
    def has_gpu_kernel(self) -> bool:
        """Whether src/cuda/ has a kernel for it, or makes one from its expression."""
        return self.is_primitive and not {"view", "cpu_only"} & set(self.traits)

    @property
    def runtime_traits(self) -> list[str]:
        """The traits that the dispatcher sees, in C++'s spelling."""
        return ["k" + trait.title().replace("_", "") for trait in self.traits if trait in RUNTIME_TRAITS]

    @property
    def dtype_set(self) -> str:
        """The dtypes of the first input, or else of the result, as a C++ expression."""
        if not self.dtypes:
            return "kInexact" if "to_float" in self.traits else "kAll"
        return " | ".join(DTYPE_GROUPS.get(name) or f"only(DType::{name.title()})" for name in self.dtypes)

    def reads(self, param: Param, *, values: bool) -> int:
        """Return a bit for each input that the formula for `param` names, and one for the outputs.

        With `values`, a tensor does not count if only its shape and dtype are read.
        """
        formula = self.grad.get(param.name, "")
        if values:
            formula = re.sub(r"\b\w+\.(shape|dtype|rank|numel|dim|spec)\(|shapes_of\(\w+", "(", formula)
        bits = {other.name: other.slot for other in self.inputs} | dict.fromkeys(self.outputs, OUTPUTS_BIT)
        return sum({1 << bit for name, bit in bits.items() if mentions(formula, name)})


def mentions(code: str, name: str) -> bool:
    """Whether a C++ expression uses the variable `name`."""
    return re.search(rf"(?<![\w.]){name}\b(?!\()", code) is not None


def _parse_params(text: str) -> list[Param]:
    params: list[Param] = []
    for item in text.split(", "):
        match = PARAMETER.fullmatch(item)
        if not match or match[1].replace("!", "") not in TYPES:
            raise DeclarationError(f"cannot read the parameter {item!r}; the types are {', '.join(TYPES)}")
        param = Param(match[2], TYPES[match[1].replace("!", "")], match[3], mutated="!" in match[1])
        if param.is_tensor and any(earlier.is_list or not earlier.is_tensor for earlier in params):
            raise DeclarationError("tensors come first, then at most one list of them, then attributes")
        param.slot = sum(earlier.is_tensor == param.is_tensor for earlier in params)
        params.append(param)
    return params


def _parse_op(entry: dict[str, object], family: str) -> Op:
    match = SIGNATURE.fullmatch(str(entry.pop("op", "")))
    if not match:
        raise DeclarationError("`op` must read `name(Type parameter, ...)`, with an optional `-> results`")
    op = Op(match[1], family, _parse_params(match[2]), match[3] or "out", **entry)  # type: ignore[arg-type]
    unknown = {
        "trait": set(op.traits) - RUNTIME_TRAITS - GENERATOR_TRAITS,
        "dtype": set(op.dtypes) - set(DTYPE_GROUPS) - SINGLE_DTYPES,
        "input in `grad`": set(op.grad) - {param.name for param in op.inputs},
    }
    for what, names in unknown.items():
        if names:
            raise DeclarationError(f"unknown {what}: {', '.join(sorted(names))}")
    if not op.is_primitive and (op.expr or op.rule or op.grad or op.fuses):
        raise DeclarationError("a composite has no expr, rule, grad or fuses")
    if op.expr:
        op.traits += ["elementwise", "in_place", "widen"]
    return op


def load(folder: Path) -> list[Op]:
    """Read every family in `folder`."""
    ops: dict[str, Op] = {}
    for path in sorted(folder.glob("*.yaml")):
        for entry in yaml.safe_load(path.read_text(encoding="utf-8")):
            where = f"{path.name}: {entry.get('op')}"
            try:
                op = _parse_op(entry, path.stem)
            except (DeclarationError, TypeError) as error:
                raise DeclarationError(f"{where}: {error}") from None
            if ops.setdefault(op.name, op) is not op:
                raise DeclarationError(f"{where}: {ops[op.name].family}.yaml declares it too")
    return list(ops.values())
