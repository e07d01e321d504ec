"""Where Paddle keeps `Momentum`."""

from sampan.optimizer.sgd import Momentum

__all__ = ["Momentum"]
