"""An optimizer's state under Paddle's keys, `PARAMETER_ACCUMULATOR_0`, and back.

Generated names count the layers made in the process, so the same model may be `linear_0` in a checkpoint and
`linear_7` now. State is carried over such a gap only where there is just one way to do it.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sampan._C import Tensor
from sampan._errors import invalid
from sampan.tensor._convert import to_tensor
from sampan.tensor._places import move_in_place

State = dict[str, Tensor]

# The entry of a parameter's state that is its float32 copy.
MASTER = "fp32_master"

_COUNTER = re.compile(r"(?<=_)(\d{1,18})(?![^_.])")
_NOT_ACCUMULATORS = ("LR_Scheduler", "master_weights", "StructuredToParameterName@@")


def mismatch(detail: str) -> Exception:
    return invalid(f"set_state_dict: {detail}", AssertionError)


def flatten(states: dict[Tensor, State], params: list[Tensor], prefix: str | None) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    masters = {}
    for label, param in _labelled([*params, *states]).items():
        state = dict(states.get(param, {}))
        owner = label
        if MASTER in state:
            masters[label] = state.pop(MASTER)
            masters[label].name = owner = f"{label}_{MASTER}_0"
        for name, tensor in state.items():
            tensor.name = f"{owner}_{prefix}_{name}_0" if prefix else f"{owner}_{name}_0"
            flat[tensor.name] = tensor
    return {**flat, "master_weights": masters} if masters else flat


def unflatten(flat: Mapping[str, Any], params: list[Tensor], prefix: str | None) -> dict[Tensor, State]:
    ours = _labelled(params)
    saved: dict[str, State] = {}
    for key, value in flat.items():
        if key not in _NOT_ACCUMULATORS and (parts := _split(key, ours)):
            saved.setdefault(parts[0], {})[parts[1].removeprefix(f"{prefix}_")] = to_tensor(value)
    for owner, value in flat.get("master_weights", {}).items():
        saved.setdefault(owner, {})[MASTER] = to_tensor(value)
    if not saved and flat.keys() - set(_NOT_ACCUMULATORS):
        raise mismatch(f"keys such as {_some(flat)} are not those of an optimizer for {_some(ours)}")
    states = {ours[label]: saved[owner] for owner, label in _match(saved, ours).items()}
    for param, state in states.items():
        for tensor in state.values():
            move_in_place(tensor, param._device)
        if MASTER in state and state[MASTER].shape != param.shape:
            raise mismatch(f"the master weight of {param.name} has shape {list(state[MASTER].shape)}")
    return states


def _labelled(params: list[Tensor]) -> dict[str, Tensor]:
    """Key parameters by name. Where names repeat, the later ones get a mark."""
    seen: Counter[str] = Counter()
    labelled = {}
    for param in dict.fromkeys(params):
        labelled[f"{param.name}@{seen[param.name]}" if seen[param.name] else param.name] = param
        seen[param.name] += 1
    return labelled


def _split(key: str, ours: dict[str, Tensor]) -> tuple[str, str] | None:
    """Return the parameter's name and the accumulator's. The first is one of ours, or else ends in a number."""
    *words, serial = re.sub(rf"_{MASTER}_\d+", "", str(key)).split("_")
    for cut in range(len(words) - 1, 0, -1) if serial.isdigit() else ():
        owner = "_".join(words[:cut])
        if owner in ours or words[cut - 1].partition("@")[0].isdigit():
            return owner, "_".join(words[cut:])
    return None


def _match(saved: dict[str, State], ours: dict[str, Tensor]) -> dict[str, str]:
    """Map the names in a checkpoint to ours."""
    trainable = {label: param for label, param in ours.items() if not param.stop_gradient}
    if saved.keys() <= ours.keys() or (trainable and trainable.keys() <= saved.keys()):
        return {name: name for name in saved if name in ours}
    for candidates in (ours, trainable):
        if _outline(saved) == _outline(candidates):
            return dict(zip(saved, candidates, strict=True))
    # Parameters that never had a gradient have no state, so the lists cannot be laid side by side.
    kinds: dict[str, dict[str, State]] = {}
    for name, state in saved.items():
        kinds.setdefault(_COUNTER.split(name)[0], {})[name] = state
    return {name: label for kind in kinds.values() for name, label in _renumber(kind, ours, trainable).items()}


def _outline(names: Iterable[str]) -> tuple[list[list[str]], list[int]]:
    """Return what two builds of one model have in common: the names without numbers, and the order of the numbers."""
    parts = [_COUNTER.split(name) for name in names]
    order = sorted(range(len(parts)), key=lambda i: (parts[i][0], [int(number) for number in parts[i][1::2]]))
    return [part[::2] for part in parts], order


def _renumber(saved: dict[str, State], ours: dict[str, Tensor], trainable: dict[str, Tensor]) -> dict[str, str]:
    """Match the layers of one kind by adding the same amount to all their numbers."""

    def shifted(name: str, shift: int) -> str:
        return _COUNTER.sub(lambda number: str(int(number[0]) + shift), name, count=1)

    def fits(state: State, param: Tensor | None) -> bool:
        return param is not None and any(tensor.shape == param.shape for tensor in state.values())

    first = _COUNTER.search(next(iter(saved)))
    shifts = {int(number[0]) - int(first[0]) for number in map(_COUNTER.search, ours) if number} if first else {0}
    for candidates in (trainable, ours):
        found = [s for s in shifts if all(fits(state, candidates.get(shifted(n, s))) for n, state in saved.items())]
        if len(found) == 1:
            return {name: shifted(name, found[0]) for name in saved}
    raise mismatch(
        f"the state is that of {_some(saved)}, which match this optimizer's {_some(ours)} in "
        f"{'more than one way' if found else 'no way'}. To get the same names each time, build the model "
        "under `paddle.utils.unique_name.guard()`"
    )


def _some(names: Iterable[str]) -> str:
    listed = [str(name) for name in names]
    return ", ".join(listed[:4]) + (", ..." if len(listed) > 4 else "")
