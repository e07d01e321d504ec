#include "ops/rules.h"

namespace sampan::rules {

Spec searchsorted(const Tensor& sorted, const Tensor& values, bool& /*right*/) {
  require_same_dtype(sorted, values);
  const auto rows = [](Shape shape) {
    if (!shape.empty()) shape.back() = 1;
    return shape;
  };
  require(sorted.rank() == 1 || (sorted.rank() > 1 && compatible(rows(sorted.shape()), rows(values.shape()))),
          "a sorted sequence of shape {} must be a vector, or have a row for each row of the values, of shape {}",
          sorted.shape(), values.shape());
  return {values.shape(), DType::Int64};
}

}  // namespace sampan::rules
