"""The variables that a program starts from: inputs that are fed, and parameters and others that last in a scope."""

from __future__ import annotations

import contextlib
import copy
import numbers
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._graph.trace import is_symbolic, tracing
from sampan._numpy import np
from sampan.framework.dtype import _or_default
from sampan.framework.mode import building_program, untraced
from sampan.framework.parameter import Parameter
from sampan.static._program import Feed, Program, Start, default_main_program, default_startup_program, lasting
from sampan.static._scope import Scope, Stored, global_scope, or_global
from sampan.utils import unique_name

if TYPE_CHECKING:
    from sampan._typing import DTypeLike


def data(name: str, shape: Sequence[int | None], dtype: DTypeLike | None = None, lod_level: int = 0) -> Tensor:
    """Add an input to the default program, which `Executor.run` is fed by name. None or -1 stands for any length."""
    if not building_program():
        raise invalid("data: only static mode has inputs to feed; call enable_static() first", AssertionError)
    if not isinstance(name, str):
        raise invalid(f"data: name must be a string, not {describe(name)}", TypeError)
    return blank(default_main_program(), name, shape, dtype, lod_level, is_data=True)


def blank(
    program: Program,
    name: str | None,
    shape: Sequence[int | None],
    dtype: DTypeLike | None,
    lod_level: int,
    *,
    is_data: bool = False,
    persistable: bool = False,
    stop_gradient: bool = True,
) -> Tensor:
    """Add a variable that the program gives no value."""
    name = name or unique_name.generate("_generated_var")
    if lod_level:
        raise invalid(f"{name}: lod_level must be 0; pad the sequences to one length", NotImplementedError)
    if not isinstance(shape, (list, tuple)) or not all(isinstance(n, numbers.Integral | None) for n in shape):
        raise invalid(f"{name}: the shape must be a list of integers or None, not {describe(shape)}", TypeError)
    lengths = [-1 if length is None else int(length) for length in shape]
    if min(lengths, default=0) < -1:
        raise invalid(f"{name}: only None or -1 stands for any length, but the shape is {lengths}")
    if persistable:
        with untraced():
            return declare(GlobalVariable(name, ops.full(lengths, 0, _or_default(dtype))), program)
    with tracing(program._trace):
        placeholder = program._trace.input(lengths, _or_default(dtype), True)
        program._feeds[placeholder._handle] = Feed(name, lengths, placeholder, is_data)
        # So that asking for its gradient asks nothing of the tensor that is fed.
        variable = placeholder.detach()
        if not stop_gradient:
            variable.stop_gradient = False
    variable.name = name
    variable.is_data, variable.lod_level = is_data, 0
    return variable


def _get_value(self: Tensor, scope: Scope | None = None) -> Stored:
    """Return this variable's value in a scope."""
    return or_global(scope)._value_of(self)


def _set_value(self: Tensor, value: Any, scope: Scope | None = None) -> None:
    """Store a value in a scope now. If the startup program has yet to run, it will leave this value."""
    if scope is None and not building_program():
        return Tensor.set_value(self, value)  # type: ignore[attr-defined]
    if is_symbolic(value):
        raise invalid(f"set_value: {self.name} takes an array, not a result of the program; use assign", TypeError)
    or_global(scope)._store({self: value})
    if not self._started:
        with untraced():
            array = np.array(self)
        amend(self, lambda variable: variable.set_value(array))


class ProgramParameter(Parameter):
    """A parameter that was made in static mode."""

    _started = False
    is_parameter = True
    get_value, set_value = _get_value, _set_value

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        def initialize(twin: Tensor) -> None:
            global_scope()._bind([self])
            ops.copy_(twin, self)

        with untraced() if building_program() else contextlib.nullcontext():
            twin: Tensor = Tensor.__deepcopy__(self, memo)  # type: ignore[attr-defined]
        return add(twin, initialize) if building_program() else twin


class GlobalVariable(Tensor):
    """A variable that lasts from run to run, and is not a parameter."""

    _started = is_parameter = belong_to_optimizer = False
    persistable = True
    get_value, set_value = _get_value, _set_value

    def __init__(self, name: str, value: Tensor) -> None:
        Tensor.__init__(self, value, stop_gradient=True)
        self.name = name


def declare(variable: Tensor, program: Program) -> Tensor:
    """Add a lasting variable to a program. Return it, or the one that already has its name there."""
    first = program._variables.setdefault(variable.name, variable)
    if first is variable:
        lasting[variable._handle] = variable
    elif first._handle not in lasting or (first.shape, first.dtype) != (variable.shape, variable.dtype):
        raise invalid(
            f"{variable.name} cannot be {variable.dtype} {list(variable.shape)}: "
            f"the program has a variable of that name, which is {first.dtype} {list(first.shape)}"
        )
    return first


def start_with(variables: Sequence[Tensor], action: Callable[[], object]) -> None:
    """Let the startup program give variables their first values, unless it does so for their names already."""
    startup = default_startup_program()
    if not all(variable.name in startup._variables for variable in variables):
        startup._starts.append(Start(variables, action))
        for variable in variables:
            startup._variables.setdefault(variable.name, variable)
    else:
        for variable in variables:
            declare(variable, startup)


def amend(variable: Tensor, function: Callable[[Tensor], object]) -> None:
    """Let the startup program go on to change a variable's first value."""
    default_startup_program()._starts.append(Start([variable], lambda: function(variable), amends=True))


def add(variable: Tensor, initialize: Callable[[Tensor], object]) -> Tensor:
    """Add a lasting variable to both default programs."""
    variable = declare(variable, default_main_program())
    start_with([variable], lambda: initialize(variable))
    return variable


def add_parameter(initializer: Any, **options: Any) -> Tensor:
    """Add a new parameter. An initializer with no seed of its own takes the startup program's."""
    if (seed := default_startup_program().random_seed) and getattr(initializer, "_seed", None) == 0:
        initializer = copy.copy(initializer)
        initializer._seed = seed
    return add(ProgramParameter(**options), lambda parameter: initializer(parameter, None))


def persistent(name: str, shape: Sequence[int], dtype: DTypeLike, initialize: Callable[[Tensor], object]) -> Tensor:
    """Return a lasting variable. Outside static mode it is an ordinary tensor, which is initialized at once."""
    static = building_program()
    with untraced():
        variable = GlobalVariable(name, ops.full(shape, 0, _or_default(dtype)))
        if not static:
            initialize(variable)
    return add(variable, initialize) if static else variable


def create_global_var(
    shape: Sequence[int],
    value: float,
    dtype: DTypeLike,
    persistable: bool = False,
    force_cpu: bool = False,
    name: str | None = None,
) -> Tensor:
    """Return a variable that starts as `value` and lasts from run to run. It is saved if it is `persistable`."""

    def fill(variable: Tensor) -> None:
        ops.copy_(variable, ops.full((), value, variable.dtype))

    variable = persistent(name or unique_name.generate("global_var"), shape, dtype, fill)
    variable.persistable = bool(persistable)
    with untraced():
        if not variable._started:
            fill(variable)  # An optimizer checks its options as soon as it is given them.
    return variable
