"""Output layers for very many classes, which hold weights and give the loss."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.framework.dtype import get_default_dtype
from sampan.nn import functional as F
from sampan.nn.functional.loss.hierarchical import _tail_scores
from sampan.nn.layer.layers import Layer


class HSigmoidLoss(Layer):
    """A binary tree of logistic classifiers, which `functional.hsigmoid_loss` explains.

    With `is_custom`, `num_classes` counts the tree's inner nodes, and each call gives the paths.
    """

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        if num_classes < 2 and not is_custom:
            raise invalid(f"HSigmoidLoss: the default tree needs at least 2 classes, not {num_classes}")
        self._feature_size, self._num_classes = feature_size, num_classes
        self._is_custom, self._is_sparse = is_custom, is_sparse
        self._weight_attr, self._bias_attr, self._name = weight_attr, bias_attr, name
        nodes = num_classes if is_custom else num_classes - 1
        self.weight = self.create_parameter([nodes, feature_size], attr=weight_attr)
        self.bias = self.create_parameter([nodes, 1], attr=bias_attr, is_bias=True)

    def forward(
        self, input: Tensor, label: Tensor, path_table: Tensor | None = None, path_code: Tensor | None = None
    ) -> Tensor:
        """Return a column of losses."""
        return F.hsigmoid_loss(input, label, self._num_classes, self.weight, self.bias, path_table, path_code)


class AdaptiveLogSoftmaxWithLoss(Layer):
    """A softmax that splits rare classes into clusters at `cutoffs`, each `div_value` times narrower than the last.

    As in Paddle, `tail_weights` is a plain list, which `parameters` and `state_dict` leave out.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: Any = None,
        bias_attr: Any = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        self.cutoffs = [*cutoffs, n_classes]
        if not cutoffs or not all(low < high == int(high) for low, high in itertools.pairwise([0, *self.cutoffs])):
            raise invalid(
                f"AdaptiveLogSoftmaxWithLoss: cutoffs must be rising integers from 1 to {n_classes - 1}, not {cutoffs}"
            )
        self.in_features, self.n_classes, self.div_value = in_features, n_classes, div_value
        self._weight_attr, self._bias_attr, self.is_head_bias = weight_attr, bias_attr, head_bias
        self.shortlist_size, self.n_clusters = cutoffs[0], len(cutoffs)
        self.head_size = self.shortlist_size + self.n_clusters
        self.head_weight = self.create_parameter([in_features, self.head_size], attr=weight_attr)
        self.head_bias = self.create_parameter([self.head_size], attr=bias_attr, is_bias=True) if head_bias else None
        self.tail_weights = []
        for depth, (low, high) in enumerate(itertools.pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**depth)
            shapes = [in_features, width], [width, high - low]
            self.tail_weights.append([self.create_parameter(shape, attr=weight_attr) for shape in shapes])

    def forward(self, input: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        """Return the log-probability of each label, and minus their mean."""
        return F.adaptive_log_softmax_with_loss(
            input, label, self.head_weight, self.tail_weights, self.cutoffs, self.head_bias
        )

    def log_prob(self, input: Tensor) -> Tensor:
        """Return the log-probabilities of all classes."""
        head = ops.log_softmax(F.linear(input, self.head_weight, self.head_bias), -1)
        tails = [
            ops.log_softmax(_tail_scores(input, weights), -1) + head[..., cluster, None]
            for cluster, weights in enumerate(self.tail_weights, self.shortlist_size)
        ]
        return ops.concat([head[..., : self.shortlist_size], *tails], -1)

    def predict(self, input: Tensor) -> Tensor:
        """Return the likeliest class of each row."""
        return ops.argmax(self.log_prob(input), -1, False)
