"""Losses. Each is averaged, added up or left as it is, as `reduction` is 'mean', 'sum' or 'none'."""

import types as _types
import typing as _typing

from sampan._compat import attributes_of as _attributes_of
from sampan.nn.functional.loss.alignment import *
from sampan.nn.functional.loss.binary import *
from sampan.nn.functional.loss.categorical import *
from sampan.nn.functional.loss.hierarchical import *
from sampan.nn.functional.loss.margin import *
from sampan.nn.functional.loss.regression import *

__getattr__ = _attributes_of(__name__)

if not _typing.TYPE_CHECKING:
    __all__ = [name for name, value in globals().items() if name[0] != "_" and not isinstance(value, _types.ModuleType)]
