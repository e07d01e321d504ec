import pytest

import sampan


def layer(forward, backward, paddle=sampan):
    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    return type("Custom", (paddle.autograd.PyLayer,), methods).apply


def leaves(paddle=sampan):
    return (paddle.to_tensor(values, stop_gradient=False) for values in ([1.0, 2.0], [3.0, 4.0]))


def saved_tensors_and_keywords(paddle, a, b):
    def forward(ctx, x, factor, *, y):
        ctx.save_for_backward(x, y)
        ctx.factor = factor
        return x * y * factor, "label", None

    def backward(ctx, grad):
        x, y = ctx.saved_tensor()
        seen.extend([x.stop_gradient, y is b, paddle.is_grad_enabled()])
        return grad * y * ctx.factor, grad * x * ctx.factor

    seen = []
    result = layer(forward, backward, paddle)(a * 2, 3, y=b)
    result[0].backward()
    return result, seen


def list_of_inputs(paddle, a, b):
    layer(lambda ctx, pair: pair[0] + pair[1], lambda ctx, grad: [grad, grad * 2], paddle)([a, b]).backward()


def constant_inputs(paddle, a, b):
    layer(lambda ctx, x, y: x * y, lambda ctx, grad: (None, grad * 2), paddle)(a.detach(), b).backward()
    layer(lambda ctx, x, y: x * y, lambda ctx, grad: grad * 3, paddle)(a, b.detach()).backward()
    return layer(lambda ctx, x: x * 2, None, paddle)(a.detach()).stop_gradient


def unused_outputs(paddle, a, b):
    def forward(ctx, x, materialize):
        ctx.set_materialize_grads(materialize)
        outputs = x * 2, x * 3, x * 4
        ctx.mark_non_differentiable(outputs[2])
        return outputs

    def backward(ctx, *grads):
        seen.append(grads[:2])
        return grads[0] * 2

    seen = []
    for materialize in (True, False):
        outputs = layer(forward, backward, paddle)(a, materialize)
        outputs[0].backward()
    return seen, [output.stop_gradient for output in outputs]


def input_changed_in_place(paddle, a, b):
    x = a * 1
    result = layer(lambda ctx, x: x.scale_(3.0), lambda ctx, grad: grad * 3, paddle)(x)
    (x * b).backward()
    return result is x, x


def second_derivative(paddle, a, b):
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x * x

    cube = layer(forward, lambda ctx, grad: 3 * grad * ctx.saved_tensor()[0] ** 2, paddle)
    first = paddle.grad(cube(a * b), a, create_graph=True)
    return first, paddle.grad(first, a)


def recomputation(paddle, a, b):
    def forward(ctx, function, x):
        ctx.function = function
        ctx.save_for_backward(x)
        return function(x)

    def backward(ctx, grad):
        (saved,) = ctx.saved_tensor()
        x = saved.detach()
        x.stop_gradient = saved.stop_gradient
        with paddle.enable_grad():
            paddle.autograd.backward([ctx.function(x)], [grad])
        return x.grad

    recompute = layer(forward, backward, paddle)
    recompute(lambda x: recompute(lambda y: y.sin() * b, x * b), a * 2).backward()


@pytest.mark.parametrize(
    "case",
    [
        saved_tensors_and_keywords,
        list_of_inputs,
        constant_inputs,
        unused_outputs,
        input_changed_in_place,
        second_derivative,
        recomputation,
    ],
)
def test_matches_paddle(oracle, case):
    def program(paddle):
        a, b = leaves(paddle)
        return case(paddle, a, b), a.grad, b.grad

    oracle.agrees(program)


def test_a_saved_output_has_a_second_derivative():
    def forward(ctx, x):
        result = x.exp()
        ctx.save_for_backward(result)
        return result

    a, _ = leaves()
    first = sampan.grad(layer(forward, lambda ctx, grad: grad * ctx.saved_tensor()[0])(a), a, create_graph=True)
    assert sampan.grad(first, a)[0].tolist() == a.exp().tolist()


@pytest.mark.parametrize("marked", [False, True])
def test_an_input_returned_unchanged_keeps_its_own_history(marked):
    def forward(ctx, x):
        if marked:
            ctx.mark_not_inplace(x)
        return x

    a, b = leaves()
    x = a * 1
    (layer(forward, lambda ctx, grad: -grad)(x) * b + x).backward()
    assert a.grad.tolist() == [-2, -3]


def test_a_write_in_forward_reaches_the_base_and_the_views():
    triple = layer(lambda ctx, x: x.scale_(3.0), lambda ctx, grad: grad * 3)
    a, b = leaves()
    base, whole = a * 1, b * 1
    view = whole[:1]
    triple(base[:1])
    triple(whole)
    (base + view).backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([3, 1], [6, 0])


def test_outputs_may_be_lists_and_named_tuples():
    a, b = leaves()
    (first, _), third = layer(lambda ctx, x: ([x * 2, x * 3], x * 4), lambda ctx, pair, last: sum(pair) + last)(a)
    (first + third * 10).backward()
    values, indices = layer(lambda ctx, x: sampan.topk(x, 2), lambda ctx, grad, _: grad)(b)
    assert (a.grad.tolist(), values.stop_gradient, indices.stop_gradient) == ([11, 11], False, True)


def test_backward_may_write_to_its_gradient():
    a, b = leaves()
    (layer(lambda ctx, x: x * 2, lambda ctx, grad: grad.scale_(2.0))(a) + b).backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([2, 2], [1, 1])


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (lambda ctx, grad: grad, ValueError, "Custom: backward must return .* 2 tensors .* returned 1"),
        (lambda ctx, grad: (grad, grad, grad), ValueError, "returned 3"),
        (lambda ctx, grad: (grad, grad[:1]), ValueError, r"shape \[1\]"),
        (lambda ctx, grad: (grad, 1), ValueError, "expected a Tensor"),
        (lambda ctx, grad: 1 / 0, ZeroDivisionError, "zero"),
        (sampan.autograd.PyLayer.backward, NotImplementedError, "must define backward"),
    ],
)
def test_a_bad_backward_is_reported(backward, error, message):
    result = layer(lambda ctx, x, y: x * y, backward)(*leaves())
    with pytest.raises(error, match=message):
        result.backward()
    assert sampan.is_grad_enabled()


def test_saved_tensors_are_checked_and_freed():
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * 2

    double = layer(forward, lambda ctx, grad: grad * 2)
    x = next(leaves()) * 1
    freed, spoiled = double(x), double(x)
    freed.backward()
    with pytest.raises(SystemError, match=r"Custom: .*retain_graph"):
        freed.backward()
    x[0] = 0
    with pytest.raises(RuntimeError, match=r"Custom: .*inplace"):
        spoiled.backward()
