"""Prior boxes, and coding other boxes relative to them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._tracing import at_least, differ
from sampan.tensor.creation import _positions, to_tensor
from sampan.vision.ops._boxes import around, decode, expect, sides


def _listed(values: Sequence[float] | float) -> list[float]:
    return [values] if isinstance(values, (int, float)) else list(values)


def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: Sequence[float] | float,
    max_sizes: Sequence[float] | float | None = None,
    aspect_ratios: Sequence[float] | float = [1.0],
    variance: Sequence[float] = [0.1, 0.1, 0.2, 0.2],
    flip: bool = False,
    clip: bool = False,
    steps: Sequence[float] = [0.0, 0.0],
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Return SSD's boxes [height, width, priors, 4] for the cells of `input`, in units of `image`, and their variances.

    Each of `min_sizes` gives a square, a box of each aspect ratio, and a square halfway to its `max_sizes` partner.
    That comes second under `min_max_aspect_ratios_order`.
    """
    rows, columns = expect(input, "input", None, None, None, None)[2:]
    height, width = expect(image, "image", None, None, None, None)[2:]
    smallest, largest, given = _listed(min_sizes), _listed(max_sizes or []), _listed(aspect_ratios)
    if largest and largest[0] <= 0:
        largest = []
    if min(smallest + given + largest, default=0) <= 0 or not smallest or len(largest) not in (0, len(smallest)):
        raise invalid(f"the sizes {smallest} and {largest} must pair up, and be positive like the ratios {given}")
    if len(steps := _listed(steps)) != 2 or len(variance := _listed(variance)) != 4:
        raise invalid(f"there must be 2 steps and 4 variances, not {steps} and {variance}")

    ratios = [1.0]
    for ratio in given:
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    shapes = []
    for i, size in enumerate(smallest):
        own = [[size * math.sqrt(ratio), size / math.sqrt(ratio)] for ratio in ratios]
        if largest:
            own.insert(1 if min_max_aspect_ratios_order else len(own), [math.sqrt(size * largest[i])] * 2)
        shapes += own
    if 0 in steps:
        steps = [width / at_least(columns, 1), height / at_least(rows, 1)]

    lines = _positions(columns, input.dtype), _positions(rows, input.dtype)[:, None]
    centres = [ops.broadcast_to((lines[i] + offset) * steps[i], [rows, columns]) for i in (0, 1)]
    boxes = around(ops.stack(centres, -1)[:, :, None], to_tensor(shapes, input.dtype))
    boxes = boxes / to_tensor([width, height] * 2, input.dtype)
    variances = ops.assign(ops.broadcast_to(to_tensor(variance, input.dtype), boxes.shape))
    return ops.clip(boxes, 0, 1) if clip else boxes, variances


def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | Sequence[float] | None,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> Tensor:
    """Encode each of N boxes against each of M priors, or decode [N, M, 4] codes, with priors that repeat along `axis`.

    A code is the shift of the centre in units of the prior's sides and the logarithm of their stretch, over the
    variances. It has no gradient.
    """
    count, _ = expect(prior_box, "prior_box", None, 4)
    if not isinstance(prior_box_var, (Tensor, list, tuple, type(None))):
        raise invalid(f"prior_box_var must be a Tensor or a list, not {describe(prior_box_var)}", TypeError)
    variances = to_tensor([1] * 4 if prior_box_var is None else prior_box_var, prior_box.dtype)
    if differ(variances.shape, [4] if variances.ndim == 1 else [count, 4]):
        raise invalid(f"prior_box_var must have shape [4] or [{count}, 4], not {list(variances.shape)}")
    priors, extra = prior_box.detach(), int(not box_normalized)

    if code_type == "encode_center_size":
        expect(target_box, "target_box", None, 4)
        boxes, lengths = target_box.detach()[:, None], sides(priors, extra)
        shift = ((boxes[..., :2] + boxes[..., 2:]) / 2 - (priors[:, :2] + lengths / 2)) / lengths
        return ops.concat([shift, ops.log(abs(sides(boxes, extra) / lengths))], -1) / variances
    if code_type != "decode_center_size":
        raise invalid(f"code_type must be encode_center_size or decode_center_size, not {code_type!r}")
    if axis not in (0, 1):
        raise invalid(f"axis must be 0 or 1, not {axis}")
    expect(target_box, "target_box", *((count, None) if axis else (None, count)), 4)
    if axis:
        priors, variances = priors[:, None], variances[..., None, :]
    return decode(priors, target_box.detach() * variances, extra)
