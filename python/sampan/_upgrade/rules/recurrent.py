"""Recurrent cells, and loops over the steps of padded sequences."""

import copy

import paddle
import paddle.nn.functional as F

from .creation import batch_shape_like, length_of
from .elementwise import detached
from .marks import rule
from .parameters import layer_name, parameter

REPORTS = {
    "layers.DynamicRNN": (
        "it needs LoD tensors, which are gone",
        "pad to [batch, time, width], write the step as a cell, and run it with nn.RNN and sequence_length",
    ),
    "layers.dynamic_gru": (
        "it needs LoD tensors, which are gone",
        "pad to [batch, time, width], and use nn.GRU with sequence_length. It projects its input itself, and has"
        " other gates, so it must be trained anew",
    ),
    "layers.dynamic_lstm layers.dynamic_lstmp": (
        "it needs LoD tensors, which are gone",
        "pad to [batch, time, width], and use nn.LSTM with sequence_length. It projects its input itself, and has"
        " no peepholes, so it must be trained anew",
    ),
    "layers.lstm": (
        "it kept all its weights in one block, in cuDNN's layout",
        "use nn.LSTM(time_major=True), which returns (output, (last_h, last_c))",
    ),
    "layers.beam_search layers.beam_search_decode": (
        "it needs LoD tensors, which are gone",
        "use nn.BeamSearchDecoder with nn.dynamic_decode",
    ),
    "layers.BeamSearchDecoder layers.dynamic_decode layers.Decoder": (
        "its successor takes the cells of paddle.nn, whose weights and states differ",
        "move the cell to paddle.nn, and use nn.BeamSearchDecoder with nn.dynamic_decode",
    ),
    "layers.BasicDecoder layers.DecodeHelper layers.TrainingHelper layers.GreedyEmbeddingHelper"
    " layers.SampleEmbeddingHelper": (
        "Paddle 3.3 has no decoding helpers",
        "train with nn.RNN on the targets, and decode in a Python loop with paddle.argmax or paddle.multinomial",
    ),
}


def turns(is_done):
    """Count the turns of an unrolled loop. Each draws the names of the first, and so finds its parameters again."""
    names = paddle.utils.unique_name
    state = names.switch()
    names.switch(*state)
    first, turn = copy.deepcopy(state[0]), 1
    yield 0
    while not is_done(turn):
        with names.guard(copy.deepcopy(first)):
            yield turn
        turn += 1


@rule("layers.StaticRNN")
class StaticRNN:
    """Runs the body of `for _ in rnn.steps():` for each step along the first axis of its inputs."""

    def __init__(self, name=None):
        self._sequences, self._states, self._outputs = [], [], []

    def steps(self):
        """Yield once for each step. What the body passes to `step_input` and `memory` counts only the first time."""
        for turn in turns(lambda turn: turn == self._sequences[0].shape[0]):
            self._time, self._inputs, self._memories = turn, [], []
            self._outputs.append([])
            yield turn

    def step_input(self, x):
        """Return the present step of a sequence."""
        if self._time == 0 and x.shape[0] < 0:
            raise ValueError("StaticRNN is unrolled, so the number of steps must be known when the graph is built")
        if self._time == 0:
            self._sequences.append(x)
        self._inputs.append(self._sequences[len(self._inputs)][self._time])
        return self._inputs[-1]

    def memory(self, init=None, shape=None, batch_ref=None, init_value=0.0, init_batch_dim_idx=0, ref_batch_dim_idx=1):
        """Return a state as the last step left it. It starts as `init`, or else filled with `init_value`."""
        if self._time == 0 and init is None:
            whole = next((x for x, step in zip(self._sequences, self._inputs) if step is batch_ref), batch_ref)
            shape = batch_shape_like(whole, shape, ref_batch_dim_idx, init_batch_dim_idx)
            init = paddle.full(shape, init_value, batch_ref.dtype)
        if self._time == 0:
            self._states.append(init)
        # A copy, since two states may start as one tensor and are told apart by identity.
        self._memories.append(paddle.assign(self._states[len(self._memories)]))
        return self._memories[-1]

    def update_memory(self, mem, var):
        """Give a state its value for the next step."""
        self._states[[each is mem for each in self._memories].index(True)] = var

    def step_output(self, o):
        """Add a result of this step."""
        self._outputs[-1].append(o)

    def output(self, *outputs):
        """Add results of this step."""
        self._outputs[-1].extend(outputs)

    def __call__(self):
        """Return the results of all the steps, stacked."""
        results = [paddle.stack(steps) for steps in zip(*self._outputs)]
        return results[0] if len(results) == 1 else results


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


def suffixed(attr, suffix):
    """Return a ParamAttr whose name, if it has one, has a suffix."""
    if getattr(attr, "name", None) is not None:
        attr = copy.copy(attr)
        attr.name += suffix
    return attr


@rule("layers.GRUCell")
class GRUCell(RNNCell):
    """A GRU cell with the gates and weights of Paddle 1.x, which are made when it is first called."""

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
        self._gate, self._activation = gate_activation or F.sigmoid, activation or paddle.tanh
        self._options, self._weights = (layer_name(f"{name}/BasicGRUUnit"), param_attr, bias_attr, dtype), None

    def call(self, inputs, states):
        """Return the new state, as the output and as the state."""
        if self._weights is None:
            name, param_attr, bias_attr, dtype = self._options
            rows, parts = (
                inputs.shape[-1] + self.hidden_size,
                {"_gate": 2 * self.hidden_size, "_candidate": self.hidden_size},
            )
            self._weights = [parameter(name, suffixed(param_attr, part), [rows, n], dtype) for part, n in parts.items()]
            self._biases = [
                parameter(name, suffixed(bias_attr, part), [n], dtype, is_bias=True) for part, n in parts.items()
            ]
        gates = self._gate(F.linear(paddle.concat([inputs, states], 1), self._weights[0], self._biases[0]))
        reset, kept = paddle.split(gates, 2, axis=1)
        candidate = F.linear(paddle.concat([inputs, reset * states], 1), self._weights[1], self._biases[1])
        hidden = kept * states + (1 - kept) * self._activation(candidate)
        return hidden, hidden


@rule("layers.LSTMCell")
class LSTMCell(RNNCell):
    """An LSTM cell with the gates and weights of Paddle 1.x, which are made when it is first called."""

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
        del gate_activation, activation  # Paddle 1.x ignored them.
        self.hidden_size, self.state_shape = hidden_size, [[hidden_size], [hidden_size]]
        self._forget_bias, self._weight = forget_bias, None
        self._options = layer_name(f"{name}/BasicLSTMUnit"), param_attr, bias_attr, dtype

    def call(self, inputs, states):
        """Return the output, and the new hidden and cell states."""
        hidden, cell = states
        if self._weight is None:
            name, param_attr, bias_attr, dtype = self._options
            self._weight = parameter(
                name, param_attr, [inputs.shape[-1] + self.hidden_size, 4 * self.hidden_size], dtype
            )
            self._bias = parameter(name, bias_attr, [4 * self.hidden_size], dtype, is_bias=True)
        gates = F.linear(paddle.concat([inputs, hidden], 1), self._weight, self._bias)
        entry, candidate, forget, output = paddle.split(gates, 4, axis=1)
        cell = cell * F.sigmoid(forget + self._forget_bias) + F.sigmoid(entry) * paddle.tanh(candidate)
        hidden = paddle.tanh(cell) * F.sigmoid(output)
        return hidden, [hidden, cell]


def at_time(x, time, axis):
    """Return one step of a sequence, for a time that is a tensor."""
    return paddle.gather(x, paddle.reshape(time, [1]), axis).squeeze(axis)


def scan(step, states, times):
    """Call `step(time, states)` for each of a vector of times. Return its outputs, stacked, and the last states.

    Both are flat lists. The first step is taken outside the loop, so that it can make parameters.
    """
    count = length_of(times, 0)
    if isinstance(count, int):
        outputs = []
        for turn in turns(lambda turn: turn == count):
            output, states = step(times[turn], states)
            outputs.append(output)
        return [paddle.stack(steps) for steps in zip(*outputs)], states

    def along_time(x, like):
        return paddle.reshape(x, [-1] + [1] * like.ndim)

    def body(turn, *values):
        output, states = step(times[turn], list(values[len(outputs) :]))
        is_now = paddle.arange(count) == turn
        return [turn + 1, *[paddle.where(along_time(is_now, x), x, old) for x, old in zip(output, values)], *states]

    for turn in turns(lambda turn: turn == 2):
        if turn == 0:
            output, states = step(times[0], states)
            outputs = [x * along_time(paddle.ones_like(times, x.dtype), x) for x in output]
        else:
            first = [paddle.ones([], "int64"), *outputs, *states]
            _, *values = paddle.static.nn.while_loop(lambda turn, *_: turn < count, body, first)
    return values[: len(outputs)], values[len(outputs) :]


@rule("layers.rnn")
def rnn(cell, inputs, initial_states=None, sequence_length=None, time_major=False, is_reverse=False, **kwargs):
    """Run a cell over padded sequences. Return its outputs, and its states after each sequence's last step."""
    flatten, nest_as, axis = paddle.utils.flatten, paddle.utils.pack_sequence_as, 0 if time_major else 1
    first = cell.get_initial_states(inputs, batch_dim_idx=1 - axis) if initial_states is None else initial_states
    latest = {}

    def step(time, states):
        now = [at_time(x, time, axis) for x in flatten(inputs)]
        latest["output"], latest["states"] = cell.call(nest_as(inputs, now), nest_as(first, states), **kwargs)
        new = flatten(latest["states"])
        if sequence_length is not None:
            runs = time < sequence_length.astype("int64")
            new = [paddle.where(paddle.reshape(runs, [-1] + [1] * (x.ndim - 1)), x, old) for x, old in zip(new, states)]
        return flatten(latest["output"]), new

    times = paddle.arange(length_of(flatten(inputs)[0], axis))
    outputs, states = scan(step, flatten(first), paddle.flip(times, 0) if is_reverse else times)
    outputs = [paddle.moveaxis(paddle.flip(x, 0) if is_reverse else x, 0, axis) for x in outputs]
    return nest_as(latest["output"], outputs), nest_as(latest["states"], states)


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
    name, width = layer_name("gru_unit"), size // 3
    # The two matrices lie one after the other in memory, and not side by side.
    weights = paddle.flatten(parameter(name, param_attr, [width, size], input.dtype))
    bias = parameter(name, bias_attr, [1, size], input.dtype, is_bias=True)
    gate_weight, candidate_weight = (
        part.reshape([width, -1]) for part in paddle.split(weights, [2 * width**2, width**2])
    )
    gates, candidate = paddle.split(input if bias is None else input + bias, [2 * width, width], axis=1)
    gates = F.sigmoid(gates + hidden @ gate_weight)
    update, reset = paddle.split(gates, 2, axis=1)
    candidate = paddle.tanh(candidate + (reset * hidden) @ candidate_weight)
    kept = update if origin_mode else 1 - update
    return (
        kept * hidden + (1 - kept) * candidate,
        detached(reset * hidden),
        detached(paddle.concat([gates, candidate], 1)),
    )


@rule("layers.lstm_unit")
def lstm_unit(x_t, hidden_t_prev, cell_t_prev, forget_bias=0.0, param_attr=None, bias_attr=None, name=None):
    """Take one LSTM step. Return the new hidden and cell states."""
    layer, width, joined = layer_name("fc"), 4 * cell_t_prev.shape[1], paddle.concat([x_t, hidden_t_prev], 1)
    weight = parameter(layer, param_attr, [joined.shape[1], width], x_t.dtype)
    gates = F.linear(joined, weight, parameter(layer, bias_attr, [width], x_t.dtype, is_bias=True))
    entry, forget, output, candidate = paddle.split(gates, 4, axis=1)
    cell = cell_t_prev * F.sigmoid(forget + forget_bias) + F.sigmoid(entry) * paddle.tanh(candidate)
    return paddle.tanh(cell) * F.sigmoid(output), cell
