"""Weights that a program computes from a direction and lengths."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan.framework.mode import building_program
from sampan.framework.parameter import ParamAttr, _create
from sampan.nn.utils._reparametrize import WeightNorm
from sampan.tensor._arguments import axis_of
from sampan.utils import unique_name


class WeightNormParamAttr(ParamAttr):
    """Trains a weight as a direction `name_v` and a length `name_g` for each slice along `dim`, or for the whole."""

    def __init__(
        self,
        dim: int | None = None,
        name: str | None = None,
        initializer: Callable[..., Any] | None = None,
        learning_rate: float = 1.0,
        regularizer: Any = None,
        trainable: bool = True,
        do_model_average: bool = False,
        need_clip: bool = True,
    ) -> None:
        super().__init__(name, initializer, learning_rate, regularizer, trainable, do_model_average, need_clip)
        self.dim = dim

    def _derive(self, owner: str, shape: Sequence[int], dtype: Any, is_bias: bool, default_initializer: Any) -> Tensor:
        """Make the two parameters, and return the weight."""
        if not building_program():
            raise invalid("WeightNormParamAttr is for static mode; use nn.utils.weight_norm", RuntimeError)
        name = self.name or unique_name.generate(f"{owner}.{'b' if is_bias else 'w'}")
        axis = -1 if self.dim is None else axis_of(self.dim, [*shape])
        norms = WeightNorm(name, axis).norms

        def part(suffix: str, shape: Sequence[int], initializer: Any) -> Any:
            options = self.learning_rate, self.regularizer, self.trainable, self.do_model_average, self.need_clip
            attr = ParamAttr(name + suffix, initializer, *options)
            return _create(owner, shape, dtype, attr, is_bias, default_initializer)

        v: Tensor = part("_v", shape, self.initializer)
        lengths = [length if i == axis else 1 for i, length in enumerate(shape)]
        g: Tensor = part("_g", lengths, lambda g, _: ops.copy_(g, norms(v.detach())))
        return v * (g / norms(v))
