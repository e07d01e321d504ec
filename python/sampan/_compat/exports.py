"""Where Paddle also offers what Sampan has: {module: {the module that defines them: "name other_name=name"}}."""

_PLACES = "CPUPlace CUDAPinnedPlace CUDAPlace CustomPlace IPUPlace XPUPinnedPlace XPUPlace"
_BUILD = """is_compiled_with_cinn is_compiled_with_cuda is_compiled_with_custom_device is_compiled_with_distribute
    is_compiled_with_ipu is_compiled_with_rocm is_compiled_with_xpu"""
_TYPED = """BFloat16Tensor BoolTensor ByteTensor CharTensor DoubleTensor FloatTensor HalfTensor IntTensor LongTensor
    ShortTensor"""
_CHECKS = "check_dtype check_type check_variable_and_dtype convert_dtype"
_MODES = """_current_expected_place _current_expected_place_=_current_expected_place dygraph_only in_dynamic_or_pir_mode
    in_pir_mode use_pir_api"""
_COLLECTIVES = "all_gather all_reduce alltoall alltoall_single broadcast gather recv reduce reduce_scatter scatter send"
_MODEL_PARALLEL_OPS = "_c_concat _c_identity _c_lookup_table _c_softmax_with_cross_entropy _c_split _mp_allreduce"
_MODEL_PARALLEL_LAYERS = "ColumnParallelLinear ParallelCrossEntropy RowParallelLinear VocabParallelEmbedding"
_PIPELINE = "LayerDesc PipelineLayer SharedLayerDesc"
_SLOTS = "MultiSlotDataGenerator MultiSlotStringDataGenerator"
_FUSED = "FusedBiasDropoutResidualLayerNorm FusedFeedForward FusedMultiHeadAttention FusedTransformerEncoderLayer"
_IMPORT = "deserialize_persistables deserialize_program load_from_file load_inference_model load_vars"
_PREDICTOR = """AnalysisConfig=Config PaddleDType=DataType PaddleInferPredictor=Predictor PaddleInferTensor=Tensor
    PaddlePlace=PlaceType"""
_BASE_CORE = {
    "": "DataType=dtype",
    "_compat.base": "VarDesc",
    "device": f"{_PLACES} {_BUILD} Place get_all_custom_device_type",
    "framework._buffers": "frombuffer",
    "framework.random": "Generator GeneratorState default_cpu_generator",
    "inference": f"{_PREDICTOR} PredictorPool XpuConfig create_predictor get_num_bytes_of_data_type get_version",
    "static._scope": "Scope",
    "tensor._internals": "DenseTensor",
}
# What the modules for each kind of image have with the parameters of `functional`. Their other functions differ.
_RECOLOURINGS = "adjust_brightness adjust_contrast adjust_hue adjust_saturation erase"
_TRANSFORMS = f"{_RECOLOURINGS} center_crop crop hflip pad resize rotate to_grayscale to_tensor vflip"
# Paddle has a module for each of these.
_DISTRIBUTIONS = """Bernoulli Beta Binomial Categorical Cauchy Chi2 Continuous_Bernoulli Dirichlet Exponential
    Exponential_Family Gamma Geometric Gumbel Independent Laplace LKJ_Cholesky LogNormal Multinomial Multivariate_Normal
    Normal Poisson Student_T Transformed_Distribution Uniform"""
_SAVING = "normalize_program save_inference_model save_to_file serialize_persistables serialize_program"

EXPORTS = {
    "": {
        "_alias": "alias_paddle",
        "amp": "autocast get_autocast_cpu_dtype get_autocast_dtype get_autocast_gpu_dtype is_autocast_enabled",
        "base": "core",
        "device": f"""{_PLACES} {_BUILD} Event Stream device_guard get_cudnn_version get_default_device
            set_default_device""",
        "distributed": "DataParallel",
        "framework._background": "async_save clear_async_save_task_queue",
        "framework._buffers": "MmapStorage",
        "framework._checks": "check_shape",
        "framework._typed": _TYPED,
        "framework.flags": "disable_signal_handler get_flags set_flags",
        "framework.io": "load save",
        "framework.parameter": "LazyGuard ParamAttr create_parameter",
        "framework.random": "Generator get_cuda_rng_state manual_seed=seed set_cuda_rng_state",
        "hapi": "Model flops summary",
        "nn.functional": "adaptive_avg_pool1d conv1d conv2d conv3d group_norm layer_norm",
        "_compat.base": "paddle=sampan softmax",
        "reader": "batch",
        "version": "__git_commit__=commit",
    },
    "_C_ops": {
        "_compat.base": "argsort",
        "_compat.detection": "box_coder distribute_fpn_proposals matrix_nms",
        "_compat.legacy": "anchor_generator",
        "incubate.nn.functional": "fused_bias_act",
        "vision.ops.suppression": "multiclass_nms3=_multiclass_nms3",
    },
    "_legacy_C_ops": {
        "_compat.legacy": """anchor_generator argsort box_coder distribute_fpn_proposals generate_proposals_v2
            matrix_nms multiclass_nms3 prior_box"""
    },
    "base": {
        "": f"{_PLACES} ParamAttr get_flags in_dygraph_mode=in_dynamic_mode is_compiled_with_cuda set_flags",
        "static": """BuildStrategy CompiledProgram Executor Program Scope Variable append_backward cpu_places
            default_main_program default_startup_program global_scope gradients name_scope program_guard scope_guard""",
        "utils": "unique_name",
    },
    "base.backward": {"static": "append_backward gradients"},
    "base.core": {
        **_BASE_CORE,
        "_compat.state": "AmpLevel _set_prim_all_enabled=set_prim_eager_enabled set_prim_eager_enabled",
    },
    "base.core.eager": {"": "Tensor"},
    "base.data_feeder": {"framework._checks": f"{_CHECKS} check_shape"},
    "base.dygraph": {"": "grad no_grad", "_compat.base": "guard"},
    "base.dygraph.base": {"": "enable_grad grad no_grad", "_compat.base": "guard", "_compat.state": "param_guard"},
    "base.executor": {"static": "Executor global_scope scope_guard"},
    "base.framework": {
        "": "get_flags in_dygraph_mode=in_dynamic_mode set_flags",
        "_compat.base": f"{_MODES} Variable convert_np_dtype_to_dtype_ non_static_only=dygraph_only",
        "_compat.state": "_dygraph_tracer",
        "base": "core",
        "framework.parameter": "EagerParamBase=Parameter Parameter",
        "static": "Program default_main_program default_startup_program name_scope program_guard",
        "static._program": "Block",
        "utils": "unique_name",
    },
    "base.layer_helper": {"framework": "LayerHelper"},
    "base.libpaddle": _BASE_CORE,
    "base.param_attr": {"": "ParamAttr"},
    "common_ops_import": {
        "_compat.base": "Variable convert_np_dtype_to_dtype_ dygraph_only",
        "base.framework": "core default_main_program in_dygraph_mode",
        "framework": "LayerHelper ParamAttr",
        "framework._checks": _CHECKS,
    },
    "cuda": {
        "device": """Event Stream StreamContext current_device device get_rng_state get_stream_from_external ipc_collect
            is_available is_bf16_supported is_current_stream_capturing is_initialized=is_available manual_seed
            manual_seed_all reset_peak_memory_stats set_device set_rng_state set_stream""",
        "device._runtime": """current_stream device_count empty_cache get_device_capability get_device_name
            get_device_properties max_memory_allocated max_memory_reserved mem_get_info memory_allocated memory_reserved
            reset_max_memory_allocated reset_max_memory_reserved stream=stream_guard synchronize""",
        "framework._typed": _TYPED,
    },
    "device": {
        "device": "_convert_to_place=_resolve",
        "device._runtime": """Event Stream StreamContext current_device current_stream device_count device_guard
            device empty_cache get_device_capability get_device_name get_device_properties get_rng_state
            get_stream_from_external ipc_collect is_available is_bf16_supported is_current_stream_capturing manual_seed
            manual_seed_all=manual_seed max_memory_allocated max_memory_reserved memory_allocated memory_reserved
            reset_max_memory_allocated reset_max_memory_reserved reset_peak_memory_stats set_rng_state set_stream
            stream_guard synchronize""",
        "framework._typed": _TYPED,
    },
    "distributed": {
        "distributed._checkpoint": """ShardedStateDict ShardedWeight build_sharded_state_dict load_merged_state_dict
            load_state_dict save_state_dict shard_weight""",
        "distributed._mesh": "DistAttr Partial Placement ProcessMesh ReduceType Replicate Shard get_mesh set_mesh",
        "distributed._placed": """LocalLayer dtensor_from_fn local_map reshard shard_dataloader=ShardDataloader
            shard_layer shard_tensor unshard_dtensor""",
        "distributed._plans": """ColWiseParallel ContextParallel ConvParallel PrepareContextParallel PrepareLayerInput
            PrepareLayerOutput RowWiseParallel SequenceParallelBegin SequenceParallelDisable SequenceParallelEnable
            SequenceParallelEnd SplitPoint Strategy parallelize to_distributed""",
        "distributed.communication": "stream",
        "distributed.sharding": "ShardingStage1 ShardingStage2 ShardingStage3 shard_optimizer shard_scaler",
    },
    "distributed.auto_parallel": {"distributed": "ProcessMesh get_mesh set_mesh"},
    "distributed.collective": {
        "distributed._group": "Group _get_global_group is_initialized new_group",
        "distributed.fleet._tensor_parallel": _MODEL_PARALLEL_OPS,
    },
    "distributed.communication": {
        "distributed": f"""{_COLLECTIVES} P2POp ReduceOp all_gather_object barrier batch_isend_irecv
            broadcast_object_list irecv isend recv_object_list scatter_object_list send_object_list wait"""
    },
    "distributed.communication.group": {"distributed._group": "Group _get_global_group is_initialized"},
    "distributed.communication.reduce": {"distributed": "ReduceOp reduce"},
    "distributed.communication.stream": {"distributed._stream": _COLLECTIVES},
    "distributed.fleet": {
        "distributed.fleet._fleet": "PaddleCloudRoleMaker Role UtilBase",
        "distributed.fleet._slots": _SLOTS,
        "distributed.fleet._topology": "CommunicateTopology HybridCommunicateGroup",
    },
    "distributed.fleet.auto": {"distributed._mesh": "ProcessMesh create_mesh get_mesh set_mesh"},
    "distributed.fleet.base.distributed_strategy": {"distributed.fleet": "DistributedStrategy"},
    "distributed.fleet.base.role_maker": {"distributed.fleet": "PaddleCloudRoleMaker Role UserDefinedRoleMaker"},
    "distributed.fleet.base.topology": {
        "distributed": "ParallelMode",
        "distributed.fleet._topology": "CommunicateTopology HybridCommunicateGroup _HYBRID_PARALLEL_GROUP",
    },
    "distributed.fleet.data_generator": {"distributed.fleet": "MultiSlotDataGenerator"},
    "distributed.fleet.layers.mpu.mp_layers": {"distributed.fleet._tensor_parallel": _MODEL_PARALLEL_LAYERS},
    "distributed.fleet.layers.mpu.mp_ops": {"distributed.fleet._tensor_parallel": _MODEL_PARALLEL_OPS},
    "distributed.fleet.layers.mpu.random": {"distributed.fleet._random": "RNGStatesTracker get_rng_state_tracker"},
    "distributed.fleet.meta_optimizers.dygraph_optimizer": {
        "distributed.fleet.meta_optimizers.dygraph_optimizer.dygraph_sharding_optimizer": "DygraphShardingOptimizer",
        "distributed.fleet.meta_optimizers.dygraph_optimizer.hybrid_parallel_optimizer": "HybridParallelOptimizer",
    },
    "distributed.fleet.meta_parallel": {
        "distributed.fleet._pipeline": _PIPELINE,
        "distributed.fleet._random": "RNGStatesTracker get_rng_state_tracker",
        "distributed.fleet._tensor_parallel": _MODEL_PARALLEL_LAYERS,
    },
    "distributed.fleet.meta_parallel.parallel_layers": {
        "distributed.fleet.meta_parallel": f"{_MODEL_PARALLEL_LAYERS} {_PIPELINE} get_rng_state_tracker"
    },
    "distributed.fleet.model": {"distributed.fleet.meta_parallel": "PipelineParallel"},
    "distributed.fleet.meta_parallel.parallel_layers.random": {"distributed.fleet._random": "get_rng_state_tracker"},
    "distributed.fleet.recompute": {"distributed.fleet._recompute": "recompute"},
    "distributed.fleet.recompute.recompute": {
        "distributed.fleet._recompute": "check_recompute_necessary recompute switch_rng_state_tracker"
    },
    "distributed.fleet.utils": {"distributed.fleet._files": "LocalFS", "distributed.fleet._recompute": "recompute"},
    "distributed.fleet.utils.fs": {"distributed.fleet._files": "FSFileExistsError FSFileNotExistsError LocalFS"},
    "distributed.fleet.utils.hybrid_parallel_util": {
        "distributed.fleet._tensor_parallel": """broadcast_dp_parameters broadcast_mp_parameters
            broadcast_sharding_parameters=broadcast_mp_parameters fused_allreduce_gradients
            obtain_optimizer_parameters_list"""
    },
    "distributed.fleet.utils.log_util": {"distributed.fleet._fleet": "logger"},
    "distributed.fleet.utils.timer_helper": {"_compat.state": "get_timers"},
    "distributed.fleet.utils.sequence_parallel_utils": {
        "distributed.fleet._tensor_parallel": """AllGatherOp=ScatterOp ColumnSequenceParallelLinear GatherOp=ScatterOp
            ReduceScatterOp=ScatterOp RowSequenceParallelLinear ScatterOp all_gather=scatter
            is_sequence_parallel_parameter mark_as_sequence_parallel_parameter reduce_scatter=scatter
            register_sequence_parallel_allreduce_hooks scatter"""
    },
    "distributed.parallel": {
        "distributed": "DataParallel ParallelEnv get_rank get_world_size init_parallel_env parallel_helper",
        "distributed._data_parallel": "sync_params_buffers",
    },
    "distributed.parallel_helper": {"distributed": "_is_parallel_ctx_initialized=is_initialized"},
    **{f"distribution.{name.lower()}": {"distribution": name.replace("_", "")} for name in _DISTRIBUTIONS.split()},
    "framework": {
        "": f"{_PLACES} ParamAttr disable_signal_handler get_flags grad load no_grad save set_flags",
        "_compat.base": f"{_MODES} _no_check_dy2st_diff convert_np_dtype_to_dtype_",
        "_compat.inner": "LayerHelper",
        "base": "core",
        "base.framework": "_dygraph_tracer",
        "framework.parameter": "Parameter",
        "static": "Program",
    },
    "framework.io": {
        "_compat.inner": "_parse_every_object _to_LodTensor _transformed_from_lodtensor",
        "framework._background": "async_save clear_async_save_task_queue",
        "framework.parameter": "EagerParamBase=Parameter",
    },
    "framework.io_utils": {"_compat.base": "Variable"},
    "functional": {
        "": "atleast_1d atleast_2d atleast_3d broadcast_shapes einsum meshgrid norm split unique_consecutive"
    },
    "incubate": {"incubate.optimizer": "LookAhead ModelAverage"},
    "incubate.jit": {"_compat.state": "is_inference_mode"},
    "incubate.nn": {"incubate.nn._transformer": _FUSED},
    "incubate.nn.functional": {"incubate.nn._blocks": "fused_feedforward fused_multi_head_attention"},
    "incubate.nn.layer.fused_dropout_add": {"incubate.nn": "FusedDropoutAdd"},
    "incubate.nn.layer.fused_linear": {"incubate.nn": "FusedLinear"},
    "incubate.nn.layer.fused_transformer": {"incubate.nn": _FUSED},
    "inference.wrapper": {
        "inference": f"{_PREDICTOR} Config DataType PlaceType PrecisionType Predictor Tensor convert_to_mixed_precision"
    },
    "jit.api": {"jit": "ignore_module load save to_static", "jit._function": "StaticFunction"},
    "jit.dy2static.program_translator": {"jit": "enable_to_static", "jit._function": "StaticFunction"},
    "jit.dy2static.utils": {"jit._cache": "Dygraph2StaticException"},
    "jit.pir_translated_layer": {"jit": "PirTranslatedLayer=TranslatedLayer"},
    "jit.translated_layer": {"jit": "TranslatedLayer"},
    "nn": {"nn.utils": "spectral_norm"},
    "nn.functional.loss": {"_compat.inner": "edit_distance"},
    "nn.initializer.assign": {"nn.initializer": "Assign NumpyArrayInitializer"},
    "nn.initializer.bilinear": {"nn.initializer": "Bilinear"},
    "nn.initializer.constant": {"nn.initializer": "Constant ConstantInitializer"},
    "nn.initializer.dirac": {"nn.initializer": "Dirac"},
    "nn.initializer.initializer": {"nn.initializer": "Initializer calculate_gain"},
    "nn.initializer.kaiming": {"nn.initializer": "KaimingNormal KaimingUniform MSRAInitializer"},
    "nn.initializer.lazy_init": {"_compat.state": "lazy_init_helper", "framework.parameter": "LazyGuard"},
    "nn.initializer.normal": {"nn.initializer": "Normal NormalInitializer TruncatedNormal TruncatedNormalInitializer"},
    "nn.initializer.orthogonal": {"nn.initializer": "Orthogonal"},
    "nn.initializer.uniform": {"nn.initializer": "Uniform UniformInitializer"},
    "nn.initializer.xavier": {"nn.initializer": "XavierInitializer XavierNormal XavierUniform"},
    "nn.modules": {"nn": "Module"},
    "nn.modules.container": {"nn": "ModuleDict ModuleList"},
    "nn.modules.module": {"nn": "Module"},
    "nn.parameter": {"nn": "EagerParamBase=Parameter Parameter"},
    "nn.utils.spectral_norm_hook": {"nn.utils._reparametrize": "SpectralNorm spectral_norm"},
    "nn.utils.transform_parameters": {"nn.utils": "parameters_to_vector vector_to_parameters"},
    "nn.utils.weight_norm_hook": {"nn.utils._reparametrize": "WeightNorm remove_weight_norm weight_norm"},
    "pir": {"_compat.base": "Value", "static._program": "Block IrMapping Operation Program"},
    "random": {"framework.random": "initial_seed"},
    "profiler.profiler_statistic": {"profiler": "SortedKeys"},
    "reader.decorator": {
        "reader": "ComposeNotAligned buffered cache chain compose firstn map_readers shuffle xmap_readers"
    },
    "special": {"": "expm1 logsumexp softmax"},
    "static": {
        "": "create_parameter",
        "_compat.base": "Variable cpu_places",
        "metric": "accuracy",
        "static._average": "ExponentialMovingAverage",
        "static._backward": "append_backward gradients",
        "static._callbacks": "Print py_func",
        "static._executor": "Executor",
        "static._export": _SAVING,
        "static._files": "load load_program_state save set_program_state",
        "static._guards": "device_guard name_scope",
        "static._import": _IMPORT,
        "static._metrics": "auc ctr_metric_bundle",
        "static._program": "Program default_main_program default_startup_program program_guard",
        "static._scope": "Scope global_scope scope_guard",
        "static._strategy": "BuildStrategy CompiledProgram cuda_places xpu_places",
        "static._variables": "create_global_var data",
        "static._weight_norm": "WeightNormParamAttr",
    },
    "static.amp": {
        "static._amp": "AutoMixedPrecisionLists CustomOpLists=AutoMixedPrecisionLists decorate",
        "static._guards": "fp16_guard",
    },
    "static.amp.bf16": {"static._amp": "decorate_bf16=decorate"},
    "static.input": {"static": "InputSpec data"},
    "static.io": {
        "static": "load load_program_state save set_program_state",
        "static._export": f"{_SAVING} save_vars",
        "static._files": "is_persistable",
        "static._import": _IMPORT,
    },
    "static.nn.common": {
        "static": "ExponentialMovingAverage",
        "static.nn": """batch_norm bilinear_tensor_product continuous_value_model conv2d conv2d_transpose conv3d
            conv3d_transpose deform_conv2d embedding fc group_norm instance_norm layer_norm prelu py_func row_conv
            sparse_embedding spectral_norm""",
    },
    "static.nn.control_flow": {
        "static._callbacks": "Assert Print",
        "static.nn": "case cond switch_case while_loop",
        "static.nn._while": "While",
    },
    "utils.cpp_extension.cpp_extension": {"_compat.state": "CUDA_HOME"},
    "utils.layers_utils": {
        "utils": "assert_same_structure convert_to_list flatten is_sequence map_structure pack_sequence_as"
    },
    "utils.lazy_import": {"utils": "try_import"},
    "vision.transforms.functional_cv2": {"vision.transforms.functional": f"{_TRANSFORMS} affine normalize perspective"},
    "vision.transforms.functional_pil": {"vision.transforms.functional": _TRANSFORMS},
    "vision.transforms.functional_tensor": {"vision.transforms.functional": f"{_RECOLOURINGS} normalize"},
}
