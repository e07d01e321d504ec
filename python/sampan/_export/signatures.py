"""The Paddle ops that Sampan writes: the kinds and defaults of their attributes, and the dtypes of their kernels."""

from __future__ import annotations

import ast
import math
from typing import Any

from sampan._types import dtype as DType

ANYWHERE, ON_CPU = [0, 0, ""], [1, 0, ""]

_PLACED = f"dtype dtype; place place={ANYWHERE}"
_CONV = "i32[] strides; i32[] paddings; str padding_algorithm='EXPLICIT'; i32[] dilations; i32 groups; str data_format"
_POOL = """i64[] strides; i64[] paddings; bool ceil_mode; bool exclusive; str data_format; str pooling_type;
    bool global_pooling=False; bool adaptive; str padding_algorithm='EXPLICIT'"""
_SCAN = "bool exclusive=False; bool reverse=False"
_ROI = "i32 pooled_height; i32 pooled_width; f32 spatial_scale=1.0"

# An op that is not here has no attributes.
_ATTRIBUTES = {
    "all any": "i64[] axis; bool keepdim",
    "arange linspace": _PLACED,
    "argmax argmin": "bool keepdims; bool flatten=False; dtype dtype='int64'",
    "argsort": "i32 axis; bool descending; bool stable=True",
    "array_to_tensor": "i32 axis; bool use_stack",
    "assert": "i64 summarize=20",
    "assign_value": f"i32[] shape; f64[] values; {_PLACED}",
    "batch_norm batch_norm_": """bool is_test=True; f32 momentum=0.9; f32 epsilon; str data_format='NCHW';
        bool use_global_stats=True; bool trainable_statistics=False""",
    "bicubic_interp bilinear_interp interp_antialias linear_interp nearest_interp trilinear_interp": """
        str data_format='NCHW'; i32 out_d=-1; i32 out_h=-1; i32 out_w=-1; f64[] scale=[]; str interp_method;
        bool align_corners; i32 align_mode""",
    "bitwise_left_shift bitwise_right_shift": "bool is_arithmetic=True",
    "cast create_array full_with_tensor": "dtype dtype",
    "cholesky": "bool upper=False",
    "conv2d conv3d depthwise_conv2d": _CONV,
    "conv2d_transpose depthwise_conv2d_transpose": f"{_CONV}; i32[] output_padding",
    "conv3d_transpose": f"{_CONV}; i32[] output_padding; i32[] output_size=[]",
    "cummax cummin": "i32 axis; dtype dtype='int64'",
    "cumprod": f"i32 dim; {_SCAN}",
    "cumsum": f"bool flatten=False; {_SCAN}",
    "data": f"str name; intarray shape; {_PLACED}",
    "diagonal": "i32 offset; i32 axis1; i32 axis2",
    "eigh": "str UPLO='L'",
    "eigvalsh": "str uplo='L'; bool is_test=False",
    "elu": "f32 alpha",
    "embedding": "i64 padding_idx; bool sparse=False",
    "fetch": "str name; i32 col",
    "fft_c2c": "i64[] axes; str normalization; bool forward",
    "flatten": "i32 start_axis; i32 stop_axis",
    "flip": "i32[] axis",
    "full": f"intarray shape; f64 value; {_PLACED}",
    "full_int_array": f"i64[] value; dtype dtype='int64'; place place={ON_CPU}",
    "gaussian": f"f32 mean; f32 std; i32 seed; {_PLACED}",
    "gelu": "bool approximate",
    "grid_sample": "str mode='bilinear'; str padding_mode='zeros'; bool align_corners=False",
    "group_norm": "f64 epsilon; i32 groups; str data_format='NCHW'",
    "hardsigmoid": "f32 slope; f32 offset",
    "index_put": "bool accumulate",
    "layer_norm": "f32 epsilon; i32 begin_norm_axis",
    "leaky_relu": "f64 negative_slope",
    "index_select log_softmax softmax stack take_along_axis": "i32 axis",
    "logcumsumexp": f"i32 axis; bool flatten=False; {_SCAN}",
    "lu": "bool pivot=True",
    "lu_unpack": "bool unpack_ludata=True; bool unpack_pivots=True",
    "matmul": "bool transpose_x; bool transpose_y",
    "max mean min": "bool keepdim",
    "max_pool2d_with_index max_pool3d_with_index": """i32[] kernel_size; i32[] strides; i32[] paddings;
        bool global_pooling=False; bool adaptive; bool ceil_mode""",
    "mish": "f32 lambda=20.0",
    "multinomial": "bool replacement",
    "nms": "f32 threshold",
    "pad": "i32[] paddings",
    "pad3d": "str mode; f64 pad_value; str data_format='NCDHW'",
    "polygamma": "i32 n",
    "pool2d": _POOL,
    "pool3d": f"i64[] kernel_size; {_POOL}",
    "pow": "f32 y",
    "print": """i32 first_n=-1; str message=''; i32 summarize=20; bool print_tensor_name=False;
        bool print_tensor_type=True; bool print_tensor_shape=True; bool print_tensor_layout=False;
        bool print_tensor_lod=False; str print_phase='FORWARD'; bool is_forward=True""",
    "prod": "bool keepdim; bool reduce_all=False",
    "put_along_axis": "i32 axis; str reduce; bool include_self=True",
    "qr": "str mode='reduced'",
    "randint": f"i32 low; i32 high; {_PLACED}",
    "randperm": f"i32 n; {_PLACED}",
    "rnn": """f32 dropout_prob=0.0; bool is_bidirec=False; i32 input_size; i32 hidden_size; i32 num_layers=1; str mode;
        i32 seed=0; bool is_test=False""",
    "roi_align": f"{_ROI}; i32 sampling_ratio; bool aligned",
    "roi_pool": _ROI,
    "round": "i32 decimals=0",
    "scale": "f32 bias; bool bias_after_scale=True",
    "searchsorted": "bool out_int32=False; bool right",
    "set_value_with_tensor": "i64[] axes; i64[] decrease_axes=[]; i64[] none_axes=[]",
    "slice": "i64[] axes; i64[] infer_flags=[1]; i64[] decrease_axis=[]",
    "softplus": "f64 beta; f64 threshold",
    "strided_slice": "i32[] axes",
    "sum": "dtype dtype='Undefined(ALL_DTYPE)'; bool keepdim",
    "svd": "bool full_matrices=False",
    "topk": "i32 axis; bool largest; bool sorted=True",
    "transpose": "i32[] perm",
    "triangular_solve": "bool upper; bool transpose=False; bool unitriangular",
    "uniform": f"i32 seed; {_PLACED}",
    "warpctc": "i32 blank; bool norm_by_times",
    "warprnnt": "i32 blank; f32 fastemit_lambda",
}
_FIELDS = {
    name: [field.strip().replace("=", " ", 1).split(" ", 2) for field in fields.split(";")]
    for names, fields in _ATTRIBUTES.items()
    for name in names.split()
}
_PLAIN = {"bool": bool, "i32": int, "i64": int, "f32": float, "f64": float, "str": str}

_SMALL_INTS = frozenset({DType.UINT8, DType.INT8, DType.INT16})
_TAKES_SMALL_INTS = """assign bitwise_and bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor
    cast concat equal expand flatten full_with_tensor gather_nd greater_equal greater_than index_put less_equal
    less_than not_equal reshape rnn set_value_with_tensor slice split squeeze stack strided_slice transpose unsqueeze"""
_TAKES_BOOLS = "all any assert diagonal flip index_select logical_and logical_not logical_or logical_xor nonzero where"
# These lack complex kernels, where Sampan's ops have them.
ONLY_REAL = frozenset({"cholesky", "put_along_axis", "solve", "take_along_axis"})


def lacks_kernel(op: str, dtype: DType) -> bool:
    """Tell whether an op must be given int32 in the place of a narrower dtype."""
    if dtype is DType.BOOL:
        return op not in f"{_TAKES_SMALL_INTS} {_TAKES_BOOLS}".split()
    return dtype in _SMALL_INTS and op not in _TAKES_SMALL_INTS.split()


def encode(kind: str, value: Any) -> dict[str, Any]:
    """Return an attribute's value as a file has it."""
    if kind.endswith("[]"):
        return {"#": "0.a_array", "D": [encode(kind[:-2], item) for item in value]}
    if kind not in _PLAIN:
        return {"#": f"1.a_{kind}", "D": value.name.lower() if isinstance(value, DType) else value}
    value = _PLAIN[kind](value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"#": f"0.a_{kind}", "VD": {math.inf: "INF", -math.inf: "-INF"}.get(value, "NaN")}
    return {"#": f"0.a_{kind}", "D": value}


def attributes(op: str, given: dict[str, Any]) -> list[dict[str, Any]]:
    """Return all of an op's attributes as a file has them."""
    return [
        {"AT": encode(kind, given[name] if name in given else ast.literal_eval(*default)), "N": name}
        for kind, name, *default in _FIELDS.get(op, ())
    ]
