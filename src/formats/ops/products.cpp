// Products of matrices and vectors.

#include <algorithm>

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor product_of(const Call& call) {
  if (call.bias()) return linear(call["x"], call["y"], call.bias());
  return call.forward(table::matmul)[0];
}

/// The first `x_axes` of `x` are rows, and so are the first `y_axes` of `y`.
Tensor flat_product(const Tensor& x, int64_t x_axes, const Tensor& y, int64_t y_axes) {
  require(x_axes > 0 && x_axes < x.rank() && y_axes > 0 && y_axes < y.rank(),
          "shapes {} and {} cannot be split after {} and {} axes", x.shape(), y.shape(), x_axes, y_axes);
  const Tensor result = matmul(flatten(x, x_axes), flatten(flatten(y, y_axes), 0, y_axes - 1));
  return reshape(
      result, joined({x.shape().begin(), x.shape().begin() + x_axes}, {y.shape().begin() + y_axes, y.shape().end()}));
}

Tensor affine(const Call& call) {
  return matmul(call["input"], call["weight"], false, call.flag("transpose_weight")) + call["bias"];
}

Tensor added_product(const Call& call) {
  return call["input"] * call.real("beta") + matmul(call["x"], call["y"]) * call.real("alpha");
}

Tensor bilinear(const Call& call) {
  const Tensor forms = sum(matmul(call.ranked("x", 2), call.ranked("weight", 3)) * call.ranked("y", 2), {2});
  const Tensor bias = call.optional("bias");
  return bias ? transpose(forms, {1, 0}) + bias : transpose(forms, {1, 0});
}

Tensor chained(const Call& call) {
  Tensor result;
  for (const Tensor& x : call.list("x")) result = result ? matmul(result, x) : x;
  require(static_cast<bool>(result), "there is nothing to multiply");
  return result;
}

Tensor kronecker(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& y = call["y"];
  Shape left;
  Shape right;
  Shape shape;
  for (int64_t axis = -std::max(x.rank(), y.rank()); axis < 0; ++axis) {
    const Ints lengths = {axis < -x.rank() ? 1 : x.dim(axis), axis < -y.rank() ? 1 : y.dim(axis)};
    left = joined(left, {lengths[0], 1});
    right = joined(right, {1, lengths[1]});
    shape.push_back(product(lengths));
  }
  return reshape(reshape(x, left) * reshape(y, right), shape);
}

/// Axis 9 stands for the first that has three elements.
Tensor crossed(const Call& call) {
  const Shape& shape = call["x"].shape();
  const int64_t axis = call.integer("axis");
  return cross(call["x"], call["y"], axis == 9 ? std::ranges::find(shape, 3) - shape.begin() : axis);
}

const Translations kOps = {
    {"matmul(x, y; bool transpose_x=false, bool transpose_y=false)", product_of},
    {"bmm(x, y)", [](const Call& call) { return matmul(call.ranked("x", 3), call.ranked("y", 3)); }},
    {"mv(x, vec)", [](const Call& call) { return matmul(call.ranked("x", 2), call.ranked("vec", 1)); }},
    {"dot(x, y)", [](const Call& call) { return sum(call["x"] * call["y"], {-1}); }},
    {"matmul_with_flatten(x, y; i32 x_num_col_dims=1, i32 y_num_col_dims=1)",
     [](const Call& call) {
       return flat_product(call["x"], call.integer("x_num_col_dims"), call["y"], call.integer("y_num_col_dims"));
     }},
    {"linear_v2(input, weight, bias; bool transpose_weight=false)", affine},
    {"addmm(input, x, y; f32 beta=1, f32 alpha=1)", added_product},
    {"baddbmm(input, x, y; f32 beta=1, f32 alpha=1)", added_product},
    {"bilinear(x, y, weight, bias?)", bilinear},
    {"multi_dot(x[])", chained},
    {"kron(x, y)", kronecker},
    {"cross(x, y; i32 axis=9)", crossed},
};

void scaled_product(Upgrade& op) {
  const Variable result = op.output("Out");
  const auto alpha = op.get<double>("f32 alpha=1");
  const Variable unscaled = op.output("Out") = alpha == 1 ? result : op.new_variable(op.type_of(result));
  emit_scalar(op, "(; transpose_x=transpose_X, transpose_y=transpose_Y)");
  op.output("Out") = result;
  if (alpha != 1) finish(op, derive(op, "scale", {unscaled, op.constant(alpha)}));
}

void fully_connected(Upgrade& op) {
  op.expect("padding_weights", 0);
  const auto activation = op.get<std::string>("str activation_type=");
  if (!activation.empty() && activation != "relu") return op.lack(activation);
  const Attributes rows = {{"x_num_col_dims", op.get<int64_t>("i32 in_num_col_dims=1")}};
  Variable result =
      derive(op, "matmul_with_flatten", {op.input("Input"), op.input("W")}, rows, op.rank_of(op.output("Out")));
  if (op.has_input("Bias")) result = derive(op, "add", {result, op.input("Bias")});
  finish(op, activation.empty() ? result : derive(op, "relu", {result}));
}

const UpgradeRules kRules = {
    {"bmm mv multi_dot kron"},
    {"matmul_v2", nullptr, [](Upgrade& op) { emit_scalar(op, "matmul(; transpose_x=trans_x, transpose_y=trans_y)"); }},
    {"matmul", nullptr, scaled_product},
    {"mul", "matmul_with_flatten"},
    {"fc", nullptr, fully_connected},
    {"dot", nullptr, [](Upgrade& op) { emit_scalar(op, "dot"); }},
    {"addmm", "(; alpha=Alpha, beta=Beta)"},
    {"bilinear_tensor_product", "bilinear"},
    {"cross", "(; axis=dim)"},
};

}  // namespace
}  // namespace sampan::formats
