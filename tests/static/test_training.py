"""Gradients and optimizers in programs. Eager mode is the reference."""

import numpy as np
import pytest

import sampan
from sampan import nn, optimizer, static

X = np.linspace(-1, 2, 12, dtype="float32").reshape(4, 3) ** 2
FEED = {"x": X}


def network():
    slow = sampan.ParamAttr(learning_rate=0.5, regularizer=sampan.regularizer.L1Decay(0.01))
    return nn.Sequential(nn.Linear(3, 4, slow, False), nn.BatchNorm1D(4), nn.Tanh(), nn.Linear(4, 1))


def loss_of(net, x):
    return (net(x) - x.sum(1, keepdim=True)).square().mean()


def build(make=lambda: optimizer.Adam(0.1)):
    loss = loss_of(network(), static.data("x", [None, 3]))
    return loss, make().minimize(loss)


def losses(exe, loss, count=3, **options):
    return [exe.run(feed=FEED, fetch_list=[loss], **options)[0].item() for _ in range(count)]


OPTIMIZERS = {
    **{
        name: lambda params, name=name: getattr(optimizer, name)(0.05, parameters=params)
        for name in ["SGD", "Adam", "AdamW", "Adamax", "Adagrad", "Adadelta", "RMSProp", "Lamb", "NAdam", "RAdam"]
    },
    "Rprop": lambda params: optimizer.Rprop(0.05, parameters=params),
    "ASGD": lambda params: optimizer.ASGD(0.05, 2, params),
    "decay": lambda params: optimizer.Momentum(0.05, 0.8, params, True, 0.1),
    "clip": lambda params: optimizer.SGD(0.1, params, grad_clip=nn.ClipGradByGlobalNorm(0.1)),
    "schedule": lambda params: optimizer.Adam(optimizer.lr.StepDecay(0.1, 1, 0.5), parameters=params),
    "LookAhead": lambda params: sampan.incubate.LookAhead(optimizer.Adam(0.1, parameters=params), k=2),
}


@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_training_is_as_in_eager_mode(exe, kind):
    def train(opt, step):
        for _ in range(4):
            yield step()
            getattr(opt._learning_rate, "step", int)()

    def eager_step():
        (loss := loss_of(net, sampan.to_tensor(X))).backward()
        eager.step()
        eager.clear_grad()
        return loss.item()

    loss = loss_of(network(), static.data("x", [None, 3]))
    (opt := OPTIMIZERS[kind](None)).minimize(loss)
    sampan.seed(3)
    exe.run(static.default_startup_program())
    ours = list(train(opt, lambda: losses(exe, loss, 1)[0]))
    state = static.default_main_program().state_dict("param")
    sampan.disable_static()
    sampan.seed(3)
    eager = OPTIMIZERS[kind]((net := network()).parameters())
    np.testing.assert_allclose(ours, list(train(eager, eager_step)), rtol=1e-5)
    for value, param in zip(state.values(), net.parameters(), strict=True):
        np.testing.assert_allclose(np.array(value), param.numpy(), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("change", [lambda layer: layer, nn.utils.weight_norm, nn.utils.spectral_norm])
def test_what_a_layer_does_to_its_first_values_is_done_once(exe, change):
    def make():
        table, linear = nn.Embedding(3, 3, padding_idx=1), change(nn.Linear(3, 1))
        nn.initializer.Normal()(linear.bias)
        return (lambda x: linear(x @ table.weight)), [*table.parameters(), *linear.parameters()]

    loss = loss_of(make()[0], static.data("x", [None, 3]))
    optimizer.SGD(0.01).minimize(loss)
    sampan.seed(3)
    exe.run(static.default_startup_program())
    ours = losses(exe, loss)
    sampan.disable_static()
    sampan.seed(3)
    net, params = make()
    for value in ours:
        (loss := loss_of(net, sampan.to_tensor(X))).backward()
        (eager := optimizer.SGD(0.01, params)).step()
        eager.clear_grad()
        assert value == pytest.approx(loss.item(), rel=1e-5)


def test_each_scope_trains_alone_and_startup_begins_again(exe):
    loss, _ = build()
    scopes = [static.Scope(), static.Scope()]

    def start(scope):
        sampan.seed(1)
        exe.run(static.default_startup_program(), scope=scope)

    for scope in scopes:
        start(scope)
    first = losses(exe, loss, 2, scope=scopes[0])
    second = losses(exe, loss, 4, scope=scopes[1])
    assert first + losses(exe, loss, 2, scope=scopes[0]) == second and second[-1] < second[0]
    start(scopes[1])
    assert losses(exe, loss, 4, scope=scopes[1]) == second


@pytest.mark.parametrize("early", [True, False])
def test_a_clone_for_tests_neither_trains_nor_drops_out(exe, early):
    net, main = nn.Sequential(network(), nn.Dropout()), static.default_main_program()
    loss = loss_of(net, static.data("x", [None, 3]))
    before = main.clone(for_test=True)
    optimizer.Adam(0.1).minimize(loss)
    test = before if early else main.clone(for_test=True)
    exe.run(static.default_startup_program())
    losses(exe, loss, program=main.clone())
    results = losses(exe, loss.name, program=test)
    assert not test.state_dict("opt")
    sampan.disable_static()
    net.eval()
    assert results == pytest.approx([loss_of(net, sampan.to_tensor(X)).item()] * 3, rel=1e-5)


def test_pruning_keeps_only_the_updates_that_are_fetched(exe):
    a, b = (static.create_parameter([1], "float32", is_bias=True) for _ in range(2))
    of_a, (of_b, _) = (
        optimizer.SGD(1.0).minimize(param * static.data(name, [1])) for param, name in [(a, "x"), (b, "y")]
    )
    exe.run(static.default_startup_program())
    x, y = {"x": [1.0]}, {"y": [1.0]}
    assert exe.run(feed=x, fetch_list=[a, b, of_a]) == [-1, 0]
    assert exe.run(feed=y, fetch_list=[a, b, of_b]) == [-1, -1]
    assert exe.run(fetch_list=[a, b], use_prune=True) == [-1, -1]
    assert exe.run(feed=x | y, fetch_list=[a, b]) == [-2, -2]


def test_the_rate_is_a_variable(exe):
    weights = [static.create_parameter([], "float32", is_bias=True) for _ in range(3)]
    rates = 1.0, optimizer.lr.ExponentialDecay(1.0, 0.5), static.data("rate", [1])
    fixed, scheduled, _ = optimizers = [optimizer.SGD(rate) for rate in rates]
    for each, weight in zip(optimizers, weights, strict=True):
        each.minimize(-weight)
    fetches = [*weights, fixed._global_learning_rate(), scheduled._global_learning_rate()]
    exe.run(static.default_startup_program())
    assert exe.run(feed={"rate": [2.0]}, fetch_list=fetches) == [1, 1, 2, 1, 1]
    fixed.set_lr(3.0)
    rates[1].step()
    assert exe.run(feed={"rate": [4.0]}, fetch_list=fetches) == [4, 1.5, 6, 3, 0.5]


def test_a_clip_leaves_shared_gradients_right(exe):
    a, b = (static.create_parameter([2], "float32", is_bias=True) for _ in range(2))
    optimizer.SGD(1.0, grad_clip=nn.ClipGradByGlobalNorm(1.0)).minimize((a + b).sum())
    exe.run(static.default_startup_program())
    np.testing.assert_allclose([exe.run(fetch_list=[a, b]) for _ in range(2)][1], np.full([2, 2], -1))


def test_append_backward(exe):
    x = static.data("x", [None, 3])
    x.stop_gradient = False
    first, second, _unused = nn.Linear(3, 2), nn.Linear(2, 1), nn.Linear(1, 1)
    hidden = first(x)
    name, loss = hidden.name, second(hidden).sum()

    def names(*arguments):
        return [param.name.removeprefix("linear_") for param, _ in static.append_backward(loss, *arguments)]

    assert names() == ["0.w_0", "0.b_0", "1.w_0", "1.b_0"]
    assert names(["linear_1.b_0", first.weight]) == ["1.b_0", "0.w_0"]
    assert names(None, {hidden, "linear_1.b_0"}) == ["1.w_0"]
    second.weight.trainable = False
    assert names() == ["0.w_0", "0.b_0", "1.b_0"]
    exe.run(static.default_startup_program())
    wanted = [first.weight, second.weight, "x@GRAD", f"{name}@GRAD", "linear_0.w_0@GRAD"]
    w, v, of_x, of_hidden, of_w = exe.run(feed=FEED, fetch_list=wanted)
    np.testing.assert_allclose(of_hidden, np.ones([4, 1]) @ v.T, rtol=1e-5)
    np.testing.assert_allclose(of_x, of_hidden @ w.T, rtol=1e-5)
    np.testing.assert_allclose(of_w, X.T @ of_hidden, rtol=1e-5)


def test_gradients_can_be_differentiated_and_trained_through(exe):
    x, fixed = static.data("x", [None, 3]), static.data("fixed", [1])
    x.stop_gradient = False
    scale = static.create_parameter([], "float32", default_initializer=nn.initializer.Constant(2.0))
    slope, none = static.gradients(x**3 * scale, [x, fixed])
    (curve,) = static.gradients([slope], x, [sampan.full_like(x, 0.5)])
    optimizer.SGD(1.0).minimize(slope.mean())
    exe.run(static.default_startup_program())
    results = exe.run(feed=FEED, fetch_list=[slope, curve.name, scale])
    for result, expected in zip(results, [6 * X**2, 6 * X, 2 - 3 * (X**2).mean()], strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-5)
    assert none is None and static.gradients(fixed * 2, fixed) == [None]


def test_gradients_may_be_changed_before_they_are_applied(exe):
    with static.program_guard(program := static.Program()):
        weight = static.create_parameter([1], "float32", is_bias=True)
        opt = optimizer.SGD(1.0)
        opt.apply_gradients([(param, grad * 10) for param, grad in opt.backward(weight * 2)])
        loss = weight * 3
    optimizer.SGD(1.0).minimize(loss)
    exe.run(static.default_startup_program())
    assert exe.run(program, fetch_list=[weight]) == [-23] and not static.default_main_program().num_ops()


def test_mistakes(exe):
    opt = optimizer.Adam()
    loss, _ = build(lambda: opt)
    for call, error, message in [
        (opt.step, AssertionError, "call minimize"),
        (opt.clear_grad, AssertionError, "call minimize"),
        (opt.state_dict, AssertionError, "static.save"),
        (lambda: opt.minimize(3), TypeError, "expected a variable"),
        (lambda: static.append_backward(loss, ["nothing"]), ValueError, "'nothing'"),
        (lambda: static.append_backward(loss, [3]), TypeError, "variables or names"),
        (lambda: static.append_backward(loss, callbacks=[print]), NotImplementedError, "callbacks"),
        (lambda: static.gradients(loss, loss, [None, None]), ValueError, "1 targets and 2"),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_parameters_from_dynamic_mode_must_be_listed(exe):
    with sampan.base.dygraph.guard():
        net = network()
    loss = loss_of(net, static.data("x", [None, 3]))
    with pytest.raises(ValueError, match="made outside static mode"):
        optimizer.SGD().minimize(loss)
    optimizer.Adam(0.1, parameters=net.parameters()).minimize(loss)
    exe.run(static.default_startup_program())
    first, _, last = losses(exe, loss)
    assert last < first


def test_model(exe, tmp_path):
    def fitted(list_parameters):
        sampan.seed(2)
        model = sampan.Model(network(), static.InputSpec([None, 3]), static.InputSpec([None, 1]))
        model.prepare(optimizer.Adam(0.1, parameters=model.parameters() if list_parameters else None), nn.MSELoss())
        model.fit([(X, X[:, :1])], epochs=3, verbose=0)
        model.save(tmp_path / "model")
        model.load(tmp_path / "model")
        return model.predict_batch([X])[0]

    ours = fitted(False)
    sampan.disable_static()
    np.testing.assert_array_equal(ours, fitted(True))


def test_a_clone_with_a_mapping_finds_its_variables_and_can_be_made_for_tests(exe):
    dropped, mapping = nn.functional.dropout(static.data("x", [None, 3])), sampan.pir.IrMapping()
    clone = static.default_main_program().clone(mapping)
    clone.set_is_test_attr()
    later = dropped * 2
    assert (mapping.has(dropped), mapping.has(later)) == (True, False)
    assert (exe.run(clone, {"x": X}, [mapping.look_up(dropped)])[0] == X).all()
