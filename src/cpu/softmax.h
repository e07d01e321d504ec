#pragma once

#include <cstdint>

namespace sampan::cpu {

/// The softmax family on one row of `n` adjacent numbers, compiled for each SIMD target.
template <class T>
struct SoftmaxKernels {
  /// Stores `factor * softmax(x)`, where no number counts for less than `least` times the largest.
  void (*softmax)(T* out, const T* x, int64_t n, T factor, T least);
  void (*log_softmax)(T* out, const T* x, int64_t n);
  /// Element `label` of `-log_softmax(x)`.
  T (*cross_entropy)(const T* x, int64_t n, int64_t label);
  void (*softmax_grad)(T* out, const T* grad, const T* y, int64_t n);
  void (*log_softmax_grad)(T* out, const T* grad, const T* y, int64_t n);
};

template <class T>
const SoftmaxKernels<T>& softmax_kernels();
template <>
const SoftmaxKernels<float>& softmax_kernels();
template <>
const SoftmaxKernels<double>& softmax_kernels();

}  // namespace sampan::cpu
