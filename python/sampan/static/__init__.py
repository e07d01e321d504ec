"""Graphs. Sampan does not build them yet, and has only the description of an input."""

from sampan._compat import attributes_of as _attributes_of
from sampan.static._input_spec import InputSpec

__getattr__ = _attributes_of(__name__)
