"""What the layer functions share: checking the input, making parameters, and the activation that a string names."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import sampan
from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._graph.trace import is_symbolic
from sampan.framework.parameter import _create
from sampan.nn import functional as F
from sampan.nn.layer.norm import _OLD_ACTIVATIONS
from sampan.utils import unique_name

if TYPE_CHECKING:
    from sampan._typing import DTypeLike

_MATH = "abs ceil cos exp floor log reciprocal round rsqrt sin sqrt square stanh"
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    **{name: getattr(F, name) for name in F.activation.__all__},
    **{name: getattr(sampan, name) for name in _MATH.split()},
    **_OLD_ACTIVATIONS,
    "brelu": lambda x: F.hardtanh(x, 0.0, 24.0),
    "logsigmoid": F.log_sigmoid,
    "soft_relu": lambda x: F.softplus(sampan.clip(x, -40.0, 40.0)),
}


class Builder:
    """One call of the layer function `kind`, whose input `x` has `rank` axes, or with `or_more` at least as many."""

    def __init__(self, kind: str, name: str | None, x: Any, rank: int = 2, *, or_more: bool = False) -> None:
        self.kind = kind
        self.check(x, rank, or_more=or_more)
        self.owner, self.dtype = name or unique_name.generate(kind), x.dtype

    def invalid(self, detail: str, error: type[Exception] = ValueError) -> Exception:
        """Return an exception that names the function."""
        return invalid(f"{self.kind}: {detail}", error)

    def check(self, x: Any, rank: int, *, or_more: bool = False) -> None:
        """Refuse an input that is not a tensor of that rank."""
        if not isinstance(x, Tensor):
            raise self.invalid(f"the input must be a Tensor, not {describe(x)}", TypeError)
        if x.ndim < rank or (x.ndim > rank and not or_more):
            raise self.invalid(f"the input must have {'at least ' * or_more}{rank} axes, but has {x.ndim}")

    def known(self, *lengths: int) -> list[int]:
        """Return lengths on which a parameter's shape depends."""
        if any(map(is_symbolic, lengths)):
            raise self.invalid("a parameter's shape depends on a length of the input that is unknown (-1)")
        return [*lengths]

    def parameter(
        self, shape: Sequence[int], attr: Any, start: Any = None, dtype: DTypeLike | None = None, is_bias: bool = False
    ) -> Any:
        """Return a parameter, or None if `attr` is False. `start` is the default initializer."""
        if min(self.known(*shape), default=0) < 0:
            raise self.invalid(f"a parameter cannot have the shape {list(shape)}")
        return _create(self.owner, shape, dtype or self.dtype, attr, is_bias, start)

    def weight(self, shape: Sequence[int], attr: Any, start: Any = None, dtype: DTypeLike | None = None) -> Tensor:
        """Return a parameter that the layer cannot do without."""
        if attr is False:
            raise self.invalid("the weight's attribute cannot be False", AssertionError)
        weight: Tensor = self.parameter(shape, attr, start, dtype)
        return weight

    def bias(self, shape: Sequence[int], attr: Any, dtype: DTypeLike | None = None) -> Any:
        """Return a parameter that starts at zero, or None."""
        return self.parameter(shape, attr, None, dtype, True)

    def activated(self, x: Tensor, act: str | None) -> Tensor:
        """Apply the activation named `act`, if any."""
        if act is None:
            return x
        if not isinstance(act, str):
            raise self.invalid(f"the activation must be a name or None, not {describe(act)}", TypeError)
        if act not in _ACTIVATIONS:
            raise self.invalid(f"there is no activation named {act!r}")
        return _ACTIVATIONS[act](x)
