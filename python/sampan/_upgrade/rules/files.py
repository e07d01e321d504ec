"""Saving and loading."""

import os
import struct

import numpy as np
import paddle

from .executor import fitted, in_clone
from .framework import is_parameter, list_vars
from .marks import method, report, rule

RENAMES = {
    "io.load_program_state": "paddle.static.load_program_state",
    "load io.load": "paddle.static.load",
    "save io.save": "paddle.static.save",
}

REPORTS = {
    "layers.load": ("a graph can no longer read a file", "load the array, and feed it"),
}

# The dtypes of a variable's file, by their number.
FILE_DTYPES = {0: "bool", 1: "int16", 2: "int32", 3: "int64", 4: "float16", 5: "float32", 6: "float64", 20: "uint8"}


@rule("dygraph.save_dygraph")
def save_dygraph(state_dict, model_path):
    """Save the state of a model or of an optimizer, under the suffix for its kind."""
    is_model = all(hasattr(value, "trainable") for value in state_dict.values())
    paddle.save(state_dict, model_path + (".pdparams" if is_model and state_dict else ".pdopt"))


@rule("dygraph.load_dygraph")
def load_dygraph(model_path, keep_name_table=False):
    """Return the states of a model and of its optimizer, as arrays. One that was not saved is None."""
    prefix = model_path.removesuffix(".pdparams").removesuffix(".pdopt")
    paths = [prefix + ".pdparams", prefix + ".pdopt"]
    if not any(map(os.path.exists, paths)):
        raise RuntimeError(f"neither {paths[0]} nor {paths[1]} exists")
    options = {"return_numpy": True, "keep_name_table": keep_name_table}
    return tuple(paddle.load(path, **options) if os.path.exists(path) else None for path in paths)


@method("Layer.set_dict", "Layer.load_dict")
def set_layer_state(layer, stat_dict, include_sublayers=True, use_structured_name=True):
    if use_structured_name is True:
        return layer.set_state_dict(stat_dict)
    return layer.set_state_dict(stat_dict, use_structured_name=use_structured_name)


@method("Optimizer.set_dict")
def set_optimizer_state(optimizer, state_dict):
    return optimizer.set_state_dict(state_dict)


@rule("io.set_program_state")
def set_program_state(program, state_dict):
    """Give the variables of a program the arrays of their names."""
    for var in list_vars(program):
        if var.persistable and var.name in state_dict:
            set_variable(var, state_dict[var.name])


def set_variable(var, value):
    """Put an array in the global scope."""
    paddle.static.global_scope().var(var.name).get_tensor().set(fitted(value, var), paddle.static.Executor().place)


def variable_files(dirname, main_program, variables, predicate, filename):
    """Return the variables that each file holds."""
    if variables is None:
        variables = filter(predicate, list_vars(main_program or paddle.static.default_main_program()))
    if filename is None:
        return {os.path.join(dirname, var.name): [var] for var in variables}
    return {os.path.join(dirname, filename): sorted(variables, key=lambda var: var.name)}


@rule("io.save_vars")
def save_vars(executor, dirname, main_program=None, vars=None, predicate=None, filename=None):
    """Write variables as 1.x did: each to a file of its name, or all to one."""
    del executor
    for path, variables in variable_files(dirname, main_program, vars, predicate, filename).items():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as file:
            for var in variables:
                array = np.atleast_1d(paddle.static.global_scope().find_var(var.name).get_tensor())
                header = [8, next(number for number, dtype in FILE_DTYPES.items() if dtype == array.dtype)]
                for length in array.shape:  # a protocol buffer, with seven bits to a byte
                    groups = [length >> shift & 127 for shift in range(0, length.bit_length() or 1, 7)]
                    header += [16, *(group | 128 for group in groups[:-1]), groups[-1]]
                file.write(struct.pack("<IQIi", 0, 0, 0, len(header)) + bytes(header) + array.tobytes())


@rule("io.load_vars")
def load_vars(executor, dirname, main_program=None, vars=None, predicate=None, filename=None):
    """Read what `save_vars` wrote, or what 1.x did."""
    del executor
    for path, variables in variable_files(dirname, main_program, vars, predicate, filename).items():
        with open(path, "rb") as file:
            for var in variables:
                header = file.read(struct.unpack("<IQIi", file.read(20))[-1])
                dtype = np.dtype(FILE_DTYPES[header[1]])
                content = file.read(int(np.prod(var.shape)) * dtype.itemsize)
                set_variable(var, np.frombuffer(content, dtype).reshape(var.shape).copy())
            if file.read(1):
                raise ValueError(f"{path} holds more than {', '.join(var.name for var in variables)}")


@rule("io.save_params")
def save_params(executor, dirname, main_program=None, filename=None):
    save_vars(executor, dirname, main_program, None, is_parameter, filename)


@rule("io.load_params")
def load_params(executor, dirname, main_program=None, filename=None):
    load_vars(executor, dirname, main_program, None, is_parameter, filename)


@rule("io.save_persistables")
def save_persistables(executor, dirname, main_program=None, filename=None):
    save_vars(executor, dirname, main_program, None, lambda var: var.persistable, filename)


@rule("io.load_persistables")
def load_persistables(executor, dirname, main_program=None, filename=None):
    load_vars(executor, dirname, main_program, None, lambda var: var.persistable, filename)


@rule("io.save_inference_model")
def save_inference_model(
    dirname, feeded_var_names, target_vars, executor, main_program=None, model_filename=None, params_filename=None,
    export_for_deployment=True, program_only=False,
):  # fmt: skip
    """Save a model into a folder, as `model.json` and `model.pdiparams`."""
    del export_for_deployment  # it had to be true
    if params_filename is not None:
        report("the parameters' file is now named after the model's", "change what else reads these files")
    program = main_program or paddle.static.default_main_program()
    named = {var.name: var for var in list_vars(program)}
    inputs = [named[name] for name in ([feeded_var_names] if isinstance(feeded_var_names, str) else feeded_var_names)]
    targets = [
        in_clone(program, var) for var in (target_vars if isinstance(target_vars, (list, tuple)) else [target_vars])
    ]
    prefix = os.path.join(dirname, model_filename or "model")
    paddle.static.save_inference_model(prefix, inputs, targets, executor, program=program)


@rule("io.load_inference_model")
def load_inference_model(dirname, executor, model_filename=None, params_filename=None, pserver_endpoints=None):
    del params_filename  # it is named after the model's
    return paddle.static.load_inference_model(os.path.join(dirname, model_filename or "model"), executor)
