// Tensors from numbers, and from the shapes of others.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor shape_of(const Tensor& x, DType dtype) {
  const std::vector<Scalar> lengths(x.shape().begin(), x.shape().end());
  return tensor_of(lengths, {x.rank()}, dtype);
}

Tensor listed(const Call& call) {
  const std::vector<Scalar> numbers = call.numbers("value");
  return tensor_of(numbers, {std::ssize(numbers)}, call.dtype("dtype"));
}

/// A file has the value as a float, which cannot say the largest integers exactly.
Scalar within(const Scalar& value, DType dtype) {
  const bool is_huge = dtype == DType::Int64 && value.as<double>() >= 0x1p63;
  return is_huge ? Scalar(std::numeric_limits<int64_t>::max()) : value;
}

Tensor filled(const Shape& shape, const Scalar& value, DType dtype) { return full(shape, within(value, dtype), dtype); }

/// The shape in the attributes, with one length from the input.
Tensor filled_for_batch(const Call& call) {
  Shape shape = call.ints("shape");
  const int64_t axis = call.integer("output_dim_idx");
  require(axis >= 0 && axis < std::ssize(shape), "shape {} has no axis {}", shape, axis);
  shape[axis] = length_of(call["input"], call.integer("input_dim_idx"));
  return filled(shape, call.number("value"), call.dtype("dtype"));
}

Tensor powers(const Call& call) {
  const Tensor exponents = linspace(call.real("start"), call.real("stop"), call.integer("num"), DType::Float64);
  return to_dtype(elementwise_pow(full({}, call.real("base"), DType::Float64), exponents), call.dtype("dtype"));
}

Tensor unit_matrix(const Call& call) {
  const int64_t rows = call.integer("num_rows");
  const int64_t columns = call.integer("num_columns");
  return identity(rows, columns == -1 ? rows : columns, call.dtype("dtype"));
}

Tensor coordinates_of(const Tensor& mask, DType dtype) { return to_dtype(transpose(nonzero(mask), {1, 0}), dtype); }

Tensor lower_coordinates(const Call& call) {
  const Tensor above = diagonal_numbers(call.integer("rows"), call.integer("cols")) > call.integer("offset");
  return coordinates_of(logical_not(above), call.dtype("dtype"));
}

Tensor upper_coordinates(const Call& call) {
  const Tensor below = diagonal_numbers(call.integer("row"), call.integer("col")) < call.integer("offset");
  return coordinates_of(logical_not(below), call.dtype("dtype"));
}

Tensor with_diagonal(const Call& call) {
  const Tensor& x = call["x"];
  const int64_t side = length_of(x, -1);
  int64_t step = 0;
  for (const int64_t stride : row_major_strides(x.shape())) step += stride;
  const Tensor flat = reshape(positions(x.numel()), x.shape()) - call.integer("offset");
  const Tensor starts = positions(side) - call.integer("offset");
  Tensor marked = logical_and(is_zero(remainder(flat, full({}, std::max<int64_t>(step, 1), DType::Int64))),
                              logical_and(starts > -1, starts < side));
  if (x.rank() == 2 && !call.flag("wrap")) marked = logical_and(marked, unsqueeze(positions(x.dim(0)) < side, {1}));
  return fill_where(marked, call.number("value"), x);
}

const Translations kOps = {
    {"full(; intarray shape, f64 value, dtype dtype, place place)",
     [](const Call& call) { return filled(call.ints("shape"), call.number("value"), call.dtype("dtype")); }},
    {"full_int_array(; i64[] value, dtype dtype, place place)", listed},
    {"full_like(x, value; dtype dtype=, place place)",
     [](const Call& call) {
       return filled(call["x"].shape(), call.number("value"), call.dtype("dtype", call["x"].dtype()));
     }},
    {"full_with_tensor(value, shape; dtype dtype)",
     [](const Call& call) {
       return cast(broadcast_to(reshape(call["value"].detach(), {}), call.ints("shape")), call.dtype("dtype"));
     }},
    {"arange(start, end, step; dtype dtype, place place)", table::arange},
    {"shape(input)", [](const Call& call) { return shape_of(call["input"], DType::Int32); }},
    {"shape64(input)", [](const Call& call) { return shape_of(call["input"], DType::Int64); }},
    {"numel(x)", [](const Call& call) { return full({}, call["x"].numel(), DType::Int64); }},
    {"is_empty(x)", [](const Call& call) { return full({}, call["x"].numel() == 0, DType::Bool); }},
    {"assign_value(; i32[] shape, dtype dtype, scalar[] values, place place)",
     [](const Call& call) { return tensor_of(call.numbers("values"), call.ints("shape"), call.dtype("dtype")); }},
    {"full_batch_size_like(input; i32[] shape, dtype dtype, f64 value, i32 input_dim_idx=0, i32 output_dim_idx=0, "
     "place place)",
     filled_for_batch},
    {"empty(shape; dtype dtype, place place)",
     [](const Call& call) { return zeros(call.ints("shape"), call.dtype("dtype")); }},
    {"empty_like(x; dtype dtype=, place place)",
     [](const Call& call) { return zeros(call["x"].shape(), call.dtype("dtype", call["x"].dtype())); }},
    {"fill(x, value)",
     [](const Call& call) { return filled(call["x"].shape(), call.number("value"), call["x"].dtype()); }},
    {"fill_diagonal(x; f32 value=0, i32 offset=0, bool wrap=false)", with_diagonal},
    {"linspace(start, stop, number; dtype dtype, place place)", table::linspace},
    {"logspace(start, stop, num, base; dtype dtype, place place)", powers},
    {"eye(num_rows, num_columns; dtype dtype, place place)", unit_matrix},
    {"tril_indices(; i32 rows, i32 cols, i32 offset, dtype dtype, place place)", lower_coordinates},
    {"triu_indices(; i32 row, i32 col, i32 offset, dtype dtype, place place)", upper_coordinates},
};

void fill_constant(Upgrade& op) {
  // The text is exact, and the float may not be.
  parse_number(op, "str_value", "value");
  const bool is_fixed =
      !op.has_input("ValueTensor") && !op.has_input("ShapeTensor") && !op.has_input("ShapeTensorList");
  op.emit(is_fixed ? "full" : "full_with_tensor(ValueTensor|value, ShapeTensor|ShapeTensorList|shape)");
}

void take_dtype_of_result(Upgrade& op) { op.old.attributes["dtype"] = op.type_of(op.output("Out")).spec.dtype; }

const UpgradeRules kRules = {
    {"shape"},
    {"fill_constant", nullptr, fill_constant},
    {"fill_any_like", "full_like"},
    {"eye logspace fill_diagonal"},
    {"tril_indices triu_indices", "() -> out"},
    {"fill_zeros_like", "full_like", [](Upgrade& op) { op.old.attributes["value"] = 0.0; }},
    {"fill_any", "fill"},
    {"fill_constant_batch_size_like", "full_batch_size_like",
     [](Upgrade& op) { parse_number(op, "str_value", "value"); }},
    {"assign_value", "assign_value", gather_values},
    {"empty", "(ShapeTensor|ShapeTensorList|shape)"},
    {"range", "arange", take_dtype_of_result},
    {"linspace", "(Start, Stop, Num)", take_dtype_of_result},
    {"size", nullptr, [](Upgrade& op) { emit_scalar(op, "numel(Input)"); }},
    {"is_empty", nullptr, [](Upgrade& op) { emit_scalar(op, "is_empty"); }},
};

}  // namespace
}  // namespace sampan::formats
