// Changes of shape, joins and splits.

#include "formats/ops/shared.h"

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

Tensor tiled(const Call& call) {
  const Ints given = call.ints("repeat_times");
  const int64_t rank = std::max(call["x"].rank(), std::ssize(given));
  const Ints lengths = joined(Ints(rank - call["x"].rank(), 1), call["x"].shape());
  const Ints repeats = joined(Ints(rank - std::ssize(given), 1), given);
  require(rank <= kMaxRank / 2, "{} axes are too many", rank);
  Shape apart;
  Shape spread;
  Shape shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    require(repeats[axis] >= 0, "the repeats {} cannot be negative", given);
    apart = joined(apart, {1, lengths[axis]});
    spread = joined(spread, {repeats[axis], lengths[axis]});
    shape.push_back(product(Ints{repeats[axis], lengths[axis]}));
  }
  return reshape(broadcast_to(reshape(call["x"], apart), spread), shape);
}

Tensor flipped(const Call& call) {
  Tensor x = call["x"];
  for (const int64_t axis : call.ints("axis")) x = reversed(x, axis);
  return x;
}

Tensors broadcast_together(TensorSpan xs) {
  Shape shape;
  for (const Tensor& x : xs) shape = broadcast_shapes(shape, x.shape());
  Tensors results;
  for (const Tensor& x : xs) results.push_back(broadcast_to(x, shape));
  return results;
}

Tensors mesh(const Call& call) {
  const TensorSpan lines = call.list("inputs");
  require(std::ssize(lines) <= kMaxRank, "{} axes are too many", lines.size());
  Tensors turned;
  for (const Tensor& line : lines)
    turned.push_back(reshape(line, joined({line.numel()}, Shape(lines.size() - 1 - turned.size(), 1))));
  return broadcast_together(turned);
}

Tensor expanded_like(const Call& call) {
  const Tensor y = call.optional("y");
  return broadcast_to(call["x"], y ? y.shape() : call.ints("target_shape"));
}

/// Puts the last axis on a diagonal of two new ones.
Tensor on_diagonal(const Tensor& x, int64_t offset, const Scalar& rest) {
  const int64_t size = steps_along(x, -1) + std::abs(offset);
  const Tensor line = positions(x.dim(-1));
  const Tensors places = {line + std::max<int64_t>(-offset, 0), line + std::max<int64_t>(offset, 0)};
  const Shape shape = joined({x.shape().begin(), x.shape().end() - 1}, {size, size});
  return index_put(full(shape, rest, x.dtype()), x, places, x.rank() - 1, "assign");
}

Tensor diagonal_or_matrix(const Call& call) {
  const Tensor& x = call["x"];
  const int64_t offset = count_in(call, "offset", -kMaxListLength);
  return x.rank() == 2 ? diagonal(x, offset, 0, 1) : on_diagonal(flatten(x), offset, call.number("padding_value"));
}

Tensor embedded_diagonal(const Call& call) {
  const Tensor x = on_diagonal(call["input"], count_in(call, "offset", -kMaxListLength), 0);
  const int64_t first = normalize_axis(call.integer("dim1"), x.rank());
  const int64_t second = normalize_axis(call.integer("dim2"), x.rank());
  return first < second ? move_axis(move_axis(x, -2, first), -1, second)
                        : move_axis(move_axis(x, -1, second), -1, first);
}

const Translations kOps = {
    // No op of a loaded model writes in place, so nothing could tell a copy from its source.
    {"assign(x)", unchanged},
    {"assign_out_(x, output!)", unchanged},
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
    {"memcpy(x; i32 dst_place_type)", unchanged},
    {"memcpy_d2h(x; i32 dst_place_type)", unchanged},
    {"memcpy_h2d(x; i32 dst_place_type)", unchanged},
    {"share_data(x)", [](const Call& call) { return call["x"].detach(); }},
    {"share_data_(x)", [](const Call& call) { return call["x"].detach(); }},
    {"view_shape(input; i64[] dims)", table::reshape},
    {"view_dtype(input; dtype dtype)",
     [](const Call& call) { return view_dtype(contiguous(call["input"]), call.dtype("dtype")); }},
    {"expand_as(x, y?; i64[] target_shape=[])", expanded_like},
    {"broadcast_tensors(input[]) -> out[]", [](const Call& call) { return broadcast_together(call.list("input")); }},
    {"meshgrid(inputs[]) -> out[]", mesh},
    {"tile(x, repeat_times)", tiled},
    {"flip(x; i32[] axis)", flipped},
    {"reverse(x, axis)", flipped},
    {"unbind(input; i32 axis=0) -> out[]", table::unbind},
    {"unstack(x; i32 axis=0, i32 num=0) -> out[]", table::unbind},
    {"tril(x; i32 diagonal=0)", [](const Call& call) { return lower_triangle(call["x"], call.integer("diagonal")); }},
    {"triu(x; i32 diagonal=0)", [](const Call& call) { return upper_triangle(call["x"], call.integer("diagonal")); }},
    {"diagonal(x; i32 offset=0, i32 axis1=0, i32 axis2=1)", table::diagonal},
    {"diag(x; i32 offset=0, f32 padding_value=0)", diagonal_or_matrix},
    {"diag_embed(input; i32 offset=0, i32 dim1=-2, i32 dim2=-1)", embedded_diagonal},
};

void split_in_parts(Upgrade& op) {
  const bool is_equal = op.get<int64_t>("i32 num=0") > 0;
  op.emit(is_equal ? "split_with_num(X, AxisTensor|axis)" : "split(X, SectionsTensorList|sections, AxisTensor|axis)");
}

/// Makes a matrix, whose rows are the axes before `axis`.
void flatten_to_matrix(Upgrade& op) {
  const auto axis = op.get<int64_t>("i32 axis=1");
  const int64_t rank = op.rank_of(op.input("X"));
  if (axis < 0 || axis > rank) return op.lack(fmt::format("axis={}", axis));
  const Variable padded = derive(op, "unsqueeze", {op.input("X"), op.constant(Ints{0, -1})}, {}, rank + 2);
  const Variable rows = derive(op, "flatten", {padded}, {{"start_axis", axis + 1}, {"stop_axis", rank + 1}}, axis + 2);
  finish(op, derive(op, "flatten", {rows}, {{"start_axis", int64_t{0}}, {"stop_axis", axis}}, 2));
}

const UpgradeRules kRules = {
    {"assign", nullptr, [](Upgrade& op) { op.emit(op.type_of(op.input("X")).is_list ? "assign_array" : "assign"); }},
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
    {"flip reverse diag_embed share_data memcpy memcpy_d2h memcpy_h2d"},
    {"flatten flatten2", nullptr, flatten_to_matrix},
    {"expand", "tile(X, ExpandTimes|expand_times_tensor|expand_times)"},
    {"tile", "(X, RepeatTimes|repeat_times_tensor|repeat_times)"},
    {"expand_as_v2", "expand_as(X, Y|target_tensor)"},
    {"broadcast_tensors meshgrid unbind", "(X)"},
    {"unstack", "(X) -> Y"},
    {"tril_triu", nullptr, [](Upgrade& op) { op.emit(op.get<bool>("bool lower=false") ? "tril" : "triu"); }},
    {"diagonal", "(Input)"},
    {"diag_v2", "diag"},
};

}  // namespace
}  // namespace sampan::formats
