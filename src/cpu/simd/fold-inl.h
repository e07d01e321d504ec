// Folding a row of adjacent numbers, for reductions and for the kernels that contain one.

#if defined(SAMPAN_CPU_SIMD_FOLD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SAMPAN_CPU_SIMD_FOLD_INL_H
#undef SAMPAN_CPU_SIMD_FOLD_INL_H
#else
#define SAMPAN_CPU_SIMD_FOLD_INL_H
#endif

#include <algorithm>

#include "cpu/fold.h"
#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {

template <Fold F, class T>
HWY_INLINE Vec<T> term(Vec<T> x) {
  return F == Fold::SumOfSquares ? x * x : x;
}

template <Fold F, class T>
HWY_INLINE Vec<T> combine(Vec<T> x, Vec<T> y) {
  if constexpr (F == Fold::Max) return maximum(x, y);
  if constexpr (F == Fold::Min) return minimum(x, y);
  return F == Fold::Product ? x * y : x + y;
}

template <Fold F, class T>
HWY_INLINE T fold_lanes(Vec<T> x) {
  const typename Vec<T>::Tag tag;
  if constexpr (F == Fold::Product) {
    T total = 1;
    for (const T lane : x.lanes()) total *= lane;
    return total;
  } else if constexpr (F == Fold::Max || F == Fold::Min) {
    if (!hn::AllTrue(tag, x == x)) return kNaN;
    return hn::GetLane(F == Fold::Max ? hn::MaxOfLanes(tag, x.raw) : hn::MinOfLanes(tag, x.raw));
  } else {
    return hn::GetLane(hn::SumOfLanes(tag, x.raw));
  }
}

template <Fold F, class T>
HWY_INLINE T fold_row(const T* row, int64_t length) {
  constexpr T kIdentity = F == Fold::Max ? -kInfinity : (F == Fold::Min ? kInfinity : F == Fold::Product);
  constexpr int64_t kLanes = Vec<T>::kLanes;
  // Four totals hide the latency of each step.
  std::array<Vec<T>, 4> totals;
  for (Vec<T>& total : totals) total = Vec<T>(kIdentity);
  int64_t at = 0;
  for (; at + 4 * kLanes <= length; at += 4 * kLanes) {
    for (int64_t i = 0; i < 4; ++i) totals[i] = combine<F>(totals[i], term<F>(Vec<T>::load(row + at + i * kLanes)));
  }
  Vec<T> total = combine<F>(combine<F>(totals[0], totals[1]), combine<F>(totals[2], totals[3]));
  sweep<T>(at, length, [&](auto v) HWY_ATTR { total = combine<F>(total, term<F>(v.load(row, kIdentity))); });
  return fold_lanes<F>(total);
}

/// Adds up `term(vector)` over a row, in blocks whose totals are added in double.
template <class T, class Term>
HWY_INLINE T total_of(int64_t n, const Term& term) {
  constexpr int64_t kBlock = 1024;
  double total = 0;
  for (int64_t begin = 0; begin < n; begin += kBlock) {
    Vec<T> block(0);
    sweep<T>(begin, std::min(begin + kBlock, n), [&](auto v) HWY_ATTR { block = block + term(v); });
    total += fold_lanes<Fold::Sum>(block);
  }
  return static_cast<T>(total);
}

}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
