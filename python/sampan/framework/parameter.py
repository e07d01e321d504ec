"""Trainable tensors, and how they are named and given their first values."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe
from sampan._types import FLOATS
from sampan.device import _resolve
from sampan.framework.dtype import _or_default
from sampan.framework.mode import building_program, refuse_in_function, untraced
from sampan.utils import unique_name

if TYPE_CHECKING:
    from collections.abc import Sequence

    from sampan._typing import DTypeLike, IntLike, PlaceLike


class Parameter(Tensor):
    """A tensor that layers register and optimizers update.

    `Parameter(data, requires_grad=True)` shares a tensor's memory; `Parameter(shape, dtype)` holds zeros.
    """

    persistable = True
    # What `LazyGuard` put off.
    _init_func: Callable[..., Any] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        by_shape = isinstance(args[0], (list, tuple)) if args else "shape" in kwargs
        (self._from_shape if by_shape else self._from_data)(*args, **kwargs)

    def _from_shape(self, shape: Sequence[IntLike], dtype: DTypeLike, **options: Any) -> None:
        lengths = [operator.index(length) for length in shape]
        if any(length < 0 for length in lengths):
            raise AssertionError(f"(InvalidArgument) a parameter cannot have the shape {lengths}")
        with untraced():
            self._from_data(ops.full(lengths, 0, _or_default(dtype)), **options)

    def _from_data(
        self,
        data: Tensor | None = None,
        requires_grad: bool = True,
        *,
        name: str | None = None,
        trainable: bool = True,
        optimize_attr: dict[str, float] | None = None,
        regularizer: Any = None,
        do_model_average: bool | None = None,
        need_clip: bool = True,
        is_distributed: bool = False,
    ) -> None:
        refuse_in_function("Parameter(tensor)")
        if building_program():
            raise RuntimeError("(InvalidArgument) Parameter: static mode makes its parameters with create_parameter")
        if data is None:
            data = ops.full([0], 0, _or_default(None))
        if not isinstance(data, Tensor):
            raise TypeError(f"(InvalidType) Parameter: takes a Tensor, or a shape and a dtype, not {describe(data)}")
        Tensor.__init__(self, data, stop_gradient=not (requires_grad and trainable))
        _C.settle(self)
        self.name = name or unique_name.generate("_eager_param_base")
        self.optimize_attr = {"learning_rate": 1.0} if optimize_attr is None else optimize_attr
        self.regularizer = regularizer
        self.do_model_average = do_model_average
        self.need_clip = need_clip
        self.is_distributed = is_distributed

    @classmethod
    def from_tensor(cls, tensor: Tensor, **kwargs: Any) -> Parameter:
        """Return a parameter on the memory of `tensor`."""
        return cls(tensor, **kwargs)

    @property
    def trainable(self) -> bool:
        """The opposite of `stop_gradient`."""
        return not self.stop_gradient

    @trainable.setter
    def trainable(self, trainable: bool) -> None:
        if not isinstance(trainable, bool):
            raise ValueError(f"(InvalidArgument) trainable must be a bool, not {describe(trainable)}")
        self.stop_gradient = not trainable

    def initialize(self) -> None:
        """Give a parameter that was made under `LazyGuard` its first values."""
        if self._init_func is None:
            raise AssertionError(f"initialize: {self.name} was not made under LazyGuard, or has been initialized")
        self._init_func(self, None)
        self._init_func = None

    def _is_initialized(self) -> bool:
        # Loading values counts too, by whatever means, and that overwrites the NaN.
        has_memory = Tensor._is_initialized(self)  # type: ignore[attr-defined]
        return has_memory and (self._init_func is None or not math.isnan(self.detach().flatten()[0]))

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    __str__ = __repr__


class ParamAttr:
    """How to name, initialize and optimize a parameter. `learning_rate` multiplies the optimizer's."""

    def __init__(
        self,
        name: str | None = None,
        initializer: Callable[..., Any] | None = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = True,
        need_clip: bool = True,
    ) -> None:
        self.name, self.initializer, self.learning_rate = name, initializer, learning_rate
        self.regularizer, self.trainable = regularizer, trainable
        self.do_model_average, self.need_clip = do_model_average, need_clip

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in vars(self).items())})"

    @staticmethod
    def _to_attr(arg: Any) -> Any:
        """Expand the short forms: a name, an initializer or a regularizer. False means no parameter, and stays."""
        from sampan.nn.initializer import Initializer

        if isinstance(arg, ParamAttr) or arg is False:
            return arg
        if arg is None or arg is True:
            return ParamAttr()
        if isinstance(arg, str):
            return ParamAttr(name=arg)
        if isinstance(arg, Initializer):
            return ParamAttr(initializer=arg)
        if isinstance(arg, (list, tuple)):
            return [ParamAttr._to_attr(item) for item in arg]
        from sampan.regularizer import WeightDecayRegularizer

        if isinstance(arg, WeightDecayRegularizer):
            return ParamAttr(regularizer=arg)
        raise TypeError(f"(InvalidType) {describe(arg)} is not a ParamAttr, a name, an initializer or a regularizer")


class LazyGuard:
    """A context in which new parameters are not drawn. They hold NaN until they are loaded or `initialize`d."""

    _depth = 0

    def __enter__(self) -> None:
        LazyGuard._depth += 1

    def __exit__(self, *exception: object) -> None:
        LazyGuard._depth -= 1


def _create(
    owner: str,
    shape: Sequence[IntLike],
    dtype: DTypeLike | None,
    attr: Any,
    is_bias: bool,
    default_initializer: Callable[..., Any] | None,
    device: PlaceLike | None = None,
) -> Any:
    """Return a parameter that is named after `owner`, or None if `attr` is False."""
    # nn imports this module.
    from sampan.nn import initializer

    place = _resolve(device)
    if not (attr := ParamAttr._to_attr(attr)):
        return None
    if not isinstance(attr, ParamAttr):
        raise TypeError(f"(InvalidType) create_parameter: one parameter takes one ParamAttr, not {len(attr)}")
    if derive := getattr(attr, "_derive", None):
        return derive(owner, shape, dtype, is_bias, default_initializer)
    dtype = _or_default(dtype)
    initialize = attr.initializer or initializer._global_initializers[bool(is_bias)] or default_initializer
    if initialize is None:
        if dtype not in FLOATS:
            raise TypeError(f"(InvalidType) create_parameter: a parameter of {dtype} needs an initializer")
        initialize = initializer.Constant() if is_bias else initializer.XavierUniform()
    name = attr.name or unique_name.generate(f"{owner}.{'b' if is_bias else 'w'}")
    options = {
        "trainable": attr.trainable,
        "optimize_attr": {"learning_rate": attr.learning_rate},
        "regularizer": attr.regularizer,
        "do_model_average": attr.do_model_average,
        "need_clip": attr.need_clip,
    }
    if building_program():
        from sampan.static._variables import add_parameter

        return add_parameter(initialize, shape=shape, dtype=dtype, name=name, **options)
    name = unique_name._claim(name) if attr.name else name
    parameter = _C.call_on(place._device, lambda: Parameter(shape=shape, dtype=dtype, name=name, **options))
    if LazyGuard._depth:
        parameter._init_func = initialize
    with untraced():
        if LazyGuard._depth and dtype in FLOATS:
            ops.copy_(parameter, ops.full((), math.nan, dtype))
        else:
            initialize(parameter, None)
    return parameter


def _initialize(param: Tensor, function: Callable[[Tensor], object]) -> None:
    """Call `function(param)` to change a first value: at once, or in static mode when the startup program runs."""
    if building_program():
        from sampan.static._variables import amend, lasting

        if param._handle in lasting:
            return amend(param, function)
    function(param)
    return None


def create_parameter(
    shape: Sequence[IntLike],
    dtype: DTypeLike,
    name: str | None = None,
    attr: Any = None,
    is_bias: bool = False,
    default_initializer: Callable[..., Any] | None = None,
) -> Any:
    """Return a new parameter. With no initializer, a bias starts at 0 and a weight by `XavierUniform`."""
    owner = name or unique_name.generate("create_parameter")
    return _create(owner, shape, dtype, name if attr is None else attr, is_bias, default_initializer)
