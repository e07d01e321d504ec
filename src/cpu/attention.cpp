#include <algorithm>

#include "core/parallel.h"
#include "cpu/batch.h"
#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/softmax.h"

namespace sampan::cpu {
namespace {

/// Scores held at a time: they stay in L2 between the two products.
constexpr int64_t kBlockScores = 1 << 15;
constexpr int64_t kMinBlockRows = 8 * kStripRows;

/// The matrix of `x`, broadcast, at a row-major position in the leading axes of `q`.
template <class T>
Matrix<const T> matrix_of(const Tensor& x, const Tensor& q, int64_t index) {
  if (!x) return {};
  const auto stride = [&](int64_t back) {
    return back > x.rank() || x.dim(-back) == 1 ? 0 : x.strides()[x.rank() - back];
  };
  const T* data = x.data<T>() + matrix_offset(x.layout(), {q.shape().begin(), q.shape().end() - 2}, index);
  return {data, stride(2), stride(1)};
}

struct Problem {
  int64_t queries() const { return q.dim(-2); }
  int64_t keys() const { return k.dim(-2); }
  int64_t heads() const { return product({q.shape().begin(), q.shape().end() - 2}); }
  int64_t block_rows() const {
    return even_block(queries(), std::max(kBlockScores / keys(), kMinBlockRows), kStripRows);
  }
  int64_t work_in_row() const { return keys() * (q.dim(-1) + v.dim(-1)) / 8 + keys(); }

  /// Stores the attention that `rows` queries from `top` pay to each key.
  template <class T>
  void weigh(T* weights, int64_t head, int64_t top, int64_t rows) const {
    const int64_t n = keys();
    if (q.dim(-1) == 0) {
      std::fill_n(weights, rows * n, T(0));
    } else {
      gemm<T>(
          {rows, n, q.dim(-1), matrix_of<T>(q, q, head).at(top, 0), matrix_of<T>(k, q, head).transposed(), weights});
    }
    const Matrix<const T> added = matrix_of<T>(mask, q, head);
    const auto softmax = softmax_kernels<T>().softmax;
    const auto scale = static_cast<T>(factor);
    for (int64_t row = top; row < top + rows; ++row, weights += n) {
      const int64_t seen = causal ? std::min(row + 1, n) : n;
      for (int64_t j = 0; j < seen; ++j) weights[j] *= scale;
      if (mask) {
        for (int64_t j = 0; j < seen; ++j) weights[j] += *added.at(row, j).data;
      }
      softmax(weights, weights, seen, 1);
      std::fill(weights + seen, weights + n, T(0));
    }
  }

  const Tensor& q;
  const Tensor& k;
  const Tensor& v;
  const Tensor& mask;
  double factor;
  bool causal;
};

template <class T>
void attend(const Problem& p, const Tensor& out) {
  const int64_t block = p.block_rows();
  const int64_t blocks = ceil_div(p.queries(), block);
  const int64_t width = p.v.dim(-1);
  parallel_for(p.heads() * blocks, grain_for(block * p.work_in_row()), [&](int64_t begin, int64_t end) {
    const Tensor buffer = Tensor::empty({block, p.keys()}, out.dtype());
    for (int64_t task = begin; task < end; ++task) {
      const int64_t head = task / blocks;
      const int64_t top = task % blocks * block;
      const int64_t rows = std::min(block, p.queries() - top);
      p.weigh(buffer.data<T>(), head, top, rows);
      gemm<T>({rows,
               width,
               p.keys(),
               {buffer.data<T>(), p.keys(), 1},
               matrix_of<T>(p.v, p.q, head),
               out.data<T>() + (head * p.queries() + top) * width});
    }
  });
}

template <class T>
void attend_backward(const Problem& p, const Tensor& upstream, TensorSpan grads) {
  const int64_t block = p.block_rows();
  const int64_t n = p.keys();
  const int64_t key_width = p.q.dim(-1);
  const int64_t width = p.v.dim(-1);
  parallel_for(p.heads(), grain_for(2 * p.queries() * p.work_in_row()), [&](int64_t begin, int64_t end) {
    const Tensor buffer = Tensor::empty({2, block, n}, upstream.dtype());
    T* const weights = buffer.data<T>();
    T* const products = weights + block * n;
    for (int64_t head = begin; head < end; ++head) {
      for (int64_t top = 0; top < p.queries(); top += block) {
        const int64_t rows = std::min(block, p.queries() - top);
        const Matrix<const T> grad = matrix_of<T>(upstream, p.q, head).at(top, 0);
        p.weigh(weights, head, top, rows);
        gemm<T>({.m = n,
                 .n = width,
                 .k = rows,
                 .a = {weights, 1, n},
                 .b = grad,
                 .c = grads[2].data<T>() + head * n * width,
                 .accumulates = top > 0});
        if (key_width == 0) continue;
        gemm<T>({rows, n, width, grad, matrix_of<T>(p.v, p.q, head).transposed(), products});
        for (int64_t at = 0; at < rows * n; at += n)
          softmax_kernels<T>().softmax_grad(products + at, products + at, weights + at, n);
        for (T& product : std::span(products, rows * n)) product *= static_cast<T>(p.factor);
        gemm<T>({rows,
                 key_width,
                 n,
                 {products, n, 1},
                 matrix_of<T>(p.k, p.q, head),
                 grads[0].data<T>() + (head * p.queries() + top) * key_width});
        gemm<T>({.m = n,
                 .n = key_width,
                 .k = rows,
                 .a = {products, 1, n},
                 .b = matrix_of<T>(p.q, p.q, head).at(top, 0),
                 .c = grads[1].data<T>() + head * n * key_width,
                 .accumulates = top > 0});
      }
    }
  });
}

}  // namespace

void attention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask, double factor, bool causal,
               Tensor& out) {
  if (out.numel() == 0 || v.numel() == 0) return full({}, 0, out.dtype(), out);
  visit_dtype<kFloat - kHalf>(q.dtype(), [&]<class T>() { attend<T>({q, k, v, mask, factor, causal}, out); });
}

void attention_grad(const Tensor& upstream, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask,
                    double factor, bool causal, Tensor& q_grad, Tensor& k_grad, Tensor& v_grad) {
  std::array grads = {q_grad, k_grad, v_grad};
  if (upstream.numel() == 0 || v.numel() == 0) {
    for (Tensor& grad : grads) full({}, 0, grad.dtype(), grad);
    return;
  }
  visit_dtype<kFloat - kHalf>(q.dtype(),
                              [&]<class T>() { attend_backward<T>({q, k, v, mask, factor, causal}, upstream, grads); });
}

}  // namespace sampan::cpu
