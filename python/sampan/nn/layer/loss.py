"""Losses, as layers. The functions of the same names explain the options."""

from __future__ import annotations

from sampan._C import Tensor
from sampan.nn import functional as F
from sampan.nn.functional.loss import _checked_reduction
from sampan.nn.layer.layers import Layer
from sampan.tensor._define import aliases

__all__ = ["CrossEntropyLoss", "L1Loss", "MSELoss", "NLLLoss"]


class CrossEntropyLoss(Layer):
    """The cross entropy between scores and labels."""

    def __init__(
        self,
        weight: Tensor | None = None,
        ignore_index: int = -100,
        reduction: str = "mean",
        soft_label: bool = False,
        axis: int = -1,
        use_softmax: bool = True,
        label_smoothing: float = 0.0,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight, self.ignore_index, self.reduction = weight, ignore_index, reduction
        self.soft_label, self.axis, self.use_softmax = soft_label, axis, use_softmax
        self.label_smoothing, self.name = label_smoothing, name

    @aliases(label="target")
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.cross_entropy(
            input,
            label,
            self.weight,
            self.ignore_index,
            self.reduction,
            self.soft_label,
            self.axis,
            self.use_softmax,
            self.label_smoothing,
        )


class NLLLoss(Layer):
    """Minus the log-probability of each label."""

    def __init__(
        self, weight: Tensor | None = None, ignore_index: int = -100, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__()
        self._weight, self._ignore_index = weight, ignore_index
        self._reduction, self._name = _checked_reduction(reduction), name

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.nll_loss(input, label, self._weight, self._ignore_index, self._reduction)


class MSELoss(Layer):
    """The squared difference."""

    def __init__(self, reduction: str = "mean") -> None:
        super().__init__()
        self.reduction = _checked_reduction(reduction)

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.mse_loss(input, label, self.reduction)


class L1Loss(Layer):
    """The absolute difference."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__()
        self.reduction, self.name = _checked_reduction(reduction), name

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.l1_loss(input, label, self.reduction)
