"""Single steps of recurrent networks, with the gates and the weights of Paddle 1.x."""

import copy

import paddle
import paddle.nn as nn
import paddle.nn.functional as F

from .activate import activate
from .elementwise import detached
from .marks import rule
from .parameters import layer_name, parameter


def suffixed(attr, suffix):
    """Return a ParamAttr whose name, if it has one, has a suffix."""
    if getattr(attr, "name", None) is not None:
        attr = copy.copy(attr)
        attr.name += suffix
    return attr


@rule("contrib.layers.BasicGRUUnit", "contrib.BasicGRUUnit")
class BasicGRUUnit(nn.Layer):
    """One GRU step. The weights are made when it is first called."""

    def __init__(
        self,
        name_scope,
        hidden_size,
        param_attr=None,
        bias_attr=None,
        gate_activation=None,
        activation=None,
        dtype="float32",
    ):
        super().__init__()
        self._gate, self._activation = gate_activation or F.sigmoid, activation or paddle.tanh
        self._options = layer_name(f"{name_scope}/BasicGRUUnit"), hidden_size, param_attr, bias_attr, dtype

    def forward(self, input, pre_hidden):
        """Return the new state."""
        if not hasattr(self, "_gate_weight"):
            name, width, param_attr, bias_attr, dtype = self._options
            rows = input.shape[-1] + width
            self._gate_weight = parameter(name, suffixed(param_attr, "_gate"), [rows, 2 * width], dtype)
            self._candidate_weight = parameter(name, suffixed(param_attr, "_candidate"), [rows, width], dtype)
            self._gate_bias = parameter(name, suffixed(bias_attr, "_gate"), [2 * width], dtype, is_bias=True)
            self._candidate_bias = parameter(name, suffixed(bias_attr, "_candidate"), [width], dtype, is_bias=True)
        gates = self._gate(F.linear(paddle.concat([input, pre_hidden], 1), self._gate_weight, self._gate_bias))
        reset, kept = paddle.split(gates, 2, axis=1)
        candidate = F.linear(
            paddle.concat([input, reset * pre_hidden], 1), self._candidate_weight, self._candidate_bias
        )
        return kept * pre_hidden + (1 - kept) * self._activation(candidate)


@rule("contrib.layers.BasicLSTMUnit", "contrib.BasicLSTMUnit")
class BasicLSTMUnit(nn.Layer):
    """One LSTM step. The weights are made when it is first called."""

    def __init__(
        self,
        name_scope,
        hidden_size,
        param_attr=None,
        bias_attr=None,
        gate_activation=None,
        activation=None,
        forget_bias=1.0,
        dtype="float32",
    ):
        del gate_activation, activation  # Paddle 1.x ignored them.
        super().__init__()
        self._forget_bias = forget_bias
        self._options = layer_name(f"{name_scope}/BasicLSTMUnit"), hidden_size, param_attr, bias_attr, dtype

    def forward(self, input, pre_hidden, pre_cell):
        """Return the new hidden and cell states."""
        if not hasattr(self, "_weight"):
            name, width, param_attr, bias_attr, dtype = self._options
            self._weight = parameter(name, param_attr, [input.shape[-1] + width, 4 * width], dtype)
            self._bias = parameter(name, bias_attr, [4 * width], dtype, is_bias=True)
        gates = F.linear(paddle.concat([input, pre_hidden], 1), self._weight, self._bias)
        entry, candidate, forget, output = paddle.split(gates, 4, axis=1)
        cell = pre_cell * F.sigmoid(forget + self._forget_bias) + F.sigmoid(entry) * paddle.tanh(candidate)
        return paddle.tanh(cell) * F.sigmoid(output), cell


@rule("layers.RNNCell")
class RNNCell:
    """The base of cells, which define `call(inputs, states)` and `state_shape`."""

    def __call__(self, inputs, states, **kwargs):
        return self.call(inputs, states, **kwargs)

    def get_initial_states(self, batch_ref, shape=None, dtype="float32", init_value=0, batch_dim_idx=0):
        """Return filled states, nested as `shape` is, for a batch as large as that of `batch_ref`."""
        shape = self.state_shape if shape is None else shape
        if not all(isinstance(length, int) for length in shape):
            return [self.get_initial_states(batch_ref, each, dtype, init_value, batch_dim_idx) for each in shape]
        batch = paddle.shape(paddle.utils.flatten(batch_ref)[0])[batch_dim_idx]
        return paddle.full([batch, *(shape[1:] if shape[0] == -1 else shape)], init_value, dtype)


@rule("layers.GRUCell")
class GRUCell(RNNCell):
    """A cell that takes GRU steps."""

    def __init__(
        self,
        hidden_size,
        param_attr=None,
        bias_attr=None,
        gate_activation=None,
        activation=None,
        dtype="float32",
        name="GRUCell",
    ):
        self.hidden_size, self.state_shape = hidden_size, [hidden_size]
        self.gru_unit = BasicGRUUnit(name, hidden_size, param_attr, bias_attr, gate_activation, activation, dtype)

    def call(self, inputs, states):
        """Return the new state, as the output and as the state."""
        hidden = self.gru_unit(inputs, states)
        return hidden, hidden


@rule("layers.LSTMCell")
class LSTMCell(RNNCell):
    """A cell that takes LSTM steps."""

    def __init__(
        self,
        hidden_size,
        param_attr=None,
        bias_attr=None,
        gate_activation=None,
        activation=None,
        forget_bias=1.0,
        dtype="float32",
        name="LSTMCell",
    ):
        self.hidden_size, self.state_shape = hidden_size, [[hidden_size], [hidden_size]]
        self.lstm_unit = BasicLSTMUnit(
            name, hidden_size, param_attr, bias_attr, gate_activation, activation, forget_bias, dtype
        )

    def call(self, inputs, states):
        """Return the output, and the new hidden and cell states."""
        hidden, cell = self.lstm_unit(inputs, *states)
        return hidden, [hidden, cell]


def gru_step(input, hidden, weight, bias, origin_mode, activation="tanh", gate_activation="sigmoid"):
    """Return a GRU's new state, its reset state, and its gates."""
    # The two matrices lie one after the other in memory, and not side by side.
    weights, width = paddle.flatten(weight), weight.shape[0]
    gate_weight, candidate_weight = (
        part.reshape([width, -1]) for part in paddle.split(weights, [2 * width**2, width**2])
    )
    gates, candidate = paddle.split(input if bias is None else input + bias, [2 * width, width], axis=1)
    gates = activate(gates + hidden @ gate_weight, gate_activation)
    update, reset = paddle.split(gates, 2, axis=1)
    candidate = activate(candidate + (reset * hidden) @ candidate_weight, activation)
    kept = update if origin_mode else 1 - update
    return (
        kept * hidden + (1 - kept) * candidate,
        detached(reset * hidden),
        detached(paddle.concat([gates, candidate], 1)),
    )


@rule("layers.gru_unit")
def gru_unit(
    input,
    hidden,
    size,
    param_attr=None,
    bias_attr=None,
    activation="tanh",
    gate_activation="sigmoid",
    origin_mode=False,
):
    """Take one GRU step on an input that is already projected. Return the new state, the reset one, and the gates."""
    del activation, gate_activation  # Paddle 1.x ignored them.
    name = layer_name("gru_unit")
    weight = parameter(name, param_attr, [size // 3, size], input.dtype)
    bias = parameter(name, bias_attr, [1, size], input.dtype, is_bias=True)
    return gru_step(input, hidden, weight, bias, origin_mode)


@rule("dygraph.GRUUnit")
class GRUUnit(nn.Layer):
    """One GRU step on an input that is already projected."""

    def __init__(
        self, size, param_attr=None, bias_attr=None, activation="tanh", gate_activation="sigmoid", origin_mode=False,
        dtype="float32",
    ):  # fmt: skip
        super().__init__()
        del origin_mode  # Paddle 1.x ignored it.
        name = layer_name("gru_unit")
        self.weight = parameter(name, param_attr, [size // 3, size], dtype)
        self.bias = parameter(name, bias_attr, [1, size], dtype, is_bias=True)
        self._activations = [None if each == "identity" else each for each in (activation, gate_activation)]

    def forward(self, input, hidden):
        """Return the new state, the reset one, and the gates."""
        return gru_step(input, hidden, self.weight, self.bias, False, *self._activations)


@rule("layers.lstm_unit")
def lstm_unit(x_t, hidden_t_prev, cell_t_prev, forget_bias=0.0, param_attr=None, bias_attr=None, name=None):
    """Take one LSTM step. Return the new hidden and cell states."""
    layer, width, joined = layer_name("fc"), 4 * cell_t_prev.shape[1], paddle.concat([x_t, hidden_t_prev], 1)
    weight = parameter(layer, param_attr, [joined.shape[1], width], x_t.dtype)
    gates = F.linear(joined, weight, parameter(layer, bias_attr, [width], x_t.dtype, is_bias=True))
    entry, forget, output, candidate = paddle.split(gates, 4, axis=1)
    cell = cell_t_prev * F.sigmoid(forget + forget_bias) + F.sigmoid(entry) * paddle.tanh(candidate)
    return paddle.tanh(cell) * F.sigmoid(output), cell
