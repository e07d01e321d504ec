"""A saved model as a Layer."""

from __future__ import annotations

import functools
import os
import types
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from sampan import _C
from sampan._C import Tensor
from sampan._errors import invalid
from sampan._tracing import by_mode
from sampan.framework._model import Path, as_inputs, named_parameters, notes_on, open_model
from sampan.framework.mode import _precision, eager
from sampan.framework.parameter import Parameter
from sampan.nn.layer.layers import Layer
from sampan.static._input_spec import InputSpec
from sampan.utils import unique_name

if TYPE_CHECKING:
    from sampan.static._program import Program


class _Method:
    """One saved program, and the keys under which a layer has its parameters. Copies of the layer share it."""

    def __init__(self, name: str, model: _C.Model, keys: dict[str, str]) -> None:
        self.__name__, self.model = name, model
        self.keys = [keys[parameter] for parameter, _, _ in model.summary.parameters]
        self.input_names = [input for input, _, _ in model.summary.inputs]

    def __call__(self, layer: Layer, /, *inputs: Any) -> Any:
        tensors = as_inputs(self.__name__, inputs, self.input_names)
        if _precision.state:
            warnings.warn("auto_cast: a loaded model runs in the precision that it was saved in", stacklevel=2)
        run = functools.partial(self.model, tensors, [layer._parameters[key] for key in self.keys])
        results = by_mode(layer.training, lambda: run(True), lambda: run(False))
        return results[0] if len(results) == 1 else results

    def __deepcopy__(self, memo: object) -> _Method:
        return self

    def __reduce__(self) -> NoReturn:
        raise NotImplementedError("(Unimplemented) a TranslatedLayer cannot be pickled; write it with jit.save")


class TranslatedLayer(Layer):
    """What `load` returns. It starts in eval mode, and has each saved method under its name.

    The files keep no sublayers, so its parameters and buffers are all parameters: `param_0`, `param_1` and so on.
    """

    def __init__(self, programs: dict[str, _C.Model], persistable_vars: dict[str, Parameter]) -> None:
        super().__init__()
        keys = {name: f"param_{position}" for position, name in enumerate(persistable_vars)}
        for name, parameter in persistable_vars.items():
            self.add_parameter(keys[name], parameter)
        self._methods = {name: _Method(name, model, keys) for name, model in programs.items()}
        self.eval()

    def forward(self, *inputs: Any) -> Any:
        """Run the saved program on tensors or arrays. Return its one result, or else a flat list of them."""
        return self._methods["forward"](self, *inputs)

    def __getattr__(self, name: str) -> Any:
        method = vars(self).get("_methods", {}).get(name)
        return super().__getattr__(name) if method is None else _bound(method, self)

    def __dir__(self) -> list[str]:
        return [*{*super().__dir__(), *self._methods}]

    def program(self, method_name: str = "forward") -> Program:
        """Return a saved method as a `static.Program`, which uses this layer's parameters."""
        from sampan.static._import import program_of

        method = self._method(method_name)
        return program_of(method.model, [self._parameters[key] for key in method.keys])

    def _method(self, name: str) -> _Method:
        if name not in self._methods:
            raise invalid(f"the model has no method {name!r}, only {list(self._methods)}")
        return self._methods[name]

    # Paddle's tools call these two.

    def _input_spec(self, method_name: str = "forward") -> list[InputSpec]:
        return [InputSpec(shape, dtype, name) for name, shape, dtype in self._method(method_name).model.summary.inputs]

    def _output_spec(self, method_name: str = "forward") -> list[InputSpec]:
        return [InputSpec(shape, dtype, name) for name, shape, dtype in self._method(method_name).model.summary.outputs]


def saved_spec(method: Any) -> list[InputSpec] | None:
    """Return the inputs of a loaded method, converted or not, and None for any other function."""
    function = getattr(method, "dygraph_function", method)
    layer = getattr(function, "__self__", None)
    if isinstance(layer, TranslatedLayer) and function.__name__ in layer._methods:
        return layer._input_spec(function.__name__)
    return None


def _bound(method: _Method, layer: Layer) -> Callable[..., Any]:
    def call(self: Layer, *inputs: Tensor) -> Any:
        return method(self, *inputs)

    call.__name__ = call.__qualname__ = method.__name__
    return types.MethodType(call, layer)


def _other_methods(program_file: str) -> Iterator[tuple[str, _C.Model]]:
    """Open each `PREFIX.METHOD.json` beside `PREFIX.json`, or the same with `.pdmodel`."""
    folder, file = os.path.split(program_file)
    prefix, suffix = os.path.splitext(file)
    for other in sorted(os.listdir(folder or ".")) if suffix else ():
        name, path = other.removeprefix(f"{prefix}.").removesuffix(suffix), os.path.join(folder, other)
        if other == f"{prefix}.{name}{suffix}" and name.isidentifier() and name != "forward" and _is_program(path):
            yield name, _C.Model.open(path)


def _is_program(path: str) -> bool:
    """Tell a program from the settings and vocabularies that are also kept in JSON."""
    if not os.path.isfile(path):
        return False
    if path.endswith(".pdmodel") or os.path.isfile(f"{path.removesuffix('.json')}.pdiparams"):
        return True
    with open(path, "rb") as file:
        return b'"base_code"' in file.read(256)


@eager
def load(path: Path, **configs: Any) -> TranslatedLayer:
    """Read a model that `save` or `static.save_inference_model` wrote, here or in Paddle, to run or to train further.

    `path` is the prefix of its files, its program file or its folder. The options `model_filename` and
    `params_filename` choose other files in that folder.
    """
    forward = open_model("jit.load", path, configs)
    programs = {"forward": forward, **dict(_other_methods(forward.summary.program_file))}
    notes, parameters = notes_on(forward), {}
    for model in programs.values():
        for name, (tensor, trainable) in named_parameters(model).items():
            if name not in parameters:
                trainable = not notes.get(name, {}).get("stop_gradient", not trainable)
                parameters[name] = Parameter(tensor, name=unique_name.generate(name), trainable=trainable)
    return TranslatedLayer(programs, parameters)
