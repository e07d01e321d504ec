"""Mixed precision. As in Paddle, it needs an accelerator: on the CPU it warns, and everything keeps its dtype."""

from sampan._compat import attributes_of as _attributes_of
from sampan.amp.auto_cast import *
from sampan.amp.auto_cast import amp_guard, autocast
from sampan.amp.grad_scaler import AmpScaler, GradScaler

__getattr__ = _attributes_of(__name__)
