"""Functions on tensors. Importing this package also gives Tensor its methods."""

import sys as _sys
import types as _types
import typing as _typing

from sampan.tensor import _internals, _methods, creation
from sampan.tensor._convert import from_dlpack, to_dlpack, to_tensor, tolist
from sampan.tensor._generated import *
from sampan.tensor.attribute import *
from sampan.tensor.creation import *
from sampan.tensor.decomposition import *
from sampan.tensor.einsum import *
from sampan.tensor.indexing import *
from sampan.tensor.linalg import *
from sampan.tensor.logic import *
from sampan.tensor.manipulation import *
from sampan.tensor.math import *
from sampan.tensor.parts import *
from sampan.tensor.printing import *
from sampan.tensor.random import *
from sampan.tensor.reduction import *
from sampan.tensor.search import *
from sampan.tensor.sets import *
from sampan.tensor.signal import *
from sampan.tensor.solvers import *
from sampan.tensor.special import *
from sampan.tensor.stat import *
from sampan.tensor.tables import *


class _CallableModule(_types.ModuleType):
    """In Paddle, `paddle.tensor` is this module and also the function that PyTorch has under that name."""

    def __call__(self, *args: _typing.Any, **kwargs: _typing.Any) -> _typing.Any:
        return creation.as_tensor(*args, **kwargs)


_sys.modules[__name__].__class__ = _CallableModule


def _from_any_module(name: str) -> _typing.Any:
    """Programs import functions from the module in which Paddle has them, which is not always the one here."""
    if name not in globals().get("__all__", ()):
        raise AttributeError(f"sampan.tensor has no function {name!r}")
    return globals()[name]


for _name in ("creation", "logic", "manipulation", "math", "random", "search", "stat"):
    vars(_sys.modules[f"{__name__}.{_name}"])["__getattr__"] = _from_any_module

if not _typing.TYPE_CHECKING:
    __all__ = [name for name, value in globals().items() if name[0] != "_" and not isinstance(value, _types.ModuleType)]

    # These are not in the package above.
    from sampan.tensor.array import array_length, array_read, array_write, create_array
