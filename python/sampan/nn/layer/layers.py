"""The base of every layer and model."""

from __future__ import annotations

import re
import types
import warnings
import weakref
from collections import OrderedDict, namedtuple
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan._tracing import hooks as graph_hooks
from sampan._tracing import is_tracing
from sampan._types import FLOATS, parse_dtype
from sampan._types import dtype as DType
from sampan.device import _gpu_named, _resolve
from sampan.framework.dtype import get_default_dtype
from sampan.framework.mode import converting, eager
from sampan.framework.parameter import _create
from sampan.nn.layer._tree import Tree
from sampan.tensor._places import move_in_place
from sampan.utils import unique_name

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, IntLike, PlaceLike

    Excluded = type | Sequence[type] | None
    L = TypeVar("L", bound="Layer")

Hook = Callable[..., Any]

# Where a class's name gets an underscore: ReLU is re_lu, and Conv2DTranspose is conv2d_transpose.
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")


class HookRemoveHelper:
    """The handle of a layer's hook."""

    def __init__(self, hooks: OrderedDict[int, Hook], hook_id: int) -> None:
        self._hooks_ref = weakref.ref(hooks)
        self._hook_id = hook_id

    def remove(self) -> None:
        """Remove the hook, if it is still there."""
        if (hooks := self._hooks_ref()) is not None:
            hooks.pop(self._hook_id, None)

    def __reduce__(self) -> tuple[Any, ...]:
        # A model that keeps its handles can be copied, and the copies remove the copy's hooks.
        hooks = self._hooks_ref()
        return HookRemoveHelper, (OrderedDict() if hooks is None else hooks, self._hook_id)


# `typing.NamedTuple` would compile its annotations, which slows the start.
_IncompatibleKeys = namedtuple("_IncompatibleKeys", "missing_keys unexpected_keys")
# One process's part of a tensor.
_Shard = namedtuple(
    "_Shard",
    "key local_tensor local_shape global_shape global_offset is_flattened flattened_range",
    defaults=[False, None],
)


def in_to_static_mode() -> bool:
    """Tell whether a function is being turned into a graph by `to_static(full_graph=True)`."""
    return converting()


in_declarative_mode = in_to_static_mode


@eager
def _change_dtype(tensor: Tensor, dtype: DType) -> None:
    tensor._set_data(ops.cast(tensor.detach(), dtype))


def _unless_none(result: Any, default: Any, wrap: Callable[[Any], Any] = lambda result: result) -> Any:
    """Read what a hook returns. In a graph, whether that is None may depend on a tensor."""

    def read(option: Any) -> Any:
        return default if option is None else wrap(option)

    if not is_tracing():
        return read(result)
    from sampan._graph.choice import distribute

    return distribute(read, result)


def _as_arguments(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def _as_call(result: Any) -> tuple[Any, ...]:
    if not (isinstance(result, tuple) and len(result) == 2):
        raise RuntimeError(f"a pre-hook must return None or (args, kwargs), not {describe(result)}")
    return result


class Layer(Tree):
    """A part of a model. Assign its parameters and sublayers in `__init__`, define `forward`, and call it."""

    # Layers written for Paddle ask this for the default dtype.
    _helper = types.SimpleNamespace(get_default_dtype=get_default_dtype)

    def __init__(self, name_scope: str | None = None, dtype: DTypeLike = "float32") -> None:
        super().__init__()
        vars(self).update(
            training=True,
            _full_name=unique_name.generate(name_scope or _WORD_START.sub("_", type(self).__name__).lower()),
            _dtype=dtype,
            _forward_pre_hooks=OrderedDict(),
            _forward_post_hooks=OrderedDict(),
            _state_dict_hooks=OrderedDict(),
            _hook_count=0,
            _hooks_with_kwargs=set(),
            _hooks_always_called=set(),
        )

    def full_name(self) -> str:
        """Return the unique name after which this layer's parameters are named."""
        return self._full_name

    def create_parameter(
        self,
        shape: Sequence[IntLike],
        attr: Any = None,
        dtype: DTypeLike | None = None,
        is_bias: bool = False,
        default_initializer: Callable[..., Any] | None = None,
        device: PlaceLike | None = None,
    ) -> Any:
        """Return a new parameter, or None if `attr` is False. Assigning it to an attribute registers it."""
        return _create(self._full_name, shape, dtype, attr, is_bias, default_initializer, device)

    def create_tensor(
        self, name: str | None = None, persistable: bool | None = None, dtype: DTypeLike | None = None
    ) -> Tensor:
        """Return a tensor that is named after this layer, to be assigned a value later."""
        tensor = ops.full((), 0, parse_dtype(self._dtype if dtype is None else dtype))
        tensor.name = f"{self._full_name}.{name}" if name else unique_name.generate(f"{self._full_name}._generated_var")
        tensor.persistable = bool(persistable)
        return tensor

    create_variable = create_tensor

    # Calling

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Compute the layer's result."""
        raise NotImplementedError(f"{type(self).__name__} must define forward")

    def backward(self, *inputs: Any) -> Any:
        """Refuse: gradients come from the tape."""
        raise ValueError("a Layer has no backward of its own; call backward on the loss, or use a PyLayer")

    def __call__(self, /, *inputs: Any, **kwargs: Any) -> Any:
        """Run `forward`, between the hooks."""
        if self._forward_pre_hooks or self._forward_post_hooks or is_tracing():
            return self._call_with_hooks(inputs, kwargs)
        return self.forward(*inputs, **kwargs)

    def _call_with_hooks(self, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        outputs = None
        called = set()
        convert = graph_hooks.convert if is_tracing() else lambda function: function

        def after(key: int, hook: Hook) -> Any:
            called.add(key)
            hook = convert(hook)
            result = (
                hook(self, inputs, kwargs, outputs) if key in self._hooks_with_kwargs else hook(self, inputs, outputs)
            )
            return _unless_none(result, outputs)

        try:
            # A hook may remove itself, so each loop runs over a copy.
            for key, hook in list(self._forward_pre_hooks.items()):
                if key in self._hooks_with_kwargs:
                    inputs, kwargs = _unless_none(convert(hook)(self, inputs, kwargs), (inputs, kwargs), _as_call)
                else:
                    inputs = _unless_none(convert(hook)(self, inputs), inputs, _as_arguments)
            outputs = convert(self.forward)(*inputs, **kwargs)
            for key, hook in list(self._forward_post_hooks.items()):
                outputs = after(key, hook)
        except Exception:
            for key, hook in list(self._forward_post_hooks.items()):
                if key in self._hooks_always_called and key not in called:
                    try:
                        outputs = after(key, hook)
                    except Exception as error:
                        warnings.warn(f"a hook with always_call=True failed too: {error!r}", stacklevel=3)
            raise
        return outputs

    def _add_hook(
        self,
        hooks: OrderedDict[int, Hook],
        hook: Hook,
        prepend: bool = False,
        with_kwargs: bool = False,
        always_call: bool = False,
    ) -> HookRemoveHelper:
        key = self._hook_count
        self._hook_count += 1
        hooks[key] = hook
        hooks.move_to_end(key, last=not prepend)
        if with_kwargs:
            self._hooks_with_kwargs.add(key)
        if always_call:
            self._hooks_always_called.add(key)
        return HookRemoveHelper(hooks, key)

    def register_forward_pre_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
    ) -> HookRemoveHelper:
        """Call `hook(layer, inputs[, kwargs])` before `forward`. What it returns, if anything, replaces them."""
        return self._add_hook(self._forward_pre_hooks, hook, prepend, with_kwargs)

    def register_forward_post_hook(
        self, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> HookRemoveHelper:
        """Call `hook(layer, inputs[, kwargs], output)` after `forward`; with `always_call`, even if that raises.

        What it returns, if anything, replaces the output.
        """
        return self._add_hook(self._forward_post_hooks, hook, prepend, with_kwargs, always_call)

    register_forward_hook = register_forward_post_hook

    # Modes and gradients

    def train(self: L, mode: bool = True) -> L:
        """Set `training` on this layer and all below it."""
        if not isinstance(mode, bool):
            raise invalid(f"train: mode must be a bool, not {describe(mode)}")
        for layer in self.sublayers(include_self=True):
            layer.training = mode
        return self

    def eval(self: L) -> L:
        """Clear `training` on this layer and all below it."""
        # Not self.train: subclasses override that, with no argument.
        Layer.train(self, False)
        return self

    def apply(self: L, fn: Callable[[Layer], Any]) -> L:
        """Call `fn` on every layer, children first."""
        for layer in self.children():
            layer.apply(fn)
        fn(self)
        return self

    def clear_gradients(self, set_to_zero: bool = True) -> None:
        """Set the gradients of the trainable parameters to zeros, or drop them."""
        for parameter in self.parameters():
            if parameter.trainable:
                parameter.clear_gradient(bool(set_to_zero))

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the gradients of all parameters, or set them to zeros."""
        for parameter in self.parameters():
            parameter.clear_gradient(not set_to_none)

    def requires_grad_(self: L, requires_grad: bool = True) -> L:
        """Thaw or freeze all parameters."""
        for parameter in self.parameters():
            parameter.stop_gradient = not requires_grad
        return self

    # State

    def register_state_dict_hook(self, hook: Hook) -> HookRemoveHelper:
        """Call `hook(state)` on each state dict. What it returns, if anything, replaces it."""
        return self._add_hook(self._state_dict_hooks, hook)

    def _state(
        self, state: Any, deep: bool, prefix: str, use_hook: bool, keep_vars: bool, every_buffer: bool = False
    ) -> Any:
        state = OrderedDict() if state is None else state
        transient = () if every_buffer else self._non_persistable_buffer_names_set
        buffers = [(name, buffer) for name, buffer in self._buffers.items() if name not in transient]
        for name, tensor in (*self._parameters.items(), *buffers):
            if tensor is not None:
                state[prefix + name] = tensor if keep_vars else tensor.detach()
        for name, layer in self._sub_layers.items() if deep else ():
            if layer is not None:
                layer._state(state, deep, f"{prefix}{name}.", use_hook, keep_vars, every_buffer)
        for hook in list(self._state_dict_hooks.values()) if use_hook else ():
            if (result := hook(state)) is not None:
                state = result
        return state

    def state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool | str = True,
        structured_name_prefix: Any = "",
        use_hook: bool = True,
        keep_vars: bool | None = None,
        *,
        prefix: str | None = None,
    ) -> dict[str, Tensor]:
        """Map paths to the parameters and persistable buffers, which are detached unless `keep_vars`.

        `keep_vars` defaults to True, but to False with `prefix`, in PyTorch's form `(destination, prefix, keep_vars)`.
        """
        if isinstance(include_sublayers, str):
            return self.state_dict(destination, prefix=include_sublayers, keep_vars=bool(structured_name_prefix))
        if prefix is not None and structured_name_prefix:
            raise TypeError("state_dict: give structured_name_prefix or prefix, not both")
        keep_vars = prefix is None if keep_vars is None else keep_vars
        return self._state(destination, include_sublayers, prefix or structured_name_prefix, use_hook, keep_vars)

    def to_static_state_dict(
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
        use_hook: bool = True,
        keep_vars: bool = True,
    ) -> dict[str, Tensor]:
        """Return the state dict with all buffers, persistable or not."""
        return self._state(destination, include_sublayers, structured_name_prefix, use_hook, keep_vars, True)

    def sharded_state_dict(self, structured_name_prefix: str = "") -> dict[str, _Shard]:
        """Describe this process's part of each tensor in the state dict. With one process, that is the whole."""
        state = self.state_dict(structured_name_prefix=structured_name_prefix)
        return {key: _Shard(key, x, tuple(x.shape), tuple(x.shape), (0,) * x.ndim) for key, x in state.items()}

    def full(self, aoa_config: Any = None, **kwargs: Any) -> Iterator[tuple[str, Tensor]]:
        """Yield each tensor of the state dict whole, in the order of the keys."""
        if aoa_config or kwargs:
            raise NotImplementedError("(Unimplemented) full: Sampan neither rearranges tensors nor gathers them")
        return iter(sorted(self.state_dict().items()))

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copy in tensors or arrays, by path or else by name. Return the keys that are missing, and those unused.

        A value that is missing or has the wrong shape is skipped with a warning.
        """
        missing, matched = [], []
        for path, tensor in self._state(None, True, "", False, True).items():
            key = path if use_structured_name else tensor.name
            if (value := state_dict.get(key)) is None:
                problem = "is not found in the provided dict"
            elif not isinstance(value, (Tensor, np.ndarray, np.generic)):
                raise AssertionError(f"set_state_dict: {key} must be a Tensor or an array, not {describe(value)}")
            elif tensor.shape != value.shape:
                problem = f"receives a shape {list(value.shape)}, but the expected shape is {list(tensor.shape)}"
            elif tensor.dtype is not (dtype := parse_dtype(value.dtype)):
                raise AssertionError(f"set_state_dict: dtype not match: {key} is {dtype}, and must be {tensor.dtype}")
            else:
                matched.append((key, tensor, value))
                continue
            missing.append(key)
            warnings.warn(f"Skip loading for {path}. {key} {problem}.", stacklevel=2)
        # Only now, so that an error leaves the model as it was.
        for _, tensor, value in matched:
            tensor.set_value(value if isinstance(value, Tensor) else np.asarray(value))
        used = {key for key, _, _ in matched}
        return missing, [key for key in state_dict if key not in used]

    set_dict = load_dict = set_state_dict

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> _IncompatibleKeys:
        """Do `set_state_dict`; with `strict`, the keys must match. Values are copied, whatever `assign` is."""
        keys = _IncompatibleKeys(*self.set_state_dict(state_dict))
        if strict and any(keys):
            problems = (
                f"{kind} key(s) in state_dict: " + ", ".join(f'"{name}"' for name in names) + "."
                for kind, names in zip(("Missing", "Unexpected"), keys, strict=True)
                if names
            )
            raise RuntimeError("\n\t".join([f"Error(s) in loading state_dict for {self._get_name()}:", *problems]))
        return keys

    def get_extra_state(self) -> Any:
        """Refuse, unless a subclass has extra state."""
        raise RuntimeError(f"{self._get_name()} does not define get_extra_state")

    # Dtypes and places

    def _cast(self: L, dtype: DTypeLike, only: Iterable[DType] = DType, excluded: Excluded = None) -> L:
        """Convert the tensors whose dtype is among `only`, and their gradients. They stay the same objects."""
        wanted = parse_dtype(dtype)
        if not (excluded is None or isinstance(excluded, (type, list, tuple))):
            raise TypeError(
                f"(InvalidType) excluded_layers must be a class or a list of them, not {describe(excluded)}"
            )
        for layer in self.sublayers(include_self=True):
            if isinstance(layer, excluded if isinstance(excluded, type) else tuple(excluded or ())):
                continue
            layer._dtype = dtype
            for tensor in (*layer._parameters.values(), *layer._buffers.values()):
                if tensor is not None and tensor.dtype is not wanted and tensor.dtype in only:
                    _change_dtype(tensor, wanted)
        return self

    def to(
        self: L,
        device: PlaceLike | None = None,
        dtype: DTypeLike | None = None,
        blocking: bool | None = None,
        non_blocking: bool | None = None,
    ) -> L:
        """Move all parameters and buffers to a device, or convert them to a dtype."""
        if not all(flag is None or isinstance(flag, bool) for flag in (blocking, non_blocking)):
            raise AssertionError(f"to: blocking and non_blocking are bools, not {blocking!r} and {non_blocking!r}")
        if device is not None:
            number = _resolve(device)._device
            for layer in self.sublayers(include_self=True):
                for tensor in (*layer._parameters.values(), *layer._buffers.values()):
                    if tensor is not None:
                        move_in_place(tensor, number)
        return self if dtype is None else self._cast(dtype)

    def cpu(self: L) -> L:
        """Move to the CPU."""
        return self.to("cpu")

    def cuda(self: L, device: int | PlaceLike | None = None) -> L:
        """Move to a GPU."""
        return self.to(_gpu_named(device))

    def xpu(self: L, device: int | PlaceLike | None = None) -> L:
        """Move to an XPU."""
        return self.to(f"xpu:{device or 0}" if device is None or isinstance(device, int) else device)

    def astype(self: L, dtype: DTypeLike | None = None) -> L:
        """Convert all parameters and buffers."""
        try:
            wanted = parse_dtype(dtype)
        except TypeError as error:
            raise invalid(f"astype: {dtype!r} is not a dtype") from error
        return self._cast(wanted)

    def type(self: L, dst_type: DTypeLike) -> L:
        """Convert all parameters and buffers."""
        return self.astype(dst_type)

    def double(self: L) -> L:
        """Convert all parameters and buffers to float64."""
        return self._cast(DType.FLOAT64)

    def half(self: L) -> L:
        """Convert all parameters and buffers to float16."""
        return self._cast(DType.FLOAT16)

    def float(self: L, excluded_layers: Excluded = None) -> L:
        """Convert floating-point parameters and buffers to float32, except in layers of the given classes."""
        return self._cast(DType.FLOAT32, FLOATS, excluded_layers)

    def float16(self: L, excluded_layers: Excluded = None) -> L:
        """Convert floating-point parameters and buffers to float16, except in layers of the given classes."""
        return self._cast(DType.FLOAT16, FLOATS, excluded_layers)

    def bfloat16(self: L, excluded_layers: Excluded = None) -> L:
        """Convert floating-point parameters and buffers to bfloat16, except in layers of the given classes."""
        return self._cast(DType.BFLOAT16, FLOATS, excluded_layers)

    # Printing

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """Return the settings to show in `repr`."""
        return ""

    def __repr__(self) -> str:
        settings = self.extra_repr()
        lines = [f"({name}): {layer!r}" for name, layer in self._sub_layers.items()]
        if "\n" in settings:
            settings, lines = "", [settings, *lines]
        body = "".join(f"\n{line}" for line in lines).replace("\n", "\n  ")
        return f"{type(self).__name__}({settings}{body}\n)" if lines else f"{type(self).__name__}({settings})"


def _settings(*parts: str, name: str | None) -> str:
    """Join the parts of an `extra_repr`, with the name if there is one."""
    return ", ".join([*parts, f"name={name}"] if name else parts)
