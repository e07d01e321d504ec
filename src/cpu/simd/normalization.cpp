#include "cpu/normalization.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/fold.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/normalization.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

/// How far ahead of their loops the inputs are fetched, at least. One that waited for its gradient is in no cache.
constexpr int64_t kAhead = 512;

/// With `Squares`, `b` and its centre are those of `a`.
template <bool Squares, class T>
HWY_INLINE void add_columns(Rows rows, const T* a, const T* a_centre, const T* b, const T* b_centre, T* sums,
                            T* products) {
  constexpr int64_t kStrip = 4;
  const int64_t ahead = std::max(kStrip * rows.width, kAhead);
  const auto add_strip = [&](auto count) HWY_ATTR {
    sweep<T>(0, rows.width, [=](auto v) HWY_ATTR {
      // In the order of memory, which the processor could not guess from that of the loads.
      for (int64_t i = 0; i < kStrip * Vec<T>::kLanes; i += 64 / sizeof(T)) {
        __builtin_prefetch(a + ahead + kStrip * v.at + i);
        if (!Squares) __builtin_prefetch(b + ahead + kStrip * v.at + i);
      }
      const Vec<T> a_middle = v.load(a_centre);
      const Vec<T> b_middle = v.load(b_centre);
      Vec<T> sum(0);
      Vec<T> product(0);
      for (int64_t row = 0; row < count; ++row) {
        const Vec<T> term = v.load(a + row * rows.width) - a_middle;
        sum = sum + term;
        product = multiply_add(term, Squares ? term : v.load(b + row * rows.width) - b_middle, product);
      }
      v.store(sums, v.load(sums) + sum);
      v.store(products, v.load(products) + product);
    });
    a += count * rows.width;
    b += count * rows.width;
  };
  for (int64_t strip = 0; strip < rows.count / kStrip; ++strip) add_strip(std::integral_constant<int64_t, kStrip>());
  if (rows.count % kStrip > 0) add_strip(rows.count % kStrip);
}

template <class T>
HWY_FLATTEN void column_sums(Rows rows, const T* a, const T* a_centre, const T* b, const T* b_centre, T* sums,
                             T* products) {
  std::fill_n(sums, rows.width, T(0));
  std::fill_n(products, rows.width, T(0));
  if (a == b && a_centre == b_centre) return add_columns<true>(rows, a, a_centre, b, b_centre, sums, products);
  add_columns<false>(rows, a, a_centre, b, b_centre, sums, products);
}

template <class T>
HWY_FLATTEN void affine(Rows rows, const T* x, const T* other, Affine<T> by, T* out) {
  for (int64_t at = 0; at < rows.count * rows.width; at += rows.width) {
    sweep<T>(0, rows.width, [&](auto v) HWY_ATTR {
      const Vec<T> result = multiply_add(v.load(x + at) - v.load(by.centre), v.load(by.scale), v.load(by.shift));
      v.store(out + at, other != nullptr ? multiply_add(v.load(other + at), v.load(by.gain), result) : result);
    });
  }
}

template <class T>
struct RowMoments {
  HWY_INLINE RowMoments(const T* x, int64_t n, T epsilon, bool centre) {
    mean = centre ? total_of<T>(n, [&](auto v) HWY_ATTR { return v.load(x); }) / n : 0;
    const T squares = total_of<T>(n, [&](auto v) HWY_ATTR {
      const Vec<T> deviation = v.load(x, mean) - Vec<T>(mean);
      return deviation * deviation;
    });
    inverse_deviation = 1 / std::sqrt(squares / n + epsilon);
  }

  template <class Vector>
  HWY_INLINE Vec<T> standardised(Vector v, const T* x) const {
    return (v.load(x, mean) - Vec<T>(mean)) * Vec<T>(inverse_deviation);
  }

  T mean;
  T inverse_deviation;
};

template <class T>
HWY_FLATTEN void layer_norm(Rows rows, const T* x, const T* weight, const T* bias, T epsilon, bool centre, T* out) {
  const int64_t n = rows.width;
  for (int64_t row = 0; row < rows.count; ++row, x += n, out += n) {
    const RowMoments<T> moments(x, n, epsilon, centre);
    sweep<T>(0, n, [&](auto v) HWY_ATTR {
      v.store(out, multiply_add(moments.standardised(v, x), v.load(weight), v.load(bias)));
    });
  }
}

template <class T>
HWY_FLATTEN void layer_norm_grad(Rows rows, const T* grad, const T* x, const T* weight, T epsilon, bool centre,
                                 T* x_grad, T* weight_grad, T* bias_grad) {
  const int64_t n = rows.width;
  for (int64_t row = 0; row < rows.count; ++row, grad += n, x += n, x_grad += n) {
    const RowMoments<T> moments(x, n, epsilon, centre);
    const Vec<T> shift(centre ? total_of<T>(n, [&](auto v) HWY_ATTR { return v.load(grad) * v.load(weight); }) / n : 0);
    const Vec<T> slope(
        total_of<T>(n, [&](auto v) HWY_ATTR { return v.load(grad) * v.load(weight) * moments.standardised(v, x); }) /
        n);
    sweep<T>(0, n, [&](auto v) HWY_ATTR {
      const Vec<T> g = v.load(grad);
      const Vec<T> y = moments.standardised(v, x);
      v.store(x_grad, (g * v.load(weight) - shift - y * slope) * Vec<T>(moments.inverse_deviation));
      v.store(weight_grad, multiply_add(g, y, v.load(weight_grad)));
      v.store(bias_grad, g + v.load(bias_grad));
    });
  }
}

template <class T>
constexpr NormKernels<T> kKernels = {column_sums<T>, affine<T>, layer_norm<T>, layer_norm_grad<T>};

const NormKernels<float>* float_norms() { return &kKernels<float>; }
const NormKernels<double>* double_norms() { return &kKernels<double>; }

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(float_norms);
HWY_EXPORT(double_norms);

template <>
const NormKernels<float>& norm_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_norms)();
}

template <>
const NormKernels<double>& norm_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_norms)();
}

}  // namespace sampan::cpu
#endif
