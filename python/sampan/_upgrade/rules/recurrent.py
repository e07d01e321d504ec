"""Loops over the steps of padded sequences."""

import copy

import paddle

from .cells import BasicGRUUnit, BasicLSTMUnit, suffixed
from .creation import batch_shape_like, length_of
from .dropout import dropout
from .marks import rule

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


def while_running(time, lengths, new, old):
    """Return the new states of the sequences that have not ended, and the old ones of the others."""
    runs = time < lengths.astype("int64")
    return [paddle.where(paddle.reshape(runs, [-1] + [1] * (x.ndim - 1)), x, before) for x, before in zip(new, old)]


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
            new = while_running(time, sequence_length, new, states)
        return flatten(latest["output"]), new

    times = paddle.arange(length_of(flatten(inputs)[0], axis))
    outputs, states = scan(step, flatten(first), paddle.flip(times, 0) if is_reverse else times)
    outputs = [paddle.moveaxis(paddle.flip(x, 0) if is_reverse else x, 0, axis) for x in outputs]
    return nest_as(latest["output"], outputs), nest_as(latest["states"], states)


def run_stacks(stacks, input, initial, width, lengths, batch_first, between):
    """Run a stack of units forward, and perhaps a second one backward. `between` is applied to each unit's output.

    `initial` has None or a tensor for each kind of state, with a row for each unit: layer by layer, forward first.
    """
    axis, kinds, depth = int(batch_first), len(initial), len(stacks[0])
    times, zeros = paddle.arange(length_of(input, axis)), paddle.zeros([length_of(input, 1 - axis), width], input.dtype)
    rows = [None if x is None else paddle.reshape(x, [depth * len(stacks), -1, width]) for x in initial]
    outputs, last = [], []
    for direction, units in enumerate(stacks):

        def step(time, states, units=units):
            x, after = at_time(input, time, axis), []
            for layer, unit in enumerate(units):
                old = states[layer * kinds : (layer + 1) * kinds]
                new = paddle.utils.flatten(unit(x, *old))
                after += new if lengths is None else while_running(time, lengths, new, old)
                x = between(after[-kinds])
            return [x], after

        first = [zeros if x is None else x[layer * len(stacks) + direction] for layer in range(depth) for x in rows]
        (output,), states = scan(step, first, paddle.flip(times, 0) if direction else times)
        outputs.append(paddle.flip(output, 0) if direction else output)
        last.append(states)
    finals = [
        paddle.stack([states[n] for n in range(kind, depth * kinds, kinds) for states in last]) for kind in range(kinds)
    ]
    return paddle.moveaxis(paddle.concat(outputs, 2), 0, axis), *finals


def unit_stacks(kind, name, num_layers, bidirectional, width, param_attr, bias_attr, *options):
    """Make the units of each direction, with the names that Paddle 1.x gave their parameters."""
    return [
        [
            kind(
                f"{name}{part}_{n}",
                width,
                suffixed(param_attr, f"{way}_w_{n}"),
                suffixed(bias_attr, f"{way}_b_{n}"),
                *options,
            )
            for n in range(num_layers)
        ]
        for part, way in [("_layers", "_fw"), ("_reverse_layers", "_bw")][: 2 if bidirectional else 1]
    ]


@rule("contrib.layers.basic_gru", "contrib.basic_gru")
def basic_gru(
    input,
    init_hidden,
    hidden_size,
    num_layers=1,
    sequence_length=None,
    dropout_prob=0.0,
    bidirectional=False,
    batch_first=True,
    param_attr=None,
    bias_attr=None,
    gate_activation=None,
    activation=None,
    dtype="float32",
    name="basic_gru",
):
    """Run layers of GRU over padded sequences. Return the outputs, and the last states."""
    options = hidden_size, param_attr, bias_attr, gate_activation, activation, dtype
    stacks = unit_stacks(BasicGRUUnit, name, num_layers, bidirectional, *options)

    def between(x):
        return dropout(x, dropout_prob) if dropout_prob else x

    return run_stacks(stacks, input, [init_hidden], hidden_size, sequence_length, batch_first, between)


@rule("contrib.layers.basic_lstm", "contrib.basic_lstm")
def basic_lstm(
    input,
    init_hidden,
    init_cell,
    hidden_size,
    num_layers=1,
    sequence_length=None,
    dropout_prob=0.0,
    bidirectional=False,
    batch_first=True,
    param_attr=None,
    bias_attr=None,
    gate_activation=None,
    activation=None,
    forget_bias=1.0,
    dtype="float32",
    name="basic_lstm",
):
    """Run layers of LSTM over padded sequences. Return the outputs, and the last hidden and cell states."""
    options = hidden_size, param_attr, bias_attr, gate_activation, activation, forget_bias, dtype
    stacks = unit_stacks(BasicLSTMUnit, name, num_layers, bidirectional, *options)

    def between(x):
        return dropout(x, dropout_prob, dropout_implementation="upscale_in_train") if dropout_prob else x

    return run_stacks(stacks, input, [init_hidden, init_cell], hidden_size, sequence_length, batch_first, between)
