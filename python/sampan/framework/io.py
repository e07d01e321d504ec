"""`save` and `load`, in Paddle's format: a pickle in which tensors are NumPy arrays.

A flat dict of tensors maps each key to an array, and has a table of the tensors' names. Anywhere else a tensor is the
tuple `(name, array)`.
"""

from __future__ import annotations

import contextlib
import io
import os
import pickle
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from sampan._C import Tensor
from sampan._compat import attributes_of
from sampan._errors import describe, invalid
from sampan._types import Size
from sampan.framework import _model, _record
from sampan.framework._unpickler import MAX_DEPTH, LoadError, Source, Unpickler
from sampan.framework.mode import eager
from sampan.framework.random import GeneratorState
from sampan.tensor._convert import to_tensor
from sampan.tensor._internals import DenseTensor
from sampan.tensor._methods import TensorSize

__all__ = ["load", "save"]

__getattr__ = attributes_of(__name__)

_Path = str | bytes | os.PathLike[Any]

_NAME_TABLE = "StructuredToParameterName@@"
_SPLIT_TABLE = "UnpackBigParamInfor@@"

# Files that get mistaken for checkpoints, by their first bytes.
_OTHER_FILES = {
    b"version https://git-lfs": "a Git LFS pointer; fetch the real file with `git lfs pull`",
    b"PK\x03\x04": "a zip archive, such as PyTorch's checkpoints and .npz files are",
    b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19": "a PyTorch checkpoint",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\x93NUMPY": "a .npy file; read it with numpy.load",
    b"<": "HTML or XML, perhaps the error page of a download",
}


@eager
def save(obj: Any, path: _Path | IO[bytes], protocol: int = 4, **configs: Any) -> None:
    """Write a state dict, a tensor or any nest of Python's values that holds them, to a path or a binary file.

    A path's folders are created, and its old file stays whole until the new one is complete. `use_binary_format=True`
    writes one tensor as a record of a model file.
    """
    protocol = configs.pop("pickle_protocol", None) or protocol
    binary = configs.pop("use_binary_format", False)
    _refuse_others("save", configs)
    if not isinstance(protocol, int) or not 2 <= protocol <= 4:
        raise invalid(f"save: protocol must be 2, 3 or 4, not {describe(protocol)}")
    if not isinstance(binary, bool):
        raise invalid(f"save: use_binary_format must be a bool, not {describe(binary)}", TypeError)
    if binary and isinstance(obj, DenseTensor):
        obj = obj._tensor
    if binary and not isinstance(obj, Tensor):
        raise invalid(f"save: use_binary_format takes one Tensor, not {type(obj).__name__}", NotImplementedError)
    if not isinstance(path, (str, bytes, os.PathLike)) and not hasattr(path, "write"):
        raise invalid(f"save: path must be a path or a binary file, not {describe(path)}")
    if _is_flat(obj):
        names = {key: value.name for key, value in obj.items() if isinstance(value, Tensor)}
        obj = {**obj, **{key: obj[key].numpy() for key in names}, _NAME_TABLE: names}
    with _replacing(path) if isinstance(path, (str, bytes, os.PathLike)) else contextlib.nullcontext(path) as file:
        if binary:
            _record.write(obj.numpy(), file)
        else:
            _Pickler(file, protocol).dump(obj)


@eager
def load(path: _Path | IO[bytes], *, allow: Iterable[Any] = (), **configs: Any) -> Any:
    """Read what `save` wrote, here or in Paddle, from a path or a binary file.

    No code from the file runs: it may hold only Python's plain values and NumPy's numbers and strings, unless `allow`
    lists other classes, or their full names. `return_numpy=True` gives arrays for tensors, and `keep_name_table=True`
    keeps a state dict's table of names. The prefix of a model that `jit.save` wrote gives its parameters.
    """
    as_arrays, keep_names = configs.pop("return_numpy", False), configs.pop("keep_name_table", False)
    files = {option: name for option in _model.FILE_OPTIONS if (name := configs.pop(option, None))}
    _refuse_others("load", configs)
    if files or _model.is_at(path):
        state = _model.state_of(_model.open_model("load", path, files))
        return {key: x.numpy() for key, x in state.items()} if as_arrays else state
    allow = [allow] if isinstance(allow, (str, type)) else list(allow)
    if not isinstance(path, (str, bytes, os.PathLike)):
        if not hasattr(path, "read") or isinstance(path, io.TextIOBase):
            raise invalid(f"load: path must be a path or a binary file, not {describe(path)}", TypeError)
        with _explaining(getattr(path, "name", "the buffer")):
            return _restore(_read(path, allow), as_arrays, keep_names)
    with _explaining(os.fsdecode(path)):
        if not os.path.exists(path) or os.path.isdir(path):
            raise LoadError("it is a folder" if os.path.isdir(path) else "it does not exist")
        with open(path, "rb") as file:
            content = _read(file, allow, alone=True)
        return _restore(content, as_arrays, keep_names)


def _refuse_others(caller: str, configs: dict[str, Any]) -> None:
    for option, value in configs.items():
        if option not in ("safetensors", "model_filename", "params_filename"):
            raise invalid(f"{caller}: there is no option {option}")
        if value:
            raise invalid(f"{caller}: {option} is not supported", NotImplementedError)


def _everything_in(value: Any) -> Iterator[Any]:
    seen, pending = set(), [value]
    while pending:
        yield (value := pending.pop())
        if isinstance(value, (dict, list, tuple)) and id(value) not in seen:
            seen.add(id(value))
            pending.extend(value.values() if isinstance(value, dict) else value)


# Writing


def _is_flat(obj: Any) -> bool:
    """Is this a state dict? Beside tensors it may hold dicts without any, such as a scheduler's state."""
    return isinstance(obj, dict) and all(
        isinstance(value, Tensor)
        or (isinstance(value, dict) and not any(isinstance(item, Tensor) for item in _everything_in(value)))
        for value in obj.values()
    )


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, Tensor):
            return tuple, ((obj.name, obj.numpy()),)
        if isinstance(obj, DenseTensor):
            return np.asarray(obj).__reduce__()
        if isinstance(obj, Size):
            return list, (list(obj),)
        if isinstance(obj, TensorSize):
            return int, (int(obj),)
        if isinstance(obj, GeneratorState):
            return GeneratorState, (obj._text,)
        if isinstance(obj, getattr(sys.modules.get("sampan.nn"), "Layer", ())):
            raise invalid(f"save: {type(obj).__name__} is a Layer; save its state_dict()")
        return NotImplemented


@contextlib.contextmanager
def _replacing(path: _Path) -> Iterator[IO[bytes]]:
    """Give a file that takes the place of `path` once it has been written without error."""
    if not os.path.basename(path) or os.path.isdir(path):
        raise invalid(f"save: {os.fsdecode(path)!r} names a folder, not a file")
    if os.path.exists(path) and not (os.path.isfile(path) and os.access(path, os.W_OK)):
        # Renaming would destroy a pipe or a device, and get round the protection of a read-only file.
        with open(path, "wb") as file:
            yield file
        return
    target = os.path.realpath(os.fsdecode(path))
    os.makedirs(os.path.dirname(target), exist_ok=True)
    temporary = os.path.join(os.path.dirname(target), f".saving-{os.urandom(8).hex()}")
    try:
        with open(temporary, "xb") as file:
            if os.path.exists(target):
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.remove(temporary)


# Reading


@contextlib.contextmanager
def _explaining(name: object) -> Iterator[None]:
    try:
        yield
    except LoadError as error:
        raise LoadError(f"(InvalidArgument) load: cannot read {name}: {error}") from None
    except (OSError, MemoryError, ImportError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise LoadError(f"(InvalidArgument) load: cannot read {name}: it is damaged ({cause})") from error


def _read(file: IO[bytes], allow: list[Any], alone: bool = False) -> Any:
    """Read one object. Unless it is `alone`, more may follow it in the file."""
    if not file.seekable():
        file = io.BytesIO(file.read())
    head = file.read(32)
    file.seek(-len(head), os.SEEK_CUR)
    if not head:
        raise LoadError("it is empty")
    for start, kind in _OTHER_FILES.items():
        if head.startswith(start):
            raise LoadError(f"it is {kind}")
    source = Source(file)
    if head.startswith(pickle.PROTO):
        return Unpickler(source, allow).load()
    if not _record.HEADER.startswith(head[: len(_record.HEADER)]):
        raise LoadError(f"it is not a pickle of protocol 2 or later: it begins with {head[:16]!r}")
    array = _record.read(source)
    if alone and source.left:
        raise LoadError("it holds several tensors without names, as the .pdiparams file of an exported model does")
    return array


def _is_named(value: Any) -> bool:
    return type(value) is tuple and len(value) == 2 and isinstance(value[0], str) and _is_numeric(value[1])


def _is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biufc"


def _restore(content: Any, as_arrays: bool, keep_names: bool) -> Any:
    """Turn the arrays that stand for tensors into tensors."""
    tensors: dict[int, tuple[object, Tensor]] = {}

    def tensor(name: str | None, array: NDArray[Any]) -> Any:
        if as_arrays:
            return array
        if id(array) not in tensors:
            tensors[id(array)] = array, to_tensor(array)
            if name:
                tensors[id(array)][1].name = name
        return tensors[id(array)][1]

    if isinstance(content, dict):
        _join_split_arrays(content)
        if _NAME_TABLE in content:
            names = content[_NAME_TABLE] if keep_names else content.pop(_NAME_TABLE)
            content.update({key: (names[key], content[key]) for key in names if _is_numeric(content.get(key))})
            return _replace(content, _is_named, lambda pair: tensor(*pair))
    if any(map(_is_named, _everything_in(content))):
        return _replace(content, _is_named, lambda pair: tensor(*pair))
    return _replace(content, _is_numeric, lambda array: tensor(None, array))


def _join_split_arrays(content: dict[Any, Any]) -> None:
    """Under protocols 2 and 3, which limit a string to 4 GiB, Paddle writes a big array in slices."""
    used: set[int] = set()
    for key, layout in content.pop(_SPLIT_TABLE, {}).items():
        slices = [content.pop(name) for name in layout["slices"]]
        for part in slices:
            if not _is_numeric(part) or id(part) in used:
                raise TypeError("a slice of a big array is repeated, or is no array")
            used.add(id(part))
        content[key] = np.concatenate(slices).reshape(layout["OriginShape"])


def _replace(content: Any, wanted: Callable[[Any], bool], convert: Callable[[Any], Any]) -> Any:
    """Convert the wanted values of a nest. Its lists and dicts change in place, so what was shared still is."""
    done: dict[int, tuple[Any, Any]] = {}

    def visit(value: Any, depth: int) -> Any:
        if wanted(value):
            return convert(value)
        if not isinstance(value, (dict, list, tuple)):
            return value
        if id(value) in done:
            return done[id(value)][1]
        if depth == MAX_DEPTH:
            raise LoadError(f"it is nested more than {MAX_DEPTH} deep")
        done[id(value)] = value, value
        if isinstance(value, tuple):
            done[id(value)] = value, tuple.__new__(type(value), [visit(item, depth + 1) for item in value])
        else:
            for key in list(value) if isinstance(value, dict) else range(len(value)):
                value[key] = visit(value[key], depth + 1)
        return done[id(value)][1]

    return visit(content, 0)
