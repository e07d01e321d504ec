"""What all optimizers share: parameter groups, learning rates, clipping, regularization and state."""

from __future__ import annotations

import contextlib
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from sampan import _C
from sampan._C import Tensor, is_tracing, ops
from sampan._errors import describe, invalid
from sampan._types import HALVES, parse_dtype
from sampan._types import dtype as DType
from sampan.autograd import no_grad
from sampan.device import _HAS_CUDA
from sampan.framework.mode import building_program, eager, refuse_in_function, untraced
from sampan.nn.clip import ClipGradBase, ClipGradByGlobalNorm, _needs_clip, _Pairs, _scale_in_place
from sampan.optimizer import _checkpoint
from sampan.optimizer._checkpoint import MASTER, State
from sampan.optimizer.lr import LambdaDecay, LRScheduler
from sampan.regularizer import L2Decay, WeightDecayRegularizer
from sampan.tensor._places import full_beside, move_in_place

if TYPE_CHECKING:
    from sampan._typing import DTypeLike

_Parameters = Iterable[Tensor] | Iterable[dict[str, Any]]
_WeightDecay = float | WeightDecayRegularizer
# An update that is one op: its name, the keys of its state, its numbers between the rate and `grad_scale`, a factor of
# the latter, and perhaps a function that gives the rate and the last of those numbers for a parameter and its rate.
_Fused = tuple[str, tuple[str | None, ...], tuple[Any, ...], float, Callable[[Tensor, float], Any] | None]

# The block that a subclass's hooks are given. They mark their ops as the optimizer's, which matters only in a graph.
_BLOCK = SimpleNamespace(program=SimpleNamespace(_optimized_guard=contextlib.nullcontext))


def _with_gradients(params: Iterable[Tensor]) -> _Pairs:
    return [(param, grad) for param in params if not param.stop_gradient and (grad := param.grad) is not None]


def _unzipped(pairs: _Pairs) -> tuple[list[Tensor], list[Tensor]]:
    return [param for param, _ in pairs], [grad for _, grad in pairs]


def _needs_eager_mode(name: str) -> None:
    refuse_in_function(f"Optimizer.{name}")
    raise invalid(f"{name} is for dynamic mode; in static mode call minimize(loss) once", AssertionError)


def _as_regularizer(weight_decay: Any) -> Any:
    if weight_decay is None or callable(weight_decay):
        return weight_decay
    if not isinstance(weight_decay, (Real, Tensor)):
        raise invalid(f"weight_decay must be a number or a regularizer, not {describe(weight_decay)}", TypeError)
    return L2Decay(float(weight_decay))


class _Derived:
    """A property that a subclass may hide by assigning an attribute of the same name."""

    def __init__(self, derive: Callable[[Any], Any]) -> None:
        self._derive = derive

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else self._derive(instance)


class Optimizer:
    """The base of optimizers.

    `parameters` holds tensors, or groups: dicts with the tensors under "params" and options of their own. A group's
    "learning_rate" multiplies the optimizer's, and each group is clipped alone.

    In static mode `parameters` defaults to those of the loss's program, and the rate may be a variable.

    A subclass overrides `step`, or else `_append_optimize_op` to update one parameter, and `_create_accumulators` to
    declare its state. Those of this package define `_update`, which also clips and decays in the same pass,
    and `_as_fused` if that is a single op, so that a whole group can take its step at once.
    """

    _multi_precision = _use_multi_tensor = False
    _decouples_decay = False
    _rate_variable: Tensor | None = None  # In static mode, where the scope has the rate.

    def __init__(
        self,
        learning_rate: float | LRScheduler,
        parameters: _Parameters | None = None,
        weight_decay: _WeightDecay | None = None,
        grad_clip: ClipGradBase | None = None,
        name: str | None = None,
    ) -> None:
        static = building_program()
        if parameters is None and not static:
            raise invalid("an optimizer needs `parameters`, such as model.parameters()", AttributeError)
        if isinstance(parameters, (Tensor, dict)):
            raise invalid(f"parameters must be a list of tensors or groups, not {describe(parameters)}", TypeError)
        if not isinstance(learning_rate, (float, LRScheduler, Tensor) if static else (float, LRScheduler)):
            raise invalid(f"learning_rate must be a float or an LRScheduler, not {describe(learning_rate)}", TypeError)
        if not isinstance(grad_clip, ClipGradBase | None):
            raise invalid(f"grad_clip must be a clip such as ClipGradByNorm, not {describe(grad_clip)}", TypeError)
        self._parameter_list: list[Any] = [] if parameters is None else list(parameters)
        if not self._parameter_list and not static:
            raise invalid("an optimizer needs parameters, but the list is empty")
        self._learning_rate = learning_rate
        self._grad_clip = grad_clip
        self._name = name
        self.regularization = _as_regularizer(weight_decay)
        # A subclass lists here the options that a group may set. Each is also an attribute, with a leading underscore.
        self._default_dict: dict[str, Any] = {}
        self._state: dict[Tensor, State] = {}
        self._already_create_accumulator: set[str] = set()
        self._restoring = self._resumed = False

        self._param_groups: list[Any] = self._parameter_list
        if self._has_groups():
            self._param_groups = []
            for group in self._parameter_list:
                self._add_param_group(dict(group))
        for param in self._parameters():
            if not isinstance(param, Tensor):
                raise invalid(f"parameters must be tensors, but one is {describe(param)}", TypeError)

    # Parameters

    def _add_param_group(self, param_group: dict[str, Any]) -> None:
        params = param_group["params"]
        if isinstance(params, set):
            raise invalid("the params of a group must be in a fixed order, not in a set", TypeError)
        params = param_group["params"] = [params] if isinstance(params, Tensor) else list(params)
        if self._param_groups and not set(params).isdisjoint(self._parameters()):
            raise invalid("a parameter is in more than one group")
        param_group.setdefault("grad_clip", self._grad_clip)
        # As in Paddle, a group's options displace those from a ParamAttr, even where the group only has the defaults.
        for param in params:
            param.optimize_attr = {"learning_rate": param_group.get("learning_rate", 1.0)}
            if not self._decouples_decay:
                param.regularizer = None
        self._param_groups.append(param_group)

    def _has_groups(self) -> bool:
        return bool(self._param_groups) and isinstance(self._param_groups[0], dict)

    def _groups(self) -> list[dict[str, Any]]:
        return self._param_groups if self._has_groups() else [{"params": self._param_groups}]

    def _parameters(self) -> list[Tensor]:
        return [param for group in self._groups() for param in group["params"]]

    def _update_param_group(self, parameters: dict[str, Any]) -> Any:
        """Take on a group's options, and return its "params"."""
        for option, default in self._default_dict.items():
            setattr(self, f"_{option}", parameters.get(option, default))
        return parameters["params"]

    def clear_grad(self, set_to_zero: bool = True) -> None:
        """Set the gradients of the trainable parameters to zeros, or drop them."""
        if is_tracing():
            _needs_eager_mode("clear_grad")
        for group in self._groups():
            _C.clear_grads(group["params"], bool(set_to_zero))

    clear_gradients = clear_grad

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drop the gradients, or set them to zeros."""
        self.clear_grad(not set_to_none)

    # The learning rate

    def get_lr(self) -> float:
        """Return the present learning rate."""
        rate = self._learning_rate
        return rate() if isinstance(rate, LRScheduler) else rate

    def set_lr(self, value: float) -> None:
        """Change a learning rate that no scheduler sets."""
        if not isinstance(value, (int, float)):
            raise invalid(f"set_lr: takes a float, not {describe(value)}", TypeError)
        if isinstance(self._learning_rate, LRScheduler):
            raise invalid(f"set_lr: {type(self._learning_rate).__name__} sets the learning rate", RuntimeError)
        refuse_in_function("Optimizer.set_lr")
        self._learning_rate = float(value)
        if (variable := self._rate_variable) is not None:
            with untraced():
                rate = ops.full((), self._learning_rate, variable.dtype)
            variable.set_value(rate)

    def set_lr_scheduler(self, scheduler: LRScheduler) -> None:
        """Let `scheduler` set the learning rate from now on."""
        if not isinstance(scheduler, LRScheduler):
            raise invalid(f"set_lr_scheduler: takes an LRScheduler, not {describe(scheduler)}", TypeError)
        self._learning_rate = scheduler

    # Stepping

    def step(self) -> None:
        """Update each trainable parameter that has a gradient."""
        if is_tracing():
            _needs_eager_mode("step")
        for group in self._groups():
            params = group["params"]
            if not self._step_at_once(group, params, None, group.get("grad_clip", self._grad_clip)):
                with no_grad():
                    self._step_group(group, _with_gradients(params))

    def backward(
        self,
        loss: Tensor,
        startup_program: object = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
        callbacks: object = None,
    ) -> _Pairs:
        """Return (parameter, gradient) for the gradients that `loss.backward()` has already left.

        In static mode, add the gradients to the program.
        """
        if building_program():
            from sampan.static._backward import append_backward

            return append_backward(loss, parameters or self._parameters(), no_grad_set, callbacks)
        refuse_in_function("Optimizer.backward")
        if not isinstance(loss, Tensor):
            raise invalid(f"the loss must be a Tensor, not {describe(loss)}", AssertionError)
        skipped = {item if isinstance(item, str) else item.name for item in no_grad_set or ()}
        return _with_gradients(param for param in parameters or self._parameters() if param.name not in skipped)

    @no_grad()
    def apply_gradients(self, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> list[Any]:
        """Update parameters by the gradients given. In static mode, return the op that will."""
        if is_tracing():
            return self._append_update(params_grads)
        groups = self._groups()
        place = {param: i for i, group in enumerate(groups) for param in group["params"]}
        pairs = [(param, grad) for param, grad in params_grads if grad is not None and not param.stop_gradient]
        for i, group in enumerate(groups):
            own = [pair for pair in pairs if place.get(pair[0], 0) == i]
            if not self._step_at_once(group, *_unzipped(own), group.get("grad_clip", self._grad_clip)):
                self._step_group(group, own)
        return []

    def minimize(
        self,
        loss: Tensor,
        startup_program: object = None,
        parameters: Iterable[Tensor] | None = None,
        no_grad_set: Iterable[Tensor | str] | None = None,
    ) -> tuple[list[Any], _Pairs]:
        """Take a step after `loss.backward()`, and return no ops and the (parameter, gradient) pairs.

        In static mode, add the gradients and the step to the program, and return the step's op too.
        """
        if building_program():
            from sampan.static._backward import minimize

            return minimize(self, loss, startup_program, parameters, no_grad_set)
        pairs = self.backward(loss, startup_program, parameters, no_grad_set)
        return self.apply_gradients(pairs), pairs

    def _append_update(self, params_grads: Iterable[tuple[Tensor, Tensor | None]]) -> list[Any]:
        refuse_in_function("Optimizer.apply_gradients")
        from sampan.static._backward import append_update

        return append_update(self, params_grads)

    def _as_fused(self) -> _Fused | None:
        return None

    def _step_at_once(self, group: dict[str, Any], params: list[Tensor], grads: list[Tensor] | None, clip: Any) -> bool:
        """Do as `_step_group` in one call, by `grads` or else `.grad`. If anything is unusual, only return False."""
        if type(self)._append_optimize_op is not Optimizer._append_optimize_op:
            return False
        if clip is not None and type(clip) is not ClipGradByGlobalNorm:
            return False
        if self._has_groups():
            self._update_param_group(group)
        if (fused := self._as_fused()) is None:
            return False
        rate, limit = float(self.get_lr()), None if clip is None else float(clip.clip_norm)
        return _C.step(fused, params, grads, self._state, rate, self._shared_regularizer(group), L2Decay, limit)

    def _step_group(self, group: dict[str, Any], pairs: _Pairs) -> None:
        hooked = type(self)._append_optimize_op is not Optimizer._append_optimize_op
        clip = group.get("grad_clip", self._grad_clip)
        scale = 1.0
        if not hooked and type(clip) is ClipGradByGlobalNorm:
            scale = clip._scale(pairs)
        elif clip is not None:
            pairs = [(param, grad) for param, grad in clip(pairs) if grad is not None]
            if self._step_at_once(group, *_unzipped(pairs), None):
                return
        if self._has_groups():
            self._update_param_group(group)
        if new := [param for param, _ in pairs if param not in self._state]:
            self._start(new)
        for param, _ in pairs if _HAS_CUDA else ():
            for tensor in self._state[param].values():
                move_in_place(tensor, param._device)
        shared = self._shared_regularizer(group)
        if hooked:
            return self._step_by_hooks(group, self.append_regularization_ops(pairs, shared))

        rate = float(self.get_lr())
        for param, grad in pairs:
            grad_scale, l2 = scale if scale == 1 or _needs_clip(param) else 1.0, 0.0
            regularizer = getattr(param, "regularizer", None) or shared
            if type(regularizer) is L2Decay:
                l2 = regularizer._coeff
            elif regularizer is not None:
                grad, grad_scale = grad * grad_scale + regularizer(param, grad, None), 1.0
            self._apply(param, grad, _rate_of(param, rate), grad_scale, l2)
        _scale_in_place(pairs, scale)

    def _shared_regularizer(self, group: dict[str, Any]) -> Any:
        return None if self._decouples_decay else _as_regularizer(group.get("weight_decay")) or self.regularization

    def _apply(self, param: Tensor, grad: Tensor, rate: float, grad_scale: float, l2: float) -> None:
        state = self._state[param]
        if param.dtype not in HALVES:
            return self._update(param, param, grad, state, rate, grad_scale, l2)
        # Halves are updated in float32: in the master weight if there is one, and otherwise in a passing copy.
        narrow = {MASTER: param, **state}
        wide = {name: tensor.astype(DType.FLOAT32) for name, tensor in narrow.items()}
        self._update(param, wide[MASTER], grad.astype(DType.FLOAT32), wide, rate, grad_scale, l2)
        for name, tensor in (*state.items(), (MASTER, param)):
            if tensor is not wide[name]:
                ops.copy_(tensor, wide[name])

    def _update(
        self, param: Tensor, weight: Tensor, grad: Tensor, state: State, rate: float, grad_scale: float, l2: float
    ) -> None:
        """Move `weight`, which stands for `param`, against `grad * grad_scale + weight * l2`."""
        raise NotImplementedError(f"{type(self).__name__} must define step or _append_optimize_op")

    # Paddle's interface for subclasses

    def _step_by_hooks(self, group: dict[str, Any], pairs: _Pairs) -> None:
        grouped = self._has_groups()
        for pair in pairs:
            self._append_optimize_op(_BLOCK, {**group, "params": pair} if grouped else pair)
        self._finish_update(_BLOCK, {**group, "params": pairs} if grouped else pairs)

    def append_regularization_ops(self, parameters_and_grads: _Pairs, regularization: Any = None) -> _Pairs:
        """Add to each gradient the term of its parameter's regularizer, or else of `regularization`."""
        pairs = []
        for param, grad in parameters_and_grads:
            regularizer = getattr(param, "regularizer", None) or regularization
            pairs.append((param, grad if grad is None or not regularizer else grad + regularizer(param, grad, None)))
        return pairs

    def _append_optimize_op(self, block: object, param_and_grad: Any) -> Any:
        param, grad = self._update_param_group(param_and_grad) if isinstance(param_and_grad, dict) else param_and_grad
        self._apply(param, grad, _rate_of(param, float(self.get_lr())), 1.0, 0.0)

    def _finish_update(self, block: object, parameters_and_grads: Any) -> None:
        pass

    def _create_param_lr(self, param_and_grad: tuple[Tensor, Tensor]) -> Tensor:
        param = param_and_grad[0]
        dtype = DType.FLOAT32 if param.dtype in HALVES else param.dtype
        return ops.full((), _rate_of(param, float(self.get_lr())), dtype)

    def _global_learning_rate(self, program: object = None) -> Tensor:
        if building_program():
            from sampan.static._backward import learning_rate

            return learning_rate(self)
        return ops.full((), float(self.get_lr()), DType.FLOAT64 if self._dtype is DType.FLOAT64 else DType.FLOAT32)

    def _apply_optimize(
        self, loss: object, startup_program: object, params_grads: Any, param_group_idx: int = 0
    ) -> list[Any]:
        return self.apply_gradients(params_grads["params"] if isinstance(params_grads, dict) else params_grads)

    def _is_dtype_fp16_or_bf16(self, dtype: DType) -> bool:
        return dtype in HALVES

    @_Derived
    def _dtype(self) -> DType:
        return next(iter(self._parameters() or self._state)).dtype

    @_Derived
    def _master_weights(self) -> dict[str, Tensor]:
        return {param.name: state[MASTER] for param, state in self._state.items() if MASTER in state}

    @_Derived
    def _accumulators(self) -> dict[str, dict[str, Tensor]]:
        """The live state, by the accumulator's name and then by the parameter's, or its master weight's."""
        accumulators: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for param, state in self._state.items():
            for name, tensor in state.items():
                if name != MASTER:
                    accumulators[name][state.get(MASTER, param).name] = tensor
        return accumulators

    def get_opti_var_name_list(self) -> list[str]:
        """Return the keys under which `state_dict` has the accumulators."""
        return [key for key, value in self.state_dict().items() if isinstance(value, Tensor)]

    def _create_accumulators(self, block: object, parameters: Sequence[Tensor]) -> None:
        pass

    def _add_accumulator(
        self,
        name: str,
        param: Tensor,
        dtype: DTypeLike | None = None,
        fill_value: float = 0.0,
        shape: Sequence[int] | None = None,
        type: object = None,
        device: object = None,
    ) -> Tensor:
        """Give `param` a piece of state, by default of its own shape and dtype, unless a checkpoint already has."""
        state = self._state.setdefault(param, {})
        shape = list(param.shape if shape is None else shape)
        wanted = param.dtype if dtype is None else parse_dtype(dtype)
        if name in state:
            if state[name].shape != shape and not (shape == [1] and state[name].ndim == 0):
                raise _checkpoint.mismatch(f"{name} of {param.name} has shape {list(state[name].shape)}, not {shape}")
            state[name] = state[name].astype(wanted)
        elif self._restoring:
            raise _checkpoint.mismatch(f"there is no {name} for {param.name}; is the state another optimizer's?")
        else:
            state[name] = full_beside(param, shape, fill_value, wanted)
        return state[name]

    def _get_accumulator(self, name: str, param: Tensor) -> Tensor:
        return self._state[param][name]

    _get_accumulator_master = _get_accumulator

    # State

    def _start(self, params: list[Tensor]) -> None:
        """Create whatever state `params` lack."""
        for param in params:
            state = self._state.setdefault(param, {})
            if self._multi_precision and param.dtype in HALVES:
                state[MASTER] = state.get(MASTER, param.detach()).astype(DType.FLOAT32)
            else:
                state.pop(MASTER, None)
        self._create_accumulators(_BLOCK, params)
        if self._resumed and any(self._state[param] for param in params):
            names = ", ".join(param.name for param in params)
            warnings.warn(f"the optimizer's loaded state had nothing for {names}, which start afresh", stacklevel=5)

    def state_dict(self) -> dict[str, Any]:
        """Return the live state, under keys that begin with the parameters' names, and that of the scheduler."""
        self._refuse_if_in_program("state_dict")
        state_dict = _checkpoint.flatten(self._state, self._parameters(), self._name)
        if isinstance(self._learning_rate, LRScheduler):
            state_dict["LR_Scheduler"] = self._learning_rate.state_dict()
        return state_dict

    @eager
    def set_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Replace the state with a copy of `state_dict`, or raise an error and leave it as it was.

        The state may come from another build of the model, whose generated names have other numbers.
        """
        self._refuse_if_in_program("set_state_dict")
        scheduler, schedule = self._learning_rate, state_dict.get("LR_Scheduler")
        if schedule is None and isinstance(scheduler, LRScheduler) and not isinstance(scheduler, LambdaDecay):
            raise _checkpoint.mismatch(f"there is no LR_Scheduler entry for {type(scheduler).__name__}")
        loaded = _checkpoint.unflatten(state_dict, self._parameters(), self._name)
        before = self._state, self._already_create_accumulator, self._resumed
        self._state, self._already_create_accumulator, self._resumed = loaded, set(), False
        self._restoring = True
        try:
            self._start(list(loaded))
            if schedule is not None and isinstance(scheduler, LRScheduler):
                scheduler.set_state_dict(schedule)
            self._resumed = bool(loaded)
        except BaseException:
            self._state, self._already_create_accumulator, self._resumed = before
            raise
        finally:
            self._restoring = False

    load_state_dict = set_state_dict

    def _refuse_if_in_program(self, name: str) -> None:
        if self._rate_variable is not None:
            raise invalid(f"{name}: a program has this optimizer's state; use static.save and load", AssertionError)


def _rate_of(param: Tensor, rate: float) -> float:
    options = getattr(param, "optimize_attr", None)
    return rate * float(options["learning_rate"]) if options else rate
