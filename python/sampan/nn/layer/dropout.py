"""Dropouts, which act only while training."""

from __future__ import annotations

from collections.abc import Sequence

from sampan._C import Tensor
from sampan.nn import functional as F
from sampan.nn.layer.layers import Layer, _settings

__all__ = ["AlphaDropout", "Dropout", "Dropout2D", "Dropout3D", "FeatureAlphaDropout"]


class Dropout(Layer):
    """Zeroes elements at random while training. `functional.dropout` explains the options."""

    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: int | Sequence[int] | None = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p, self.inplace, self.axis, self.mode, self.name = p, inplace, axis, mode, name

    def forward(self, input: Tensor) -> Tensor:
        """Return `input` with some elements dropped."""
        return F.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)

    def extra_repr(self) -> str:
        """Show the options."""
        return (
            _settings(f"p={self.p}, axis={self.axis}, mode={self.mode}", name=self.name) + f", inplace={self.inplace}"
        )


class _ChannelDropout(Layer):
    def __init__(self, p: float, data_format: str, name: str | None) -> None:
        super().__init__()
        self.p, self.data_format, self.name = p, data_format, name

    def extra_repr(self) -> str:
        """Show the options."""
        return _settings(f"p={self.p}, data_format={self.data_format}", name=self.name)


class Dropout2D(_ChannelDropout):
    """Zeroes whole channels of images at random."""

    def __init__(self, p: float = 0.5, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)

    def forward(self, input: Tensor) -> Tensor:
        """Return `input` with some channels dropped."""
        return F.dropout2d(input, self.p, self.training, self.data_format)


class Dropout3D(_ChannelDropout):
    """Zeroes whole channels of volumes at random."""

    def __init__(self, p: float = 0.5, data_format: str = "NCDHW", name: str | None = None) -> None:
        super().__init__(p, data_format, name)

    def forward(self, input: Tensor) -> Tensor:
        """Return `input` with some channels dropped."""
        return F.dropout3d(input, self.p, self.training, self.data_format)


class _SeluDropout(Layer):
    def __init__(self, p: float = 0.5, name: str | None = None) -> None:
        super().__init__()
        self.p, self.name = p, name

    def extra_repr(self) -> str:
        """Show the options."""
        return _settings(f"p={self.p}", name=self.name)


class AlphaDropout(_SeluDropout):
    """Drops elements in a way that keeps a mean of 0 and a variance of 1, for networks of SELUs."""

    def forward(self, input: Tensor) -> Tensor:
        """Return `input` with some elements dropped."""
        return F.alpha_dropout(input, self.p, self.training)


class FeatureAlphaDropout(_SeluDropout):
    """Does as `AlphaDropout`, to whole channels."""

    def forward(self, input: Tensor) -> Tensor:
        """Return `input` with some channels dropped."""
        return F.feature_alpha_dropout(input, self.p, self.training)
