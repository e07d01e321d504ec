"""The objects that summed up fetched results."""

import numpy as np
import paddle

from .marks import rule


@rule("average.WeightedAverage", "metrics.Accuracy")
class WeightedAverage:
    """The average of values that are given one by one, each with a weight."""

    def __init__(self, name=None):
        self.reset()

    def reset(self):
        self.total, self.weight = 0.0, 0.0

    def add(self, value, weight):
        self.total += np.atleast_1d(value) * weight
        self.weight += weight

    update = add

    def eval(self):
        return self.total / self.weight


@rule("metrics.Auc")
class AucMetric(paddle.metric.Auc):
    """The area under the ROC curve."""

    def __init__(self, name, curve="ROC", num_thresholds=4095):
        super().__init__(curve, num_thresholds, name)

    def eval(self):
        return self.accumulate()
