#include "cpu/matrices.h"

#include "cpu/batch.h"

namespace sampan::cpu {

template <class T>
Eigen::MatrixX<T> load(const Tensor& x, const Shape& whole, int64_t index) {
  const int64_t offset = matrix_offset(x.layout(), {whole.begin(), whole.end() - 2}, index);
  const int64_t down = x.strides()[x.rank() - 2];
  const int64_t across = x.strides().back();
  Eigen::MatrixX<T> matrix(x.dim(-2), x.dim(-1));
  visit_dtype<is_complex_v<T> ? kComplex : kFloat>(x.dtype(), [&]<class Stored>() {
    const Stored* data = x.data<Stored>() + offset;
    for (int64_t i = 0; i < matrix.rows(); ++i) {
      for (int64_t j = 0; j < matrix.cols(); ++j) matrix(i, j) = convert<T>(data[i * down + j * across]);
    }
  });
  return matrix;
}

template <class T>
void store(const Tensor& out, int64_t index, const Eigen::MatrixX<T>& matrix) {
  visit_dtype<is_complex_v<T> ? kComplex : kFloat>(out.dtype(), [&]<class Stored>() {
    Stored* data = out.data<Stored>() + index * matrix.size();
    for (int64_t i = 0; i < matrix.rows(); ++i) {
      for (int64_t j = 0; j < matrix.cols(); ++j) *data++ = convert<Stored>(matrix(i, j));
    }
  });
}

template <class T>
T upright_factor(const Eigen::MatrixX<T>& vectors, Eigen::Index column) {
  // The first of equals wins, whichever way rounding leans.
  constexpr double kClearly = 1 + 1e-9;
  T largest = 0;
  for (const T& element : vectors.col(column)) {
    if (std::norm(element) > std::norm(largest) * kClearly) largest = element;
  }
  return std::abs(largest) / largest;
}

template Eigen::MatrixXd load(const Tensor&, const Shape&, int64_t);
template Eigen::MatrixXcd load(const Tensor&, const Shape&, int64_t);
template void store(const Tensor&, int64_t, const Eigen::MatrixXd&);
template void store(const Tensor&, int64_t, const Eigen::MatrixXcd&);
template double upright_factor(const Eigen::MatrixXd&, Eigen::Index);
template Complex upright_factor(const Eigen::MatrixXcd&, Eigen::Index);

}  // namespace sampan::cpu
