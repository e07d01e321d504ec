import io

import numpy as np
import pytest

import sampan
from sampan import nn

LOSSES = {
    "valley": lambda x, y: ((1 - x) ** 2 + 100 * (y - x**2) ** 2).sum(),
    "quartic": lambda x, y: (x**4 + (x - y) ** 2).sum(),
    "waves": lambda x, y: ((x * 3).sin() + (y * x).cos() + (x**2 + y**2) / 10).sum(),
    "shallow": lambda x, y: ((x - 50) ** 2 + y**2).sum() / 1000,
    "barrier": lambda x, y: (x**2 + 40 * y - y.log()).sum(),
}


def problem(paddle, loss, dtype="float64", **options):
    """Return the parameters, of which the last is unused, their optimizer, and a function that steps."""
    starts = [-1.2, 0.5], [1.0, 0.75], [3.0]
    params = [paddle.create_parameter([len(start)], dtype) for start in starts]
    for param, start in zip(params, starts, strict=True):
        param.set_value(np.array(start, dtype))
    opt = paddle.optimizer.LBFGS(parameters=params, **options)

    def closure():
        opt.clear_grad()
        result = LOSSES[loss](*params[:2])
        result.backward()
        return result

    return params, opt, lambda: opt.step(closure)


@pytest.mark.parametrize("loss", ["valley", "quartic", "waves", "shallow"])
@pytest.mark.parametrize(
    "options",
    [
        {"learning_rate": 0.25, "max_iter": 4},
        {"learning_rate": 0.5, "max_iter": 1, "history_size": 1},
        {"line_search_fn": "strong_wolfe", "max_iter": 4},
        {"line_search_fn": "strong_wolfe", "max_iter": 1},
        {"line_search_fn": "strong_wolfe", "learning_rate": 8, "max_iter": 3, "max_eval": 30, "history_size": 2},
        {"line_search_fn": "strong_wolfe", "tolerance_grad": 0.5, "tolerance_change": 0.01},
    ],
    ids=str,
)
def test_steps_match_paddle(oracle, loss, options):
    def program(paddle):
        params, opt, step = problem(paddle, loss, **options)
        return [step() for _ in range(3)], params, [opt.state_dict()["state"][key] for key in ("func_evals", "n_iter")]

    oracle.agrees(program)


@pytest.mark.parametrize(
    ("loss", "dtype", "minimum"),
    [("valley", "float32", [1, 1]), ("valley", "float64", [1, 1]), ("barrier", "float64", [0, 0.025])],
)
def test_it_finds_the_minimum_even_past_nan(loss, dtype, minimum):
    params, _, step = problem(sampan, loss, dtype, line_search_fn="strong_wolfe", max_iter=200)
    step()
    np.testing.assert_allclose([x.numpy() for x in params[:2]], np.transpose([minimum] * 2), atol=1e-4)


def test_it_resumes_from_its_own_and_from_paddles_checkpoint(oracle):
    def begin(paddle):
        params, opt, step = problem(paddle, "valley", max_iter=4, line_search_fn="strong_wolfe")
        step()
        file, values = io.BytesIO(), [x.numpy() for x in params]
        paddle.save(opt.state_dict(), file)
        step()
        return file.getvalue(), values, params[0].numpy()

    for checkpoint, values, expected in (begin(sampan), oracle.run(begin)):
        params, opt, step = problem(sampan, "valley", max_iter=4, line_search_fn="strong_wolfe")
        for param, value in zip(params, values, strict=True):
            param.set_value(value)
        opt.set_state_dict(sampan.load(io.BytesIO(checkpoint)))
        step()
        np.testing.assert_allclose(params[0].numpy(), expected)


def test_decay_and_clipping_change_the_gradient():
    options = {"learning_rate": 1.0, "max_iter": 1, "weight_decay": 0.1, "grad_clip": nn.ClipGradByValue(0.05)}
    params, _, step = problem(sampan, "shallow", **options)
    step()
    np.testing.assert_allclose(params[0].numpy(), [-1.2 + 0.05 + 0.12, 0.5 + 0.05 - 0.05])


@pytest.mark.parametrize(
    ("options", "use", "error", "message"),
    [
        ({"line_search_fn": "armijo"}, lambda opt: opt.step(None), RuntimeError, "not 'armijo'"),
        ({"line_search_fn": "strong_wolfe", "weight_decay": 0.1}, None, ValueError, "add a penalty"),
        ({}, lambda opt: opt.minimize(sampan.ones([])), NotImplementedError, "closure"),
        ({}, lambda opt: opt.set_state_dict({}), AssertionError, "no entry"),
        ({}, lambda opt: opt.set_state_dict({"state": {"d": sampan.ones([2])}}), AssertionError, "for 2 numbers"),
    ],
)
def test_bad_use_is_refused(options, use, error, message):
    with pytest.raises(error, match=message):
        use(problem(sampan, "valley", **options)[1])
