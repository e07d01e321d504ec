#pragma once

#include <cstdint>
#include <span>

namespace sampan::cpu {

struct Epilogue;

struct Interval {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

/// A matrix in memory. Strides count elements.
template <class T>
struct Matrix {
  T* data;
  int64_t row_stride;
  int64_t col_stride;

  Matrix at(int64_t row, int64_t col) const {
    return {data + row * row_stride + col * col_stride, row_stride, col_stride};
  }
  Matrix transposed() const { return {data, col_stride, row_stride}; }
};

/// c = a b + bias, where a is m by k, b is k by n, and c has adjacent columns.
template <class T>
struct Gemm {
  int64_t m;
  int64_t n;
  int64_t k;
  Matrix<const T> a;
  Matrix<const T> b;
  T* c;
  /// One for each column, if any.
  const T* bias = nullptr;
  /// All of b as `GemmKernels::pack` lays it out, if the caller has that.
  const T* packed_b = nullptr;
  /// Whether the product is added to c, in place of a bias.
  bool accumulates = false;
  int64_t c_stride = n;
  const Epilogue* epilogue = nullptr;
};

/// For float and double.
template <class T>
void gemm(const Gemm<T>& problem);

/// The rows of c that the micro-kernel holds in registers.
inline constexpr int64_t kStripRows = 6;
/// A strip's rows are this many bytes long at most, which leaves most of L1 to the panel passing through.
inline constexpr int64_t kStripBytes = 2048;

int64_t l2_bytes();
/// The size of equal blocks, a multiple of `unit` and about `limit` at most, that cover `total`.
int64_t even_block(int64_t total, int64_t limit, int64_t unit);

/// Up to `kStripRows` rows of c, and the parts of a and b that go into them.
template <class T>
struct Strip {
  int64_t rows;
  int64_t cols;
  int64_t depth;
  Matrix<const T> a;
  /// Panels of b lie `panel_stride` apart, and their rows `b_stride` apart. Rows are readable up to a whole vector.
  const T* b;
  int64_t b_stride;
  int64_t panel_stride;
  T* c;
  int64_t c_stride;
  /// What the products are added to: c itself, the bias with a stride of 0, or nothing.
  const T* addend;
  int64_t addend_stride;
  /// A row of a may be several runs of `depth` columns, as a patch of an image is. The rows of b go on through them.
  int64_t lines = 1;
  int64_t line_stride = 0;
  /// Memory that is wanted next, and is fetched meanwhile, this many elements for each step of the depth.
  const T* ahead = nullptr;
  int64_t ahead_stride = 0;
};

/// The part of GEMM that is compiled for each SIMD target.
template <class T>
struct GemmKernels {
  int64_t panel_width;
  /// Copies b into panels of `depth` rows by `panel_width` columns, padding the last with zeros.
  void (*pack)(T* panels, Matrix<const T> b, int64_t depth, int64_t cols);
  /// Packs one panel from each of several matrices, which start at `taps` from b, and lie mixed up with it.
  void (*pack_taps)(T* panels, Matrix<const T> b, std::span<const int64_t> taps, int64_t depth, int64_t cols);
  void (*multiply)(const Strip<T>& strip);
  /// As `multiply`, for one panel, or some whole vectors of it, and any number of rows.
  void (*multiply_down)(const Strip<T>& strips);
  /// Multiplies a matrix with adjacent columns by a vector.
  void (*dot_rows)(T* to, Matrix<const T> a, const T* vector, int64_t rows, int64_t depth);
};

template <class T>
const GemmKernels<T>& gemm_kernels();
template <>
const GemmKernels<float>& gemm_kernels();
template <>
const GemmKernels<double>& gemm_kernels();

}  // namespace sampan::cpu
