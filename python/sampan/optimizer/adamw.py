"""Where Paddle keeps `AdamW`."""

from sampan.optimizer.adam import AdamW

__all__ = ["AdamW"]
