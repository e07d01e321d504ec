#include "cpu/softmax.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cpu/fold.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/softmax.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE T log_of_total(const T* x, int64_t n, T top) {
  return std::log(total_of<T>(n, [&](auto v) HWY_ATTR { return exp(v.load(x, -kInfinity) - Vec<T>(top)); }));
}

template <class T>
HWY_FLATTEN void softmax(T* out, const T* x, int64_t n, T factor) {
  const Vec<T> top(fold_row<Fold::Max>(x, n));
  const Vec<T> scale(factor / total_of<T>(n, [&](auto v) HWY_ATTR {
                       const Vec<T> weight = exp(v.load(x, -kInfinity) - top);
                       v.store(out, weight);
                       return weight;
                     }));
  sweep<T>(0, n, [&](auto v) HWY_ATTR { v.store(out, v.load(out) * scale); });
}

template <class T>
HWY_FLATTEN void log_softmax(T* out, const T* x, int64_t n) {
  const T top = fold_row<Fold::Max>(x, n);
  const Vec<T> shift(log_of_total(x, n, top));
  sweep<T>(0, n, [&](auto v) HWY_ATTR { v.store(out, v.load(x) - Vec<T>(top) - shift); });
}

template <class T>
HWY_FLATTEN T cross_entropy(const T* x, int64_t n, int64_t label) {
  const T top = fold_row<Fold::Max>(x, n);
  return log_of_total(x, n, top) - (x[label] - top);
}

template <class T>
HWY_FLATTEN void softmax_grad(T* out, const T* grad, const T* y, int64_t n) {
  const Vec<T> expected(total_of<T>(n, [&](auto v) HWY_ATTR { return v.load(grad) * v.load(y); }));
  sweep<T>(0, n, [&](auto v) HWY_ATTR { v.store(out, v.load(y) * (v.load(grad) - expected)); });
}

template <class T>
HWY_FLATTEN void log_softmax_grad(T* out, const T* grad, const T* y, int64_t n) {
  const Vec<T> total(total_of<T>(n, [&](auto v) HWY_ATTR { return v.load(grad); }));
  sweep<T>(0, n, [&](auto v) HWY_ATTR { v.store(out, v.load(grad) - exp(v.load(y)) * total); });
}

template <class T>
constexpr SoftmaxKernels<T> kKernels = {softmax<T>, log_softmax<T>, cross_entropy<T>, softmax_grad<T>,
                                        log_softmax_grad<T>};

const SoftmaxKernels<float>* float_softmax() { return &kKernels<float>; }
const SoftmaxKernels<double>* double_softmax() { return &kKernels<double>; }

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(float_softmax);
HWY_EXPORT(double_softmax);

template <>
const SoftmaxKernels<float>& softmax_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_softmax)();
}

template <>
const SoftmaxKernels<double>& softmax_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_softmax)();
}

}  // namespace sampan::cpu
#endif
