"""Modes, programs, scopes, feeds and fetches."""

import copy
import threading

import numpy as np
import pytest

import sampan
from sampan import nn, static

X = np.arange(6, dtype="float32").reshape(3, 2)


def value_of(name, scope=None):
    return np.array((scope or static.global_scope()).find_var(name).get_tensor())


def test_modes(exe):
    def modes():
        return sampan.in_dynamic_mode(), sampan.framework.in_pir_mode(), sampan.nn.layer.layers.in_to_static_mode()

    x, elsewhere = static.data("x", [None, 2]), []
    assert modes() == (False, True, False)
    (thread := threading.Thread(target=lambda: elsewhere.append(modes()))).start()
    thread.join()
    with sampan.base.dygraph.guard():
        assert elsewhere == [modes()] == [(True, False, False)]
        real = sampan.ones([1])
        assert isinstance(x, sampan.pir.Value) and not isinstance(real, sampan.pir.Value)
    sampan.disable_static()
    assert sampan.in_dynamic_mode()
    with pytest.raises(AssertionError, match="enable_static"):
        static.data("y", [1])
    with static.program_guard(program := static.Program()):
        assert (real + 1).tolist() == [2] and not program.global_block().ops
    np.testing.assert_array_equal(exe.run(feed={"x": X}, fetch_list=x)[0], X)


def test_a_variable_is_described(exe):
    x = static.data("x", [None, 2], "int32")
    assert (x.name, x.shape, x.dtype, x.stop_gradient, x.persistable) == ("x", [-1, 2], sampan.int32, True, False)
    assert isinstance(x, static.Variable) and x.block.program is static.default_main_program()


@pytest.mark.parametrize(
    ("arguments", "error"),
    [((3, [1]), TypeError), (("x", 3), TypeError), (("x", [1.5]), TypeError), (("x", [-2]), ValueError),
     (("x", [1], None, 1), NotImplementedError)],
)  # fmt: skip
def test_bad_data(exe, arguments, error):
    with pytest.raises(error):
        static.data(*arguments)


def test_fetches(exe):
    def build():
        x = static.data("x", [None, 2])
        return x, (x * 2).name

    with static.program_guard(program := static.Program()):
        x, doubled = build()
        total, ones = x.sum(), sampan.full(sampan.shape(x), 1.0)
    for rows in (X, X[:1], X[:0]):
        results = exe.run(static.CompiledProgram(program), {"x": rows}, ["x", [doubled, (total, total.name)], ones])
        for result, expected in zip(results, [rows, rows * 2, rows.sum(), rows.sum(), rows * 0 + 1], strict=True):
            np.testing.assert_array_equal(result, expected, strict=True)
    (held,) = exe.run(program, [{"x": X}], total, return_numpy=False)
    assert np.array(held) == 15 and held.shape() == [] and exe.run(program) == []


def test_feeds_and_fetches_are_copies(exe):
    x = static.data("x", [3, 2])
    x[0] = 9.0
    count = static.create_global_var([1], 0, "int64", persistable=True)
    sampan.assign(count + 1, count)
    exe.run(static.default_startup_program())
    with sampan.base.dygraph.guard():
        fed = sampan.to_tensor(X)
    runs = [exe.run(feed={"x": each}, fetch_list=[x, count], return_numpy=False) for each in (X, fed, X.tolist())]
    assert [np.array(run[1]).item() for run in runs] == [1, 2, 3] and np.array(runs[1][0])[0, 0] == 9
    sampan.disable_static()
    assert X[0, 0] == fed[0, 0] == 0


def test_a_program_may_grow_between_runs(exe):
    x = static.data("x", [3, 2])
    y = x + 1
    assert exe.run(feed={"x": X}, fetch_list=[y])[0][0, 0] == 1
    y.scale_(3.0)
    assert exe.run(feed={"x": X}, fetch_list=[y])[0][0, 0] == 3
    assert [exe.run(feed={"x": X}, fetch_list=[y + n])[0][0, 0] for n in range(20)] == list(range(3, 23))
    assert len(static.default_main_program()._compiled) < 20


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"feed": {}}, KeyError, "needs 'x'"),
        ({"feed": {"x": X.T}}, ValueError, r"x must be .*\[-1, 2\], but was fed .*\[2, 3\]"),
        ({"feed": {"x": X[0]}}, ValueError, r"fed .*\[2\]"),
        ({"feed": {"x": X.astype("float64")}}, ValueError, "fed paddle.float64"),
        ({"feed": {"x": "text"}}, TypeError, "must be fed an array"),
        ({"feed": 3}, TypeError, "feed must be a dict"),
        ({"feed": [{"x": X}] * 2}, ValueError, "one device"),
        ({"fetch_list": ["nothing"]}, ValueError, "no variable named 'nothing'"),
        ({"fetch_list": [3]}, TypeError, "variables and names"),
        ({"program": 3}, TypeError, "expected a Program"),
        ({"scope": 3}, TypeError, "expected a Scope"),
        ({"program": "other"}, ValueError, "not a variable of the program"),
        ({"scope": "other"}, RuntimeError, "linear_0.w_0 has no value.*startup program"),
    ],
)
def test_bad_runs(exe, options, error, message):
    y = nn.Linear(2, 1, bias_attr=False)(static.data("x", [None, 2]))
    exe.run(static.default_startup_program())
    others = {"program": static.Program(), "scope": static.Scope()}
    options = {key: others[key] if value == "other" else value for key, value in options.items()}
    with pytest.raises(error, match=message):
        exe.run(**{"feed": {"x": X}, "fetch_list": [y], **options})
    assert not sampan.in_dynamic_mode()


def test_other_feeds(exe):
    rate = static.create_global_var([1], 1.0, "float32", name="rate")
    y = rate * 2
    exe.run(static.default_startup_program())
    with pytest.warns(UserWarning, match="'x' is fed"):
        assert exe.run(feed={"rate": np.float32([4]), "x": X}, fetch_list=[y]) == [8]
    exe.close()
    with pytest.raises(RuntimeError, match="closed"):
        exe.run()


def test_scopes(exe):
    layer = nn.Linear(2, 1, nn.initializer.Constant(1.0))
    y = layer(static.data("x", [None, 2])).sum()
    other = static.Scope()
    exe.run(static.default_startup_program())
    exe.run(static.default_startup_program(), scope=other)
    other.find_var("linear_0.b_0").get_tensor().set(np.float32([10]), sampan.CPUPlace())
    inner = other.new_scope()
    inner.var("linear_0.w_0").get_tensor().set(np.zeros([2, 1], "float32"), sampan.CPUPlace())
    scopes = [None, other, inner, None]
    assert [exe.run(feed={"x": X}, fetch_list=[y], scope=scope)[0] for scope in scopes] == [15, 45, 30, 15]
    assert np.array(layer.bias.get_value(other)) == 10 and value_of("linear_0.b_0") == 0
    assert inner.local_var_names() == ["linear_0.w_0"] and other.find_var("nothing") is None
    inner.var("linear_0.w_0").get_tensor().set(np.zeros([3], "float32"), sampan.CPUPlace())
    with static.scope_guard(inner), pytest.raises(ValueError, match=r"linear_0.w_0 is .*\[3\], and must be .*\[2, 1\]"):
        exe.run(feed={"x": X}, fetch_list=[y])


def test_values_are_set_once_and_not_on_each_run(exe):
    layer = nn.Linear(2, 1)
    layer.weight.set_value(np.ones([2, 1], "float32"))
    nn.initializer.Constant(2.0)(layer.bias)
    y = layer(static.data("x", [None, 2])).sum()
    exe.run(static.default_startup_program())
    assert exe.run(feed={"x": X}, fetch_list=[y]) == [21]
    layer.set_state_dict({"weight": np.zeros([2, 1], "float32"), "bias": np.float32([1])})
    assert exe.run(feed={"x": X}, fetch_list=[y]) == [3]
    with pytest.raises(TypeError, match="use assign"):
        layer.bias.set_value(y.reshape([1]))
    with pytest.raises(RuntimeError, match="create_parameter"):
        nn.Parameter(y)


def test_parameters_are_shared_by_name(exe):
    first, second = (static.create_parameter([2], "float32", "w") for _ in range(2))
    assert first is second
    with pytest.raises(ValueError, match=r"w cannot be .*\[3\]"):
        static.create_parameter([3], "float32", "w")
    with static.program_guard(rebuilt := static.Program()):
        twin = static.create_parameter([2], "float32", "w") * 2
    with static.program_guard(borrower := static.Program()):
        borrowed = first * 2
    exe.run(static.default_startup_program())
    for program, result in ((rebuilt, twin), (borrower, borrowed)):
        np.testing.assert_array_equal(exe.run(program, fetch_list=[result])[0], value_of("w") * 2)
        assert [param.name for param in program.all_parameters()] == ["w"]


def test_a_copy_of_a_layer_has_parameters_of_its_own(exe):
    layer = nn.Linear(2, 1, bias_attr=False)
    twin = copy.deepcopy(layer)
    sampan.optimizer.SGD(1.0).minimize(twin(static.data("x", [None, 2])).sum())
    exe.run(static.default_startup_program())
    first, second = exe.run(feed={"x": X}, fetch_list=[layer.weight, twin.weight])
    np.testing.assert_allclose(first - second, X.sum(0)[:, None], rtol=1e-6)


def test_a_blank_variable_can_be_assigned(exe):
    x = static.data("x", [None, 2])
    sampan.assign(x.sum(0) / x.size, x.block.create_var("shares", [2], "float32"))
    np.testing.assert_allclose(exe.run(feed={"x": X}, fetch_list="shares")[0], X.sum(0) / 6, rtol=1e-6)


def test_a_program_is_described(exe):
    sampan.tanh(nn.Linear(2, 1)(static.data("x", [None, 2])))
    program = static.default_main_program()
    block = program.global_block()
    assert program.blocks == [block] and program.num_blocks == 1 and block.ops[-1].type == "tanh"
    assert [param.name for param in block.all_parameters()] == ["linear_0.w_0", "linear_0.b_0"]
    assert [variable.name for variable in program.list_vars() if not variable.persistable] == ["x"]
    assert block.var("x").shape == [-1, 2] and not block.has_var("y")
    assert "tanh" in str(program) and "initialize linear_0.w_0: float32[2, 1]" in str(static.default_startup_program())
    with pytest.raises(ValueError, match="no variable named 'y'"):
        block.var("y")


def test_a_programs_seed_gives_it_a_stream(exe):
    noise = sampan.rand([3])
    static.default_main_program().random_seed = 7
    programs = static.default_main_program(), static.default_main_program().clone()
    first, second = ([exe.run(program, fetch_list=[noise])[0].tolist() for _ in range(2)] for program in programs)
    assert first == second and first[0] != first[1]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_loader_gives_feeds(exe, workers):
    x, y = static.data("x", [None, 2]), static.data("y", [None], "int64")
    total = x.sum() + y.sum().astype("float32")
    samples, count = [(row, np.int64(1)) for row in X], static.default_main_program().num_ops()
    loader = sampan.io.DataLoader(samples, [x, y], sampan.CPUPlace(), False, batch_size=2, num_workers=workers)
    assert [exe.run(feed=batch, fetch_list=[total])[0] for batch in loader()] == [8, 10]
    assert np.array(next(iter(sampan.io.DataLoader(samples)))[0]).tolist() == [[0, 1]]
    assert static.default_main_program().num_ops() == count
    with pytest.raises(AssertionError, match="needs a feed_list"):
        sampan.io.DataLoader(samples, return_list=False)
    with pytest.raises(AssertionError, match="has 2 fields"):
        next(iter(sampan.io.DataLoader(samples, [x], return_list=False)))


@pytest.mark.parametrize("full_graph", [False, True])
def test_modes_in_a_converted_function(full_graph):
    def modes(x):
        return x + 1, sampan.in_dynamic_mode(), sampan.nn.layer.layers.in_to_static_mode()

    assert sampan.jit.to_static(modes, full_graph=full_graph)(sampan.ones([1]))[1:] == (not full_graph, full_graph)


def test_an_optimizer_keeps_a_converted_function_eager():
    weight = sampan.create_parameter([1], "float32", is_bias=True)
    sgd = sampan.optimizer.SGD(1.0, [weight])

    @sampan.jit.to_static
    def step(grad):
        sgd.apply_gradients([(weight, grad)])

    with pytest.warns(UserWarning, match="apply_gradients cannot be part of a graph"):
        step(sampan.ones([1]))
    step(sampan.ones([1]))
    assert weight.item() == -2
