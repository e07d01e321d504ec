"""Which model a predictor runs, where, and on how many threads. Paddle's many other switches are rows of tables."""

from __future__ import annotations

import dataclasses
import operator
import os
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from sampan import _C
from sampan._errors import describe, invalid
from sampan.device import _CPU, _HAS_CUDA, CUDAPlace
from sampan.inference._enums import PrecisionType

_Path = str | os.PathLike[str]


@dataclasses.dataclass
class XpuConfig:
    """Settings for an XPU, which `Config.enable_xpu` refuses."""

    device_id: int = 0
    l3_size: int = 0


class _Passes:
    """A list of names for programs to edit. Sampan's own passes are not in it, and always run."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.set_passes(names)

    def set_passes(self, names: Iterable[str]) -> None:
        self._names = list(names)

    def all_passes(self) -> list[str]:
        return list(self._names)

    def append_pass(self, name: str) -> None:
        self._names.append(name)

    def insert_pass(self, position: int, name: str) -> None:
        self._names.insert(position, name)

    def delete_pass(self, name: str) -> None:
        self.set_passes(other for other in self._names if other != name)

    def turn_on_debug(self) -> None:
        pass


class Config:
    """The settings of a predictor. It takes what `set_model` takes, or another Config to copy.

    There is one way to run a model, so the switches for oneDNN, passes and memory are accepted and change nothing.
    """

    Precision = PrecisionType
    Float32, Int8, Half, Bfloat16 = PrecisionType

    def __init__(self, model: Config | _Path | None = None, params: _Path | None = None, /) -> None:
        self._model_dir = self._prog_file = self._params_file = ""
        self._buffers: tuple[bytes, bytes] | None = None
        self._threads: int | None = None
        self._device = _CPU
        self._switches: dict[str, bool] = {}
        self._passes = _Passes()
        if isinstance(model, Config) and params is None:
            vars(self).update(vars(model), _switches=dict(model._switches), _passes=_Passes(model._passes.all_passes()))
        elif model is not None:
            self.set_model(model, params)  # type: ignore[arg-type]

    def __copy__(self) -> Config:
        return Config(self)

    def set_model(self, model: _Path, params: _Path | None = None, /) -> None:
        """Choose a folder, a prefix or a program file; a program and its parameters; or a folder and a prefix in it."""
        model, self._buffers = os.fsdecode(model), None
        if params is None:
            self._model_dir, self._prog_file, self._params_file = model, "", ""
        elif os.path.isdir(model):
            prefix = os.path.join(model, os.fsdecode(params))
            is_older = os.path.isfile(f"{prefix}.pdmodel") and not os.path.isfile(f"{prefix}.json")
            self.set_model(f"{prefix}.pdmodel" if is_older else f"{prefix}.json", f"{prefix}.pdiparams")
        else:
            self._model_dir, self._prog_file, self._params_file = "", model, os.fsdecode(params)

    def set_prog_file(self, path: _Path, /) -> None:
        """Choose the program file."""
        self._prog_file, self._buffers = os.fsdecode(path), None

    def set_params_file(self, path: _Path, /) -> None:
        """Choose the parameters' file."""
        self._params_file, self._buffers = os.fsdecode(path), None

    def set_model_buffer(self, program: bytes | str, program_size: int, params: bytes, params_size: int, /) -> None:
        """Choose a model by the contents of its two files, and their sizes."""
        self._buffers = _first_bytes(program, program_size, "program"), _first_bytes(params, params_size, "parameters")
        self._model_dir = self._prog_file = self._params_file = ""

    def model_dir(self) -> str:
        """Return the path that was given alone, or ""."""
        return self._model_dir

    def prog_file(self) -> str:
        """Return the program file that was chosen, or ""."""
        return self._prog_file

    def params_file(self) -> str:
        """Return the parameters' file that was chosen, or ""."""
        return self._params_file

    def model_from_memory(self) -> bool:
        """Tell whether the model was given to `set_model_buffer`."""
        return self._buffers is not None

    def set_cpu_math_library_num_threads(self, count: int, /) -> None:
        """Limit the threads of each run. No more are used than there are cores."""
        self._threads = min(max(operator.index(count), 1), 2**31 - 1)

    def cpu_math_library_num_threads(self) -> int:
        """Return that limit, which by default is the process's."""
        return self._threads or _C.num_threads()

    def enable_use_gpu(
        self, memory_pool_init_size_mb: int = 100, device_id: int = 0, precision_mode: Any = PrecisionType.Float32
    ) -> None:
        """Run on a GPU, whose memory is taken as it is needed. As in Paddle, a build without CUDA only warns."""
        if not _HAS_CUDA:
            text = "this build of Sampan has no GPU back end, so the model runs on the CPU"
            return warnings.warn(f"enable_use_gpu: {text}", stacklevel=2)
        self._device = CUDAPlace(device_id)._device
        if precision_mode != PrecisionType.Float32:
            warnings.warn("enable_use_gpu: the model runs in the precision that it was saved in", stacklevel=2)
        return None

    def disable_gpu(self) -> None:
        """Run on the CPU."""
        self._device = _CPU

    def use_gpu(self) -> bool:
        """Tell whether the model is to run on a GPU."""
        return self._device != _CPU

    def gpu_device_id(self) -> int:
        """Return the number of that GPU."""
        return max(self._device, 0)

    def pass_builder(self) -> _Passes:
        """Return a list of passes to edit, which changes nothing."""
        return self._passes

    def delete_pass(self, name: str, /) -> None:
        """Take a name out of that list."""
        self._passes.delete_pass(name)

    def summary(self) -> str:
        """Return a table of the settings that have an effect."""
        rows = {
            "model_dir": self._model_dir,
            "model_file": self._prog_file,
            "params_file": self._params_file,
            "model_from_memory": "true" if self._buffers else "",
            "cpu_math_thread": str(self.cpu_math_library_num_threads()),
            "use_gpu": str(self.use_gpu()).lower(),
        }
        return "".join(f"{name:<20}{value}\n" for name, value in rows.items() if value)

    def _open(self) -> _C.Model:
        if self._buffers is not None:
            return _C.Model.from_memory(*self._buffers)
        if not (path := self._prog_file or self._model_dir):
            raise invalid("the Config names no model: call set_model or set_model_buffer first")
        return _C.Model.open(path, self._params_file or None)


def _first_bytes(buffer: bytes | str, size: int, what: str) -> bytes:
    if not isinstance(buffer, (str, bytes, bytearray, memoryview)):
        raise invalid(f"set_model_buffer: the {what} must be bytes, not {describe(buffer)}", TypeError)
    if not 0 <= size <= len(data := buffer.encode() if isinstance(buffer, str) else bytes(buffer)):
        raise invalid(f"set_model_buffer: the size of the {what} is given as {size}, but there are {len(data)} bytes")
    # The length of a text counts its letters, of which some take several bytes.
    return data if size == len(buffer) else data[:size]


# What is only remembered: {getter: (default, the methods that set it to their argument, those that clear it)}.
_REMEMBERED = {
    "glog_info_disabled": (False, "disable_glog_info", ""),
    "ir_optim": (True, "switch_ir_optim", ""),
    "new_ir_enabled": (False, "enable_new_ir", ""),
    "onednn_enabled": (True, "enable_mkldnn enable_onednn", "disable_mkldnn disable_onednn"),
    "specify_input_name": (False, "switch_specify_input_names", ""),
    "use_feed_fetch_ops_enabled": (False, "switch_use_feed_fetch_ops", ""),
}
# These tune Paddle's own engine, or one that is refused below.
_IGNORED = """disable_mkldnn_fc_passes disable_onednn_fc_passes disable_onnxruntime enable_cinn
    enable_custom_passes enable_low_precision_io enable_memory_optim enable_new_executor enable_ort_optimization
    enable_save_optim_model enable_tensorrt_dla enable_tensorrt_explicit_quantization enable_tensorrt_inspector
    enable_tensorrt_memory_optim enable_tensorrt_varseqlen enable_tuned_tensorrt_dynamic_shape
    exp_disable_mixed_precision_ops exp_disable_tensorrt_dynamic_shape_ops exp_disable_tensorrt_ops
    exp_disable_tensorrt_subgraph exp_enable_mixed_precision_ops exp_enable_use_cutlass exp_sparse_conv_using_buffer
    exp_specify_tensorrt_subgraph_precision mark_trt_engine_outputs set_bfloat16_op set_ipu_config set_ipu_custom_info
    set_mkldnn_cache_capacity set_mkldnn_op set_onednn_cache_capacity set_onednn_op set_optim_cache_dir
    set_optimization_level set_tensorrt_optimization_level set_trt_dynamic_shape_info switch_ir_debug
    use_optimized_model"""
# Programs count on getting past these, as they do on Paddle's CPU build.
_WARNED = {
    "enable_mkldnn_bfloat16 enable_onednn_bfloat16 enable_mkldnn_int8 enable_onednn_int8": (
        "Sampan has no lower precision, so the model runs in the one that it was saved in"
    ),
    "enable_onnxruntime enable_openvino_engine": "Sampan has no other engine, so the model runs on its own",
    "enable_profile": "no report is printed; use `sampan run --profile`",
    "collect_shape_range_info": "no file is written, as Sampan has no TensorRT to read it",
}
_REFUSED = {
    "enable_tensorrt_engine": "TensorRT",
    "enable_xpu set_xpu_config set_xpu_device_id": "XPU back end",
    "enable_ipu load_ipu_config": "IPU back end",
    "enable_custom_device": "plug-in devices",
}
_CONSTANT = {
    """mkldnn_int8_enabled onednn_int8_enabled onnxruntime_enabled openvino_engine_enabled shape_range_info_collected
    tensorrt_dla_enabled tensorrt_dynamic_shape_enabled tensorrt_engine_enabled tensorrt_explicit_quantization_enabled
    tensorrt_inspector_enabled tensorrt_varseqlen_enabled trt_allow_build_at_runtime tuned_tensorrt_dynamic_shape
    use_xpu""": False,
    "xpu_device_id": 0,
    "fraction_of_gpu_memory_for_pool": 0.0,
    "memory_pool_init_size_mb": 100,
    "shape_range_info_path": "",
    "tensorrt_optimization_level": 3,
    "tensorrt_precision_mode": PrecisionType.Float32,
}


def _define(names: str, doc: str, make: Callable[..., Callable[..., Any]], *details: Any) -> None:
    for name in names.split():
        method = make(name, *details)
        method.__name__, method.__qualname__, method.__doc__ = name, f"Config.{name}", doc
        setattr(Config, name, method)


def _warning(name: str, text: str) -> Callable[..., None]:
    return lambda self, *args, **kwargs: warnings.warn(f"{name}: {text}", stacklevel=2)


def _refusal(name: str, lacking: str) -> Callable[..., None]:
    def refuse(self: Config, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(f"(Unavailable) {name}: this build of Sampan has no {lacking}; leave it out to use the CPU")

    return refuse


def _define_switches() -> None:
    for getter, (default, on, off) in _REMEMBERED.items():
        doc = "A switch that is only remembered."
        _define(getter, doc, lambda _, key, value: lambda self: self._switches.get(key, value), getter, default)
        _define(on, doc, lambda _, key: lambda self, x=True: self._switches.update({key: bool(x)}), getter)
        _define(off, doc, lambda _, key: lambda self: self._switches.update({key: False}), getter)
    _define("mkldnn_enabled", "The same as `onednn_enabled`.", lambda _: lambda self: self.onednn_enabled())
    _define("xpu_config", "Return the default settings.", lambda _: lambda self: XpuConfig())
    _define(_IGNORED, "Change nothing.", lambda _: lambda self, *args, **kwargs: None)
    for names, text in _WARNED.items():
        _define(names, f"Warn that {text}.", _warning, text)
    for names, lacking in _REFUSED.items():
        _define(names, f"Refuse, as this build has no {lacking}.", _refusal, lacking)
    for names, constant in _CONSTANT.items():
        _define(names, f"Return {constant!r}.", lambda _, value: lambda self: value, constant)


_define_switches()
