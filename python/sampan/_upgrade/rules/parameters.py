"""Parameters that a function makes, as in a static graph."""

import functools

import paddle
import paddle.nn as nn

from .activate import activate
from .marks import method, report, rule, unsupported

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


@rule("layer_helper.LayerHelper", "layers.LayerHelper")
class LayerHelper:
    """What programs used of 1.x's builder of layers, apart from adding ops by name."""

    def __init__(self, layer_type, **kwargs):
        self.layer_type, self.kwargs = layer_type, kwargs
        self.param_attr, self.bias_attr = kwargs.get("param_attr"), kwargs.get("bias_attr")

    @functools.cached_property
    def name(self):
        return layer_name(self.layer_type, self.kwargs.get("name"))

    def input_dtype(self, input_param_name="input"):
        return self.kwargs[input_param_name].dtype

    def create_parameter(self, attr, shape, dtype=None, is_bias=False, default_initializer=None):
        return parameter(self.name, attr, shape, dtype or "float32", default_initializer, is_bias)

    def append_activation(self, input_var):
        return activate(input_var, self.kwargs.get("act"))


@method("Block.append_op")
def append_op(owner, type=None, inputs=None, outputs=None, attrs=None):
    unsupported("ops can no longer be added by name", "call the function that does what the op did")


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


@rule("layers.create_tensor")
def create_tensor(dtype, name=None, persistable=False):
    report("a variable can no longer be made before its value, so this one holds a zero", "use the op's result instead")
    return paddle.zeros([1], dtype)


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
