#pragma once

#include <Eigen/Core>

#include "core/parallel.h"
#include "core/tensor.h"

/// What the kernels on Eigen share. They work in double precision whatever the dtype, which halves their build time.
/// They leave out cpu/kernels.h, so that declaring another op does not compile them again.
namespace sampan::cpu {

using Complex = std::complex<double>;

/// The matrix of `x` at a row-major position in the leading axes of `whole`, to which its own broadcast.
template <class T>
Eigen::MatrixX<T> load(const Tensor& x, const Shape& whole, int64_t index);

/// Stores `matrix`, row by row, as the part of `out` at that position.
template <class T>
void store(const Tensor& out, int64_t index, const Eigen::MatrixX<T>& matrix);

/// The factor of size 1 that makes the largest element of a column real and positive.
template <class T>
T upright_factor(const Eigen::MatrixX<T>& vectors, Eigen::Index column);

/// The Hermitian part of `matrix`.
template <class T>
Eigen::MatrixX<T> hermitian(const Eigen::MatrixX<T>& matrix) {
  return matrix * 0.5 + matrix.adjoint() * 0.5;
}

/// Calls `body(matrix, index)` with a copy of the matrix of `x` at each position in the leading axes of `whole`.
template <class Body>
void for_each_matrix(const Tensor& x, const Shape& whole, const Body& body) {
  if (product(whole) == 0) return;
  const int64_t count = AxisSplit(whole, std::ssize(whole) - 2).outer;
  const int64_t work = x.dim(-2) * x.dim(-1) * std::max(x.dim(-1), whole.back());
  parallel_for(count, grain_for(work), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      if (kComplex.has(x.dtype())) {
        body(load<Complex>(x, whole, index), index);
      } else {
        body(load<double>(x, whole, index), index);
      }
    }
  });
}

template <class Body>
void for_each_matrix(const Tensor& x, const Body& body) {
  for_each_matrix(x, x.shape(), body);
}

}  // namespace sampan::cpu
