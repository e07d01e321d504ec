"""Measures of a classifier, gathered over batches."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan._tracing import at_least, differ
from sampan.tensor.creation import assign, full

if TYPE_CHECKING:
    from numpy.typing import NDArray

__all__ = ["Accuracy", "Auc", "Metric", "Precision", "Recall", "accuracy"]


class Metric(abc.ABC):
    """A running measure. `Model` passes outputs and labels to `compute`, and its results, as arrays, to `update`."""

    def __init__(self) -> None:  # noqa: B027
        pass

    @abc.abstractmethod
    def reset(self) -> None:
        """Forget every batch."""

    @abc.abstractmethod
    def update(self, *args: Any) -> Any:
        """Count one batch."""

    @abc.abstractmethod
    def accumulate(self) -> Any:
        """Return the measure over the batches so far."""

    @abc.abstractmethod
    def name(self) -> str | list[str]:
        """Return a name for each value that `accumulate` gives."""

    def compute(self, *args: Any) -> Any:
        """Do the part of the work that is best done on tensors."""
        return args


def _hits(scores: Tensor, label: Tensor, k: int) -> Tensor:
    """Say, for each of the `k` best classes of each row, whether it is the label."""
    if differ(label.shape, [*scores.shape[:-1], 1]):
        raise invalid(f"scores of shape {list(scores.shape)} need one label a row, not shape {list(label.shape)}")
    return scores.detach().topk(k)[1] == label.astype("int64")


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


class Accuracy(Metric):
    """The share of samples whose label is among the `k` best classes, for each `k` in `topk`."""

    total: list[Any]
    count: list[Any]

    def __init__(self, topk: Sequence[int] = (1,), name: str | None = None, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.topk = topk
        self.maxk = max(topk)
        name = name or "acc"
        self._name = [name] if self.maxk == 1 else [f"{name}_top{k}" for k in topk]
        self.reset()

    def compute(self, pred: Tensor, label: Tensor, *args: Any) -> Tensor:
        """Mark with 1 where the label, an index or one-hot, stands among each sample's best classes."""
        if label.ndim < pred.ndim and label.shape == pred.shape[:-1]:
            label = label.unsqueeze(-1)
        elif label.shape == pred.shape and label.shape[-1] != 1:
            label = label.argmax(-1, keepdim=True)
        return _hits(pred, label, min(self.maxk, pred.shape[-1])).astype("float32")

    def update(self, correct: Any, *args: Any) -> Any:
        """Count what `compute` gave, and return the accuracy of this batch alone."""
        correct = np.asarray(correct)
        count = np.prod(correct.shape[:-1], dtype=np.int64)
        hits = [correct[..., :k].sum(dtype=np.float64) for k in self.topk]
        self.total = [before + now for before, now in zip(self.total, hits, strict=True)]
        self.count = [before + count for before in self.count]
        return self._shares(hits, [count] * len(hits))

    def reset(self) -> None:
        """Forget every batch."""
        self.total = [0.0] * len(self.topk)
        self.count = [0] * len(self.topk)

    def accumulate(self) -> Any:
        """Return the accuracy so far: a list, if there are several `k`."""
        return self._shares(self.total, self.count)

    def name(self) -> list[str]:
        """Return a name for each `k`."""
        return self._name

    @staticmethod
    def _shares(hits: list[Any], counts: list[Any]) -> Any:
        shares = list(map(_ratio, hits, counts))
        return shares[0] if len(shares) == 1 else shares


class _Binary(Metric):
    """A measure of a classifier into two classes."""

    def __init__(self, name: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._name = name
        self.reset()

    def name(self) -> str:
        """Return the metric's name."""
        return self._name

    @staticmethod
    def _columns(preds: Any, labels: Any, column: int | None = None) -> tuple[NDArray[Any], NDArray[Any]]:
        for value in preds, labels:
            if not isinstance(value, (Tensor, np.ndarray)):
                raise invalid(f"predictions and labels must be tensors or arrays, not {describe(value)}")
        scores = np.asarray(preds) if column is None else np.asarray(preds)[:, column]
        scores, labels = scores.ravel(), np.asarray(labels).ravel()
        if len(scores) != len(labels):
            raise invalid(f"there are {len(scores)} predictions for {len(labels)} labels")
        return scores, labels


class Precision(_Binary):
    """The share of the samples predicted positive that are so."""

    def __init__(self, name: str = "precision", *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **kwargs)

    def update(self, preds: Any, labels: Any) -> None:
        """Count probabilities against labels of 0 and 1. One half counts as positive."""
        scores, labels = self._columns(preds, labels)
        chosen = labels[np.floor(scores + 0.5) == 1]
        self.tp += int((chosen == 1).sum())
        self.fp += int((chosen != 1).sum())

    def reset(self) -> None:
        """Forget every batch."""
        self.tp: int = 0
        self.fp: int = 0

    def accumulate(self) -> float:
        """Return the precision so far."""
        return _ratio(self.tp, self.tp + self.fp)


class Recall(_Binary):
    """The share of the positive samples that are predicted so."""

    def __init__(self, name: str = "recall", *args: Any, **kwargs: Any) -> None:
        super().__init__(name, *args, **kwargs)

    def update(self, preds: Any, labels: Any) -> None:
        """Count probabilities against labels of 0 and 1. One half counts as negative."""
        scores, labels = self._columns(preds, labels)
        found = np.rint(scores[labels == 1]) == 1
        self.tp += int(found.sum())
        self.fn += int((~found).sum())

    def reset(self) -> None:
        """Forget every batch."""
        self.tp: int = 0
        self.fn: int = 0

    def accumulate(self) -> float:
        """Return the recall so far."""
        return _ratio(self.tp, self.tp + self.fn)


class Auc(_Binary):
    """The area under the ROC or the precision-recall ("PR") curve, from a histogram of the scores."""

    def __init__(
        self, curve: str = "ROC", num_thresholds: int = 4095, name: str = "auc", *args: Any, **kwargs: Any
    ) -> None:
        if curve not in ("ROC", "PR"):
            raise invalid(f"curve must be 'ROC' or 'PR', not {curve!r}")
        self._curve = curve
        self._num_thresholds = num_thresholds
        super().__init__(name, *args, **kwargs)

    def update(self, preds: Any, labels: Any) -> None:
        """Count a batch. Column 1 of `preds` is the probability of the positive class."""
        scores, labels = self._columns(preds, labels, column=1)
        bins = np.trunc(scores * self._num_thresholds)
        if (outside := ~((bins >= 0) & (bins <= self._num_thresholds))).any():
            raise invalid(f"a probability must be in [0, 1], not {scores[outside][0]}", AssertionError)
        for histogram, chosen in (self._stat_pos, labels != 0), (self._stat_neg, labels == 0):
            histogram += np.bincount(bins[chosen].astype(np.int64), minlength=len(histogram))

    @staticmethod
    def trapezoid_area(x1: Any, x2: Any, y1: Any, y2: Any) -> Any:
        """Return the area under the line from (x1, y1) to (x2, y2)."""
        return abs(x1 - x2) * (y1 + y2) / 2

    def reset(self) -> None:
        """Forget every batch."""
        self._stat_pos = np.zeros(self._num_thresholds + 1)
        self._stat_neg = np.zeros(self._num_thresholds + 1)

    def accumulate(self) -> float:
        """Return the area so far."""
        true, false = (np.append(0, counts[::-1].cumsum()) for counts in (self._stat_pos, self._stat_neg))
        if self._curve == "ROC":
            x, y, box = false, true, false[-1] * true[-1]
        else:
            x, y, box = true, np.divide(true, true + false, out=np.ones_like(true), where=true + false > 0), true[-1]
        return _ratio(self.trapezoid_area(x[:-1], x[1:], y[:-1], y[1:]).sum(), box)


def accuracy(
    input: Tensor,
    label: Tensor,
    k: int = 1,
    correct: Tensor | None = None,
    total: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Return the share of rows whose label, in a column, is among their `k` best. Counts go to the given tensors."""
    if input.ndim != 2:
        raise invalid(f"accuracy: scores must be a matrix, but their shape is {list(input.shape)}")
    rows = input.shape[0]
    right = _hits(input, label, k).sum()
    if correct is not None:
        assign(right.astype("int32"), correct)
    if total is not None:
        assign(full([], rows, "int32"), total)
    return right.astype("float32") / at_least(rows, 1)
