"""Preparing and augmenting images."""

from sampan.vision.transforms import functional, transforms
from sampan.vision.transforms.functional import *
from sampan.vision.transforms.transforms import *

__all__ = [*functional.__all__, *transforms.__all__]
__all__.remove("adjust_saturation")  # Paddle has it only in `functional`.
