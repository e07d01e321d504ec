"""The layers, by family. `sampan.nn` exports them."""

import sys as _sys
import typing as _typing


def __getattr__(name: str) -> _typing.Any:
    # Paddle offers the layers here too.
    if isinstance(found := vars(_sys.modules["sampan.nn"]).get(name), type):
        return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
