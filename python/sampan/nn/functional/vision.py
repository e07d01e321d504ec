"""Resizing, sampling and rearranging images."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import at_least, differ, fails, same_shape, to_float, to_int
from sampan._types import dtype
from sampan.nn.functional._window import channels_first, channels_last
from sampan.tensor._arguments import integer, integers, shape_of
from sampan.tensor._define import F, aliases, into

if TYPE_CHECKING:
    from sampan._typing import IntsLike

__all__ = [
    "affine_grid", "channel_shuffle", "fold", "grid_sample", "interpolate", "pixel_shuffle", "pixel_unshuffle",
    "temporal_shift", "unfold", "upsample",
]  # fmt: skip

_Scales: TypeAlias = float | Tensor | Sequence[float | Tensor]

_FORMATS = {3: ("NCW", "NWC"), 4: ("NCHW", "NHWC"), 5: ("NCDHW", "NDHWC")}
# The core's name for each mode of interpolation, and the ranks that it takes.
_MODES = {
    "nearest": ("nearest", (4, 5)),
    "linear": ("linear", (3,)),
    "bilinear": ("linear", (4,)),
    "trilinear": ("linear", (5,)),
    "bicubic": ("cubic", (4,)),
    "area": ("area", (3, 4, 5)),
}


def _from_format(x: Tensor, data_format: str | None, ranks: Sequence[int] = (4,)) -> Tensor:
    """View images with their channels as the second axis."""
    rank = len(shape_of(x))
    if rank not in ranks:
        raise invalid(f"the input must have {' or '.join(map(str, ranks))} axes, but has shape {list(x.shape)}")
    if data_format is not None and data_format not in _FORMATS[rank]:
        raise invalid(f"{rank} axes take a data_format in {_FORMATS[rank]}, not {data_format!r}")
    return channels_first(x) if data_format == _FORMATS[rank][1] else x


def _in_format(x: Tensor, data_format: str | None) -> Tensor:
    """Undo `_from_format`."""
    return x if data_format is None or data_format[1] == "C" else channels_last(x)


def _for_each_axis(value: Any, axes: int, what: str) -> Sequence[Any]:
    """Return one item an axis, from as many or from a single number."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (int, float)):
        return [value] * axes
    if not isinstance(value, (list, tuple)):
        raise invalid(f"{what} must be a number, a list or a tensor, not {describe(value)}", TypeError)
    if len(value) != axes:
        raise invalid(f"{what} must have {axes} items, not {len(value)}")
    return value


def _resize(x: Tensor, *settings: Any) -> Tensor:
    """Extend the core's `interpolate` to the integers that Paddle takes."""
    if x.dtype is dtype.UINT8:
        # Results are truncated, and rounding must not take a whole number below itself.
        return ops.cast(ops.clip(ops.interpolate(ops.cast(x, "float64"), *settings) + 1e-9, 0, 255), "uint8")
    if settings[1] != "nearest" or x.is_floating_point():
        return ops.interpolate(x, *settings)
    space = x.shape[2:]
    positions = ops.interpolate(ops.reshape(ops.arange(0, math.prod(space), 1, "float64"), [1, 1, *space]), *settings)
    return ops.index_get(ops.flatten(x, 2, -1), [ops.cast(positions[0, 0], "int64")], 2)


def _also_in_torch_order(function: F) -> F:
    """Take a sixth argument that is no `align_mode` as `recompute_scale_factor`, and a seventh as `antialias`."""

    @functools.wraps(function)
    def _reordering(*args: Any, **kwargs: Any) -> Any:
        if len(args) in (6, 7) and all(arg is None or isinstance(arg, bool) for arg in args[5:]):
            options = dict(zip(("recompute_scale_factor", "antialias"), args[5:], strict=False))
            return function(*args[:5], **options, **kwargs)
        return function(*args, **kwargs)

    return cast(F, _reordering)


@_also_in_torch_order
@aliases(x="input")
def interpolate(
    x: Tensor,
    size: IntsLike | None = None,
    scale_factor: _Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resize the spatial axes to `size`, or by `scale_factor`.

    The modes are nearest, linear, bilinear, trilinear, bicubic and area. The outer edges of the two grids of pixels
    coincide, or with `align_corners` the centres of their corner pixels. In the linear modes, `align_mode=1` makes
    only the centres of the first pixels coincide. `recompute_scale_factor` takes the scale from the rounded size, and
    `antialias` smooths what shrinks, as Pillow does.
    """
    if mode.lower() not in _MODES:
        raise invalid(f"the mode must be one of {', '.join(_MODES)}, not {mode!r}")
    method, ranks = _MODES[mode.lower()]
    data_format = data_format and data_format.upper()
    x = _from_format(x, data_format, ranks)
    space = x.shape[2:]
    if not isinstance(align_corners, bool):
        raise invalid(f"align_corners must be a bool, not {describe(align_corners)}", TypeError)
    if align_corners and method == "nearest":
        raise invalid("nearest mode cannot align the corners")
    if antialias and mode.lower() not in ("bilinear", "bicubic"):
        raise invalid(f"antialias needs the mode bilinear or bicubic, not {mode}")
    if (size is None) == (scale_factor is None):
        raise invalid("give either size or scale_factor")

    scales = [0.0] * 3
    if size is not None:
        if recompute_scale_factor:
            raise invalid("recompute_scale_factor needs a scale_factor, not a size")
        lengths = [to_int(length) for length in _for_each_axis(size, len(space), "size")]
    else:
        factors = [to_float(factor) for factor in _for_each_axis(scale_factor, len(space), "scale_factor")]
        if any(fails((factor > 0) & (factor < math.inf), "scale_factor must be positive") for factor in factors):
            raise invalid(f"scale_factor must be positive and finite, not {factors}")
        lengths = [to_int(length * factor) for length, factor in zip(space, factors, strict=True)]
        if not recompute_scale_factor:
            surely_resizes = any((factor < 1) is True or (factor >= 2) is True for factor in factors)
            resizes = 1 if surely_resizes else 1 - same_shape(lengths, space)
            scales[-len(space) :] = [factor * resizes for factor in factors]
    if method == "area":
        return _in_format(ops.avg_pool(x, lengths, [], [], False, True, True), data_format)
    return _in_format(_resize(x, lengths, method, align_corners, align_mode, bool(antialias), *scales), data_format)


def upsample(
    x: Tensor,
    size: IntsLike | None = None,
    scale_factor: _Scales | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Resize the spatial axes, as `interpolate` does."""
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode=align_mode, data_format=data_format)


@aliases(x="input")
def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Read images or volumes at the points (x, y) or (x, y, z) of `grid`, in `mode` bilinear or nearest.

    -1 and 1 are the outer edges, or with `align_corners` the centres of the outermost pixels. Beyond those lies what
    `padding_mode` says: zeros, the border, or a reflection.
    """
    shape, grid_shape = shape_of(x), shape_of(grid)
    if mode not in ("bilinear", "nearest"):
        raise invalid(f"the mode must be bilinear or nearest, not {mode!r}")
    if padding_mode not in ("zeros", "border", "reflection"):
        raise invalid(f"the padding_mode must be zeros, border or reflection, not {padding_mode!r}")
    if len(shape) not in (4, 5) or len(grid_shape) != len(shape) or differ(grid_shape[-1:], [len(shape) - 2]):
        raise invalid(f"a grid of shape {list(grid_shape)} does not fit an input of shape {list(shape)}")

    if grid.dtype is not dtype.FLOAT64:
        grid = grid.astype("float32")
    last = ops.stack([ops.full([], length - 1, grid.dtype) for length in shape[:1:-1]], 0)
    extent, margin = (last, 0.0) if align_corners else (last + 1, 0.5)
    points = (grid + 1) * (extent / 2)
    if padding_mode == "reflection":
        points = points % ops.clip(2 * extent, 1, math.inf)
        points = ops.where(points > extent, 2 * extent - points, points)
    if margin:
        points = points - margin
    if padding_mode != "zeros":
        points = ops.clip(ops.where(points > last, last, points), 0, math.inf)
    return into(out, ops.sample(x, ops.round(points) if mode == "nearest" else points, []))


def affine_grid(theta: Tensor, out_shape: IntsLike, align_corners: bool = True, name: str | None = None) -> Tensor:
    """Return the grid with which `grid_sample` applies each affine map `theta` and gives a result of `out_shape`."""
    space = integers(out_shape)[2:]
    axes = len(space)
    if not isinstance(theta, Tensor):
        raise invalid(f"theta must be a Tensor, not {describe(theta)}", TypeError)
    if axes not in (2, 3) or differ(theta.shape[1:], [axes, axes + 1]):
        raise invalid(f"theta of shape {list(theta.shape)} does not fit an out_shape of {integers(out_shape)}")
    coordinates = [ops.full(space, 1, theta.dtype)]
    for axis, length in enumerate(space):
        edge = (length > 1) * 1.0 if align_corners else 1 - 1 / at_least(length, 1)
        line = ops.reshape(ops.linspace(-edge, edge, length, theta.dtype), [length] + [1] * (axes - 1 - axis))
        coordinates.insert(0, ops.broadcast_to(line, space))
    points = ops.flatten(ops.stack(coordinates, -1), 0, -2)
    return ops.reshape(ops.matmul(points, theta, False, True), [theta.shape[0], *space, axes])


def _divide(length: int, factor: int, what: str, power: int = 1) -> int:
    if integer(factor) <= 0 or fails(length % factor**power == 0, f"the {what} must be a multiple of {factor**power}"):
        raise invalid(
            f"the {what}, {length}, must be a multiple of {factor}{' squared' * (power - 1)}, and that positive"
        )
    return length // int(factor**power)


def _rearranged(x: Tensor, split: list[int], order: list[int], merged: list[int], data_format: str) -> Tensor:
    return _in_format(ops.reshape(ops.assign(ops.transpose(ops.reshape(x, split), order)), merged), data_format)


def pixel_shuffle(x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Turn each run of `upscale_factor` squared channels into a square of pixels."""
    x, r = _from_format(x, data_format), upscale_factor
    n, c, h, w = x.shape
    c = _divide(c, r, "number of channels", 2)
    return _rearranged(x, [n, c, r, r, h, w], [0, 1, 4, 2, 5, 3], [n, c, h * r, w * r], data_format)


def pixel_unshuffle(x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Turn each square of pixels into a run of channels, undoing `pixel_shuffle`."""
    x, r = _from_format(x, data_format), downscale_factor
    n, c, h, w = x.shape
    h, w = _divide(h, r, "height"), _divide(w, r, "width")
    return _rearranged(x, [n, c, h, r, w, r], [0, 1, 3, 5, 2, 4], [n, c * r * r, h, w], data_format)


def channel_shuffle(x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """Split the channels into `groups` runs, and interleave those."""
    x = _from_format(x, data_format)
    n, c, h, w = x.shape
    split = [n, groups, _divide(c, groups, "number of channels"), h, w]
    return _rearranged(x, split, [0, 2, 1, 3, 4], [n, c, h, w], data_format)


def temporal_shift(
    x: Tensor, seg_num: int, shift_ratio: float = 0.25, name: str | None = None, data_format: str = "NCHW"
) -> Tensor:
    """In each clip of `seg_num` frames, delay the first `shift_ratio` of the channels by one and advance the next."""
    x = _from_format(x, data_format)
    frames, channels, h, w = x.shape
    clips = _divide(frames, seg_num, "number of frames")
    if not 0 < shift_ratio < 0.5:
        raise invalid(f"shift_ratio must lie between 0 and 0.5, not {shift_ratio}")
    first, second = (to_int(ops.full([], shift_ratio, "float32") * (k * channels)) for k in (1, 2))

    def shifted(part: Tensor, by: int) -> Tensor:
        video = ops.reshape(part, [clips, seg_num, part.shape[1], h, w])
        return ops.reshape(ops.pad(video, [0, 0, by, -by] + [0] * 6, "constant", 0), part.shape)

    parts = [shifted(x[:, :first], 1), shifted(x[:, first:second], -1), x[:, second:]]
    return _in_format(ops.concat(parts, 1), data_format)


def _pair(value: IntsLike, what: str, least: int = 1, counts: Sequence[int] = (2,)) -> list[int]:
    pair = [value] * 2 if isinstance(value, int) else integers(value)
    if len(pair) not in counts:
        raise invalid(
            f"{what} must be an integer or {' or '.join(map(str, counts))} of them, not {pair}", AssertionError
        )
    if any(fails(n >= least, f"{what} must be at least {least}") for n in pair):
        raise invalid(f"{what} must be at least {least}, not {pair}")
    return pair


def _windows(
    size: Sequence[int], kernel_sizes: IntsLike, strides: IntsLike, paddings: IntsLike, dilations: IntsLike
) -> tuple[Tensor, list[int], list[int]]:
    """Return the flat positions [element, window] of sliding windows in a padded image, its size and its paddings."""
    sides = _pair(paddings, "paddings", 0, (2, 4))
    top, left, bottom, right = (sides * 2)[:4]
    padded = [top + size[0] + bottom, left + size[1] + right]
    kernel, steps, gaps = _pair(kernel_sizes, "kernel_sizes"), _pair(strides, "strides"), _pair(dilations, "dilations")
    counts = [(padded[i] - gaps[i] * (kernel[i] - 1) - 1) // steps[i] + 1 for i in (0, 1)]
    if fails((counts[0] > 0) & (counts[1] > 0), "the kernel must fit the padded size"):
        raise invalid(f"a kernel of {kernel} with dilations {gaps} does not fit the padded size {padded}")

    def lattice(shape: list[int], spacing: list[int]) -> Tensor:
        rows, columns = (ops.arange(0, shape[i] * spacing[i], spacing[i], "int64") for i in (0, 1))
        return ops.flatten(rows[:, None] * padded[1] + columns, 0, 1)

    return lattice(kernel, gaps)[:, None] + lattice(counts, steps), padded, [0, 0, 0, 0, top, bottom, left, right]


def unfold(
    x: Tensor,
    kernel_sizes: IntsLike,
    strides: IntsLike = 1,
    paddings: IntsLike = 0,
    dilations: IntsLike = 1,
    name: str | None = None,
) -> Tensor:
    """Copy each sliding window of images into a column. Four `paddings` are (top, left, bottom, right)."""
    if len(shape_of(x)) != 4:
        raise invalid(f"the input must have 4 axes, but has shape {list(x.shape)}", AssertionError)
    positions, _, sides = _windows(x.shape[2:], kernel_sizes, strides, paddings, dilations)
    padded = ops.pad(x, sides, "constant", 0) if any(sides) else x
    return ops.flatten(ops.index_get(ops.flatten(padded, 2, 3), [positions], 2), 1, 2)


@aliases(
    x="input", output_sizes="output_size", kernel_sizes="kernel_size", strides="stride", paddings="padding",
    dilations="dilation",
)  # fmt: skip
def fold(
    x: Tensor,
    output_sizes: IntsLike,
    kernel_sizes: IntsLike,
    strides: IntsLike = 1,
    paddings: IntsLike = 0,
    dilations: IntsLike = 1,
    name: str | None = None,
) -> Tensor:
    """Add each column to the window from which `unfold` would read it, in images of `output_sizes`."""
    if len(shape_of(x)) != 3:
        raise invalid(f"the input must have 3 axes, but has shape {list(x.shape)}", AssertionError)
    positions, padded, sides = _windows(_pair(output_sizes, "output_sizes"), kernel_sizes, strides, paddings, dilations)
    (batch, rows, columns), (elements, windows) = x.shape, positions.shape
    if fails((rows % elements == 0) & (columns == windows), "the input must hold a column for each window"):
        raise invalid(f"shape {list(x.shape)} does not hold {windows} windows of {elements} elements a channel")
    planes = [batch, rows // elements]
    zeros = ops.full([*planes, math.prod(padded)], 0, x.dtype)
    total = ops.index_put(zeros, ops.reshape(x, [*planes, elements, windows]), [positions], 2, "add")
    return ops.pad(ops.reshape(total, planes + padded), [-side for side in sides], "constant", 0)
