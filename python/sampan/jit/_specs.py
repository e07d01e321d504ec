"""What an `input_spec` says of a call's arguments."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from sampan._C import Tensor
from sampan._errors import describe
from sampan.jit._arguments import Shapes, is_numeric_array
from sampan.static._input_spec import InputSpec
from sampan.tensor.creation import empty, to_tensor


def checked_specs(specs: Any) -> list[Any]:
    """Return an `input_spec` with each example tensor described."""
    if not isinstance(specs, (list, tuple)):
        raise TypeError(f"(InvalidType) to_static: input_spec must be a list or a tuple, not {describe(specs)}")
    return [_mapped(spec, Tensor, InputSpec.from_tensor) for spec in specs]


def agree(a: Any, b: Any) -> bool:
    """Tell whether two specs could describe the same arguments."""
    if isinstance(a, InputSpec) and isinstance(b, InputSpec):
        lengths = (m == n or -1 in (m, n) for m, n in zip(a.shape, b.shape, strict=False))
        return a.dtype is b.dtype and len(a.shape) == len(b.shape) and all(lengths)
    if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)):
        return all(map(agree, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return all(agree(a[key], b[key]) for key in a.keys() & b.keys())
    return bool(a == b)


def examples(values: Any, shapes: Shapes) -> Any:
    """Put a tensor in the place of each InputSpec, and note its lengths in `shapes`."""

    def example(spec: InputSpec) -> Tensor:
        x = empty([abs(length) for length in spec.shape], spec.dtype)
        x.stop_gradient = spec.stop_gradient or not (x.is_floating_point() or x.is_complex())
        shapes[id(x)] = spec.shape
        return x

    return _mapped(values, InputSpec, example)


def _mapped(value: Any, kind: type, function: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_mapped(item, kind, function) for item in value)
    if type(value) is dict:
        return {key: _mapped(item, kind, function) for key, item in value.items()}
    return function(value) if isinstance(value, kind) else value


def _describes_tensors(spec: Any) -> bool:
    if isinstance(spec, (list, tuple, dict)):
        return any(map(_describes_tensors, spec.values() if isinstance(spec, dict) else spec))
    return isinstance(spec, InputSpec)


def match(spec: Any, value: Any, shapes: Shapes, strict: bool) -> Any:
    """Note in `shapes` the lengths that a spec gives to the tensors in a value, and return what to call with.

    If `strict`, a plain value in the spec replaces the caller's, and a value that is nested otherwise is an error.
    """
    if isinstance(spec, InputSpec):
        return _match_tensor(spec, value, shapes, strict)
    if not _describes_tensors(spec):
        return spec if strict else value
    if not isinstance(value, dict if isinstance(spec, dict) else (list, tuple)):
        if strict:
            raise TypeError(f"to_static: the input_spec has {describe(spec)}, but the argument is {describe(value)}")
        return value
    return _match_parts(spec, value, shapes, strict)


def _match_tensor(spec: InputSpec, value: Any, shapes: Shapes, strict: bool) -> Any:
    if strict and is_numeric_array(value):
        value = to_tensor(value)
    if isinstance(value, Tensor):
        shape = value.shape
        if len(shape) == len(spec.shape) and all(a in (-1, b) for a, b in zip(spec.shape, shape, strict=True)):
            shapes.setdefault(id(value), spec.shape)
        else:
            warnings.warn(f"to_static: a tensor of shape {list(shape)} does not fit {spec}", stacklevel=2)
    elif strict:
        raise RuntimeError(f"to_static: the input_spec has {spec}, but the argument is {describe(value)}")
    return value


def _match_parts(spec: Any, value: Any, shapes: Shapes, strict: bool) -> Any:
    if isinstance(spec, dict):
        parts = {key: match(spec[key], value[key], shapes, strict) for key in spec if key in value}
    else:
        if strict and len(value) < len(spec):
            raise ValueError(f"to_static: the input_spec describes {len(spec)} values, but only {len(value)} are given")
        parts = {index: match(spec[index], item, shapes, strict) for index, item in enumerate(value[: len(spec)])}
    if all(part is value[key] for key, part in parts.items()):
        return value
    if isinstance(value, dict):
        return {**value, **parts}
    return getattr(type(value), "_make", type(value))([parts.get(index, item) for index, item in enumerate(value)])
