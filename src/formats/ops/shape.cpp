// Changes of shape, joins and splits.

#include "formats/upgrade.h"
#include "ops/operators.h"
#include "ops/table.h"

namespace sampan::formats {
namespace {

/// A length of 0 stands for that of the input.
Tensor reshaped(const Call& call) {
  const Tensor& x = call["x"];
  Ints shape = call.ints("shape");
  for (int64_t axis = 0; axis < std::min(std::ssize(shape), x.rank()); ++axis) {
    if (shape[axis] == 0 && x.numel() != 0) shape[axis] = x.dim(axis);
  }
  return reshape(x, shape);
}

/// So does one of -1 here.
Tensor expanded(const Call& call) {
  const Tensor& x = call["x"];
  Ints shape = call.ints("shape");
  for (int64_t back = -1; back >= -std::min(std::ssize(shape), x.rank()); --back) {
    if (int64_t& length = shape.end()[back]; length == -1) length = x.dim(back);
  }
  return broadcast_to(x, shape);
}

Tensors split_equally(const Call& call) {
  const int64_t axis = call.integer("axis");
  const int64_t length = length_of(call["x"], axis);
  const int64_t parts = call.integer("num");
  require(parts > 0 && parts <= kMaxListLength && length % parts == 0, "a length of {} has no {} equal parts", length,
          parts);
  return split(call["x"], Ints(parts, length / parts), axis);
}

Tensor rolled(const Call& call) {
  Ints axes = call.ints("axis");
  Tensor x = axes.empty() ? flatten(call["x"]) : call["x"];
  if (axes.empty()) axes = {0};
  const Ints shifts = call.ints("shifts", axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t length = length_of(x, axes[i]);
    const int64_t cut = length == 0 ? 0 : (length - shifts[i] % length) % length;
    x = concat(Tensors{slice(x, axes[i], cut, length), slice(x, axes[i], 0, cut)}, axes[i]);
  }
  return reshape(x, call["x"].shape());
}

const Translations kOps = {
    // No op of a loaded model writes in place, so nothing could tell a copy from its source.
    {"assign(x)", [](const Call& call) { return call["x"]; }},
    {"assign_out_(x, output!)", [](const Call& call) { return call["x"]; }},
    {"cast(x; dtype dtype)", [](const Call& call) { return to_dtype(call["x"], call.dtype("dtype")); }},
    {"reshape(x, shape)", reshaped},
    {"expand(x, shape)", expanded},
    {"flatten(x; i32 start_axis=1, i32 stop_axis=1)", table::flatten},
    {"squeeze(x, axis)", table::squeeze},
    {"unsqueeze(x, axis)", table::unsqueeze},
    {"transpose(x; i32[] perm)", table::transpose},
    {"concat(x[], axis)", table::concat},
    {"stack(x[]; i32 axis=0)", table::stack},
    {"split(x, sections, axis) -> out[]", table::split},
    {"split_with_num(x, axis; i32 num) -> out[]", split_equally},
    {"roll(x, shifts; i64[] axis=[])", rolled},
};

void split_in_parts(Upgrade& op) {
  const bool is_equal = op.get<int64_t>("i32 num=0") > 0;
  op.emit(is_equal ? "split_with_num(X, AxisTensor|axis)" : "split(X, SectionsTensorList|sections, AxisTensor|axis)");
}

const UpgradeRules kRules = {
    {"assign"},
    {"cast", "cast(; dtype=out_dtype)"},
    {"reshape reshape2", "reshape(X, ShapeTensor|Shape|shape)"},
    {"expand_v2", "expand(X, Shape|expand_shapes_tensor|shape)"},
    {"flatten_contiguous_range", "flatten"},
    {"squeeze squeeze2", "squeeze(X, axes)"},
    {"unsqueeze unsqueeze2", "unsqueeze(X, AxesTensorList|AxesTensor|axes)"},
    {"transpose transpose2", "transpose(; perm=axis)"},
    {"concat", "concat(X, AxisTensor|axis)"},
    {"stack", "stack -> Y"},
    {"split", nullptr, split_in_parts},
    {"roll", "roll(X, ShiftsTensor|shifts)"},
};

}  // namespace
}  // namespace sampan::formats
