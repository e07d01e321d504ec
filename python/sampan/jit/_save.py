"""A Layer or a function as a saved model."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._graph.choice import Choice
from sampan._graph.functional import as_tensors
from sampan._graph.lists import Splice
from sampan._graph.number import kind_of
from sampan._graph.places import Place, is_a
from sampan._graph.state import Snapshot
from sampan._graph.trace import Unconvertible, refuse
from sampan.autograd import no_grad
from sampan.framework.mode import eager
from sampan.jit._arguments import Call, Parameters, Shapes, is_numeric_array
from sampan.jit._cache import ProgramCache, _tracing
from sampan.jit._function import StaticFunction
from sampan.jit._load import TranslatedLayer, saved_spec
from sampan.jit._program import ConcreteProgram
from sampan.jit._specs import _mapped, agree, checked_specs, examples
from sampan.jit._writes import Writes, blame
from sampan.nn.layer.layers import Layer
from sampan.static._input_spec import InputSpec
from sampan.utils import flatten

# `clip_extra` and `skip_prune_program` are about what Sampan never writes, and hooks are always kept.
_OPTIONS = {
    "clip_extra",
    "combine_params",
    "input_names_after_prune",
    "output_spec",
    "skip_forward",
    "skip_prune_program",
    "with_hook",
}


class _Saved(ConcreteProgram):
    """The trace of a function that is to be saved. It leaves everything as it was.

    Its graph gives the outputs, the next values of the tensors in `stored`, and the placeholders that are `kept`.
    """

    def __init__(self, function: Any, call: Call, names: list[str], kept: list[int], chosen: list[int] | None) -> None:
        self._kept, self._chosen = kept, chosen
        self.stored: list[Tensor] = []
        super().__init__(function, call, names, True, True)

    def _call_traced(self, args: list[Any], kwargs: dict[str, Any], snapshot: Snapshot) -> Any:
        self._trace.is_saved = True
        leaves = flatten(super()._call_traced(args, kwargs, snapshot))
        if Splice in map(type, leaves):
            refuse("a saved model cannot return a list of unknown length; stack it")
        for choice in (leaf for leaf in leaves if type(leaf) is Choice):
            # A number may take a tensor's place, as the 0 that a sum starts from does.
            others = [x for x in choice.options if not kind_of(x)]
            if not all(is_a(x, Tensor) and (x.dtype, x.ndim) == (others[0].dtype, others[0].ndim) for x in others):
                refuse("a saved model must return tensors of the same dtypes and ranks on every path")
        outputs = [x for x in map(as_tensors, leaves) if is_a(x, Tensor)]
        if not outputs:
            raise invalid("jit.save: the function returns no tensor")
        if self._chosen is not None and not all(-len(outputs) <= at < len(outputs) for at in self._chosen):
            raise invalid(f"jit.save: output_spec asks for outputs {self._chosen}, but there are {len(outputs)}")
        return outputs if self._chosen is None else [outputs[at] for at in self._chosen]

    def _export_all(self, result: Any, writes: Writes, snapshot: Snapshot) -> tuple[list[Any], list[Any]]:
        used = (*self._trace.captured(), *result, *(new for _, new in writes.stored))
        read, following = {x._handle for x in used if is_a(x, Tensor)}, []
        for write, new in writes.stored:
            old: Any = None if write.nest is not None else snapshot.original(write.place)
            if is_a(old, Tensor) and old._handle in read:
                if not is_a(new, Tensor) or (new.dtype, new._traced_shape) != (old.dtype, old.shape):
                    raise blame(write.place, snapshot, f"{write.place} changes its shape or dtype from call to call")
                self.stored.append(old)
                following.append(new)
        return [*result, *following, *(self.placeholders[at] for at in self._kept)], []

    def _settle(self, once: dict[Place, Any]) -> None:
        pass


def _named(value: Any, name: str) -> Iterator[tuple[str, InputSpec]]:
    """List the specs in an argument in Paddle's order, each with its own name or else one for its place."""
    if isinstance(value, InputSpec):
        yield value.name or name, value
    elif isinstance(value, dict):
        for key in sorted(value):
            yield from _named(value[key], str(key))
    elif isinstance(value, (list, tuple)):
        for position, item in enumerate(value):
            yield from _named(item, f"{name}_{position}")


def _arguments(method: Any, input_spec: Any) -> tuple[list[Any], dict[str, Any]]:
    """Return what to trace with: the decorator's spec, or else the caller's, or else the latest call's."""
    given = None if input_spec is None else checked_specs(input_spec)
    if isinstance(method, StaticFunction):
        own, latest = method._options.input_spec, method._cache.latest
        if own is not None and given is not None and not agree(own, given):
            raise invalid(f"jit.save: the input_spec {given} conflicts with that of to_static, {own}")
        given = given if own is None else own
        if given is None and latest is not None:
            args, kwargs = _mapped([latest.inputs, latest.keywords], Tensor, _describe)
            return args, kwargs
    if given is None and (given := saved_spec(method)) is None:
        raise invalid("jit.save: give an input_spec, or convert the function with to_static and call it first")
    return _mapped(given, object, lambda x: InputSpec.from_numpy(x) if is_numeric_array(x) else x), {}


def _describe(x: Tensor) -> InputSpec:
    return InputSpec(list(x._traced_shape), x.dtype, stop_gradient=x.stop_gradient)


def _chosen(method: Any, output_spec: Any) -> list[int] | None:
    """Return the positions of the outputs to keep."""
    if output_spec is None:
        return None
    latest = method._cache.latest if isinstance(method, StaticFunction) else None
    positions = {x._handle: at for at, x in enumerate(latest.outputs if latest else ())}
    if isinstance(output_spec, (list, tuple)):
        found = [positions.get(item._handle) if isinstance(item, Tensor) else item for item in output_spec]
        if found and all(isinstance(at, int) for at in found):
            return [at or 0 for at in found]
    raise invalid("jit.save: output_spec must list positions of outputs, or items of a converted function's `outputs`")


def _translated(target: Any, method: Any, input_spec: Any, options: dict[str, Any]) -> Any:
    """Return the program for calling `target`, which is `method` or the Layer whose `forward` that is."""
    from sampan._export.model import translate

    function = method.dygraph_function if isinstance(method, StaticFunction) else method
    parameters = Parameters(function, follow_wrapped=True)
    args, kwargs = _arguments(method, input_spec)
    known = parameters.names or [spec.name or "" for spec in saved_spec(method) or ()]
    labels = itertools.chain(known, (f"input_{at}" for at in itertools.count(len(known))))
    specs = [
        pair for name, value in (*zip(labels, args, strict=False), *kwargs.items()) for pair in _named(value, name)
    ]
    shapes: Shapes = {}
    args, kwargs = examples([args, kwargs], shapes)
    with no_grad():
        call = Call(tuple(args), kwargs, shapes, True)
    order = {id(x): position for position, x in enumerate(call.tensors)}
    tensors = [x for x in flatten([args, list(kwargs.values())]) if isinstance(x, Tensor)]
    names = {order[id(x)]: name for x, (name, _) in zip(tensors, specs, strict=True)}
    wanted = options.get("input_names_after_prune")
    if wanted is not None and (unknown := set(wanted) - set(names.values())):
        raise invalid(f"jit.save: the inputs are {list(names.values())}, and none is named {sorted(unknown)}")
    kept = [at for at, name in names.items() if wanted is None or name in wanted]
    chosen = _chosen(method, options.get("output_spec"))
    try:
        with _tracing, no_grad():
            saved = _Saved(function if target is method else target, call, parameters.names, kept, chosen)
    except (Exception, Unconvertible) as error:
        raise ProgramCache(function, parameters.names, True)._explained(error) from error.__cause__
    outside: dict[int, Tensor | str] = {x._handle: x for x in saved.parameters}
    outside |= {x._handle: names.get(at, "an argument") for at, x in enumerate(saved.placeholders)}
    inputs = [(names[at], saved.placeholders[at]) for at in kept]
    return translate(saved._graph, inputs, lambda x: outside[x._handle], saved.stored, wanted is not None)


def _methods(layer: Layer) -> dict[str, Any]:
    """Find a Layer's converted methods, and its `forward`."""
    names = [name for name in dir(layer) if isinstance(inspect.getattr_static(layer, name, None), StaticFunction)]
    return {name: getattr(layer, name) for name in ["forward", *names]}


@eager
def save(layer: Layer | Callable[..., Any], path: Any, input_spec: Sequence[Any] | None = None, **configs: Any) -> None:
    """Write a Layer or a function as `path` + ".json" and ".pdiparams", which Paddle and Sampan can run.

    Dropouts and batch norms are saved as in eval mode. A Layer's other converted methods go to `path.METHOD.json`.
    `output_spec` picks outputs by position, and `input_names_after_prune` the inputs that those need. With
    `combine_params`, ".pdiparams" holds the parameters of all methods, and ".meta" the converted properties.
    """
    from sampan._export import files

    prefix = files.checked_prefix("jit.save", path)
    if unknown := [
        key for key, value in configs.items() if key not in _OPTIONS and (key, value) != ("separate_parameters", False)
    ]:
        raise invalid(f"jit.save: there is no option {unknown[0]!r}")
    if not callable(layer) or isinstance(layer, type):
        raise invalid(f"jit.save: expected a Layer or a function, not {describe(layer)}", TypeError)
    from sampan.distributed import DataParallel

    if isinstance(layer, DataParallel):
        layer = layer._layers
    methods = _methods(layer) if isinstance(layer, Layer) else {"forward": layer}
    if isinstance(layer, TranslatedLayer) and input_spec is None:
        methods |= {name: getattr(layer, name) for name in layer._methods}
    if configs.get("skip_forward") and isinstance(layer, Layer) and not isinstance(layer.forward, StaticFunction):
        del methods["forward"]
    properties = {name: methods.pop(name) for name in list(methods) if getattr(methods[name], "is_property", False)}
    if input_spec is not None and set(methods) != {"forward"}:
        raise invalid(f"jit.save: input_spec must be None, since the methods {list(methods)} are saved")
    programs = {
        prefix if name == "forward" else f"{prefix}.{name}": _translated(
            layer if name == "forward" else method, method, input_spec, configs
        )
        for name, method in methods.items()
    }
    contents = files.contents_of(programs)
    if configs.get("combine_params"):
        groups = [group for group in contents.values() if not isinstance(group, bytes)]
        contents[f"{prefix}.pdiparams"] = {name: x for group in groups for name, x in group.items()}
        entries = (files.property_entry(method.__qualname__, method()) for method in properties.values())
        contents[f"{prefix}.meta"] = b"".join(entries)
    files.write(contents)
