"""Parameters that a function makes, as in a static graph."""

import paddle
import paddle.nn as nn

from .marks import rule

# The names of variables that last from run to run, but are not parameters.
PLAIN_VARIABLES = set()


def is_tensor(x):
    """Tell a tensor of either mode."""
    return isinstance(x, (paddle.Tensor, paddle.pir.Value))


def layer_name(kind, name=None):
    """Return what the names of a layer's parameters start with."""
    return name or paddle.utils.unique_name.generate(kind)


def parameter(layer, attr, shape, dtype, default=None, is_bias=False):
    """Make a parameter, or find the one that has its name in the present program."""
    if attr is False:
        return None
    if isinstance(attr, str):
        attr = paddle.ParamAttr(name=attr)
    elif isinstance(attr, nn.initializer.Initializer):
        attr = paddle.ParamAttr(initializer=attr)
    elif attr is None or attr is True:
        attr = paddle.ParamAttr()
    elif not isinstance(attr, paddle.ParamAttr):
        attr = paddle.ParamAttr(regularizer=attr)
    name = attr.name or paddle.utils.unique_name.generate(layer + (".b" if is_bias else ".w"))
    made = [] if paddle.in_dynamic_mode() else paddle.static.default_main_program().global_block().all_parameters()
    for each in made:
        if each.name == name:
            return each
    attr = paddle.ParamAttr(name, attr.initializer, attr.learning_rate, attr.regularizer, attr.trainable)
    shape = [int(length) for length in shape]
    return paddle.create_parameter(shape, dtype, name, attr, is_bias, default)


@rule("layers.create_parameter")
def create_parameter(shape, dtype, name=None, attr=None, is_bias=False, default_initializer=None):
    """Make a parameter, or find the one that has its name."""
    layer = layer_name("create_parameter", name)
    return parameter(layer, name if attr is None else attr, shape, dtype, default_initializer, is_bias)


@rule("layers.create_global_var")
def create_global_var(shape, value, dtype, persistable=False, force_cpu=False, name=None):
    """Make a variable that keeps its value from run to run."""
    del persistable  # without it, 1.x had no value to give
    attr = paddle.ParamAttr(name, nn.initializer.Constant(value), trainable=False)
    variable = parameter(layer_name("global_var", name), attr, shape, dtype)
    PLAIN_VARIABLES.add(variable.name)
    return variable


@rule("layers.autoincreased_step_counter")
def step_counter(counter_name=None, begin=1, step=1):
    """Return a variable that counts the runs of its program."""
    counters = vars(paddle.static.default_main_program()).setdefault("step_counters", {})
    name = counter_name or "@STEP_COUNTER@"
    if name not in counters:
        count = create_global_var([1], begin - 1, "int64", name=name)
        counters[name] = count + step
        paddle.assign(counters[name], count)
    return counters[name]


@rule("layers._decay_step_counter")
def decay_step_counter(begin=0):
    return step_counter("@LR_DECAY_COUNTER@", begin).astype("float32")
