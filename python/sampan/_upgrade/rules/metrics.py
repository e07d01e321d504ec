"""Metrics."""

import paddle
import paddle.nn.functional as F

from .marks import rule
from .parameters import create_global_var


@rule("layers.accuracy", scalar=True)
def accuracy(input, label, k=1, correct=None, total=None):
    """Return the share of rows whose label is among the `k` best. `correct` and `total` are given the two counts."""
    if correct is None and total is None:
        return paddle.metric.accuracy(input, label, k=k)
    hits = paddle.any(paddle.topk(input, k)[1] == paddle.reshape(label, [-1, 1]), axis=1).astype("float32")
    for count, out in (paddle.sum(hits, keepdim=True), correct), (paddle.shape(hits), total):
        if out is not None:
            paddle.assign(count.astype(out.dtype), out)
    return paddle.mean(hits)


def area_under_roc(positives, negatives):
    """Return the area under the ROC curve, or 0 if it is undefined, from two histograms of scores."""
    positives, negatives = paddle.flatten(positives).astype("float64"), paddle.flatten(negatives).astype("float64")
    wins = paddle.sum(positives * (paddle.cumsum(negatives, 0) - negatives / 2), keepdim=True)
    return wins / paddle.clip(positives.sum() * negatives.sum(), min=1.0)


def summed_over_runs(counts, runs):
    """Return the sum of a vector over the latest runs of the program (0 for all), and the variable that keeps them."""
    state = create_global_var([max(runs, 1), counts.shape[0]], 0, "int64", persistable=True)
    counts = paddle.unsqueeze(counts, 0)
    kept = state + counts if runs == 0 else counts if runs == 1 else paddle.concat([state[1:], counts])
    paddle.assign(kept, state)
    return paddle.sum(kept, axis=0), state


@rule("layers.auc")
def auc(input, label, curve="ROC", num_thresholds=4095, topk=1, slide_steps=1):
    """Return the area under the ROC curve for all runs and for the last `slide_steps`, and the variables that count.

    Setting those variables to zero starts afresh.
    """
    del curve, topk  # Paddle 1.x ignored them.
    bins = (input[:, -1:] * float(num_thresholds)).astype("int64")
    is_positive, empty = paddle.flatten(label) != 0, paddle.zeros([num_thresholds + 1], "int64")
    histograms = [paddle.scatter_nd_add(empty, bins, each.astype("int64")) for each in (is_positive, ~is_positive)]
    recent, recent_states = zip(*[summed_over_runs(counts, slide_steps) for counts in histograms])
    totals, states = zip(*[summed_over_runs(counts, 0) for counts in histograms])
    return area_under_roc(*totals), area_under_roc(*recent), [*recent_states, *states]


@rule("layers.mean_iou")
def mean_iou(input, label, num_classes):
    """Return the mean intersection over union of the classes that occur, and each class's wrong and right counts."""
    guesses, truths = (F.one_hot(paddle.flatten(ids), num_classes) for ids in (input, label))
    right = paddle.sum(guesses * truths, axis=0)
    union = paddle.sum(guesses + truths, axis=0) - right
    mean = paddle.sum(right / paddle.clip(union, min=1.0), keepdim=True) / paddle.sum(paddle.sign(union))
    return mean, (union - right).astype("int32"), right.astype("int32")
