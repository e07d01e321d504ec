"""Checkpoints in pieces, in Paddle's format.

A folder holds RANK_ID.distcp, a flat state dict, for each process, and ID.metadata, a pickle that says where in its
tensor each piece belongs. Sampan writes one piece for each tensor, and joins any number.
"""

from __future__ import annotations

import functools
import math
import os
import pickle
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from sampan import _C
from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan._types import dtype_name
from sampan.distributed._collectives import barrier, member
from sampan.distributed._group import Group, _get_global_group, get_world_size, own_group, require_one
from sampan.framework.io import _replacing, load, save
from sampan.nn.layer.layers import _Shard as ShardedWeight

ShardedStateDict = dict[str, ShardedWeight]


def shard_weight(key: str, weight: Tensor, axis: int, group: Group | None) -> ShardedWeight:
    """Describe `weight` as this process's slice, along `axis`, of a tensor that a group shares."""
    require_one(get_world_size(group), "the number of processes")
    if not 0 <= axis < max(weight.ndim, 1):
        raise invalid(f"shard_weight: a tensor of shape {list(weight.shape)} has no axis {axis}")
    return ShardedWeight(key, weight, tuple(weight.shape), tuple(weight.shape), (0,) * weight.ndim)


def build_sharded_state_dict(
    state_dict: Mapping[str, Tensor], shard_rules: Mapping[str, int] | None = None, prefix: str = ""
) -> ShardedStateDict:
    """Describe each tensor as a piece. `shard_rules` gives the axis of those that are split."""
    axes = shard_rules or {}
    return {
        prefix + key: shard_weight(prefix + key, x, axes.get(key, 0), None if key in axes else own_group())
        for key, x in state_dict.items()
    }


class _Record:
    """Stands for the class of the same name in a metadata file."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)


_RECORDS = [
    type(name, (_Record,), {"__module__": f"paddle.distributed.{package}.metadata"})
    for package in ("flex_checkpoint.dcp", "checkpoint")
    for name in ("Metadata", "LocalTensorMetadata", "LocalTensorIndex")
]
_Metadata, _Layout, _Index = _RECORDS[:3]


class _Pickler(pickle._Pickler):
    def save_global(self, obj: Any, name: str | None = None) -> None:
        # The standard method would import Paddle to check the name.
        self.write(pickle.GLOBAL + f"{obj.__module__}\n{obj.__name__}\n".encode())  # type: ignore[attr-defined]


def _leaves(value: Any, *path: str) -> Iterator[tuple[tuple[str, ...], Tensor]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, *path, str(key))
    elif isinstance(value, ShardedWeight) and list(value.global_shape) == list(value.local_tensor.shape):
        yield path, value.local_tensor
    elif isinstance(value, Tensor):
        yield path, value
    else:
        raise invalid(f"state_dict must hold dicts and whole tensors, but {'.'.join(path)!r} is {describe(value)}")


def _chosen(path: str, unique_id: int | None) -> int:
    """Default to the newest checkpoint in a folder."""
    if unique_id is not None:
        return unique_id
    names = map(os.path.splitext, os.listdir(path) if os.path.isdir(path) else [])
    return max((int(stem) for stem, suffix in names if suffix == ".metadata" and stem.isdecimal()), default=0)


def _refuse(**options: Any) -> None:
    for name, value in options.items():
        if value:
            raise NotImplementedError(f"(Unimplemented) checkpoints with {name} are not supported")


def save_state_dict(
    state_dict: Mapping[str, Any],
    path: str,
    process_group: Group | None = None,
    coordinator_rank: int = 0,
    unique_id: int | None = None,
    async_save: bool = False,
    safetensors: bool = False,
    save_replicas: bool = False,
) -> None:
    """Write nested dicts of tensors to a folder, over its newest checkpoint unless `unique_id` names another.

    The ranks of a job hold the same tensors, so those of `coordinator_rank` are written, while the others wait.
    """
    _refuse(safetensors=safetensors)
    group = process_group or _get_global_group()
    if group.nranks == 1 or member("save_state_dict", group, coordinator_rank) == group.rank:
        _write(state_dict, path, _chosen(path, unique_id))
    barrier(group)


def _write(state_dict: Mapping[str, Any], path: str, number: int) -> None:
    leaves = dict(_leaves(state_dict))
    keys = {".".join(parts): parts for parts in leaves}
    if len(keys) < len(leaves):
        raise invalid("save_state_dict: two tensors have the same key once the nested keys are joined by dots")
    file_name, layouts, files = f"0_{number}.distcp", {}, {}
    for key, parts in keys.items():
        shape = tuple(leaves[parts].shape)
        piece = dict(global_offset=(0,) * len(shape), local_shape=shape, is_flattened=False, flattened_range=None)
        layouts[key] = [_Layout(dtype=dtype_name(leaves[parts].dtype), global_shape=shape, **piece)]
        files[_Index(tensor_key=key, replica_id=None, **piece)] = file_name
    save({key: leaves[parts] for key, parts in keys.items()}, os.path.join(path, file_name))
    with _replacing(os.path.join(path, f"{number}.metadata")) as file:
        _Pickler(file, 4).dump(_Metadata(state_dict_metadata=layouts, storage_metadata=files, flat_mapping=keys))


def _joined(key: str, pieces: dict[tuple[int, ...], Tensor]) -> Tensor:
    """Join pieces, given by their offsets."""
    ends = {at: [start + length for start, length in zip(at, x.shape, strict=True)] for at, x in pieces.items()}
    shape = [max(lengths) for lengths in zip(*ends.values(), strict=True)]
    if sum(math.prod(x.shape) for x in pieces.values()) != math.prod(shape):
        raise invalid(f"the checkpoint's pieces of {key!r} do not fill the shape {shape}")
    first, *others = pieces.values()
    if not others:
        return first
    whole = ops.full(shape, 0, first.dtype)
    for at, x in pieces.items():
        whole[tuple(map(slice, at, ends[at]))] = x
    return whole


def load_merged_state_dict(
    path: str,
    prefix: str | None = None,
    unique_id: int | None = None,
    offload: bool = False,
    aoa_config: Any = None,
    safetensors: bool = False,
) -> dict[str, Tensor]:
    """Return a checkpoint's whole tensors by their dotted keys, or only those under `prefix`, without it."""
    _refuse(aoa_config=aoa_config, safetensors=safetensors)
    metadata = load(os.path.join(path, f"{_chosen(path, unique_id)}.metadata"), allow=_RECORDS)
    if not hasattr(metadata, "storage_metadata"):
        raise invalid(f"the metadata file in {path} does not describe a checkpoint")
    read = functools.cache(lambda name: load(os.path.join(path, os.path.basename(name))))
    start = f"{prefix}." if prefix else ""
    pieces: dict[str, dict[tuple[int, ...], Tensor]] = {}
    for index, name in metadata.storage_metadata.items():
        if f"{(key := index.tensor_key)}.".startswith(start):
            _refuse(flattened_pieces=getattr(index, "is_flattened", False))
            if key not in read(name):
                raise invalid(f"the checkpoint's file {name} lacks its piece of {key!r}")
            pieces.setdefault(key, {})[tuple(index.global_offset)] = read(name)[key]
    return {key[len(start) :]: _joined(key, found) for key, found in pieces.items()}


def load_state_dict(
    state_dict: Mapping[str, Any],
    path: str,
    process_group: Group | None = None,
    coordinator_rank: int = 0,
    unique_id: int | None = None,
    offload: bool = False,
    mw_name_compatibility: bool = True,
    aoa_config: Any = None,
    safetensors: bool = False,
    worker_groups: Any = None,
    comm_method: str = "broadcast",
) -> None:
    """Fill the tensors of `state_dict` from a checkpoint, and warn of those that it lacks."""
    saved = load_merged_state_dict(path, None, unique_id, offload, aoa_config, safetensors)
    targets = {".".join(parts): x for parts, x in _leaves(state_dict)}
    if missing := sorted(targets.keys() - saved.keys()):
        warnings.warn(f"load_state_dict: the checkpoint lacks {missing}", stacklevel=2)
    pairs = [(key, x, saved[key]) for key, x in targets.items() if key in saved]
    for key, x, value in pairs:
        if x.shape != value.shape:
            raise invalid(f"load_state_dict: {key!r} has the shape {list(x.shape)}, but {list(value.shape)} was saved")
    for _, x, value in pairs:
        _C.write(x.detach(), value.astype(x.dtype))
