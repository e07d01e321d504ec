"""Every op as a graph, against the same op run at once. The same kernels run, so the bits must agree."""

import itertools

import numpy as np
import pytest

from ops.harness import INEXACT, Array, assert_close, each, for_ops, numbers
from ops.record import Draw
from sampan import _C
from sampan._C import Tensor, ops
from sampan._graph.trace import Trace, tracing

# No shape rule can tell how many results these have, or their rank, without the lengths.
NEED_LENGTHS = {"unbind", "squeeze"}
# Differentiated, these are composites that add up images, which a fused chain may have laid out in another order.
SUMS_IN_MEMORY_ORDER = {"batch_norm_grad", "group_norm_grad"}
NEVER_PLANNED = {"nonzero", "view_dtype"}


def tensors_in(args):
    found = []
    each(Tensor, found.append, args)
    return found


def fresh(subject, args, differentiate):
    made = each(Array, Array.tensor, args)
    for param, arg in zip(subject.op.params, made, strict=True):
        for x in tensors_in([arg]):
            x.stop_gradient = not differentiate or param.mutated or x.dtype.name.lower() not in INEXACT
    return made


def compiled(call, args, blur):
    """Trace `call`, with the lengths that `blur` picks unknown. Return a function of such arguments, and the graph."""
    trace, count = Trace("full"), itertools.count()

    def placeholder(x):
        position = next(count)
        return trace.input_like(x, [-1 if blur(position, axis) else n for axis, n in enumerate(x.shape)])

    placeholders = each(Tensor, placeholder, args)
    with tracing(trace):
        graph = trace.compile(call(placeholders))
    order = [x._handle for x in tensors_in(placeholders)]
    return lambda given: graph([tensors_in(given)[order.index(x._handle)] for x in graph.inputs]), graph


def outcome(call, args, order=1):
    """The results, the inputs afterwards, and the gradients up to some order."""
    _C.seed(7)
    results = call(args)
    seen = [*results, *tensors_in(args)]
    inputs = [x for x in tensors_in(args) if not x.stop_gradient]
    for step in range(order):
        roots = [x for x in results if x is not None and not x.stop_gradient]
        rng = np.random.default_rng(step)
        seeds = [Array.of(Draw(*x.shape).values(name := x.dtype.name.lower(), rng), name).tensor() for x in roots]
        results = _C.grad(roots, seeds, inputs, [], True, step + 1 < order) if roots else []
        seen += results
    return [x if x is None else (x.dtype, x.stop_gradient, numbers(x)) for x in seen]


def samples(subject):
    dtypes = dict.fromkeys([subject.usual_dtype, *({"complex128", "int32"} & set(subject.tested_dtypes))])
    return [subject.arguments(sample, dtype) for dtype in dtypes for sample in subject.record.samples]


def compare(subject, call, args, blur=lambda position, axis: False, order=1):
    run, graph = compiled(call, fresh(subject, args, order > 0), blur)
    expected = outcome(call, fresh(subject, args, order > 0), order)
    for _ in range(2):
        got = outcome(run, fresh(subject, args, order > 0), order)
        if subject.op.name not in SUMS_IN_MEMORY_ORDER:
            np.testing.assert_equal(got, expected)
            continue
        for (*kind, values), (*wanted_kind, wanted) in zip(filter(None, got), filter(None, expected), strict=True):
            assert kind == wanted_kind
            assert_close(Array(values, "float32"), Array(wanted, "float32"), subject.record.ulps)
    return graph


@for_ops()
def test_values_and_gradients(subject):
    for args in samples(subject):
        compare(subject, subject.call, args)
        for order in (0, 1):
            # A view of an input is left to the tape, which has to follow later writes to it.
            graph = compare(subject, lambda args: [ops.assign(x) for x in subject.call(args)], args, order=order)
            assert graph.plans == 1 or subject.op.name in NEVER_PLANNED


@for_ops(lambda subject: subject.op.grad and subject.record.second_gradient)
def test_second_gradients(subject):
    for sample in subject.record.samples[:2]:
        args = subject.arguments(sample, subject.usual_dtype)
        compare(subject, subject.call, args, order=2)


BLURS = {
    "all": lambda position, axis: True,
    "leading": lambda position, axis: axis == 0,
    "trailing": lambda position, axis: axis > 0,
    "first input": lambda position, axis: position == 0,
    "other inputs": lambda position, axis: position > 0,
}


@for_ops(lambda subject: subject.op.inputs and subject.op.name not in NEED_LENGTHS)
def test_unknown_lengths(subject):
    for sample, blur in itertools.product(subject.record.samples, BLURS.values()):
        compare(subject, subject.call, subject.arguments(sample, subject.usual_dtype), blur)


@for_ops(lambda subject: subject.has("in_place"))
def test_in_place(subject):
    def call(args):
        target = ops.assign(args[0])
        view = ops.flatten(target, 0, -1)
        getattr(ops, f"{subject.op.name}_")(target, *args[1:])
        return [target, ops.assign(view)]

    args = subject.arguments(subject.record.samples[0], subject.usual_dtype)
    compare(subject, call, args)


@pytest.mark.parametrize(
    ("call", "shape"),
    [
        (lambda x, n: ops.full([n, 3], 1, x.dtype), [-1, 3]),
        (lambda x, n: ops.full([2], n, x.dtype), [2]),
        (lambda x, n: ops.reshape(x, [n, -1, 3]), [-1, -1, 3]),
        (lambda x, n: ops.reshape(x, [n, 12]), [-1, 12]),
        (lambda x, n: ops.broadcast_to(x[:1], [n, 6]), [-1, 6]),
        (lambda x, n: ops.arange(n, 100, 50, x.dtype), [-1]),
        (lambda x, n: ops.arange(n * 3, n, -1, x.dtype), [-1]),
        (lambda x, n: ops.arange(5000, n, 1, x.dtype), [-1]),
        (lambda x, n: ops.topk(x, n, 1, True)[0], [4, -1]),
        (lambda x, n: ops.split(x, [n, -1], 1)[1], [4, -1]),
        (lambda x, n: ops.scale(x, n, 0), [4, 6]),
        (lambda x, n: x[n], [6]),
        (lambda x, n: x[1:n, ::n], [-1, -1]),
        (lambda x, n: x[:1][n:], [-1, 6]),
    ],
)
def test_attributes_that_are_known_only_when_the_graph_runs(call, shape):
    args = [ops.reshape(ops.arange(0, 24, 1, "float32"), [4, 6]), ops.full([], 2, "int64")]

    def traced(given):
        result = call(*given)
        assert result._traced_shape == shape
        return [result]

    run, _ = compiled(traced, args, lambda position, axis: False)
    np.testing.assert_equal(numbers(run(args)[0]), numbers(call(*args)))
