#include <array>
#include <limits>

#include "ops/gradients.h"

namespace sampan {
namespace {

/// Moves `x` by `distance` towards the end of `axis`, or its start if that is negative, filling the gap.
Tensor shifted(const Tensor& x, int64_t axis, int64_t distance, const Scalar& fill) {
  const int64_t length = x.dim(axis);
  Shape gap = x.shape();
  gap[axis] = std::min(std::abs(distance), length);
  const Tensor filler = full(gap, fill, x.dtype());
  if (distance > 0) return concat(std::array{filler, slice(x, axis, 0, length - gap[axis])}, axis);
  return concat(std::array{slice(x, axis, gap[axis], length), filler}, axis);
}

Tensor product_before(const Tensor& x, int64_t axis) { return cumprod(shifted(x, axis, 1, 1), axis); }

/// Solves r[i] = grad[i] + x[i + 1] * r[i + 1] by doubling the reach of each element, without division.
Tensor carry_back(const Tensor& grad, const Tensor& x, int64_t axis) {
  Tensor total = grad;
  Tensor factor = shifted(x, axis, -1, 0);
  for (int64_t reach = 1; reach < x.dim(axis); reach *= 2) {
    total = total + factor * shifted(total, axis, -reach, 0);
    factor = factor * shifted(factor, axis, -reach, 0);
  }
  return total;
}

}  // namespace

Tensor unreduce(const Tensor& reduced, const Shape& shape, const Ints& axes) {
  Shape kept = shape;
  for (const int64_t axis : axes) kept[axis] = 1;
  return broadcast_to(reshape(reduced, kept), shape);
}

int64_t reduced_count(const Shape& shape, const Ints& axes) {
  int64_t count = 1;
  for (const int64_t axis : axes) count *= shape[axis];
  return count;
}

// No division, so that zeros need no special case.
Tensor product_of_others(const Tensor& x, const Ints& axes) {
  Tensor result = ones_like(x);
  Tensor partial = x;
  for (const int64_t axis : axes) {
    result = result * product_before(partial, axis) * reversed(product_before(reversed(partial, axis), axis), axis);
    partial = prod(partial, {axis}, true);
  }
  return result;
}

Tensor extremum_grad(const Tensor& grad, const Tensor& x, const Tensor& out, const Ints& axes) {
  const Tensor chosen = logical_or(equal(x, unreduce(out, x.shape(), axes)), isnan(x));
  const Tensor ties = reshape(sum(cast(chosen, DType::Int64), axes), grad.shape());
  return fill_where(logical_not(chosen), 0, unreduce(grad / cast(ties, grad.dtype()), x.shape(), axes));
}

Tensor reversed(const Tensor& x, int64_t axis) {
  return x.rank() == 0 ? x : slice(x, axis, -1, std::numeric_limits<int64_t>::min(), -1);
}

Tensor cumprod_grad(const Tensor& grad, const Tensor& x, const Tensor& out, int64_t axis) {
  return x.rank() == 0 ? grad : carry_back(grad, x, axis) * shifted(out, axis, 1, 1);
}

Tensor logcumsumexp_grad(const Tensor& grad, const Tensor& x, const Tensor& out, int64_t axis) {
  if (x.rank() == 0) return grad;
  constexpr double kNothing = -std::numeric_limits<double>::infinity();
  // Minus infinity has no share of a sum, even of one that is minus infinity too.
  const auto share = [&](const Tensor& part) {
    return exp(fill_where(equal(part, constant_for(part, kNothing)), kNothing, part - out));
  };
  return share(x) * carry_back(grad, share(shifted(out, axis, 1, kNothing)), axis);
}

Tensor unsort(const Tensor& grad, const Shape& shape, const Tensor& indices, int64_t axis) {
  return put_along_axis(zeros(shape, grad.dtype()), grad, indices, axis, "assign");
}

}  // namespace sampan
