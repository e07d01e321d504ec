"""A table of a network's layers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan.hapi._trial import watching
from sampan.nn import GRU, LSTM, Layer, LayerList, Sequential, SimpleRNN
from sampan.tensor.random import rand

_HEADINGS = ("Layer (type)", "Input Shape", "Output Shape", "Param #")
_LEAST_WIDTHS = (15, 20, 20, 15)
_FLOATS_PER_MEGABYTE = 2**20 / 4


def _is_shape(size: Any) -> bool:
    return isinstance(size, (list, tuple)) and all(length is None or isinstance(length, Integral) for length in size)


def _random_input(size: Any, dtype: Any) -> Any:
    """Make a tensor for a shape or an `InputSpec`, and a list of them for a list."""
    if hasattr(size, "shape"):
        size, dtype = size.shape, dtype or size.dtype
    if _is_shape(size):
        if any(length is not None and length < -1 for length in size):
            raise invalid(f"summary: a length must be positive, -1 or None, but the shape is {list(size)}")
        return rand([1 if length in (None, -1) else int(length) for length in size]).astype(dtype or "float32")
    if not isinstance(size, (list, tuple)):
        raise invalid(f"summary: input_size holds shapes or InputSpecs, not {describe(size)}", TypeError)
    dtypes = dtype if isinstance(dtype, (list, tuple)) else [dtype]
    return [_random_input(item, dtypes[min(place, len(dtypes) - 1)]) for place, item in enumerate(size)]


def _shapes(value: Any) -> Any:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, (list, tuple)):
        return [_shapes(item) for item in value]
    return list(value.shape) if isinstance(value, Tensor) else None


def _count(shapes: Any) -> int:
    """Count the elements in what `_shapes` gave."""
    if shapes and all(isinstance(length, int) for length in shapes):
        return math.prod(shapes)
    return sum(map(_count, shapes or ()))


def _title(layer: Layer) -> str:
    number = layer.full_name().rpartition("_")[2]
    return f"{type(layer).__name__}-{int(number) + 1}" if number.isdecimal() else type(layer).__name__


def _listed(net: Layer) -> list[Layer]:
    """Return the layers that get a row: all but containers, and a recurrent network as a whole."""
    wholes = [layer for layer in net.sublayers(include_self=True) if isinstance(layer, (SimpleRNN, LSTM, GRU))]
    parts = {id(part) for whole in wholes for part in whole.sublayers()}
    others = (layer for layer in net.sublayers() or [net] if id(layer) not in parts)
    return wholes + [layer for layer in others if not isinstance(layer, (Sequential, LayerList))]


def summary(net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None) -> dict[str, int]:
    """Run `net` once and print the shapes and parameters of each layer that ran. Return the totals.

    Give `input`, which is a tensor or a list or dict of them, or `input_size`, which is a shape or an `InputSpec` or a
    list of them. A length of None or -1 is taken as 1.
    """
    if input is not None:
        arguments = [input]
    elif input_size is not None:
        made = _random_input(input_size if isinstance(input_size, list) else [input_size], dtypes)
        arguments = made if isinstance(made, list) else [made]
    else:
        raise invalid("summary needs input_size or input")

    rows: dict[int, tuple[str, ...]] = {}
    parameters: dict[int, Tensor] = {}
    outputs: dict[int, int] = {}

    def note(layer: Layer, inputs: Any, output: Any) -> None:
        own = {id(each): each for each in layer.parameters(include_sublayers=False)}
        parameters.update(own)
        outputs[id(layer)] = _count(_shapes(output))
        size = sum(each._count for each in own.values())
        rows[id(layer)] = (_title(layer), str(_shapes(inputs)), str(_shapes(output)), f"{size:,}")

    with watching(net, [(layer, note) for layer in _listed(net)]):
        net(*arguments)

    total = sum(each._count for each in parameters.values())
    trainable = sum(each._count for each in parameters.values() if not each.stop_gradient)
    floats = {
        "Input size": _count(_shapes(arguments)),
        "Forward/backward pass size": 2 * sum(outputs.values()),
        "Params size": total,
    }
    floats["Estimated Total Size"] = sum(floats.values())

    widths = [max([least, *(len(row[place]) for row in rows.values())]) for place, least in enumerate(_LEAST_WIDTHS)]
    heading, *lines = (" ".join(map("{:^{}}".format, row, widths)) for row in (_HEADINGS, *rows.values()))
    thin, thick = (mark * (sum(widths) + 5) for mark in "-=")
    counts = (
        f"Total params: {total:,}",
        f"Trainable params: {trainable:,}",
        f"Non-trainable params: {total - trainable:,}",
    )
    sizes = (f"{name} (MB): {count / _FLOATS_PER_MEGABYTE:.2f}" for name, count in floats.items())
    print(thin, heading, thick, *lines, thick, *counts, thin, *sizes, thin, "", sep="\n")
    return {"total_params": total, "trainable_params": trainable}
