#include "ops/gradients.h"

namespace sampan {
namespace {

Tensor hits(const Tensor& x, const Tensor& out) { return cast(equal(x, out), out.dtype()); }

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
  // The product of the other factors: leave the zeros out, then count whether another factor was one.
  const Tensor zero = cast(is_zero(value), value.dtype());
  const Tensor nonzero_value = fill_where(is_zero(value), 1, value);
  const Tensor other_zeros = picked(index_put(zeros_like(x), zero, indices, axis, "add")) - zero;
  return fill_where(other_zeros > 0, 0, picked(index_reduce(x, nonzero_value, indices, axis, mode)) / nonzero_value);
}

Tensor embedding_grad(const Tensor& grad, const Shape& shape, const Tensor& ids, int64_t padding) {
  Tensor result = zeros(shape, grad.dtype());
  index_put_(result, grad, {&ids, 1}, 0, "add");
  if (padding >= 0 && padding < shape[0]) write(select(result, 0, padding), zeros({}, grad.dtype()));
  return result;
}

}  // namespace sampan
