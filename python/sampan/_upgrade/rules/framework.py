"""Modes, places, programs and their variables."""

import contextlib

import paddle

from .marks import method, rule, unsupported
from .parameters import PLAIN_VARIABLES, is_tensor

RENAMES = {
    "CPUPlace": "paddle.CPUPlace",
    "CUDAPlace": "paddle.CUDAPlace",
    "CUDAPinnedPlace": "paddle.CUDAPinnedPlace",
    "ParamAttr": "paddle.ParamAttr",
    "Program": "paddle.static.Program",
    "Scope": "paddle.static.Scope",
    "Variable core.VarBase": "(paddle.Tensor, paddle.pir.Value)",
    "append_backward": "paddle.static.append_backward",
    "core.VarDesc.VarType.BOOL": "paddle.bool",
    "core.VarDesc.VarType.FP16": "paddle.float16",
    "core.VarDesc.VarType.FP32": "paddle.float32",
    "core.VarDesc.VarType.FP64": "paddle.float64",
    "core.VarDesc.VarType.INT8": "paddle.int8",
    "core.VarDesc.VarType.INT16": "paddle.int16",
    "core.VarDesc.VarType.INT32": "paddle.int32",
    "core.VarDesc.VarType.INT64": "paddle.int64",
    "core.VarDesc.VarType.UINT8": "paddle.uint8",
    "core.get_cuda_device_count": "paddle.device.cuda.device_count",
    "cpu_places": "paddle.static.cpu_places",
    "cuda_places": "paddle.static.cuda_places",
    "default_main_program": "paddle.static.default_main_program",
    "default_startup_program": "paddle.static.default_startup_program",
    "device_guard": "paddle.static.device_guard",
    "disable_dygraph disable_imperative dygraph.disable_dygraph dygraph.disable_imperative": "paddle.enable_static",
    "get_flags": "paddle.get_flags",
    "global_scope": "paddle.static.global_scope",
    "gradients": "paddle.static.gradients",
    "in_dygraph_mode dygraph.enabled": "paddle.in_dynamic_mode",
    "install_check.run_check": "paddle.utils.run_check",
    "is_compiled_with_cuda": "paddle.is_compiled_with_cuda",
    "name_scope": "paddle.static.name_scope",
    "program_guard": "paddle.static.program_guard",
    "scope_guard": "paddle.static.scope_guard",
    "set_flags": "paddle.set_flags",
    "unique_name.generate": "paddle.utils.unique_name.generate",
    "unique_name.guard": "paddle.utils.unique_name.guard",
    "unique_name.switch": "paddle.utils.unique_name.switch",
}

RULES = {
    "io.is_persistable(var)": "var.persistable",
}

REPORTS = {
    """DataFeedDesc DistMultiTrainer DistributeTranspiler DistributeTranspilerConfig HashName MultiTrainer
    PipelineTrainer RoundRobin TrainerDesc DatasetFactory""": (
        "training on parameter servers and from file datasets works differently now",
        "read with paddle.io.DataLoader, and distribute with paddle.distributed",
    ),
    "LoDTensor LoDTensorArray create_lod_tensor create_random_int_lodtensor": (
        "tensors no longer hold sequences of different lengths",
        "pad the sequences, and pass their lengths beside them",
    ),
    "Tensor VarBase": ("tensors are no longer made empty and then set", "use paddle.to_tensor, or feed an array"),
    "ComplexVariable": ("complex numbers are now a dtype", "use paddle.complex(real, imag)"),
    "WeightNormParamAttr": ("today's static graph cannot use it", "use nn.utils.weight_norm on a layer"),
    "cuda_pinned_places": ("it is gone", "use [paddle.CUDAPinnedPlace()]"),
    "load_op_library": ("custom ops have a new interface", "port the op to paddle.utils.cpp_extension"),
    "profiler.profiler profiler.start_profiler profiler.stop_profiler profiler.reset_profiler profiler.cuda_profiler": (
        "the profiler is now an object",
        "use paddle.profiler.Profiler",
    ),
}  # fmt: skip


def removed(name):
    """Stand for something of Paddle 1.x that has no counterpart. It can be named and derived from, but not called."""

    def refuse(*args, **kwargs):
        raise NotImplementedError(f"{name} of Paddle 1.x has no counterpart, and must be rewritten by hand")

    return type(f"removed {name}", (), {"__init__": refuse})


def postponed(name):
    """Stand for such a thing where it is called during an import. Its result raises instead, once that is used."""
    return lambda *args, **kwargs: removed(name)


def with_old_arguments(base, make):
    """Return a class to derive from, which is `base` but takes the arguments of `make`."""

    def initialize(self, *args, **kwargs):
        vars(self).update(vars(make(*args, **kwargs)))

    return type(base.__name__, (base,), {"__init__": initialize})


@rule("dygraph.guard")
@contextlib.contextmanager
def guard(place=None):
    """Run a block in dynamic mode, with fresh names for parameters."""
    was_static = not paddle.in_dynamic_mode()
    paddle.disable_static(place)
    try:
        with paddle.utils.unique_name.guard():
            yield
    finally:
        if was_static:
            paddle.enable_static()


@rule("enable_dygraph", "enable_imperative", "dygraph.enable_dygraph", "dygraph.enable_imperative")
def enable_dygraph(place=None):
    """Switch to dynamic mode, on a device."""
    if place is None:
        return paddle.disable_static()
    if paddle.in_dynamic_mode():
        return paddle.set_device(place)
    return paddle.disable_static(place)


@rule("require_version")
def require_version(min_version, max_version=None):
    del min_version, max_version  # they speak of 1.x
    return paddle.utils.require_version("3.0.0")


@rule("memory_optimize", "release_memory")
def memory_optimize(input_program, skip_opt_set=None, print_log=False, level=0, skip_grads=True):
    del input_program, skip_opt_set, print_log, level, skip_grads  # it did nothing in 1.8
    return None


@rule("data")
def data(name, shape, dtype="float32", lod_level=0):
    if lod_level:
        unsupported("inputs no longer hold sequences of different lengths", "pad them, and feed their lengths too")
    return paddle.static.data(name, shape, dtype=dtype)


@rule("layers.data")
def batch_data(name, shape, append_batch_size=True, dtype="float32", lod_level=0, type=None, stop_gradient=True):
    """Declare an input, with a batch of any length in front unless the shape has an open length."""
    if append_batch_size and not any([length is None or length < 0 for length in shape]):
        shape = [-1, *shape]
    variable = data(name, shape, dtype, lod_level)
    if not stop_gradient:
        variable.stop_gradient = False
    return variable


def is_true(value):
    """Tell whether a value is true. A variable of a graph always was."""
    return (is_tensor(value) and not paddle.in_dynamic_mode()) or bool(value)


def is_old_graph(program):
    """Tell a program that still has the methods of 1.x, as under FLAGS_enable_pir_api=0."""
    return hasattr(program, "all_parameters")


@rule("io.is_parameter")
def is_parameter(var):
    """Tell parameters, trainable or not, from other variables."""
    flag = var.is_parameter if hasattr(var, "is_parameter") else hasattr(var, "trainable")
    return var.persistable and flag and var.name not in PLAIN_VARIABLES


class ParameterTest(type):
    def __instancecheck__(cls, value):
        return is_tensor(value) and is_parameter(value)


@rule("framework.Parameter")
class Parameter(metaclass=ParameterTest):
    """What `isinstance` finds the parameters of either mode to be."""


@method("Program.list_vars")
def list_vars(program):
    """Return the variables of a program that have names: its inputs, parameters and state."""
    if is_old_graph(program):
        return list(program.list_vars())
    named = [var for var in program.list_vars() if var.persistable or var.get_defining_op().name() == "pd_op.data"]
    inputs = [var for var in named if not var.persistable]
    lasting = [var for var in reversed(named) if var.persistable]  # the newest stand first
    return list({var.name: var for var in inputs + lasting if var.has_name}.values())


@rule("io.get_program_parameter")
@method("Program.all_parameters", "Block.all_parameters", "Block.iter_parameters")
def all_parameters(program):
    """Return the parameters of a program or a block, in the order in which they were made."""
    return [var for var in list_vars(getattr(program, "program", program)) if is_parameter(var)]


@rule("io.get_program_persistable_vars")
def persistable_vars(program):
    return [var for var in list_vars(program) if var.persistable]


def variables_of(block):
    """Return the inputs, parameters and state of a block, by name."""
    return {var.name: var for var in list_vars(block.program)}


@method("Block.var")
def block_var(block, name):
    return variables_of(block)[name]


@rule("framework._get_var")
def get_var(name, program=None):
    return block_var((program or paddle.static.default_main_program()).global_block(), name)


@method("Program._lr_schedule_guard", "Program._optimized_guard")
def role_guard(program, role=None):
    del program, role  # they labelled ops for distributed training
    return contextlib.nullcontext()


@method("Block.has_var")
def block_has_var(block, name):
    return name in variables_of(block)
