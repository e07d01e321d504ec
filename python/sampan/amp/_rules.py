"""What `auto_cast` does to each op, from lists in Paddle's names."""

from __future__ import annotations

import functools
import warnings

from sampan import _C
from sampan._types import dtype as DType

# Products gain from halves.
_LOWERED = "matmul linear conv conv_transpose attention"
# These can leave the range of float16, or need its lost digits.
_WIDENED = """acos asin atanh cosh cumprod cumsum elementwise_pow erfinv exp expm1 group_norm layer_norm log log10 log2
    log_softmax mean pow prod reciprocal rsqrt sinh softmax softmax_cross_entropy softplus square sum tan"""

# Paddle's names, where they are not Sampan's.
_OPS_OF = {
    name: ops
    for names, ops in {
        "matmul matmul_v2 mul einsum linear_v2 fused_gemm_epilogue": "matmul linear",
        "conv2d conv3d depthwise_conv2d": "conv",
        "conv2d_transpose conv3d_transpose": "conv_transpose",
        "flash_attn fused_attention": "attention",
        "pool2d pool3d max_pool2d_with_index": "max_pool avg_pool",
        "sync_batch_norm": "batch_norm",
        "instance_norm": "group_norm",
        "cross_entropy cross_entropy2 softmax_with_cross_entropy c_softmax_with_cross_entropy": "softmax_cross_entropy",
        "lookup_table lookup_table_v2": "embedding",
        "linear_interp_v2 bilinear_interp_v2 trilinear_interp_v2 bicubic_interp_v2 nearest_interp_v2": "interpolate",
        "scatter": "index_put",
        "elementwise_add": "add",
        "elementwise_sub": "subtract",
        "elementwise_mul": "multiply",
        "elementwise_div": "divide",
        "reduce_sum": "sum",
        "reduce_mean": "mean",
        "reduce_prod": "prod",
    }.items()
    for name in names.split()
}


def _ops_of(names: frozenset[str]) -> list[str]:
    ops = [op for name in sorted(names) for op in _OPS_OF.get(name, name).split()]
    if unknown := [op for op in ops if op.endswith("_") or not hasattr(_C.ops, op)]:
        warnings.warn(
            f"auto_cast: {', '.join(unknown)} are not single ops in Sampan, so their parts decide", stacklevel=5
        )
    return [op for op in ops if op not in unknown]


@functools.lru_cache(64)
def rules_for(level: str, half: DType, promotes: bool, white: frozenset[str], black: frozenset[str]) -> _C.Autocast:
    """Return the rules of a level, amended by a user's lists."""
    listed = dict.fromkeys(_LOWERED.split(), half)
    if level == "O1":
        listed |= dict.fromkeys(_WIDENED.split(), DType.FLOAT32)
    elif level == "OD":
        plain = (op for op in vars(_C.ops) if not op.endswith("_") and op not in ("cast", "assign", "transfer"))
        listed = dict.fromkeys(plain, DType.FLOAT32) | listed
    listed |= dict.fromkeys(_ops_of(white), half) | dict.fromkeys(_ops_of(black), DType.FLOAT32)
    return _C.Autocast(listed, half if level == "O2" and not promotes else DType.FLOAT32)
