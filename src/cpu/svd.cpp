// QR shares this file because Eigen's SVD compiles its Householder reflections anyway.

#include <Eigen/QR>
#include <Eigen/SVD>

#include "cpu/matrices.h"

namespace sampan::cpu {
namespace {

using Eigen::MatrixX;

template <class T>
Eigen::BDCSVD<MatrixX<T>> decomposed(const MatrixX<T>& matrix, int64_t index, unsigned options) {
  require(matrix.allFinite(), "matrix {} has elements that are not finite", index);
  return {matrix, options};
}

}  // namespace

void qr(const Tensor& x, Tensor& q, Tensor& r) {
  for_each_matrix(x, [&]<class T>(const MatrixX<T>& matrix, int64_t index) {
    const Eigen::HouseholderQR<MatrixX<T>> qr(matrix);
    MatrixX<T> basis = MatrixX<T>::Identity(q.dim(-2), q.dim(-1));
    qr.householderQ().applyThisOnTheLeft(basis);
    store(q, index, basis);
    store<T>(r, index, qr.matrixQR().topRows(r.dim(-2)).template triangularView<Eigen::Upper>());
  });
}

void svd(const Tensor& x, Tensor& u, Tensor& s, Tensor& vh) {
  for_each_matrix(x, [&]<class T>(const MatrixX<T>& matrix, int64_t index) {
    const auto svd = decomposed(matrix, index, Eigen::ComputeThinU | Eigen::ComputeThinV);
    MatrixX<T> left = svd.matrixU();
    MatrixX<T> right = svd.matrixV();
    for (Eigen::Index j = 0; j < right.cols(); ++j) {
      const T factor = upright_factor(right, j);
      left.col(j) *= factor;
      right.col(j) *= factor;
    }
    store(u, index, left);
    store<double>(s, index, svd.singularValues());
    store<T>(vh, index, right.adjoint());
  });
}

void svdvals(const Tensor& x, Tensor& out) {
  for_each_matrix(x, [&]<class T>(const MatrixX<T>& matrix, int64_t index) {
    store<double>(out, index, decomposed(matrix, index, 0).singularValues());
  });
}

}  // namespace sampan::cpu
