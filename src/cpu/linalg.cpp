// Triangular factors, and what is computed from them.

#include <Eigen/Cholesky>
#include <numeric>
#include <vector>

#include "cpu/copy.h"
#include "cpu/matrices.h"

namespace sampan::cpu {
namespace {

using Eigen::Index;
using Eigen::MatrixX;

/// LU with LAPACK's choice of pivots. Eigen's own takes only square matrices, and hides its exchanges.
template <class T>
struct Lu {
  explicit Lu(MatrixX<T> matrix) : factors(std::move(matrix)) {
    constexpr Index kPanel = 32;
    const Index size = std::min(factors.rows(), factors.cols());
    for (Index first = 0; first < size; first += kPanel) {
      const Index width = std::min(kPanel, size - first);
      const Index last = first + width;
      for (Index column = first; column < last; ++column) eliminate(column, last);
      const Index below = factors.rows() - last;
      const Index beside = factors.cols() - last;
      if (beside == 0) break;
      auto upper = factors.block(first, last, width, beside);
      factors.block(first, first, width, width).template triangularView<Eigen::UnitLower>().solveInPlace(upper);
      factors.block(last, last, below, beside).noalias() -= factors.block(last, first, below, width) * upper;
    }
  }

  /// Clears column `k` below the diagonal, updating the columns before `last`.
  void eliminate(Index k, Index last) {
    const auto size = [&](Index i) { return std::abs(std::real(factors(i, k))) + std::abs(std::imag(factors(i, k))); };
    Index pivot = k;
    for (Index i = k + 1; i < factors.rows(); ++i) {
      if (size(i) > size(pivot)) pivot = i;
    }
    pivots.push_back(pivot);
    if (factors(pivot, k) == T(0)) return;
    if (pivot != k) factors.row(k).swap(factors.row(pivot));
    auto multipliers = factors.col(k).tail(factors.rows() - k - 1);
    for (T& multiplier : multipliers) multiplier /= factors(k, k);
    for (Index j = k + 1; j < last; ++j) factors.col(j).tail(multipliers.size()) -= multipliers * factors(k, j);
  }

  T permutation_sign() const {
    double sign = 1;
    for (Index k = 0; k < std::ssize(pivots); ++k) sign *= pivots[k] == k ? 1 : -1;
    return sign;
  }

  MatrixX<T> solve(MatrixX<T> y) const {
    for (Index k = 0; k < std::ssize(pivots); ++k) y.row(k).swap(y.row(pivots[k]));
    factors.template triangularView<Eigen::UnitLower>().solveInPlace(y);
    factors.template triangularView<Eigen::Upper>().solveInPlace(y);
    return y;
  }

  MatrixX<T> factors;
  std::vector<Index> pivots;
};

/// The adjugate of an upper triangular matrix, by a recurrence with no division, so it may be singular: column j is
/// found in the leading j + 1 rows and columns, then scaled by the rest of the diagonal.
template <class T>
MatrixX<T> upper_adjugate(const MatrixX<T>& u) {
  const Index n = u.rows();
  MatrixX<T> result = MatrixX<T>::Zero(n, n);
  T leading_det = 1;
  for (Index j = 0; j < n; ++j) {
    result.col(j).head(j) = -result.topLeftCorner(j, j).lazyProduct(u.col(j).head(j));
    result.topLeftCorner(j, j) *= u(j, j);
    result(j, j) = leading_det;
    leading_det *= u(j, j);
  }
  return result;
}

template <class T>
[[gnu::noinline]] MatrixX<T> times(const MatrixX<T>& a, const MatrixX<T>& b) {
  return a * b;
}

}  // namespace

void lu(const Tensor& x, Tensor& factors, Tensor& pivots) {
  for_each_matrix(x, [&]<class T>(MatrixX<T> matrix, int64_t index) {
    const Lu<T> lu(std::move(matrix));
    store(factors, index, lu.factors);
    std::ranges::transform(lu.pivots, pivots.data<int32_t>() + index * pivots.dim(-1),
                           [](Index row) { return static_cast<int32_t>(row + 1); });
  });
}

void pivoted_rows(const Tensor& pivots, int64_t rows, Tensor& out) {
  const Tensor exchanges = dense(pivots, DType::Int64);
  const int64_t* pivot = exchanges.data<int64_t>();
  for (int64_t* order = out.data<int64_t>(); order != out.data<int64_t>() + out.numel(); order += rows) {
    std::iota(order, order + rows, 0);
    for (int64_t k = 0; k < pivots.dim(-1); ++k, ++pivot) {
      require(*pivot >= 1 && *pivot <= rows, "a pivot must be in [1, {}], but one is {}", rows, *pivot);
      std::swap(order[k], order[*pivot - 1]);
    }
  }
}

void det(const Tensor& x, Tensor& out) {
  Shape whole = out.shape();
  whole.push_back(1);
  whole.push_back(1);
  for_each_matrix(x, whole, [&]<class T>(MatrixX<T> matrix, int64_t index) {
    const Lu<T> lu(std::move(matrix));
    store<T>(out, index, MatrixX<T>::Constant(1, 1, lu.permutation_sign() * lu.factors.diagonal().prod()));
  });
}

// P A = L U, so adj(A) = det(P) adj(U) adj(L) P; and adj(L) is the transposed adjugate of L's transpose.
void cofactor(const Tensor& x, Tensor& out) {
  for_each_matrix(x, [&]<class T>(MatrixX<T> matrix, int64_t index) {
    const Lu<T> lu(std::move(matrix));
    MatrixX<T> lower_transposed = lu.factors.transpose();
    lower_transposed.diagonal().setOnes();
    MatrixX<T> result = times<T>(upper_adjugate(lower_transposed), upper_adjugate(lu.factors).transpose());
    for (Index k = result.rows() - 1; k >= 0; --k) result.row(k).swap(result.row(lu.pivots[k]));
    result *= lu.permutation_sign();
    store(out, index, result);
  });
}

void solve(const Tensor& x, const Tensor& y, Tensor& out) {
  for_each_matrix(x, out.shape(), [&]<class T>(MatrixX<T> matrix, int64_t index) {
    const Lu<T> lu(std::move(matrix));
    require(!(lu.factors.diagonal().array() == T(0)).any(), "matrix {} is singular, so not invertible", index);
    store(out, index, lu.solve(load<T>(y, out.shape(), index)));
  });
}

void triangular_solve(const Tensor& x, const Tensor& y, bool upper, bool unit, Tensor& out) {
  for_each_matrix(x, out.shape(), [&]<class T>(MatrixX<T> matrix, int64_t index) {
    MatrixX<T> result = load<T>(y, out.shape(), index);
    if (unit) matrix.diagonal().setOnes();
    // With its rows and columns in reverse, a lower triangle is an upper one.
    if (!upper) {
      std::ranges::reverse(std::span(matrix.data(), matrix.size()));
      std::ranges::reverse(std::span(result.data(), result.size()));
    }
    matrix.template triangularView<Eigen::Upper>().solveInPlace(result);
    if (!upper) std::ranges::reverse(std::span(result.data(), result.size()));
    store(out, index, result);
  });
}

void cholesky(const Tensor& x, Tensor& out) {
  for_each_matrix(x, [&]<class T>(const MatrixX<T>& matrix, int64_t index) {
    const Eigen::LLT<MatrixX<T>> llt(hermitian(matrix));
    require(llt.info() == Eigen::Success, "matrix {} is not positive definite", index);
    store<T>(out, index, llt.matrixL());
  });
}

// Scaling and squaring. Padé's approximant of degree 9 is exact in double precision up to a norm of 2.
void matrix_exp(const Tensor& x, Tensor& out) {
  for_each_matrix(x, [&]<class T>(MatrixX<T> matrix, int64_t index) {
    constexpr int kDegree = 9;
    const double norm = matrix.cwiseAbs().colwise().sum().maxCoeff();
    const int squarings = std::isfinite(norm) && norm > 2 ? std::ilogb(norm) : 0;
    matrix *= T(std::ldexp(1.0, -squarings));
    MatrixX<T> term = MatrixX<T>::Identity(matrix.rows(), matrix.cols());
    MatrixX<T> numerator = term;
    MatrixX<T> denominator = term;
    for (int k = 1; k <= kDegree; ++k) {
      term = times(term, matrix);
      term *= T((kDegree + 1.0 - k) / (k * (2 * kDegree + 1 - k)));
      numerator += term;
      denominator += term * T(k % 2 == 0 ? 1 : -1);
    }
    MatrixX<T> result = Lu<T>(std::move(denominator)).solve(std::move(numerator));
    for (int i = 0; i < squarings; ++i) result = times(result, result);
    store(out, index, result);
  });
}

}  // namespace sampan::cpu
