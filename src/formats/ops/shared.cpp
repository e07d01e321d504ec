#include "formats/ops/shared.h"

#include <charconv>

namespace sampan::formats {

int64_t count_in(const Call& call, std::string_view name, int64_t least) { return counts_in(call, name, 1, least)[0]; }

Ints counts_in(const Call& call, std::string_view name, size_t length, int64_t least) {
  Ints counts = call.ints(name, length);
  for (const int64_t count : counts) {
    require(count >= least && count <= kMaxListLength, "{} must be from {} to {}, not {}", name, least, kMaxListLength,
            count);
  }
  return counts;
}

int64_t steps_along(const Tensor& x, int64_t axis) {
  require(length_of(x, axis) <= kMaxListLength, "axis {} of shape {} is too long", axis, x.shape());
  return x.dim(axis);
}

Ints space_of(const Tensor& x) {
  require(x.rank() >= 3, "shape {} has no axes of space", x.shape());
  return {x.shape().begin() + 2, x.shape().end()};
}

Shape joined(Shape first, const Shape& second) {
  first.append(second.begin(), second.end());
  return first;
}

Tensor vector_of(const Reals& numbers, DType dtype) {
  return tensor_of(std::vector<Scalar>(numbers.begin(), numbers.end()), {std::ssize(numbers)}, dtype);
}

Tensor along(const Tensor& vector, int64_t axis, const Tensor& like) {
  const int64_t after = std::max<int64_t>(like.rank() - 1 - normalize_axis(axis, like.rank()), 0);
  return reshape(vector, joined({vector.numel()}, Shape(after, 1)));
}

Tensor diagonal_numbers(int64_t rows, int64_t columns) { return positions(columns) - unsqueeze(positions(rows), {1}); }

Tensor identity(int64_t rows, int64_t columns, DType dtype) {
  return to_dtype(is_zero(diagonal_numbers(rows, columns)), dtype);
}

Tensor lower_triangle(const Tensor& x, int64_t diagonal) {
  return fill_where(diagonal_numbers(length_of(x, -2), length_of(x, -1)) > diagonal, 0, x);
}

Tensor upper_triangle(const Tensor& x, int64_t diagonal) {
  return fill_where(diagonal_numbers(length_of(x, -2), length_of(x, -1)) < diagonal, 0, x);
}

Tensor reversed(const Tensor& x, int64_t axis) {
  return x.rank() == 0 ? x : slice(x, axis, -1, -length_of(x, axis) - 1, -1);
}

Tensor tally(const Tensor& labels, int64_t count) {
  return index_put(zeros({count}, DType::Int64), full({}, 1, DType::Int64), Tensors{labels}, 0, "add");
}

Tensor round_away(const Tensor& x) {
  const Tensor whole = trunc(x);
  return whole + trunc(fill_where(isinf(x), 0, x - whole) * 2);
}

Variable derive(Upgrade& op, std::string type, std::initializer_list<Variable> operands, Attributes attributes,
                std::optional<int64_t> rank, std::optional<DType> dtype) {
  graph::Type result = op.type_of(*operands.begin());
  if (rank) result.spec.shape = Shape(std::clamp<int64_t>(*rank, 0, kMaxRank), kUnknown);
  if (dtype) result.spec.dtype = *dtype;
  std::vector<Slot> slots;
  for (const Variable operand : operands) slots.push_back({{operand}});
  return op.add(std::move(type), std::move(slots), std::move(attributes), std::move(result));
}

void finish(Upgrade& op, Variable result) {
  op.old.inputs = {{"X", {result}}};
  op.emit("assign");
}

void emit_scalar(Upgrade& op, std::string_view recipe) {
  op.emit_with_one_axis(op.type_of(op.output("Out")).spec.shape == Shape{1}, recipe);
}

void drop_last_axis(Upgrade& op, std::string_view slot) {
  Variable& input = op.input(slot);
  input = derive(op, "squeeze", {input, op.constant(Ints{-1})}, {}, op.rank_of(input) - 1);
}

void gather_values(Upgrade& op) {
  for (const char* kind : {"bool", "int32", "int64", "fp16", "fp32", "fp64"}) {
    const std::string name = fmt::format("{}_values", kind);
    if (!op.get<Reals>(fmt::format("f64[] {}=[]", name)).empty()) op.old.attributes["values"] = op.old.attributes[name];
  }
  op.old.attributes.try_emplace("values", Reals());
}

void parse_number(Upgrade& op, const std::string& text, const std::string& number) {
  const auto given = op.get<std::string>(fmt::format("str {}=", text));
  if (double value = 0; std::from_chars(given.data(), given.data() + given.size(), value).ec == std::errc()) {
    op.old.attributes[number] = value;
  }
}

}  // namespace sampan::formats
