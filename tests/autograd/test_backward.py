import numpy as np
import pytest

import sampan


def leaves(paddle=sampan):
    return (paddle.to_tensor(values, stop_gradient=False) for values in ([1.0, 2.0], [3.0, 4.0]))


def evaluate(paddle, script):
    """Run statements joined by semicolons, and return the last one's value."""
    a, b = leaves(paddle)
    names = {"p": paddle, "t": paddle.to_tensor, "a": a, "b": b, "c": paddle.to_tensor([5.0, 6.0])}
    *statements, last = script.split("; ")
    exec("\n".join(statements), names)
    return eval(last, names)


BACKWARD = [
    "y = a * b; (y * y + y).sum().backward(); a.grad, b.grad, y.grad, c.grad",
    "(a * b).backward(c); (a * a).backward(); a.grad",
    "a.backward(); c.backward(); a.grad, c.grad",
    "(a[:, None] * b.astype('float64')).backward(); a.grad, b.grad",
    "p.autograd.backward([a * b, a * a], [None, c]); a.grad",
    "y = (a * b).exp(); y.backward(retain_graph=True); y.backward(); a.grad",
    "y = a * b; p.no_grad()(y.backward)(); a.grad",
    "(a + b).backward(c); a.grad.detach().scale_(2.0); a.grad, b.grad, c",
]
FLAGS = [
    "y = a * 2; y.stop_gradient = True; (y * b).backward(); a.grad, b.grad, y.is_leaf",
    "y = a * 2; y.stop_gradient = True; y.stop_gradient = False; (y * b).backward(); a.grad, y.grad",
    "y = a * 2; z = y * y; y.stop_gradient = True; z.backward(); a.grad",
    "y = c * 2; y.stop_gradient = False; (y * y).backward(); y.grad, y.is_leaf, c.grad",
    "(a.detach() * a).backward(); a.grad, (a > 0).stop_gradient, (c * 2).stop_gradient",
]
STORED = [
    "(a * a).backward(); g = a.grad; (a * a).backward(); g",
    "(a * a).backward(); g = a.grad; a.clear_grad(); g, a.grad",
    "(a * a).backward(); a.clear_grad(); (a * b).backward(); a.grad",
    "(a * a).backward(); a.clear_gradient(False); b.clear_grad(); a.grad, b.grad",
    "a.grad = c; (a * a).backward(); a.grad, c",
    "(a * a).backward(); a.grad = None; a.grad",
    "y = a * b; y.retain_grads(); (y * y).backward(retain_graph=True); (y * 3).backward(); y.grad, a.grad",
    "y = a * b; y.retain_grads(); p.grad(y * y, a); y.grad, a.grad",
]
HOOKS = [
    "a.register_hook(lambda g: g + 1); a.register_hook(lambda g: g * 2); (a * a + a).backward(); a.grad",
    "y = a * b; y.register_hook(lambda g: g * 2); y.retain_grads(); (y * y).backward(); y.grad, a.grad",
    "log = []; a.register_hook(lambda g: log.append(g * 1)); (a * a).backward(); (a * b).backward(); log, a.grad",
    "h = a.register_hook(lambda g: g * 2); first = h.remove(); (a * a).backward(); first, h.remove(), a.grad",
    "y = a * b; y.register_hook(lambda g: g * 2); p.grad(y * y, [a, y])",
    "a.register_hook(lambda g: g * 2); p.grad(a * a, a)",
]
GRAD = [
    "g = p.grad(a * b, a); g, g[0].stop_gradient, a.grad, b.grad",
    "y = a * b; p.grad([y, y * a], [a, y], [c, None])",
    "y = a * b; p.grad(y * a, a, no_grad_vars=[y]), p.grad(y, a, grad_outputs=[])",
    "p.grad(a * c, [a, b, c], allow_unused=True), p.grad(a, a)",
    "y = (a * b).exp(); p.grad(y, a, retain_graph=False); y.backward(); a.grad",
    "g = p.grad(a * c, a, create_graph=True); g[0].stop_gradient, p.grad(g, a)",
    "(g,) = p.grad(a * b, a, create_graph=True); (g * g).backward(); a.grad, b.grad",
    "g = p.grad((a * b - 5).sin(), a, create_graph=True); h = p.grad(g, a, create_graph=True); g, h, p.grad(h, [a, b])",
    "g = p.grad(a * a, a, b, create_graph=True); p.grad(g, [a, b])",
]
COMPLEX = [
    "z = t([1 + 2j], stop_gradient=False); (z * z).backward(t([2 - 1j])); z.grad",
    "z = t([1 + 2j], stop_gradient=False); (z.exp() / (z + 1)).abs().backward(); z.grad",
    "z = t([1 + 2j], stop_gradient=False); (z * a).abs().backward(); z.grad, a.grad",
]


@pytest.mark.parametrize("script", [*BACKWARD, *FLAGS, *STORED, *HOOKS, *GRAD, *COMPLEX])
def test_matches_paddle(oracle, script):
    oracle.agrees(lambda paddle: evaluate(paddle, script))


def test_derivatives_of_any_order():
    x = sampan.to_tensor(0.5, "float64", stop_gradient=False)
    y = x * x.exp()
    for order in range(1, 6):
        (y,) = sampan.grad(y, x, create_graph=True)
        assert y.item() == pytest.approx((0.5 + order) * np.exp(0.5), rel=1e-12)


def test_a_hook_may_write_to_its_gradient_and_remove_itself():
    a, b = leaves()

    def once(grad):
        grad[0] = 0
        handle.remove()

    handle = a.register_hook(once)
    seed = sampan.to_tensor([5.0, 6.0])
    for _ in range(2):
        (a + b).backward(seed)
    assert (a.grad.tolist(), b.grad.tolist(), seed.tolist()) == ([5, 12], [10, 12], [5, 6])


def test_a_hook_outlives_its_tensor():
    a, b = leaves()
    y = a * b
    y.register_hook(lambda grad: grad * 2)
    z = y + 1
    del y
    z.backward()
    assert a.grad.tolist() == [6, 8]


def test_a_hook_that_raises_leaves_the_tape_usable():
    a, b = leaves()
    y = a * b
    handle = y.register_hook(lambda grad: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        y.backward()
    assert sampan.is_grad_enabled() and a.grad is None
    handle.remove()
    y.backward()
    assert a.grad.tolist() == [3, 4]


@pytest.mark.parametrize(
    ("script", "error", "message"),
    [
        ("y = a * b; y.backward(); y.backward()", SystemError, "multiply: .*retain_graph=True"),
        ("(a * b).backward(t(1.0))", AssertionError, r"backward: .*shape \[2\], not shape \[\]"),
        ("(a * b).backward([1.0])", AssertionError, "backward: .*float"),
        ("p.autograd.backward([a, b], [c])", AssertionError, "backward: 2 tensors"),
        ("p.grad(a * b, a, t([1.0]))", ValueError, r"grad: .*not shape \[1\]"),
        ("p.grad(a * c, [a, b])", ValueError, "grad: input 1 does not appear"),
        ("p.grad(a * c, c)", ValueError, "stop_gradient"),
        ("p.grad(a * b, [])", ValueError, "grad: inputs"),
        ("p.grad(1.0, a)", ValueError, "grad: outputs"),
        ("p.grad(a * b, a, only_inputs=False)", AssertionError, "only_inputs"),
        ("a.register_hook(lambda g: g[0]); a.backward()", ValueError, r"hook .*\[2\].*\[\]"),
        ("a.register_hook(lambda g: 1); a.backward()", ValueError, "expected a Tensor"),
        ("setattr(a, 'grad', t(1.0))", ValueError, "does not suit"),
    ],
)
def test_bad_input_is_named(script, error, message):
    with pytest.raises(error, match=message):
        evaluate(sampan, script)
