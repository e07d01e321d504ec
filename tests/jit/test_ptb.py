"""The Penn Treebank language model trains to the same numbers as a graph and in eager mode."""

import math

import numpy as np
import pytest

import sampan as paddle
import sampan.nn.functional as F
from sampan import nn

pytestmark = pytest.mark.filterwarnings("error")

WORDS, HIDDEN, LAYERS, STEPS, BATCH = 1000, 10, 1, 3, 4


def uniform(name=None):
    return paddle.ParamAttr(name, initializer=nn.initializer.Uniform(-0.1, 0.1))


class Lstm(nn.Layer):
    def __init__(self, dropout):
        super().__init__()
        self.dropout, self.weights, self.biases = dropout, [], []
        for layer in range(LAYERS):
            weight = self.create_parameter([2 * HIDDEN, 4 * HIDDEN], uniform())
            self.weights.append(self.add_parameter(f"w_{layer}", weight))
            bias = self.create_parameter([4 * HIDDEN], uniform(), default_initializer=nn.initializer.Constant(0.0))
            self.biases.append(self.add_parameter(f"b_{layer}", bias))

    def forward(self, embedded, first_hidden, first_cell):
        hiddens, cells = ([state[layer] for layer in range(LAYERS)] for state in (first_hidden, first_cell))
        outputs = []
        for step in range(STEPS):
            x = embedded[:, step, :]
            for layer in range(LAYERS):
                gates = paddle.matmul(paddle.concat([x, hiddens[layer]], 1), self.weights[layer]) + self.biases[layer]
                i, j, f, o = paddle.split(gates, 4, axis=-1)
                cells[layer] = cells[layer] * F.sigmoid(f) + F.sigmoid(i) * paddle.tanh(j)
                x = hiddens[layer] = paddle.tanh(cells[layer]) * F.sigmoid(o)
                if self.dropout is not None and self.dropout > 0:
                    x = F.dropout(x, dropout_prob=self.dropout)  # A keyword of Paddle 1, so it must never be traced.
            outputs.append(x)
        last = [paddle.concat(each, 1).reshape([-1, LAYERS, HIDDEN]).transpose([1, 0, 2]) for each in (hiddens, cells)]
        return paddle.concat(outputs, 1).reshape([-1, STEPS, HIDDEN]), *last


class Model(nn.Layer):
    def __init__(self):
        super().__init__()
        self.lstm = Lstm(dropout=0.0)
        self.embedding = nn.Embedding(WORDS, HIDDEN, weight_attr=uniform("embedding_para"))
        self.softmax_weight = self.create_parameter([HIDDEN, WORDS], uniform())
        self.softmax_bias = self.create_parameter([WORDS], uniform())

    def forward(self, ids, labels, hidden, cell):
        outputs, hidden, cell = self.lstm(self.embedding(ids).reshape([-1, STEPS, HIDDEN]), hidden, cell)
        scores = paddle.matmul(outputs, self.softmax_weight) + self.softmax_bias
        losses = F.softmax_with_cross_entropy(scores, labels, soft_label=False)
        return losses.reshape([-1, STEPS]).mean(axis=0).sum(), hidden, cell


@pytest.fixture(autouse=True)
def _unseeded_programs():
    yield
    paddle.framework.random._manual_program_seed(0)


def train(full_graph, converts):
    paddle.seed(2020)
    paddle.framework.random._manual_program_seed(2020)
    with paddle.utils.unique_name.guard():
        model = paddle.jit.to_static(Model(), full_graph=full_graph)
    sgd = paddle.optimizer.SGD(1e-3, model.parameters())
    paddle.jit.enable_to_static(converts)
    try:
        history = []
        for _ in range(200):
            ids = paddle.arange(BATCH * STEPS).reshape([BATCH, STEPS, 1])
            history.append(model(ids, ids + 1, *(paddle.zeros([LAYERS, BATCH, HIDDEN]) for _ in range(2))))
            history[-1][0].backward()
            sgd.minimize(history[-1][0])
            model.clear_gradients()
    finally:
        paddle.jit.enable_to_static(True)
    return model, history


@pytest.mark.parametrize("full_graph", [True, False])
def test_converted_training_agrees_with_eager(full_graph):
    (model, history), (eager_model, eager_history) = train(full_graph, True), train(full_graph, False)
    assert float(history[0][0]) == pytest.approx(STEPS * math.log(WORDS), rel=0.01)
    assert float(history[-1][0]) < float(history[0][0]) - 0.1
    assert [x.shape for x in history[-1]] == [[], [LAYERS, BATCH, HIDDEN], [LAYERS, BATCH, HIDDEN]]
    for got, expected in zip(history[-1], eager_history[-1], strict=True):
        np.testing.assert_allclose(got.numpy(), expected.numpy(), rtol=1e-5)

    assert (model.forward._cache.traces, eager_model.forward._cache.traces) == (1, 0)
    assert model.forward._cache.latest._graph.plans == 1
    assert {x.grad_fn.name() for step in history for x in step} == {"graph"}
