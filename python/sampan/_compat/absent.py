"""What Sampan lacks and programs import: {module: "name other_name"}. Each becomes a placeholder."""

_OPTIMIZERS = "distributed.fleet.meta_optimizers.dygraph_optimizer"

ABSENT = {
    "": "disable_compat enable_compat float8_e4m3fn float8_e5m2 pstring raw uint16 uint32 uint64",
    # Paddle's internals
    "_C_ops": "flash_attn",
    "_legacy_C_ops": "coalesce_tensor",
    "amp.debugging": """TensorCheckerConfig collect_operator_stats compare_accuracy disable_operator_stats_collection
        disable_tensor_checker enable_operator_stats_collection enable_tensor_checker""",
    "base": "DatasetFactory",
    "base.core": "EOFException default_cuda_generator",
    "base.core.eager": "_run_custom_op",
    "pir_utils": "OldIrGuard",
    # Kernels for GPUs and parameter servers
    "incubate.autograd": "disable_prim enable_prim forward_grad grad",
    "incubate.distributed.fleet.fleet_util": "FleetUtil",
    "incubate.layers": "fused_seqpool_cvm",
    "incubate.nn": "FusedMultiTransformer",
    "incubate.nn.functional": """blha_get_max_len block_multihead_attention cal_aux_loss fused_multi_transformer
        masked_multihead_attention""",
    "incubate.tensor.manipulation": "create_async_load",
    # Graphs and inference
    "inference": "InternalUtils convert_to_mixed_precision",
    "jit.layer": "Layer",
    "onnx": "export",
    "static": "IpuCompiledProgram IpuStrategy ipu_shard_guard set_ipu_shard",
    "static.nn": """sequence_conv sequence_expand sequence_first_step sequence_last_step sequence_pool
        sequence_softmax""",
    "static.quantization": "PostTrainingQuantization",
    # Several processes
    "distributed": """CountFilterEntry DistModel InMemoryDataset ProbabilityEntry QueueDataset ShowClickEntry split
        to_static""",
    "distributed.auto_parallel.intermediate.parallelize": "parallelize_model parallelize_optimizer",
    "distributed.communication.reduce": "_get_reduce_op",
    "distributed.fleet": """UserDefinedRoleMaker init_server init_worker run_server save_inference_model
        save_persistables stop_worker""",
    "distributed.fleet.auto": "Strategy recompute shard_op shard_tensor",
    "distributed.fleet.dataset": "TreeIndex",
    f"{_OPTIMIZERS}.dygraph_sharding_optimizer": "DygraphShardingOptimizer DygraphShardingOptimizerV2",
    f"{_OPTIMIZERS}.hybrid_parallel_optimizer": "HybridParallelOptimizer",
    "distributed.fleet.meta_parallel": "LocalSharedLayerDesc PipelineParallel TensorParallel",
    "distributed.fleet.meta_parallel.sharding.group_sharded_optimizer_stage2": "GroupShardedOptimizerStage2",
    "distributed.fleet.meta_parallel.sharding.group_sharded_utils": "GroupShardedScaler",
    "distributed.fleet.utils.fs": "HDFSClient",
    "distributed.fleet.utils.mix_precision_utils": "MixPrecisionLayer MixPrecisionOptimizer MixPrecisionScaler",
    "distributed.rpc": "init_rpc rpc_async rpc_sync shutdown",
    # Other libraries
    "audio.features": "LogMelSpectrogram MFCC MelSpectrogram Spectrogram",
    "audio.functional": "get_window",
    "geometric": "send_u_recv",
    "nn.quant": "llm_int8_linear weight_dequantize weight_only_linear weight_quantize",
    "nn.quant.format": "ConvertibleQuantedLayer",
    "profiler": "export_protobuf",
    "profiler.utils": "_nvprof_range job_schedule_profiler_range switch_job_schedule_profiler wrap_optimizers",
    "quantization": "PTQ QAT QuantConfig",
    "sparse": "coalesce matmul sparse_coo_tensor sparse_csr_tensor transpose",
    "utils.cpp_extension": "CUDAExtension CppExtension load load_op_meta_info_and_register_op setup",
    "utils.cpp_extension.cpp_extension": "BuildExtension CppExtension",
    "utils.cpp_extension.extension_utils": "_import_module_from_library _jit_compile load_op_meta_info_and_register_op",
}
