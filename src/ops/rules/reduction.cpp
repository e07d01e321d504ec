#include <algorithm>
#include <numeric>

#include "ops/rules.h"

namespace sampan::rules {

Spec reduction(const Tensor& x, Ints& axes, bool keepdim) {
  const Ints given = axes;
  for (int64_t& axis : axes) axis = normalize_axis(axis, x.rank());
  std::ranges::sort(axes);
  require(std::ranges::adjacent_find(axes) == axes.end(), "axes {} name an axis twice", given);
  if (axes.empty() || x.rank() == 0) {
    axes.resize(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
  }
  Spec result{{}, x.dtype()};
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool reduced = axes.contains(axis);
    if (!reduced || keepdim) result.shape.push_back(reduced ? 1 : x.dim(axis));
  }
  return result;
}

Spec extremum(const Tensor& x, Ints& axes, bool keepdim) {
  Spec result = reduction(x, axes, keepdim);
  for (const int64_t axis : axes) {
    require(x.dim(axis) != 0, "axis {} of shape {} has no element to choose", axis, x.shape());
  }
  return result;
}

Spec position_of_extremum(const Tensor& x, int64_t& axis, bool keepdim) {
  axis = normalize_axis(axis, x.rank());
  Ints axes = {axis};
  return {extremum(x, axes, keepdim).shape, DType::Int64};
}

Specs sort(const Tensor& x, int64_t& axis, bool& /*descending*/) {
  return {along_axis(x, axis), {x.shape(), DType::Int64}};
}

Specs topk(const Tensor& x, int64_t& k, int64_t& axis, bool& /*largest*/) {
  Shape shape = along_axis(x, axis).shape;
  const int64_t length = shape.empty() ? 1 : std::exchange(shape[axis], k);
  require(k >= (shape.empty() ? 1 : 0) && (k <= length || length == kUnknown),
          "cannot take k = {} elements from axis {} of shape {}", k, axis, x.shape());
  return {{shape, x.dtype()}, {shape, DType::Int64}};
}

}  // namespace sampan::rules
