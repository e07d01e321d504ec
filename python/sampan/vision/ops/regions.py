"""Pooling regions of interest to one size. `boxes_num` says how many of the `boxes` each image has."""

from __future__ import annotations

import math
from collections.abc import Sequence

import sampan
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import convertible
from sampan.nn.layer.layers import Layer
from sampan.tensor._arguments import integers
from sampan.tensor.creation import _positions
from sampan.vision.ops._boxes import expect, image_of_each


def _regions(x: Tensor, boxes: Tensor, boxes_num: Tensor, size: int | Sequence[int]) -> tuple[Tensor, list[int]]:
    """Check what all of these ops take. Return the image of each box, and the numbers of bins."""
    if not isinstance(size, (int, list, tuple)):
        raise invalid(f"output_size must be an integer or a pair, not {describe(size)}", TypeError)
    bins = [size] * 2 if isinstance(size, int) else integers(size)
    if len(bins) != 2 or min(bins) <= 0:
        raise invalid(f"output_size must be one or two positive integers, not {size}")
    batch = expect(x, "x", None, None, None, None)[0]
    return image_of_each(expect(boxes, "boxes", None, 4)[0], boxes_num, batch), bins


def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> Tensor:
    """Average bilinear samples in each bin: `sampling_ratio` a side, or about one a pixel if that is not positive.

    With `aligned`, the centre of the first pixel is at 0.5 and not at 0.
    """
    images, bins = _regions(x, boxes, boxes_num, output_size)
    return ops.roi_align(x, boxes.detach() * spatial_scale, images, bins, sampling_ratio, bool(aligned))


def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """Take the largest element of each bin, or 0 if it is empty. Boxes are rounded to whole pixels."""
    images, bins = _regions(x, boxes, boxes_num, output_size)
    positions = ops.roi_argmax(x, boxes.detach() * spatial_scale, images, bins)
    # An empty bin has position -1, where this puts a zero.
    planes = ops.pad(ops.flatten(x, 2, 3), [0, 0, 0, 0, 0, 1], "constant", 0)
    return ops.index_get(planes, [images[:, None, None, None], _positions(x.shape[1])[:, None, None], positions], 0)


def _bin_means(start: Tensor, end: Tensor, bins: int, length: int) -> Tensor:
    """Return the weights [boxes, bins, pixels] that average each bin along one axis."""
    edges = _positions(bins + 1, start.dtype) * (ops.clip(end - start, 0.1, math.inf) / bins)[:, None] + start[:, None]
    pixels = _positions(length, start.dtype)
    inside = ((pixels >= ops.floor(edges[:, :-1, None])) & (pixels < ops.ceil(edges[:, 1:, None]))).astype(start.dtype)
    return inside / ops.clip(ops.sum(inside, [2], True), 1, math.inf)


@convertible
def _weighted_bins(maps: Tensor, rows: Tensor, columns: Tensor, boxes_num: Tensor) -> Tensor:
    """Sum each image's `maps` with the weights of its boxes' `rows` and `columns`."""
    batch, down, _, channels, across, width = maps.shape
    planes, parts, start = ops.flatten(maps, 3, 5), [ops.full([0, channels, down, across], 0, maps.dtype)], 0
    for image in range(batch):
        count = int(boxes_num[image])
        strips = ops.transpose(rows[start : start + count], [1, 0, 2]) @ planes[image]
        strips = ops.reshape(strips, [down, count, channels, across, width]) * columns[start : start + count, None]
        parts.append(ops.transpose(ops.sum(strips, [4], False), [1, 2, 0, 3]))
        start += count
    return sampan.concat(parts)


def psroi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: int | Sequence[int],
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """Average each bin in channels of its own, as R-FCN does. Each run of as many channels as bins gives one."""
    _, (down, across) = _regions(x, boxes, boxes_num, output_size)
    batch, channels, height, width = x.shape
    if channels % (down * across):
        raise invalid(f"{channels} channels cannot be shared among {down} by {across} bins")
    channels //= down * across
    left, top, right, bottom = ops.unbind(ops.trunc(boxes.detach() + ops.sign(boxes.detach()) / 2), 1)
    rows = _bin_means(top * spatial_scale, (bottom + 1) * spatial_scale, down, height).astype(x.dtype)
    columns = _bin_means(left * spatial_scale, (right + 1) * spatial_scale, across, width).astype(x.dtype)

    maps = ops.transpose(ops.reshape(x, [batch, channels, down, across, height, width]), [0, 2, 4, 1, 3, 5])
    return _weighted_bins(maps, rows, columns, boxes_num)


class RoIAlign(Layer):
    """Applies `roi_align`."""

    def __init__(self, output_size: int | Sequence[int], spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size = output_size
        self._spatial_scale = spatial_scale

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        """Return the bins of each box."""
        return roi_align(x, boxes, boxes_num, self._output_size, self._spatial_scale, aligned=aligned)


class RoIPool(Layer):
    """Applies `roi_pool`."""

    def __init__(self, output_size: int | Sequence[int], spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size = output_size
        self._spatial_scale = spatial_scale

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        """Return the bins of each box."""
        return roi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)

    def extra_repr(self) -> str:
        """Show the settings."""
        return f"output_size={self._output_size}, spatial_scale={self._spatial_scale}"


class PSRoIPool(Layer):
    """Applies `psroi_pool`."""

    def __init__(self, output_size: int | Sequence[int], spatial_scale: float = 1.0) -> None:
        super().__init__()
        self.output_size = output_size
        self.spatial_scale = spatial_scale

    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        """Return the bins of each box."""
        return psroi_pool(x, boxes, boxes_num, self.output_size, self.spatial_scale)
