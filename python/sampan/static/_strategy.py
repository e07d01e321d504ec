"""Options for how a program is run. None of them changes a result, and Sampan makes these choices itself."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NoReturn

from sampan._errors import describe, invalid
from sampan.device import _HAS_CUDA, CUDAPlace, _count_gpus
from sampan.static._program import Program, as_program


class BuildStrategy:
    """Switches for the passes over a graph."""

    class ReduceStrategy(enum.IntEnum):
        """How devices combine their gradients."""

        AllReduce = 0
        Reduce = 1

    reduce_strategy = ReduceStrategy.AllReduce
    debug_graphviz_path = ""
    memory_optimize = None
    num_trainers, trainer_id = 1, 0
    enable_inplace = fuse_all_reduce_ops = fuse_bn_add_act_ops = fuse_broadcast_ops = True
    build_cinn_pass = enable_addto = enable_auto_fusion = sequential_run = sync_batch_norm = False
    fuse_adamw = fuse_all_optimizer_ops = fuse_bn_act_ops = fuse_elewise_add_act_ops = fuse_gemm_epilogue = False
    fuse_dot_product_attention = fuse_relu_depthwise_conv = fuse_resunit = fused_attention = fused_feedforward = False


class CompiledProgram:
    """A program with its options. An `Executor` compiles every program, so this runs as the program itself does."""

    def __init__(self, program_or_graph: Program, build_strategy: BuildStrategy | None = None) -> None:
        self._program = as_program(program_or_graph)
        if not isinstance(build_strategy, BuildStrategy | None):
            raise invalid(f"CompiledProgram: expected a BuildStrategy, but got {describe(build_strategy)}", TypeError)
        self._build_strategy = build_strategy


def cuda_places(device_ids: Sequence[int] | None = None) -> list[CUDAPlace]:
    """Return the places of the given GPUs, or of all."""
    if not _HAS_CUDA:
        raise AssertionError("cuda_places: Sampan is not compiled with CUDA")
    return [CUDAPlace(index) for index in (range(_count_gpus()) if device_ids is None else device_ids)]


def xpu_places(device_ids: Sequence[int] | None = None) -> NoReturn:
    """Refuse, as any build of Paddle for the CPU does."""
    raise AssertionError("xpu_places: Sampan is not compiled with XPU")
