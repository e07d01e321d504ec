"""Layers that hold other layers, or parameters."""

from __future__ import annotations

import operator
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any

from sampan._C import Tensor, ops
from sampan._errors import describe
from sampan.framework.parameter import Parameter
from sampan.nn.layer.layers import Layer
from sampan.tensor._define import aliases


def _key(table: Mapping[str, Any], index: Any) -> str:
    """Return the key at a position. A string is a key already."""
    if isinstance(index, str):
        return index
    if not -len(table) <= (position := operator.index(index)) < len(table):
        raise IndexError(f"index {position} is out of range for {len(table)} items")
    return list(table)[position]


def _pairs(given: Any) -> list[tuple[str, Any]]:
    if not isinstance(given, Iterable):
        raise AssertionError(f"expected a mapping or pairs of a key and a value, not {describe(given)}")
    if isinstance(given, (Mapping, LayerDict, ParameterDict)):
        return [(key, given[key]) for key in given]
    return [(key, value) for key, value in given]


def _checked(parameter: Parameter) -> Parameter:
    if not isinstance(parameter, Parameter):
        raise AssertionError(f"expected a Parameter, not {type(parameter).__name__}")
    return parameter


def _append(container: Layer, layer: Layer | None) -> None:
    number = len(container._sub_layers)
    while str(number) in container._sub_layers:
        number += 1
    container.add_sublayer(str(number), layer)


def _renumber(container: Layer, layers: list[Layer]) -> None:
    container._sub_layers.clear()
    container._sub_layers.update((str(number), layer) for number, layer in enumerate(layers))


def _insert(container: Layer, index: int, layer: Layer, error: type[Exception]) -> None:
    layers = list(container._sub_layers.values())
    if not -len(layers) <= index <= len(layers):
        raise error(f"insert: index {index} is out of range for {len(layers)} layers")
    # This refuses what is not a layer, before anything has moved.
    _append(container, layer)
    layers.insert(index, layer)
    _renumber(container, layers)


class Sequential(Layer):
    """Feeds each layer the result of the one before. Takes layers, (name, layer) pairs or an ordered dict."""

    def __init__(self, *layers: Any) -> None:
        super().__init__()
        if len(layers) == 1 and isinstance(layers[0], Mapping):
            layers = tuple(layers[0].items())
        named = layers and isinstance(layers[0], (list, tuple))
        for name, layer in layers if named else enumerate(layers):
            self.add_sublayer(str(name), layer)

    def forward(self, input: Any) -> Any:
        """Run the layers in order."""
        for layer in self._sub_layers.values():
            input = layer(input)
        return input

    def __getitem__(self, name: str | int | slice) -> Any:
        if isinstance(name, slice):
            return type(self)(*list(self._sub_layers.values())[name])
        return self._sub_layers[_key(self._sub_layers, name)]

    def __setitem__(self, name: str | int, layer: Layer) -> None:
        past_the_end = isinstance(name, int) and name >= len(self)
        self.add_sublayer(str(name) if past_the_end else _key(self._sub_layers, name), layer)

    def __delitem__(self, name: str | int) -> None:
        # The other layers keep their names, and a number is first of all a name.
        del self._sub_layers[str(name) if str(name) in self._sub_layers else _key(self._sub_layers, name)]

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Layer]:
        return iter(self._sub_layers.values())

    def append(self, module: Layer) -> Sequential:
        """Add a layer at the end."""
        _append(self, module)
        return self

    def insert(self, index: int, module: Layer) -> Sequential:
        """Add a layer before position `index`, and number all layers afresh."""
        _insert(self, index, module, IndexError)
        return self

    def extend(self, sequential: Iterable[Layer]) -> Sequential:
        """Add layers at the end."""
        for layer in list(sequential):
            self.append(layer)
        return self


class LayerList(Layer):
    """A list whose layers are registered."""

    @aliases(sublayers="modules")
    def __init__(self, sublayers: Iterable[Layer] | None = None) -> None:
        super().__init__()
        for layer in () if sublayers is None else sublayers:
            _append(self, layer)

    def __getitem__(self, idx: int | str | slice) -> Any:
        layers = self._sub_layers
        if isinstance(idx, slice):
            return type(self)(list(layers.values())[idx])
        if type(idx) is int and (key := str(idx)) in layers:
            return layers[key]
        return layers[_key(layers, idx)]

    def __setitem__(self, idx: int, sublayer: Layer) -> None:
        self.add_sublayer(_key(self._sub_layers, idx), sublayer)

    def __delitem__(self, idx: int | slice) -> None:
        layers = list(self)
        del layers[idx]
        _renumber(self, layers)

    def __len__(self) -> int:
        return len(self._sub_layers)

    def __iter__(self) -> Iterator[Layer]:
        return iter(self._sub_layers.values())

    def __iadd__(self, modules: Iterable[Layer]) -> LayerList:
        return self.extend(modules)

    def __add__(self, other: Iterable[Layer]) -> LayerList:
        return LayerList([*self, *other])

    @aliases(sublayer="module")
    def append(self, sublayer: Layer) -> LayerList:
        """Add a layer at the end."""
        _append(self, sublayer)
        return self

    @aliases(sublayer="module")
    def insert(self, index: int, sublayer: Layer) -> None:
        """Add a layer before position `index`."""
        _insert(self, index, sublayer, AssertionError)

    @aliases(sublayers="modules")
    def extend(self, sublayers: Iterable[Layer]) -> LayerList:
        """Add layers at the end."""
        for layer in list(sublayers):
            _append(self, layer)
        return self

    def pop(self, key: int | slice) -> Any:
        """Remove what is at a position or in a slice, and return it."""
        removed = self[key]
        del self[key]
        return removed


class LayerDict(Layer):
    """An ordered dict whose layers are registered."""

    @aliases(sublayers="modules")
    def __init__(self, sublayers: Any = None) -> None:
        super().__init__()
        if sublayers is not None:
            self.update(sublayers)

    def __getitem__(self, key: str) -> Layer:
        return self._sub_layers[key]

    def __setitem__(self, key: str, sublayer: Layer) -> None:
        self.add_sublayer(key, sublayer)

    def __delitem__(self, key: str) -> None:
        del self._sub_layers[key]

    def __len__(self) -> int:
        return len(self.keys())

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __contains__(self, key: str) -> bool:
        return key in self.keys()

    def clear(self) -> None:
        """Remove all layers."""
        self._sub_layers.clear()

    def pop(self, key: str) -> Layer:
        """Remove a layer, and return it."""
        return self._sub_layers.pop(key)

    def keys(self) -> KeysView[str]:
        """Return the names."""
        return self._sub_layers.keys()

    def items(self) -> ItemsView[str, Layer]:
        """Return the names with their layers."""
        return self._sub_layers.items()

    def values(self) -> ValuesView[Layer]:
        """Return the layers."""
        return self._sub_layers.values()

    @aliases(sublayers="modules")
    def update(self, sublayers: Any) -> None:
        """Add or replace layers, from a mapping or from pairs."""
        for key, layer in _pairs(sublayers):
            self.add_sublayer(key, layer)


class ParameterList(Layer):
    """A list whose parameters are registered."""

    def __init__(self, parameters: Iterable[Parameter] | None = None) -> None:
        super().__init__()
        for parameter in () if parameters is None else parameters:
            self.append(_checked(parameter))

    def __getitem__(self, idx: int | str) -> Parameter:
        return self._parameters[_key(self._parameters, idx)]

    def __setitem__(self, idx: int, param: Tensor) -> None:
        # As in Paddle, the parameter stays and takes the values, so an optimizer that holds it goes on updating it.
        self[idx]._set_data(ops.assign(param.detach()))

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self._parameters.values())

    def append(self, parameter: Parameter) -> ParameterList:
        """Add a parameter at the end."""
        self.add_parameter(str(len(self)), parameter)
        return self


class ParameterDict(Layer):
    """An ordered dict whose parameters are registered."""

    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        if parameters is not None:
            self.update(parameters)

    def __getitem__(self, key: str) -> Parameter:
        return self._parameters[key]

    def __setitem__(self, key: str, param: Parameter) -> None:
        self.add_parameter(key, _checked(param))

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[str]:
        return iter(self._parameters)

    def update(self, parameters: Any) -> None:
        """Add or replace parameters, from a mapping or from pairs."""
        for key, parameter in _pairs(parameters):
            self[key] = parameter
