import contextlib
import io

import pytest

import sampan
from sampan import nn


def network(paddle):
    nn = paddle.nn

    class Mixed(nn.Layer):
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(3000, 6)
            self.body = nn.Sequential(nn.Linear(6, 6), nn.LayerNorm(6))
            self.norm = nn.BatchNorm1D(5)
            self.act = nn.ReLU()
            self.lstm = nn.LSTM(6, 2)
            self.unused = nn.Linear(2, 2)

        def forward(self, x, ids):
            return self.lstm(self.act(self.norm(self.act(self.body(x + self.embed(ids))))))

    net = Mixed()
    net.embed.weight.trainable = False
    return net


@pytest.mark.parametrize(
    "call",
    [
        "summary(network(paddle), [(900, 5, 6), (900, 5)], ['float32', 'int64'])",
        "summary(nn.Linear(3, 2), (None, 3))",
        "summary(nn.Linear(3, 2), static.InputSpec([None, 4, 3]))",
        "summary(nn.Sequential(nn.Linear(3, 2), nn.Dropout()), input=ones([50000, 3]))",
        "Model(nn.Linear(3, 2), static.InputSpec([2, 3], name='x')).summary()",
    ],
)
def test_summary_prints_paddles_table(oracle, call):
    def program(paddle):
        names = {name: getattr(paddle, name) for name in ("summary", "nn", "static", "ones", "Model")}
        with paddle.utils.unique_name.guard(), contextlib.redirect_stdout(io.StringIO()) as text:
            totals = eval(call, {"paddle": paddle, "network": network, **names})
        return totals, [line.split() for line in text.getvalue().splitlines()], paddle.rand([1])

    oracle.agrees(program)


def test_a_models_summary_uses_the_last_batch(capsys):
    model = sampan.Model(nn.Embedding(3, 2))
    model.predict_batch(sampan.zeros([7], "int64"))
    assert model.summary() == {"total_params": 6, "trainable_params": 6}
    assert "[7, 2]" in capsys.readouterr().out


@pytest.mark.parametrize(("size", "error"), [(None, ValueError), ((2, -3), ValueError), ("ab", TypeError)])
def test_summary_refuses_bad_sizes(size, error):
    with pytest.raises(error):
        sampan.summary(nn.ReLU(), size)


def test_flops_gives_paddles_counts_and_leaves_the_network_as_it_was(capsys):
    net = nn.Sequential(
        nn.Conv2D(2, 4, 3, groups=2),
        nn.BatchNorm2D(4),
        nn.LeakyReLU(),
        nn.Conv2DTranspose(4, 2, 2, bias_attr=False),
        nn.AvgPool2D(2),
        nn.MaxPool2D(1),
        nn.AdaptiveAvgPool2D(2),
        nn.Flatten(),
        nn.Dropout().eval(),
        nn.Linear(8, 3),
    )
    before = {key: value.tolist() for key, value in net.state_dict().items()}
    assert sampan.flops(net, [1, 2, 10, 10], print_detail=True) == 6016
    text = capsys.readouterr().out
    assert "| [1, 2, 10, 10] | [1, 4, 8, 8] |   40   |  2560 |" in text and "Total Params: 115" in text
    assert {key: value.tolist() for key, value in net.state_dict().items()} == before
    assert [layer.training for layer in net] == [True] * 8 + [False, True]


def test_flops_takes_custom_counters_and_a_bare_layer():
    def count(layer, inputs, output):
        layer.total_ops += 100 * inputs[0].shape[0]

    assert sampan.flops(nn.Sequential(nn.Linear(3, 2), nn.Tanh()), [4, 3], {nn.Tanh: count}) == 424
    assert sampan.flops(nn.Linear(3, 2), [4, 5, 3]) == 120
