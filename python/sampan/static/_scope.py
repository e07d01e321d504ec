"""Scopes, which hold the values of parameters and other lasting variables by name.

A program's own tensors only describe those variables. Before it runs they are bound: pointed at a scope's memory.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan.framework.mode import untraced
from sampan.tensor._convert import to_tensor
from sampan.tensor._internals import DenseTensor


class Stored(DenseTensor):
    """A value that is read and written at once, even while a program is being built."""

    __init__ = untraced()(DenseTensor.__init__)
    __array__ = untraced()(DenseTensor.__array__)
    __str__ = untraced()(DenseTensor.__str__)
    _clear = untraced()(DenseTensor._clear)
    _set_dims = untraced()(DenseTensor._set_dims)
    _share_data_with = untraced()(DenseTensor._share_data_with)
    set = untraced()(DenseTensor.set)


class Slot:
    """A scope's entry."""

    def __init__(self) -> None:
        self._value = Stored()

    def get_tensor(self) -> Stored:
        """Return the value, which `numpy.array` reads and its `set` writes."""
        return self._value


class Scope:
    """Values by name. An inner scope also sees those of the scopes around it."""

    def __init__(self) -> None:
        self._slots: dict[str, Slot] = {}
        self._outer: Scope | None = None

    def var(self, name: str) -> Slot:
        """Return this scope's own entry for `name`, which is made if there is none."""
        if name not in self._slots:
            self._slots[name] = Slot()
        return self._slots[name]

    def find_var(self, name: str) -> Slot | None:
        """Return the nearest entry for `name`, or None."""
        return self._slots.get(name) or (self._outer.find_var(name) if self._outer else None)

    def local_var_names(self) -> list[str]:
        """Return the names of this scope's own entries."""
        return list(self._slots)

    def size(self) -> int:
        """Return the number of this scope's own entries."""
        return len(self._slots)

    def erase(self, names: Iterable[str]) -> None:
        """Remove entries."""
        for name in names:
            self._slots.pop(name, None)

    def new_scope(self) -> Scope:
        """Return an inner scope."""
        inner = Scope()
        inner._outer = self
        return inner

    def drop_kids(self) -> None:
        """Let go of the inner scopes, to which a scope never holds on."""

    def _bind(self, variables: Iterable[Tensor], required: bool = True) -> None:
        """Point variables at this scope's values."""
        for variable in variables:
            slot = self.find_var(variable.name)
            if slot and variable._shares_storage(slot._value._tensor):
                continue
            if slot and not (fault := _misfit(variable, slot._value._tensor)):
                with untraced():
                    variable._set_data(slot._value._tensor)
                variable._started = True
            elif required and slot and slot._value._is_initialized():
                raise invalid(f"in the scope, {fault}; is the value another program's?")
            elif required:
                raise RuntimeError(f"(NotFound) {variable.name} has no value in the scope: run the startup program")

    def _nearest(self, name: str) -> Stored:
        """Return the value that a name has here, or else a new one."""
        return (self.find_var(name) or self.var(name))._value

    def _value_of(self, variable: Tensor) -> Stored:
        self._bind([variable])
        return self._nearest(variable.name)

    def _adopt(self, variable: Tensor) -> None:
        """Take a variable's memory for its value."""
        self.var(variable.name)._value._tensor._set_data(variable)
        variable._started = True

    @untraced()
    def _store(self, values: Mapping[Tensor, Any], error: type[Exception] = ValueError) -> None:
        """Copy in arrays or tensors: all of them, or none if one does not fit its variable."""
        tensors = {variable: _fitted(variable, value, error) for variable, value in values.items()}
        for variable, tensor in tensors.items():
            held = self._nearest(variable.name)._tensor
            if _misfit(variable, held):
                held._set_data(tensor)
            else:
                ops.copy_(held, tensor)
            variable._set_data(held)


def _misfit(variable: Tensor, value: Tensor) -> str | None:
    if value.shape == variable.shape and value.dtype is variable.dtype:
        return None
    return f"{variable.name} is {value.dtype} {list(value.shape)}, and must be {variable.dtype} {list(variable.shape)}"


def _fitted(variable: Tensor, value: Any, error: type[Exception]) -> Tensor:
    if not hasattr(value, "__array__"):
        raise invalid(f"the value of {variable.name} must be an array or a tensor, not {describe(value)}", TypeError)
    tensor = to_tensor(np.asarray(value))
    # Before Paddle 2.5, one number had the shape [1].
    if variable.ndim == 0 and tensor.shape == [1]:
        tensor = ops.reshape(tensor, ())
    if fault := _misfit(variable, tensor):
        raise invalid(f"the value given for {fault}", error)
    return tensor


_scope = Scope()


def global_scope() -> Scope:
    """Return the scope in which programs run by default."""
    return _scope


def or_global(scope: Scope | None) -> Scope:
    """Return a scope, or for None the global one."""
    if not isinstance(scope, Scope | None):
        raise invalid(f"expected a Scope, but got {describe(scope)}", TypeError)
    return scope or _scope


@contextlib.contextmanager
def scope_guard(scope: Scope) -> Iterator[None]:
    """Make `scope` the global one inside a block."""
    global _scope
    before, _scope = _scope, or_global(scope)
    try:
        yield
    finally:
        _scope = before
