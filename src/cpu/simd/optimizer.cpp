// Parameter updates. Each reads and writes its tensors once.

#include "cpu/optimizer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/optimizer.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

/// Sets each vector of the parameter to `rule(vector, its weights, its prepared gradient)`. Rules must capture by
/// value: a store through a vector may alias anything, so captured references would be read again at every step.
template <class T, class Rule>
HWY_INLINE void descend(const Update& update, int64_t begin, int64_t end, const Rule& rule) {
  sweep<T>(begin, end,
           [rule, weights = update.param.data<T>(), grads = update.gradient.data<T>(),
            scale = static_cast<T>(update.grad_scale), penalty = static_cast<T>(update.l2),
            clipping = static_cast<T>(update.clipping)](auto v) HWY_ATTR {
             const Vec<T> weight = v.load(weights);
             const Vec<T> given = v.load(grads);
             if (clipping != 1) v.store(grads, given * Vec<T>(clipping));
             Vec<T> grad = given * Vec<T>(scale);
             if (penalty != 0) grad = grad + weight * Vec<T>(penalty);
             v.store(weights, rule(v, weight, grad));
           });
}

template <class T>
HWY_FLATTEN void sgd(const Update& update, int64_t begin, int64_t end) {
  descend<T>(update, begin, end, [rate = Vec<T>(update.rate)](auto /*v*/, Vec<T> weight, Vec<T> grad) HWY_ATTR {
    return weight - rate * grad;
  });
}

template <class T>
HWY_FLATTEN void momentum(const Update& update, int64_t begin, int64_t end) {
  descend<T>(update, begin, end,
             [velocities = update.state[0].data<T>(), rate = Vec<T>(update.rate), mu = Vec<T>(update.options[0]),
              nesterov = update.options[1] != 0](auto v, Vec<T> weight, Vec<T> grad) HWY_ATTR {
               const Vec<T> speed = v.load(velocities) * mu + grad;
               v.store(velocities, speed);
               return weight - rate * (nesterov ? grad + speed * mu : speed);
             });
}

template <class T>
HWY_FLATTEN void adam(const Update& update, int64_t begin, int64_t end) {
  const std::array<Tensor, 5>& state = update.state;
  const std::array<double, 4>& options = update.options;
  descend<T>(update, begin, end,
             [means = state[0].data<T>(), squares = state[1].data<T>(), peaks = state[2] ? state[2].data<T>() : nullptr,
              rate = Vec<T>(update.rate), beta1 = Vec<T>(options[0]), beta2 = Vec<T>(options[1]),
              epsilon = Vec<T>(options[2]), kept = Vec<T>(options[3])](auto v, Vec<T> weight, Vec<T> grad) HWY_ATTR {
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
}

template <class T>
constexpr std::array<UpdateKernel, 3> kRules = {sgd<T>, momentum<T>, adam<T>};

void update_range(const Update& update, int64_t begin, int64_t end) {
  const auto& rules = update.param.dtype() == DType::Float32 ? kRules<float> : kRules<double>;
  rules[static_cast<size_t>(update.rule)](update, begin, end);
}

UpdateKernel find_update_kernel() { return update_range; }

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(find_update_kernel);
UpdateKernel update_kernel() { return HWY_DYNAMIC_DISPATCH(find_update_kernel)(); }

}  // namespace sampan::cpu
#endif
