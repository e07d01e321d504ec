// Tensors from numbers, and from the shapes of others.

#include <charconv>

#include "formats/upgrade.h"
#include "ops/operators.h"
#include "ops/table.h"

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
};

void fill_constant(Upgrade& op) {
  // The text is exact, and the float may not be.
  const auto text = op.get<std::string>("str str_value=");
  if (double number = 0; std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc()) {
    op.old.attributes["value"] = number;
  }
  const bool is_fixed =
      !op.has_input("ValueTensor") && !op.has_input("ShapeTensor") && !op.has_input("ShapeTensorList");
  op.emit(is_fixed ? "full" : "full_with_tensor(ValueTensor|value, ShapeTensor|ShapeTensorList|shape)");
}

const UpgradeRules kRules = {
    {"shape"},
    {"fill_constant", nullptr, fill_constant},
    {"fill_any_like", "full_like"},
};

}  // namespace
}  // namespace sampan::formats
