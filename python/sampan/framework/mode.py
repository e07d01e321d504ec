"""Whether ops run at once or build a graph. They always run at once."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan.device import _resolve

if TYPE_CHECKING:
    from sampan._typing import PlaceLike


def in_dynamic_mode() -> bool:
    """Return whether ops run at once."""
    return True


def disable_static(place: PlaceLike | None = None) -> None:
    """Make ops run at once, on `place`."""
    _resolve(place)
