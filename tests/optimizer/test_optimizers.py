import copy

import numpy as np
import pytest

import sampan
from sampan import nn, optimizer

OPTIMIZERS = ["SGD", "Momentum", "Adam", "AdamW"]
SHAPES = [(3, 7), (7,), (1,), (2, 2)]


def parameters(paddle, dtype="float32", **attr):
    """Four parameters, the second with `attr`."""
    random = np.random.default_rng(0)
    params = []
    for i, shape in enumerate(SHAPES):
        options = paddle.ParamAttr(**attr) if i == 1 else None
        params.append(paddle.create_parameter(list(shape), dtype, attr=options))
        params[-1].set_value(np.asarray(random.standard_normal(shape), dtype))
    return params


def train(opt, params, steps=4):
    """The last parameter gets no gradient. Returns the gradients as they are after each step."""
    seen = []
    for i in range(steps):
        sum(((param - 1) ** 2).sum() * (3.0 - i % 3) for param in params[:-1] if not param.stop_gradient).backward()
        opt.step()
        seen.append([param.grad.clone() for param in params if param.grad is not None])
        opt.clear_grad()
    return seen


def agrees(oracle, kind, options, attr=lambda paddle: {}, dtype="float32", groups=None):
    def program(paddle):
        with paddle.utils.unique_name.guard():
            params = parameters(paddle, dtype, **attr(paddle))
            given = [{"params": params[:2], **groups(paddle)}, {"params": params[2:]}] if groups else params
            opt = getattr(paddle.optimizer, kind)(0.05, parameters=given, **options(paddle))
            return train(opt, params), params, opt.state_dict()

    oracle.agrees(program, rtol=2e-5, atol=2e-6)


COMMON = {
    "plain": lambda paddle: {},
    "decay": lambda paddle: {"weight_decay": 0.3},
    "global norm": lambda paddle: {"grad_clip": paddle.nn.ClipGradByGlobalNorm(2.0), "weight_decay": 0.3},
    "loose global norm": lambda paddle: {"grad_clip": paddle.nn.ClipGradByGlobalNorm(1e4)},
    "norm": lambda paddle: {"grad_clip": paddle.nn.ClipGradByNorm(9.0), "weight_decay": 1},
    "value": lambda paddle: {"grad_clip": paddle.nn.ClipGradByValue(2.0, -1.0), "name": "mine"},
}
ATTRS = {
    "none": lambda paddle: {},
    "rate, L2": lambda paddle: {"learning_rate": 0.5, "regularizer": paddle.regularizer.L2Decay(2.0)},
    "unclipped": lambda paddle: {"need_clip": False},
    "L1": lambda paddle: {"regularizer": paddle.regularizer.L1Decay(0.7)},
    "frozen": lambda paddle: {"trainable": False},
}


@pytest.mark.parametrize("attr", ATTRS)
@pytest.mark.parametrize("options", COMMON)
@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_common_options_match_paddle(oracle, kind, options, attr):
    agrees(oracle, kind, COMMON[options], ATTRS[attr])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("SGD", lambda paddle: {"weight_decay": paddle.regularizer.L1Decay(0.5), "multi_precision": True}),
        ("Momentum", lambda paddle: {"momentum": 0.5, "use_nesterov": True, "weight_decay": 0.1}),
        ("Momentum", lambda paddle: {"weight_decay": paddle.regularizer.L1Decay(0.5)}),
        ("Adam", lambda paddle: {"beta1": 0.5, "beta2": 0.6, "epsilon": 0.1, "amsgrad": True}),
        ("Adam", lambda paddle: {"weight_decay": paddle.regularizer.L2Decay(0.5), "lazy_mode": True}),
        ("AdamW", lambda paddle: {"beta2": 0.6, "amsgrad": True, "weight_decay": 0.5}),
        ("AdamW", lambda paddle: {"weight_decay": 0.5, "apply_decay_param_fun": lambda name: "_1." in name}),
    ],
)
def test_own_options_match_paddle(oracle, kind, options, dtype):
    agrees(oracle, kind, options, dtype=dtype)


@pytest.mark.parametrize(
    ("kind", "groups"),
    [
        *[(kind, lambda paddle: {}) for kind in OPTIMIZERS],
        *[(kind, lambda paddle: {"learning_rate": 0.1, "weight_decay": 0.0}) for kind in OPTIMIZERS],
        *[(kind, lambda paddle: {"weight_decay": None}) for kind in OPTIMIZERS[:3]],
        ("SGD", lambda paddle: {"grad_clip": paddle.nn.ClipGradByValue(1.0)}),
        ("SGD", lambda paddle: {"grad_clip": None}),
        ("Momentum", lambda paddle: {"momentum": 0.1, "use_nesterov": True}),
        ("Adam", lambda paddle: {"beta1": 0.5, "beta2": 0.7, "epsilon": 0.1}),
        ("AdamW", lambda paddle: {"beta1": 0.5, "epsilon": 0.1}),
    ],
)
def test_groups_match_paddle(oracle, kind, groups):
    agrees(oracle, kind, COMMON["global norm"], ATTRS["rate, L2"], groups=groups)


def test_learning_rates_and_minimize_match_paddle(oracle):
    def program(paddle):
        x = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
        opt = paddle.optimizer.SGD(0.1, iter([x]))
        loss = (x * x).sum()
        results = [opt.minimize(loss)]
        loss.backward()
        opt.set_lr(1)
        results += [opt.get_lr(), [(param is x, grad.clone()) for param, grad in opt.minimize(loss)[1]], x.clone()]
        scheduler = paddle.optimizer.lr.StepDecay(0.5, 1)
        opt.set_lr_scheduler(scheduler)
        scheduler.step()
        opt.step()
        opt.zero_grad()
        return results, x, x.grad, opt.get_lr(), opt.state_dict()

    oracle.agrees(program)


@pytest.mark.parametrize("grouped", [False, True])
def test_subclasses_match_paddle(oracle, grouped):
    def program(paddle):
        class SignOfSum(paddle.optimizer.Optimizer):
            def __init__(self, *args, **kwargs):
                super().__init__(*args, **kwargs)
                self.type = "sign_of_sum"

            def _create_accumulators(self, block, parameters):
                for param in parameters["params"] if isinstance(parameters, dict) else parameters:
                    if param.name not in self._already_create_accumulator:
                        self._add_accumulator("total", param, fill_value=0.5)
                        self._already_create_accumulator.add(param.name)

            def _append_optimize_op(self, block, pair):
                param, grad = pair["params"] if isinstance(pair, dict) else pair
                total = self._get_accumulator("total", param).add_(grad)
                param.set_value(param - self._create_param_lr((param, grad)) * total.sign())

        class Shrinking(paddle.optimizer.AdamW):
            def _append_optimize_op(self, block, pair):
                super()._append_optimize_op(block, pair)
                param = (pair["params"] if isinstance(pair, dict) else pair)[0]
                with block.program._optimized_guard([param, param.grad]):
                    self._params_name.add(param.name)
                    param.set_value(param * 0.5)

        results = []
        for kind in (SignOfSum, Shrinking):
            with paddle.utils.unique_name.guard():
                params = parameters(paddle, learning_rate=2.0)
                given = [{"params": params, "learning_rate": 0.5}] if grouped else params
                opt = kind(0.1, parameters=given, weight_decay=0.1, grad_clip=paddle.nn.ClipGradByGlobalNorm(2.0))
                results.append([train(opt, params), params, opt.state_dict()])
        return results

    oracle.agrees(program, rtol=2e-5)


def trained(kind, rate=0.05, **options):
    params = parameters(sampan)
    train(getattr(optimizer, kind)(rate, parameters=params, **options), params)
    return np.concatenate([param.numpy().ravel() for param in params])


@pytest.mark.parametrize(
    ("kind", "options", "equivalent"),
    [
        ("Momentum", {"rescale_grad": 0.5, "weight_decay": 0.1}, {"rate": 0.025, "weight_decay": 0.2}),
        ("AdamW", {"lr_ratio": lambda param: 0.5, "weight_decay": 0.5}, {"rate": 0.025, "weight_decay": 0.5}),
        ("AdamW", {"weight_decay": sampan.to_tensor(0.5)}, {"weight_decay": 0.5}),
        (
            "Adam",
            {"beta1": sampan.to_tensor([0.5]), "epsilon": sampan.to_tensor(0.25)},
            {"beta1": 0.5, "epsilon": 0.25},
        ),
    ],
)
def test_options_that_paddle_lacks_or_gets_wrong_on_the_cpu(kind, options, equivalent):
    np.testing.assert_allclose(trained(kind, **options), trained(kind, **equivalent), rtol=1e-5, atol=1e-6)


def constant_gradient(kind, dtype, steps, **options):
    x = sampan.ones([3], dtype)
    x.stop_gradient, x.name = False, "x"
    opt = getattr(optimizer, kind)(1e-5, parameters=[x], **options)
    x.sum().backward()
    for _ in range(steps):
        opt.step()
    return x, opt


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("kind", OPTIMIZERS)
def test_master_weights_keep_steps_too_small_for_a_half(kind, dtype):
    wide, _ = constant_gradient(kind, "float32", 300)
    x, opt = constant_gradient(kind, dtype, 300, multi_precision=True)
    state = opt.state_dict()
    assert state["master_weights"]["x"].tolist() == wide.tolist()
    assert x.tolist() == wide.astype(dtype).tolist() != [1, 1, 1]
    assert all(key.startswith("x_fp32_master_0_") for key in state.keys() - {"master_weights"})
    assert constant_gradient(kind, dtype, 300)[0].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("kind", "options", "key", "dtype"),
    [
        ("Momentum", {}, "x_velocity_0", "float16"),
        ("Momentum", {"multi_precision": True}, "x_fp32_master_0_velocity_0", "float32"),
        ("Adam", {}, "x_moment1_0", "float32"),
        ("AdamW", {"multi_precision": True, "use_lowprecision_moment": True}, "x_fp32_master_0_moment1_0", "float16"),
    ],
)
def test_the_state_of_halves(kind, options, key, dtype):
    tensor = constant_gradient(kind, "float16", 2, **options)[1].state_dict()[key]
    assert tensor.dtype == getattr(sampan, dtype)
    np.testing.assert_allclose(tensor.numpy(), 1.9 if kind == "Momentum" else 0.19, rtol=1e-3)


def test_minimize_leaves_out_what_it_is_told_to():
    a, b, c = params = [sampan.to_tensor(1.0, stop_gradient=False) for _ in range(3)]
    loss = a + b + c
    loss.backward()
    optimizer.SGD(1.0, params).minimize(loss, parameters=[a, b], no_grad_set={b})
    assert [param.item() for param in params] == [0, 1, 1]


def test_a_deep_copy_trains_apart_from_the_original():
    params = parameters(sampan)
    opt = optimizer.Adam(0.1, parameters=params)
    train(opt, params)
    twin, twin_params = copy.deepcopy((opt, params))
    train(opt, params)
    train(twin, twin_params)
    assert [param.tolist() for param in twin_params] == [param.tolist() for param in params]


@pytest.mark.parametrize("shape", [(0, 3), ()])
def test_empty_and_0d_parameters_are_ordinary(shape):
    x = sampan.to_tensor(np.zeros(shape), stop_gradient=False)
    opt = optimizer.Adam(0.5, parameters=[x], grad_clip=nn.ClipGradByGlobalNorm(0.25))
    x.sum().backward()
    opt.step()
    for tensor, value in ((x, -0.5), (x.grad, 0.25), (opt.state_dict()[f"{x.name}_moment1_0"], 0.025)):
        np.testing.assert_allclose(tensor.numpy(), np.full(shape, value), strict=True)


X = sampan.to_tensor([1.0], stop_gradient=False)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: optimizer.SGD(0.1), AttributeError, "needs `parameters`"),
        (lambda: optimizer.SGD(0.1, X), TypeError, "list of tensors"),
        (lambda: optimizer.SGD(0.1, {"x": X}), TypeError, "list of tensors"),
        (lambda: optimizer.SGD(0.1, [("x", X)]), TypeError, "one is tuple"),
        (lambda: optimizer.SGD(0.1, []), ValueError, "empty"),
        (lambda: optimizer.SGD(1, [X]), TypeError, "not int 1"),
        (lambda: optimizer.SGD(None, [X]), ValueError, "learning_rate"),
        (lambda: optimizer.SGD(0.1, [X], "l2"), TypeError, "weight_decay"),
        (lambda: optimizer.SGD(0.1, [X], grad_clip=1.0), TypeError, "grad_clip"),
        (lambda: optimizer.SGD(0.1, [{"params": {X}}]), TypeError, "not in a set"),
        (lambda: optimizer.SGD(0.1, [{"params": X}, {"params": [X]}]), ValueError, "more than one group"),
        (lambda: optimizer.SGD(0.1, [X]).set_lr("1"), TypeError, "set_lr"),
        (lambda: optimizer.SGD(0.1, [X]).set_lr_scheduler(0.1), TypeError, "LRScheduler"),
        (lambda: optimizer.SGD(optimizer.lr.StepDecay(1, 1), [X]).set_lr(0.1), RuntimeError, "StepDecay"),
        (lambda: optimizer.Momentum(0.1, None, [X]), ValueError, "momentum is None"),
        (lambda: optimizer.Adam(beta1=1.0, parameters=[X]), ValueError, "beta1 is 1.0"),
        (lambda: optimizer.AdamW(epsilon=-1.0, parameters=[X]), ValueError, "epsilon is -1.0"),
        (lambda: optimizer.AdamW(parameters=[X], weight_decay=None), TypeError, "weight_decay"),
        (lambda: optimizer.Optimizer(0.1, [X]).apply_gradients([(X, X)]), NotImplementedError, "must define"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("lazy", [False, True])
def test_adam_on_a_sparse_embedding(lazy, oracle):
    def program(paddle):
        table = paddle.nn.Embedding(5, 2, sparse=True)
        adam = paddle.optimizer.Adam(0.1, parameters=table.parameters(), lazy_mode=lazy)
        for row in range(3):
            table(paddle.to_tensor([row, 3])).square().sum().backward()
            adam.step()
            adam.clear_grad()
        return table.weight

    oracle.agrees(program)
