import copy
import warnings

import numpy as np
import pytest

import sampan
from sampan import inference

GETTERS = """fraction_of_gpu_memory_for_pool glog_info_disabled gpu_device_id ir_optim memory_pool_init_size_mb
    mkldnn_enabled mkldnn_int8_enabled model_dir model_from_memory new_ir_enabled onednn_enabled onnxruntime_enabled
    params_file prog_file shape_range_info_collected shape_range_info_path specify_input_name tensorrt_engine_enabled
    tensorrt_optimization_level use_feed_fetch_ops_enabled use_gpu use_xpu xpu_device_id"""
# What PaddleOCR, PaddleX and RapidOCR call on a CPU.
SWITCHES = [
    ("disable_gpu",),
    ("disable_mkldnn",),
    ("set_mkldnn_cache_capacity", 10),
    ("enable_mkldnn",),
    ("disable_onednn",),
    ("set_cpu_math_library_num_threads", 10),
    ("enable_memory_optim",),
    ("disable_glog_info",),
    ("delete_pass", "conv_transpose_eltwiseadd_bn_fuse_pass"),
    ("switch_use_feed_fetch_ops", False),
    ("switch_specify_input_names",),
    ("switch_ir_optim", False),
    ("switch_ir_optim", True),
    ("enable_new_ir", True),
    ("enable_new_executor",),
    ("set_optimization_level", 3),
    ("exp_disable_mixed_precision_ops", {"feed", "fetch"}),
]


def result_of(config):
    return inference.create_predictor(config).run([np.ones((2, 3), "float32")])[0].numpy()


def test_the_classes_have_paddles_members(oracle):
    def members(paddle):
        classes = (getattr(paddle.inference, name) for name in ("Config", "Predictor", "PredictorPool", "Tensor"))
        return {f"{at}.{name}" for at, cls in enumerate(classes) for name in dir(cls) if name[0] != "_"}

    assert members(sampan) ^ oracle.run(members) == {"0.to_native_config", "2.retrive"}


def test_getters_follow_the_switches(oracle, saved):
    def program(paddle):
        Config, states = paddle.inference.Config, []
        files = Config(f"{saved}/mlp/model.json", f"{saved}/mlp/model.pdiparams")
        for config in (Config(), Config(f"{saved}/mlp"), Config(f"{saved}/mlp", "model"), files):
            states.append({name: getattr(config, name)() for name in GETTERS.split()})
        for name, *arguments in SWITCHES:
            returned = getattr(files, name)(*arguments)
            states.append({name: getattr(Config(files), name)() for name in GETTERS.split()} | {"": returned})
        return states, files.cpu_math_library_num_threads()

    oracle.agrees(program)


def test_enums_and_versions(oracle):
    def program(paddle):
        api = paddle.inference
        kinds = api.DataType, api.PlaceType, api.PrecisionType
        sized = [getattr(api.DataType, name) for name in ("FLOAT32", "INT64", "INT32", "UINT8")]
        return [
            [{name: int(value) for name, value in kind.__members__.items()} for kind in kinds],
            [api.get_num_bytes_of_data_type(kind) for kind in sized],
            [api.Config.Precision.Half == api.Config.Half == api.PrecisionType.Half],
            [api.get_version(), api.get_trt_compile_version(), api.get_trt_runtime_version()],
            [paddle.base.core.AnalysisConfig is api.wrapper.Config is api.Config],
        ]

    oracle.agrees(program)


def test_switches_are_silent_and_change_nothing(saved):
    expected = result_of(config := inference.Config(saved / "mlp"))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for name, *arguments in SWITCHES:
            getattr(config, name)(*arguments)
            np.testing.assert_array_equal(result_of(config), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda config: config.enable_use_gpu(500, 0), "no GPU back end, so the model runs on the CPU"),
        (lambda config: config.enable_mkldnn_bfloat16(), "no lower precision"),
        (lambda config: config.enable_onednn_int8(), "no lower precision"),
        (lambda config: config.enable_profile(), "sampan run --profile"),
    ],
)
def test_what_paddles_cpu_build_gets_past_is_a_warning(saved, call, message):
    expected = result_of(config := inference.Config(saved / "mlp"))
    with pytest.warns(UserWarning, match=message) as caught:
        call(config)
    assert caught[0].filename == __file__ and not config.use_gpu()
    np.testing.assert_array_equal(result_of(config), expected)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda config: config.enable_tensorrt_engine(workspace_size=1 << 30), RuntimeError, "has no TensorRT"),
        (lambda config: config.enable_xpu(1024), RuntimeError, "has no XPU"),
        (lambda config: config.enable_custom_device("npu"), RuntimeError, "has no plug-in devices"),
        (lambda config: config.set_model_buffer(b"abc", 4, b"", 0), ValueError, "given as 4, but there are 3 bytes"),
        (lambda config: config.set_model_buffer(b"", 0, None, 0), TypeError, "parameters must be bytes"),
        (lambda config: config.set_cpu_math_library_num_threads(1.5), TypeError, "integer"),
        (inference.create_predictor, ValueError, "names no model"),
        (lambda config: inference.create_predictor("model"), TypeError, "made from a Config"),
    ],
)
def test_refusals(call, kind, message):
    with pytest.raises(kind, match=message):
        call(inference.Config())


@pytest.mark.parametrize("duplicate", [inference.Config, copy.copy, copy.deepcopy])
def test_a_copy_is_independent(duplicate):
    config = inference.Config("a.json", "a.pdiparams")
    config.pass_builder().append_pass("mine")
    twin = duplicate(config)
    twin.set_model("b")
    twin.disable_mkldnn()
    twin.delete_pass("mine")
    twin.set_cpu_math_library_num_threads(77)
    assert config.mkldnn_enabled() and config.pass_builder().all_passes() == ["mine"]
    assert not twin.mkldnn_enabled() and twin.pass_builder().all_passes() == []
    assert config.cpu_math_library_num_threads() == sampan._C.num_threads()
    assert "a.pdiparams" in config.summary()
    assert twin.summary().split() == ["model_dir", "b", "cpu_math_thread", "77", "use_gpu", "false"]
