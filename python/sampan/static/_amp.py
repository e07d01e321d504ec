"""Mixed precision for programs, which on the CPU changes nothing."""

from __future__ import annotations

import warnings
from collections.abc import Collection
from typing import Any

from sampan import _C
from sampan._errors import invalid
from sampan.device import _CPU


class AutoMixedPrecisionLists:
    """The ops that an accelerator should, and should not, compute in half precision."""

    def __init__(
        self,
        custom_white_list: Collection[str] | None = None,
        custom_black_list: Collection[str] | None = None,
        custom_black_varnames: Collection[str] | None = None,
        dtype: str = "float16",
    ) -> None:
        self.white_list, self.black_list = set(custom_white_list or ()), set(custom_black_list or ())
        self.black_varnames, self.amp_dtype = custom_black_varnames, dtype
        if both := self.white_list & self.black_list:
            raise invalid(f"the white list and the black list both have {sorted(both)}")


class _Decorated:
    """An optimizer with the extra methods of a mixed-precision one."""

    def __init__(self, optimizer: Any) -> None:
        self._optimizer = optimizer

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_optimizer"), name)

    def amp_init(self, place: Any, scope: Any = None, test_program: Any = None, *args: Any, **kwargs: Any) -> None:
        """Halve the parameters that an accelerator uses in half precision, of which there are none."""


def decorate(optimizer: Any, *args: Any, **kwargs: Any) -> Any:
    """Return an optimizer that casts and scales nothing, with a warning."""
    if _C.default_device() != _CPU:
        warnings.warn("static.amp.decorate has no effect: build the program inside amp.auto_cast", stacklevel=2)
        return _Decorated(optimizer)
    warnings.warn("static.amp.decorate needs an accelerator, so it makes no effect on Place(cpu)", stacklevel=2)
    return _Decorated(optimizer)
