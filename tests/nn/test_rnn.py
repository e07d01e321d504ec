import numpy as np
import pytest

import sampan
from sampan import nn


def with_gradients(paddle, layer, *inputs, **options):
    result = layer(*inputs, **options)
    sum((part * paddle.randn(part.shape)).sum() for part in paddle.utils.flatten(result)).backward()
    return result, [x.grad for x in (*paddle.utils.flatten(inputs), *layer.parameters())]


def floats(paddle, *shape):
    return paddle.randn(shape).requires_grad_()


def description(layer):
    frozen = [parameter.stop_gradient for parameter in layer.parameters()]
    return repr(layer), list(layer.state_dict().items()), [name for name, _ in layer.named_parameters()], frozen


@pytest.mark.parametrize(
    "make",
    [
        lambda nn: nn.LSTM(2, 3, 2, "bidirect", True, 0.5),
        lambda nn: nn.LSTM(2, 3, 2, proj_size=2),
        lambda nn: nn.GRU(2, 3, 2, bias_ih_attr=False, weight_hh_attr=False),
        lambda nn: nn.SimpleRNN(2, 3, activation="relu", weight_ih_attr=nn.initializer.Normal()),
        lambda nn: nn.LSTMCell(2, 3, False, False, False, False),
        lambda nn: nn.BiRNN(nn.GRUCell(2, 3), nn.SimpleRNNCell(2, 1)),
    ],
)
def test_keys_names_and_initial_weights(oracle, make):
    def program(paddle):
        with paddle.utils.unique_name.guard():
            layer = make(paddle.nn)
        return description(layer), [parameter.name for parameter in layer.parameters()]

    oracle.agrees(program)


@pytest.mark.parametrize("name", ["SimpleRNN", "LSTM", "GRU"])
@pytest.mark.parametrize("direction", ["forward", "bidirectional"])
@pytest.mark.parametrize(
    ("time_major", "lengths", "given"),
    [(False, None, False), (True, None, True), (True, [4, 1, 3], False), (False, [2, 4, 1], False)],
)
def test_networks(oracle, name, direction, time_major, lengths, given):
    def program(paddle):
        layer = getattr(paddle.nn, name)(2, 5, 2, direction, time_major)
        inputs = [floats(paddle, 4, 3, 2) if time_major else floats(paddle, 3, 4, 2)]
        if given:
            states = [floats(paddle, 2 * layer.num_directions, 3, 5) for _ in range(layer.state_components)]
            inputs.append(states if name == "LSTM" else states[0])
        return with_gradients(paddle, layer, *inputs, sequence_length=lengths and paddle.to_tensor(lengths))

    oracle.agrees(program, atol=1e-5)


@pytest.mark.parametrize("name", ["LSTM", "GRU"])
def test_short_sequences_that_run_backwards_from_given_states(oracle, name):
    def program(paddle):
        layer, lengths = getattr(paddle.nn, name)(2, 5, 2, "bidirect"), paddle.to_tensor([4, 1, 3])
        layer, shape = (layer, (4, 3, 5)) if name == "LSTM" else (layer[0], (3, 5))
        states = floats(paddle, *shape), floats(paddle, *shape)
        # Paddle's fused kernel gets these gradients wrong. Its cells do not, but they leave the padding unmasked.
        layer.could_use_cudnn = False
        mask = paddle.nn.functional.sequence_mask(lengths, dtype="float32").unsqueeze(-1)
        layer.register_forward_post_hook(lambda _, inputs, result: (result[0] * mask, result[1]))
        return with_gradients(paddle, layer, floats(paddle, 3, 4, 2), states, sequence_length=lengths)

    oracle.agrees(program, atol=1e-5)


@pytest.mark.parametrize(
    ("make", "shape", "lengths"),
    [
        (lambda nn: nn.SimpleRNNCell(2, 3, "relu"), (4, 2), None),
        (lambda nn: nn.LSTMCell(2, 3), (4, 2), None),
        (lambda nn: nn.GRUCell(2, 3), (4, 2), None),
        (lambda nn: nn.LSTM(2, 3, 2, "bidirect", proj_size=2), (2, 4, 2), None),
        (lambda nn: nn.SimpleRNN(2, 3, 2, activation="relu"), (2, 4, 2), None),
        (lambda nn: nn.RNN(nn.LSTMCell(2, 3), is_reverse=True), (2, 4, 2), [1, 3]),
        (lambda nn: nn.BiRNN(nn.GRUCell(2, 3), nn.SimpleRNNCell(2, 3), time_major=True), (4, 2, 2), [4, 0]),
    ],
)
def test_cells_and_wrappers(oracle, make, shape, lengths):
    def program(paddle):
        options = {"sequence_length": paddle.to_tensor(lengths)} if lengths else {}
        return with_gradients(paddle, make(paddle.nn), floats(paddle, *shape), **options)

    oracle.agrees(program, atol=1e-5)


def test_a_cell_of_ones_own_with_nested_inputs_and_keywords(oracle):
    def program(paddle):
        class Cell(paddle.nn.RNNCellBase):
            state_shape = ((2,), (2,))

            def forward(self, inputs, states, gain):
                total = states[0] + inputs["a"] * gain
                return (total, inputs["b"]), (total, states[1] * 0.5 + inputs["b"])

        inputs = {"a": floats(paddle, 3, 4, 2), "b": floats(paddle, 3, 4, 2)}
        return with_gradients(paddle, paddle.nn.RNN(Cell()), inputs, gain=2.0)

    oracle.agrees(program)


def test_hooks_and_overrides_of_a_built_in_cell_run_at_every_step():
    class Doubling(nn.GRUCell):
        def forward(self, inputs, states):
            output, states = super().forward(inputs, states)
            return 2 * output, states

    x, calls = sampan.randn([1, 3, 2]), []
    outputs, last = nn.RNN(Doubling(2, 2))(x)
    np.testing.assert_allclose(outputs[:, -1].numpy(), 2 * last.numpy())
    layer = nn.GRU(2, 2)
    plain = layer(x)[0]
    layer[0].cell.register_forward_pre_hook(lambda *_: calls.append(1))
    np.testing.assert_allclose(layer(x)[0].numpy(), plain.numpy(), atol=1e-6)
    assert len(calls) == 3


@pytest.mark.parametrize("name", ["SimpleRNNCell", "LSTMCell", "GRUCell"])
@pytest.mark.parametrize(("time_major", "is_reverse", "lengths"), [(False, False, None), (True, True, [0, 4, 2])])
def test_one_op_gives_what_single_steps_do_to_the_second_order(name, time_major, is_reverse, lengths):
    layer = nn.RNN(getattr(nn, name)(2, 5), is_reverse, time_major).double()
    x = floats(sampan, *((4, 3, 2) if time_major else (3, 4, 2))).double()
    states = sampan.utils.map_structure(lambda part: part.detach().requires_grad_(), layer(x)[1])
    inputs = [x, *sampan.utils.flatten(states), *layer.parameters()]

    def derivatives():
        found = results = sampan.utils.flatten(layer(x, states, lengths and sampan.to_tensor(lengths)))
        for again in (True, False):
            results = sampan.grad(sum(part.sin().sum() for part in results), inputs, create_graph=again)
            found = [*found, *results]
        return found

    fused = derivatives()
    layer.cell.register_forward_pre_hook(lambda *_: None)
    for ours, expected in zip(fused, derivatives(), strict=True):
        np.testing.assert_allclose(ours.numpy(), expected.numpy(), atol=1e-12)


def test_results_may_be_written_before_the_backward_pass():
    layer, x = nn.RNN(nn.GRUCell(2, 3)), floats(sampan, 2, 4, 2)
    written = sum(part.scale_(2).sum() for part in layer(x))
    plain = sum(2 * part.sum() for part in layer(x))
    assert sampan.grad(written, x)[0].tolist() == sampan.grad(plain, x)[0].tolist()


@pytest.mark.parametrize("rows", [1, 3])
def test_a_graph_takes_any_batch_and_any_number_of_steps(rows):
    layer, state = nn.RNN(nn.LSTMCell(2, 3), is_reverse=True), sampan.randn([rows, 3])
    spec = [sampan.static.InputSpec([None, None, 2])]
    graph = sampan.jit.to_static(lambda x: layer(x, (state, state))[0], spec, full_graph=True)
    for steps in (1, 5):
        x = sampan.randn([3, steps, 2])
        np.testing.assert_allclose(graph(x).numpy(), layer(x, (state, state))[0].numpy(), atol=1e-6)
    assert "recur" in str(graph.concrete_program.main_program)


def test_dropout_lies_between_layers_and_only_in_training():
    layer, x = nn.LSTM(2, 3, 2, dropout=1.0), sampan.randn([1, 4, 2])
    dropped = layer(x)[0].numpy()
    np.testing.assert_allclose(dropped, layer[1](sampan.zeros([1, 4, 3]))[0].numpy(), atol=1e-6)
    np.testing.assert_allclose(layer.eval()(x)[0].numpy(), layer[1](layer[0](x)[0])[0].numpy(), atol=1e-6)


def test_what_paddle_cannot_run():
    output, (h, c) = nn.LSTMCell(2, 3, proj_size=1)(sampan.ones([4, 2]))
    assert (output.shape, h.shape, c.shape) == ([4, 1], [4, 1], [4, 3])
    unbiased = nn.GRU(2, 3, bias_ih_attr=False, bias_hh_attr=False).double()
    assert unbiased(sampan.zeros([1, 2, 2], "float64"))[0].tolist() == [[[0.0] * 3] * 2]
    assert nn.LSTM(2, 3)(sampan.ones([0, 4, 2]), None, sampan.zeros([0], "int64"))[0].shape == [0, 4, 3]
    first, (second,) = nn.GRUCell(2, 3).get_initial_states(output, [[-1, 2], ([3],)], ["int64", "float64"], 7)
    assert (first.tolist(), second.shape, second.dtype) == ([[7, 7]] * 4, [4, 3], sampan.float64)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.GRUCell(2, 0), "hidden_size must be positive"),
        (lambda: nn.LSTMCell(2, 3, proj_size=3), "proj_size must be from 0 to 2"),
        (lambda: nn.SimpleRNN(2, 3, activation="gelu"), "activation must be"),
        (lambda: nn.GRU(2, 3, direction="backward"), "direction must be"),
        (lambda: nn.GRU(2, 3, 0), "num_layers must be positive"),
        (lambda: nn.BiRNN(nn.GRUCell(2, 3), nn.GRUCell(3, 3)), "input sizes differ"),
        (lambda: nn.GRU(2, 3)(sampan.ones([4, 2])), "must have 3 axes"),
        (lambda: nn.GRU(2, 3)(sampan.ones([4, 0, 2])), "at least one step"),
        (lambda: nn.GRU(2, 3)(sampan.ones([4, 1, 2]), sampan.ones([1, 1, 3])), "initial states have shapes"),
        (lambda: nn.GRU(2, 3)(sampan.ones([4, 1, 2]), None, sampan.ones([3], "int64")), "sequence_length has shape"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("cell", ["GRUCell", "LSTMCell"])
@pytest.mark.parametrize(("steps", "time_major"), [(0, False), (6, True), (9, False)])
def test_beam_search(oracle, cell, steps, time_major):
    def program(paddle):
        nn = paddle.nn
        decoder = nn.BeamSearchDecoder(getattr(nn, cell)(4, 4), 0, 1, 3, nn.Embedding(6, 4), nn.Linear(4, 6))
        inits = paddle.utils.map_structure(lambda x: paddle.randn(x.shape), decoder.cell(paddle.ones([2, 4]))[1])
        tiled = decoder.tile_beam_merge_with_batch(paddle.randn([2, 1, 2]), 3)
        return nn.dynamic_decode(decoder, inits, steps, time_major, return_length=True), tiled

    oracle.agrees(program, atol=1e-5)


@pytest.mark.parametrize("impute", [False, True])
def test_a_decoder_of_ones_own(oracle, impute):
    def program(paddle):
        class Counting(paddle.nn.decode.Decoder):
            def initialize(self, inits):
                return inits, inits, inits[:, 0] > 100

            def step(self, time, inputs, states, stride):
                return inputs + time.astype("float32"), states + stride, inputs + stride, inputs[:, 0] == 3

        inits = paddle.to_tensor([[0.0, 5.0], [2.0, 7.0]])
        return paddle.nn.dynamic_decode(Counting(), inits, impute_finished=impute, return_length=True, stride=1)

    oracle.agrees(program)


def test_sequence_mask_and_gather_tree(oracle):
    def program(paddle):
        F, tensor = paddle.nn.functional, paddle.to_tensor
        masks = [
            F.sequence_mask(tensor([[3, 0], [1, 2]])),
            F.sequence_mask(tensor(2), tensor(3), "bool"),
            F.sequence_mask(tensor([1.5, -1]), 3, "float32"),
            F.sequence_mask(paddle.zeros([0], "int64")),
        ]
        paths = [F.gather_tree(*paddle.randint(0, 3, [2, 4, 2, 3], dtype).unbind()) for dtype in ("int32", "int64")]
        return masks, paths

    oracle.agrees(program)
    with pytest.raises((IndexError, ValueError)):
        nn.functional.gather_tree(sampan.ones([2, 1, 2], "int64"), sampan.full([2, 1, 2], 5, "int64"))
