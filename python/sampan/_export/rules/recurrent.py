"""Recurrent layers, as Paddle's `rnn` op for one layer in one direction."""

from __future__ import annotations

from typing import Any

from sampan._C import Tensor, ops
from sampan._export.expansion import emit, inputs_of, rule, unknown
from sampan._export.rules.shape import flipped, moved
from sampan._graph.trace import Type
from sampan._types import dtype as DType

_MODES = {"lstm": "LSTM", "gru": "GRU", "tanh": "RNN_TANH", "relu": "RNN_RELU"}


def _unprojected(inputs: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Return the inputs as they were before the cell's input weight, that weight, and the two biases."""
    width = inputs.shape[2]
    zeros = ops.full([width], 0, inputs.dtype)
    if not (projection := inputs_of(inputs, "linear")):
        steps = ops.arange(0, width, 1, DType.INT64)
        return inputs, (steps[:, None] == steps).astype(inputs.dtype), zeros, zeros if bias is None else bias
    x, matrix, first = projection
    (weight,) = inputs_of(matrix, "transpose") or [ops.transpose(matrix, [1, 0])]
    terms = inputs_of(first, "add")
    if bias is None and terms and all(tuple(term._traced_shape) == (width,) for term in terms):
        return x, weight, terms[0], terms[1]
    return x, weight, zeros if first is None else first, zeros if bias is None else bias


def _run(x: Tensor, weights: list[Tensor], state: Tensor, cell: str, lengths: Tensor | None = None) -> list[Tensor]:
    """Go through `[steps, batch, width]`, and return the outputs and the last state."""
    size = int(weights[1].shape[1])
    parts = [part[None] for part in ops.split(state, [size] * (2 if cell == "lstm" else 1), 1)]
    spare = unknown(1, DType.UINT8)
    like = (Type((*x._traced_shape[:2], size), x.dtype), spare, parts, spare)
    attrs = {"input_size": x.shape[2], "hidden_size": size, "mode": _MODES[cell]}
    outputs, _, last, _ = emit("rnn", x, parts, weights, lengths, ops.full([1], 0, DType.UINT8), like=like, **attrs)
    return [outputs, ops.concat([part[0] for part in last], 1)]


@rule
def recur(
    inputs: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    state: Tensor,
    running: Tensor | None,
    cell: str,
    axis: int,
    reverse: bool,
) -> tuple[Tensor, Any]:
    x, input_weight, *biases = _unprojected(inputs, bias)
    x, weights = moved(x, axis, 0), [input_weight, weight, *biases]
    if running is None:
        outputs, last = _run(flipped(x, 0) if reverse else x, weights, state, cell)
        return moved(flipped(outputs, 0) if reverse else outputs, 0, axis), last
    # Layers stop each sequence once and for all, so `running` is true up to a length.
    (steps, batch, _), lengths = x.shape, ops.sum(running.astype(DType.INT64), [1], False)
    times, rows = ops.arange(0, steps, 1, DType.INT64)[:, None], ops.arange(0, batch, 1, DType.INT64)
    order = [(lengths - 1 - times) % steps, rows]
    outputs, last = _run(
        ops.index_get(x, order, 0) if reverse else x, weights, state, cell, lengths.astype(DType.INT32)
    )
    outputs = ops.index_get(outputs, order, 0) if reverse else outputs
    # Paddle gives zeros past the end, and Sampan one step from the state there.
    held = ops.flatten(ops.broadcast_to(state if reverse else last, [steps, *state.shape]), 0, 1)
    idle = ops.reshape(_run(ops.flatten(x, 0, 1)[None], weights, held, cell)[0], outputs.shape)
    return moved(ops.where((times < lengths)[..., None], outputs, idle), 0, axis), last
