"""Writes in place become new values, or are refused."""

import numpy as np
import pytest

import sampan as paddle
from export.harness import check, floats
from sampan.static import InputSpec

FEEDS = [[abs(floats(3, 4))], [-abs(floats(5, 4))], [floats(2, 4)]]


def in_place_ops(x):
    y = x.clone()
    old = y + 0
    y.add_(x).scale_(3, 1).clip_(-4, 5)
    return old, y


def written_input(x):
    x[0] = 7
    return x


def through_views(x):
    y = x * 1
    row, flat, turned = y[1], y.reshape([-1]), y.T
    row[::2] = 1
    flat[-1] = 2
    turned[0].add_(x[:, 1])
    y.unsqueeze(0).detach()[0, 0, 1:3] = 3
    y.diagonal().multiply_(paddle.full([], 10.0))
    return y, row, flat, turned


def through_pieces(x):
    y = x * 1
    columns = y.unbind(1)
    columns[2].exp_()
    paddle.assign(columns[2] * 2, columns[0])
    return y, columns[0]


def copies_stay(x):
    y = x * 1
    copy, picked, piece = y.clone(), y[[0, 1]], y.split(2, 1)[0]
    y.zero_()
    return copy, picked, piece, y


def reshaped_in_place(x):
    y = x * 1
    view = y[0]
    y.unsqueeze_(0)
    y[0, 0, 0] = 5
    return y, view, (x * 9).cast_("int32")


def in_a_branch(x):
    y = x * 1
    row = y[0]
    if x.sum() > 0:
        y[0] = 0
    else:
        row.add_(y[-1])
    return y, row


def in_a_loop(x):
    y = paddle.zeros_like(x)
    first = y[0]
    for i in range(1, x.shape[0]):
        y[i] = y[i - 1] + x[i] + first
        if y[i, 0] > 0:
            first.add_(paddle.ones([4]))
    return y, first


def carried(x):
    y = x * 1
    for i in range(x.shape[0]):
        y[i] = i
        y = y * 2
    return y


def assigned_in_a_loop(x):
    y = paddle.zeros_like(x)
    for _ in range(x.shape[0]):
        paddle.assign(y + x, y)
    return y


def chosen_and_written(x):
    y = x + 1 if x.sum() > 0 else x - 1
    y[0] = 0
    return y, x


@pytest.mark.parametrize(
    "function",
    [
        in_place_ops,
        written_input,
        through_views,
        through_pieces,
        copies_stay,
        reshaped_in_place,
        in_a_branch,
        in_a_loop,
        carried,
        assigned_in_a_loop,
        chosen_and_written,
    ],
)
def test_writes(function, oracle, tmp_path):
    check(oracle, tmp_path / "model", function, *FEEDS, FEEDS[0])


MASK = np.array([True, False, True, True])
KEYS = [
    lambda x, n: 1,
    lambda x, n: (-1, ..., None, slice(1, None)),
    lambda x, n: (slice(None, None, -1), slice(3, 0, -2)),
    lambda x, n: (n - 1, slice(None, n), slice(-n, 99, 2)),
    lambda x, n: (slice(None), -n // n, slice(None, None, n)),
    lambda x, n: (slice(None, None, -n), None, 0),
    lambda x, n: (slice(None), slice(2, 1), ...),
    lambda x, n: (..., [2, -1]),
    lambda x, n: ([0, 1], slice(1, 3), [[1], [-1]]),
    lambda x, n: (0, [3, 0], None, [0, 1]),
    lambda x, n: (slice(None), MASK),
    lambda x, n: x > 0,
    lambda x, n: x[:, :, 0] > 99,
    lambda x, n: (True, 0),
    lambda x, n: ...,
]


def test_subscripts(oracle, tmp_path):
    def function(x):
        results = []
        for key in KEYS:
            key, number, tensor = key(x, x.shape[0]), x.clone(), x.clone()
            number[key] = 7
            tensor[key] = x[key] * 2
            results += [x[key], number, tensor]
        return results

    check(oracle, tmp_path / "model", function, [floats(2, 4, 5)], [floats(3, 4, 6)])


def may_be_the_input(x):
    y = x if x.sum() > 0 else x * 2
    y[0] = 1
    return x + y


def may_be_the_first_value(x):
    first = y = x * 1
    for i in range(x.shape[0]):
        y[i] = 1
        y = y + first
    return y


def may_be_in_a_list(x):
    rows, row = [], x[0] * 1
    for _ in range(x.shape[0]):
        rows.append(row)
    row[0] = 1
    return paddle.stack(rows)


def may_be_a_view(x):
    y = x * 1
    y.T.reshape([-1])[0] = 1
    return y + 1


@pytest.mark.parametrize("function", [may_be_the_input, may_be_the_first_value, may_be_in_a_list, may_be_a_view])
def test_a_write_that_may_or_may_not_be_seen_is_refused(function, tmp_path):
    with pytest.raises(NotImplementedError, match=r"write in place at .*test_writes.py:\d+ may or may not"):
        paddle.jit.save(function, tmp_path / "model", [InputSpec([None, 4])])
    assert not list(tmp_path.iterdir())


class Stateful(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", paddle.zeros([1]))
        self.last = paddle.zeros([4])

    def forward(self, x):
        self.calls.add_(paddle.ones([1]))
        before, self.last = self.last, x[0] * 2
        self.unread = x.sum()
        return x * self.calls, before


def test_state_is_kept_between_runs(oracle, tmp_path):
    check(oracle, tmp_path / "model", Stateful(), *FEEDS)
