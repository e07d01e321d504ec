#include "cpu/matmul.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/batch.h"
#include "cpu/copy.h"
#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/packed_weights.h"

namespace sampan::cpu {
namespace {

/// An operand as a batch of matrices.
struct Operand {
  /// A vector becomes a row; transposing then makes it a column.
  Operand(const Tensor& x, bool transposed) : tensor(x), layout(x.layout()) {
    if (x.rank() == 1) {
      layout.shape.insert(0, 1);
      layout.strides.insert(0, 0);
    }
    if (transposed) {
      std::swap(layout.shape[batch_rank()], layout.shape.back());
      std::swap(layout.strides[batch_rank()], layout.strides.back());
    }
  }

  size_t batch_rank() const { return layout.shape.size() - 2; }
  int64_t rows() const { return layout.shape[batch_rank()]; }
  int64_t cols() const { return layout.shape.back(); }
  Shape batch() const { return {layout.shape.begin(), layout.shape.end() - 2}; }

  /// Stacks the batch into one tall matrix, if the strides allow it.
  void try_stacking() {
    const Shape tall = {product(batch()) * rows(), cols()};
    if (const auto strides = reshaped_strides(layout.shape, layout.strides, tall)) layout = {tall, *strides};
  }

  /// The matrix at a row-major position in the broadcast batch.
  template <class T>
  Matrix<const T> matrix(const Shape& whole, int64_t index) const {
    const T* data = tensor.data<T>() + matrix_offset(layout, whole, index);
    return {data, layout.strides[batch_rank()], layout.strides.back()};
  }

  const Tensor& tensor;
  Layout layout;
};

template <class T>
void gemm_plain(const Gemm<T>& g) {
  parallel_for(g.m, grain_for(g.n * g.k), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      T* row = g.c + i * g.n;
      for (int64_t j = 0; j < g.n; ++j) row[j] = g.bias != nullptr ? g.bias[j] : T(0);
      for (int64_t p = 0; p < g.k; ++p) {
        const T factor = *g.a.at(i, p).data;
        for (int64_t j = 0; j < g.n; ++j) row[j] += factor * *g.b.at(p, j).data;
      }
    }
  });
}

template <class T>
void multiply(const Operand& a, const Operand& b, const Tensor& bias, const Tensor& out, const Epilogue* epilogue) {
  const Shape batch = broadcast_shapes(a.batch(), b.batch());
  const int64_t count = product(batch);
  const auto multiply_range = [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      Gemm<T> problem{a.rows(),
                      b.cols(),
                      a.cols(),
                      a.matrix<T>(batch, i),
                      b.matrix<T>(batch, i),
                      out.data<T>() + i * a.rows() * b.cols(),
                      bias ? bias.data<T>() : nullptr};
      if constexpr (std::floating_point<T>) {
        const auto packed = b.batch_rank() == 0 ? packed_weights(*b.tensor.storage(), problem) : nullptr;
        if (packed) problem.packed_b = reinterpret_cast<const T*>(packed->data());
        problem.epilogue = epilogue;
        gemm(problem);
      } else {
        gemm_plain(problem);
      }
    }
  };
  // Threads take whole matrices if there are enough to go round evenly, and otherwise share each one.
  if (count == 1 || (count % num_threads() != 0 && count < int64_t{4} * num_threads())) return multiply_range(0, count);
  parallel_for(count, grain_for(a.rows() * a.cols() * b.cols() / 8), multiply_range);
}

}  // namespace

void matmul_then(const Tensor& x, const Tensor& y, const Tensor& bias, bool transpose_x, bool transpose_y, Tensor& out,
                 const Epilogue* epilogue) {
  Operand a(x, transpose_x);
  const Operand b(y, transpose_y || y.rank() == 1);
  if (out.numel() == 0) return;
  if (a.cols() == 0) return bias ? copy(out, bias) : full({}, 0, out.dtype(), out);
  if (b.batch_rank() == 0 && a.batch_rank() > 0) a.try_stacking();
  visit_dtype<kAll - kBool - kHalf>(out.dtype(),
                                    [&]<class T>() { multiply<T>(a, b, bias ? dense(bias) : bias, out, epilogue); });
}

void matmul(const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y, Tensor& out) {
  matmul_then(x, y, {}, transpose_x, transpose_y, out, nullptr);
}

void linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Tensor& out) {
  matmul_then(x, weight, bias, false, false, out, nullptr);
}

}  // namespace sampan::cpu
