#include "ops/rules.h"

namespace sampan::rules {
namespace {

/// One number for each position along `axis`, which each of the `given` tensors must be.
Spec along(const Tensor& x, int64_t axis, std::initializer_list<Tensor> given) {
  require(x.rank() > std::max<int64_t>(axis, 0), "shape {} has no axis {} to normalise", x.shape(), axis);
  Spec vector{{x.dim(axis)}, x.dtype()};
  for (const Tensor& tensor : given) {
    if (!tensor) continue;
    require_same_dtype(x, tensor);
    require(compatible(tensor.shape(), vector.shape), "an input of shape {} needs parameters of shape {}, not {}",
            x.shape(), vector.shape, tensor.shape());
  }
  return vector;
}

Specs gradients(const Tensor& upstream, const Tensor& x, const Spec& vector) {
  require_spec(upstream, x.spec());
  return {x.spec(), vector, vector};
}

Spec grouped(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups) {
  Spec vector = along(x, 1, {weight, bias});
  require(groups > 0 && (x.dim(1) == kUnknown || x.dim(1) % groups == 0), "{} channels do not form {} equal groups",
          x.dim(1), groups);
  return vector;
}

}  // namespace

Specs batch_moments(const Tensor& x) { return Specs(2, along(x, 1, {})); }

Spec batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& weight, const Tensor& bias,
                double& /*epsilon*/, bool& /*own_moments*/) {
  along(x, 1, {mean, variance, weight, bias});
  return x.spec();
}

Specs batch_norm_grad(const Tensor& upstream, const Tensor& x, const Tensor& mean, const Tensor& variance,
                      const Tensor& weight, double& /*epsilon*/, bool& /*own_moments*/) {
  return gradients(upstream, x, along(x, 1, {mean, variance, weight}));
}

Spec group_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t& groups, double& /*epsilon*/) {
  grouped(x, weight, bias, groups);
  return x.spec();
}

Specs group_norm_grad(const Tensor& upstream, const Tensor& x, const Tensor& weight, int64_t& groups,
                      double& /*epsilon*/) {
  return gradients(upstream, x, grouped(x, weight, {}, groups));
}

Spec layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double& /*epsilon*/, bool& /*centre*/) {
  along(x, -1, {weight, bias});
  return x.spec();
}

Specs layer_norm_grad(const Tensor& upstream, const Tensor& x, const Tensor& weight, double& /*epsilon*/,
                      bool& /*centre*/) {
  return gradients(upstream, x, along(x, -1, {weight}));
}

}  // namespace sampan::rules
