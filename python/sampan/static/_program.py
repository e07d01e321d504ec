"""Programs: a trace of ops, the variables that have names, and the steps that give lasting variables first values."""

from __future__ import annotations

import contextlib
import itertools
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._graph.trace import Trace, activate
from sampan.framework import random
from sampan.framework.mode import building_program
from sampan.framework.parameter import Parameter
from sampan.static._scope import Scope, Stored, or_global

if TYPE_CHECKING:
    from sampan._typing import DTypeLike
    from sampan.optimizer.lr import LRScheduler

_serial = itertools.count()
_programs: weakref.WeakValueDictionary[int, Program] = weakref.WeakValueDictionary()
# The variables that live in scopes, by handle. A program may use one that another has declared.
lasting: weakref.WeakValueDictionary[int, Tensor] = weakref.WeakValueDictionary()


class Feed(NamedTuple):
    """An input that `data` declared, or else `create_var`, whose variables need no feed if they are assigned."""

    name: str
    shape: list[int]
    placeholder: Tensor
    is_data: bool


class Start(NamedTuple):
    """A step of a startup program: `action` writes to `variables`, which get new memory first unless it `amends`."""

    variables: Sequence[Tensor]
    action: Callable[[], object]
    amends: bool = False


class Operation(NamedTuple):
    """An op of a program, and its position."""

    type: str
    idx: int

    def name(self) -> str:
        """Return the kind of op."""
        return self.type


class IrMapping:
    """Finds a clone's variables from those of its original. Here they are the same ones."""

    def __init__(self) -> None:
        self._clone: Program | None = None

    def has(self, variable: Tensor) -> bool:
        """Return whether the clone has a variable."""
        return self._clone is not None and (variable._handle in lasting or self._clone._trace.holds(variable))

    def look_up(self, variable: Tensor) -> Tensor:
        """Return the clone's variable."""
        if not self.has(variable):
            raise invalid("IrMapping.look_up: the clone has no such variable")
        return variable


class Program:
    """The ops that were called in static mode, which an `Executor` runs.

    A `random_seed` other than 0 gives the program's random ops a stream of their own. In a startup program, each
    initializer that is added afterwards starts afresh from that seed.
    """

    def __init__(self) -> None:
        self.random_seed = random._program_seed
        self.lr_scheduler: LRScheduler | None = None  # That of the last optimizer that was added.
        self._trace = Trace("program")
        self._variables: dict[str, Tensor] = {}
        self._feeds: dict[int, Feed] = {}
        self._starts: list[Start] = []
        self._outputs: list[Any] = []  # A loaded model's, which are fetched by default.
        # The positions of the ops that only training needs, and of the optimizers' steps among them.
        self._training: set[int] = set()
        self._updates: set[int] = set()
        self._compiled: dict[object, Any] = {}
        self._random_state: str | None = None
        _programs[next(_serial)] = self

    num_blocks = 1

    def global_block(self) -> Block:
        """Return the one block. Control flow keeps its bodies to itself."""
        return Block(self)

    current_block = global_block

    @property
    def blocks(self) -> list[Block]:
        """The one block."""
        return [Block(self)]

    def block(self, index: int) -> Block:
        """Return the block at a position."""
        return self.blocks[index]

    def num_ops(self) -> int:
        """Return the number of ops."""
        return len(self._trace)

    def list_vars(self) -> list[Tensor]:
        """Return the inputs, the lasting variables, and the results whose names have been read or set."""
        return list(self._named().values())

    def all_parameters(self) -> list[Parameter]:
        """Return the parameters, in the order of their creation."""
        return [variable for variable in self._lasting() if isinstance(variable, Parameter)]

    def clone(self, for_test: bool | IrMapping = False) -> Program:
        """Return a copy that grows separately, and shares parameters through the scope.

        `for_test` drops gradients and updates, and makes dropout and batch norm work as in eval mode. A mapping in
        its place asks for a plain copy, and then finds its variables.
        """
        clone = Program()
        if isinstance(for_test, IrMapping):
            for_test._clone, for_test = clone, False
        clone.random_seed = self.random_seed
        clone._trace = self._trace.copy(for_test=for_test, without=sorted(self._training) if for_test else ())
        clone._feeds, clone._starts, clone._outputs = self._feeds.copy(), self._starts.copy(), self._outputs
        if not for_test:
            clone._training, clone._updates = self._training.copy(), self._updates.copy()
            clone.lr_scheduler = self.lr_scheduler
        clone._variables = {
            name: variable
            for name, variable in self._variables.items()
            if not (for_test and getattr(variable, "belong_to_optimizer", False))
        }
        return clone

    def set_is_test_attr(self) -> None:
        """Make dropout and batch norm work as in eval mode."""
        self._trace = self._trace.copy(for_test=True)
        self._compiled.clear()
        _switch(_main, _startup)

    def state_dict(self, mode: str = "all", scope: Scope | None = None) -> dict[str, Stored]:
        """Return the scope's values of the parameters ("param"), the other persistable variables ("opt"), or both."""
        if mode not in ("param", "opt", "all"):
            kind = ValueError if isinstance(mode, str) else TypeError
            raise invalid(f"state_dict: mode must be 'param', 'opt' or 'all', not {describe(mode)}", kind)
        scope = or_global(scope)
        return {
            variable.name: scope._value_of(variable)
            for variable in self._lasting()
            if variable.persistable and mode in ("all", "param" if isinstance(variable, Parameter) else "opt")
        }

    def set_state_dict(self, state_dict: Mapping[str, Any], scope: Scope | None = None) -> None:
        """Copy arrays or tensors into the scope, by name. What the program has no variable for gets a warning."""
        self._restore(state_dict, or_global(scope), ValueError)

    def _restore(self, state: Mapping[str, Any], scope: Scope, error: type[Exception]) -> None:
        if not isinstance(state, Mapping):
            raise invalid(f"a program's state must be a dict, not {describe(state)}", TypeError)
        state = dict(state)
        names = state.pop("StructuredToParameterName@@", {})
        values = {names.get(key, key): value for key, value in state.items()}
        scope._store({each: values.pop(each.name) for each in self._lasting() if each.name in values}, error)
        if values:
            warnings.warn(f"the program has no variables named {', '.join(map(str, values))}", stacklevel=3)

    def to_string(self, throw_on_error: bool = False, with_details: bool = False) -> str:
        """Return the lasting variables and the ops as text."""
        started = [variable for start in self._starts if not start.amends for variable in start.variables]
        lines = [
            f"{verb} {variable.name}: {variable.dtype.name.lower()}{list(variable.shape)}"
            for verb, variables in (("initialize", started), ("use", self._lasting()))
            for variable in variables
        ]
        return "\n".join([*lines, str(self._trace)])

    __str__ = __repr__ = to_string

    def __deepcopy__(self, memo: object) -> Program:
        return self.clone()

    def __reduce__(self) -> NoReturn:
        raise NotImplementedError("(Unimplemented) a Program cannot be written to a file, but its state_dict() can")

    def _named(self) -> dict[str, Tensor]:
        for tensor in self._trace.captured():
            variable = lasting.get(tensor._handle)
            if variable is not None and not getattr(variable, "belong_to_optimizer", False):
                self._variables.setdefault(variable.name, variable)
        return self._variables

    def _lasting(self) -> list[Tensor]:
        return [variable for variable in self._named().values() if variable._handle in lasting]

    @contextlib.contextmanager
    def _training_only(self) -> Iterator[None]:
        """Mark the ops that a block adds as ones that a clone for tests leaves out."""
        first = self.num_ops()
        yield
        self._training.update(range(first, self.num_ops()))


class Block(NamedTuple):
    """A program's ops and variables."""

    program: Program
    idx: int = 0

    @property
    def ops(self) -> list[Operation]:
        """The ops, in order. Changing this list changes nothing."""
        return [Operation(name, position) for position, name in enumerate(self.program._trace.names())]

    @property
    def vars(self) -> dict[str, Tensor]:
        """The variables, by name."""
        return dict(self.program._named())

    def has_var(self, name: str) -> bool:
        """Return whether a variable has this name."""
        return name in self.program._named()

    def var(self, name: str) -> Tensor:
        """Return the variable of this name."""
        if not self.has_var(name):
            raise invalid(f"the program has no variable named {name!r}")
        return self.program._variables[name]

    def all_parameters(self) -> list[Parameter]:
        """Return the parameters, in the order of their creation."""
        return self.program.all_parameters()

    def create_var(
        self,
        name: str | None = None,
        shape: Sequence[int | None] = (),
        dtype: DTypeLike | None = None,
        persistable: bool = False,
        stop_gradient: bool = False,
        type: object = None,
        lod_level: int | None = 0,
    ) -> Tensor:
        """Return the variable of this name, or a new one whose value is yet to be fed, assigned or put in the scope."""
        from sampan.static._variables import blank

        if name is not None and self.has_var(name):
            return self.var(name)
        return blank(
            self.program, name, shape, dtype, lod_level or 0, persistable=persistable, stop_gradient=stop_gradient
        )


_main, _startup = Program(), Program()


def default_main_program() -> Program:
    """Return the program to which ops are added."""
    return _main


def default_startup_program() -> Program:
    """Return the program to which the initializers of new parameters are added."""
    return _startup


def as_program(program: Any) -> Program:
    """Return a Program, or the one in a CompiledProgram."""
    found = getattr(program, "_program", program)
    if not isinstance(found, Program):
        raise invalid(f"expected a Program, but got {describe(program)}", TypeError)
    return found


def _switch(main: Program, startup: Program) -> None:
    global _main, _startup
    _main, _startup = main, startup
    if building_program():
        activate(main._trace)


@contextlib.contextmanager
def program_guard(main_program: Program, startup_program: Program | None = None) -> Iterator[None]:
    """Change the default programs inside a block. None keeps the present startup program."""
    before = _main, _startup
    _switch(as_program(main_program), _startup if startup_program is None else as_program(startup_program))
    try:
        yield
    finally:
        _switch(*before)


def programs_of(x: Tensor) -> list[Program]:
    """Return the programs that compute `x`: the default one first, and then by age."""
    return [program for program in dict.fromkeys([_main, *_programs.values()]) if program._trace.holds(x)]


def _block(x: Tensor) -> Block | None:
    programs = [_main] if x._handle in lasting else programs_of(x)
    return Block(programs[0]) if programs else None


Tensor.block = property(_block)
