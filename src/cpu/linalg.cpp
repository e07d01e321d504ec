// Decompositions, on Eigen. They run in double precision whatever the dtype, which also halves their build time.

#include <Eigen/LU>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

template <class T>
using Square = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Calls `body(matrix, result)` for each matrix of `x`, where `result` points at its share of `out`.
template <class Body>
void for_each_matrix(const Tensor& x, const Tensor& out, const Body& body) {
  if (out.numel() == 0) return;
  const DType dtype = kComplex.has(x.dtype()) ? DType::Complex128 : DType::Float64;
  const Tensor matrices = dense(x, dtype);
  const Tensor results = out.dtype() == dtype ? out : Tensor::empty(out.shape(), dtype);
  const int64_t count = AxisSplit(x.shape(), x.rank() - 2).outer;
  const int64_t n = x.dim(-1);
  visit_dtype<only(DType::Float64) | only(DType::Complex128)>(dtype, [&]<class T>() {
    parallel_for(count, grain_for(n * n * n), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        body(Square<T>(Eigen::Map<const Square<T>>(matrices.data<T>() + i * n * n, n, n)),
             results.data<T>() + i * (out.numel() / count));
      }
    });
  });
  if (!results.is(out)) copy(out, results);
}

/// The adjugate of an upper triangular matrix, by a recurrence with no division, so it may be singular: column j is
/// found in the leading j + 1 rows and columns, then scaled by the rest of the diagonal.
template <class T>
Square<T> upper_adjugate(const Square<T>& u) {
  const Eigen::Index n = u.rows();
  Square<T> result = Square<T>::Zero(n, n);
  T leading_det = 1;
  for (Eigen::Index j = 0; j < n; ++j) {
    result.col(j).head(j) = -result.topLeftCorner(j, j).lazyProduct(u.col(j).head(j));
    result.topLeftCorner(j, j) *= u(j, j);
    result(j, j) = leading_det;
    leading_det *= u(j, j);
  }
  return result;
}

}  // namespace

void det(const Tensor& x, Tensor& out) {
  for_each_matrix(x, out, []<class T>(const Square<T>& matrix, T* result) {
    *result = matrix.size() == 0 ? T(1) : matrix.partialPivLu().determinant();
  });
}

// P A = L U, so adj(A) = det(P) adj(U) adj(L) P; and adj(L) is the transposed adjugate of L's transpose.
void cofactor(const Tensor& x, Tensor& out) {
  for_each_matrix(x, out, []<class T>(const Square<T>& matrix, T* result) {
    const Eigen::PartialPivLU<Square<T>> lu(matrix);
    Square<T> lower_transposed = lu.matrixLU().transpose();
    lower_transposed.diagonal().setOnes();
    const Square<T> unpermuted =
        upper_adjugate<T>(lower_transposed).lazyProduct(upper_adjugate<T>(lu.matrixLU()).transpose());
    Eigen::Map<Square<T>>(result, matrix.rows(), matrix.cols()) =
        lu.permutationP().transpose() * unpermuted * T(static_cast<double>(lu.permutationP().determinant()));
  });
}

}  // namespace sampan::cpu
