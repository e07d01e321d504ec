#include "ops/gradients.h"

namespace sampan {
namespace {

Tensor hits(const Tensor& x, const Tensor& out) { return cast(logical_or(equal(x, out), isnan(x)), out.dtype()); }

/// How many of the numbers that went into each element of `out` equal it.
Tensor count_ties(const Tensor& x, const Tensor& value, const Tensor& out, TensorSpan indices, int64_t axis) {
  return index_put(hits(x, out), hits(value, index_get(out, indices, axis)), indices, axis, "add");
}

}  // namespace

Tensor index_reduce_by_x(const Tensor& x, const Tensor& value, const Tensor& out, TensorSpan indices, int64_t axis,
                         const std::string& mode) {
  if (mode == "multiply") return index_reduce(ones_like(x), value, indices, axis, mode);
  return hits(x, out) / count_ties(x, value, out, indices, axis);
}

Tensor index_reduce_by_value(const Tensor& x, const Tensor& value, const Tensor& out, TensorSpan indices, int64_t axis,
                             const std::string& mode) {
  const auto picked = [&](const Tensor& from) { return index_get(from, indices, axis); };
  if (mode != "multiply") return hits(value, picked(out)) / picked(count_ties(x, value, out, indices, axis));
  // The product of the other factors, with the zeros set apart. A lone zero among them stays, for its own gradient.
  const auto sum_of_others = [&](const Tensor& terms) {
    return picked(index_put(zeros_like(x), terms, indices, axis, "add")) - terms;
  };
  const Tensor other_zeros = sum_of_others(cast(is_zero(value), value.dtype()));
  const Tensor lone_zero =
      fill_where(other_zeros > 1, 0, sum_of_others(fill_where(logical_not(is_zero(value)), 0, value)));
  const Tensor nonzero_value = fill_where(is_zero(value), 1, value);
  return picked(index_reduce(x, nonzero_value, indices, axis, mode)) / nonzero_value *
         fill_where(is_zero(other_zeros), 1, lone_zero);
}

Tensor embedding_grad(const Tensor& grad, const Shape& shape, const Tensor& ids, int64_t padding) {
  Tensor result = zeros(shape, grad.dtype());
  index_put_(result, grad, {&ids, 1}, 0, "add");
  if (padding >= 0 && padding < shape[0]) {
    // Through an index again, which keeps the note of the rows that were written.
    const Tensor row = full({}, padding, DType::Int64);
    index_put_(result, zeros({}, grad.dtype()), {&row, 1}, 0, "assign");
  }
  return result;
}

}  // namespace sampan
