"""Losses, as layers. The functions of the same names explain the options."""

from __future__ import annotations

from collections.abc import Callable

from sampan._C import Tensor
from sampan._errors import invalid
from sampan.nn import functional as F
from sampan.nn.functional.loss._shared import _checked_reduction
from sampan.nn.functional.loss.regression import _checked_epsilon
from sampan.nn.layer.hierarchical import AdaptiveLogSoftmaxWithLoss, HSigmoidLoss
from sampan.nn.layer.layers import Layer
from sampan.tensor._define import aliases

__all__ = [
    "AdaptiveLogSoftmaxWithLoss",
    "BCELoss",
    "BCEWithLogitsLoss",
    "CTCLoss",
    "CosineEmbeddingLoss",
    "CrossEntropyLoss",
    "GaussianNLLLoss",
    "HSigmoidLoss",
    "HingeEmbeddingLoss",
    "HuberLoss",
    "KLDivLoss",
    "L1Loss",
    "MSELoss",
    "MarginRankingLoss",
    "MultiLabelMarginLoss",
    "MultiLabelSoftMarginLoss",
    "MultiMarginLoss",
    "NLLLoss",
    "PoissonNLLLoss",
    "RNNTLoss",
    "SmoothL1Loss",
    "SoftMarginLoss",
    "TripletMarginLoss",
    "TripletMarginWithDistanceLoss",
]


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


class BCELoss(Layer):
    """The binary cross entropy of probabilities."""

    def __init__(self, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__()
        self.weight, self.reduction, self.name = weight, _checked_reduction(reduction), name

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.binary_cross_entropy(input, label, self.weight, self.reduction)


class BCEWithLogitsLoss(Layer):
    """The binary cross entropy of logits."""

    def __init__(
        self,
        weight: Tensor | None = None,
        reduction: str = "mean",
        pos_weight: Tensor | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight, self.reduction = weight, _checked_reduction(reduction)
        self.pos_weight, self.name = pos_weight, name

    def forward(self, logit: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.binary_cross_entropy_with_logits(logit, label, self.weight, self.reduction, self.pos_weight)


class SoftMarginLoss(Layer):
    """The logistic loss, for labels of 1 and -1."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__()
        self.reduction, self.name = _checked_reduction(reduction), name

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.soft_margin_loss(input, label, self.reduction)


class MultiLabelSoftMarginLoss(Layer):
    """The binary cross entropy of logits, averaged over the classes."""

    def __init__(self, weight: Tensor | None = None, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__()
        self.weight, self.reduction, self.name = weight, _checked_reduction(reduction), name

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.multi_label_soft_margin_loss(input, label, self.weight, self.reduction)


class SmoothL1Loss(Layer):
    """Huber's loss: squared for small differences, and linear for large ones."""

    def __init__(
        self, reduction: str = "mean", delta: float = 1.0, is_huber: bool = True, name: str | None = None
    ) -> None:
        super().__init__()
        self.reduction, self.delta, self.is_huber, self.name = reduction, delta, is_huber, name

    @aliases(label="target")
    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.smooth_l1_loss(input, label, self.reduction, self.delta, self.is_huber)


class KLDivLoss(Layer):
    """The Kullback-Leibler divergence."""

    def __init__(self, reduction: str = "mean", log_target: bool = False) -> None:
        super().__init__()
        self.reduction, self.log_target = reduction, log_target

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.kl_div(input, label, self.reduction, self.log_target)


class PoissonNLLLoss(Layer):
    """Minus the log-likelihood of counts."""

    def __init__(
        self,
        log_input: bool = True,
        full: bool = False,
        epsilon: float = 1e-08,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._log_input, self._full, self._epsilon = log_input, full, _checked_epsilon(epsilon)
        self._reduction, self._name = _checked_reduction(reduction), name

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.poisson_nll_loss(input, label, self._log_input, self._full, self._epsilon, self._reduction)


class GaussianNLLLoss(Layer):
    """Minus the log-likelihood under normal distributions."""

    full: bool  # type: ignore[assignment]  # As in Paddle, it hides the method of that name.

    def __init__(
        self, full: bool = False, epsilon: float = 1e-06, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__()
        self.full, self.epsilon, self.reduction, self.name = full, epsilon, _checked_reduction(reduction), name

    def forward(self, input: Tensor, label: Tensor, variance: Tensor) -> Tensor:
        """Return the loss."""
        return F.gaussian_nll_loss(input, label, variance, self.full, self.epsilon, self.reduction)


class MarginRankingLoss(Layer):
    """A hinge on the order of two scores."""

    def __init__(self, margin: float = 0.0, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__()
        self.margin, self.reduction, self.name = margin, _checked_reduction(reduction), name

    def forward(self, input: Tensor, other: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.margin_ranking_loss(input, other, label, self.margin, self.reduction)


class HingeEmbeddingLoss(Layer):
    """Draws like pairs together, and pushes unlike ones a margin apart."""

    def __init__(self, margin: float = 1.0, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__()
        self.margin, self.reduction, self.name = margin, reduction, name

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.hinge_embedding_loss(input, label, self.margin, self.reduction)


class CosineEmbeddingLoss(Layer):
    """Aligns like pairs of vectors, and turns unlike ones apart."""

    def __init__(self, margin: float = 0, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__()
        if not -1 <= margin <= 1:
            raise invalid(f"CosineEmbeddingLoss: margin must be from -1 to 1, but is {margin}")
        self.margin, self.reduction, self.name = margin, _checked_reduction(reduction), name

    def forward(self, input1: Tensor, input2: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.cosine_embedding_loss(input1, input2, label, self.margin, self.reduction)


class TripletMarginLoss(Layer):
    """Wants each input nearer to its positive than to its negative."""

    def __init__(
        self,
        margin: float = 1.0,
        p: float = 2.0,
        epsilon: float = 1e-06,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.margin, self.p, self.epsilon, self.swap = margin, p, epsilon, swap
        self.reduction, self.name = _checked_reduction(reduction), name

    def forward(self, input: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        """Return the loss."""
        return F.triplet_margin_loss(
            input, positive, negative, self.margin, self.p, self.epsilon, self.swap, self.reduction
        )


class TripletMarginWithDistanceLoss(Layer):
    """`TripletMarginLoss` under any distance."""

    def __init__(
        self,
        distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
        margin: float = 1.0,
        swap: bool = False,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.distance_function, self.margin, self.swap = distance_function, margin, swap
        self.reduction, self.name = _checked_reduction(reduction), name

    def forward(self, input: Tensor, positive: Tensor, negative: Tensor) -> Tensor:
        """Return the loss."""
        return F.triplet_margin_with_distance_loss(
            input, positive, negative, self.distance_function, self.margin, self.swap, self.reduction
        )


class MultiMarginLoss(Layer):
    """A hinge between the right class and each other one."""

    def __init__(
        self,
        p: int = 1,
        margin: float = 1.0,
        weight: Tensor | None = None,
        reduction: str = "mean",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.p, self.margin, self.weight = p, margin, weight
        self.reduction, self.name = _checked_reduction(reduction), name

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.multi_margin_loss(input, label, self.p, self.margin, self.weight, self.reduction)


class MultiLabelMarginLoss(Layer):
    """A hinge between each right class and each wrong one."""

    def __init__(self, reduction: str = "mean", name: str | None = None) -> None:
        super().__init__()
        self.reduction, self.name = _checked_reduction(reduction), name

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        """Return the loss."""
        return F.multi_label_margin_loss(input, label, self.reduction)


class CTCLoss(Layer):
    """Connectionist temporal classification."""

    def __init__(self, blank: int = 0, reduction: str = "mean", zero_infinity: bool = False) -> None:
        super().__init__()
        self.blank, self.reduction, self.zero_infinity = blank, reduction, zero_infinity

    def forward(
        self,
        log_probs: Tensor,
        labels: Tensor,
        input_lengths: Tensor,
        label_lengths: Tensor,
        norm_by_times: bool = False,
    ) -> Tensor:
        """Return the loss."""
        return F.ctc_loss(
            log_probs,
            labels,
            input_lengths,
            label_lengths,
            self.blank,
            self.reduction,
            norm_by_times,
            self.zero_infinity,
        )


class RNNTLoss(Layer):
    """The loss of a transducer."""

    def __init__(
        self, blank: int = 0, fastemit_lambda: float = 0.001, reduction: str = "mean", name: str | None = None
    ) -> None:
        super().__init__()
        self.blank, self.fastemit_lambda, self.reduction, self.name = blank, fastemit_lambda, reduction, name

    def forward(self, input: Tensor, label: Tensor, input_lengths: Tensor, label_lengths: Tensor) -> Tensor:
        """Return the loss."""
        return F.rnnt_loss(input, label, input_lengths, label_lengths, self.blank, self.fastemit_lambda, self.reduction)


HuberLoss = SmoothL1Loss
