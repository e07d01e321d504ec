"""Computer vision."""

from sampan.vision import ops as ops
