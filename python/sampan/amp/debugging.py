"""Finding NaNs and infinities."""

from __future__ import annotations

import enum
import functools
from typing import Any, cast

from sampan._C import Tensor
from sampan._compat import attributes_of
from sampan._tracing import callee, either, hooks, is_tracing
from sampan.tensor._define import F
from sampan.tensor.joining import stack
from sampan.utils import flatten

__all__ = ["DebugMode", "check_layer_numerics", "check_numerics"]

__getattr__ = attributes_of(__name__)


class DebugMode(enum.Enum):
    """What to look for, and whether to raise or to print."""

    CHECK_NAN_INF_AND_ABORT = 0
    CHECK_NAN_INF = 1
    CHECK_ALL_FOR_OVERFLOW = 2
    CHECK_ALL = 3


def check_numerics(
    tensor: Tensor, op_type: str, var_name: str, debug_mode: DebugMode = DebugMode.CHECK_NAN_INF_AND_ABORT
) -> tuple[Tensor, Tensor]:
    """Return the numbers of NaNs, infinities and zeros, and the maximum, minimum and mean. Report as the mode says."""
    x = tensor.detach().flatten()
    counts = stack([x.isnan().sum(), x.isinf().sum(), (x == 0).sum()])
    numbers = either(counts[0] < x.shape[0], lambda: x[~x.isnan()], lambda: x.new_zeros([1]))
    values = stack([numbers.max(), numbers.min(), x.mean()]).astype("float32")
    if is_tracing():
        hooks.host(_report, counts, values, op_type, var_name, debug_mode, values_only=True)
    else:
        _report(counts, values, op_type, var_name, debug_mode)
    return counts, values


def _report(counts: Tensor, values: Tensor, op_type: str, var_name: str, debug_mode: DebugMode) -> None:
    (nans, infinities, zeros), (high, low, mean) = counts.tolist(), values.tolist()
    report = f"{op_type}: {var_name} has {nans} NaNs, {infinities} infinities and {zeros} zeros; {high=} {low=} {mean=}"
    if (nans or infinities) and debug_mode is DebugMode.CHECK_NAN_INF_AND_ABORT:
        raise RuntimeError(f"(PreconditionNotMet) {report}")
    overflows = debug_mode is DebugMode.CHECK_ALL_FOR_OVERFLOW and max(high, -low) > 65504
    if nans or infinities or overflows or debug_mode is DebugMode.CHECK_ALL:
        print(report)


def check_layer_numerics(func: F) -> F:
    """Decorate a layer's `forward`, so that it raises if a tensor that it takes or returns is not finite."""

    def checked(layer: Any, name: str, values: Any) -> Any:
        for x in flatten(values):
            if isinstance(x, Tensor) and x.is_floating_point():
                check_numerics(x, type(layer).__name__, name)
        return values

    @functools.wraps(func)
    def forward(self: Any, *args: Any, **kwargs: Any) -> Any:
        checked(self, "an input", (args, kwargs))
        return checked(self, "an output", callee(func)(self, *args, **kwargs))

    return cast(F, forward)
