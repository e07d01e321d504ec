#pragma once

#include <cstdint>

namespace sampan::cpu {

/// Adjacent rows of `width` numbers.
struct Rows {
  int64_t count;
  int64_t width;
};

/// `(x - centre) * scale + shift + other * gain`, with one of each for a column. Without `other` there is no `gain`.
template <class T>
struct Affine {
  const T* centre;
  const T* scale;
  const T* shift;
  const T* gain;
};

/// The loops of the norms, compiled for each SIMD target.
template <class T>
struct NormKernels {
  /// Stores, for each column, the sum of `a - a_centre` and that of its product with `b - b_centre`.
  void (*column_sums)(Rows rows, const T* a, const T* a_centre, const T* b, const T* b_centre, T* sums, T* products);
  void (*affine)(Rows rows, const T* x, const T* other, Affine<T> by, T* out);
  void (*layer_norm)(Rows rows, const T* x, const T* weight, const T* bias, T epsilon, bool centre, T* out);
  /// Adds to the gradients of the weight and the bias.
  void (*layer_norm_grad)(Rows rows, const T* grad, const T* x, const T* weight, T epsilon, bool centre, T* x_grad,
                          T* weight_grad, T* bias_grad);
};

template <class T>
const NormKernels<T>& norm_kernels();
template <>
const NormKernels<float>& norm_kernels();
template <>
const NormKernels<double>& norm_kernels();

}  // namespace sampan::cpu
