"""What the loaders of saved models share. The files themselves are read in C++."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from sampan import _C
from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan.tensor._convert import to_tensor
from sampan.tensor._places import moved

Path = str | bytes | os.PathLike[Any]

FILE_OPTIONS = ("model_filename", "params_filename")


def is_at(path: object) -> bool:
    """Tell whether a path is no file, but the prefix of a saved model or a folder in Paddle 1's layout."""
    if not isinstance(path, (str, bytes, os.PathLike)) or os.path.isfile(path):
        return False
    return any(os.path.isfile(os.fsdecode(path) + end) for end in (".pdiparams", f"{os.sep}__model__"))


def open_model(caller: str, path: object, options: dict[str, Any]) -> _C.Model:
    """Open a prefix, a file or a folder. The options `model_filename` and `params_filename` name files there."""
    if unknown := options.keys() - set(FILE_OPTIONS):
        raise invalid(f"{caller}: there is no option {min(unknown)}")
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise invalid(f"{caller}: path must be a path, not {describe(path)}", TypeError)
    path = os.fsdecode(path)
    folder = path if os.path.isdir(path) else os.path.dirname(path)
    program, parameters = (
        os.path.join(folder, name) if (name := options.get(option)) else None for option in FILE_OPTIONS
    )
    return _C.Model.open(program or path, parameters)


def named_parameters(model: _C.Model) -> dict[str, tuple[Tensor, bool]]:
    """Map the name of each parameter and buffer to its value and whether it is trainable, in the order of the names."""
    names = (name for name, _, _ in model.summary.parameters)
    parameters = ((moved(value, _C.default_device()), trainable) for value, trainable in model.parameters)
    return dict(sorted(zip(names, parameters, strict=True), key=lambda item: item[0]))


def notes_on(model: _C.Model) -> dict[str, dict[str, Any]]:
    """Return what Paddle 2 notes of each parameter in a third file: its `structured_name` and `stop_gradient`."""
    from sampan.framework.io import load

    prefix, suffix = os.path.splitext(model.summary.program_file)
    if suffix != ".pdmodel" or not os.path.isfile(path := f"{prefix}.pdiparams.info"):
        return {}
    if not isinstance(notes := load(path), dict) or not all(isinstance(note, dict) for note in notes.values()):
        raise invalid(f"cannot read {path}: it holds {describe(notes)}, not a dict for each parameter")
    return notes


def state_of(model: _C.Model) -> dict[str, Tensor]:
    """Return the parameters under their keys in the saved layer's state dict, if those were noted, or else by name."""
    notes, state = notes_on(model), {}
    for name, (tensor, _) in named_parameters(model).items():
        tensor.name = name
        state[str(notes.get(name, {}).get("structured_name", name))] = tensor
    return state


def as_inputs(caller: str, values: Sequence[Any], names: list[str]) -> list[Tensor]:
    """Check that there is a tensor or an array for each of a model's inputs, and return tensors."""
    if len(values) != len(names):
        raise invalid(f"{caller}: the model has the inputs {names}, but was given {len(values)}")
    for name, value in zip(names, values, strict=True):
        if not isinstance(value, Tensor) and not isinstance(value, (np.ndarray, np.generic)):
            raise invalid(f"{caller}: {name!r} must be a Tensor or an array, not {describe(value)}", TypeError)
    return [value if isinstance(value, Tensor) else to_tensor(value) for value in values]
