#include "cpu/softmax.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "cpu/fold.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/softmax.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

/// Replaces numbers that are at most 0, or NaN, with their exponentials. With no overflow to mind, that takes half the
/// instructions of `exp`, for the same accuracy. Each stage runs over all the vectors, which hides its latency.
template <size_t N>
HWY_INLINE void exponentiate(std::array<Floats, N>& xs) {
  // The power of two is built 64 too high, so that results can be subnormal. At the floor its bits are all 0.
  constexpr double kLift = 0x1p-64;
  const Floats floor(-191 * std::numbers::ln2);
  const Floats shift(0x1.8p23 + 191);
  const hn::RebindToSigned<Floats::Tag> ints;
  std::array<Floats, N> powers;
  std::array<Floats, N> totals;
  const auto each = [](const auto& stage) HWY_ATTR {
#pragma GCC unroll 4
    for (size_t i = 0; i < N; ++i) stage(i);
  };
  each([&](size_t i) HWY_ATTR { xs[i] = select(xs[i] < floor, floor, xs[i]); });
  each([&](size_t i) HWY_ATTR { powers[i] = multiply_add(xs[i], Floats(std::numbers::log2e), shift); });
  for (const double part_of_ln2 : {0.693145751953125, 1.42860682e-6}) {
    each([&](size_t i) HWY_ATTR { xs[i] = multiply_add(powers[i] - shift, Floats(-part_of_ln2), xs[i]); });
  }
  // A minimax fit, with a relative error below 4e-9.
  totals.fill(Floats(0.00138145839 * kLift));
#pragma GCC unroll 6
  for (const double coefficient : {0.00836872404, 0.0416683887, 0.166665206, 0.499999934, 1.0, 1.0}) {
    each([&](size_t i) HWY_ATTR { totals[i] = multiply_add(totals[i], xs[i], Floats(coefficient * kLift)); });
  }
  each([&](size_t i) HWY_ATTR {
    xs[i] = totals[i] * Floats(hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(ints, powers[i].raw))));
  });
}

template <size_t N>
HWY_INLINE void exponentiate(std::array<Vec<double>, N>& xs) {
  for (Vec<double>& x : xs) x = exp(x);
}

/// The largest number in a row. With a NaN there it may be any, as the total is then NaN whatever is subtracted.
template <class T>
HWY_INLINE T top_of(const T* x, int64_t n) {
  constexpr int64_t kLanes = Vec<T>::kLanes;
  const auto larger = [](Vec<T> a, Vec<T> b) HWY_ATTR { return Vec<T>(hn::Max(a.raw, b.raw)); };
  const auto pair = [&](int64_t at) HWY_ATTR { return larger(Vec<T>::load(x + at), Vec<T>::load(x + at + kLanes)); };
  Vec<T> top(-kInfinity);
  int64_t at = 0;
  for (; at + 4 * kLanes <= n; at += 4 * kLanes) top = larger(top, larger(pair(at), pair(at + 2 * kLanes)));
  sweep<T>(at, n, [&](auto v) HWY_ATTR { top = larger(top, v.load(x, -kInfinity)); });
  return hn::GetLane(hn::MaxOfLanes(typename Vec<T>::Tag(), top.raw));
}

/// Adds up the weights of a row, as `total_of` would, and shows each vector of them to `keep`.
template <class T, class Keep>
HWY_INLINE T total_weight(const T* x, int64_t n, T top, const Keep& keep) {
  constexpr int64_t kLanes = Vec<T>::kLanes;
  constexpr int64_t kBlock = 1024;
  double total = 0;
  for (int64_t at = 0; at < n;) {
    const int64_t end = std::min(at + kBlock, n);
    Vec<T> block(0);
    const auto add = [&](auto... v) HWY_ATTR {
      // Memory would be idle meanwhile, so it fetches the next row.
      (__builtin_prefetch(x + n + v.at, 0, 2), ...);
      std::array<Vec<T>, sizeof...(v)> weights = {(v.load(x, -kInfinity) - Vec<T>(top))...};
      exponentiate(weights);
      size_t i = 0;
      ((keep(v, weights[i]), block = block + weights[i++]), ...);
    };
    for (; at + 4 * kLanes <= end; at += 4 * kLanes) {
      using Whole = WholeVector<T>;
      add(Whole{at}, Whole{at + kLanes}, Whole{at + 2 * kLanes}, Whole{at + 3 * kLanes});
    }
    sweep<T>(std::exchange(at, end), end, add);
    total += fold_lanes<Fold::Sum>(block);
  }
  return static_cast<T>(total);
}

template <class T>
HWY_INLINE T log_of_total(const T* x, int64_t n, T top) {
  return std::log(total_weight(x, n, top, [](auto /*v*/, Vec<T> /*weight*/) HWY_ATTR {}));
}

template <class T>
HWY_FLATTEN void softmax(T* out, const T* x, int64_t n, T factor, T least) {
  const T total = total_weight(x, n, top_of(x, n), [=](auto v, Vec<T> weight) HWY_ATTR { v.store(out, weight); });
  sweep<T>(0, n, [out, scale = Vec<T>(factor / total), floor = Vec<T>(least)](auto v) HWY_ATTR {
    const Vec<T> weight = v.load(out);
    v.store(out, select(weight < floor, floor, weight) * scale);
  });
}

template <class T>
HWY_FLATTEN void log_softmax(T* out, const T* x, int64_t n) {
  const T top = top_of(x, n);
  const Vec<T> shift(log_of_total(x, n, top));
  sweep<T>(0, n, [&](auto v) HWY_ATTR { v.store(out, v.load(x) - Vec<T>(top) - shift); });
}

template <class T>
HWY_FLATTEN T cross_entropy(const T* x, int64_t n, int64_t label) {
  const T top = top_of(x, n);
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
