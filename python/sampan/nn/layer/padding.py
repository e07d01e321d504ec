"""The padding layers: one for each mode and number of spatial axes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sampan._C import Tensor
from sampan.nn import functional as F
from sampan.nn.layer.layers import Layer, _settings
from sampan.tensor._define import aliases

if TYPE_CHECKING:
    from sampan._typing import IntsLike

__all__ = [
    "CircularPad1D", "CircularPad1d", "CircularPad2D", "CircularPad2d", "CircularPad3D", "CircularPad3d",
    "ConstantPad1D", "ConstantPad1d", "ConstantPad2D", "ConstantPad2d", "ConstantPad3D", "ConstantPad3d",
    "Pad1D", "Pad2D", "Pad3D",
    "ReflectionPad1D", "ReflectionPad1d", "ReflectionPad2D", "ReflectionPad2d", "ReflectionPad3D", "ReflectionPad3d",
    "ReplicationPad1D", "ReplicationPad1d", "ReplicationPad2D", "ReplicationPad2d", "ReplicationPad3D",
    "ReplicationPad3d", "ZeroPad1D", "ZeroPad1d", "ZeroPad2D", "ZeroPad2d", "ZeroPad3D", "ZeroPad3d",
]  # fmt: skip


class _PadnD(Layer):
    _axes: int

    def __init__(self, padding: IntsLike, mode: str, value: float, data_format: str, name: str | None) -> None:
        super().__init__()
        self.padding = [padding] * 2 * self._axes if isinstance(padding, int) else padding
        self._mode = mode
        self.value = value
        self._data_format = data_format
        self._name = name

    @aliases(x="input")
    def forward(self, x: Tensor) -> Tensor:
        """Return `x`, padded."""
        return F.pad(x, self.padding, self._mode, self.value, self._data_format)

    def extra_repr(self) -> str:
        """Show the settings."""
        text = f"padding={self.padding}, mode={self._mode}, value={self.value}, data_format={self._data_format}"
        return _settings(text, name=self._name)


def _family(axes: int, default: str) -> list[type[_PadnD]]:
    """Make the layers for a number of spatial axes: the general one, the constant one, and those of one mode."""

    def define(prefix: str, base: type[_PadnD], init: object, filling: str) -> type[_PadnD]:
        doc = f"Pads {axes} spatial axes with {filling}. `functional.pad` explains the order of `padding`."
        members = {"__init__": init, "__doc__": doc, "__module__": __name__, "_axes": axes}
        return type(f"{prefix}Pad{axes}D", (base,), members)

    def any_mode(
        self: _PadnD,
        padding: IntsLike,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str = default,
        name: str | None = None,
    ) -> None:
        _PadnD.__init__(self, padding, mode, value, data_format, name)

    def constant(
        self: _PadnD, padding: IntsLike, value: float, data_format: str = default, name: str | None = None
    ) -> None:
        _PadnD.__init__(self, padding, "constant", value, data_format, name)

    def fixed(mode: str) -> object:
        def init(self: _PadnD, padding: IntsLike, data_format: str = default, name: str | None = None) -> None:
            _PadnD.__init__(self, padding, mode, 0.0, data_format, name)

        return init

    general = define("", _PadnD, any_mode, "what `mode` says")
    return [
        general,
        define("Constant", general, constant, "`value`"),
        define("Zero", general, fixed("constant"), "zeros"),
        define("Reflection", general, fixed("reflect"), "their mirror images"),
        define("Replication", general, fixed("replicate"), "copies of their edges"),
        define("Circular", general, fixed("circular"), "their opposite ends"),
    ]


Pad1D, ConstantPad1D, ZeroPad1D, ReflectionPad1D, ReplicationPad1D, CircularPad1D = _family(1, "NCL")
Pad2D, ConstantPad2D, ZeroPad2D, ReflectionPad2D, ReplicationPad2D, CircularPad2D = _family(2, "NCHW")
Pad3D, ConstantPad3D, ZeroPad3D, ReflectionPad3D, ReplicationPad3D, CircularPad3D = _family(3, "NCDHW")

ConstantPad1d, ConstantPad2d, ConstantPad3d = ConstantPad1D, ConstantPad2D, ConstantPad3D
ZeroPad1d, ZeroPad2d, ZeroPad3d = ZeroPad1D, ZeroPad2D, ZeroPad3D
ReflectionPad1d, ReflectionPad2d, ReflectionPad3d = ReflectionPad1D, ReflectionPad2D, ReflectionPad3D
ReplicationPad1d, ReplicationPad2d, ReplicationPad3d = ReplicationPad1D, ReplicationPad2D, ReplicationPad3D
CircularPad1d, CircularPad2d, CircularPad3d = CircularPad1D, CircularPad2D, CircularPad3D
