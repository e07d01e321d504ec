#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace sampan::cpu {

/// Where one tap of a depthwise kernel finds its input, and its weights.
struct FilterTap {
  int64_t input;
  int64_t weight;
};

/// Neighbouring pixels of a depthwise convolution for which the same taps are inside the input.
template <class T>
struct Run {
  int64_t pixels;
  int64_t channels;
  std::span<const FilterTap> taps;
  const T* x;
  int64_t x_step;
  T* y;
  int64_t y_step;
};

/// The pixels that a sliding kernel holds in registers.
inline constexpr int64_t kSlidePixels = 8;

/// Part of a row of a depthwise convolution, of at least `kSlidePixels`, for a kernel that loads each input once for
/// all the windows that it is in. Its taps are adjacent along the row.
template <class T>
struct SlidingRow {
  int64_t pixels;
  int64_t channels;
  /// For each line of taps that is inside the input: where its row of the input starts, and its weights.
  std::span<const FilterTap> lines;
  const T* x;
  /// The length of a row of the input, and the position in it of the first pixel's first tap.
  int64_t length;
  int64_t first;
  T* y;
};

/// The pixels that one window of a pool covers, as offsets of their first channels.
struct Window {
  std::span<const int64_t> pixels;
  int64_t channels;
};

/// The loops over channels of depthwise convolution and pooling, compiled for each SIMD target.
template <class T>
struct WindowKernels {
  void (*depthwise)(const Run<T>& run, const T* weights, const T* bias);
  /// For 3, 5 and 7 taps, and for strides of 1 and 2.
  std::array<std::array<void (*)(const SlidingRow<T>& row, const T* weights, const T* bias), 2>, 3> slide;
  /// Takes `run.y` as a gradient, and adds to that of the weights.
  void (*depthwise_grad)(const Run<T>& run, T* weights);
  void (*largest)(Window window, const T* x, T* y);
  void (*largest_grad)(Window window, const T* x, const T* y, const T* y_grad, T* x_grad);
  void (*total)(Window window, T factor, const T* x, T* y);
  void (*total_grad)(Window window, T factor, const T* y_grad, T* x_grad);
};

template <class T>
const WindowKernels<T>& window_kernels();
template <>
const WindowKernels<float>& window_kernels();
template <>
const WindowKernels<double>& window_kernels();

}  // namespace sampan::cpu
