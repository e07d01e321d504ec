"""Checks of arguments, which programs that define their own ops call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor
from sampan._compat.base import Variable
from sampan._types import dtype_name

if TYPE_CHECKING:
    from sampan._typing import DTypeLike


def convert_dtype(dtype: DTypeLike) -> str:
    """Return NumPy's name for a dtype, which for bfloat16 is that of its bits."""
    return dtype_name(dtype).replace("bfloat16", "uint16")


def check_type(input: Any, input_name: str, expected_type: Any, op_name: str, extra_message: str = "") -> None:
    """Check the type of an input to a graph. When ops run at once they check for themselves, and this accepts all."""


def check_dtype(
    input_dtype: DTypeLike, input_name: str, expected_dtype: Sequence[str], op_name: str, extra_message: str = ""
) -> None:
    """As `check_type`, for a dtype."""


def check_variable_and_dtype(
    input: Any, input_name: str, expected_dtype: Sequence[str], op_name: str, extra_message: str = ""
) -> None:
    """As `check_type`, for a tensor and its dtype."""


def check_shape(
    shape: Any,
    op_name: str,
    expected_shape_type: Any = (list, tuple, Variable, Tensor),
    expected_element_type: Any = (int, Variable, Tensor),
    expected_tensor_dtype: Sequence[str] = ("int32", "int64"),
) -> None:
    """As `check_type`, for a shape."""
