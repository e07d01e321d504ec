"""Checks of arguments. Paddle makes most of these with `assert`, so programs expect an AssertionError."""

from numbers import Integral

from sampan._errors import describe, invalid


class NoLengthError(RuntimeError, ValueError, TypeError):
    """A stream has no length. Paddle raises the first two types; `list` and progress bars overlook the third."""


def require(holds: object, rule: str, kind: type[Exception] = AssertionError) -> None:
    """Raise unless `holds` is true."""
    if not holds:
        raise invalid(rule, kind)


def require_count(least: int, kind: type[Exception] = AssertionError, **values: object) -> None:
    """Raise unless each value is an integer of at least `least`."""
    for name, value in values.items():
        holds = isinstance(value, Integral) and int(value) >= least
        require(holds, f"{name} must be an integer of at least {least}, not {describe(value)}", kind)


def require_flag(kind: type[Exception] = AssertionError, **values: object) -> None:
    """Raise unless each value is a bool."""
    for name, value in values.items():
        require(isinstance(value, bool), f"{name} must be True or False, not {describe(value)}", kind)
