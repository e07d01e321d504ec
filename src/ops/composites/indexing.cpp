#include "ops/operators.h"

namespace sampan {
namespace {

/// One index for each axis of `x`: `index` along `axis`, and the element's own position along the others.
Tensors coordinates(const Tensor& x, const Tensor& index, int64_t axis) {
  require(index.rank() == x.rank(), "the index, of shape {}, needs as many dimensions as shape {}", index.shape(),
          x.shape());
  const int64_t along = normalize_axis(axis, x.rank());
  Tensors result;
  for (int64_t other = 0; other < x.rank(); ++other) {
    Shape shape(x.rank(), 1);
    // For an unknown length only the result's shape is wanted, and 1 broadcasts to it.
    shape[other] = index.dim(other) == kUnknown ? 1 : index.dim(other);
    result.push_back(other == along ? index : reshape(arange(0, shape[other], 1, DType::Int64), shape));
  }
  return result;
}

}  // namespace

Tensor take_along_axis(const Tensor& x, const Tensor& index, int64_t axis) {
  if (x.rank() == 0 && index.rank() == 0) return reshape(take_along_axis(flatten(x), flatten(index), axis), {});
  return index_get(x, coordinates(x, index, axis));
}

Tensor put_along_axis(const Tensor& x, const Tensor& value, const Tensor& index, int64_t axis,
                      const std::string& mode) {
  if (x.rank() == 0 && index.rank() == 0) {
    return reshape(put_along_axis(flatten(x), value, flatten(index), axis, mode), {});
  }
  const auto put = mode == "assign" || mode == "add" ? index_put : index_reduce;
  return put(x, value, coordinates(x, index, axis), 0, mode);
}

}  // namespace sampan
