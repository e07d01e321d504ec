"""A program's state in Paddle's files: pickled dicts from names to arrays, or a folder with a file for each name."""

from __future__ import annotations

import os
import pickle
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan.framework import io
from sampan.framework.parameter import Parameter
from sampan.static._program import Program, as_program
from sampan.static._scope import global_scope

if TYPE_CHECKING:
    from numpy.typing import NDArray

_Path = str | os.PathLike[str]


def is_persistable(var: Tensor) -> bool:
    """Return whether a variable is one that is saved."""
    return bool(var.persistable)


def save(program: Program, model_path: _Path, protocol: int = 4, **configs: Any) -> None:
    """Write the parameters to `model_path` + ".pdparams", and the other persistable variables to + ".pdopt"."""
    protocol = configs.pop("pickle_protocol", None) or protocol
    io._refuse_others("save", configs)
    if not isinstance(protocol, int) or not 2 <= protocol <= 4:
        raise invalid(f"save: protocol must be 2, 3 or 4, not {describe(protocol)}")
    if not os.path.basename(model_path):
        raise invalid(f"save: {os.fspath(model_path)!r} names a folder, not the start of a file's name", AssertionError)
    program = as_program(program)
    params, others = program.state_dict("param"), program.state_dict("opt")
    # Paddle 3 looks for a scheduler's rate among the parameters, and Paddle 2 among the others.
    params |= {x.name: others[x.name] for x in program._lasting() if getattr(x, "_is_scheduled", False)}
    for suffix, state in ((".pdparams", params), (".pdopt", others)):
        with io._replacing(os.fspath(model_path) + suffix) as file:
            pickle.dump({name: np.asarray(value) for name, value in state.items()}, file, protocol)


def load_program_state(model_path: _Path, var_list: Sequence[Tensor] | None = None) -> dict[str, NDArray[Any]]:
    """Return the arrays that `save` wrote under a prefix, or those in a folder, by name. `var_list` selects some."""
    prefix = re.sub(r"\.(pdparams|pdopt|pdmodel|json)$", "", os.fspath(model_path))
    names = None if var_list is None else {variable.name for variable in var_list}
    if os.path.isfile(f"{prefix}.pdparams"):
        state: dict[str, Any] = {}
        for path in filter(os.path.isfile, (f"{prefix}.pdparams", f"{prefix}.pdopt")):
            if not isinstance(content := io.load(path, return_numpy=True), dict):
                raise invalid(f"load: {path} holds {describe(content)}, not a dict of arrays")
            state |= content
        return {name: value for name, value in state.items() if names is None or name in names}
    if not os.path.isdir(model_path):
        raise FileNotFoundError(f"(NotFound) load: there is no file {prefix}.pdparams, and no folder {model_path}")
    files = (entry for entry in os.scandir(model_path) if entry.is_file() and not entry.name.startswith((".", "__")))
    return {file.name: io.load(file.path, return_numpy=True) for file in files if names is None or file.name in names}


def set_program_state(program: Program, state_dict: Mapping[str, Any]) -> None:
    """Copy arrays into the global scope, by name. What the program has no variable for gets a warning."""
    as_program(program)._restore(state_dict, global_scope(), AssertionError)


def load(
    program: Program, model_path: _Path, executor: object = None, var_list: Sequence[Tensor] | None = None
) -> None:
    """Read a program's persistable variables, or those in `var_list`, into the global scope.

    Parameters must all be there, and so must the state of the program's optimizers.
    """
    variables = list(filter(is_persistable, as_program(program)._lasting() if var_list is None else var_list))
    state = load_program_state(model_path, variables)
    if missing := [x.name for x in variables if x.name not in state and _is_essential(x)]:
        raise invalid(f"load: {model_path} has nothing for {', '.join(missing)}", AssertionError)
    global_scope()._store({x: state[x.name] for x in variables if x.name in state}, AssertionError)


def _is_essential(variable: Tensor) -> bool:
    is_accumulator = getattr(variable, "belong_to_optimizer", False) and not hasattr(variable, "_is_scheduled")
    return isinstance(variable, Parameter) or is_accumulator
