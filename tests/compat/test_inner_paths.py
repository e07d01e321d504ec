import functools
import importlib
import pickle
import subprocess
import sys

import pytest

import sampan
from sampan._compat import _tables
from sampan._compat.absent import ABSENT

LISTED = {module.removeprefix("sampan"): sorted(names) for module, names in _tables().items()}


def unreachable(paddle):
    lacking = []
    for path, names in LISTED.items():
        try:
            module = importlib.import_module(paddle.__name__ + path)
        except ImportError:
            module = functools.reduce(lambda owner, name: getattr(owner, name, None), path.split(".")[1:], paddle)
        lacking += [f"{path}.{name}" for name in names if not hasattr(module, name)]
    return lacking


def test_every_listed_name_resolves_and_is_paddles(oracle):
    assert unreachable(sampan) == []
    only_with_a_gpu = [".device.empty_cache", ".device.memory_allocated", ".device.memory_reserved"]
    assert sorted(oracle.run(unreachable)) == [".alias_paddle", *only_with_a_gpu]


@pytest.mark.parametrize("path", ABSENT)
def test_placeholders_name_themselves(path):
    module = importlib.import_module(f"sampan.{path}".rstrip("."))
    for name in ABSENT[path].split():
        assert getattr(module, name)._unimplemented is True
        with pytest.raises(NotImplementedError, match=f"paddle.{path}.{name}$".replace("..", ".")):
            getattr(module, name)(1, x=2)


def test_paths_are_reached_in_every_way_and_load_on_use():
    program = """
import sys, sampan
assert not {"numpy", "sampan._compat.exports", "sampan.base", "sampan.distributed", "sampan.nn"} & sys.modules.keys()
sampan.alias_paddle()
import paddle
core = paddle.framework.core
import paddle.base.core
from paddle.base import core as again
from paddle.base.core import CPUPlace
assert core is again is paddle.base.core is sampan.core and CPUPlace is paddle.CPUPlace
assert "sampan.distributed" not in sys.modules
import paddle.distributed.fleet.meta_parallel.sharding.group_sharded_utils as deep
assert deep is paddle.distributed.fleet.meta_parallel.sharding.group_sharded_utils
from paddle.distributed.communication.reduce import ReduceOp
from paddle.amp.auto_cast import amp_state
assert paddle.distributed.communication.reduce is paddle.distributed.reduce and callable(paddle.amp.auto_cast)
from paddle.common_ops_import import *
assert convert_dtype(paddle.int8) == "int8"
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def test_unknown_names_fail_as_usual():
    assert not hasattr(sampan, "fluid") and not hasattr(sampan.base, "nothing") and not hasattr(sampan, "_inherit")
    with pytest.raises(ModuleNotFoundError, match=r"sampan\.base\.nothing"):
        importlib.import_module("sampan.base.nothing")
    assert {"base", "nn", "save"} <= set(dir(sampan)) and {"core", "framework"} <= set(dir(sampan.base))
    assert pickle.loads(pickle.dumps(sampan.base.framework.in_dygraph_mode)) is sampan.in_dynamic_mode


def test_definitions_agree(oracle):
    def program(paddle):
        x, ops, framework = paddle.arange(24.0).reshape([2, 3, 4]) / 9, paddle.common_ops_import, paddle.framework
        ops.check_variable_and_dtype(x, "x", ["int32"], "op")
        paddle.check_shape([2, 3], "op")
        return [
            [isinstance(value, paddle.static.Variable) for value in (x, 1)],
            [ops.convert_dtype(dtype) for dtype in (paddle.bfloat16, "int8")],
            ops.convert_np_dtype_to_dtype_("int32"),
            [framework.in_dynamic_or_pir_mode(), framework.in_pir_mode(), framework.use_pir_api()],
            paddle.nn.layer.layers.in_declarative_mode(),
            str(framework._current_expected_place()),
            str(paddle.static.cpu_places(2)),
            [paddle.softmax(x), paddle.softmax(x[0]), paddle.softmax(x, -1, "float64")],
        ]

    oracle.agrees(program)


def test_older_names_of_dtypes():
    kinds = sampan.base.core.VarDesc.VarType
    assert [
        sampan.bool, sampan.int64, sampan.float16, sampan.bfloat16, sampan.float32, sampan.float64,
    ] == [kinds.BOOL, kinds.INT64, kinds.FP16, kinds.BF16, kinds.FP32, kinds.FP64]  # fmt: skip


def test_private_state_agrees(oracle):
    def program(paddle):
        tracer = paddle.framework._dygraph_tracer()

        def state():
            lazy = paddle.nn.initializer.lazy_init.lazy_init_helper()
            return [tracer._has_grad, tracer._amp_level == paddle.core.AmpLevel.O0, tracer._amp_dtype, lazy._state]

        with paddle.no_grad(), paddle.LazyGuard(), paddle.base.dygraph.base.param_guard({}):
            inside = state()
        return [
            [inside, state()],
            paddle.base.framework.non_static_only(abs)(-1),
            paddle.incubate.jit.is_inference_mode(abs),
            str(paddle.device._convert_to_place("cpu")),
            paddle.paddle is paddle,
            paddle._C_ops.argsort(paddle.to_tensor([[3.0, 1, 2]]), -1, True, False),
        ]

    oracle.agrees(program)
    assert sampan.utils.cpp_extension.cpp_extension.CUDA_HOME is None


def test_one_process_has_no_pipeline_timers():
    with pytest.raises(AssertionError, match="no timers"):
        sampan.distributed.fleet.utils.timer_helper.get_timers()
