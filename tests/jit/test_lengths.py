"""One graph serves every length that its InputSpec leaves open."""

import math

import numpy as np

import sampan as paddle
import sampan.nn.functional as F
from jit.harness import converts


@converts
def test_lengths_are_ints(rows):
    count, width = rows.shape
    return count, len(rows), rows.shape, int(rows.size), rows.numel(), paddle.shape(rows), isinstance(count, int), width


@converts
def test_a_branch_on_a_length(rows):
    if rows.shape[0] == 1:
        return rows[0]
    if len(rows) % 2:
        rows = F.pad(rows, [0, 1, 0, 0])
    return rows.reshape([-1, 2, 4]).mean([0, 1])


@converts
def test_a_branch_on_a_whole_shape(rows, m):
    return rows + m if rows.shape == m.shape else rows


@converts
def test_new_tensors_of_a_length(rows):
    count = rows.shape[0]
    made = paddle.zeros([count, 2]), paddle.ones(rows.shape), paddle.eye(count), paddle.arange(count)
    return made, paddle.full(paddle.shape(rows), 2.0), paddle.rand([count]), paddle.linspace(0, 1, count + 1)


@converts
def test_lengths_in_arithmetic(rows):
    count = len(rows)
    return rows.sum(0) / count, rows * count**-0.5, rows / math.sqrt(count), rows[: count // 2], rows[count - 1]


@converts
def test_attention(batch):
    size, length, width = batch.shape
    heads = batch.reshape([size, length, 2, width // 2]).transpose([0, 2, 1, 3])
    mask = paddle.triu(paddle.full([length, length], -1e9), 1)
    mixed = F.softmax(heads @ heads.transpose([0, 1, 3, 2]) + mask) @ heads
    return mixed.transpose([0, 2, 1, 3]).reshape([0, 0, width])


@converts
def test_shapes_as_lists(batch):
    flat = batch.reshape([-1, batch.shape[-1]])
    return flat.reshape(batch.shape[:-1] + [2, 2]), batch[:1].expand([*batch.shape[:2], -1]), batch.flatten(1)  # noqa: RUF005


@converts
def test_a_recurrence_over_time(batch):
    state, outputs = paddle.zeros([batch.shape[0], 4]), []
    for step in range(batch.shape[1]):
        state = paddle.tanh(state + batch[:, step])
        outputs.append(state)
    return paddle.stack(outputs, 1)


@converts
def test_a_loop_over_rows(rows, ids):
    total = 0
    for i, (row, label) in enumerate(zip(rows, ids, strict=True)):
        if label == 0:
            continue
        total += row * i
    return total


@converts
def test_chunks(rows):
    parts = []
    for start in range(0, len(rows), 2):
        parts.append(rows[start : min(start + 2, len(rows))].mean(0))
    return parts


@converts(traces=5)
def test_what_needs_a_length_is_traced_for_each(rows):
    total = paddle.zeros([4])
    for row in paddle.unbind(rows):
        total = total * 0.5 + row
    return total


@converts
def test_lengths_that_depend_on_values(rows):
    positive = paddle.nonzero(rows[:, 0] > 0.3).flatten()
    if positive.shape[0] == 0:
        return rows.sum() * 0
    return paddle.gather(rows, positive).mean() / len(positive)


@converts
def test_a_mask_of_lengths(ids):
    longest = ids.max()
    return paddle.arange(longest).unsqueeze(0) < ids.unsqueeze(1), F.one_hot(ids, 5), paddle.unique(ids)


@converts
def test_a_reshape_by_a_tensor(m, n):
    folded = m.reshape([n + 1, -1])
    return folded.sum(1), folded.shape, folded.T @ folded


@converts
def test_the_last_step_squeezed(batch):
    return batch[:, -1:].squeeze(1), batch[:, :1].squeeze(1)


@converts
def test_shapes_that_do_not_fit(rows, m):
    """ValueError"""
    return rows + m


@converts(traces=5)
def test_numpy_of_a_length(rows):
    return rows / np.sqrt(rows.shape[0]), rows.reshape([np.prod(rows.shape)])


@converts(traces=5)
def test_a_length_from_before_a_reshape_in_place(rows):
    y = rows * 1
    k = y.shape[0]
    y.flatten_()
    return k, y.shape[0]


@converts
def test_a_zip_of_one(rows):
    total = 0
    for (row,) in zip(rows):
        total += row
    return total
