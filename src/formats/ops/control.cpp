// Tensor arrays, checks, and Paddle 2's branches and loops.

#include <fmt/ranges.h>

#include "formats/ops/shared.h"
#include "graph/builtins.h"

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

Tensor slice_items(const Call& call) {
  const TensorSpan items = array_of(call, "input");
  const auto bound = [&](std::string_view name) {
    const int64_t given = call.integer(name);
    return std::clamp<int64_t>(given < 0 ? given + std::ssize(items) : given, 0, std::ssize(items));
  };
  return graph::make_list(items.subspan(bound("starts"), std::max<int64_t>(bound("ends") - bound("starts"), 0)));
}

Tensors pop_item(const Call& call) {
  const TensorSpan items = array_of(call, "input");
  const size_t position = position_in(items, call.integer("index"));
  Tensors rest(items.begin(), items.end());
  rest.erase(position);
  return {graph::make_list(rest), items[position]};
}

Tensor filled_items(const Call& call) {
  Tensors items;
  for (const Tensor& x : array_of(call, "input")) items.push_back(full(x.shape(), call.number("val"), x.dtype()));
  return graph::make_list(items);
}

Tensor printed(const Call& call) {
  const Tensor& x = call["in"];
  const int64_t most = call.integer("summarize");
  Reals values;
  for (const Scalar& each : numbers_of(slice(flatten(x), 0, 0, most < 0 ? x.numel() : most)))
    values.push_back(each.as<double>());
  fmt::print("{} shape {}, {}: [{:g}]\n", call.text("message"), x.shape(), x.dtype(), fmt::join(values, " "));
  std::fflush(stdout);
  return x;
}

Tensors asserted(const Call& call) {
  require_all(to_dtype(call["cond"], DType::Bool), "an assertion of the model does not hold");
  return {};
}

const Translations kOps = {
    {"create_array(; dtype dtype=)", [](const Call& /*call*/) { return graph::make_list({}); }},
    {"create_array_like(input; f32 val=0)", filled_items},
    {"array_length(x)", [](const Call& call) { return full({1}, array_of(call, "x").size(), DType::Int64); }},
    {"array_read(array, i)", [](const Call& call) { return read_item(call, "array", "i"); }},
    {"slice_array_dense(input, starts)", [](const Call& call) { return read_item(call, "input", "starts"); }},
    {"array_write_(array!, x, i)", write_item},
    {"array_to_tensor(x; i32 axis=0, bool use_stack=false) -> out, out_index", join_items},
    {"slice_array(input, starts, ends)", slice_items},
    {"array_pop(input!; i32 index) -> array_out, out", pop_item},
    {"assign_array(x)", unchanged},
    {"assert(cond, data[]?; i64 summarize=-1) -> void", asserted},
    {"print(in; i32 first_n=-1, str message=, i32 summarize=20, bool print_tensor_name=true, bool "
     "print_tensor_type=true, bool print_tensor_shape=true, bool print_tensor_layout=true, bool print_tensor_lod=true, "
     "str print_phase=BOTH, bool is_forward=true)",
     printed},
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

/// Nothing reads the outputs that were not chosen.
void hand_on(Upgrade& op) {
  const Variable source = op.input("X");
  for (const Variable target : std::exchange(op.old.outputs["Out"], {})) {
    op.old.outputs["Out"] = {target};
    finish(op, source);
  }
}

const UpgradeRules kRules = {
    {"conditional_block conditional_block_infer", nullptr, branch},
    {"while", nullptr, loop},
    {"select_input", nullptr, choose},
    {"lod_array_length", "array_length"},
    {"read_from_array", "array_read(X)"},
    {"write_to_array", "array_write_", [](Upgrade& op) { op.old.inputs["Array"] = {op.output("Out")}; }},
    {"tensor_array_to_tensor", "array_to_tensor"},
    {"select_output", nullptr, hand_on},
    {"assert print"},
};

}  // namespace
}  // namespace sampan::formats
