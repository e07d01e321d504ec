"""Ops as `_legacy_C_ops` has them: first the tensors, and then each option after its name."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain, takewhile
from typing import Any

from sampan._C import Tensor
from sampan._compat import base, inner
from sampan._errors import invalid
from sampan.vision import ops
from sampan.vision.ops.suppression import _multiclass_nms3


def _by_names(op: Callable[..., Any], **defaults: Any) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        inputs = list(takewhile(lambda arg: not isinstance(arg, str), args))
        options = args[len(inputs) :]
        return op(*inputs, **defaults | dict(zip(options[::2], options[1::2], strict=True)))

    return call


argsort = _by_names(base.argsort, axis=-1, descending=False, stable=False)
anchor_generator = _by_names(inner._anchor_generator, stride=(16, 16), offset=0.5)
multiclass_nms3 = _by_names(_multiclass_nms3)


@_by_names
def matrix_nms(boxes: Tensor, scores: Tensor, post_threshold: float = 0.0, **options: Any) -> tuple[Any, ...]:
    """Return the detections, their indices and their counts."""
    rows, counts, indices = ops.matrix_nms(boxes, scores, post_threshold=post_threshold, return_index=True, **options)
    return rows, indices, counts


@_by_names
def box_coder(
    priors: Tensor, variances: Tensor | None, targets: Tensor, variance: Any = None, **options: Any
) -> Tensor:
    """The option `variance` serves if there is no tensor of them."""
    return ops.box_coder(priors, (variance or None) if variances is None else variances, targets, **options)


@_by_names
def prior_box(*inputs: Any, step_w: float = 0.0, step_h: float = 0.0, **options: Any) -> tuple[Tensor, Tensor]:
    """Return the boxes and their variances."""
    options["variance"] = options.pop("variances")
    options = {"flip": True, "clip": True, "steps": [step_w, step_h], **options}
    return ops.prior_box(*inputs, **options)


@_by_names
def generate_proposals_v2(*inputs: Any, pre_nms_topN: int, post_nms_topN: int, **options: Any) -> tuple[Any, ...]:
    """Return the proposals, their scores and their counts."""
    options.setdefault("pixel_offset", True)
    options |= {"pre_nms_top_n": pre_nms_topN, "post_nms_top_n": post_nms_topN, "return_rois_num": True}
    return ops.generate_proposals(*inputs, **options)


@_by_names
def distribute_fpn_proposals(boxes: Tensor, counts: Tensor | None, *_levels: int, **options: Any) -> tuple[Any, ...]:
    """Return each level's boxes, the place of each box, and each level's counts."""
    options.setdefault("pixel_offset", True)
    return ops.distribute_fpn_proposals(boxes, rois_num=counts, **options)


# What a program calls each op's inputs and results.
_SLOTS = {
    "anchor_generator": (anchor_generator, "Input", "Anchors Variances"),
    "box_coder": (box_coder, "PriorBox PriorBoxVar TargetBox", "OutputBox"),
    "distribute_fpn_proposals": (
        distribute_fpn_proposals,
        "FpnRois RoisNum",
        "MultiFpnRois RestoreIndex MultiLevelRoIsNum",
    ),
    "generate_proposals_v2": (
        generate_proposals_v2,
        "Scores BboxDeltas ImShape Anchors Variances",
        "RpnRois RpnRoiProbs RpnRoisNum",
    ),
    "matrix_nms": (matrix_nms, "BBoxes Scores", "Out Index RoisNum"),
    "multiclass_nms3": (multiclass_nms3, "BBoxes Scores RoisNum", "Out Index NmsRoisNum"),
    "prior_box": (prior_box, "Input Image", "Boxes Variances"),
}


def _call_by_slots(name: str, inputs: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    if name not in _SLOTS:
        raise NotImplementedError(
            f"(Unimplemented) of Paddle's inner ops, a graph takes {', '.join(_SLOTS)}, not {name}"
        )
    op, given, made = _SLOTS[name]
    if unknown := inputs.keys() - given.split():
        raise invalid(f"{name} has the inputs {given}, and no {min(unknown)}")
    results = op(*map(inputs.get, given.split()), *chain.from_iterable(options.items()))
    return dict(zip(made.split(), results if isinstance(results, tuple) else [results], strict=True))
