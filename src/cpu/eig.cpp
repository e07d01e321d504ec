#include <Eigen/Eigenvalues>

#include "cpu/matrices.h"

namespace sampan::cpu {
namespace {

using Eigen::MatrixX;

template <class T>
void store_upright(const Tensor& out, int64_t index, MatrixX<T> vectors) {
  for (Eigen::Index j = 0; j < vectors.cols(); ++j) vectors.col(j) *= upright_factor(vectors, j);
  store(out, index, vectors);
}

}  // namespace

// `vectors` may be absent.
void eigh(const Tensor& x, Tensor& values, Tensor& vectors) {
  for_each_matrix(x, [&]<class T>(const MatrixX<T>& matrix, int64_t index) {
    const Eigen::Index n = matrix.rows();
    if (!matrix.allFinite()) {
      store<double>(values, index, Eigen::MatrixXd::Constant(n, 1, NAN));
      if (vectors) store<T>(vectors, index, MatrixX<T>::Constant(n, n, NAN));
      return;
    }
    const Eigen::SelfAdjointEigenSolver<MatrixX<T>> solver(
        hermitian(matrix), vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
    require(solver.info() == Eigen::Success, "the eigenvalues of matrix {} did not converge", index);
    store<double>(values, index, solver.eigenvalues());
    if (vectors) store_upright(vectors, index, solver.eigenvectors());
  });
}

void eigvalsh(const Tensor& x, Tensor& out) {
  Tensor no_vectors;
  eigh(x, out, no_vectors);
}

void eig(const Tensor& x, Tensor& values, Tensor& vectors) {
  for_each_matrix(x, [&]<class T>(const MatrixX<T>& matrix, int64_t index) {
    using Solver =
        std::conditional_t<is_complex_v<T>, Eigen::ComplexEigenSolver<MatrixX<T>>, Eigen::EigenSolver<MatrixX<T>>>;
    require(matrix.allFinite(), "matrix {} has elements that are not finite", index);
    const Solver solver(matrix);
    require(solver.info() == Eigen::Success, "the eigenvalues of matrix {} did not converge", index);
    MatrixX<Complex> found = solver.eigenvectors();
    for (Eigen::Index j = 0; j < found.cols(); ++j) {
      // Back-substitution overflows along a long Jordan chain, all of whose vectors are that of its first value.
      if (found.col(j).allFinite() && found.col(j).squaredNorm() > 0) continue;
      require(j > 0 && solver.eigenvalues()[j] == solver.eigenvalues()[j - 1], "the eigenvectors of matrix {} overflow",
              index);
      found.col(j) = found.col(j - 1);
    }
    store<Complex>(values, index, solver.eigenvalues());
    store_upright(vectors, index, std::move(found));
  });
}

}  // namespace sampan::cpu
