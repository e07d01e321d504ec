#include <algorithm>
#include <cmath>
#include <limits>

#include "ops/rules.h"

namespace sampan::rules {

Spec created(const Shape& shape, DType dtype) {
  require(std::ranges::all_of(shape, [](int64_t length) { return length >= 0; }), "shape {} has a negative length",
          shape);
  return {shape, dtype};
}

Spec arange(Scalar& start, Scalar& end, Scalar& step, DType& dtype) {
  // A long double holds every int64 on x86 and Arm; Python's floats are counted in double, as Python would.
  const bool whole = !kInexact.has(start.dtype()) && !kInexact.has(end.dtype()) && !kInexact.has(step.dtype());
  const long double steps = whole ? (end.as<long double>() - start.as<long double>()) / step.as<long double>()
                                  : (end.as<double>() - start.as<double>()) / step.as<double>();
  require(std::isfinite(steps) && steps < 0x1p62L, "cannot count from {} to {} in steps of {}", start.as<double>(),
          end.as<double>(), step.as<double>());
  return {{static_cast<int64_t>(std::ceil(std::max(steps, 0.0L)))}, dtype};
}

Spec truncated_gaussian(Ints& shape, DType& dtype, double& /*mean*/, double& stddev, double& low, double& high,
                        int64_t& /*seed*/) {
  require(stddev >= 0 && low < high, "needs a deviation of at least 0 and a range, but got {} and [{}, {}]", stddev,
          low, high);
  return created(shape, dtype);
}

Spec randint(Ints& shape, DType& dtype, int64_t& low, int64_t& high) {
  require(low < high, "low must be less than high, but they are {} and {}", low, high);
  using Limits = std::numeric_limits<int32_t>;
  require(dtype != DType::Int32 || (low >= Limits::min() && high - 1 <= Limits::max()),
          "the range [{}, {}) does not fit in int32", low, high);
  return created(shape, dtype);
}

Spec binomial(const Tensor& count, const Tensor& p) {
  require_same_dtype(count, p);
  require(compatible(count.shape(), p.shape()), "shapes {} and {} must be equal", count.shape(), p.shape());
  return {count.shape(), DType::Int64};
}

Spec multinomial(const Tensor& x, int64_t& count, bool& replacement) {
  require(x.rank() == 1 || x.rank() == 2, "the weights must have 1 or 2 dimensions, but have shape {}", x.shape());
  require(count > 0 && x.dim(-1) != 0 && (replacement || x.dim(-1) == kUnknown || count <= x.dim(-1)),
          "cannot draw {} of {} categories {} replacement", count, x.dim(-1), replacement ? "with" : "without");
  Spec result{x.shape(), DType::Int64};
  result.shape.back() = count;
  return result;
}

Spec dropout_mask(Ints& shape, DType& dtype, double& p, double& /*kept*/) {
  require(p >= 0 && p <= 1, "the probability must be in [0, 1], not {}", p);
  return created(shape, dtype);
}

}  // namespace sampan::rules
