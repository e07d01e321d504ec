"""The half of `Layer` that holds parameters, buffers and sublayers, and finds them."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor
from sampan._errors import describe
from sampan.framework.parameter import Parameter
from sampan.nn.layer._members import Members
from sampan.tensor._define import aliases

if TYPE_CHECKING:
    from sampan.nn.layer.layers import Layer

_TABLES = ("_parameters", "_sub_layers", "_buffers")


def _join(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


class Tree:
    """Sorts what is assigned to it into three tables, by type. An entry may be None."""

    _parameters: OrderedDict[str, Any]
    _sub_layers: OrderedDict[str, Any]
    _buffers: OrderedDict[str, Any]
    _non_persistable_buffer_names_set: set[str]

    def __init__(self) -> None:
        for table in _TABLES:
            setattr(self, table, Members(self))
        self._non_persistable_buffer_names_set = set()

    # Attributes

    def __getattr__(self, name: str) -> Any:
        # Members are found without this, unless a program has put in a table of its own.
        if (table := self._table_with(name)) is not None:
            return table[name]
        return object.__getattribute__(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        home = self._table_with(name)
        if home is None and not isinstance(value, (Tensor, Tree)):
            if name in _TABLES and isinstance(old := vars(self).get(name), Members) and old is not value:
                for member in old:
                    old.hide(member)
            object.__setattr__(self, name, value)
            return
        if "_buffers" not in vars(self):
            raise ValueError(f"{type(self).__name__}: super().__init__() should be called first, before setting {name}")
        if isinstance(getattr(type(self), name, None), property):
            object.__setattr__(self, name, value)
        if value is None:
            table = home
        elif isinstance(value, Parameter):
            table = self._parameters
        elif isinstance(value, Tree) and home is not self._parameters:
            table = self._sub_layers
        elif isinstance(value, Tensor) and (home is None or home is self._buffers):
            table = self._buffers
            if home is None:
                self._non_persistable_buffer_names_set.add(name)
        else:
            kind = "Parameter" if home is self._parameters else "Layer" if home is self._sub_layers else "Tensor"
            raise TypeError(f"assignment to '{name}' should be of type {kind} or None, but got {describe(value)}")
        assert table is not None
        if home is not None and home is not table:
            del home[name]
        vars(self).pop(name, None)
        table[name] = value

    def __delattr__(self, name: str) -> None:
        if (table := self._table_with(name)) is None:
            object.__delattr__(self, name)
        else:
            del table[name]
            vars(self).pop(name, None)
            self._non_persistable_buffer_names_set.discard(name)

    def _table_with(self, name: str) -> OrderedDict[str, Any] | None:
        state = self.__dict__
        for table in _TABLES:
            if name in state.get(table, ()):
                return state[table]
        return None

    def __dir__(self) -> list[str]:
        members = (name for table in _TABLES for name in vars(self).get(table, ()))
        return [name for name in {*super().__dir__(), *members} if not name[:1].isdigit()]

    def __getstate__(self) -> dict[str, Any]:
        tables = {table: OrderedDict(vars(self)[table]) for table in _TABLES}
        repeated = {name for table in tables.values() for name in table if vars(self).get(name, table) is table[name]}
        return {name: value for name, value in vars(self).items() if name not in repeated} | tables

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        vars(self).update({table: Members(self, state[table]) for table in _TABLES})

    @property
    def _modules(self) -> OrderedDict[str, Any]:
        return self._sub_layers

    @_modules.setter
    def _modules(self, layers: Any) -> None:
        self._sub_layers = OrderedDict(layers)

    @property
    def _non_persistent_buffers_set(self) -> set[str]:
        return self._non_persistable_buffer_names_set

    # Adding

    def _check_new(self, table: str, name: str, value: Any, kind: type) -> None:
        if table not in vars(self):
            raise ValueError(f"{type(self).__name__}: super().__init__() should be called first, before adding {name}")
        if not isinstance(name, str):
            raise TypeError(f"the name of a {kind.__name__} must be a string, not {describe(name)}")
        if not name or "." in name:
            raise KeyError(f"the name of a {kind.__name__} cannot be empty or hold a dot, but is {name!r}")
        if hasattr(self, name) and name not in vars(self)[table]:
            raise KeyError(f"attribute '{name}' already exists")
        if value is not None and not (isinstance(value, kind) and isinstance(value, Parameter) == (kind is Parameter)):
            raise TypeError(f"'{name}' must be a {kind.__name__} or None, not a {type(value).__name__}")

    def add_parameter(self, name: str, parameter: Parameter | None) -> Parameter | None:
        """Register a parameter, and return it."""
        self._check_new("_parameters", name, parameter, Parameter)
        self._parameters[name] = parameter
        return parameter

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Register a parameter."""
        self.add_parameter(name, param)

    @aliases(persistable="persistent")
    def register_buffer(self, name: str, tensor: Tensor | None, persistable: bool = True) -> None:
        """Register a tensor that is not trained. It is in the state dict if it is `persistable`."""
        self._check_new("_buffers", name, tensor, Tensor)
        self._buffers[name] = tensor
        if persistable:
            self._non_persistable_buffer_names_set.discard(name)
        else:
            self._non_persistable_buffer_names_set.add(name)

    def add_sublayer(self, name: str, sublayer: Layer | None) -> Layer | None:
        """Register a sublayer, and return it."""
        if sublayer is not None and not isinstance(sublayer, Tree):
            raise AssertionError(f"sublayer '{name}' must be a Layer or None, not {describe(sublayer)}")
        self._sub_layers[name] = sublayer
        return sublayer

    def add_module(self, name: str, module: Layer | None) -> None:
        """Register a sublayer."""
        self.add_sublayer(name, module)

    register_module = add_module

    # Finding by a dotted path

    def get_sublayer(self, target: str) -> Any:
        """Return the sublayer at a path such as `"encoder.0"`."""
        layer = self
        for name in target.split(".") if target else ():
            if not isinstance(layer := getattr(layer, name), Tree):
                raise AttributeError(f"`{name}` is not an nn.Layer")
        return layer

    @aliases(layer="module")
    def set_sublayer(self, target: str, layer: Layer, strict: bool = False) -> None:
        """Put `layer` at a path. With `strict`, there must be one there already."""
        if not target:
            raise ValueError("set_sublayer: the target is empty")
        if not isinstance(layer, Tree):
            raise ValueError(f"set_sublayer: {describe(layer)} is not an nn.Layer")
        path, _, name = target.rpartition(".")
        parent = self.get_sublayer(path)
        if strict or hasattr(parent, name):
            parent.get_sublayer(name)
        setattr(parent, name, layer)

    get_submodule = get_sublayer
    set_submodule = set_sublayer

    def get_parameter(self, target: str) -> Tensor:
        """Return the parameter at a path such as `"encoder.0.weight"`."""
        path, _, name = target.rpartition(".")
        if not isinstance(parameter := getattr(self.get_sublayer(path), name), Tensor):
            raise AttributeError(f"`{name}` is not an nn.Parameter")
        return parameter

    def get_buffer(self, target: str) -> Tensor:
        """Return the buffer at a path."""
        path, _, name = target.rpartition(".")
        if name not in (buffers := self.get_sublayer(path)._buffers):
            raise AttributeError(f"`{name}` is not a buffer")
        return buffers[name]

    # Walking

    def named_children(self) -> Iterator[tuple[str, Layer]]:
        """Yield each direct sublayer once, with its name."""
        seen = set()
        for name, layer in self._sub_layers.items():
            if layer is not None and layer not in seen:
                seen.add(layer)
                yield name, layer

    def children(self) -> Iterator[Layer]:
        """Yield each direct sublayer once."""
        return (layer for _, layer in self.named_children())

    def named_sublayers(
        self,
        prefix: str = "",
        include_self: bool = False,
        layers_set: set[Any] | None = None,
        remove_duplicate: bool = True,
    ) -> Iterator[tuple[str, Any]]:
        """Yield the layers below this one with their paths, parents first, leaving out those in `layers_set`."""
        seen = set() if layers_set is None else layers_set
        if include_self and self not in seen:
            if remove_duplicate:
                seen.add(self)
            yield prefix, self
        for name, layer in self._sub_layers.items():
            if layer is not None:
                yield from layer.named_sublayers(
                    prefix=_join(prefix, name), include_self=True, layers_set=seen, remove_duplicate=remove_duplicate
                )

    def sublayers(self, include_self: bool = False) -> list[Layer]:
        """List the layers below this one, parents first."""
        return [layer for _, layer in self.named_sublayers(include_self=include_self)]

    def named_modules(
        self, memo: set[Any] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Layer]]:
        """Yield this layer and those below it, with their paths."""
        return self.named_sublayers(prefix, True, memo, remove_duplicate)

    def modules(self) -> Iterator[Layer]:
        """Yield this layer and those below it."""
        return (layer for _, layer in self.named_modules())

    def _named_tensors(self, table: str, prefix: str, deep: bool, remove_duplicate: bool) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, layer in self.named_sublayers(prefix, True, None, remove_duplicate) if deep else [(prefix, self)]:
            for name, tensor in getattr(layer, table).items():
                if tensor is not None and not (remove_duplicate and id(tensor) in seen):
                    seen.add(id(tensor))
                    yield _join(path, name), tensor

    @aliases(include_sublayers="recurse")
    def named_parameters(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Yield the parameters with their paths."""
        return self._named_tensors("_parameters", prefix, include_sublayers, remove_duplicate)

    @aliases(include_sublayers="recurse")
    def parameters(self, include_sublayers: bool = True) -> list[Parameter]:
        """List each parameter once."""
        return [parameter for _, parameter in self.named_parameters(include_sublayers=include_sublayers)]

    @aliases(include_sublayers="recurse")
    def named_buffers(
        self, prefix: str = "", include_sublayers: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Yield the buffers with their paths."""
        return self._named_tensors("_buffers", prefix, include_sublayers, remove_duplicate)

    @aliases(include_sublayers="recurse")
    def buffers(self, include_sublayers: bool = True) -> list[Tensor]:
        """List each buffer once."""
        return [buffer for _, buffer in self.named_buffers(include_sublayers=include_sublayers)]
