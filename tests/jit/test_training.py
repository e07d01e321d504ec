"""Gradients, buffers, hooks and PyLayers inside a graph."""

import sampan as paddle
from jit.harness import converts
from sampan import nn

# Gradients


@converts
def test_a_parameter_on_a_path_not_taken_gets_no_gradient(net, x):
    return net.first(x) if x.sum() > 0 else net.second(x)


@converts
def test_no_grad_and_detach(net, x, flag):
    with paddle.no_grad():
        target = net.second(x) if flag else x * 2
    y = net.first(x)
    if x.sum() > 0:
        y = y.detach()
    return y, target, y - target


@converts
def test_stop_gradient_set_in_a_branch(x, flag):
    y = x * 2
    if flag:
        y.stop_gradient = True
    return y * x


@converts
def test_a_gradient_penalty(net, x):
    score = paddle.tanh(net.first(x)).sum() if x.sum() > 0 else net.second(x).square().sum()
    (slope,) = paddle.grad(score, x, create_graph=True)
    return (slope.norm() - 1) ** 2


@converts
def test_gradient_descent_in_a_loop(net, x, n):
    for _ in range(n):
        x = x - 0.1 * paddle.grad(net.first(x).square().sum(), [x], create_graph=True)[0]
    return x


@converts
def test_a_gradient_through_a_loop(x, n):
    y = x
    for _ in range(n):
        y = paddle.sin(y) * x
    return paddle.grad(y.sum(), x, create_graph=True)


@converts
def test_a_gradient_to_a_new_leaf(net, x):
    probe = x.detach()
    probe.stop_gradient = False
    return x + 0.1 * paddle.grad(net.first(probe).square().sum(), probe)[0].sign()


@converts
def test_an_unused_input_of_grad(x, y):
    return paddle.grad((x * x).sum(), [x, y], allow_unused=True, retain_graph=True)


@converts
def test_recompute(net, x):
    def block(x):
        return net.dropout(net.first(x)) if x.sum() > 0 else x * x

    return paddle.distributed.fleet.utils.recompute(block, x)


@converts
def test_a_return_from_no_grad(x):
    with paddle.no_grad():
        if x.sum() > 0:
            return x * 2
    return x * 3


# State


@converts
def test_batch_norm_in_a_branch_and_a_loop(net, m, n, flag):
    if flag:
        m = net.norm(m) * 2
    for _ in range(n):
        m = net.norm(net.first(m))
    return m


@converts(prepare=lambda net: net.eval())
def test_eval_mode(net, m):
    return net.dropout(net.norm(net.first(m)))


@converts
def test_a_buffer_written_in_place(net, x):
    if x.sum() > 0:
        net.total.add_(x.detach())
    else:
        net.total[0] = 1
    return x * net.total


@converts
def test_a_buffer_assigned(net, x):
    if x.sum() > 0:
        net.total = 0.9 * net.total + 0.1 * x.detach()
    return x * net.total


@converts
def test_a_buffer_set_to_a_value(net, x):
    net.total.set_value(net.total + x.detach())
    paddle.assign(net.total * 0.5, net.total)
    return x + net.total


@converts
def test_state_carried_between_calls(net, x, n):
    for _ in range(n):
        net.state = paddle.tanh(net.first(x) + net.state).detach()
    return net.state * x


@converts
def test_a_parameter_clipped_in_place(net, x):
    with paddle.no_grad():
        if x.sum() > 0:
            net.first.weight.clip_(-0.5, 0.5)
    return net.first(x)


@converts
def test_a_mode_switched_for_a_while(net, m):
    net.eval()
    clean = net.dropout(net.norm(m))
    net.train()
    return clean, net.dropout(m)


@converts
def test_stochastic_depth(net, x):
    for layer in net.stack:
        if net.training and paddle.rand([1]) < 0.5:
            continue
        x = x + layer(x)
    return x


# Hooks


def add_hooks(net):
    net.first.register_forward_pre_hook(lambda layer, inputs: inputs[0] if inputs[0].sum() > 0 else -inputs[0])
    net.first.register_forward_post_hook(lambda layer, inputs, output: output * 2 if output[0] > 0 else None)
    net.first.weight.register_hook(lambda grad: grad * 3)


@converts(prepare=add_hooks)
def test_hooks_of_sublayers_and_parameters(net, x, n):
    for _ in range(n):
        x = net.first(x)
    return x


@converts(prepare=lambda net: (nn.utils.weight_norm(net.first), nn.utils.spectral_norm(net.second)))
def test_weight_norm_and_spectral_norm(net, x):
    return net.second(net.first(x))


@converts
def test_a_hook_that_collects_features(net, x):
    features = []
    handle = net.first.register_forward_post_hook(lambda layer, inputs, output: features.append(output))
    y = net.second(net.first(x))
    handle.remove()
    return y, features


@converts
def test_a_hook_on_a_tensor(x, flag):
    y = x * 2
    y.register_hook(lambda grad: print("gradient", grad.shape))
    if flag:
        y.register_hook(lambda grad: grad * 5)
    return y * y


@converts
def test_a_hook_that_uses_a_tensor_of_the_function(x, y):
    z, mask = x * 2, (y > 0).astype("float32")
    z.register_hook(lambda grad: grad * mask)
    return z * z


# PyLayer


class Cube(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, factor=1.0):
        ctx.save_for_backward(x)
        ctx.factor = factor
        return x**3 if x.sum() > 0 else x

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensor()
        return grad * ctx.factor * (x if grad.sum() > 0 else 7)


class Largest(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, y):
        ctx.mask = (x > y).astype(x.dtype)
        count = ctx.mask.sum()
        ctx.mark_non_differentiable(count)
        return paddle.maximum(x, y), count

    @staticmethod
    def backward(ctx, grad, _):
        return grad * ctx.mask * 2, grad * (1 - ctx.mask)


@converts
def test_a_py_layer(net, x):
    return Cube.apply(net.first(x), factor=0.5)


@converts
def test_a_py_layer_in_a_loop(x, n):
    for i in range(n):
        x = Cube.apply(paddle.tanh(x), i + 1)
    return x


@converts
def test_a_py_layer_with_attributes_and_two_results(x, y):
    return Largest.apply(x, y)


@converts
def test_a_new_leaf_in_each_round(x, n):
    z = x.detach()
    for _ in range(n):
        z.stop_gradient = False
        g = paddle.grad((z**3).sum(), z)[0]
        z = (z - 0.1 * g).detach()
    return z
