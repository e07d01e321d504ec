#pragma once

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

/// The pixels that one window of a pool covers, as offsets of their first channels.
struct Window {
  std::span<const int64_t> pixels;
  int64_t channels;
};

/// The loops over channels of depthwise convolution and pooling, compiled for each SIMD target.
template <class T>
struct WindowKernels {
  void (*depthwise)(const Run<T>& run, const T* weights, const T* bias);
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
