"""What the code of real models does, in small."""

import warnings

import numpy as np
import pytest

import sampan as paddle
from sampan import nn
from sampan.jit import to_static

pytestmark = pytest.mark.filterwarnings("error")


class Holder(nn.Layer):
    def __init__(self, step):
        super().__init__()
        self.step, self.value, self.other, self.table, self.inner = step, None, None, {}, nn.Layer()

    def forward(self, x):
        return self.step(self, x)

    def state(self):
        return repr([self.value, self.other, self.table, getattr(self.inner, "flag", "absent")])


def only_stores(self, x):
    self.value = x.shape
    return x * 2


def hands_on(self, x):
    self.value = (x.shape[0], 0.5)
    return x * self.value[0]


def adds_an_attribute(self, x):
    self.inner.flag = False
    return x * getattr(self.inner, "flag", True)


def fills_lazily(self, x):
    if self.value is None:
        self.value = np.arange(3) * x.shape[0]
    return x * int(self.value[1])


def fills_a_table(self, x):
    if x.shape[0] not in self.table:
        self.table[x.shape[0]] = x.shape[0] ** -0.5
    return x * self.table[x.shape[0]]


def reads_first(self, x):
    before, self.value = self.value or 0, x.shape[0]
    return x * before


def counts_unseen(self, x):
    count = self.value or 0
    self.value = count + 1
    return x * count


def shares_a_list(self, x):
    if self.value is None:
        self.value = self.other = []
    return x * (self.value is self.other)


def history(net):
    return [(net(paddle.ones([n])).tolist(), net.state()) for n in (2, 2, 2, 3, 3, 2, 2, 3, 3, 2, 2, 2, 2)]


@pytest.mark.parametrize(
    ("step", "traces"),
    [(only_stores, 2), (hands_on, 5), (adds_an_attribute, 3), (fills_lazily, 3), (fills_a_table, 5), (reads_first, 5)],
)
def test_plain_values_that_settle_are_stored_on_every_call(step, traces):
    net = to_static(Holder(step))
    assert history(net) == history(Holder(step))
    assert net.forward._cache.traces <= traces


@pytest.mark.parametrize("step", [counts_unseen, shares_a_list])
def test_other_plain_values_are_left_to_eager_mode(step):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert history(to_static(Holder(step))) == history(Holder(step))
    assert len(caught) == 1 and "it changes self." in str(caught[0].message)
