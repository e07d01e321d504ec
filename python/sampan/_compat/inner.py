"""Paddle's inner helpers that real projects call, and ops as `_C_ops` has them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import sampan
from sampan import _C
from sampan._C import Tensor
from sampan._errors import invalid
from sampan._numpy import np
from sampan.framework.parameter import ParamAttr, _create
from sampan.tensor._internals import DenseTensor
from sampan.utils import unique_name

if TYPE_CHECKING:
    from sampan._typing import DTypeLike


class LayerHelper:
    """Names and makes the parameters of a function. Programs also make one before they look at the mode."""

    def __init__(self, layer_type: str, /, **kwargs: Any) -> None:
        self.layer_type, self.kwargs = layer_type, kwargs
        self.name = kwargs.get("name") or unique_name.generate(layer_type)

    param_attr = property(lambda self: ParamAttr._to_attr(self.kwargs.get("param_attr")))
    bias_attr = property(lambda self: ParamAttr._to_attr(self.kwargs.get("bias_attr")))

    def input(self, input_param_name: str = "input") -> Any:
        """Return one of the function's arguments."""
        return self.kwargs[input_param_name]

    def input_dtype(self, input_param_name: str = "input") -> Any:
        """Return the dtype of one of the function's arguments."""
        return sampan.utils.flatten(self.input(input_param_name))[0].dtype

    def get_default_dtype(self) -> Any:
        """Return the dtype of new parameters."""
        return sampan.get_default_dtype()

    def create_parameter(
        self,
        attr: Any,
        shape: Sequence[int],
        dtype: DTypeLike | None = None,
        is_bias: bool = False,
        default_initializer: Callable[..., Any] | None = None,
    ) -> Any:
        """Return a new parameter that is named after the function."""
        return _create(self.name, shape, dtype, attr, is_bias, default_initializer)

    def create_variable_for_type_inference(self, dtype: DTypeLike | None, stop_gradient: bool = False) -> Tensor:
        """Return a tensor for `append_op` to fill."""
        return sampan.empty([0], dtype)

    def append_op(self, type: str, inputs: dict[str, Any], outputs: dict[str, Any], attrs: Any = None) -> None:
        """Call one of the detection ops by Paddle's inner names, and put its results in `outputs`."""
        from sampan._compat.legacy import _call_by_slots

        results = _call_by_slots(type, inputs, attrs or {})
        for slot, blanks in outputs.items():
            for blank, result in zip(*map(sampan.utils.flatten, (blanks, results[slot])), strict=True):
                _C.replace(blank, result)


def _parse_every_object(obj: Any, condition_func: Callable[[Any], bool], convert_func: Callable[[Any], Any]) -> Any:
    from sampan.framework.io import _replace

    return _replace(obj, condition_func, convert_func)


def _transformed_from_lodtensor(obj: object) -> bool:
    return isinstance(obj, np.ndarray)


def _to_LodTensor(ndarray: Any) -> DenseTensor:
    return DenseTensor(sampan.to_tensor(ndarray))


def _anchor_generator(
    features: Tensor,
    anchor_sizes: Sequence[float],
    aspect_ratios: Sequence[float],
    variances: Sequence[float],
    stride: Sequence[float],
    offset: float,
) -> tuple[Tensor, Tensor]:
    """Return Faster R-CNN's boxes for each cell, as `[height, width, ratios * sizes, 4]`, and their variances."""
    reaches = []
    for ratio in aspect_ratios:
        width = int((stride[0] * stride[1] / ratio) ** 0.5 + 0.5)
        for size in anchor_sizes:
            x, y = (size / stride[0] * width - 1) / 2, (size / stride[1] * int(width * ratio + 0.5) - 1) / 2
            reaches.append([-x, -y, x, y])
    rows, columns = sampan.meshgrid([sampan.arange(length, dtype=features.dtype) for length in features.shape[2:]])
    centres = [cells * step + offset * (step - 1) for cells, step in zip((columns, rows), stride, strict=True)]
    boxes = sampan.stack(centres * 2, -1)[:, :, None] + sampan.to_tensor(reaches, features.dtype)
    return boxes, sampan.zeros_like(boxes) + sampan.to_tensor(variances, features.dtype)


def edit_distance(
    input: Tensor,
    label: Tensor,
    normalized: bool = True,
    ignored_tokens: Sequence[int] | None = None,
    input_length: Tensor | None = None,
    label_length: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the number of rows, and each row's Levenshtein distance to its label, over the label's length if asked."""
    if ignored_tokens:
        raise invalid(f"edit_distance: ignored_tokens must be None, not {ignored_tokens}")
    if input.ndim != 2 or label.ndim != 2 or len(input) != len(label):
        raise invalid(f"edit_distance: needs [batch, length] twice, not {list(input.shape)} and {list(label.shape)}")

    def lengths(given: Tensor | None, rows: Tensor) -> Tensor:
        if given is not None and ((given < 0) | (given > rows.shape[1])).any():
            raise invalid(f"edit_distance: lengths must be from 0 to {rows.shape[1]}")
        return sampan.full([len(rows), 1], rows.shape[1], "int64") if given is None else given.reshape([len(rows), 1])

    input_length, label_length = lengths(input_length, input), lengths(label_length, label)
    columns = sampan.arange(label.shape[1] + 1)
    costs = columns.expand([len(label), len(columns)])
    for position in range(input.shape[1]):
        replaced = costs[:, :-1] + (label != input[:, position, None]).astype("int64")
        reached = sampan.concat([costs[:, :1] + 1, replaced.minimum(costs[:, 1:] + 1)], 1)
        # Insertions, which cost one for each column, are a running minimum.
        costs = sampan.where(input_length > position, (reached - columns).cummin(1)[0] + columns, costs)
    distances = costs.take_along_axis(label_length, 1).astype("float32")
    return sampan.to_tensor([len(input)]), distances / label_length.astype("float32") if normalized else distances
