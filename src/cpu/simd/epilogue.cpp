#include "cpu/epilogue.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/epilogue.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

using Floats = Vec<float>;

/// A few rows at a time, so that a column's numbers are loaded once for them.
template <int64_t Rows, bool Normalises, bool Adds>
HWY_INLINE void finish_rows(const Epilogue& e, float* to, const float* from, int64_t col, int64_t cols) {
  const int64_t width = e.width;
  const float* const norm = Normalises ? e.norm.data() + col : nullptr;
  const float* const residual = Adds ? e.residual.data<float>() + (to - e.start) : nullptr;
  const Floats low(e.low);
  const Floats high(e.high);
  sweep<float>(0, cols, [&](auto v) HWY_ATTR {
    std::array<Floats, 3> by = {};
    for (int64_t i = 0; Normalises && i < 3; ++i) by[i] = v.load(norm + i * width);
    for (int64_t at = 0, row = 0; row < Rows; ++row, at += width) {
      Floats value = v.load(from + at);
      if (Normalises) value = multiply_add(value - by[0], by[1], by[2]);
      if (Adds) value = value + v.load(residual + at);
      // In this order, x86's own instructions let a NaN through, as Arm's always do.
      v.store(to + at, hn::Min(high.raw, hn::Max(low.raw, value.raw)));
    }
  });
}

template <bool Normalises, bool Adds>
HWY_FLATTEN void finish_as(const Epilogue& e, float* to, const float* from, int64_t rows, int64_t col, int64_t cols) {
  constexpr int64_t kRows = 3;
  int64_t at = 0;
  for (; rows >= kRows; rows -= kRows, at += kRows * e.width) {
    finish_rows<kRows, Normalises, Adds>(e, to + at, from + at, col, cols);
  }
  for (; rows > 0; --rows, at += e.width) finish_rows<1, Normalises, Adds>(e, to + at, from + at, col, cols);
}

void finish(const Epilogue& e, float* to, const float* from, int64_t rows, int64_t col, int64_t cols) {
  constexpr std::array kWays = {finish_as<false, false>, finish_as<false, true>, finish_as<true, false>,
                                finish_as<true, true>};
  const size_t way = (e.norm.empty() ? 0 : 2) + (e.residual ? 1 : 0);
  if (way != 0 || e.activation == nullptr) kWays[way](e, to, from, rows, col, cols);
  if (e.activation == nullptr) return;
  if (cols == e.width) cols *= std::exchange(rows, 1);
  for (constexpr int64_t kStep = 1; rows > 0; --rows, to += e.width) {
    const void* const input = to;
    e.activation(to, &input, &kStep, cols);
  }
}

decltype(Epilogue::kernel) find_epilogue() { return finish; }

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(find_epilogue);
decltype(Epilogue::kernel) epilogue_kernel() { return HWY_DYNAMIC_DISPATCH(find_epilogue)(); }

}  // namespace sampan::cpu
#endif
