"""The `act=` argument: an op's name, which stood for that op with its 1.x defaults."""

import paddle
import paddle.nn.functional as F


def activate(x, act):
    """Apply the activation of this name, with the defaults of Paddle 1.x."""
    if act is None:
        return x
    if act == "leaky_relu":
        return F.leaky_relu(x, 0.02)
    if act == "hard_sigmoid":
        return F.hardsigmoid(x, slope=0.2)
    if act == "brelu":
        return F.hardtanh(x, 0.0, 24.0)
    if act == "soft_relu":
        return F.softplus(paddle.clip(x, -40.0, 40.0))
    if act in ("tanh", "exp", "log", "abs", "sqrt", "rsqrt", "square", "reciprocal", "sin", "cos", "stanh"):
        return getattr(paddle, act)(x)
    if act in ("hard_swish", "hard_shrink", "tanh_shrink"):
        return getattr(F, act.replace("_", ""))(x)
    return getattr(F, "log_sigmoid" if act == "logsigmoid" else act)(x)


def activation(name):
    """Return the activation of this name as a function."""
    return lambda x: activate(x, name)


def with_activation(layer, act):
    """Make a layer apply an activation to its result. Its type and the keys of its state stay as they are."""
    if act is not None:
        layer.register_forward_post_hook(lambda layer, inputs, output: activate(output, act))
    return layer
