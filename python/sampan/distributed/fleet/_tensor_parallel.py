"""Layers and ops that split weights or sequences over a group. The group must be of one, so each piece is the whole."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from sampan._C import Tensor, ops
from sampan.distributed._data_parallel import average_gradients, sync_params_buffers
from sampan.distributed._group import Group, _get_global_group, get_world_size, own_group, require_one
from sampan.distributed._transfer import ReduceOp
from sampan.nn import Layer
from sampan.nn import functional as F


def _require_whole(group: Group | None) -> None:
    require_one(get_world_size(group), "the size of the group")


def _c_concat(tensor: Tensor, group: Group | None = None) -> Tensor:
    _require_whole(group)
    return ops.assign(tensor)


_c_split = _c_concat


def _c_identity(tensor: Tensor, group: Group | None = None, skip_c_identity_dynamic: bool = False) -> Tensor:
    return _c_concat(tensor, group)


def _mp_allreduce(
    tensor: Tensor,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    use_calc_stream: bool = True,
    use_model_parallel: bool = True,
    skip_c_identity_dynamic: bool = False,
) -> Tensor:
    return _c_concat(tensor, group)


def _c_lookup_table(
    table: Tensor, index: Tensor, start_index: int = 0, vocab_size: int = -1, name: str | None = None
) -> Tensor:
    """Look ids up in the rows from `start_index` on of a longer table. Other ids give zeros."""
    rows = index - start_index
    found = F.embedding(rows.clip(0, len(table) - 1), table)
    return ops.where(((rows >= 0) & (rows < len(table)))[..., None], found, ops.full((), 0, found.dtype))


def _c_softmax_with_cross_entropy(
    logits: Tensor, label: Tensor, group: Group | None = None, return_softmax: bool = False, ignore_index: int = -100
) -> Any:
    _require_whole(group)
    return F.softmax_with_cross_entropy(logits, label, ignore_index=ignore_index, return_softmax=return_softmax)


class _Split(Layer):
    is_mp = False
    rank, world_size = 0, 1

    def __init__(self, scope: str | None, group: Group | None, name: str | None) -> None:
        super().__init__(scope)
        self.model_parallel_group, self._name = group or own_group(), name
        _require_whole(self.model_parallel_group)


class _Linear(_Split):
    def _create(self, in_features: int, out_features: int, weight_attr: Any, has_bias: bool | None) -> None:
        self.in_features, self.out_features, self._weight_attr = in_features, out_features, weight_attr
        self.input_size_per_partition, self.output_size_per_partition = in_features, out_features
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], is_bias=True) if has_bias else None

    def forward(self, x: Tensor) -> Tensor:
        """Return `x @ weight + bias`."""
        return F.linear(x, self.weight, self.bias)


class ColumnParallelLinear(_Linear):
    """A linear layer of which each process has some columns."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        has_bias: bool | None = None,
        gather_output: bool = True,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__("linear", mp_group, name)
        self.gather_output, self.fuse_matmul_bias = gather_output, fuse_matmul_bias
        self._create(in_features, out_features, weight_attr, has_bias)


class RowParallelLinear(_Linear):
    """A linear layer of which each process has some rows."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        has_bias: bool = True,
        input_is_parallel: bool = False,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__("linear", mp_group, name)
        self.input_is_parallel, self.fuse_matmul_bias = input_is_parallel, fuse_matmul_bias
        self._create(in_features, out_features, weight_attr, has_bias)


class ColumnSequenceParallelLinear(ColumnParallelLinear):
    """As `ColumnParallelLinear`, for an input whose sequence is split."""


class RowSequenceParallelLinear(RowParallelLinear):
    """As `RowParallelLinear`, with an output whose sequence is split."""


class VocabParallelEmbedding(_Split):
    """An embedding of which each process has some rows."""

    vocab_start_index = 0

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        weight_attr: Any = None,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__("embedding", mp_group, name)
        self.num_embeddings = self.origin_num_embeddings = num_embeddings
        self._size, self._weight_attr = [num_embeddings, embedding_dim], weight_attr
        self.weight = self.create_parameter(self._size, weight_attr)

    def forward(self, x: Tensor) -> Tensor:
        """Return the row for each id."""
        return F.embedding(x, self.weight)


class ParallelCrossEntropy(_Split):
    """The cross entropy of logits of which each process has some classes."""

    def __init__(self, mp_group: Group | None = None, name: str | None = None, ignore_index: int = -100) -> None:
        super().__init__(None, mp_group, name)
        self.name, self.ignore_index = name, ignore_index

    def forward(self, input: Tensor, label: Tensor) -> Any:
        """Return the loss of each row, with a last axis of length 1."""
        return _c_softmax_with_cross_entropy(input, label, self.model_parallel_group, False, self.ignore_index)


# Sequences


def scatter(input: Tensor) -> Tensor:
    """Return this process's part of a sequence. In a group of one, gathering the parts is the same."""
    return _c_concat(input, own_group())


class ScatterOp:
    """`apply` is `scatter`, with a gradient."""

    apply: Callable[[Tensor], Tensor] = staticmethod(scatter)


def mark_as_sequence_parallel_parameter(parameter: Any) -> None:
    """Note that a parameter sees only this process's part of each sequence."""
    parameter.sequence_parallel = True


def is_sequence_parallel_parameter(parameter: Any) -> bool:
    """Return whether a parameter was marked."""
    return getattr(parameter, "sequence_parallel", False)


def register_sequence_parallel_allreduce_hooks(
    model: Layer, accumulation_steps: int, fuse_sequence_parallel_allreduce: bool
) -> None:
    """Have the gradients of the marked parameters added up over the group, which has no other member."""


# Gradients and parameters


def fused_allreduce_gradients(parameter_list: Iterable[Tensor], hcg: Any) -> None:
    """Average the gradients over the job."""
    average_gradients(parameter_list, _get_global_group())


def broadcast_dp_parameters(model: Layer, hcg: Any, fuse_params: bool = True) -> None:
    """Give every process the parameters and buffers of the first."""
    sync_params_buffers(model)


def broadcast_mp_parameters(model: Layer, hcg: Any, fuse_params: bool = True) -> None:
    """The same, for the processes that split a model. This one has the whole of it."""


def obtain_optimizer_parameters_list(optimizer: Any) -> list[Tensor]:
    """Return an optimizer's parameters, from all its groups."""
    return [x for item in optimizer._parameter_list for x in (item["params"] if isinstance(item, dict) else [item])]
