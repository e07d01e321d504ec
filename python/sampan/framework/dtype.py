"""The dtype of floating-point tensors for which none is given."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._types import FLOATS, dtype, dtype_name, parse_dtype

if TYPE_CHECKING:
    from sampan._typing import DTypeLike

_default = dtype.FLOAT32


def get_default_dtype() -> str:
    """Return the name of the default floating-point dtype."""
    return dtype_name(_default)


def set_default_dtype(d: DTypeLike) -> None:
    """Set the default floating-point dtype."""
    global _default
    if parse_dtype(d) not in FLOATS:
        raise TypeError(f"(InvalidType) set_default_dtype: {dtype_name(d)} is not a floating-point dtype")
    _default = parse_dtype(d)


def _or_default(given: DTypeLike | None) -> dtype:
    return _default if given is None else parse_dtype(given)
