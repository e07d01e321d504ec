"""Grids of processes, and the ways to lay a tensor along one axis of a grid."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Sequence
from typing import Any

from sampan._errors import describe, invalid
from sampan._numpy import np
from sampan.distributed._group import Group, get_rank, own_group, require_one


class ProcessMesh:
    """Ranks in a grid with named axes. Any grid can be described, but tensors go only on one of a single process."""

    def __init__(
        self,
        mesh: Any = None,
        dim_names: Sequence[str] | None = None,
        shape: Sequence[int] | None = None,
        process_ids: Sequence[int] | None = None,
    ) -> None:
        ranks: Any = process_ids if mesh is None else mesh
        self.mesh: Any = np.array(ranks) if mesh is not None else np.array(ranks).reshape(shape or -1)
        if not self.mesh.ndim or self.mesh.dtype.kind not in "iu":
            raise invalid(f"ProcessMesh: needs a list or an array of ranks, but got {describe(ranks)}")
        self.shape, self.ndim, self.size = list(self.mesh.shape), self.mesh.ndim, self.mesh.size
        self.process_ids = self.mesh.flatten().tolist()
        self.dim_names = [f"d{axis}" for axis in range(self.ndim)] if dim_names is None else list(dim_names)
        if len(set(self.process_ids)) != self.size or self.mesh.min() < 0:
            raise invalid(f"ProcessMesh: ranks must be distinct and not negative: {describe(ranks)}", AssertionError)
        if not len(set(self.dim_names)) == len(self.dim_names) == self.ndim:
            raise invalid(f"ProcessMesh: needs {self.ndim} distinct names, but got {self.dim_names}", AssertionError)

    def _axis(self, dim: str | int) -> int:
        if isinstance(dim, str) and dim not in self.dim_names:
            raise invalid(f"ProcessMesh: the axes are {self.dim_names}, and none is {dim!r}")
        return self.dim_names.index(dim) if isinstance(dim, str) else dim

    def __getitem__(self, index: Any) -> ProcessMesh:
        if isinstance(index, str):
            return self.get_submesh_with_dim(index)
        items = (*index,) if isinstance(index, tuple) else (index,)
        names = [name for axis, name in enumerate(self.dim_names) if axis >= len(items) or type(items[axis]) is slice]
        return ProcessMesh(np.atleast_1d(self.mesh[index]), names or None)

    def contains(self, process_id: int) -> bool:
        """Return whether a rank is in the grid."""
        return process_id in self.process_ids

    def get_dim_size(self, dim: str | int) -> int:
        """Return the length of an axis."""
        return int(self.shape[self._axis(dim)])

    def get_rank_by_dim_and_process_id(self, dim: str | int, process_id: int) -> int:
        """Return a rank's position along an axis, or -1."""
        return int(np.argwhere(self.mesh == process_id)[0, self._axis(dim)]) if self.contains(process_id) else -1

    def get_mesh_with_dim(self, dim_name: str, index: int | None = None) -> ProcessMesh:
        """Return the grid with this axis first, or its slice at `index` along that axis."""
        names = sorted(self.dim_names, key=lambda name: name != dim_name)
        moved = ProcessMesh(np.moveaxis(self.mesh, self._axis(dim_name), 0), names)
        return moved if index is None else moved[index]

    def get_submesh_with_dim(self, dim_name: str) -> ProcessMesh:
        """Return the line along an axis that holds this process."""
        lines = np.moveaxis(self.mesh, self._axis(dim_name), -1).reshape(-1, self.get_dim_size(dim_name))
        return ProcessMesh(lines[(lines == get_rank()).any(1)].flatten(), [dim_name])

    def get_group(self, dim_name: str | None = None) -> Group:
        """Return the group of the whole grid, or of this process's line along an axis."""
        require_local(self if dim_name is None else self[dim_name])
        return own_group()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProcessMesh) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return f"shape {self.shape}, process_ids {self.process_ids}, dim_names {self.dim_names}"


def require_local(mesh: ProcessMesh) -> None:
    """Refuse a grid that holds any process but this one."""
    if not isinstance(mesh, ProcessMesh):
        raise invalid(f"expected a ProcessMesh, but got {describe(mesh)}")
    require_one(mesh.size, "the size of the mesh")
    if not mesh.contains(get_rank()):
        raise invalid(f"this process has the rank {get_rank()}, but the mesh has {mesh.process_ids}")


_default: ProcessMesh | None = None


def set_mesh(mesh: ProcessMesh) -> None:
    """Set the job's default grid."""
    global _default
    _default = mesh


def get_mesh() -> ProcessMesh | None:
    """Return the job's default grid, if it has one."""
    return _default


def create_mesh(mesh_dims: Sequence[tuple[str, int]]) -> ProcessMesh:
    """Make the default grid from the name and the length of each axis."""
    require_one(max(length for _, length in mesh_dims), "the length of an axis of the mesh")
    set_mesh(mesh := ProcessMesh(None, [name for name, _ in mesh_dims], [length for _, length in mesh_dims], [0]))
    return mesh


class ReduceType(enum.Enum):
    """The ways to combine the parts of a `Partial` tensor."""

    kRedSum, kRedMax, kRedMin, kRedProd, kRedAvg, kRedAny, kRedAll = range(7)


class Placement:
    """How a tensor lies along one axis of a grid."""

    def is_shard(self, dim: int | None = None) -> bool:
        """Return whether the tensor is split, along `dim` if that is given."""
        return isinstance(self, Shard) and dim in (None, self.dim)

    def is_replicated(self) -> bool:
        """Return whether each process has all of it."""
        return isinstance(self, Replicate)

    def is_partial(self) -> bool:
        """Return whether each process has one term of it."""
        return isinstance(self, Partial)


@dataclasses.dataclass(frozen=True)
class Replicate(Placement):
    """Each process has the whole tensor."""


@dataclasses.dataclass(frozen=True)
class Shard(Placement):
    """Each process has a slice along the tensor's axis `dim`."""

    dim: int

    def get_dim(self) -> int:
        """Return the axis."""
        return self.dim


@dataclasses.dataclass(frozen=True, init=False)
class Partial(Placement):
    """The tensor is the combination of what the processes have."""

    _type: ReduceType

    def __init__(self, reduce_type: ReduceType = ReduceType.kRedSum) -> None:
        vars(self)["_type"] = ReduceType(reduce_type)

    def reduce_type(self) -> ReduceType:
        """Return how the parts are combined."""
        return self._type

    def __repr__(self) -> str:
        return f"Partial(reduce_type={self._type.name.removeprefix('kRed').upper()})"


class DistAttr:
    """A layout that names, for each axis of a tensor, the axis of the grid that splits it, or None."""

    def __init__(self, mesh: ProcessMesh, sharding_specs: Sequence[str | None]) -> None:
        self.process_mesh, self.sharding_specs = mesh, sharding_specs
        self.dims_mapping = [-1 if name is None else mesh._axis(name) for name in sharding_specs]
