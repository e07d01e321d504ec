"""The division of a job along the axes of data, model, pipeline, sharding and sequence."""

from __future__ import annotations

from sampan.distributed._group import Group, _get_global_group, get_rank, get_world_size

_HYBRID_PARALLEL_GROUP = None


class HybridCommunicateGroup:
    """This process's group, and its rank there, along each axis. In a job of one process all axes are alike."""

    global_rank = stage_id = 0
    nranks = 1

    def _group(self) -> Group:
        return _get_global_group()

    def _rank(self) -> int:
        return get_rank()

    def _size(self) -> int:
        return get_world_size()

    get_data_parallel_group = get_model_parallel_group = get_pipe_parallel_group = _group
    get_sharding_parallel_group = get_sep_parallel_group = _group
    get_data_parallel_rank = get_model_parallel_rank = get_stage_id = _rank
    get_sharding_parallel_rank = get_sep_parallel_rank = get_global_rank = _rank
    get_data_parallel_group_src_rank = get_model_parallel_group_src_rank = get_sharding_parallel_group_src_rank = _rank
    get_data_parallel_world_size = get_model_parallel_world_size = get_pipe_parallel_world_size = _size
    get_sharding_parallel_world_size = get_sep_parallel_world_size = _size
