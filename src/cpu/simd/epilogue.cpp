#include "cpu/epilogue.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/epilogue.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

using Floats = Vec<float>;

/// What comes after the norm and the addition. An activation is followed by the scaling.
enum class Ending : uint8_t { Nothing, Clamp, Hardswish };

/// In this order, x86's own instructions let a NaN through, as Arm's always do.
HWY_INLINE Floats clamp(Floats value, Floats low, Floats high) {
  return hn::Min(high.raw, hn::Max(low.raw, value.raw));
}

/// A few rows at a time, so that a column's numbers are loaded once for them.
template <int64_t Rows, bool Normalises, bool Adds, Ending How>
HWY_INLINE void finish_rows(const Epilogue& e, float* to, const float* from, int64_t col, int64_t cols) {
  const int64_t width = e.width;
  const float* const norm = Normalises ? e.norm.data() + col : nullptr;
  const float* const residual = Adds ? e.residual.data<float>() + (to - e.start) : nullptr;
  const Floats low(e.low);
  const Floats high(e.high);
  const Floats factor(e.factor);
  const Floats shift(e.shift);
  sweep<float>(0, cols, [&](auto v) HWY_ATTR {
    std::array<Floats, 3> by = {};
    for (int64_t i = 0; Normalises && i < 3; ++i) by[i] = v.load(norm + i * width);
    for (int64_t at = 0, row = 0; row < Rows; ++row, at += width) {
      Floats value = v.load(from + at);
      if (Normalises) value = multiply_add(value - by[0], by[1], by[2]);
      if (Adds) value = value + v.load(residual + at);
      if (How == Ending::Clamp) value = clamp(value, low, high);
      if (How == Ending::Hardswish) value = value * (clamp(value + Floats(3), Floats(0), Floats(6)) * Floats(1.0 / 6));
      v.store(to + at, How == Ending::Nothing ? value : multiply_add(value, factor, shift));
    }
  });
}

template <bool Normalises, bool Adds, Ending How>
HWY_FLATTEN void finish_as(const Epilogue& e, float* to, const float* from, int64_t rows, int64_t col, int64_t cols) {
  constexpr int64_t kRows = 3;
  if (!Normalises && cols == e.width) cols *= std::exchange(rows, 1);
  int64_t at = 0;
  for (; rows >= kRows; rows -= kRows, at += kRows * e.width) {
    finish_rows<kRows, Normalises, Adds, How>(e, to + at, from + at, col, cols);
  }
  for (; rows > 0; --rows, at += e.width) finish_rows<1, Normalises, Adds, How>(e, to + at, from + at, col, cols);
}

template <Ending How>
constexpr std::array kWays = {finish_as<false, false, How>, finish_as<false, true, How>, finish_as<true, false, How>,
                              finish_as<true, true, How>};

void finish(const Epilogue& e, float* to, const float* from, int64_t rows, int64_t col, int64_t cols) {
  const size_t way = (e.norm.empty() ? 0 : 2) + (e.residual ? 1 : 0);
  if (e.is_hardswish) return kWays<Ending::Hardswish>[way](e, to, from, rows, col, cols);
  if (e.activation == nullptr) return kWays<Ending::Clamp>[way](e, to, from, rows, col, cols);
  if (way != 0) kWays<Ending::Nothing>[way](e, to, from, rows, col, cols);
  if (cols == e.width) cols *= std::exchange(rows, 1);
  constexpr int64_t kStep = 1;
  for (int64_t row = 0; row < rows; ++row) {
    const void* const input = to + row * e.width;
    e.activation(to + row * e.width, &input, &kStep, cols);
  }
  if (e.factor != 1 || e.shift != 0 || !std::signbit(e.shift)) kWays<Ending::Clamp>[0](e, to, to, rows, col, cols);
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
