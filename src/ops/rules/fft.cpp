#include "ops/rules.h"

namespace sampan::rules {

Spec fft(const Tensor& x, int64_t& axis, int64_t& n, int64_t& count, bool& /*inverse*/, double& /*factor*/) {
  constexpr int64_t kMaxPoints = int64_t{1} << 31;
  require(x.rank() > 0, "needs at least one axis, but got shape {}", x.shape());
  require(n > 0 && n <= kMaxPoints, "the number of points must be in [1, {}], but is {}", kMaxPoints, n);
  require(count >= 0, "the result's length must not be negative, but is {}", count);
  axis = normalize_axis(axis, x.rank());
  Spec result{x.shape(), complex_dtype(x.dtype())};
  result.shape[axis] = count;
  return result;
}

}  // namespace sampan::rules
