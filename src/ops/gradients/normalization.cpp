#include "ops/gradients.h"

namespace sampan {
namespace {

struct Standardised {
  Tensor value;
  Tensor inverse_deviation;
};

Standardised standardise(const Tensor& x, const Ints& axes, double epsilon, bool centre) {
  const Tensor centred = centre ? x - mean(x, axes, true) : x;
  const Tensor inverse = rsqrt(mean(square(centred), axes, true) + epsilon);
  return {centred * inverse, inverse};
}

Tensor standardise_grad(const Tensor& grad, const Standardised& y, const Ints& axes, bool centre) {
  const Tensor centred = centre ? grad - mean(grad, axes, true) : grad;
  return (centred - y.value * mean(grad * y.value, axes, true)) * y.inverse_deviation;
}

Tensor by_channel(const Tensor& vector, int64_t rank) {
  Shape shape(rank - 1, 1);
  shape[0] = vector.dim(0);
  return reshape(vector, shape);
}

Tensor weighted(const Tensor& grad, const Tensor& weight) {
  return weight ? grad * by_channel(weight, grad.rank()) : grad;
}

}  // namespace

Tensors unfused_batch_norm_grad(const Tensor& grad, const Tensor& x, const Tensor& mean, const Tensor& variance,
                                const Tensor& weight, double epsilon, bool own_moments) {
  if (!own_moments) {
    const Tensor inverse = by_channel(rsqrt(variance + epsilon), x.rank());
    const Tensor y = (x - by_channel(mean, x.rank())) * inverse;
    return {weighted(grad, weight) * inverse, sum_by_channel(grad * y), sum_by_channel(grad)};
  }
  Ints axes = {0};
  for (int64_t axis = 2; axis < x.rank(); ++axis) axes.push_back(axis);
  const Standardised y = standardise(x, axes, epsilon, true);
  return {standardise_grad(weighted(grad, weight), y, axes, true), sum(grad * y.value, axes), sum(grad, axes)};
}

Tensors unfused_group_norm_grad(const Tensor& grad, const Tensor& x, const Tensor& weight, int64_t groups,
                                double epsilon) {
  const Shape grouped = {x.dim(0), groups, x.dim(1) / groups * product(space_of(x.shape()))};
  const Standardised y = standardise(reshape(x, grouped), {2}, epsilon, true);
  return {reshape(standardise_grad(reshape(weighted(grad, weight), grouped), y, {2}, true), x.shape()),
          sum_by_channel(grad * reshape(y.value, x.shape())), sum_by_channel(grad)};
}

Tensors unfused_layer_norm_grad(const Tensor& grad, const Tensor& x, const Tensor& weight, double epsilon,
                                bool centre) {
  const Standardised y = standardise(x, {-1}, epsilon, centre);
  const Spec row{{x.dim(-1)}, x.dtype()};
  return {standardise_grad(weight ? grad * weight : grad, y, {-1}, centre), reduce_to(grad * y.value, row),
          assign(reduce_to(grad, row))};
}

}  // namespace sampan
