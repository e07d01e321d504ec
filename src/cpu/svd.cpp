// QR and the SVD, by Householder reflections. Eigen 3.4's BDCSVD is not used, because it gives NaN or wrong vectors
// for some matrices with repeated singular values, such as one that is all ones; its JacobiSVD is too slow.

#include <Eigen/Householder>
#include <cfloat>
#include <utility>
#include <vector>

#include "cpu/matrices.h"

namespace sampan::cpu {
namespace {

using Eigen::Index;
using Eigen::MatrixX;

/// `I - tau v v^H`, which takes a given vector to `image` times the first unit vector. It acts on trailing elements.
template <class T>
struct Reflection {
  explicit Reflection(Eigen::VectorX<T> x) : v(std::move(x)) {
    v.makeHouseholderInPlace(tau, image);
    v[0] = 1;
  }

  /// Multiplies the columns from `first` on by it, or by its adjoint, from the left.
  void apply(MatrixX<T>& a, Index first, bool adjoint = false) const {
    const T factor = adjoint ? Eigen::numext::conj(tau) : tau;
    for (Index j = first; j < a.cols(); ++j) {
      auto column = a.col(j).tail(v.size());
      column -= (factor * v.dot(column)) * v;
    }
  }

  /// Multiplies the rows from `first` on by its adjoint, from the right.
  void apply_to_rows(MatrixX<T>& a, Index first) const {
    auto block = a.bottomRightCorner(a.rows() - first, v.size());
    Eigen::VectorX<T> products = Eigen::VectorX<T>::Zero(block.rows());
    for (Index j = 0; j < v.size(); ++j) products += v[j] * block.col(j);
    for (Index j = 0; j < v.size(); ++j) block.col(j) -= Eigen::numext::conj(tau * v[j]) * products;
  }

  Eigen::VectorX<T> v;
  T tau;
  double image = 0;
};

/// The first columns of the product of the adjoints of `reflections`.
template <class T>
MatrixX<T> basis(const std::vector<Reflection<T>>& reflections, Index rows, Index columns) {
  MatrixX<T> result = MatrixX<T>::Identity(rows, columns);
  for (auto it = reflections.rbegin(); it != reflections.rend(); ++it) it->apply(result, rows - it->v.size(), true);
  return result;
}

/// The plane rotation that takes (x, y) to (length, 0).
struct Rotation {
  Rotation(double x, double y)
      : length(std::hypot(x, y)), c(length > 0 ? x / length : 1), s(length > 0 ? y / length : 0) {}

  void apply(double& x, double& y) const { y = c * y - s * std::exchange(x, c * x + s * y); }

  template <class T>
  void apply(MatrixX<T>& a, Index i, Index j) const {
    auto* x = reinterpret_cast<double*>(a.col(i).data());
    auto* y = reinterpret_cast<double*>(a.col(j).data());
    const Index count = a.rows() * (is_complex_v<T> ? 2 : 1);
#pragma omp simd
    for (Index k = 0; k < count; ++k) {
      const double turned = c * x[k] + s * y[k];
      y[k] = c * y[k] - s * x[k];
      x[k] = turned;
    }
  }

  double length;
  double c;
  double s;
};

/// Golub and Kahan's SVD. Throughout, the matrix is `unit * u * B * v^H`, where B has `d` on its diagonal and `e`
/// just above it. Without vectors, `u` and `v` have no rows.
template <class T>
struct Svd {
  Svd(MatrixX<T> a, int64_t index, bool with_vectors) : unit(std::max(a.cwiseAbs().maxCoeff(), DBL_MIN)) {
    require(a.allFinite(), "matrix {} has elements that are not finite", index);
    const bool wide = a.cols() > a.rows();
    if (wide) a = MatrixX<T>(a.adjoint());
    for (T& element : std::span(a.data(), a.size())) element /= unit;
    bidiagonalize(a, with_vectors);
    require(diagonalize(), "the singular values of matrix {} did not converge", index);
    sort();
    if (wide) u.swap(v);
  }

  void bidiagonalize(MatrixX<T>& a, bool with_vectors) {
    const Index n = a.cols();
    std::vector<Reflection<T>> left;
    std::vector<Reflection<T>> right;
    d = e = Eigen::VectorXd::Zero(n);
    for (Index k = 0; k < n; ++k) {
      d[k] = left.emplace_back(a.col(k).tail(a.rows() - k)).image;
      if (k + 1 == n) break;
      left.back().apply(a, k + 1);
      e[k] = right.emplace_back(a.row(k).tail(n - k - 1).adjoint()).image;
      right.back().apply_to_rows(a, k + 1);
    }
    u = with_vectors ? basis(left, a.rows(), n) : MatrixX<T>(0, n);
    v = with_vectors ? basis(right, n, n) : MatrixX<T>(0, n);
  }

  bool diagonalize() {
    constexpr Index kSweepsPerValue = 100;
    const double negligible = DBL_EPSILON * std::max(d.cwiseAbs().maxCoeff(), e.cwiseAbs().maxCoeff());
    Index last = d.size() - 1;
    for (Index budget = kSweepsPerValue * d.size(); last > 0 && budget > 0; --budget) {
      Index first = last;
      while (first > 0 && std::abs(e[first - 1]) > negligible && std::abs(d[first - 1]) > negligible) --first;
      if (first > 0 && std::abs(e[first - 1]) > negligible) clear_row(first - 1, last);
      if (first > 0) e[first - 1] = 0;
      if (first == last) {
        --last;
      } else {
        sweep(first, last);
      }
    }
    return last == 0;
  }

  /// Rotates away the only element of a row whose diagonal is negligible.
  void clear_row(Index row, Index last) {
    double stray = e[row];
    for (Index k = row + 1; k <= last; ++k) {
      const Rotation rotation(d[k], stray);
      rotation.apply(u, k, row);
      d[k] = rotation.length;
      stray = 0;
      rotation.apply(e[k], stray);
    }
  }

  /// One implicit QR step with Wilkinson's shift: it makes a bulge at `first`, and chases it out at `last`.
  void sweep(Index first, Index last) {
    const double corner = d[last] * d[last] + e[last - 1] * e[last - 1];
    const double above = last - 1 > first ? e[last - 2] : 0;
    const double half_gap = (d[last - 1] * d[last - 1] + above * above - corner) / 2;
    const double off = d[last - 1] * e[last - 1];
    const double shift = corner - off * off / (half_gap + std::copysign(std::hypot(half_gap, off), half_gap));
    double bulge = d[first] * e[first];
    for (Index k = first; k < last; ++k) {
      const Rotation right(k == first ? d[k] * d[k] - shift : e[k - 1], bulge);
      if (k > first) e[k - 1] = right.length;
      right.apply(d[k], e[k]);
      right.apply(bulge = 0, d[k + 1]);
      right.apply(v, k, k + 1);
      const Rotation left(d[k], bulge);
      d[k] = left.length;
      left.apply(e[k], d[k + 1]);
      left.apply(bulge = 0, e[k + 1]);
      left.apply(u, k, k + 1);
    }
  }

  void sort() {
    for (Index k = 0; k < d.size(); ++k) {
      const Index largest =
          std::max_element(&d[k], d.data() + d.size(), [](double x, double y) { return std::abs(x) < std::abs(y); }) -
          d.data();
      std::swap(d[k], d[largest]);
      u.col(k).swap(u.col(largest));
      v.col(k).swap(v.col(largest));
      if (d[k] < 0) u.col(k) *= T(-1);
      d[k] = std::abs(d[k]) * unit;
    }
  }

  double unit;
  Eigen::VectorXd d;
  Eigen::VectorXd e;
  MatrixX<T> u;
  MatrixX<T> v;
};

}  // namespace

void qr(const Tensor& x, Tensor& q, Tensor& r) {
  for_each_matrix(x, [&]<class T>(MatrixX<T> a, int64_t index) {
    // A power of two scales exactly, and keeps the squares of the elements in range.
    const double largest = a.size() > 0 && a.allFinite() ? a.cwiseAbs().maxCoeff() : 1;
    const double unit = std::ldexp(1.0, std::ilogb(std::max(largest, DBL_MIN)));
    a *= 1 / unit;
    std::vector<Reflection<T>> reflections;
    for (Index k = 0; k < r.dim(-2); ++k) {
      auto column = a.col(k).tail(a.rows() - k);
      reflections.emplace_back(column).apply(a, k + 1);
      column.setZero();
      column[0] = reflections.back().image;
    }
    store(q, index, basis(reflections, q.dim(-2), q.dim(-1)));
    store<T>(r, index, a.topRows(r.dim(-2)) * unit);
  });
}

void svd(const Tensor& x, Tensor& u, Tensor& s, Tensor& vh) {
  for_each_matrix(x, [&]<class T>(MatrixX<T> matrix, int64_t index) {
    Svd<T> svd(std::move(matrix), index, true);
    for (Index j = 0; j < svd.v.cols(); ++j) {
      const T factor = upright_factor(svd.v, j);
      svd.u.col(j) *= factor;
      svd.v.col(j) *= factor;
    }
    store(u, index, svd.u);
    store<double>(s, index, svd.d);
    store<T>(vh, index, svd.v.adjoint());
  });
}

void svdvals(const Tensor& x, Tensor& out) {
  for_each_matrix(x, [&]<class T>(MatrixX<T> matrix, int64_t index) {
    store<double>(out, index, Svd<T>(std::move(matrix), index, false).d);
  });
}

}  // namespace sampan::cpu
