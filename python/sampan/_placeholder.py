"""Names that exist only so that a program's imports succeed."""

from __future__ import annotations

from typing import Any, NoReturn


def placeholder(name: str) -> Any:
    """Return a stand-in for Paddle's `name`. It can be imported, subclassed and tested for, but not called."""

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError(f"(Unimplemented) Sampan does not have {name}")

    members = {"__new__": refuse, "_unimplemented": True, "__doc__": "Sampan does not have this."}
    return type(name.rpartition(".")[2], (), members)
