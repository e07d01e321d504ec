"""From samples to a batch, and from a batch's arrays to tensors."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from numbers import Number
from typing import Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan.device import _place_of
from sampan.tensor._convert import to_tensor
from sampan.tensor._places import moved

# Below this, a copy costs less than keeping the array alive.
_LEAST_SHARED_BYTES = 1 << 16


def default_collate_fn(batch: Sequence[Any]) -> Any:
    """Stack samples along a new first axis, field by field. Numbers become arrays, and strings stay as they are."""
    first = batch[0]
    if isinstance(first, (str, bytes)):
        return batch
    if isinstance(first, (np.ndarray, Number, np.generic)):
        try:
            return np.array(batch)
        except ValueError:
            shapes = sorted({np.shape(sample) for sample in batch})
            raise invalid(f"a field must have one shape throughout a batch, but it has {shapes}") from None
    if isinstance(first, Tensor):
        return ops.stack(list(batch), 0)
    if isinstance(first, Mapping):
        return {key: default_collate_fn([sample[key] for sample in batch]) for key in first}
    if isinstance(first, Sequence):
        if len(counts := set(map(len, batch))) > 1:
            raise invalid(f"samples must have one number of fields, but they have {sorted(counts)}", RuntimeError)
        return [default_collate_fn(field) for field in zip(*batch, strict=True)]
    raise invalid(f"samples hold arrays, tensors, numbers, strings, lists and dicts, not {describe(first)}", TypeError)


def default_convert_fn(batch: Any) -> Any:
    """Return a ready-made batch with plain lists and dicts for its containers."""
    return _map_arrays(lambda array: array, batch)


def _map_arrays(convert: Callable[[Any], Any], batch: Any) -> Any:
    if isinstance(batch, (np.ndarray, Tensor)):
        return convert(batch)
    if isinstance(batch, (str, bytes, int, float)):
        return batch
    if isinstance(batch, Mapping):
        return {key: _map_arrays(convert, field) for key, field in batch.items()}
    return [_map_arrays(convert, field) for field in batch] if isinstance(batch, Sequence) else batch


def _to_tensors(batch: Any, owned: bool, device: int) -> Any:
    """Make a tensor of each numeric array. If nothing else holds the arrays, large ones are not copied."""

    def convert(array: Any) -> Any:
        if isinstance(array, Tensor):
            return moved(array.detach() if owned else to_tensor(array), device)
        large = array.nbytes >= _LEAST_SHARED_BYTES
        if owned and large and array.dtype.char in "?bBhilqefdFD" and array.flags.carray and array.dtype.isnative:
            return moved(_C.share_in(array), device)
        return to_tensor(array, place=_place_of(device)) if array.dtype.kind in "biufc" else array

    return _map_arrays(convert, batch)


def _to_arrays(batch: Any, owned: bool) -> Any:
    """Give the batch contiguous arrays of its own, which the making of the next batch cannot change."""
    return _map_arrays(lambda array: (np.asarray if owned else np.array)(array, order="C"), batch)
