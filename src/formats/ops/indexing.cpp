// Reading and writing ranges of tensors.

#include "formats/ops/shared.h"
#include "ops/dispatch.h"

namespace sampan::formats {
namespace {

/// Each of the `dropped` axes has an index, and not a range.
Tensor sliced(Tensor x, const Call& call, const Ints& steps, const Ints& dropped = {}) {
  const Ints axes = call.ints("axes", steps.size());
  const Ints starts = call.ints("starts", axes.size());
  const Ints ends = call.ints("ends", axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    // `x[-1]` comes as the range from -1 to 0.
    const bool is_last = starts[i] == -1 && ends[i] == 0 && dropped.contains(axes[i]);
    x = slice(x, axes[i], starts[i], is_last ? length_of(x, axes[i]) : ends[i], steps[i]);
  }
  for (const int64_t axis : dropped) require(length_of(x, axis) == 1, "an index is out of range on axis {}", axis);
  return dropped.empty() ? x : squeeze(x, dropped);
}

Tensor plain_slice(const Call& call) {
  return sliced(call["input"], call, Ints(call.ints("axes").size(), 1), call.ints("decrease_axis"));
}

Tensor with_value(const Call& call, const Tensor& value) {
  const Tensor result = assign(call["x"]);
  Tensor part = sliced(result, call, call.ints("steps"), call.ints("decrease_axes"));
  part = unsqueeze(part, call.ints("none_axes"));
  Tensor source = value;
  while (source.rank() > part.rank() && source.dim(0) == 1) source = select(source, 0, 0);
  write(part, source);
  return result;
}

Tensor cropped(const Call& call) {
  Tensor x = call["x"];
  const Ints shape = call.ints("shape", x.rank());
  const Ints offsets = call.ints("offsets").empty() ? Ints(x.rank()) : counts_in(call, "offsets", x.rank(), 0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    x = slice(x, axis, offsets[axis], x.dim(axis));
    require(shape[axis] <= x.dim(axis), "shape {} at {} does not lie in shape {}", shape, offsets, call["x"].shape());
    if (shape[axis] > 0) x = slice(x, axis, 0, shape[axis]);
  }
  return x;
}

const Translations kOps = {
    {"slice(input, starts, ends; i64[] axes, i64[] infer_flags=[], i64[] decrease_axis=[])", plain_slice},
    {"strided_slice(x, starts, ends, strides; i32[] axes)",
     [](const Call& call) { return sliced(call["x"], call, call.ints("strides")); }},
    {"set_value(x, starts, ends, steps; i64[] axes, i64[] decrease_axes=[], i64[] none_axes=[], i64[] shape, "
     "scalar[] values)",
     [](const Call& call) {
       return with_value(call, tensor_of(call.numbers("values"), call.ints("shape"), call["x"].dtype()));
     }},
    {"set_value_with_tensor(x, values, starts, ends, steps; i64[] axes, i64[] decrease_axes=[], i64[] none_axes=[])",
     [](const Call& call) { return with_value(call, call["values"]); }},
    {"crop(x, shape, offsets)", cropped},
};

#define STARTS "StartsTensor|StartsTensorList|starts"
#define ENDS "EndsTensor|EndsTensorList|ends"

void slice_tensor(Upgrade& op) {
  if (op.type_of(op.input("Input")).is_list) {
    if (op.type_of(op.output("Out")).is_list) return op.emit("slice_array(Input, " STARTS ", " ENDS ")");
    for (const char* slot : {"EndsTensor", "EndsTensorList"}) op.old.inputs.erase(slot);
    return op.emit("slice_array_dense(Input, " STARTS ")");
  }
  // Before Paddle 2.5, a slice kept one axis.
  const bool keeps_one = std::ssize(op.get<Ints>("i64[] decrease_axis=[]")) == op.rank_of(op.input("Input")) &&
                         op.rank_of(op.output("Out")) == 1;
  op.emit_with_one_axis(keeps_one, "slice(Input, " STARTS ", " ENDS ")");
}

/// Where Paddle 2 steps backwards, an end of -1 lies before the first element.
void open_backward_ends(Upgrade& op, const Ints& steps) {
  constexpr int64_t kBeforeAll = std::numeric_limits<int32_t>::min();
  auto ends = op.get<Ints>("i64[] ends=[]");
  auto& late = op.old.inputs["EndsTensorList"];
  for (size_t i = 0; i < steps.size(); ++i) {
    if (steps[i] >= 0) continue;
    if (i < ends.size() && ends[i] == -1) ends[i] = kBeforeAll;
    if (i >= late.size()) continue;
    const auto like = [&](int64_t number) { return derive(op, "full_like", {late[i], op.constant(number)}); };
    const Variable is_open = derive(op, "equal", {late[i], like(-1)}, {}, {}, DType::Bool);
    late[i] = derive(op, "where", {is_open, like(kBeforeAll), late[i]}, {}, {}, op.type_of(late[i]).spec.dtype);
  }
  op.old.attributes["ends"] = ends;
}

void slice_with_strides(Upgrade& op) {
  constexpr std::string_view kRecipe = "(Input, " STARTS ", " ENDS ", StridesTensor|StridesTensorList|strides)";
  if (op.type_of(op.input("Input")).is_list) return op.lack("a tensor array");
  if (!op.has_input("StridesTensorList")) open_backward_ends(op, op.get<Ints>("i64[] strides=[]"));
  const auto dropped = op.get<Ints>("i64[] decrease_axis=[]");
  if (dropped.empty()) return op.emit(kRecipe);
  graph::Type type = op.type_of(op.input("Input"));
  type.spec.shape = Shape(type.spec.shape.size(), kUnknown);
  const Variable whole = op.new_variable(type);
  const Variable result = std::exchange(op.output("Out"), whole);
  op.emit(kRecipe);
  op.output("Out") = result;
  op.old.inputs = {{"X", {whole}}};
  emit_scalar(op, "squeeze(X, decrease_axis)");
}

void set_range(Upgrade& op) {
  constexpr std::string_view kRange = STARTS ", " ENDS ", StepsTensorList|steps";
  if (!op.has_input("StepsTensorList")) open_backward_ends(op, op.get<Ints>("i64[] steps=[]"));
  gather_values(op);
  const bool is_late = op.has_input("ValueTensor");
  op.emit(fmt::format("set_value{}, {})", is_late ? "_with_tensor(Input, ValueTensor" : "(Input", kRange));
}

const UpgradeRules kRules = {
    {"slice", nullptr, slice_tensor},
    {"strided_slice", nullptr, slice_with_strides},
    {"set_value", nullptr, set_range},
    {"crop_tensor", "crop(X, Shape|ShapeTensor|shape, Offsets|OffsetsTensor|offsets)"},
};

}  // namespace
}  // namespace sampan::formats
