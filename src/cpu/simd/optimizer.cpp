// Parameter updates. Each reads and writes its tensors once.

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/optimizer.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

/// Sets each vector of `param` to `rule(vector, its weights, its prepared gradient)`. Rules must capture by value:
/// a store through a vector may alias anything, so captured references would be read again at every step.
template <class T, class Rule>
void update(const Tensor& param, const Tensor& gradient, double grad_scale, double l2, const Rule& rule) {
  // Threads take whole vectors, because a partial one may round differently.
  constexpr int64_t kLanes = Vec<T>::kLanes;
  parallel_for(ceil_div(param.numel(), kLanes), grain_for(kLanes), [&](int64_t begin, int64_t end) HWY_ATTR {
    sweep<T>(begin * kLanes, std::min(end * kLanes, param.numel()),
             [rule, weights = param.data<T>(), grads = gradient.data<T>(), scale = static_cast<T>(grad_scale),
              penalty = static_cast<T>(l2)](auto v) HWY_ATTR {
               const Vec<T> weight = v.load(weights);
               Vec<T> grad = v.load(grads) * Vec<T>(scale);
               if (penalty != 0) grad = grad + weight * Vec<T>(penalty);
               v.store(weights, rule(v, weight, grad));
             });
  });
}

void sgd(const Tensor& param, const Tensor& gradient, double rate, double grad_scale, double l2) {
  visit_dtype<kFloat - kHalf>(param.dtype(), [&]<class T>() HWY_ATTR {
    update<T>(param, gradient, grad_scale, l2,
              [rate = Vec<T>(rate)](auto /*v*/, Vec<T> weight, Vec<T> grad) HWY_ATTR { return weight - rate * grad; });
  });
}

void momentum(const Tensor& param, const Tensor& gradient, const Tensor& velocity, double rate, double mu,
              bool nesterov, double grad_scale, double l2) {
  visit_dtype<kFloat - kHalf>(param.dtype(), [&]<class T>() HWY_ATTR {
    update<T>(param, gradient, grad_scale, l2,
              [velocities = velocity.data<T>(), rate = Vec<T>(rate), mu = Vec<T>(mu), nesterov](auto v, Vec<T> weight,
                                                                                                Vec<T> grad) HWY_ATTR {
                const Vec<T> speed = v.load(velocities) * mu + grad;
                v.store(velocities, speed);
                return weight - rate * (nesterov ? grad + speed * mu : speed);
              });
  });
}

/// `rate` and `epsilon` already hold the bias correction, and `kept` the decay.
void adam(const Tensor& param, const Tensor& gradient, const Tensor& moment1, const Tensor& moment2,
          const Tensor& moment2_max, double rate, double beta1, double beta2, double epsilon, double kept,
          double grad_scale, double l2) {
  visit_dtype<kFloat - kHalf>(param.dtype(), [&]<class T>() HWY_ATTR {
    update<T>(
        param, gradient, grad_scale, l2,
        [means = moment1.data<T>(), squares = moment2.data<T>(), peaks = moment2_max ? moment2_max.data<T>() : nullptr,
         rate = Vec<T>(rate), beta1 = Vec<T>(beta1), beta2 = Vec<T>(beta2), epsilon = Vec<T>(epsilon),
         kept = Vec<T>(kept)](auto v, Vec<T> weight, Vec<T> grad) HWY_ATTR {
          const Vec<T> mean = beta1 * v.load(means) + (Vec<T>(1) - beta1) * grad;
          Vec<T> square = beta2 * v.load(squares) + (Vec<T>(1) - beta2) * grad * grad;
          v.store(means, mean);
          v.store(squares, square);
          if (peaks != nullptr) {
            square = maximum(square, v.load(peaks));
            v.store(peaks, square);
          }
          return weight * kept - rate * (mean / (sqrt(square) + epsilon));
        });
  });
}

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(sgd);
HWY_EXPORT(momentum);
HWY_EXPORT(adam);

void sgd_(const Tensor& param, const Tensor& gradient, double rate, double grad_scale, double l2) {
  HWY_DYNAMIC_DISPATCH(sgd)(param, gradient, rate, grad_scale, l2);
}

void momentum_(const Tensor& param, const Tensor& gradient, const Tensor& velocity, double rate, double momentum,
               bool nesterov, double grad_scale, double l2) {
  HWY_DYNAMIC_DISPATCH(momentum)(param, gradient, velocity, rate, momentum, nesterov, grad_scale, l2);
}

void adam_(const Tensor& param, const Tensor& gradient, const Tensor& moment1, const Tensor& moment2,
           const Tensor& moment2_max, const Tensor& beta1_pow, const Tensor& beta2_pow, double rate, double beta1,
           double beta2, double epsilon, double decay, double grad_scale, double l2) {
  const auto power1 = beta1_pow.item().as<double>();
  const auto power2 = beta2_pow.item().as<double>();
  const double correction = std::sqrt(1 - power2);
  HWY_DYNAMIC_DISPATCH(adam)(param, gradient, moment1, moment2, moment2_max, rate * correction / (1 - power1), beta1,
                             beta2, epsilon * correction, 1 - rate * decay, grad_scale, l2);
  // The moments decay by the betas as their dtype holds them, so the correction must too.
  const auto rounded = [&](double beta) {
    return param.dtype() == DType::Float32 ? double{static_cast<float>(beta)} : beta;
  };
  Scalar(power1 * rounded(beta1)).store(beta1_pow.dtype(), beta1_pow.data());
  Scalar(power2 * rounded(beta2)).store(beta2_pow.dtype(), beta2_pow.data());
}

}  // namespace sampan::cpu
#endif
