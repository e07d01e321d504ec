"""What `to_static` makes of a function or a method."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from types import MethodType
from typing import Any, NamedTuple

from sampan import _C
from sampan._C import Tensor
from sampan._graph.stores import GRAPHS
from sampan._graph.trace import tracing
from sampan.jit import _calls, _settings
from sampan.jit._arguments import Call, Parameters, Shapes
from sampan.jit._cache import Eager, ProgramCache, converted_source, warn
from sampan.jit._program import ConcreteProgram
from sampan.jit._specs import agree, checked_specs, examples, match
from sampan.nn.layer.layers import Layer
from sampan.static._program import Program


class Options(NamedTuple):
    """The arguments of `to_static`."""

    input_spec: list[Any] | None
    full_graph: bool
    is_property: bool


class _Methods(dict["StaticFunction", "StaticFunction"]):
    """An object's converted methods. It keeps them itself, so that they and their graphs go when it does."""

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()


class StaticFunction:
    """A function that runs as a graph. It is traced for each new kind of call."""

    # The `__dict__` is left to the function's own attributes, which are all that a snapshot looks at.
    __slots__ = ("__dict__", "__weakref__", "_cache", "_function", "_is_eager", "_options", "_parameters", "_unowned")
    __name__: str

    def __init__(self, function: Callable[..., Any], options: Options) -> None:
        if isinstance(function, StaticFunction):
            function = function.dygraph_function
        functools.update_wrapper(self, function, updated=("__dict__",) if inspect.isroutine(function) else ())
        self._function: Any = function
        self._options, self._is_eager = options, options.is_property
        self._parameters = Parameters(function, follow_wrapped=options.input_spec is not None)
        self._cache = ProgramCache(function, self._parameters.names, options.full_graph)
        self._unowned: dict[int, dict[str, Any]] = {}

    def __get__(self, instance: object, owner: type | None = None) -> StaticFunction:
        if instance is None or inspect.ismethod(self._function) or not hasattr(self._function, "__get__"):
            return self
        state = getattr(instance, "__dict__", None)
        if not isinstance(state, dict):  # A class, or an object with slots.
            state = self._unowned.setdefault(id(instance), {})
        method = state.get(GRAPHS, {}).get(self)
        # A shallow copy of an object starts out with the original's methods.
        if method is None or method._function.__self__ is not instance:
            method = StaticFunction(MethodType(self._function, instance), self._options)
            state[GRAPHS] = _Methods({**state.get(GRAPHS, {}), self: method})
        return method

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the function, through its graph if it can have one."""
        if _C.is_tracing():
            return self._inline(*args, **kwargs)
        if self._is_eager or not _settings.enabled:
            return self._function(*args, **kwargs)
        try:
            return self._cache.run(self._call(args, kwargs, {}))
        except Eager as eager:
            reason = eager.reason
        # If this raises too, the fault lay with the call and not with its conversion.
        result = self._function(*args, **kwargs)
        if reason is not None and not self._is_eager:
            self._is_eager = True
            warn(f"{self._cache.name} runs eagerly, because {reason}")
        return result

    def _inline(self, /, *args: Any, **kwargs: Any) -> Any:
        """Add the function's ops to the trace in progress."""
        if not _settings.enabled:
            return self._function(*args, **kwargs)
        return _calls.run(self._function, args, kwargs)

    def _call(self, args: tuple[Any, ...], kwargs: dict[str, Any], shapes: Shapes) -> Call:
        specs, full, _ = self._options
        if kwargs or len(args) < len(self._parameters.names):
            args, kwargs = self._parameters.bind(args, kwargs)
        if specs is not None:
            if full and kwargs:
                raise ValueError(f"to_static: an input_spec cannot describe the keyword arguments {', '.join(kwargs)}")
            # Called through its class, a method gets its object as an argument, which the spec leaves out.
            first = int(self._parameters.names[:1] == ["self"])
            args = args[:first] + match(specs, args[first:], shapes, strict=full)
        return Call(args, kwargs, shapes, full)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # Graphs are left behind. A function that was decorated where it stands is found there again.
        name = getattr(self, "__qualname__", "")
        found: object = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return name if found is self else (StaticFunction, (self._function, self._options))

    def __repr__(self) -> str:
        return f"<StaticFunction {self._cache.name}>"

    # The function

    @property
    def dygraph_function(self) -> Callable[..., Any]:
        """The function as it was written."""
        return self._function

    @property
    def class_instance(self) -> Any:
        """The object of a method, or None."""
        return self._function.__self__ if inspect.ismethod(self._function) else None

    @property
    def is_property(self) -> bool:
        """Whether it only supplies a value to be saved with the model."""
        return self._options.is_property

    def rollback(self) -> Callable[..., Any]:
        """Return the function as it was written. A Layer, and all below it, gets its own methods back."""
        if isinstance(layer := self.class_instance, Layer):
            vars(layer)[self.__name__] = self._function
            for inner in layer.sublayers():
                for name in {*vars(inner), *dir(type(inner))}:
                    if isinstance(inspect.getattr_static(inner, name), StaticFunction):
                        vars(inner)[name] = getattr(inner, name)._function
        return self._function

    def train(self) -> None:
        """Do nothing, as each layer that the function uses has a mode of its own."""
        if isinstance(self.class_instance, Layer):
            raise RuntimeError(f"{self._cache.name} follows the mode of its Layer: call train() or eval() on that")

    eval = train

    # Its graphs

    def _need_full_graph(self, name: str) -> None:
        if not self._options.full_graph:
            raise RuntimeError(f"{name} needs to_static(full_graph=True), as the function may otherwise have no graph")
        if self.is_property:
            raise RuntimeError(f"{name} is not available with to_static(property=True)")

    @property
    def code(self) -> str:
        """The source text after conversion."""
        self._need_full_graph("code")
        return converted_source(self._function)

    @property
    def program_cache(self) -> ProgramCache:
        """The graphs."""
        self._need_full_graph("program_cache")
        return self._cache

    def get_traced_count(self) -> int:
        """Return the number of graphs."""
        self._need_full_graph("get_traced_count")
        return len(self._cache)

    def get_concrete_program(self, /, *args: Any, **kwargs: Any) -> tuple[ConcreteProgram, Callable[[Any], Any]]:
        """Trace for arguments, which may be InputSpecs. Return the graph, and a function of a list of arguments."""
        self._need_full_graph("get_concrete_program")
        shapes: Shapes = {}
        with tracing(None):
            program = self._cache.program_for(self._call(examples(args, shapes), examples(kwargs, shapes), shapes))
        return program, lambda inputs: self(*inputs)

    def concrete_program_specify_input_spec(
        self, input_spec: list[Any] | None = None, with_hook: bool = False, is_prim_infer: bool = False
    ) -> ConcreteProgram:
        """Return the graph for the decorator's spec, or else this one, or else the latest call."""
        self._need_full_graph("concrete_program")
        if with_hook:
            raise NotImplementedError("(Unimplemented) the hooks of the outermost Layer are not part of its graph")
        own = self._options.input_spec
        if own is None and input_spec is None:
            if self._cache.latest is None:
                raise ValueError(f"{self._cache.name} has no graph yet: call it, or give to_static an input_spec")
            return self._cache.latest
        if own is not None and input_spec is not None and not agree(own, checked_specs(input_spec)):
            raise ValueError(f"the input_spec {input_spec} conflicts with that of to_static, {own}")
        return self.get_concrete_program(*(input_spec or () if own is None else own))[0]

    @property
    def concrete_program(self) -> ConcreteProgram:
        """The graph for the `input_spec`, or else for the latest call."""
        return self.concrete_program_specify_input_spec()

    @property
    def main_program(self) -> Program:
        """That graph as a `static.Program`."""
        return self.concrete_program.main_program

    @property
    def inputs(self) -> list[Tensor]:
        """That graph's symbolic arguments."""
        return list(self.concrete_program.placeholders)

    @property
    def outputs(self) -> list[Tensor]:
        """That graph's symbolic results."""
        return list(self.concrete_program.outputs)
