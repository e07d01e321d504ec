"""Reads pickles of plain data and NumPy arrays without running code from them.

An allow-list of names is not enough. NumPy's own reducers trust what they are given, down to a dtype's flags, and the
C unpickler sizes its memo by a number in the file. So this builds on the Python unpickler, and checks each call.
"""

from __future__ import annotations

import collections
import math
import pickle
import re
import types
from collections.abc import Callable, Iterable
from typing import IO, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sampan.framework.random import GeneratorState

MAX_DEPTH = 100


class LoadError(pickle.UnpicklingError, ValueError):
    """A file that cannot be loaded. Paddle raises one base or the other, depending on the damage."""


class Source:
    """A seekable file that refuses, before allocating anything, to read past its end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        start = file.tell()
        self.size = self.left = file.seek(0, 2) - start
        file.seek(start)

    def read(self, count: int) -> bytes:
        if not 0 <= count <= self.left:
            raise LoadError(f"it is truncated: it ends after {self.size} bytes, in the middle of its data")
        self.left -= count
        return self._file.read(count)

    def readline(self) -> bytes:
        line = self._file.readline()
        self.left -= len(line)
        return line if line.endswith(b"\n") else self.read(1)


def _refusal(what: str, name: str) -> LoadError:
    return LoadError(f"it holds {what}, which could run code. If you trust the file, pass allow=[{name!r}]")


def _dtype(code: str, align: object, copy: object) -> np.dtype[Any]:
    if not re.fullmatch(r"[biufcSU]\d+", code):
        raise _refusal(f"arrays of dtype {code[:20]!r}", "numpy.dtype")
    return np.dtype(code, False, True)


def _raw(data: bytes | str) -> bytes:
    """Python 2 wrote bytes as strings."""
    return data.encode("latin1") if isinstance(data, str) else data


def _encode(text: str, encoding: str) -> bytes:
    """Protocol 2 has no opcode for bytes."""
    if encoding != "latin1":
        raise _refusal("a call of _codecs.encode", "_codecs.encode")
    return _raw(text)


def _reconstruct(cls: type, shape: object, code: object) -> NDArray[Any]:
    return np.ndarray.__new__(cls, 0, np.int8)


def _scalar(dtype: np.dtype[Any], data: bytes | str) -> Any:
    return np.frombuffer(_raw(data), dtype, 1)[0] if dtype.itemsize else dtype.type()


def _frombuffer(data: bytes | bytearray, dtype: np.dtype[Any], shape: tuple[int, ...], order: Any) -> NDArray[Any]:
    return np.frombuffer(data, dtype).reshape(shape, order=order)


# What a file may call, with the types of the arguments. Trailing arguments may be left out.
_SIGNATURES: dict[Any, tuple[Any, ...]] = {
    tuple: (tuple,),
    list: (list,),
    int: (int,),
    set: (list,),
    frozenset: (list,),
    bytes: (),
    bytearray: (bytes,),
    complex: (float, float),
    collections.OrderedDict: (),
    collections.Counter: (dict,),
    collections.defaultdict: (type,),
    GeneratorState: (str,),
    _encode: (str, str),
    _dtype: (str, int, int),
    _reconstruct: (type, tuple, bytes | str),
    _scalar: (np.dtype, bytes | str),
    _frombuffer: (bytes | bytearray, np.dtype, tuple, str),
}

_TYPES = (tuple, list, dict, set, frozenset, bytes, bytearray, bool, int, float, complex, str)
_GLOBALS: dict[str, Any] = {
    **{f"{module}.{cls.__name__}": cls for module in ("builtins", "__builtin__") for cls in _TYPES},
    **{f"collections.{name}": getattr(collections, name) for name in ("OrderedDict", "Counter", "defaultdict")},
    **{f"numpy.{core}.multiarray._reconstruct": _reconstruct for core in ("core", "_core")},
    **{f"numpy.{core}.multiarray.scalar": _scalar for core in ("core", "_core")},
    **{f"numpy.{core}.numeric._frombuffer": _frombuffer for core in ("core", "_core")},
    "numpy.ndarray": np.ndarray,
    "numpy.dtype": _dtype,
    "_codecs.encode": _encode,
    "sampan.framework.random.GeneratorState": GeneratorState,
}

_Handler = Callable[[Any], None]
_STANDARD: dict[int, _Handler] = pickle._Unpickler.dispatch


class Unpickler(pickle._Unpickler):
    """`allow` holds the other classes and functions that the file may use, or their full names."""

    dispatch: ClassVar[dict[int, _Handler]] = dict(_STANDARD)
    stack: list[Any]
    metastack: list[list[Any]]
    read: Callable[[int], bytes]

    def __init__(self, source: Source, allow: Iterable[Any]) -> None:
        super().__init__(source, encoding="latin1")
        self._allowed = {
            item if isinstance(item, str) else f"{item.__module__}.{item.__qualname__}": item for item in allow
        }
        self._trusted: list[Any] = []
        # A pickle can refer to one object many times, so a small one could have gigabytes copied or hashed.
        self._budget = 8 * source.size + 2**20
        # By id, for each tuple that holds tuples: itself, its depth, and its size with those spelled out.
        self._nests: dict[int, tuple[object, int, int]] = {}

    def find_class(self, module: str, name: str) -> Any:
        full_name = f"{module}.{name}"
        if full_name in self._allowed:
            given = self._allowed[full_name]
            self._trusted.append(super().find_class(module, name) if isinstance(given, str) else given)
            return self._trusted[-1]
        if full_name not in _GLOBALS:
            raise _refusal(full_name, full_name)
        return _GLOBALS[full_name]

    def _trusts(self, function: object) -> bool:
        return any(function is trusted for trusted in self._trusted)

    def _require_trusted(self, function: Any) -> None:
        if not self._trusts(function):
            name = next((name for name, known in _GLOBALS.items() if known is function), None)
            raise _refusal(f"an unusual call of {name}", name) if name else TypeError("data is called as a function")

    def _spend(self, amount: int) -> None:
        self._budget -= amount
        if self._budget < 0:
            raise LoadError("it expands to many times its own size")

    def _measure_tuple(self) -> None:
        """Python hashes a tuple by recursion in C, with no limit."""
        made = self.stack[-1]
        if isinstance(made, tuple):
            inner = [self._nests.get(id(item), (item, 1, len(item))) for item in made if isinstance(item, tuple)]
            if inner:
                depth, size = 1 + max(item[1] for item in inner), len(made) + sum(item[2] for item in inner)
                if depth > MAX_DEPTH:
                    raise LoadError(f"it is nested more than {MAX_DEPTH} deep")
                self._spend(size // 16)
                self._nests[id(made)] = made, depth, size

    def _reduce(self) -> None:
        function, args = self.stack[-2:]
        signature = _SIGNATURES.get(function) if callable(function) else None
        if signature is None or type(args) is not tuple or len(args) > len(signature):
            self._require_trusted(function)
        elif all(map(isinstance, args, signature)):
            self._spend(sum(len(arg) for arg in args if isinstance(arg, (str, bytes, bytearray, tuple, list, dict))))
        else:
            self._require_trusted(function)
        _STANDARD[pickle.REDUCE[0]](self)

    def _instantiate(self, cls: type, args: list[Any]) -> None:
        self._require_trusted(cls)
        super()._instantiate(cls, args)  # type: ignore[misc]

    def _build(self) -> None:
        target, state = self.stack[-2:]
        if isinstance(target, (np.ndarray, np.dtype)) and not self._trusts(np.dtype):
            self.stack[-1] = (
                self._array_state(*state) if isinstance(target, np.ndarray) else _dtype_state(target, state)
            )
        elif isinstance(target, (type, types.FunctionType)) or type(target) in _SIGNATURES:
            raise TypeError("attributes are set on a class, a function or a plain container")
        _STANDARD[pickle.BUILD[0]](self)

    def _array_state(self, version: int, shape: Any, dtype: Any, fortran: object, data: Any) -> tuple[Any, ...]:
        if type(shape) is not tuple or len(shape) > 64 or not all(type(n) is int and 0 <= n < 2**63 for n in shape):
            raise TypeError("an array has no valid shape")
        if not (isinstance(dtype, np.dtype) and isinstance(data, (bytes, str)) and dtype.itemsize):
            raise TypeError("an array has no valid dtype or elements")
        if len(data) != math.prod(shape) * dtype.itemsize:
            raise TypeError(f"an array of {dtype} {list(shape)} comes with {len(data)} bytes")
        self._spend(len(data))
        return 1, shape, dtype, bool(fortran), _raw(data)

    def _bytearray(self) -> None:
        self.stack.append(bytearray(self.read(int.from_bytes(self.read(8), "little"))))


def _dtype_state(dtype: np.dtype[Any], state: Any) -> Any:
    """Keep only the byte order from the file."""
    return dtype.newbyteorder(state[1]).__reduce__()[2]


def _not_an_array(target: object) -> None:
    if isinstance(target, np.ndarray):
        raise TypeError("an array is used as a dict")


def _around(opcode: bytes, before: _Handler = lambda self: None, after: _Handler = lambda self: None) -> None:
    handler = Unpickler.dispatch[opcode[0]]

    def checked(self: Unpickler) -> None:
        before(self)
        handler(self)
        after(self)

    Unpickler.dispatch[opcode[0]] = checked


Unpickler.dispatch[pickle.REDUCE[0]] = Unpickler._reduce
Unpickler.dispatch[pickle.BUILD[0]] = Unpickler._build
Unpickler.dispatch[pickle.BYTEARRAY8[0]] = Unpickler._bytearray
_around(pickle.NEWOBJ, before=lambda self: self._require_trusted(self.stack[-2]))
_around(pickle.NEWOBJ_EX, before=lambda self: self._require_trusted(self.stack[-3]))
_around(pickle.SETITEM, before=lambda self: _not_an_array(self.stack[-3]))
_around(pickle.SETITEMS, before=lambda self: _not_an_array(self.metastack[-1][-1]))
for _opcode in (pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3, pickle.NEWOBJ):
    _around(_opcode, after=Unpickler._measure_tuple)
