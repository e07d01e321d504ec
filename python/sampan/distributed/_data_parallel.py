"""The wrapper that averages a model's gradients over the job's processes."""

from __future__ import annotations

import contextlib
import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sampan._C import Tensor, is_grad_enabled, is_tracing
from sampan._errors import describe, invalid
from sampan._types import dtype_name
from sampan.distributed._collectives import broadcast, member
from sampan.distributed._group import Group, _get_global_group
from sampan.distributed._objects import gathered
from sampan.distributed._reducer import Reducer, Round, divide
from sampan.nn import Layer

_MB = 2**20


class DataParallel(Layer):
    """Wrap a layer so that `backward` averages its gradients over a group, whose first rank gives the starting state.

    Small gradients are packed into buckets of `comm_buffer_size` MB, or `last_comm_buffer_size` for the first layers'.
    Unused parameters are always allowed. The state dict is the layer's own.
    """

    def __init__(
        self,
        layers: Layer,
        strategy: Any = None,
        comm_buffer_size: int = 25,
        last_comm_buffer_size: float = 1,
        find_unused_parameters: bool = False,
        group: Group | None = None,
    ) -> None:
        super().__init__(f"{layers.full_name()}_data_parallel")
        self._layers = layers
        self.find_unused_parameters = find_unused_parameters
        self.group = group
        self._reducer: Reducer | None = None
        members = group or _get_global_group()
        if members.nranks == 1:
            warnings.warn("this job has a single process, so DataParallel only calls the layer", stacklevel=2)
            return
        if not members.is_member():
            raise invalid(f"DataParallel: this process is not in the group {members.ranks}")
        sizes = comm_buffer_size, last_comm_buffer_size
        if not all(isinstance(size, (int, float)) and size >= 0 for size in sizes):
            raise invalid(f"DataParallel: the buffer sizes must be numbers of MB, but are {describe(sizes)}")
        sync_params_buffers(layers, members, members.ranks[0])
        if len(set(gathered(sizes, members))) > 1:
            raise invalid("DataParallel: the ranks have different buffer sizes")
        shared = [x for x in layers.parameters() if _is_shared(x)]
        self._reducer = Reducer(shared, members, comm_buffer_size * _MB, last_comm_buffer_size * _MB)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Call the layer."""
        if not is_tracing() and self._reducer is not None and is_grad_enabled():
            self._reducer.is_wanted = not self._reducer.is_paused
        return self._layers(*inputs, **kwargs)

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Let gradients add up in this process alone, inside a block. The next backward pass averages the sums."""
        with contextlib.ExitStack() as stack:
            if self._reducer is not None:
                stack.callback(setattr, self._reducer, "is_paused", self._reducer.is_paused)
                self._reducer.is_paused = True
            yield

    def scale_loss(self, loss: Tensor) -> Tensor:
        """Return `loss`: it is the gradients that are averaged."""
        return loss

    def apply_collective_grads(self) -> None:
        """Do nothing: `backward` has averaged the gradients."""

    def state_dict(  # type: ignore[override]
        self,
        destination: dict[str, Tensor] | None = None,
        include_sublayers: bool = True,
        structured_name_prefix: str = "",
    ) -> dict[str, Tensor]:
        """Return the layer's state dict."""
        return self._layers.state_dict(destination, include_sublayers, structured_name_prefix)

    def set_state_dict(
        self, state_dict: Mapping[str, Any], use_structured_name: bool = True
    ) -> tuple[list[str], list[str]]:
        """Load the layer's state dict."""
        return self._layers.set_state_dict(state_dict, use_structured_name)

    set_dict = load_dict = set_state_dict


def sync_params_buffers(
    model: Layer,
    comm_group: Any = None,
    src_rank: int = 0,
    is_model_parallel: bool = False,
    fuse_params: bool = True,
    is_moe_sharding_parallel: bool = False,
) -> None:
    """Give every process of a group the parameters and buffers of one. Raise in all if their models differ."""
    group = comm_group or _get_global_group()
    member("sync_params_buffers", group, src_rank)
    state = {name: x for name, x in (*model.named_parameters(), *model.named_buffers()) if _is_shared(x)}
    first, *others = gathered([(name, _form(x)) for name, x in state.items()], group)
    for rank, theirs in zip(group.ranks[1:], others, strict=True):
        for pair in itertools.zip_longest(first, theirs, fillvalue=("", "no more tensors")):
            if pair[0][1] != pair[1][1]:
                one, other = (f"{name} as {form}" if name else form for name, form in pair)
                raise invalid(f"the ranks' models differ: rank {group.ranks[0]} has {one}, but rank {rank} has {other}")
    for task in [broadcast(x, src_rank, group, sync_op=False) for x in state.values()]:
        task.wait()


def average_gradients(parameters: Iterable[Tensor], group: Group) -> None:
    """Average the gradients that the parameters have now."""
    if group.nranks > 1:
        Round(divide(parameters, 25 * _MB, 25 * _MB), group, group).finish()


def _is_shared(x: Tensor | None) -> bool:
    """As in Paddle, a tensor that is marked `no_sync`, such as an expert's weight, stays each rank's own."""
    return x is not None and not getattr(x, "no_sync", False)


def _form(x: Tensor) -> str:
    return f"{'' if x.stop_gradient else 'trainable '}{dtype_name(x.dtype)} of shape {list(x.shape)}"
