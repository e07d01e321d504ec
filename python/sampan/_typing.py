"""Names for the kinds of argument that the API takes. Import them only for type checking."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from sampan._C import Tensor
from sampan._types import dtype
from sampan.device import Place

DTypeLike: TypeAlias = dtype | str | np.dtype[Any] | type
PlaceLike: TypeAlias = Place | str
IntLike: TypeAlias = int | Tensor
IntsLike: TypeAlias = Sequence[IntLike] | IntLike
