"""The optimizers that have no kernel of their own."""

import io

import numpy as np
import pytest

import sampan
from optimizer.test_optimizers import ATTRS, COMMON, constant_gradient
from sampan import optimizer
from sampan.incubate.optimizer import LookAhead, ModelAverage

OPTIONS = {
    "Adagrad": {"epsilon": 0.125, "initial_accumulator_value": 2.0},
    "RMSProp": {"rho": 0.5, "epsilon": 0.125, "momentum": 0.75, "centered": True},
    "Adadelta": {"epsilon": 0.125, "rho": 0.5},
    "Adamax": {"beta1": 0.5, "beta2": 0.75, "epsilon": 0.125},
    "Lamb": {"lamb_weight_decay": 0.25, "beta1": 0.5, "beta2": 0.75, "epsilon": 0.125},
    "ASGD": {"batch_num": 3},
    "NAdam": {"beta1": 0.5, "beta2": 0.75, "epsilon": 0.125, "momentum_decay": 0.5},
    "RAdam": {"beta1": 0.5, "beta2": 0.875, "epsilon": 0.125},
    "Rprop": {"learning_rate_range": (0.04, 0.4), "etas": (0.25, 2.0)},
}
DECAYING = [kind for kind in OPTIONS if kind not in ("Lamb", "Rprop")]
GROUPED = [kind for kind in OPTIONS if kind not in ("ASGD", "Rprop")]


def parameters(paddle, dtype="float32", **attr):
    """Three parameters, the second with `attr`."""
    with paddle.utils.unique_name.guard():
        attrs = [None, paddle.ParamAttr(**attr), None]
        params = [paddle.create_parameter([2, 3], dtype, attr=attr) for attr in attrs]
    for i, param in enumerate(params):
        param.set_value(np.random.default_rng(i).standard_normal((2, 3)).astype(dtype))
    return params


def train(opt, params, steps=4):
    for i in range(steps):
        sum(((param - 1) ** 2).sum() * (3.0 - i % 3) for param in params if not param.stop_gradient).backward()
        opt.step()
        opt.clear_grad()
    return params, opt.state_dict()


def agrees(oracle, kind, options, attr=ATTRS["none"], dtype="float32", steps=4, group=None):
    def program(paddle):
        params = parameters(paddle, dtype, **attr(paddle))
        given = params if group is None else [{"params": params[:2], **group}, {"params": params[2:]}]
        with paddle.utils.unique_name.guard():
            return train(getattr(paddle.optimizer, kind)(0.05, parameters=given, **options(paddle)), params, steps)

    # Paddle rounds beta2 to float32, which moves 1 - beta2 by 1.3e-5 of itself.
    oracle.agrees(program, rtol=3e-5, atol=5e-6)


@pytest.mark.parametrize("attr", ATTRS)
@pytest.mark.parametrize("kind", OPTIONS)
def test_defaults_match_paddle(oracle, kind, attr):
    agrees(oracle, kind, COMMON["plain"], ATTRS[attr])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", OPTIONS)
def test_own_options_match_paddle(oracle, kind, dtype):
    agrees(oracle, kind, lambda paddle: OPTIONS[kind], dtype=dtype, steps=12)


@pytest.mark.parametrize(
    ("kind", "options"), [*((kind, "global norm") for kind in DECAYING), *((kind, "value") for kind in OPTIONS)]
)
def test_clipping_and_decay_match_paddle(oracle, kind, options):
    agrees(oracle, kind, COMMON[options], ATTRS["unclipped"])


@pytest.mark.parametrize("kind", OPTIONS)
def test_groups_match_paddle(oracle, kind):
    own = OPTIONS[kind] if kind in GROUPED else {}
    agrees(oracle, kind, COMMON["plain"], group={"learning_rate": 0.5, "weight_decay": 0.25, **own})


@pytest.mark.parametrize("always", [False, True])
def test_what_lamb_does_not_decay(oracle, always):
    options = {"exclude_from_weight_decay_fn": lambda param: "_1." in param.name, "always_adapt": always}
    agrees(oracle, "Lamb", lambda paddle: options)


def saved(paddle, value):
    file = io.BytesIO()
    paddle.save(value, file)
    return file.getvalue()


@pytest.mark.parametrize("kind", OPTIONS)
def test_checkpoints_go_both_ways(oracle, kind):
    def run(paddle, checkpoint=None):
        params = parameters(paddle)
        with paddle.utils.unique_name.guard():
            opt = getattr(paddle.optimizer, kind)(0.05, parameters=params, **OPTIONS[kind])
            if checkpoint is not None:
                opt.set_state_dict(paddle.load(io.BytesIO(checkpoint)))
            state = train(opt, params, 5)[1]
        return np.stack([param.numpy() for param in params]), saved(paddle, state)

    afresh, ours = run(sampan)
    theirs = oracle.run(run)[1]
    resumed = run(sampan, ours)[0]
    assert abs(resumed - afresh).max() > 1e-3
    np.testing.assert_allclose(run(sampan, theirs)[0], resumed, atol=1e-5)
    np.testing.assert_allclose(oracle.run(lambda paddle: run(paddle, ours))[0], resumed, atol=1e-5)


@pytest.mark.parametrize("kind", ["Lamb", "ASGD", "Rprop"])
def test_master_weights(kind):
    wide, _ = constant_gradient(kind, "float32", 30)
    x, opt = constant_gradient(kind, "bfloat16", 30, multi_precision=True)
    assert opt._master_weights["x"].tolist() == wide.tolist() != [1, 1, 1]
    assert x.tolist() == wide.astype("bfloat16").tolist()


@pytest.mark.parametrize("shape", [(0, 3), ()])
@pytest.mark.parametrize("kind", OPTIONS)
def test_empty_and_0d_parameters_are_ordinary(kind, shape):
    x, vector = (sampan.to_tensor(np.ones(each), stop_gradient=False) for each in (shape, 1))
    train(getattr(optimizer, kind)(0.05, parameters=[x, vector]), [x, vector])
    np.testing.assert_allclose(x.numpy(), np.full(shape, vector.item()), strict=True)
    assert x.inplace_version == 0


def test_private_members_match_paddle(oracle):
    def program(paddle):
        params = parameters(paddle)
        opt = paddle.optimizer.momentum.Momentum(0.5, parameters=params)
        opt._apply_optimize(None, None, [(param, paddle.ones_like(param)) for param in params])
        velocities = dict(opt._accumulators[opt._velocity_acc_str])
        return params, velocities, opt._global_learning_rate(), opt._dtype, opt._master_weights

    oracle.agrees(program)


@pytest.mark.parametrize("minimize", [False, True])
def test_look_ahead_matches_paddle(oracle, minimize):
    def program(paddle):
        params = parameters(paddle)
        opt = paddle.incubate.optimizer.LookAhead(paddle.optimizer.Adam(0.1, parameters=params), 0.25, 3)
        if minimize:
            opt.step = lambda: opt.minimize(params[0].sum())
        with paddle.utils.unique_name.guard():
            return train(opt, params, 7)

    oracle.agrees(program)


def test_model_average_matches_paddle(oracle):
    def program(paddle):
        params, seen = parameters(paddle), []
        opt = paddle.optimizer.SGD(0.05, parameters=params)
        average = paddle.incubate.optimizer.ModelAverage(0.5, params, 2, 4)
        for i in range(14):
            with paddle.utils.unique_name.guard():
                train(opt, params, 1)
                average.step()
            with average.apply(need_restore=i % 2 == 0):
                seen.append(params[0].clone())
            if i % 2:
                average.restore()
        return seen, params, average.state_dict()

    oracle.agrees(program)


X = [sampan.to_tensor([1.0], stop_gradient=False)]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: optimizer.RMSProp(0.1, rho=-1, parameters=X), ValueError, "RMSProp: rho"),
        (lambda: optimizer.Adadelta(epsilon=None, parameters=X), ValueError, "epsilon .* is None"),
        (lambda: optimizer.Adamax(beta2=1.0, parameters=X), ValueError, r"beta2 must be in \[0, 1\)"),
        (lambda: optimizer.NAdam(-1.0, parameters=X), ValueError, "learning_rate"),
        (lambda: optimizer.ASGD(batch_num=0, parameters=X), ValueError, "batch_num"),
        (lambda: optimizer.Rprop(100.0, parameters=X), ValueError, "hold the rate"),
        (lambda: optimizer.Rprop(etas=(1, 2), parameters=X), ValueError, "etas"),
        (lambda: LookAhead(optimizer.SGD(parameters=X), k=0), AssertionError, "positive integer"),
        (lambda: ModelAverage(0.1, X, 5, 4), ValueError, "from 5 to 4"),
    ],
)
def test_bad_arguments_are_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
