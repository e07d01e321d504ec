"""Preparing and augmenting images."""

from sampan._compat import attributes_of as _attributes_of
from sampan.vision.transforms import functional, transforms
from sampan.vision.transforms.functional import *
from sampan.vision.transforms.transforms import *

__all__ = [*functional.__all__, *transforms.__all__]
__all__.remove("adjust_saturation")  # Paddle has it only in `functional`.

__getattr__ = _attributes_of(__name__)
