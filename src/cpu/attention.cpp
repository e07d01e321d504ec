#include <algorithm>

#include "core/parallel.h"
#include "cpu/batch.h"
#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/packed_matrix.h"
#include "cpu/softmax.h"

namespace sampan::cpu {
namespace {

/// Scores held at a time: they stay in L2 between the two products.
constexpr int64_t kBlockScores = 1 << 15;
constexpr int64_t kMinBlockRows = 8 * kStripRows;

/// Views [..., length, heads, width] as a matrix for each head.
Tensor by_head(const Tensor& x) {
  Layout layout = x.layout();
  std::swap(layout.shape[x.rank() - 3], layout.shape[x.rank() - 2]);
  std::swap(layout.strides[x.rank() - 3], layout.strides[x.rank() - 2]);
  return x.view(layout);
}

/// Its tensors have been through `by_head`.
struct Problem {
  int64_t queries() const { return q.dim(-2); }
  int64_t keys() const { return k.dim(-2); }
  int64_t heads() const { return product({q.shape().begin(), q.shape().end() - 2}); }
  int64_t block_rows() const {
    return even_block(queries(), std::max(kBlockScores / keys(), kMinBlockRows), kStripRows);
  }
  int64_t work_in_row() const { return keys() * (q.dim(-1) + v.dim(-1)) / 8 + keys(); }

  /// The matrix of `x`, broadcast, for a head.
  template <class T>
  Matrix<T> matrix(const Tensor& x, int64_t head) const {
    if (!x) return {};
    const auto stride = [&](int64_t back) {
      return back > x.rank() || x.dim(-back) == 1 ? 0 : x.strides()[x.rank() - back];
    };
    return {x.data<T>() + matrix_offset(x.layout(), {q.shape().begin(), q.shape().end() - 2}, head), stride(2),
            stride(1)};
  }

  /// A head's keys or values, for all its blocks of queries.
  template <class T>
  PackedMatrix<T> packed(const Tensor& x, int64_t head, bool transposed) const {
    const Matrix<const T> b = matrix<const T>(x, head);
    if (transposed) return PackedMatrix<T>({.m = queries(), .n = keys(), .k = x.dim(-1), .b = b.transposed()});
    return PackedMatrix<T>({.m = queries(), .n = x.dim(-1), .k = keys(), .b = b});
  }

  /// Stores `rows` queries from `top`, times the factor, in `scaled`, and the attention that they pay to each key.
  template <class T>
  void weigh(T* weights, T* scaled, const PackedMatrix<T>& turned_keys, int64_t head, int64_t top, int64_t rows) const {
    const int64_t n = keys();
    const int64_t width = q.dim(-1);
    if (width == 0) {
      std::fill_n(weights, rows * n, T(0));
    } else {
      scale<T>({scaled, width, 1}, matrix<const T>(q, head).at(top, 0), rows);
      turned_keys.multiply({.m = rows, .a = {scaled, width, 1}, .c = weights, .c_stride = n});
    }
    const Matrix<const T> added = matrix<const T>(mask, head);
    const auto softmax = softmax_kernels<T>().softmax;
    for (int64_t row = top; row < top + rows; ++row, weights += n) {
      const int64_t seen = causal ? std::min(row + 1, n) : n;
      if (mask) {
        for (int64_t j = 0; j < seen; ++j) weights[j] += *added.at(row, j).data;
      }
      softmax(weights, weights, seen, 1, 0);
      std::fill(weights + seen, weights + n, T(0));
    }
  }

  /// Multiplies rows as wide as a query by the factor. `to` has adjacent columns.
  template <class T>
  void scale(Matrix<T> to, Matrix<const T> from, int64_t rows) const {
    const int64_t width = q.dim(-1);
    const auto times = static_cast<T>(factor);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t j = 0; j < width; ++j) to.data[row * to.row_stride + j] = *from.at(row, j).data * times;
    }
  }

  Tensor q;
  Tensor k;
  Tensor v;
  const Tensor& mask;
  double factor;
  bool causal;
};

template <class T>
void attend(const Problem& p, const Tensor& out) {
  const int64_t block = p.block_rows();
  const int64_t blocks = ceil_div(p.queries(), block);
  parallel_for(p.heads() * blocks, grain_for(block * p.work_in_row()), [&](int64_t begin, int64_t end) {
    const Tensor buffer = Tensor::empty({block, p.keys() + p.q.dim(-1)}, out.dtype());
    T* const weights = buffer.data<T>();
    for (int64_t head = begin / blocks; head * blocks < end; ++head) {
      const PackedMatrix<T> turned_keys = p.packed<T>(p.k, head, true);
      const PackedMatrix<T> values = p.packed<T>(p.v, head, false);
      for (int64_t task = std::max(begin, head * blocks); task < std::min(end, (head + 1) * blocks); ++task) {
        const int64_t top = task % blocks * block;
        const int64_t rows = std::min(block, p.queries() - top);
        const Matrix<T> result = p.matrix<T>(out, head).at(top, 0);
        p.weigh(weights, weights + block * p.keys(), turned_keys, head, top, rows);
        values.multiply({.m = rows, .a = {weights, p.keys(), 1}, .c = result.data, .c_stride = result.row_stride});
      }
    }
  });
}

template <class T>
void attend_backward(const Problem& p, const Tensor& upstream, const Tensor& q_grad, const Tensor& k_grad,
                     const Tensor& v_grad) {
  const int64_t block = p.block_rows();
  const int64_t n = p.keys();
  const int64_t key_width = p.q.dim(-1);
  parallel_for(p.heads(), grain_for(2 * p.queries() * p.work_in_row()), [&](int64_t begin, int64_t end) {
    const Tensor buffer = Tensor::empty({block, 2 * n + key_width}, upstream.dtype());
    T* const weights = buffer.data<T>();
    T* const products = weights + block * n;
    T* const scaled = products + block * n;
    for (int64_t head = begin; head < end; ++head) {
      const PackedMatrix<T> turned_keys = p.packed<T>(p.k, head, true);
      const PackedMatrix<T> keys = p.packed<T>(p.k, head, false);
      const PackedMatrix<T> turned_values = p.packed<T>(p.v, head, true);
      for (int64_t top = 0; top < p.queries(); top += block) {
        const int64_t rows = std::min(block, p.queries() - top);
        const auto add_by_key = [&](const Tensor& total, const T* scores, Matrix<const T> by_query) {
          const Matrix<T> c = p.matrix<T>(total, head);
          gemm<T>({.m = n,
                   .n = total.dim(-1),
                   .k = rows,
                   .a = {scores, 1, n},
                   .b = by_query,
                   .c = c.data,
                   .accumulates = top > 0,
                   .c_stride = c.row_stride});
        };
        const Matrix<const T> grad = p.matrix<const T>(upstream, head).at(top, 0);
        p.weigh(weights, scaled, turned_keys, head, top, rows);
        add_by_key(v_grad, weights, grad);
        if (key_width == 0) continue;
        turned_values.multiply({.m = rows, .a = grad, .c = products, .c_stride = n});
        for (int64_t at = 0; at < rows * n; at += n)
          softmax_kernels<T>().softmax_grad(products + at, products + at, weights + at, n);
        add_by_key(k_grad, products, {scaled, key_width, 1});
        keys.multiply({.m = rows, .a = {products, n, 1}, .c = scaled, .c_stride = key_width});
        p.scale<T>(p.matrix<T>(q_grad, head).at(top, 0), {scaled, key_width, 1}, rows);
      }
    }
  });
}

}  // namespace

void attention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask, double factor, bool causal,
               Tensor& out) {
  if (out.numel() == 0 || v.numel() == 0) return full({}, 0, out.dtype(), out);
  const Problem problem{by_head(q), by_head(k), by_head(v), mask, factor, causal};
  visit_dtype<kFloat - kHalf>(q.dtype(), [&]<class T>() { attend<T>(problem, by_head(out)); });
}

void attention_grad(const Tensor& upstream, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask,
                    double factor, bool causal, Tensor& q_grad, Tensor& k_grad, Tensor& v_grad) {
  if (upstream.numel() == 0 || v.numel() == 0) {
    for (Tensor* grad : {&q_grad, &k_grad, &v_grad}) full({}, 0, grad->dtype(), *grad);
    return;
  }
  const Problem problem{by_head(q), by_head(k), by_head(v), mask, factor, causal};
  visit_dtype<kFloat - kHalf>(q.dtype(), [&]<class T>() {
    attend_backward<T>(problem, by_head(upstream), by_head(q_grad), by_head(k_grad), by_head(v_grad));
  });
}

}  // namespace sampan::cpu
