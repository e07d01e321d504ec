"""Tensors, layers and batches on a grid. On a grid of one process, every placement gives it the whole tensor.

A tensor that was placed remembers its grid and its placements. The results of ops on it are plain tensors.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sampan._C import Tensor, ops
from sampan._errors import describe, invalid
from sampan.distributed._mesh import Placement, ProcessMesh, Replicate, Shard, require_local
from sampan.framework.parameter import Parameter
from sampan.nn import Layer
from sampan.tensor._convert import to_tensor
from sampan.utils import flatten, map_structure, pack_sequence_as

if TYPE_CHECKING:
    from sampan._typing import DTypeLike, PlaceLike

_tensor: Any = Tensor
_tensor.is_dist = lambda self: self.process_mesh is not None
_tensor._local_value = lambda self: self.detach() if self.is_dist() else None


def lay(x: Tensor, mesh: ProcessMesh, placements: Sequence[Placement]) -> Tensor:
    """Record a layout on `x` itself. It is replicated along the grid's remaining axes."""
    require_local(mesh)
    if len(placements) > mesh.ndim or not all(isinstance(item, Placement) for item in placements):
        raise invalid(f"a mesh of {mesh.ndim} axes takes that many placements, but got {describe(placements)}")
    if any(isinstance(item, Shard) and not -x.ndim <= item.dim < x.ndim for item in placements):
        raise invalid(f"a tensor of shape {list(x.shape)} cannot have the placements {list(placements)}")
    padded = [*placements, *[Replicate()] * (mesh.ndim - len(placements))]
    vars(x).update(process_mesh=mesh, placements=padded, _local_shape=list(x.shape))
    return x


def shard_tensor(
    data: Any,
    mesh: ProcessMesh,
    placements: Sequence[Placement],
    dtype: DTypeLike | None = None,
    place: PlaceLike | None = None,
    stop_gradient: bool | None = None,
) -> Tensor:
    """Return a new leaf on a grid, with the values of `data`. A parameter gives a parameter."""
    result = to_tensor(data.detach() if isinstance(data, Tensor) else data, dtype, place)
    if isinstance(data, Parameter):
        result = Parameter(result)
        vars(result).update(vars(data))
        result.name = f"{data.name}.dist"
    result.stop_gradient = getattr(data, "stop_gradient", True) if stop_gradient is None else stop_gradient
    return lay(result, mesh, placements)


def dtensor_from_fn(
    fn: Callable[..., Tensor], mesh: ProcessMesh, placements: Sequence[Placement], *args: Any, **kwargs: Any
) -> Tensor:
    """Return `fn(*args, **kwargs)` on a grid."""
    return shard_tensor(fn(*args, **kwargs), mesh, placements)


def reshard(dist_tensor: Tensor, mesh: ProcessMesh, placements: Sequence[Placement]) -> Tensor:
    """Return the tensor in another layout. Gradients flow back through it."""
    return lay(ops.assign(dist_tensor), mesh, placements)


def unshard_dtensor(dist_tensor: Tensor) -> Tensor:
    """Return the whole of a tensor's values, on no grid and with no history. A parameter gives a parameter."""
    whole = ops.assign(dist_tensor.detach())
    return Parameter(whole, dist_tensor.trainable) if isinstance(dist_tensor, Parameter) else whole


def shard_layer(
    layer: Layer,
    process_mesh: ProcessMesh,
    shard_fn: Callable[[str, Layer, ProcessMesh], None] | None = None,
    input_fn: Callable[[Any, ProcessMesh], Any] | None = None,
    output_fn: Callable[[Any, ProcessMesh], Any] | None = None,
) -> Layer:
    """Let `shard_fn` place each sublayer's tensors, and replicate the rest. The other two convert each call's."""
    require_local(process_mesh)
    for name, sublayer in layer.named_sublayers(include_self=True) if shard_fn else ():
        shard_fn(name, sublayer, process_mesh)  # type: ignore[misc]
    for x in (*layer.parameters(), *layer.buffers()):
        if "process_mesh" not in vars(x):
            lay(x, process_mesh, [])
    if input_fn:
        layer.register_forward_pre_hook(lambda _, inputs: input_fn(inputs, process_mesh))
    if output_fn:
        layer.register_forward_post_hook(lambda _, inputs, outputs: output_fn(outputs, process_mesh))
    return layer


def _each_placed(outputs: Any, layouts: Sequence[Any]) -> Any:
    if len(items := flatten(outputs)) != len(layouts):
        raise invalid(f"there are {len(items)} outputs, but {len(layouts)} layouts for them", AssertionError)
    placed = [x if layout is None else reshard(x, *layout) for x, layout in zip(items, layouts, strict=True)]
    return pack_sequence_as(outputs, placed)


class LocalLayer(Layer):
    """A layer whose `forward` works on this process's pieces. Each output gets a `(mesh, placements)`."""

    def __init__(self, out_dist_attrs: Sequence[Any], grad_dist_attrs: Sequence[Any]) -> None:
        super().__init__()
        self.out_dist_attrs, self.grad_dist_attrs = out_dist_attrs, grad_dist_attrs

    def __call__(self, /, *inputs: Any, **kwargs: Any) -> Any:
        """Call the layer, and place its outputs."""
        return _each_placed(super().__call__(*inputs, **kwargs), self.out_dist_attrs)


def local_map(
    func: Callable[..., Any],
    out_placements: Sequence[Sequence[Placement] | None],
    in_placements: Sequence[Sequence[Placement] | None] | None = None,
    process_mesh: ProcessMesh | None = None,
    reshard_inputs: bool = False,
) -> Callable[..., Any]:
    """As `LocalLayer`, for a function. The grid defaults to that of the first argument that has one."""

    @functools.wraps(func)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        mesh = next(filter(None, [process_mesh, *(getattr(x, "process_mesh", None) for x in flatten(args))]), None)
        layouts = [None if mesh is None or placements is None else (mesh, placements) for placements in out_placements]
        return _each_placed(func(*args, **kwargs), layouts)

    return mapped


class ShardDataloader:
    """A loader whose batches are on a grid, and split along its axis `shard_dims`. The one process reads them all."""

    def __init__(
        self,
        dataloader: Any,
        meshes: ProcessMesh | Sequence[ProcessMesh],
        input_keys: Sequence[str] | None = None,
        shard_dims: Any = None,
        is_dataset_splitted: bool = False,
        dense_tensor_idx: Any = None,
    ) -> None:
        grids = [meshes] if isinstance(meshes, ProcessMesh) else meshes
        for mesh in grids:
            require_local(mesh)
        dim = flatten(shard_dims)[0]
        split = None if dim is None else grids[0]._axis(dim)
        self._dataloader, self._mesh = dataloader, grids[0]
        self._placements = [Shard(0) if axis == split else Replicate() for axis in range(self._mesh.ndim)]

    def _place(self, x: Any) -> Any:
        return reshard(x, self._mesh, self._placements) if isinstance(x, Tensor) else x

    def __iter__(self) -> Iterator[Any]:
        return (map_structure(self._place, batch) for batch in self._dataloader)

    __call__ = __iter__

    def __len__(self) -> int:
        return len(self._dataloader)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_dataloader"), name)
