"""What Paddle has not yet made stable: fused layers, which are composites here, and some functions."""

from sampan._compat import attributes_of as _attributes_of
from sampan.incubate._functions import *

__getattr__ = _attributes_of(__name__)
