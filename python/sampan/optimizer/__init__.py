"""Optimizers, and in `lr` the schedules of their learning rates."""

from sampan.optimizer import lr
from sampan.optimizer.adam import Adam, AdamW
from sampan.optimizer.optimizer import Optimizer
from sampan.optimizer.sgd import SGD, Momentum

__all__ = ["SGD", "Adam", "AdamW", "Momentum", "Optimizer", "lr"]
