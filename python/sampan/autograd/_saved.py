"""Choosing how the tape keeps the tensors that backward needs."""

from __future__ import annotations

from _thread import _local  # `threading.local`, without the cost of importing that module
from collections.abc import Callable
from typing import Any

from sampan import _C
from sampan._C import Tensor
from sampan.framework.mode import refuse_in_function


class _Active(_local):
    def __init__(self) -> None:
        self.hooks: list[tuple[Any, Any]] = [(None, None)]


_active = _Active()


class saved_tensors_hooks:
    """Inside a block, the tape keeps `pack_hook(x)` in place of each tensor. Backward gives that to `unpack_hook`."""

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        refuse_in_function("saved_tensors_hooks")
        _C.set_saved_tensor_hooks(self.pack_hook, self.unpack_hook)
        _active.hooks.append((self.pack_hook, self.unpack_hook))

    def __exit__(self, *error: object) -> None:
        _active.hooks.pop()
        _C.set_saved_tensor_hooks(*_active.hooks[-1])
