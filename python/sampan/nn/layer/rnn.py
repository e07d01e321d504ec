"""Recurrent networks: cells that are run along a sequence."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from sampan import utils
from sampan._C import Tensor, ops
from sampan._errors import invalid
from sampan._tracing import differ, fails, is_symbolic
from sampan.nn import functional as F
from sampan.nn._scan import by_step, scan
from sampan.nn.functional.extension import _choose_rows
from sampan.nn.layer._cells import GRUCell, LSTMCell, RNNCellBase, SimpleRNNCell, _Cell
from sampan.nn.layer.container import LayerList
from sampan.nn.layer.layers import Layer

__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "GRUCell", "LSTMCell", "RNNCellBase", "SimpleRNN", "SimpleRNNCell"]


def _within(sequence_length: Tensor, steps: int, batch: int) -> Tensor:
    """Tell, for each sequence and each step, whether the sequence lasts that long."""
    if differ(sequence_length.shape, [batch]):
        raise invalid(f"rnn: sequence_length has shape {list(sequence_length.shape)}, and must have [{batch}]")
    return F.sequence_mask(sequence_length, steps, "bool")


def _is_unchanged(cell: Any) -> bool:
    """Tell whether calling `cell` would run a built-in `forward` and nothing else."""
    built_in = getattr(getattr(cell, "forward", None), "__func__", None) is _Cell.forward
    return built_in and not (cell._forward_pre_hooks or cell._forward_post_hooks)


def rnn(
    cell: Any,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    is_reverse: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Run `cell` along `inputs`. Return all outputs, and the states that each sequence has at its own end."""
    time = 0 if time_major else 1
    shape = (inputs if isinstance(inputs, Tensor) else utils.flatten(inputs)[0]).shape
    if len(shape) < 2 or fails(shape[time] > 0, "an RNN needs at least one step"):
        raise invalid(f"rnn: the inputs need a batch and at least one step, but have shape {list(shape)}")
    steps, batch = shape[time], shape[1 - time]
    states = initial_states
    if states is None:
        typed = {"dtype": inputs.dtype} if _is_unchanged(cell) else {}
        states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1 - time, **typed)
    within = None if sequence_length is None else _within(sequence_length, steps, batch)
    if _is_unchanged(cell) and not kwargs:
        run, inputs = cell._step, cell._project(inputs)
        if cell._can_recur(inputs, states, batch):
            return cell._recur(inputs, states, within, time, is_reverse)
    else:
        run = functools.partial(cell, **kwargs)
    inputs_at = by_step(inputs, time, steps)
    running = None if within is None else by_step(within, 1, steps)

    def step(done: int, old: Any) -> tuple[Any, Any, bool]:
        index = steps - 1 - done if is_reverse else done
        output, new = run(inputs_at(index), old)
        return output, new if running is None else _choose_rows(running(index), new, old), done + 1 < steps

    return scan(step, states, time, -1 if is_reverse else 1)


def birnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_states: Sequence[Any] | None = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    **kwargs: Any,
) -> tuple[Any, tuple[Any, Any]]:
    """Run one cell forwards and one backwards. Return their outputs side by side, and the pair of their states."""
    first, second = (None, None) if initial_states is None else initial_states
    forwards, first = rnn(cell_fw, inputs, first, sequence_length, time_major, False, **kwargs)
    backwards, second = rnn(cell_bw, inputs, second, sequence_length, time_major, True, **kwargs)
    return utils.map_structure(lambda *parts: ops.concat(parts, -1), forwards, backwards), (first, second)


def split_states(states: Any, bidirectional: bool = False, state_components: int = 1) -> list[Any]:
    """Turn states of shape `[layers * directions, batch, width]` into a list of each layer's."""
    cells: list[Any] = (
        ops.unbind(states, 0)
        if state_components == 1
        else list(zip(*(ops.unbind(part, 0) for part in states), strict=True))
    )
    return list(zip(cells[::2], cells[1::2], strict=True)) if bidirectional else list(cells)


def concat_states(states: Sequence[Any], bidirectional: bool = False, state_components: int = 1) -> Any:
    """Undo `split_states`."""
    flat = utils.flatten(states)
    stacks = tuple(ops.stack(flat[part::state_components], 0) for part in range(state_components))
    return stacks[0] if state_components == 1 else stacks


class RNN(Layer):
    """Runs a cell along `[batch, time, ...]`, or along `[time, batch, ...]` if `time_major`."""

    def __init__(self, cell: RNNCellBase, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell, self.is_reverse, self.time_major = cell, is_reverse, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Tensor | None = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        """Return the outputs of all steps, and the last states. `kwargs` go to the cell."""
        return rnn(self.cell, inputs, initial_states, sequence_length, self.time_major, self.is_reverse, **kwargs)


class BiRNN(Layer):
    """Runs one cell forwards and one backwards."""

    def __init__(self, cell_fw: RNNCellBase, cell_bw: RNNCellBase, time_major: bool = False) -> None:
        super().__init__()
        if cell_fw.input_size != cell_bw.input_size:
            raise invalid(f"BiRNN: the cells' input sizes differ: {cell_fw.input_size} and {cell_bw.input_size}")
        self.cell_fw, self.cell_bw, self.time_major = cell_fw, cell_bw, time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Tensor | None = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        """Return the cells' outputs side by side, and the pair of their last states."""
        if initial_states is not None and len(initial_states) != 2:
            raise invalid(f"BiRNN: needs a pair of initial states, not {len(initial_states)}", AssertionError)
        return birnn(self.cell_fw, self.cell_bw, inputs, initial_states, sequence_length, self.time_major, **kwargs)


class RNNBase(LayerList):
    """A stack of recurrent layers, with dropout between them. `mode` is LSTM, GRU, RNN_TANH or RNN_RELU."""

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        name = type(self).__name__
        cells: dict[str, Any] = {
            "LSTM": functools.partial(LSTMCell, proj_size=proj_size),
            "GRU": GRUCell,
            "RNN_TANH": SimpleRNNCell,
            "RNN_RELU": functools.partial(SimpleRNNCell, activation="relu"),
        }
        if mode not in cells or (proj_size and mode != "LSTM"):
            raise invalid(f"{name}: there is no mode {mode!r} with proj_size {proj_size}")
        if direction not in ("forward", "bidirect", "bidirectional"):
            raise invalid(f"{name}: direction must be 'forward', 'bidirect' or 'bidirectional', not {direction!r}")
        if num_layers < 1:
            raise invalid(f"{name}: num_layers must be positive, but is {num_layers}")
        self.mode, self.input_size, self.hidden_size, self.proj_size = mode, input_size, hidden_size, proj_size
        self.num_layers, self.time_major, self.dropout = num_layers, time_major, dropout
        self.num_directions = 1 if direction == "forward" else 2
        self.state_components = 2 if mode == "LSTM" else 1
        self.could_use_cudnn = False

        keywords = "weight_ih_attr", "weight_hh_attr", "bias_ih_attr", "bias_hh_attr"
        attrs = dict(zip(keywords, (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr), strict=True))
        for index in range(num_layers):
            width = self.num_directions * (proj_size or hidden_size) if index else input_size
            made = [cells[mode](width, hidden_size, **attrs) for _ in range(self.num_directions)]
            self.append(BiRNN(made[0], made[1], time_major) if made[1:] else RNN(made[0], False, time_major))

        # Checkpoints hold each parameter under a second name. Paddle deals these out in order, even where a
        # projection or a bias that is turned off puts them out of step.
        kinds = [key.removesuffix("_attr") for key, attr in attrs.items() if attr is not False or "weight" in key]
        suffixes = ("", "_reverse")[: self.num_directions]
        names = [f"{kind}_l{index}{suffix}" for index in range(num_layers) for suffix in suffixes for kind in kinds]
        for alias, parameter in zip(names, self.parameters(), strict=False):
            setattr(self, alias, parameter)

    def flatten_parameters(self) -> None:
        """Do nothing: the weights need not lie together."""

    def _first_states(self, inputs: Tensor, given: Any) -> list[Any]:
        leading = [self.num_layers * self.num_directions, inputs.shape[1 if self.time_major else 0]]
        widths = (self.proj_size or self.hidden_size, self.hidden_size)[: self.state_components]
        shapes = [[*leading, width] for width in widths]
        parts = [ops.full(shape, 0, inputs.dtype) for shape in shapes] if given is None else utils.flatten(given)
        found = [list(part.shape) for part in parts]
        if len(found) != len(shapes) or any(map(differ, found, shapes)):
            raise invalid(f"{type(self).__name__}: the initial states have shapes {found}, and must have {shapes}")
        if is_symbolic([shape[0] for shape in found]):
            parts = list(map(ops.reshape, parts, shapes))
        return split_states(parts if parts[1:] else parts[0], self.num_directions == 2, self.state_components)

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        """Return the top layer's outputs, which are zeros past `sequence_length`, and the last states of all."""
        if inputs.ndim != 3 or differ(inputs.shape[2:], [self.input_size]):
            rule = f"must have 3 axes, the last of length {self.input_size}"
            raise invalid(f"{type(self).__name__}: the inputs {rule}, but have shape {list(inputs.shape)}")
        states = self._first_states(inputs, initial_states)
        for index, layer in enumerate(self):
            if index:
                inputs = F.dropout(inputs, self.dropout, training=self.training)
            inputs, states[index] = layer(inputs, states[index], sequence_length)
        if sequence_length is not None:
            within = F.sequence_mask(sequence_length, inputs.shape[0 if self.time_major else 1], "bool")
            within = ops.unsqueeze(ops.transpose(within, (1, 0)) if self.time_major else within, [2])
            inputs = ops.where(within, inputs, ops.full((), 0, inputs.dtype))
        return inputs, concat_states(states, self.num_directions == 2, self.state_components)

    def extra_repr(self) -> str:
        """Show the sizes, and the options that are not the defaults."""
        defaults = {"num_layers": 1, "time_major": False, "dropout": 0}
        changed = [f"{key}={value}" for key, default in defaults.items() if (value := getattr(self, key)) != default]
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *changed])


class SimpleRNN(RNNBase):
    """Layers of `SimpleRNNCell`. The state has the shape `[layers * directions, batch, hidden_size]`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise invalid(f"SimpleRNN: activation must be 'tanh' or 'relu', not {activation!r}")
        mode, attrs = f"RNN_{activation.upper()}", (weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr)
        super().__init__(mode, input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs)
        self.activation = activation


class LSTM(RNNBase):
    """Layers of `LSTMCell`. The states `(h, c)` have the shape `[layers * directions, batch, width]`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("LSTM", input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs, proj_size)


class GRU(RNNBase):
    """Layers of `GRUCell`. The state has the shape `[layers * directions, batch, hidden_size]`."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: Any = None,
        weight_hh_attr: Any = None,
        bias_ih_attr: Any = None,
        bias_hh_attr: Any = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("GRU", input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs)
