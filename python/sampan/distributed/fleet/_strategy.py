"""The options of a job."""

from __future__ import annotations

from typing import Any

_ON = "a_sync fuse_all_reduce_ops split_data sync_nccl_allreduce without_graph_optimization"
_OFF = """adam_d2sum adaptive_localsgd amp asp auto auto_search cudnn_batchnorm_spatial_persistent
    cudnn_exhaustive_search dgc elastic find_unused_parameters fp16_allreduce fuse_grad_merge gradient_merge
    heter_ccl_mode lamb lars localsgd pipeline qat recompute semi_auto sharding sync_batch_norm tensor_parallel
    use_hierarchical_allreduce"""
_CONFIGURED = """a_sync adaptive_localsgd amp dgc gradient_merge gradient_scale lamb lars localsgd pipeline qat
    recompute sharding tensor_parallel"""
_DEGREES = {"dp_degree": -1, "mp_degree": 1, "pp_degree": 1, "sharding_degree": 1, "sep_degree": 1}


class DistributedStrategy:
    """How to divide a job and tune its communication. Assigning to one of the `*_configs` updates that dict."""

    hybrid_configs: dict[str, Any]
    find_unused_parameters: bool
    fuse_grad_size_in_MB: int
    last_comm_group_size_MB: float

    def __init__(self) -> None:
        vars(self).update(
            dict.fromkeys(_ON.split(), True),
            **dict.fromkeys(_OFF.split(), False),
            **{f"{name}_configs": {} for name in _CONFIGURED.split()},
            hybrid_configs=dict(_DEGREES),
            conv_workspace_size_limit=512,
            fuse_grad_size_in_MB=32,
            fuse_grad_size_in_num=8,
            hierarchical_allreduce_inter_nranks=1,
            last_comm_group_size_MB=1.0,
            nccl_comm_num=1,
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self):
            raise TypeError(f"(InvalidArgument) DistributedStrategy has no option {name!r}")
        vars(self)[name] = vars(self)[name] | value if name.endswith("_configs") else value
