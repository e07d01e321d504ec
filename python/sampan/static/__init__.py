"""Static mode: programs that are built first and run afterwards. Its names load on first use."""

from sampan._compat import attributes_of as _attributes_of
from sampan.static._input_spec import InputSpec

__getattr__ = _attributes_of(__name__)
