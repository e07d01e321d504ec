"""What the code of real models does, in small."""

import copy
import itertools
import os
import warnings

import numpy as np
import pytest

import sampan as paddle
from sampan import _legacy_C_ops, nn
from sampan.jit import to_static
from sampan.static import InputSpec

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
    [(only_stores, 2), (hands_on, 2), (adds_an_attribute, 2), (fills_lazily, 3), (fills_a_table, 5), (reads_first, 5)],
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


def keeps_its_inputs(self, x):
    self.value = {"image": x * 2, "scale": 3}
    return self.value["image"] * self.value["scale"]


def keeps_a_tensor(self, x):
    self.kept = x * 2
    return self.kept + 1


@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize("step", [keeps_its_inputs, keeps_a_tensor])
def test_what_is_written_before_it_is_read_needs_no_guard(step, full):
    net = to_static(Holder(step), [InputSpec([None])], full_graph=full)
    assert history(net) == history(Holder(step))
    assert net.forward._cache.traces == 1 and "__getattribute__" not in vars(nn.Layer.__mro__[-2])


def by_vars(self, x):
    before, self.value = vars(self)["value"], x
    return x * (0 if before is None else before.shape[0])


def by_hasattr(self, x):
    factor, self.kept = (self.kept.shape[0] if hasattr(self, "kept") else 0), x
    return x * factor


def by_listing(self, x):
    factor, self.kept = sum(buffer.shape[0] for buffer in self.buffers()), x
    return x * factor


def by_copying(self, x):
    before, self.value = copy.copy(self).value, x
    return x * (0 if before is None else before.shape[0])


def by_a_computed_name(self, x):
    before, self.value = getattr(self, "VALUE".lower()), x
    return x * (0 if before is None else before.shape[0])


def on_one_path(self, x):
    if x.sum() > 2:
        self.value = x
    return x * (0 if self.value is None else self.value.shape[0])


@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize("step", [by_vars, by_hasattr, by_listing, by_copying, by_a_computed_name, on_one_path])
def test_what_is_read_first_keeps_its_guard(step, full):
    assert history(to_static(Holder(step), full_graph=full)) == history(Holder(step))


class Library:
    """Most of what a model can reach has nothing to do with its forward."""

    calls, scale, ids = 0, 2, iter(()).__next__

    def unused(self):
        return self.calls, self.ids()

    def factor(self):
        return self.scale


def test_only_code_that_runs_is_guarded():
    library = Library()
    function = to_static(lambda x: library.unused() if x is None else x * library.factor(), full_graph=True)
    for library.calls, library.scale in (1, 2), (2, 2), (3, 4):
        assert function(paddle.ones([])).item() == library.scale
    assert function._cache.traces == 2


class Late:
    """State that no code names until a branch is being traced."""

    def __init__(self):
        self.parts, self.numbers = {"total": paddle.zeros([])}, itertools.count()

    def add(self, x):
        self.parts["total"] = self.parts["total"] + x

    def advance(self, x):
        next(self.numbers)


def in_a_branch(method):
    def program(x):
        if x > 0:
            method(x)
        return x

    return to_static(program)


def test_state_that_is_first_met_in_a_branch():
    late = Late()
    adds, advances = in_a_branch(late.add), in_a_branch(late.advance)
    with pytest.warns(UserWarning, match="iterator"):
        for x in 1.0, -5.0, 2.0:
            advances(adds(paddle.to_tensor(x)))
    assert (late.parts["total"].item(), adds._cache.traces, repr(late.numbers)) == (3, 1, "count(2)")


def test_sums_on_lengths_that_change_nothing_leave_no_node():
    def program(x):
        n = x.shape[0]
        return x.reshape([(n * 1 + 0) // 1, 2 + n % 1 + 0 * n]), (n > 1) & True, (n > 1) | True, x[:, :0].size

    function = to_static(program, [InputSpec([None, 2], stop_gradient=True)], full_graph=True)
    assert not {"add", "multiply", "floor_divide", "bitwise_and"} & set(function.concrete_program._trace.names())
    for x in paddle.rand([1, 2]), paddle.rand([3, 2]):
        assert repr(function(x)[:3]) == repr(program(x)[:3]) and function(x)[3] == 0
    assert function._cache.traces == 1


def remembers_derivatives(self, x):
    x.stop_gradient = False
    y = x**3
    for _ in range(2):
        if (y, x) not in self.table:
            self.table[y, x] = paddle.grad(y, x, create_graph=True)[0]
    return self.table[y, x]


def forgets_them_again(self, x):
    result = remembers_derivatives(self, x * 2)
    self.table = {}
    return result


def collects_and_resets(self, x):
    self.other.append(x * 2)
    result, self.other = sum(self.other), []
    return result


@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize("step", [forgets_them_again, collects_and_resets])
def test_a_container_that_is_filled_and_replaced_needs_one_graph(step, full):
    nets = Holder(step), to_static(Holder(step), full_graph=full)
    for net in nets:
        net.other = []
    assert history(nets[0]) == history(nets[1]) and nets[1].forward._cache.traces == 2
    for net in nets:
        net.other = [paddle.ones([])]
    assert history(nets[0]) == history(nets[1])


def test_no_symbolic_tensor_is_left_as_a_key():
    net = to_static(Holder(lambda self, x: remembers_derivatives(self, x * 2)), full_graph=True)
    assert net(paddle.ones([1])).tolist() == [12] and not net.table
    with pytest.warns(UserWarning, match=r"self.table\[...\]"):
        assert to_static(net.forward.dygraph_function)(paddle.ones([1])).tolist() == [12] and len(net.table) == 1


def suppressed(boxes, scores):
    options = {"score_threshold": 0.3, "nms_top_k": 6, "keep_top_k": 4, "nms_threshold": 0.5, "background_label": -1}
    options |= {"nms_eta": 1.0, "normalized": True}
    if paddle.in_dynamic_mode():
        return _legacy_C_ops.multiclass_nms3(boxes, scores, None, *itertools.chain(*options.items()))
    helper = paddle.framework.LayerHelper("multiclass_nms3")
    results = [helper.create_variable_for_type_inference(dtype) for dtype in ("float32", "int32", "int32")]
    outputs = dict(zip(["Out", "Index", "NmsRoisNum"], results, strict=True))
    helper.append_op(type="multiclass_nms3", inputs={"BBoxes": boxes, "Scores": scores}, attrs=options, outputs=outputs)
    return results


def test_a_detector_adds_its_op_by_hand():
    specs = [InputSpec(shape, stop_gradient=True) for shape in ([None, 8, 4], [None, 2, 8])]
    function = to_static(suppressed, specs, full_graph=True)
    for batch in 1, 3:
        inputs = paddle.rand([batch, 8, 4]).sort(-1), paddle.rand([batch, 2, 8])
        assert [x.tolist() for x in function(*inputs)] == [x.tolist() for x in suppressed(*inputs)]
    assert function._cache.traces == 1


@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize(
    "read", [lambda name: os.getenv(name), lambda name: os.environ.get(name), lambda name: os.environ[name]]
)
def test_a_switch_in_the_environment_is_followed(read, full, monkeypatch):
    function = to_static(lambda x: x * int(read("SAMPAN_FACTOR")), full_graph=full)
    for factor in 20, 20, 30, 20:
        monkeypatch.setenv("SAMPAN_FACTOR", str(factor))
        assert function(paddle.ones([])).item() == factor
    assert function._cache.traces == 2


class Rescaler:
    def __init__(self):
        self.sizes = None

    def __call__(self, x):
        self.sizes = x * 2
        return self.sizes + 1

    def lagging(self, x):
        before, self.sizes = self.sizes, x
        return x * (0 if before is None else before.shape[0])


class Steps:
    def __init__(self):
        self.rescaler = Rescaler()

    def rescale(self, x):
        return self.rescaler(x)


@pytest.mark.parametrize("full", [True, False])
def test_a_plain_object_may_write_before_it_reads_too(full):
    steps, eager, lagging = Steps(), Rescaler(), Rescaler()
    function = to_static(steps.rescale, [InputSpec([None])], full_graph=full)
    lags = to_static(lagging.lagging, [InputSpec([None])], full_graph=full)
    for x in map(paddle.rand, ([2], [3], [1], [2])):
        assert function(x).tolist() == (x * 2 + 1).tolist() and steps.rescaler.sizes.shape == x.shape
        assert lags(x).tolist() == eager.lagging(x).tolist()
    assert function._cache.traces == 1 and "__getattribute__" not in {*vars(Rescaler), *vars(Steps)}
