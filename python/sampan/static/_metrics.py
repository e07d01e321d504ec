"""Metrics that a program accumulates over its runs."""

from __future__ import annotations

import sampan
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan.nn import functional as F
from sampan.static._callbacks import call_when_run
from sampan.static._variables import create_global_var


def _is_real(ins_tag_weight: Tensor | None) -> Tensor:
    """Return 0 for a batch that only fills a gap, which its first weight tells, and else 1."""
    if ins_tag_weight is None:
        return sampan.ones([], "int64")
    return (ins_tag_weight.flatten()[0] != 0).astype("int64")


def _checked(op: str, input: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
    if not (isinstance(input, Tensor) and isinstance(label, Tensor)):
        raise invalid(f"{op}: expected tensors, not {describe(input)} and {describe(label)}", TypeError)
    if input.ndim != 2:
        raise invalid(f"{op}: the input must have 2 axes, but has {input.ndim}")
    return input.detach(), label.detach()


def _require_probabilities(scores: Tensor) -> None:
    if (outside := ~((scores >= 0) & (scores <= 1))).any():
        raise invalid(f"auc: a probability must be from 0 to 1, not {float(scores[outside][0])}")


def _total(counts: Tensor) -> tuple[Tensor, Tensor]:
    """Return the sum of a histogram over all runs, and the variable that keeps it."""
    state = create_global_var([1, len(counts)], 0, "int64", persistable=True)
    ops.copy_(state, state + counts)
    return state[0], state


def _recent(counts: Tensor, runs: int) -> tuple[Tensor, Tensor]:
    """Do `_total` over the last `runs`. The variable holds a ring of their histograms, the sum, and a counter."""
    state = create_global_var([(runs + 1) * len(counts) + 1], 0, "int64", persistable=True)
    ring, counter = state[: runs * len(counts)].reshape([runs, -1]), state[-1:]
    ring = ops.where((sampan.arange(runs) == counter % runs)[:, None], counts, ring)
    total = ring.sum(0)
    ops.copy_(state, sampan.concat([ring.flatten(), total, counter + 1]))
    return total, state


def _area(curve: str, positives: Tensor, negatives: Tensor) -> Tensor:
    """Return the area under the curve, or 0 if it is undefined, from the two histograms of scores."""
    true, false = (F.pad(counts.astype("float64").flip(0).cumsum(), [1, 0]) for counts in (positives, negatives))
    if curve == "ROC":
        x, y, box = false, true, false[-1] * true[-1]
    else:
        x, y, box = true, sampan.where(true + false > 0, true / (true + false), 1.0), true[-1]
    return ops.divide(((x[1:] - x[:-1]) * (y[1:] + y[:-1])).sum() / 2, box.clip(min=1.0))


def auc(
    input: Tensor,
    label: Tensor,
    curve: str = "ROC",
    num_thresholds: int = 4095,
    topk: int = 1,
    slide_steps: int = 1,
    ins_tag_weight: Tensor | None = None,
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """Return the area under the ROC or "PR" curve for all runs, and for the last `slide_steps` (0 for all).

    The last column of `input` is the probability of the positive class. The third result lists the variables that
    count positives and negatives, for the recent runs and then for all. Setting them to zero starts afresh.
    """
    input, label = _checked("auc", input, label)
    if curve not in ("ROC", "PR"):
        raise invalid(f"auc: curve must be 'ROC' or 'PR', not {curve!r}")
    if num_thresholds < 1 or slide_steps < 0:
        raise invalid(f"auc: cannot have {num_thresholds} thresholds and {slide_steps} slide_steps")
    if topk != 1:
        raise NotImplementedError(f"(Unimplemented) auc: topk must be 1, not {topk}")
    scores = input[:, -1]
    call_when_run(_require_probabilities, scores, values_only=True)
    bins = (scores * num_thresholds).astype("int64")
    is_positive, empty = label.reshape(scores.shape) != 0, sampan.zeros([num_thresholds + 1], "int64")
    histograms = [
        ops.index_put(empty, chosen.astype("int64") * _is_real(ins_tag_weight), [bins], 0, "add")
        for chosen in (is_positive, ~is_positive)
    ]
    windows = [_recent(counts, slide_steps) if slide_steps else _total(counts) for counts in histograms]
    recent, recent_states = zip(*windows, strict=True)
    totals, states = zip(*map(_total, histograms), strict=True)
    return _area(curve, *totals), _area(curve, *recent), [*recent_states, *states]


def ctr_metric_bundle(input: Tensor, label: Tensor, ins_tag_weight: Tensor | None = None) -> tuple[Tensor, ...]:
    """Return six sums over all runs: of squared errors, absolute errors, `input`, its sigmoid, labels, and rows."""
    input, label = (x.astype("float32") for x in _checked("ctr_metric_bundle", input, label))
    errors = input - label.reshape(input.shape)
    sums = []
    for terms in errors.square(), errors.abs(), input, input.sigmoid(), label, sampan.ones_like(label):
        sums.append(state := create_global_var([1], 0, "float32", persistable=True))
        ops.copy_(state, state + terms.sum() * _is_real(ins_tag_weight).astype("float32"))
    return tuple(sums)
