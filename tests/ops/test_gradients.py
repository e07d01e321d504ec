"""Every gradient against finite differences. A complex gradient is dL/dRe + i dL/dIm."""

import itertools

import numpy as np
import pytest

import sampan
from ops.harness import INEXACT, Array, assert_close, each, for_ops, numbers, tensor
from ops.record import Draw
from sampan import _C
from sampan._C import ops

pytestmark = pytest.mark.usefixtures("simd_target")

STEP = 1e-6


def has_gradient(subject):
    return bool(subject.op.grad or subject.op.fuses or not subject.op.is_primitive)


def as_function(subject, sample, dtype):
    """Return the op as a function of its differentiable inputs alone, and their values."""
    args = subject.arguments(sample, dtype)
    free = [not subject.op.grad or param.name in subject.op.grad for param in subject.op.params]
    inputs = []
    each(Array, lambda x: x.dtype == dtype and inputs.append(x), itertools.compress(args, free))

    def function(*tensors):
        given = {id(x): value for x, value in zip(inputs, tensors, strict=True)}
        results = subject.call(each(Array, lambda x: given[id(x)] if id(x) in given else x.tensor(), args))
        if subject.has("auxiliary_results"):
            return results[:1]
        return [result for result in results if result.dtype.name.lower() in INEXACT]

    return function, inputs


def leaves(arrays):
    tensors = [x.tensor() for x in arrays]
    for x in tensors:
        x.stop_gradient = False
    return tensors


def random_like(arrays, seed):
    rng = np.random.default_rng(seed)
    return [Array.of(Draw(*x.values.shape).values(x.dtype, rng) / 3, x.dtype) for x in arrays]


def pull_back(results, weights, inputs, create_graph=False):
    """The gradient of the weighted sum of `results`, with zeros for an input that they do not depend on."""
    live = [i for i, result in enumerate(results) if not result.stop_gradient]
    grads = _C.grad([results[i] for i in live], [weights[i] for i in live], inputs, [], True, create_graph)
    return [ops.full(x.shape, 0, x.dtype) if grad is None else grad for x, grad in zip(inputs, grads, strict=True)]


def gradient_of(function, count):
    """The gradient as a function of `count` inputs, then of the weights."""
    return lambda *xs: pull_back(function(*xs[:count]), xs[count:], xs[:count], create_graph=True)


def inner(xs, ys):
    return sum(np.vdot(x.values, numbers(y)).real for x, y in zip(xs, ys, strict=True))


def check_by_differences(function, inputs, note):
    """Compare slopes along one random direction for each input. Any wrong element of a gradient changes them."""
    tensors = leaves(inputs)
    results = function(*tensors)
    weights = random_like(map(Array.read, results), 1)
    grads = pull_back(results, [weight.tensor() for weight in weights], tensors)
    for i, (x, grad, direction) in enumerate(zip(inputs, grads, random_like(inputs, 2), strict=True)):
        assert (grad.shape, grad.dtype) == (tensors[i].shape, tensors[i].dtype), note
        moved = [Array(x.values + step * direction.values, x.dtype) for step in (STEP, -STEP)]
        ahead, behind = (inner(weights, function(*leaves([*inputs[:i], y, *inputs[i + 1 :]]))) for y in moved)
        slope = (ahead - behind) / (2 * STEP)
        assert inner([direction], [grad]) == pytest.approx(slope, rel=1e-6, abs=1e-6), f"input {i} of {note}"


def cases(subject):
    """Each sample with a result to differentiate, in each dtype of double precision."""
    for dtype, sample in itertools.product(["float64", "complex128"], subject.record.samples):
        if dtype in subject.tested_dtypes:
            function, inputs = as_function(subject, sample, dtype)
            results = [Array.read(result) for result in function(*leaves(inputs))]
            if results and all(x.dtype in ("float64", "complex128") and np.isfinite(x.values).all() for x in results):
                yield function, inputs, results, f"{sample} in {dtype}"


@for_ops(has_gradient)
def test_first_gradient(subject):
    found = list(cases(subject))
    assert found
    for function, inputs, _, note in found:
        check_by_differences(function, inputs, note)


@for_ops(lambda subject: has_gradient(subject) and subject.record.second_gradient)
def test_second_gradient(subject):
    for function, inputs, results, note in cases(subject):
        check_by_differences(gradient_of(function, len(inputs)), inputs + random_like(results, 3), note)


@for_ops(has_gradient)
def test_narrow_gradients_against_double_precision(subject):
    pairs = [("float32", "float64"), ("float16", "float64"), ("bfloat16", "float64"), ("complex64", "complex128")]
    for (narrow, wide), sample in itertools.product(pairs, subject.record.samples):
        if narrow not in subject.tested_dtypes:
            continue
        function, inputs = as_function(subject, sample, narrow)
        tensors = leaves(inputs)
        results = function(*tensors)
        weights = random_like(map(Array.read, results), 1)
        grads = pull_back(results, [weight.tensor() for weight in weights], tensors)

        tensors = leaves([Array(x.values, wide) for x in inputs])
        results = as_function(subject, sample, wide)[0](*tensors)
        weights = [tensor(x.values, y.dtype.name.lower()) for x, y in zip(weights, results, strict=True)]
        for grad, exact in zip(grads, pull_back(results, weights, tensors), strict=True):
            assert_close(Array.read(grad), Array.of(numbers(exact), narrow), 16, note=f"{sample}")


@for_ops(lambda subject: subject.has("in_place") and subject.op.grad)
def test_gradient_through_the_in_place_form(subject):
    dtype = "float64" if "float64" in subject.dtypes else "complex128"
    args = subject.arguments(subject.record.samples[0], dtype)
    count = sum(isinstance(arg, Array) for arg in args)
    rest = each(Array, Array.tensor, args[count:])
    grads = []
    for suffix in ("", "_"):
        inputs = leaves(args[:count])
        result = getattr(ops, subject.op.name + suffix)(ops.assign(inputs[0]), *inputs[1:], *rest)
        grads.append(pull_back([result], [random_like([Array.read(result)], 1)[0].tensor()], inputs))
    for expected, actual in zip(*grads, strict=True):
        assert_close(Array.read(actual), Array.read(expected), 0)


@for_ops(lambda subject: subject.op.fuses)
def test_fused_kernel_against_its_composite(subject):
    for dtype, sample in itertools.product(
        ["float32", "float64"], [*subject.record.samples, *subject.record.sized(67)]
    ):
        function, inputs = as_function(subject, sample, dtype)
        for fused, composite in zip(function(*map(Array.tensor, inputs)), function(*leaves(inputs)), strict=True):
            assert fused.stop_gradient
            assert not composite.stop_gradient
            assert_close(Array.read(fused), Array.read(composite), subject.record.ulps, note=f"{sample}")


NAN = np.nan
TWICE = [tensor([0, 0])]
KINKS = {
    "abs": (ops.abs, [0, -0.0], [0, 0]),
    "relu": (ops.relu, [0, -1, 1], [0, 0, 1]),
    "clip": (lambda x: ops.clip(x, 0, 1), [-1, 0, 1, 2], [0, 1, 1, 0]),
    "maximum": (lambda x: ops.maximum(x, tensor(1, x.dtype.name.lower())), [0, 1, 2], [0, 0.5, 1]),
    "minimum": (lambda x: ops.minimum(tensor(1, x.dtype.name.lower()), x), [0, 1, 2], [1, 0.5, 0]),
    "max": (lambda x: ops.max(x, [], False), [2, 1, 2], [0.5, 0, 0.5]),
    "min of NaN": (lambda x: ops.min(x, [], False), [2, NAN, 1], [0, 1, 0]),
    "power 0": (lambda x: ops.pow(x, 0), [0, 2], [0, 0]),
    "power 1": (lambda x: ops.pow(x, 1), [0, -2], [1, 1]),
    "power of 0": (lambda y: ops.elementwise_pow(tensor(0, y.dtype.name.lower()), y), [0, 2], [0, 0]),
    "where hides NaN": (lambda x: ops.where(tensor([True, False]), x, ops.neg(x)), [NAN, 1], [1, -1]),
    "replaced value": (lambda x: ops.index_put(x[:1], x[1:], TWICE, 0, "assign"), [1, 2, 3], [0, 1, 1]),
    "singular det": (lambda x: ops.det(ops.reshape(x, [2, 2])), [1, 2, 2, 4], [4, -2, -2, 1]),
    "index_reduce": (lambda x: ops.index_reduce(x[:1], x[1:], TWICE, 0, "max"), [2, 2, 1], [0.5, 0.5, 0]),
    "index_reduce of NaN": (lambda x: ops.index_reduce(x[:1], x[1:], TWICE, 0, "max"), [2, NAN, 1], [0, 1, 0]),
}


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("function", "at", "expected"), KINKS.values(), ids=KINKS)
def test_gradient_at_a_kink(function, at, expected, dtype):
    [x] = leaves([Array.of(at, dtype)])
    result = function(x)
    [grad] = pull_back([result], [ops.full(result.shape, 1, dtype)], [x])
    assert numbers(grad).tolist() == expected


def test_a_power_of_zero_has_its_first_and_mixed_derivatives():
    x = sampan.to_tensor([0.0, 4.0], stop_gradient=False)
    y = sampan.to_tensor([0.0, 0.0], stop_gradient=False)
    (by_x,) = sampan.grad(x**y, x, create_graph=True)
    assert by_x.tolist() == [0, 0]
    assert sampan.grad(by_x, y)[0][1].item() == 0.25
