"""Every op against its NumPy reference."""

import itertools

import numpy as np
import pytest

from ops.harness import DECLARED, FLOATS, INTS, RECORDS, Array, assert_close, each, for_ops, limits, threads
from ops.record import Draw
from sampan._C import ops

pytestmark = pytest.mark.usefixtures("simd_target")


def repeated(x):
    return np.lib.stride_tricks.as_strided(x, strides=(0, *x.strides[1:]))


LAYOUTS = {
    "transposed": np.asfortranarray,
    "stepped": lambda x: np.repeat(x, 2, -1)[..., 1::2],
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "padded": lambda x: np.pad(x, 1)[(slice(1, -1),) * x.ndim],
}


def some_dtypes(subject):
    """One of each size, or all that there are."""
    sizes = ["int8", "float16", "float32", "float64", "complex128"]
    return [dtype for dtype in subject.tested_dtypes if dtype in sizes] or subject.tested_dtypes


def extremes(dtype):
    if dtype in INTS:
        info = np.iinfo(dtype)
        return np.array([info.min, info.min + 1, -2, -1, 0, 1, 2, info.max]).astype(dtype)
    eps, tiny, huge = limits(dtype)
    sizes = np.array([0, tiny * eps, tiny / 2, tiny, eps, 0.5, 1, 1.5, 2, 2.5, 88.5, 100, 1 / eps, huge, np.inf])
    return np.concatenate([sizes, -sizes, [np.nan]])


def test_each_op_has_a_record_in_its_family():
    recorded = {(family, name) for family, records in RECORDS.items() for name in records}
    assert recorded == {(op.family, op.name) for op in DECLARED.values()}


@for_ops()
def test_values(subject):
    for dtype, sample in itertools.product(subject.tested_dtypes, subject.record.samples):
        subject.check(subject.arguments(sample, dtype), dtype)


@for_ops(lambda subject: subject.op.inputs)
def test_strided_inputs(subject):
    for dtype, sample in itertools.product(some_dtypes(subject), subject.record.samples):
        args = subject.arguments(sample, dtype)
        for layout in LAYOUTS.values():
            subject.check(args, dtype, layout)
        if subject.op.result != "None":
            args = each(Array, lambda x: Array(repeated(x.values), x.dtype) if x.values.ndim else x, args)
            subject.check(args, dtype, repeated)


@for_ops(lambda subject: subject.has("elementwise") and subject.record.extremes)
def test_every_combination_of_extremes(subject):
    sample, count = subject.record.samples[0], len(subject.op.inputs)
    for dtype in (dtype for dtype in subject.dtypes if dtype in INTS + FLOATS):
        values = extremes(dtype)
        axes = [values[values != 0] if draw.nonzero and dtype in INTS else values for draw in sample[:count]]
        subject.check([*(Array.of(x, dtype) for x in np.meshgrid(*axes)), *sample[count:]], dtype)


@for_ops(lambda subject: subject.op.inputs and not subject.has("elementwise") and subject.record.extremes)
def test_one_extreme_among_ordinary_numbers(subject):
    rng = np.random.default_rng(0)
    dtypes = [dtype for dtype in subject.tested_dtypes if dtype in ("float32", "float64")]
    for dtype, sample in itertools.product(dtypes, subject.record.samples):
        for extreme in (np.nan, np.inf, -np.inf, -0.0, 1e-42, 1e15, -1e15):
            args = subject.arguments(sample, dtype)
            for x in [x for x in args if isinstance(x, Array) and x.dtype == dtype and x.values.size][:1]:
                x.values.flat[rng.integers(x.values.size)] = np.float32(extreme)
            subject.check(args, dtype)


@for_ops(lambda subject: subject.has("elementwise") and subject.record.extremes)
def test_accuracy_over_the_whole_range(subject):
    rng = np.random.default_rng(0)
    sample, count = subject.record.samples[0], len(subject.op.inputs)

    def spread(dtype, n):
        anywhere = np.frombuffer(rng.bytes(n * np.dtype(dtype).itemsize), dtype)
        usual = [rng.uniform(-limit, limit, n // 2).astype(dtype) for limit in (2, 110)]
        return np.concatenate([anywhere, *usual, (np.arange(-200, 200) * np.pi / 2).astype(dtype)])

    for dtype in (dtype for dtype in subject.dtypes if dtype in ("float32", "float64")):
        n = 30_000 if subject.has("simd") and dtype == "float32" else 1000
        subject.check([*(Array.of(spread(dtype, n)) for _ in range(count)), *sample[count:]], dtype)


@for_ops(lambda subject: subject.has("in_place"))
def test_in_place(subject):
    in_place = getattr(ops, subject.op.name + "_")
    for dtype, sample in itertools.product(some_dtypes(subject), subject.record.samples):
        args = subject.arguments(sample, dtype)
        keeps_shape = subject.expected(args, dtype)[0].values.shape == args[0].values.shape
        for layout in (None, LAYOUTS["stepped"]):
            target, *rest = each(Array, lambda x, layout=layout: x.tensor(layout), args)
            if not keeps_shape:
                with pytest.raises(ValueError, match=f"{subject.op.name}: in place, the result must keep the shape"):
                    in_place(target, *rest)
                continue
            alias = target.detach()
            assert in_place(target, *rest) is target
            subject.compare([target], args, dtype)
            if target.dtype == alias.dtype:
                assert target._shares_storage(alias)
                assert alias.inplace_version == 1


@for_ops(lambda subject: subject.has("elementwise") and len(subject.op.inputs) == 2 and "float32" in subject.dtypes)
def test_in_place_with_an_operand_that_overlaps_the_target(subject):
    [x] = subject.arguments([Draw(40, 40, within=(0.5, 2))], "float32")
    target = x.tensor()
    operands = target, ops.transpose(target, [1, 0]), *subject.record.samples[0][2:]
    [expected] = subject.call(operands)
    getattr(ops, subject.op.name + "_")(*operands)
    assert_close(Array.read(target), Array.read(expected), 0)


@for_ops(lambda subject: subject.record.sized)
def test_lengths_around_vectors_and_blocks(subject):
    # Of the elementwise ops, only those on float32 have vector kernels.
    wide = [] if subject.has("elementwise") or "float64" not in subject.tested_dtypes else ["float64"]
    tuned = subject.has("simd") or not subject.has("elementwise")
    for dtype in [subject.usual_dtype, *wide]:
        for n in [*range(1, 71), 255, 257, 1025, 2049] if tuned else [1, 33, 257]:
            for sample in subject.record.sized(n):
                subject.check(subject.arguments(sample, dtype), dtype)


@for_ops(lambda subject: subject.record.sized)
def test_threads_give_the_same_bits(subject):
    dtype = subject.usual_dtype
    for sample in subject.record.sized(50_021):
        args = subject.arguments(sample, dtype)
        with threads(3 if subject.record.sums_by_thread else 1):
            alone = subject.call(each(Array, Array.tensor, args))
        with threads(3):
            shared = subject.call(each(Array, Array.tensor, args))
        subject.compare(shared, args, dtype)
        assert all(a.numpy().tobytes() == b.numpy().tobytes() for a, b in zip(alone, shared, strict=True))
