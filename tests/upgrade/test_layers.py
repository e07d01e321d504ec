"""What the rules for `fluid.layers` write, and what they leave for a person. test_numbers.py checks their values."""

import pytest

from sampan._upgrade import upgrade_source


def upgraded(call):
    return upgrade_source(f"from paddle.fluid import layers as L\n\n\ndef f(x, y, n):\n    return {call}\n")


@pytest.mark.parametrize(
    ("call", "result"),
    [
        ('L.elementwise_add(x=x, y=y, act="relu")', "F.relu(paddle.add(x, y))"),
        ("L.elementwise_mul(x, y, axis=0)", "legacy.elementwise_mul(x, y, axis=0)"),
        ('L.pool2d(x, 7, "avg", global_pooling=True)', "F.adaptive_avg_pool2d(x, 1)"),
        ("L.pool2d(x, n)", "F.max_pool2d(x, n, stride=1)"),
        ("L.matmul(x, y, transpose_y=True, alpha=n)", "paddle.matmul(x, y, transpose_y=True) * n"),
        ("L.reduce_mean(x, dim=n, keep_dim=True)", "paddle.mean(x, axis=n, keepdim=True)"),
        ("L.expand(x, [n, 1])", "paddle.tile(x, [n, 1])"),
        ("L.fill_constant_batch_size_like(x, [-1, n], y, 0)", "paddle.full([paddle.shape(x)[0], n], 0, y)"),
    ],
)
def test_a_call_reads_as_a_person_would_write_it(call, result):
    done = upgraded(call)
    assert done.code.endswith(f"    return {result}\n")
    assert not done.reports


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("L.gaussian_random([2], seed=1)", "seed of its own"),
        ("L.gaussian_random_batch_size_like(x, [-1], seed=n)", "seed of its own"),
        ("L.randperm(n, seed=1)", "seed of its own"),
        ("L.random_crop(x, [2], seed=1)", "seed of its own"),
        ("L.While(x)", "wrong gradients"),
        ("L.roi_align(x, y)", "LoD"),
        ("L.warpctc(x, y)", "LoD"),
        ("L.linear_chain_crf(x, y)", "LoD"),
        ('L.sequence_pool(x, "sum")', "LoD"),
    ],
)
def test_what_cannot_be_kept_is_reported(call, reason):
    (report,) = upgraded(call).reports
    assert report.line == 5 and reason in report.reason and report.advice
