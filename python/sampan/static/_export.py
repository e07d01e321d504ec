"""Programs as saved models, and their variables as Paddle's binary files."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import Any

from sampan._C import Tensor
from sampan._errors import describe, invalid
from sampan._export import files
from sampan._export.model import translate
from sampan._graph.trace import is_symbolic
from sampan.framework.mode import eager
from sampan.static._files import is_persistable
from sampan.static._program import Program, as_program, default_main_program, lasting, programs_of
from sampan.static._scope import global_scope

_Path = str | os.PathLike[str]
_Variables = Tensor | Sequence[Tensor]


def _variables(caller: str, name: str, given: Any) -> list[Tensor]:
    found = list(given) if isinstance(given, (list, tuple)) else [given]
    if not all(isinstance(x, Tensor) for x in found) or (not found and name == "fetch_vars"):
        raise invalid(f"{caller}: {name} must be a variable or a list of them, not {describe(given)}")
    return found


def _for_test(
    caller: str, feed_vars: Any, fetch_vars: Any, options: dict[str, Any]
) -> tuple[Program, list[Tensor], list[Tensor]]:
    """Return a clone for tests of the program that `options` give, or else of the one that computes the outputs."""
    # The others are about attributes and ops that Sampan never writes.
    if unknown := options.keys() - {"program", "clip_extra", "legacy_format", "skip_prune_program"}:
        raise invalid(f"{caller}: there is no option {min(unknown)!r}")
    feeds, fetches = _variables(caller, "feed_vars", feed_vars), _variables(caller, "fetch_vars", fetch_vars)
    program = options.get("program") or next(iter(programs_of(fetches[0])), default_main_program())
    clone = as_program(program).clone(for_test=True)
    for x in feeds + fetches:
        if (is_symbolic(x) or any(x is feed for feed in feeds)) and not clone._trace.holds(x):
            raise invalid(f"{caller}: {x.name} is not a variable of the program, or only training computes it")
    return clone, feeds, fetches


def _contents(caller: str, prefix: str, feed_vars: Any, fetch_vars: Any, options: dict[str, Any]) -> files.Contents:
    program, feeds, fetches = _for_test(caller, feed_vars, fetch_vars, options)

    def outside(x: Tensor) -> Tensor | str:
        return program._feeds[x._handle].name if x._handle in program._feeds else lasting.get(x._handle, x)

    translated = translate(program._trace.compile(fetches + feeds), [(x.name, x) for x in feeds], outside, prunes=True)
    variables = [x for x in translated.saved.values() if x._handle in lasting]
    global_scope()._bind(variables, required=caller != "serialize_program")
    return files.contents_of({prefix: translated})


@eager
def save_inference_model(
    path_prefix: _Path, feed_vars: _Variables, fetch_vars: _Variables, executor: object, **kwargs: Any
) -> None:
    """Write what computes `fetch_vars` from `feed_vars`, as in tests, to `path_prefix` + ".json" and ".pdiparams".

    The parameters are the global scope's. `program` chooses another program than the one that made `fetch_vars`.
    """
    prefix = files.checked_prefix("save_inference_model", path_prefix)
    files.write(_contents("save_inference_model", prefix, feed_vars, fetch_vars, kwargs))


@eager
def normalize_program(program: Program, feed_vars: _Variables, fetch_vars: _Variables, **kwargs: Any) -> Program:
    """Return a clone for tests, which gives `fetch_vars` unless others are fetched."""
    clone, _, fetches = _for_test(
        "normalize_program", feed_vars, fetch_vars, {**kwargs, "program": as_program(program)}
    )
    clone._outputs = fetches
    return clone


@eager
def serialize_program(feed_vars: _Variables, fetch_vars: _Variables, **kwargs: Any) -> bytes:
    """Return the contents of the ".json" file that `save_inference_model` would write."""
    return files.as_bytes(_contents("serialize_program", "", feed_vars, fetch_vars, kwargs)[".json"])


@eager
def serialize_persistables(feed_vars: _Variables, fetch_vars: _Variables, executor: object, **kwargs: Any) -> bytes:
    """Return the contents of the ".pdiparams" file that `save_inference_model` would write."""
    return files.as_bytes(_contents("serialize_persistables", "", feed_vars, fetch_vars, kwargs)[".pdiparams"])


def save_to_file(path: _Path, content: bytes) -> None:
    """Write bytes to a file."""
    if not isinstance(content, bytes):
        raise invalid(f"save_to_file: content must be bytes, not {describe(content)}")
    files.write({os.fsdecode(path): content})


@eager
def save_vars(
    executor: object,
    dirname: _Path,
    main_program: Program | None = None,
    vars: Sequence[Tensor] | None = None,
    predicate: Callable[[Tensor], bool] | None = None,
    filename: str | None = None,
) -> None:
    """Write `vars`, or else a program's persistable variables that pass `predicate`, from the global scope.

    They go to one file in the folder, in the order of their names, or else each to the file of its name.
    """
    if vars is None:
        program = as_program(default_main_program() if main_program is None else main_program)
        vars = list(filter(predicate or is_persistable, program._lasting()))
    global_scope()._bind(vars)
    groups = {filename: vars} if filename else {x.name: [x] for x in vars}
    folder = os.fsdecode(dirname)
    files.write({os.path.join(folder, name): {x.name: x for x in group} for name, group in groups.items()})
