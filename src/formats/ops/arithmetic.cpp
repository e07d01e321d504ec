// Arithmetic and comparisons between tensors.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor scaled(const Call& call) {
  const Tensor& x = call["x"];
  const Scalar factor = call.number("scale");
  const double bias = call.real("bias");
  if (factor.as<double>() == 1 && bias == 0) return x;
  return call.flag("bias_after_scale") || bias == 0 ? scale(x, factor, bias) : scale(scale(x, 1, bias), factor, 0);
}

Tensor truncated_quotient(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& y = call["y"];
  if (!kInt.has(x.dtype()) || !kInt.has(y.dtype())) return trunc(x / y);
  return floor_divide(abs(x), abs(y)) * sign(x) * sign(y);
}

/// In a program, integers give integers.
Tensor quotient(const Call& call) {
  return kInt.has(call["x"].dtype()) && kInt.has(call["y"].dtype()) ? truncated_quotient(call) : call["x"] / call["y"];
}

Tensor raised(const Call& call) {
  return pow(call["x"], kInt.has(call["x"].dtype()) ? Scalar(call.integer("y")) : call.number("y"));
}

Tensor total(const Call& call) {
  Tensor result;
  for (const Tensor& x : call.list("inputs")) result = result ? result + x : x;
  require(static_cast<bool>(result), "there is nothing to add");
  return result;
}

template <Tensor (*Choose)(const Tensor&, const Tensor&)>
Tensor unless_nan(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& y = call["y"];
  return where(isnan(x), y, where(isnan(y), x, Choose(x, y)));
}

Tensor is_close(const Call& call) {
  const Tensor x = to_dtype(call["x"], DType::Float64);
  const Tensor y = to_dtype(call["y"], DType::Float64);
  const Tensor gap = abs(x - y);
  const Tensor is_near = logical_and(isfinite(gap), less_equal(gap, abs(y) * call.real("rtol") + call.real("atol")));
  const Tensor result = logical_or(equal(x, y), is_near);
  return call.flag("equal_nan") ? logical_or(result, logical_and(isnan(x), isnan(y))) : result;
}

Tensor all_equal(const Call& call) {
  return call["x"].shape() == call["y"].shape() ? all(equal(call["x"], call["y"])) : zeros({}, DType::Bool);
}

const Translations kOps = {
    {"add(x, y)", table::add},
    {"subtract(x, y)", table::subtract},
    {"multiply(x, y)", table::multiply},
    {"floor_divide(x, y)", table::floor_divide},
    {"remainder(x, y)", table::remainder},
    {"elementwise_pow(x, y)", table::elementwise_pow},
    {"maximum(x, y)", table::maximum},
    {"minimum(x, y)", table::minimum},
    {"atan2(x, y)", table::atan2},
    {"copysign(x, y)", table::copysign},
    {"nextafter(x, y)", table::nextafter},
    {"gammaincc(x, y)", table::gammaincc},
    {"equal(x, y)", table::equal},
    {"not_equal(x, y)", table::not_equal},
    {"less_than(x, y)", table::less_than},
    {"less_equal(x, y)", table::less_equal},
    {"greater_than(x, y)", table::greater_than},
    {"greater_equal(x, y)", table::greater_equal},
    {"logical_and(x, y)", table::logical_and},
    {"logical_or(x, y)", table::logical_or},
    {"logical_xor(x, y)", table::logical_xor},
    {"bitwise_and(x, y)", table::bitwise_and},
    {"bitwise_or(x, y)", table::bitwise_or},
    {"bitwise_xor(x, y)", table::bitwise_xor},
    {"logical_not(x)", table::logical_not},
    {"bitwise_not(x)", table::bitwise_not},

    {"bitwise_left_shift(x, y; bool is_arithmetic=true)", table::shift_left},
    {"bitwise_right_shift(x, y; bool is_arithmetic=true)", table::shift_right},
    {"divide(x, y)", quotient},
    {"trunc_divide(x, y)", truncated_quotient},
    {"fmax(x, y)", unless_nan<maximum>},
    {"fmin(x, y)", unless_nan<minimum>},
    {"heaviside(x, y)",
     [](const Call& call) { return where(is_zero(call["x"]), call["y"], cast(call["x"] > 0, call["y"].dtype())); }},
    {"lerp(x, y, weight)", [](const Call& call) { return call["x"] + call["weight"] * (call["y"] - call["x"]); }},
    {"add_n(inputs[])", total},
    {"where(condition, x, y)", table::where},
    {"pow(x; f32 y)", raised},
    {"scale(x, scale; f32 bias=0, bool bias_after_scale=true)", scaled},
    {"increment(x; f32 value=1)", [](const Call& call) { return scale(call["x"], 1, call.real("value")); }},
    {"clip(x, min, max)", table::clip},
    {"isclose(x, y, rtol, atol; bool equal_nan=false)", is_close},
    {"allclose(x, y, rtol, atol; bool equal_nan=false)", [](const Call& call) { return all(is_close(call)); }},
    {"equal_all(x, y)", all_equal},
};

/// Paddle 2 lines the shorter shape up with the longer one from an axis on, and not from the end.
void align_operands(Upgrade& op) {
  const auto axis = op.get<int64_t>("i32 axis=-1");
  Variable& shorter = op.input(op.rank_of(op.input("X")) < op.rank_of(op.input("Y")) ? "X" : "Y");
  const int64_t gap = std::abs(op.rank_of(op.input("X")) - op.rank_of(op.input("Y")));
  if (axis < 0 || axis == gap) return;
  graph::Type aligned = op.type_of(shorter);
  const int64_t rank = std::ssize(aligned.spec.shape) + gap - axis;
  if (rank < 0) return op.lack(fmt::format("axis={}", axis));
  // Lengths of 1 may also stick out past the end.
  Ints axes;
  for (int64_t i = 0; i < std::abs(gap - axis); ++i) axes.push_back(axis < gap ? -1 : rank + i);
  aligned.spec.shape.resize(rank, 1);
  shorter = op.add(axis < gap ? "unsqueeze" : "squeeze", {{{shorter}}, {{op.constant(axes)}}}, {}, aligned);
}

void power(Upgrade& op) {
  if (!op.has_input("FactorTensor")) return op.emit("(; y=factor)");
  const DType dtype = op.type_of(op.input("X")).spec.dtype;
  op.input("FactorTensor") = derive(op, "cast", {op.input("FactorTensor")}, {{"dtype", dtype}}, {}, dtype);
  op.emit("elementwise_pow(X, FactorTensor)");
}

void compare_roughly(Upgrade& op) {
  parse_number(op, "rtol", "rtol");
  parse_number(op, "atol", "atol");
  emit_scalar(op, "(Input, Other)");
}

const UpgradeRules kRules = {
    {"logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_not where clip lerp"},
    {"elementwise_add", "add", align_operands},
    {"elementwise_sub", "subtract", align_operands},
    {"elementwise_mul", "multiply", align_operands},
    {"elementwise_div", "divide", align_operands},
    {"elementwise_floordiv", "floor_divide", align_operands},
    {"elementwise_mod", "remainder", align_operands},
    {"elementwise_pow", "elementwise_pow", align_operands},
    {"elementwise_max", "maximum", align_operands},
    {"elementwise_min", "minimum", align_operands},
    {"elementwise_fmax", "fmax", align_operands},
    {"elementwise_fmin", "fmin", align_operands},
    {"elementwise_heaviside", "heaviside", align_operands},
    {"equal not_equal less_than less_equal greater_than greater_equal", "(X, Y)", align_operands},
    {"atan2", "(X1, X2)"},
    {"nextafter", "(x, y) -> out"},
    {"sum", "add_n(X)"},
    {"scale", "(X, ScaleTensor|scale)"},
    {"increment", "(; value=step)"},
    {"pow", nullptr, power},
    {"isclose allclose", nullptr, compare_roughly},
    {"equal_all", nullptr, [](Upgrade& op) { emit_scalar(op, "equal_all"); }},
};

}  // namespace
}  // namespace sampan::formats
