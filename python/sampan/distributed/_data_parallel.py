"""The wrapper that averages a model's gradients over the job's processes."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from sampan._C import Tensor
from sampan.distributed._collectives import broadcast
from sampan.distributed._group import Group, get_world_size
from sampan.nn import Layer


class DataParallel(Layer):
    """Wrap a layer so that `backward` averages its gradients over a group. The state dict is the layer's own."""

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
        if get_world_size(group) == 1:
            warnings.warn("this job has a single process, so DataParallel only calls the layer", stacklevel=2)

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        """Call the layer."""
        return self._layers(*inputs, **kwargs)

    @contextlib.contextmanager
    def no_sync(self) -> Iterator[None]:
        """Let gradients add up in this process alone, inside a block."""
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
    """Give every process of a group the parameters and buffers of one."""
    for tensor in model.state_dict().values():
        broadcast(tensor, src_rank, comm_group)
