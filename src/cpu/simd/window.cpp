#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "cpu/window_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/window.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

/// Calls `body(x, y, count)` on blocks of a run's pixels, with the count as a constant, so that they fit in registers.
template <int64_t Count, class T, class Body>
HWY_INLINE void in_blocks(const Run<T>& run, int64_t pixel, const Body& body) {
  for (; pixel + Count <= run.pixels; pixel += Count) {
    body(run.x + pixel * run.x_step, run.y + pixel * run.y_step, std::integral_constant<int64_t, Count>());
  }
  if constexpr (Count > 1) in_blocks<Count / 2>(run, pixel, body);
}

template <class T>
HWY_FLATTEN void depthwise(const Run<T>& given, const T* weights, const T* bias) {
  const Run<T> run = given;
  in_blocks<8>(run, 0, [&](const T* x, T* y, auto count) HWY_ATTR {
    sweep<T>(0, run.channels, [&](auto v) HWY_ATTR {
      Vec<T> totals[count()];
      for (Vec<T>& total : totals) total = bias != nullptr ? v.load(bias) : Vec<T>(0);
      for (const FilterTap& tap : run.taps) {
        const Vec<T> weight = v.load(weights + tap.weight);
        for (int64_t i = 0; i < count; ++i)
          totals[i] = multiply_add(v.load(x + tap.input + i * run.x_step), weight, totals[i]);
      }
      for (int64_t i = 0; i < count; ++i) v.store(y + i * run.y_step, totals[i]);
    });
  });
}

/// One block of pixels, whose first tap is at `first`. At an edge, each position is checked.
template <class T, int64_t Taps, int64_t Stride, bool IsEdge>
HWY_NOINLINE HWY_FLATTEN void slide_block(const SlidingRow<T>& given, const T* weights, const T* bias, int64_t first,
                                          T* y) {
  constexpr int64_t kReach = (kSlidePixels - 1) * Stride + Taps;
  const SlidingRow<T> row = given;
  const int64_t channels = row.channels;
  for (int64_t channel = 0; channel < channels; channel += Vec<T>::kLanes) {
    // The last vector may overlap the one before.
    const int64_t at = std::min(channel, channels - Vec<T>::kLanes);
    Vec<T> totals[kSlidePixels];
    for (Vec<T>& total : totals) total = bias != nullptr ? Vec<T>::load(bias + at) : Vec<T>(0);
    for (const FilterTap& line : row.lines) {
      Vec<T> taps[Taps];
      for (int64_t tap = 0; tap < Taps; ++tap) taps[tap] = Vec<T>::load(weights + line.weight + tap * channels + at);
      int64_t offset = line.input + first * channels + at;
#pragma GCC unroll 32
      for (int64_t position = 0; position < kReach; ++position, offset += channels) {
        if (IsEdge && static_cast<uint64_t>(first + position) >= static_cast<uint64_t>(row.length)) continue;
        const Vec<T> value = Vec<T>::load(row.x + offset);
#pragma GCC unroll 8
        for (int64_t pixel = 0; pixel < kSlidePixels; ++pixel) {
          const int64_t tap = position - pixel * Stride;
          if (tap >= 0 && tap < Taps) totals[pixel] = multiply_add(value, taps[tap], totals[pixel]);
        }
      }
    }
    for (int64_t pixel = 0; pixel < kSlidePixels; ++pixel) totals[pixel].store(y + pixel * channels + at);

    // No prefetcher follows this walk, so ask for the next block, in order: its results, and its rows that are new.
    constexpr int64_t kLine = 64 / sizeof(T);
    const int64_t ahead = kSlidePixels * (channels + channel);
    for (int64_t i = 0; i < kSlidePixels * Vec<T>::kLanes; i += kLine) __builtin_prefetch(y + ahead + i, 1);
    for (const FilterTap& line : row.lines.last(std::min<size_t>(Stride, row.lines.size()))) {
      const T* const next = row.x + line.input + (first + Taps - Stride) * channels + ahead * Stride;
      for (int64_t i = 0; i < Stride * kSlidePixels * Vec<T>::kLanes; i += kLine) __builtin_prefetch(next + i);
    }
  }
}

template <class T, int64_t Taps, int64_t Stride>
void slide(const SlidingRow<T>& row, const T* weights, const T* bias) {
  for (int64_t next = 0; next < row.pixels; next += kSlidePixels) {
    const int64_t pixel = std::min(next, row.pixels - kSlidePixels);
    const int64_t first = row.first + pixel * Stride;
    const bool is_edge = first < 0 || first + (kSlidePixels - 1) * Stride + Taps > row.length;
    const auto block = is_edge ? slide_block<T, Taps, Stride, true> : slide_block<T, Taps, Stride, false>;
    block(row, weights, bias, first, row.y + pixel * row.channels);
  }
}

template <class T>
HWY_FLATTEN void depthwise_grad(const Run<T>& given, T* weights) {
  const Run<T> run = given;
  in_blocks<8>(run, 0, [&](const T* x, const T* y, auto count) HWY_ATTR {
    sweep<T>(0, run.channels, [&](auto v) HWY_ATTR {
      Vec<T> grads[count()];
      for (int64_t i = 0; i < count; ++i) grads[i] = v.load(y + i * run.y_step);
      for (const FilterTap& tap : run.taps) {
        Vec<T> total = v.load(weights + tap.weight);
        for (int64_t i = 0; i < count; ++i)
          total = multiply_add(v.load(x + tap.input + i * run.x_step), grads[i], total);
        v.store(weights + tap.weight, total);
      }
    });
  });
}

template <class T>
HWY_FLATTEN void largest(Window window, const T* x, T* y) {
  const Vec<T> start(window.pixels.empty() ? std::numeric_limits<T>::lowest() : -kInfinity);
  sweep<T>(0, window.channels, [&](auto v) HWY_ATTR {
    Vec<T> top = start;
    for (const int64_t pixel : window.pixels) top = maximum(v.load(x + pixel), top);
    v.store(y, top);
  });
}

template <class T>
HWY_FLATTEN void largest_grad(Window window, const T* x, const T* y, const T* y_grad, T* x_grad) {
  sweep<T>(0, window.channels, [&](auto v) HWY_ATTR {
    const Vec<T> top = v.load(y);
    Vec<T> unclaimed = v.load(y_grad);
    for (const int64_t pixel : window.pixels) {
      const Vec<T> value = v.load(x + pixel);
      const auto passed = hn::AndNot(value == top, value == value);
      v.store(x_grad + pixel, v.load(x_grad + pixel) + select(passed, Vec<T>(0), unclaimed));
      unclaimed = select(passed, unclaimed, Vec<T>(0));
    }
  });
}

template <class T>
HWY_FLATTEN void total(Window window, T factor, const T* x, T* y) {
  sweep<T>(0, window.channels, [&](auto v) HWY_ATTR {
    // In blocks, so that a large window loses little to rounding.
    constexpr size_t kBlock = 1024;
    Vec<T> sum(0);
    for (size_t first = 0; first < window.pixels.size(); first += kBlock) {
      Vec<T> block(0);
      for (const int64_t pixel : window.pixels.subspan(first, std::min(kBlock, window.pixels.size() - first)))
        block = block + v.load(x + pixel);
      sum = sum + block;
    }
    v.store(y, sum * Vec<T>(factor));
  });
}

template <class T>
HWY_FLATTEN void total_grad(Window window, T factor, const T* y_grad, T* x_grad) {
  for (const int64_t pixel : window.pixels) {
    sweep<T>(0, window.channels, [&](auto v) HWY_ATTR {
      v.store(x_grad + pixel, multiply_add(v.load(y_grad), Vec<T>(factor), v.load(x_grad + pixel)));
    });
  }
}

/// Only for floats, to keep the library small.
template <class T>
constexpr decltype(WindowKernels<T>::slide) slides() {
  if constexpr (std::is_same_v<T, float>) {
    return {{{slide<T, 3, 1>, slide<T, 3, 2>}, {slide<T, 5, 1>, slide<T, 5, 2>}, {slide<T, 7, 1>, slide<T, 7, 2>}}};
  }
  return {};
}

template <class T>
constexpr WindowKernels<T> kKernels = {depthwise<T>,    slides<T>(), depthwise_grad<T>, largest<T>,
                                       largest_grad<T>, total<T>,    total_grad<T>};

const WindowKernels<float>* float_windows() { return &kKernels<float>; }
const WindowKernels<double>* double_windows() { return &kKernels<double>; }

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(float_windows);
HWY_EXPORT(double_windows);

template <>
const WindowKernels<float>& window_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_windows)();
}

template <>
const WindowKernels<double>& window_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_windows)();
}

}  // namespace sampan::cpu
#endif
