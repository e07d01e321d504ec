"""Saved models as Programs, and their parameters as the global scope's values."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Sequence
from typing import IO, Any

from sampan import _C
from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._graph.trace import is_symbolic, tracing
from sampan.framework import _record
from sampan.framework._model import Path, named_parameters, open_model
from sampan.framework._unpickler import LoadError, Source
from sampan.framework.io import _explaining
from sampan.framework.mode import eager
from sampan.static._files import is_persistable
from sampan.static._program import Program, as_program, default_main_program, lasting
from sampan.static._scope import global_scope
from sampan.static._variables import ProgramParameter, blank


def program_of(model: _C.Model, parameters: Sequence[Tensor]) -> Program:
    """Return a program that runs a model in eval mode, and gives its outputs unless others are fetched."""
    program, summary = Program(), model.summary
    with tracing(program._trace):
        inputs = [blank(program, name, shape, dtype, 0, is_data=True) for name, shape, dtype in summary.inputs]
        program._outputs = model(inputs, parameters, False)
        named = {x._handle for x in inputs}
        for (name, _, _), result in zip(summary.outputs, program._outputs, strict=True):
            is_new = isinstance(result, Tensor) and is_symbolic(result) and result._handle not in named
            if is_new and name not in program._variables:
                result.name = name
                named.add(result._handle)
    return program


def _with_variables(model: _C.Model) -> tuple[Program, list[Tensor]]:
    """Return the same with parameters that live in scopes, and those. Each has the model's value until it is bound."""
    variables = {
        name: ProgramParameter(tensor, name=name, trainable=trainable)
        for name, (tensor, trainable) in named_parameters(model).items()
    }
    lasting.update({variable._handle: variable for variable in variables.values()})
    program = program_of(model, [variables[name] for name, _, _ in model.summary.parameters])
    program._variables.update(variables)
    return program, list(variables.values())


@eager
def load_inference_model(path_prefix: Path | None, executor: object, **kwargs: Any) -> list[Any]:
    """Read a saved model, and its parameters into the global scope. Return [program, input names, outputs].

    `path_prefix` may also be the program file or the folder. `model_filename` and `params_filename` choose other files
    in that folder, or with `path_prefix=None` are the contents of the two.
    """
    if path_prefix is not None:
        model = open_model("load_inference_model", path_prefix, kwargs)
    else:
        contents = [kwargs.pop("model_filename", None), kwargs.pop("params_filename", None) or b""]
        if kwargs or not all(isinstance(content, bytes) for content in contents):
            raise invalid("load_inference_model: without a path, give model_filename and params_filename as bytes")
        model = _C.Model.from_memory(*contents)
    program, variables = _with_variables(model)
    for variable in variables:
        global_scope()._adopt(variable)
    return [program, [name for name, _, _ in model.summary.inputs], list(program._outputs)]


def load_from_file(path: Path) -> bytes:
    """Return the contents of a file."""
    with open(path, "rb") as file:
        return file.read()


@eager
def deserialize_program(data: bytes) -> Program:
    """Return the program in the contents of a `.json` or `.pdmodel` file. Its parameters get no values."""
    if not isinstance(data, bytes):
        raise invalid(f"deserialize_program: data must be bytes, not {describe(data)}", TypeError)
    return _with_variables(_C.Model.from_memory(data, None))[0]


def deserialize_persistables(program: Program, data: bytes, executor: object) -> Program:
    """Put the contents of a `.pdiparams` file in the global scope, as a program's variables. Return the program."""
    if not isinstance(data, bytes):
        raise invalid(f"deserialize_persistables: data must be bytes, not {describe(data)}", TypeError)
    variables = list(filter(is_persistable, as_program(program)._lasting()))
    global_scope()._store(_read(io.BytesIO(data), "the parameters", variables))
    return program


def load_vars(
    executor: object,
    dirname: Path,
    main_program: Program | None = None,
    vars: Sequence[Tensor] | None = None,
    predicate: Callable[[Tensor], bool] | None = None,
    filename: str | None = None,
) -> None:
    """Read `vars`, or else a program's persistable variables that pass `predicate`, into the global scope.

    They come from one file in the folder, in the order of their names, or else each from the file of its name.
    """
    if vars is None:
        program = as_program(default_main_program() if main_program is None else main_program)
        vars = list(filter(predicate or is_persistable, program._lasting()))
    values: dict[Tensor, Any] = {}
    for name, variables in [(filename, vars)] if filename else [(x.name, [x]) for x in vars]:
        with open(path := os.path.join(os.fsdecode(dirname), name), "rb") as file:
            values |= _read(file, path, variables)
    global_scope()._store(values)


def _read(file: IO[bytes], name: str, variables: Sequence[Tensor]) -> dict[Tensor, Any]:
    source, arrays = Source(file), []
    with _explaining(name):
        while source.left:
            arrays.append(_record.read(source))
        if len(arrays) != len(variables):
            raise LoadError(f"there are {len(arrays)} tensors, and must be {len(variables)}")
    return dict(zip(sorted(variables, key=lambda variable: variable.name), arrays, strict=True))
