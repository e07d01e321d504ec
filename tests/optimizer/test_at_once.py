"""A step of a whole group at once, and of only the rows that were looked up, has the bits of the plain one."""

import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sampan
from sampan import _C, nn, optimizer
from sampan.nn import functional as F
from sampan.regularizer import L1Decay, L2Decay

SHAPES = [(), (0, 3), (7,), (33, 65), (300, 301)]
OPTIMIZERS = {
    "SGD": lambda **kw: optimizer.SGD(0.1, **kw),
    "Momentum": lambda **kw: optimizer.Momentum(0.1, use_nesterov=True, rescale_grad=0.3, weight_decay=0.1, **kw),
    "Adam": lambda **kw: optimizer.Adam(0.1, amsgrad=True, weight_decay=0.1, **kw),
    "AdamW": lambda **kw: optimizer.AdamW(0.1, **kw),
    "AdamW by parameter": lambda **kw: optimizer.AdamW(
        0.1, lr_ratio=lambda param: 1 / (1 + param.ndim), apply_decay_param_fun=lambda name: name != "2", **kw
    ),
}
CLIPS = [None, nn.ClipGradByGlobalNorm(0.5), nn.ClipGradByGlobalNorm(1e9), nn.ClipGradByValue(0.5)]


@pytest.fixture
def both_ways(monkeypatch):
    """Runs a program as it is and parameter by parameter, compares them, and tells which steps were taken at once."""

    def run(program):
        step, taken = _C.step, []
        monkeypatch.setattr(_C, "step", lambda *args: taken.append(step(*args)) or taken[-1])
        found = program()
        monkeypatch.setattr(_C, "step", lambda *args: False)
        for a, b in zip(found, program(), strict=True):
            assert_array_equal(a, b)
        return taken

    return run


def parameters(dtypes=("float32", "float64")):
    rng = np.random.default_rng(0)
    data = [sampan.to_tensor(rng.standard_normal(shape)).astype(dtype) for dtype in dtypes for shape in SHAPES]
    return [nn.Parameter(x, name=str(i)) for i, x in enumerate(data)]


def train(params, opt):
    seen = []
    for _ in range(3):
        sum(sampan.sin(param).sum().astype("float64") for param in params).backward()
        opt.step()
        seen += [x.numpy() for param in params for x in (param, param.grad) if x is not None]
        opt.clear_grad()
    return seen + [x.numpy() for x in opt.state_dict().values()]


@pytest.mark.parametrize("clip", CLIPS, ids=str)
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_a_group_steps_at_once(both_ways, name, clip):
    def program():
        params = parameters()
        params[0].stop_gradient = True
        params[2].need_clip = False
        params[3].optimize_attr = {"learning_rate": 0.3}
        params[4].regularizer = L2Decay(0.2)
        return train(params, OPTIMIZERS[name](parameters=params, grad_clip=clip))

    assert both_ways(program) == [False, True, True]


@pytest.mark.parametrize(
    "change",
    [
        lambda params: params.append(params[4]),
        lambda params: params.append(nn.Parameter(params[4])),
        lambda params: params.append(nn.Parameter(sampan.ones([4, 6])[:, ::2])),
        lambda params: params.extend(parameters(["float16"])),
        lambda params: setattr(params[2], "regularizer", L1Decay(0.1)),
    ],
    ids=["repeated", "aliased", "strided", "half", "L1"],
)
def test_an_unusual_group_is_declined_before_any_effect(both_ways, change):
    def program():
        params = parameters(["float32"])
        change(params)
        return train(params, optimizer.SGD(0.1, params, grad_clip=CLIPS[1]))

    assert not any(both_ways(program))


def test_a_step_outdates_packed_weights():
    layer, x = nn.Linear(128, 128), sampan.ones([2, 128])
    sgd = optimizer.SGD(1.0, layer.parameters())
    for _ in range(3):
        (layer(x) + layer(x) + layer(x)).sum().backward()
        sgd.step()
        sgd.clear_grad()
        np.testing.assert_allclose(layer(x)[0], layer.weight.sum(0) + layer.bias, rtol=1e-5)


def look_up(table, ids):
    return sampan.sin(F.embedding(ids, table, padding_idx=5)).sum()


LOSSES = {
    "once": look_up,
    "indexed": lambda table, ids: sampan.sin(table[ids]).sum(),
    "twice": lambda table, ids: look_up(table, ids) + look_up(table, ids // 2),
    "tied": lambda table, ids: sampan.sin(F.embedding(ids, table) @ table.T).sum(),
    "tied first": lambda table, ids: (table[:2] @ table.T).sum() + look_up(table, ids),
}


def train_table(loss, shape, make, edit=lambda grad: None, dtype="float32"):
    rng = np.random.default_rng(0)
    table = nn.Parameter(sampan.to_tensor(rng.standard_normal(shape), dtype))
    opt, seen = make(parameters=[table], grad_clip=CLIPS[1]), []
    for _ in range(4):
        loss(table, sampan.to_tensor([5, shape[0] - 1, *rng.integers(0, shape[0], 6)])).backward()
        edit(table.grad)
        opt.step()
        seen += [table.numpy(), table.grad.numpy()]
        opt.clear_grad()
    return seen


def forget_rows(grad):
    grad.scale_(1.0)


@pytest.mark.parametrize("as_graph", [False, True])
@pytest.mark.parametrize("shape", [(1001, 13), (9000, 1), (7, 4099)])
@pytest.mark.parametrize("name", LOSSES)
def test_only_the_rows_looked_up_are_visited(name, shape, as_graph):
    loss = sampan.jit.to_static(LOSSES[name], full_graph=True) if as_graph else LOSSES[name]
    noted = []
    found = train_table(loss, shape, OPTIMIZERS["SGD"], lambda grad: noted.append(_C.has_footprint(grad)))
    assert all(noted) or name != "once"
    for a, b in zip(found, train_table(loss, shape, OPTIMIZERS["SGD"], forget_rows), strict=True):
        assert_array_equal(a, b)


@pytest.mark.parametrize(
    ("make", "edit"),
    [
        (OPTIMIZERS["Adam"], lambda grad: None),
        (lambda **kw: optimizer.SGD(0.1, weight_decay=0.1, **kw), lambda grad: None),
        (lambda **kw: optimizer.SGD(math.inf, **kw), lambda grad: None),
        (OPTIMIZERS["SGD"], lambda grad: grad[500].fill_(2)),
        (OPTIMIZERS["SGD"], lambda grad: grad.__setitem__(sampan.to_tensor([500]), math.nan)),
        (OPTIMIZERS["SGD"], lambda grad: grad.__setitem__((slice(None), sampan.to_tensor([2])), 1.0)),
        (OPTIMIZERS["SGD"], lambda grad: grad.flatten().__setitem__(sampan.to_tensor([7000]), 1.0)),
        (OPTIMIZERS["SGD"], lambda grad: grad[500:].__setitem__(sampan.to_tensor([2]), 1.0)),
        (OPTIMIZERS["SGD"], lambda grad: grad.set_value(np.ones(grad.shape))),
    ],
)
def test_rows_that_were_not_looked_up_change_when_they_should(make, edit):
    found = train_table(look_up, (1001, 13), make, edit, "float64")
    plain = train_table(look_up, (1001, 13), make, lambda grad: (edit(grad), forget_rows(grad)), "float64")
    for a, b in zip(found, plain, strict=True):
        assert_array_equal(a, b)


def test_recycled_zeros_are_zeros_and_go_with_the_cache():
    table = nn.Parameter(sampan.ones([1001, 13]))
    sgd = optimizer.SGD(0.1, [table])
    _C.empty_cache()
    before = _C.memory_usage()[0]
    for use in (lambda: sampan.zeros([13, 1001]).numpy().any(), _C.empty_cache):
        look_up(table, sampan.to_tensor([0, 77, 1000])).backward()
        sgd.step()
        sgd.clear_grad()
        assert not use()
        assert _C.memory_usage()[0] == before
    assert not table.grad.numpy().any()
