"""Tensor functions give eager's values and gradients through one graph, whatever is unknown while it is traced."""

import numpy as np
import pytest

import sampan as paddle
from calls import normal
from oracle import assert_same, record
from sampan._graph.nest import flatten
from sampan._graph.trace import Trace, tracing

# `x` and `y` have the shape [n, 4], and `ids` is a vector of n numbers below n.
ANY_LENGTH = """
x.reshape([x.shape[0], 2, -1]), x.reshape([0, -1]), x.view([-1, 2]), x.flatten(), x.T.flatten(), x[:, None].squeeze(1)
x.unflatten(0, [-1, 1]), x.unflatten(1, [2, -1]), x.reshape([-1, 2]).as_complex().as_real()
x.tile([2, 3]), x.expand([2, -1, -1]), x[:, :1].expand_as(y), paddle.broadcast_tensors([x, y[:, :1], ids[:, None]])
x.split(2, 1), paddle.concat([x, y]).chunk(2), x.tensor_split(3), x.unstack(1, 4), paddle.vstack([x, y])
x.flip([0, 1]), x.roll(3, 0), x.roll(-1), x.rot90(), x.repeat_interleave(2, 0), x.repeat_interleave(ids, 0)
x[::-1, 1:], x[ids], x[x > 0], x[x[:, 0] > 0], x[None, ..., -1], x[x.shape[0] // 2 :]
x.gather(ids), x.index_select(ids), x.take(ids, "wrap"), x.gather_nd(ids[:, None]), x.index_sample(ids[:, None] % 4)
x.take_along_axis(ids[:, None], 0)
x.put_along_axis(ids[:, None], y, 0, "amax", False), x.put_along_axis(ids[:, None], y, 0)
x.scatter(ids, y, False), x.index_add(ids, 0, y), x.scatter_nd_add(ids[:, None], y), x.index_put([x > 0], y.sum())
x.masked_select(y > 0), x.masked_fill(y > 0, 2)
x.masked_scatter(y > 0, y), paddle.where(x > 0, x, 0), paddle.where(x > 0)
paddle.zeros_like(x), paddle.full_like(x, 2), paddle.full(paddle.shape(x), 3)
x.numel(), x.is_empty(), x.new_ones(x.shape)
paddle.arange(x.shape[0]), paddle.arange(0, x.shape[0], 0.3)
paddle.eye(x.shape[0]), paddle.linspace(0, 1, x.shape[0] + 2)
x.tril(), x.triu(1), x[:, 0].diag(1)
x.diag_embed(), paddle.meshgrid(x[:, 0], y[:, 1]), paddle.tril_indices(x.shape[0], 3)
x.sum(0), x.mean(1), x.logsumexp(0), x.logsumexp(1), x.var(1), x.cumsum(0), x.diff(axis=0), x.reduce_as(y[:, :1])
x.norm(), x.norm(3, 1), x.norm(float("inf"), 0), x.renorm(2, 0, 1), x.cdist(y), paddle.pdist(x), x.dist(y)
x.clip(-1, 1), paddle.add_n([x, y]), x.isclose(y)
x.equal_all(x), x.equal_all(y[1:]), x.isin(x[1:]), x.abs().gammainc(y.abs())
x.sort(0), x.argsort(0), x.topk(2), x.median(0), x.quantile([0.2, 0.5], 0), x.mode(1), x.kthvalue(2)
ids.unique(True, True, True), ids.unique_consecutive(True, True)
ids.bincount(), x.histogram(3), (x > 0).long().unique(axis=0)
x @ y.T, x.dot(y), x[:, None].bmm(y[..., None]), x.kron(y), paddle.block_diag([x, y]), x[:, 0].vander()
paddle.einsum("ij,kj->ik", x, y), paddle.einsum("ij,ik->jk", x, y)
paddle.einsum("ij,ij->i", x, y[:1]), x.tensordot(y, [0])
paddle.linalg.solve(x @ x.T + paddle.eye(x.shape[0]), y)
paddle.linalg.pinv(x), paddle.linalg.slogdet(x.reshape([-1, 2, 2]))
paddle.fft.rfft(x).abs(), paddle.fft.ifft(x, axis=0).real(), paddle.fft.fftshift(x), paddle.signal.frame(x, 2, 1)
paddle.multiplex([x, y], ids[:, None] % 2), paddle.shard_index(ids[:, None], 8, 2, 0), paddle.combinations(ids)
paddle.rand(x.shape), paddle.randn_like(x), paddle.randperm(x.shape[0]), paddle.randint(0, 9, [x.shape[0]])
x.clone().add_(y), x.clone().cumsum_(0), x.clone().tril_(), x.clone().fill_diagonal_(2), x.clone().resize_([9])
paddle.assign(x[1:], y.clone()), y.detach().clone().copy_(x[1:])
paddle.assign([x.shape[0], 2]), paddle.crop(x, [-1, 2], [0, 1])
""".strip().splitlines()

# `k` is 1, 2 or 3: a tensor, or its item.
LATE_ARGUMENTS = """
paddle.full([k, 2], k), paddle.ones([k]), paddle.eye(k, 2)
paddle.arange(k), paddle.arange(0.5, k, 0.25), paddle.range(k)
paddle.linspace(0, k, k + 1), paddle.logspace(0, 1, k), paddle.rand([k, 2]), paddle.uniform([2], min=-k, max=k)
x[:k], x[k], x[k:, ::k], x.slice([0], [k], [k + 1]), x.narrow(0, -k, k), paddle.crop(x, [k, 2], [1, k - 1])
x.split([k, -1], 1), x.tile([k, 1]), x[:1].expand([k, -1]), x[:, :3].reshape([k, -1]), x.unflatten(0, [k, -1])
x.roll(k, 0), x.repeat_interleave(k, 1), x.tril(k), x.unfold(0, k, 2), x.topk(k), x.kthvalue(k)
x.clip(-k, k), x.clip(max=k / 4), ids.clip(k, 4)
x.scale(k, 1), x.pow(k), x.masked_fill(x > 0, k), ids.bincount(minlength=k * 3)
paddle.fft.fft(x, int(k) + 1).abs(), paddle.fft.fftfreq(k), x.quantile(k / 4), ids << k
""".strip().splitlines()


def inputs(n):
    x, y = (paddle.to_tensor(normal(n, 4, dtype="float64", seed=seed), stop_gradient=False) for seed in (0, 1))
    return [x, y, paddle.to_tensor(np.arange(n) ** 2 % max(n, 1))]


def compiled(function, placeholders, trace):
    with tracing(trace):
        leaves, template = flatten(function(*placeholders))
    graph, handles = trace.compile(leaves), [x._handle for x in placeholders]
    assert "assume" not in str(graph)
    return lambda *given: template.fill(graph([given[handles.index(x._handle)] for x in graph.inputs]))


def with_gradients(function, arguments):
    paddle.seed(0)
    results = flatten(function(*arguments))[0]
    total = sum((y * y).sum() for y in [arguments[0], *results] if not y.stop_gradient)
    gradients = paddle.grad(total, arguments[:2], allow_unused=True)
    return record([results, gradients], paddle)


def assert_like_eager(graph, function, arguments):
    assert_same(with_gradients(graph, arguments), with_gradients(function, arguments), 1e-6, 1e-9)


def function_of(expression, names="x, y, ids"):
    return eval(f"lambda {names}: [{expression}]", {"paddle": paddle, "int": paddle.tensor._arguments.integer})


def with_unknown_length(function, kind="program"):
    trace = Trace(kind)
    return compiled(function, [trace.input_like(x, [-1, *x.shape[1:]]) for x in inputs(1)], trace)


@pytest.mark.parametrize("expression", ANY_LENGTH)
def test_one_graph_serves_every_length(expression):
    function = function_of(expression)
    graph = with_unknown_length(function, "full")
    for n in (1, 2, 5, 0):
        assert_like_eager(graph, function, inputs(n))


@pytest.mark.parametrize("expression", ANY_LENGTH)
def test_a_length_that_depends_on_data_needs_no_assumption(expression):
    def function(x, y, ids, limit):
        chosen = paddle.arange(5) < limit
        return function_of(expression)(x[chosen], y[chosen], ids[chosen] % limit.clip(1))

    trace = Trace("default")
    graph = compiled(function, [trace.input_like(x) for x in [*inputs(5), paddle.to_tensor(0)]], trace)
    for limit in (3, 0):
        assert_like_eager(graph, function, [*inputs(5), paddle.to_tensor(limit)])


@pytest.mark.parametrize("expression", ANY_LENGTH)
def test_to_static_takes_every_function(expression):
    function = function_of(expression)
    assert_like_eager(paddle.jit.to_static(function, full_graph=True), function, inputs(3))


@pytest.mark.parametrize("as_item", [False, True])
@pytest.mark.parametrize("expression", LATE_ARGUMENTS)
def test_sizes_and_scalars_may_be_known_only_when_the_graph_runs(expression, as_item):
    def function(x, y, ids, k):
        return function_of(expression, "x, ids, k")(x, ids, k.item() if as_item else k)

    trace = Trace("default")
    graph = compiled(function, [trace.input_like(x) for x in [*inputs(6), paddle.to_tensor(0)]], trace)
    for k in (1, 2, 3):
        assert_like_eager(graph, function, [*inputs(6), paddle.to_tensor(k)])


@pytest.mark.parametrize(
    ("expression", "shape"),
    [
        ("x.tile([1, 2])", [-1, 8]),
        ("x.roll(1)", [-1, 4]),
        ("x.expand([3, -1, -1])", [3, -1, 4]),
        ("x.split(2)[0]", [-1, 4]),
        ("x.unstack(0, 2)[1]", [4]),
        ("x.logsumexp(0)", [4]),
        ("x.norm(3, 0)", [4]),
        ("x.median(0)", [4]),
        ("x.take_along_axis(ids[:, None], 1)", [-1, 1]),
        ("paddle.crop(x, [2, 2], [ids[0], 0])", [2, 2]),
        ("paddle.einsum('ij,ik->ijk', x, y)", [-1, 4, 4]),
        ("paddle.assign(x, y.clone())", [-1, 4]),
        ("paddle.full(paddle.shape(x), 1)", [-1, 4]),
    ],
)
def test_known_lengths_stay_known(expression, shape):
    trace = Trace("program")
    with tracing(trace):
        (result,) = function_of(expression)(*(trace.input_like(x, [-1, *x.shape[1:]]) for x in SAMPLES))
        assert result.shape == shape


SAMPLES = inputs(1)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("x.split(2)", "split: axis 0 .* does not divide into 2"),
        ("x.unstack(0, 2)", "num is 2"),
        ("x.dot(y[1:])", "dot: takes two vectors or two matrices of one shape"),
        ("x.gammainc(y)", "gammainc: x has an element below 0"),
        ("x.clip(x.max(), x.min())", "must not exceed max"),
        ("x.narrow(0, 2, 2)", "do not lie in an axis"),
        ("(ids - 1).bincount()", "nothing negative"),
    ],
)
def test_a_graph_checks_arguments_when_it_runs(expression, message):
    graph = with_unknown_length(function_of(expression))
    with pytest.raises(ValueError, match=message):
        graph(*inputs(3))


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("x.unbind(0)", "must have a known length"),
        ("x.split(ids[0])", "the number of pieces must be known"),
        ("x.flip(ids[0])", "the axis must be known"),
        ("paddle.compat.split(x, 2)", "the length of the axis must be known"),
        ("(x.T @ x).matrix_power(ids[0])", "the power must be known"),
    ],
)
def test_what_settles_the_graph_must_be_known(expression, message):
    with pytest.raises((TypeError, ValueError), match=message):
        with_unknown_length(function_of(expression))


def test_a_program_reads_a_persistable_argument_when_it_runs():
    k, x = paddle.to_tensor([2]), paddle.arange(4)
    k.persistable = True

    def function():
        return [paddle.full([1], k), x.clip(max=k), paddle.arange(k), x.tile(k), x.reshape([k, -1])]

    trace = Trace("program")
    with tracing(trace):
        results = function()
    graph = trace.compile(results)
    k.add_(k)
    assert_same(record(graph(graph.inputs), paddle), record(function(), paddle), 0, 0)
