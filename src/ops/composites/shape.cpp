#include "ops/operators.h"

namespace sampan {

Tensor stack(TensorSpan xs, int64_t axis) {
  require(!xs.empty(), "needs at least one tensor");
  Tensors layers;
  for (const Tensor& x : xs) {
    require(compatible(x.shape(), xs[0].shape()), "shapes {} and {} must be equal", xs[0].shape(), x.shape());
    layers.push_back(unsqueeze(x, {axis}));
  }
  return concat(layers, axis);
}

Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : assign(x); }

}  // namespace sampan
