// Arithmetic, comparisons and products.

#include "formats/upgrade.h"
#include "ops/operators.h"
#include "ops/table.h"

namespace sampan::formats {
namespace {

Tensor scaled(const Call& call) {
  const Tensor& x = call["x"];
  const Scalar factor = call.number("scale");
  const double bias = call.real("bias");
  if (factor.as<double>() == 1 && bias == 0) return x;
  return call.flag("bias_after_scale") || bias == 0 ? scale(x, factor, bias) : scale(scale(x, 1, bias), factor, 0);
}

/// In a program, integers give integers.
Tensor quotient(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& y = call["y"];
  if (!kInt.has(x.dtype()) || !kInt.has(y.dtype())) return x / y;
  return floor_divide(abs(x), abs(y)) * sign(x) * sign(y);
}

Tensor product_of(const Call& call) {
  if (call.bias()) return linear(call["x"], call["y"], call.bias());
  return call.forward(table::matmul)[0];
}

const Translations kOps = {
    {"add(x, y)", table::add},
    {"subtract(x, y)", table::subtract},
    {"multiply(x, y)", table::multiply},
    {"divide(x, y)", quotient},
    {"floor_divide(x, y)", table::floor_divide},
    {"remainder(x, y)", table::remainder},
    {"elementwise_pow(x, y)", table::elementwise_pow},
    {"maximum(x, y)", table::maximum},
    {"minimum(x, y)", table::minimum},
    {"equal(x, y)", table::equal},
    {"not_equal(x, y)", table::not_equal},
    {"less_than(x, y)", table::less_than},
    {"less_equal(x, y)", table::less_equal},
    {"greater_than(x, y)", table::greater_than},
    {"greater_equal(x, y)", table::greater_equal},
    {"logical_and(x, y)", table::logical_and},
    {"logical_or(x, y)", table::logical_or},
    {"logical_xor(x, y)", table::logical_xor},
    {"logical_not(x)", table::logical_not},
    {"where(condition, x, y)", table::where},
    {"pow(x; f32 y)", table::pow},
    {"scale(x, scale; f32 bias=0, bool bias_after_scale=true)", scaled},
    {"clip(x, min, max)", table::clip},
    {"sqrt(x)", table::sqrt},
    {"tanh(x)", table::tanh},
    {"matmul(x, y; bool transpose_x=false, bool transpose_y=false)", product_of},
    {"bmm(x, y)", [](const Call& call) { return matmul(call.ranked("x", 3), call.ranked("y", 3)); }},
};

/// Paddle 2 lines the shorter shape up with the longer one from an axis on, and not from the end.
void align_operands(Upgrade& op) {
  const auto axis = op.get<int64_t>("i32 axis=-1");
  Variable& shorter = op.input(op.rank_of(op.input("X")) < op.rank_of(op.input("Y")) ? "X" : "Y");
  const int64_t gap = std::abs(op.rank_of(op.input("X")) - op.rank_of(op.input("Y")));
  if (axis < 0 || axis >= gap) return;
  graph::Type longer = op.type_of(shorter);
  longer.spec.shape.resize(longer.spec.shape.size() + gap - axis, 1);
  shorter = op.add("unsqueeze", {{{shorter}}, {{op.constant(Ints(gap - axis, -1))}}}, {}, longer);
}

const UpgradeRules kRules = {
    {"logical_and logical_or logical_xor logical_not where sqrt tanh bmm clip"},
    {"elementwise_add", "add", align_operands},
    {"elementwise_sub", "subtract", align_operands},
    {"elementwise_mul", "multiply", align_operands},
    {"elementwise_div", "divide", align_operands},
    {"elementwise_floordiv", "floor_divide", align_operands},
    {"elementwise_mod", "remainder", align_operands},
    {"elementwise_pow", "elementwise_pow", align_operands},
    {"elementwise_max", "maximum", align_operands},
    {"elementwise_min", "minimum", align_operands},
    {"equal not_equal less_than less_equal greater_than greater_equal", nullptr,
     [](Upgrade& op) { align_operands(op), op.emit(op.old.type); }},
    {"scale", "scale(X, ScaleTensor|scale)"},
    {"matmul_v2", "matmul(; transpose_x=trans_x, transpose_y=trans_y)"},
};

}  // namespace
}  // namespace sampan::formats
