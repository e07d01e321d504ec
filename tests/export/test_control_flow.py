"""Branches, loops and lists in saved models."""

import numpy as np
import pytest

import sampan as paddle
from export.harness import check, floats, on_paddle, run_layer, run_predictor, types_in
from sampan.static import InputSpec

FEEDS = [[abs(floats(3, 4))], [-abs(floats(5, 4))], [floats(1, 4) * 9]]


def branches(x):
    if x.sum() > 0:
        y, z = x * 2, x
    elif x.shape[0] > 2:
        y, z = x[1:], x[:1]
    else:
        y = z = -x
    return y, z


def early_return(x):
    if x.mean() < 0:
        return x.abs()
    for i in range(x.shape[0]):
        if x[i].sum() > 3:
            return x * i
    return x


def loop_on_values(x):
    steps = 0
    while x.norm() > 1:
        x, steps = x / 2, steps + 1
    return x, steps


def swapping_loop(x):
    a, b = x, x
    for _ in range(x.shape[0]):
        a, b = b, a + b
    return a, b, x


def nested_loops(x):
    total = paddle.zeros([])
    for row in x:
        for j in range(x.shape[0]):
            if j == 3:
                break
            if row[j] < 0:
                continue
            total = total + row[j]
    return total


def growing_tensor(x):
    y = paddle.zeros([1, 4])
    while y.shape[0] <= x.shape[0]:
        y = paddle.concat([y, y[-1:] + x[y.shape[0] - 1]])
    return y


def variable_of_one_path(x):
    best = None
    for row in x:
        if best is None or row.sum() > best.sum():
            best = row
    return x if best is None else x - best


def appended(x):
    rows, squares = [], [x[0]]
    for row in x:
        rows.append(row * 2)
        if row[0] > 0:
            squares.append(row * row)
    return paddle.stack(rows, 1), paddle.concat(squares), len(squares)


def list_operations(x):
    rows = [x[0], x[0] + 1]
    for row in x:
        rows.append(row + rows[-1])
    before = list(rows)
    rows[1] = rows[0] * 5
    last = rows.pop()
    longer = before + rows + [last]
    return paddle.stack(before), paddle.stack(rows[::-1]), paddle.stack(longer[1::2]), paddle.stack([last, *rows])


def list_of_numbers(x):
    counts = []
    for row in x:
        counts.append(int((row > 0).sum()))
    total = 0
    for count in counts:
        total += count
    return x * total


def dwindling(x):
    order, keep = x[:, 0].argsort(), []
    while order.shape[0] > 0:
        keep.append(order[0])
        order = order[1:][(x[order[1:], 0] - x[order[0], 0]).abs() > 0.4]
    return x[paddle.stack(keep)], order


def empty_on_one_path(x):
    y = x[x[:, 0] > 100] if x.sum() > 0 else x[1:]
    shifted = x.clone()
    shifted[1:] = x[:-1] * 2
    return shifted, y


def items_of_any_length(x):
    found = []
    for row in x:
        found.append(x[x[:, 0] >= row[0]])
    return paddle.concat(found), found[0], found[-1]


def functional_forms(x):
    y = paddle.static.nn.cond(x.sum() > 0, lambda: x + 1, lambda: x - 1)
    _, y = paddle.static.nn.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * 2), [paddle.zeros([1]), y])
    return y


@pytest.mark.parametrize(
    "function",
    [
        branches,
        early_return,
        loop_on_values,
        swapping_loop,
        nested_loops,
        growing_tensor,
        variable_of_one_path,
        appended,
        list_operations,
        list_of_numbers,
        dwindling,
        empty_on_one_path,
        items_of_any_length,
        functional_forms,
    ],
)
def test_control_flow(function, oracle, tmp_path):
    check(oracle, tmp_path / "model", function, *FEEDS, FEEDS[0])
    assert {"if", "while"} & set(types_in(tmp_path / "model"))


def asserting(x):
    assert x.sum() > 0
    return x * 2


def raising(x):
    if x.sum() <= 0:
        raise ValueError("too small")
    return x * 2


@pytest.mark.parametrize("function", [asserting, raising])
@pytest.mark.parametrize("way", [run_layer, run_predictor])
def test_the_model_raises_where_the_function_does(function, way, oracle, tmp_path):
    paddle.jit.save(function, tmp_path / "model", [InputSpec([None, 4])])
    np.testing.assert_array_equal(on_paddle(oracle, way, tmp_path / "model", FEEDS[:1])[0][0], FEEDS[0][0] * 2)
    with pytest.raises(AssertionError, match=r"(?is)Paddle raised.*assert"):
        on_paddle(oracle, way, tmp_path / "model", FEEDS[1:2])
