"""A program as the bytes of Paddle's `.json` and `.pdiparams` files."""

from __future__ import annotations

import contextlib
import io
import itertools
import json
import os
import struct
from collections.abc import Mapping, Sequence
from typing import IO, Any

from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._export.program import Block, Op, Operand, Program, Value, values_in
from sampan._export.signatures import encode
from sampan.framework import _record
from sampan.framework.io import _replacing

_ELEMENTS = dict(
    pair.split(":")
    for pair in """BOOL:bool UINT8:ui8 INT8:i8 INT16:i16 INT32:i32 INT64:i64 FLOAT16:f16 BFLOAT16:bf16 FLOAT32:f32
    FLOAT64:f64 COMPLEX64:c64 COMPLEX128:c128""".split()  # noqa: SIM905
)
# The code and the field of a property's value, and those of a list of them.
_PROPERTIES = {float: ((1, 3), (6, 7)), int: ((2, 4), (7, 8)), str: ((3, 5), (8, 9))}

Tensors = Mapping[str, Tensor]
Contents = dict[str, bytes | Tensors]


def checked_prefix(caller: str, path: Any) -> str:
    """Return the start of a model's file names."""
    if not isinstance(path, (str, os.PathLike)):
        raise invalid(f"{caller}: the path must be a string or a Path, not {describe(path)}")
    if not os.path.basename(prefix := os.fsdecode(path)):
        raise invalid(f"{caller}: {prefix!r} names a folder; add the start of the files' names, as in 'folder/model'")
    return prefix


def _name_tensors(programs: Sequence[Program]) -> dict[int, str]:
    """Give the saved tensors names that differ, by their ids. A tensor keeps its own name where it can."""
    taken = {name for program in programs for name in program.input_names}
    names: dict[int, str] = {}
    constants = (f"constant_{number}" for number in itertools.count())
    for key, x in {id(x): x for program in programs for x in program.saved.values()}.items():
        own = vars(x).get("_name") or next(constants)
        options = itertools.chain([own], (f"{own}_{number}" for number in itertools.count(1)))
        names[key] = next(name for name in options if name not in taken)
        taken.add(names[key])
    return names


def _type(x: Operand) -> dict[str, Any]:
    if not isinstance(x, Value):
        return {"#": "0.t_vec", "D": [_type(item) for item in x or ()]}
    shape, dtype, is_list = x.type
    details = [{"#": f"0.t_{_ELEMENTS[dtype.name]}"}, shape, "NCHW"]
    return {"#": "1.t_dense_tensor_array", "D": details} if is_list else {"#": "0.t_dtensor", "D": [*details, [], 0]}


class _Writer:
    """Numbers values, blocks and regions. A list of tensors is one value there, which ops pack and unpack."""

    def __init__(self) -> None:
        self._ids: dict[int, int] = {id(None): 0}
        self._values, self._params, self._regions = itertools.count(1), itertools.count(-1, -1), itertools.count()

    def _define(self, x: Operand) -> dict[str, Any]:
        if x is None:
            return {"%": next(self._values), "TT": {"#": "NULL"}}
        self._ids[id(x)] = next(self._values)
        return {"%": self._ids[id(x)], "TT": _type(x)}

    def parameter(self, x: Value, name: str) -> dict[str, Any]:
        flags = [1, int(x.stop_gradient), int(not x.stop_gradient)]
        return {"#": "p", "A": [0, 1, 1, name], "DA": [], "O": self._define(x), "OA": flags, "QA": []}

    def region(self, block: Block, first: Sequence[dict[str, Any]] = ()) -> dict[str, Any]:
        number = next(self._regions)
        self._ids |= {id(x): next(self._params) for x in block.params}
        args = [{"#": self._ids[id(x)], "TT": _type(x)} for x in block.params]
        ops = list(first)
        for op in block.ops:
            ops += [self._op(Op("0.combine", xs, [xs], [])) for xs in op.operands if isinstance(xs, list)]
            ops.append(self._op(op))
            ops += [self._op(Op("0.split", [xs], xs, [])) for xs in op.results if isinstance(xs, list) and xs]
        return {"#": f"region_{number}", "blocks": [{"#": f"block_{number}", "args": args, "ops": ops}]}

    def _op(self, op: Op) -> dict[str, Any]:
        flags = {"persistable": [True]} if op.type == "1.fetch" else {}
        if op.results:
            flags["stop_gradient"] = [all(x.stop_gradient for x in values_in([result])) for result in op.results]
        written = {
            "#": op.type,
            "A": op.attributes,
            "I": [{"%": self._ids[id(x)]} for x in op.operands],
            "O": [self._define(x) for x in op.results],
            "OA": [{"AT": encode("bool[]", values), "N": name} for name, values in flags.items()],
        }
        return {**written, "regions": [self.region(block) for block in op.blocks]} if op.blocks else written


def _program_bytes(program: Program, names: Mapping[int, str]) -> bytes:
    writer = _Writer()
    body = writer.region(program.body, [writer.parameter(value, names[id(x)]) for value, x in program.saved.items()])
    whole = {"base_code": {"magic": "pir", "trainable": True, "version": 4}, "program": {"regions": [body]}}
    return json.dumps(whole, separators=(",", ":"), ensure_ascii=False).encode()


def contents_of(programs: Mapping[str, Program]) -> Contents:
    """Return what each file is to hold, for programs by their prefixes."""
    names = _name_tensors(list(programs.values()))
    contents: Contents = {}
    for prefix, program in programs.items():
        contents[f"{prefix}.json"] = _program_bytes(program, names)
        contents[f"{prefix}.pdiparams"] = {names[id(x)]: x for x in program.saved.values()}
    return contents


def _field(number: int, value: Any) -> bytes:
    """Encode one field of a protobuf message."""
    if isinstance(value, float):
        return _record._varint(number << 3 | 5) + struct.pack("<f", value)
    if isinstance(value, int):
        return _record._varint(number << 3) + _record._varint(value % 2**64)
    data = value.encode() if isinstance(value, str) else value
    return _record._varint(number << 3 | 2) + _record._varint(len(data)) + data


def property_entry(name: str, value: Any) -> bytes:
    """Encode a property as an entry of a `.meta` file."""
    items = value if isinstance(value, (list, tuple)) else [value]
    kind = next((kind for kind in _PROPERTIES if items and all(isinstance(item, kind) for item in items)), None)
    if kind is None:
        raise invalid(f"jit.save: the property {name} must be a float, an int, a str or a list of one of these")
    code, field = _PROPERTIES[kind][items is value]
    return _field(1, _field(1, name) + _field(2, code) + b"".join(_field(field, item) for item in items))


def _write_tensors(tensors: Tensors, file: IO[bytes]) -> None:
    for name in sorted(tensors):
        _record.write(tensors[name].numpy(), file)


def as_bytes(contents: bytes | Tensors) -> bytes:
    """Return what `write` would put in a file."""
    if isinstance(contents, bytes):
        return contents
    _write_tensors(contents, buffer := io.BytesIO())
    return buffer.getvalue()


def write(files: Contents) -> None:
    """Write all the files before any replaces an old one. As in Paddle, no tensors make no file."""
    with contextlib.ExitStack() as stack:
        for path, contents in files.items():
            if isinstance(contents, bytes):
                stack.enter_context(_replacing(path)).write(contents)
            elif contents:
                _write_tensors(contents, stack.enter_context(_replacing(path)))
    for path, contents in files.items():
        # An earlier model's parameters would be taken for this one's.
        if not isinstance(contents, bytes) and not contents and os.path.isfile(path):
            os.remove(path)
