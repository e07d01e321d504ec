// Reading and writing parts of tensors.

#include "formats/upgrade.h"
#include "ops/dispatch.h"
#include "ops/operators.h"

namespace sampan::formats {
namespace {

Tensor sliced(Tensor x, const Call& call, const Ints& steps) {
  const Ints axes = call.ints("axes", steps.size());
  const Ints starts = call.ints("starts", axes.size());
  const Ints ends = call.ints("ends", axes.size());
  for (size_t i = 0; i < axes.size(); ++i) x = slice(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Tensor without_axes(const Tensor& x, const Ints& axes) {
  if (axes.empty()) return x;
  for (const int64_t axis : axes) require(length_of(x, axis) == 1, "an index is out of range on axis {}", axis);
  return squeeze(x, axes);
}

Tensor plain_slice(const Call& call) {
  const Ints axes = call.ints("axes");
  const Ints dropped = call.ints("decrease_axis");
  const Ints starts = call.ints("starts", axes.size());
  const Ints ends = call.ints("ends", axes.size());
  Tensor x = call["input"];
  for (size_t i = 0; i < axes.size(); ++i) {
    // `x[-1]` comes as the range from -1 to 0.
    const bool is_last = starts[i] == -1 && ends[i] == 0 && dropped.contains(axes[i]);
    x = slice(x, axes[i], starts[i], is_last ? length_of(x, axes[i]) : ends[i]);
  }
  return without_axes(x, dropped);
}

Tensor with_value(const Call& call, const Tensor& value) {
  const Tensor result = assign(call["x"]);
  Tensor part = without_axes(sliced(result, call, call.ints("steps")), call.ints("decrease_axes"));
  part = unsqueeze(part, call.ints("none_axes"));
  Tensor source = value;
  while (source.rank() > part.rank() && source.dim(0) == 1) source = select(source, 0, 0);
  write(part, source);
  return result;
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
    {"index_select(x, index; i32 axis=0)",
     [](const Call& call) {
       return index_get(call["x"], Tensors{flatten(call["index"])},
                        normalize_axis(call.integer("axis"), call["x"].rank()));
     }},
    {"embedding(x, weight; i64 padding_idx=-1, bool sparse=false)",
     [](const Call& call) { return embedding(call["weight"], call["x"], call.integer("padding_idx")); }},
};

void slice_tensor(Upgrade& op) {
  // Before Paddle 2.5, a slice kept one axis.
  const bool keeps_one = std::ssize(op.get<Ints>("i64[] decrease_axis=[]")) == op.rank_of(op.input("Input")) &&
                         op.rank_of(op.output("Out")) == 1;
  op.emit_with_one_axis(keeps_one,
                        "slice(Input, StartsTensor|StartsTensorList|starts, EndsTensor|EndsTensorList|ends)");
}

const UpgradeRules kRules = {
    {"slice", nullptr, slice_tensor},
    {"index_select", "index_select(; axis=dim)"},
    {"lookup_table_v2", "embedding(Ids, W)"},
};

}  // namespace
}  // namespace sampan::formats
