"""Choosing the ops and the layers that compute in half precision."""

from __future__ import annotations

import contextlib
import functools
import types
import warnings
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from sampan import _C
from sampan._types import FLOATS, dtype_name, parse_dtype
from sampan._types import dtype as DType
from sampan.amp._rules import rules_for
from sampan.device import _CPU, _HAS_CUDA, _resolve
from sampan.framework.mode import _precision

if TYPE_CHECKING:
    from sampan._typing import DTypeLike

__all__ = [
    "auto_cast",
    "decorate",
    "get_autocast_cpu_dtype",
    "get_autocast_dtype",
    "get_autocast_gpu_dtype",
    "is_autocast_enabled",
    "is_bfloat16_supported",
    "is_float16_supported",
]

_HALVES = ("float16", "bfloat16")


def _require(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"(InvalidArgument) {name} must be one of {', '.join(choices)}, but got {value!r}")


def _name(dtype: DTypeLike) -> str:
    return dtype.lower() if isinstance(dtype, str) else dtype_name(dtype)


def _is_on_gpu() -> bool:
    return _C.default_device() != _CPU


class Casting(NamedTuple):
    """What an `auto_cast` that is in effect was given."""

    level: str
    half: DType
    promotes: bool
    white: frozenset[str]
    black: frozenset[str]


@contextlib.contextmanager
def auto_cast(
    enable: bool = True,
    custom_white_list: Collection[str] | None = None,
    custom_black_list: Collection[str] | None = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    use_promote: bool = True,
) -> Iterator[None]:
    """Let a GPU compute in half precision inside a block."""
    _require("level", level := level.upper(), ("O0", "OD", "O1", "O2"))
    white, black = frozenset(custom_white_list or ()), frozenset(custom_black_list or ())
    state = None
    if enable:
        _require("dtype", _name(dtype), _HALVES)
        if both := white & black:
            raise ValueError(f"(InvalidArgument) the white list and the black list both have {sorted(both)}")
        if not _is_on_gpu():
            warnings.warn("auto_cast needs an accelerator, so it makes no effect on Place(cpu)", stacklevel=3)
        elif level != "O0":
            state = Casting(level, parse_dtype(_name(dtype)), bool(use_promote), white, black)
    if state is _precision.state:
        yield
    else:
        with casting(state):
            yield


@contextlib.contextmanager
def casting(state: Casting | None) -> Iterator[None]:
    """Make a state current inside a block."""

    def enter(entered: Casting | None) -> None:
        _C.set_autocast(entered and rules_for(*entered))
        _precision.state = entered

    outside = _precision.state
    enter(state)
    try:
        yield
    finally:
        enter(outside)


amp_guard = auto_cast


def autocast(
    device_type: str | None, dtype: DTypeLike = "float16", enabled: bool = True, cache_enabled: bool = True
) -> contextlib.AbstractContextManager[None]:
    """`auto_cast` in PyTorch's form."""
    return auto_cast(enabled, dtype=dtype)


def decorate(
    models: Any,
    optimizers: Any = None,
    level: str = "O1",
    dtype: DTypeLike = "float16",
    master_weight: bool | None = None,
    save_dtype: DTypeLike | None = None,
    master_grad: bool = False,
    excluded_layers: Any = None,
) -> Any:
    """Return the models, and the optimizers if any are given. On a GPU, level O2 halves all weights but the norms'."""
    _require("level", level, ("O1", "O2"))
    _require("dtype", _name(dtype), _HALVES)
    if level == "O2" and _is_on_gpu():
        if master_grad:
            raise NotImplementedError("(Unimplemented) decorate: a gradient has its weight's dtype; leave master_grad")
        for model in _listed(models):
            _halve(model, parse_dtype(_name(dtype)), _listed(excluded_layers))
            if save_dtype is not None:
                model.register_state_dict_hook(functools.partial(_saved_as, parse_dtype(save_dtype)))
        for optimizer in _listed(optimizers):
            optimizer._multi_precision = master_weight is not False
    return models if optimizers is None else (models, optimizers)


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, (list, tuple)) else [given]


def _halve(model: Any, half: DType, excluded: list[Any]) -> None:
    """`excluded` holds layers and classes of layer, whose sublayers are left alone too."""
    from sampan.jit import TranslatedLayer
    from sampan.nn.layer.norm import _Norm

    kinds = (_Norm, TranslatedLayer, *(each for each in excluded if isinstance(each, type)))
    if model in excluded or isinstance(model, kinds):
        return
    for parameter in model.parameters(include_sublayers=False):
        if parameter.dtype is DType.FLOAT32:
            parameter._set_data(parameter.detach().astype(half))
    for child in model.children():
        _halve(child, half, excluded)


def _saved_as(dtype: DType, state: dict[str, Any]) -> None:
    state.update({key: x.detach().astype(dtype) for key, x in state.items() if x.dtype in FLOATS and x.dtype != dtype})


def amp_state() -> dict[str, Any] | None:
    """Return the arguments of the `auto_cast` that is in effect, or None."""
    if (state := _precision.state) is None:
        return None
    lists = {"custom_white_list": set(state.white), "custom_black_list": set(state.black)}
    return {
        "enable": True,
        "level": state.level,
        "dtype": dtype_name(state.half),
        "use_promote": state.promotes,
        **lists,
    }


def is_autocast_enabled(device_type: str | None = None) -> bool:
    """Return whether `auto_cast` is in effect."""
    return _precision.state is not None and device_type != "cpu"


def get_autocast_dtype(device_type: str | None = None) -> str:
    """Return the name of the dtype that `auto_cast` would compute in."""
    return "float16" if _precision.state is None else dtype_name(_precision.state.half)


get_autocast_cpu_dtype = get_autocast_gpu_dtype = get_autocast_dtype


def is_float16_supported(device: str | None = None) -> bool:
    """Return whether `auto_cast` can use this precision."""
    return _resolve(device).is_gpu_place() if _HAS_CUDA else False


is_bfloat16_supported = is_float16_supported


@functools.cache
def amp_global_state() -> types.SimpleNamespace:
    """Return the settings that mixed precision shares, which nothing in Sampan reads."""
    return types.SimpleNamespace(amp_dtype="float32", use_master_grad=False, model_parameters=[])
