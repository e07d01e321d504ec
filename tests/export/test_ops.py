"""Every op that a model can hold, on the samples of its record, with known lengths and with unknown ones."""

import numpy as np
import pytest

import sampan as paddle
from export.harness import check, floats, on_paddle, run_layer
from ops.harness import DECLARED, Array, each, for_ops
from sampan._C import ops
from sampan._export.lowering import RULES
from sampan.static import InputSpec

# Ops that only gradients and optimizers use, and those that are no rule's.
TRAINING = {"adam_", "cofactor", "momentum_", "recur_with_record", "sgd_"}
OTHERS = {"copy_", "require_all", "view_dtype"}
# How many samples of each op go into its model.
MOST = 12
# Samples that no public function gives, or on which Paddle's own op differs, as docs/differences.md says.
LEFT_OUT = {
    "avg_pool": lambda x, kernel, strides, paddings, ceil_mode, *_: ceil_mode and set(kernel) == {1},
    "ctc_loss": lambda *_: True,
    "eig": lambda *_: True,
    "log_softmax": lambda x, axis: np.ptp(x.values) > 64,
    "max_pool_indices": lambda x, kernel, strides, paddings, *_: paddings[::2] != paddings[1::2],
    "recur": lambda inputs, weight, bias, state, running, *_: running is not None,
    "sample": lambda x, points, slopes: slopes,
}
NEED_LENGTHS = {"recur", "squeeze", "unbind"}


def test_each_op_has_a_rule():
    lacking = {name for name in DECLARED if name not in RULES and not name.endswith("_grad")}
    assert lacking == TRAINING | OTHERS


def arrays_in(args):
    found = []
    each(Array, lambda x: found.append(x.tensor().numpy()), args)
    return found


def samples(subject, dtype):
    cases = [subject.arguments(sample, dtype) for sample in subject.record.samples]
    cases = [args for args in cases if all(x.size for x in arrays_in(args))]
    cases = [args for args in cases if not LEFT_OUT.get(subject.op.name, lambda *_: False)(*args)]
    return cases[:: len(cases) // MOST + 1]


@for_ops(
    lambda subject: (
        subject.op.name in RULES and subject.op.name not in ("ctc_loss", "eig") and not subject.has("random")
    )
)
def test_op(subject, oracle, tmp_path):
    known = samples(subject, subject.usual_dtype)
    # Paddle lacks kernels for the narrow dtypes, and leaves the order of ties open.
    if subject.op.name != "topk" and not subject.has("to_float"):
        known += [
            args
            for dtype in ("uint8", "int64")
            if dtype in subject.tested_dtypes and subject.op.name != "elementwise_pow"
            for args in samples(subject, dtype)[:1]
        ]
    blurred = [] if subject.op.name in NEED_LENGTHS else samples(subject, subject.usual_dtype)

    @paddle.jit.not_to_static
    def function(unused, *tensors):
        rest = iter(tensors)
        return [subject.call(each(Array, lambda _: next(rest), args)) for args in known + blurred]

    specs = [InputSpec(x.shape, x.dtype) for x in [floats(1), *arrays_in(known)]]
    specs += [InputSpec([None] * x.ndim, x.dtype) for x in arrays_in(blurred)]
    check(oracle, tmp_path / "model", function, [floats(1), *arrays_in(known + blurred)], specs=specs, predictor=False)


def test_numbers_that_are_known_only_when_the_model_runs(oracle, tmp_path):
    def function(x, image, count, real):
        n, r = int(count), float(real)
        return [
            *(paddle.full([n, 3], r), paddle.full([2], n, "int32"), x.reshape([n, -1]), x[:1].expand([n, 6])),
            *(paddle.arange(n, 20, n), paddle.arange(9, n, -2), paddle.arange(5, n), paddle.arange(r, 4.0, r)),
            *(paddle.linspace(r, 3, n), x.topk(n)[0], x.split([n, -1], 1)[1], paddle.concat([x, x], n % 2)),
            *(x.scale(r, r), x.clip(-r, r), x.abs() ** r, x.roll(n, 1), x.tile([n, 1]), x.tril(n), paddle.eye(n)),
            *(ops.pad(x, [n, 0, -1, n], mode, r) for mode in ("constant", "reflect", "replicate", "circular")),
            paddle.nn.functional.pad(image, [n, 0, 0, n]),
            paddle.nn.functional.adaptive_avg_pool2d(image, n),
            paddle.nn.functional.interpolate(image, [n, 7], mode="bilinear"),
            paddle.nn.functional.interpolate(image, scale_factor=r, mode="bicubic"),
            paddle.nn.functional.layer_norm(x, 6, epsilon=r),
        ]

    feeds = [[floats(6, 6), floats(1, 2, 4, 5), n, np.float32(r)] for n, r in ((2, 0.5), (3, 1.125), (1, 1.5))]
    check(oracle, tmp_path / "model", function, *feeds)


def test_constants_are_exact(oracle, tmp_path):
    large = floats(300, 300)

    def function(x):
        return x, [
            paddle.to_tensor([2**62 + 1, -3]),
            paddle.full([2], 2**63 - 1, "int64"),
            paddle.to_tensor([0.1, np.inf, -np.inf], "float64"),
            paddle.to_tensor([1, -0.0]),
            paddle.to_tensor([np.nan, 1]),
            paddle.full([x.shape[0]], np.nan),
            paddle.to_tensor([1 + 2j, 3]),
            paddle.to_tensor([[True], [False]]),
            paddle.to_tensor([200, 3], "uint8"),
            paddle.to_tensor(large),
        ]

    paddle.jit.save(function, tmp_path / "model", [InputSpec([None])])
    assert (tmp_path / "model.json").stat().st_size < 20_000
    (got,) = on_paddle(oracle, run_layer, tmp_path / "model", [[floats(2)]])
    for array, expected in zip(got, paddle.utils.flatten(function(paddle.to_tensor(floats(2)))), strict=True):
        assert (array.dtype, array.tobytes()) == (expected.numpy().dtype, expected.numpy().tobytes())


# Each gives draws from a vector of halves, and has this mean and this deviation.
DRAWS = [
    (lambda x: paddle.uniform(x.shape, min=1, max=4), 2.5, 0.866),
    (lambda x: paddle.normal(1.0, 2.0, x.shape), 1, 2),
    (lambda x: ops.gaussian(x.shape, x.dtype, x[0].item(), 2, 0), 0.5, 2),
    (lambda x: ops.truncated_gaussian(x.shape, x.dtype, 1, 2, -3, 5, 0), 1, 1.759),
    (lambda x: paddle.randint(2, 6, x.shape), 3.5, 1.118),
    (lambda x: paddle.randint(0, x.shape[0], x.shape) / x.shape[0], 0.5, 0.289),
    (lambda x: paddle.randperm(x.shape[0])[:5000] / x.shape[0], 0.5, 0.289),
    (lambda x: paddle.randperm(20000)[:5000] / 20000, 0.5, 0.289),
    (lambda x: paddle.bernoulli(x), 0.5, 0.5),
    (lambda x: paddle.multinomial(x[:4], x.shape[0], True), 1.5, 1.118),
    (lambda x: ops.dropout_mask(x.shape, x.dtype, 0.75, 4), 1, 1.732),
    (lambda x: paddle.poisson(x), 0.5, 0.707),
    (lambda x: paddle.standard_gamma(x), 0.5, 0.707),
    (lambda x: paddle.binomial(x * 8, x), 2, 1),
]


@pytest.mark.parametrize("on_sampan", [False, True])
def test_random_ops(on_sampan, oracle, tmp_path):
    paddle.jit.save(lambda x: [draw(x) for draw, *_ in DRAWS], prefix := tmp_path / "model", [InputSpec([None])])
    feeds = [[np.full(20000, 0.5, "float32")]] * 2
    paddle.seed(0)
    first, second = run_layer(paddle, prefix, feeds) if on_sampan else on_paddle(oracle, run_layer, prefix, feeds)
    for a, b, (_, mean, deviation) in zip(first, second, DRAWS, strict=True):
        np.testing.assert_allclose([a.mean(), a.std()], [mean, deviation], atol=0.05 * deviation)
        assert not np.array_equal(a, b)
