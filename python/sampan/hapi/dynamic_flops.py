"""Counts a network's arithmetic, with a multiply-add as one operation.

A counter is a post-hook `(layer, inputs, output)` that adds to the layer's buffer `total_ops`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sampan import nn
from sampan._C import Tensor
from sampan.hapi._trial import watching
from sampan.hapi.static_flops import Table
from sampan.tensor._convert import to_tensor
from sampan.tensor.random import randn

Counter = Callable[[Any, Any, Any], None]
_BUFFERS = ("total_ops", "total_params", "input_shape", "output_shape")


def count_convNd(m: Any, x: Any, y: Tensor) -> None:
    """Count a convolution or its transpose."""
    window = m._in_channels // m._groups * math.prod(m.weight.shape[2:])
    m.total_ops += y._count * (window + (m.bias is not None))


def count_linear(m: Any, x: Any, y: Tensor) -> None:
    """Count a linear layer, without its bias."""
    m.total_ops += y._count * m.weight.shape[0]


def count_bn(m: Any, x: Any, y: Tensor) -> None:
    """Count a scale and a shift for each element."""
    m.total_ops += 2 * y._count


def count_avgpool(m: Any, x: Any, y: Tensor) -> None:
    """Count one operation for each result."""
    m.total_ops += y._count


count_leaky_relu = count_avgpool


def count_adap_avgpool(m: Any, x: Any, y: Tensor) -> None:
    """Count the additions and the division of each window."""
    window = math.prod(before // after for before, after in zip(x[0].shape[2:], y.shape[2:], strict=True))
    m.total_ops += y._count * (window + 1)


def count_zero_ops(m: Any, x: Any, y: Any) -> None:
    """Count nothing."""


def count_parameters(m: Any, x: Any, y: Any) -> None:
    """Note the layer's size in its buffer `total_params`."""
    m.total_params[0] = sum(parameter._count for parameter in m.parameters())


def count_io_info(m: Any, x: Any, y: Any) -> None:
    """Note the shapes of the first input and output in the buffers `input_shape` and `output_shape`."""
    for name, value in ("input_shape", x), ("output_shape", y):
        while isinstance(value, (list, tuple)) and value:
            value = value[0]
        m.register_buffer(name, to_tensor(list(getattr(value, "shape", ())), "int64"))


register_hooks: dict[type, Counter] = {
    **dict.fromkeys([nn.Conv1D, nn.Conv2D, nn.Conv3D], count_convNd),
    **dict.fromkeys([nn.Conv1DTranspose, nn.Conv2DTranspose, nn.Conv3DTranspose], count_convNd),
    **dict.fromkeys([nn.BatchNorm, nn.BatchNorm2D], count_bn),
    **dict.fromkeys([nn.ReLU, nn.ReLU6, nn.Dropout], count_zero_ops),
    **dict.fromkeys([nn.AvgPool1D, nn.AvgPool2D, nn.AvgPool3D], count_avgpool),
    **dict.fromkeys([nn.AdaptiveAvgPool1D, nn.AdaptiveAvgPool2D, nn.AdaptiveAvgPool3D], count_adap_avgpool),
    nn.LeakyReLU: count_leaky_relu,
    nn.Linear: count_linear,
}


def dynamic_flops(
    model: nn.Layer, inputs: Any, custom_ops: Mapping[type, Counter] | None = None, print_detail: bool = False
) -> int:
    """Do what `flops` does, on the given input."""
    counters = {**register_hooks, **(custom_ops or {})}
    leaves = [layer for layer in model.sublayers(include_self=True) if not list(layer.children())]
    if uncounted := sorted({type(layer).__name__ for layer in leaves if type(layer) not in counters}):
        print(f"Counted as zero, for want of an entry in custom_ops: {', '.join(uncounted)}")
    hooks: list[tuple[nn.Layer, Counter]] = []
    for layer in leaves:
        for name in "total_ops", "total_params":
            layer.register_buffer(name, to_tensor([0]))
        hooks += [
            (layer, hook) for hook in (counters.get(type(layer), count_zero_ops), count_parameters, count_io_info)
        ]

    table = Table(["Layer Name", "Input Shape", "Output Shape", "Params", "Flops"])
    total = parameters = 0
    try:
        with watching(model, hooks):
            model(inputs)
        for layer in leaves:
            if "input_shape" in layer._buffers:
                count, size = int(layer.total_ops), int(layer.total_params)
                table.add_row([layer.full_name(), layer.input_shape.tolist(), layer.output_shape.tolist(), size, count])
                total, parameters = total + count, parameters + size
    finally:
        for layer in leaves:
            for name in layer._buffers.keys() & _BUFFERS:
                delattr(layer, name)
    if print_detail:
        table.print_table()
    print(f"Total Flops: {total}     Total Params: {parameters}")
    return total


def flops(
    net: nn.Layer,
    input_size: Sequence[int],
    custom_ops: Mapping[type, Counter] | None = None,
    print_detail: bool = False,
) -> int:
    """Count the operations of the innermost layers in one pass. `custom_ops` maps more classes of layer to counters."""
    return dynamic_flops(net, randn(input_size), custom_ops, print_detail)
