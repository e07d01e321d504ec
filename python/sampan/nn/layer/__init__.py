"""The layers, by family. `sampan.nn` exports them."""

import sys
from typing import Any


def __getattr__(name: str) -> Any:
    # Paddle offers the layers here too.
    if isinstance(found := vars(sys.modules["sampan.nn"]).get(name), type):
        return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
