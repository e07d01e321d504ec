// Tensor arrays, and Paddle 2's branches and loops.

#include "formats/upgrade.h"
#include "graph/builtins.h"
#include "ops/operators.h"

namespace sampan::formats {
namespace {

TensorSpan array_of(const Call& call, std::string_view name) {
  const auto items = graph::items_of(call[name]);
  require(items.has_value(), "the operand {} must be a tensor array", name);
  return *items;
}

size_t position_in(TensorSpan items, int64_t index) {
  const int64_t size = std::ssize(items);
  if (index < -size || index >= size) fail(ErrorKind::OutOfRange, "an array of {} items has no item {}", size, index);
  return index < 0 ? index + size : index;
}

Tensor write_item(const Call& call) {
  const TensorSpan old = array_of(call, "array");
  const int64_t index = call.integer("i");
  if (index == std::ssize(old)) return graph::make_list(Tensors{call["array"], call["x"]});
  require(index < kMaxListLength, "an array may have {} items, so not item {}", kMaxListLength, index);
  Tensors items(old.begin(), old.end());
  if (index > std::ssize(items)) items.resize(index + 1, zeros({0}, call["x"].dtype()));
  items[position_in(items, index)] = call["x"];
  return graph::make_list(items);
}

Tensors join_items(const Call& call) {
  const TensorSpan items = array_of(call, "x");
  const int64_t axis = call.integer("axis");
  const bool stacks = call.flag("use_stack");
  std::vector<Scalar> lengths;
  for (const Tensor& item : items)
    lengths.emplace_back(axis >= -item.rank() && axis < item.rank() ? item.dim(axis) : 1);
  return {stacks ? stack(items, axis) : concat(items, axis), tensor_of(lengths, {std::ssize(items)}, DType::Int32)};
}

Tensor read_item(const Call& call, std::string_view array, std::string_view index) {
  const TensorSpan items = array_of(call, array);
  return items[position_in(items, call.integer(index))];
}

const Translations kOps = {
    {"create_array(; dtype dtype=)", [](const Call& /*call*/) { return graph::make_list({}); }},
    {"array_length(x)", [](const Call& call) { return full({1}, array_of(call, "x").size(), DType::Int64); }},
    {"array_read(array, i)", [](const Call& call) { return read_item(call, "array", "i"); }},
    {"slice_array_dense(input, starts)", [](const Call& call) { return read_item(call, "input", "starts"); }},
    {"array_write_(array!, x, i)", write_item},
    {"array_to_tensor(x; i32 axis=0, bool use_stack=false) -> out, out_index", join_items},
};

Block& body_of(Upgrade& op) {
  require(op.old.blocks.size() == 1, "an op {} needs one block", op.old.type);
  return op.old.blocks[0];
}

void branch(Upgrade& op) {
  if (!op.get<bool>("bool is_scalar_condition=false")) return op.lack("a condition that is not a scalar");
  std::vector<Block> blocks(2);
  blocks[0] = std::move(body_of(op));
  op.add_control("if", op.input("Cond"), std::move(blocks), {});
}

void loop(Upgrade& op) {
  body_of(op).results = {op.input("Condition")};
  op.add_control("while", op.input("Condition"), std::move(op.old.blocks), {});
}

void choose(Upgrade& op) {
  const auto& choices = op.old.inputs["X"];
  if (choices.size() != 2) return op.lack("other than two choices");
  graph::Type flag = op.type_of(op.input("Mask"));
  flag.spec.dtype = DType::Bool;
  const Variable is_second = op.add("cast", {{{op.input("Mask")}}}, {{"dtype", DType::Bool}}, flag);
  op.add_control("if", is_second, {{.results = {choices[1]}}, {.results = {choices[0]}}}, {&op.output("Out"), 1});
}

const UpgradeRules kRules = {
    {"conditional_block conditional_block_infer", nullptr, branch},
    {"while", nullptr, loop},
    {"select_input", nullptr, choose},
    {"lod_array_length", "array_length"},
    {"read_from_array", "array_read(X)"},
    {"write_to_array", "array_write_", [](Upgrade& op) { op.old.inputs["Array"] = {op.output("Out")}; }},
    {"tensor_array_to_tensor", "array_to_tensor"},
};

}  // namespace
}  // namespace sampan::formats
