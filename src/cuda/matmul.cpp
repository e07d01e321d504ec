// Matrix products, as batches that cuBLASLt can describe.

#include "cuda/matmul.h"

#include "cuda/blas.h"
#include "cuda/copy.h"
#include "cuda/elementwise.h"
#include "cuda/kernels.h"
#include "cuda/walk.h"

namespace sampan::cuda {
namespace {

/// A view of `x` in that shape, if there is one whose matrices have adjacent rows or columns.
Tensor try_batch(const Tensor& x, const Shape& shape) {
  const auto strides = reshaped_strides(x.shape(), x.strides(), shape);
  const Tensor view = strides ? x.view({shape, *strides, x.layout().offset}) : Tensor();
  return view && suits_blas(view) ? view : Tensor();
}

/// As [count, rows, columns]. A lone matrix is not repeated in memory.
Tensor as_batch(const Tensor& x, Shape batch) {
  const Shape shape = {product(batch), x.dim(-2), x.dim(-1)};
  batch.append(shape.begin() + 1, shape.end());
  if (Tensor view = try_batch(broadcast(x, batch), shape)) return view;
  if (Tensor view = try_batch(broadcast(dense(x), batch), shape)) return view;
  return reshaped(dense(broadcast(x, batch)), shape);
}

Tensor with_axis(const Tensor& x, int64_t position) {
  Layout layout = x.layout();
  layout.shape.insert(position, 1);
  layout.strides.insert(position, 0);
  return x.view(std::move(layout));
}

}  // namespace

void multiply(const Tensor& result, const Tensor& a, const Tensor& b, const Tensor& bias) {
  if (result.numel() == 0) return;
  if (a.dim(-1) == 0) return bias ? copy(result, bias) : fill(result, 0);
  Shape batch(result.shape().begin(), result.shape().end() - 2);
  Tensor left;
  Tensor right;
  if (b.numel() == b.dim(-2) * b.dim(-1)) {
    // One tall product is quicker than many with the same right operand.
    const Shape tall = {1, a.numel() / a.dim(-1), a.dim(-1)};
    left = try_batch(a, tall);
    if (!left) left = reshaped(dense(a), tall);
    right = as_batch(b, Shape(b.rank() - 2, 1));
  } else {
    left = as_batch(a, batch);
    right = as_batch(b, batch);
  }
  const Tensor products = reshaped(result, {left.dim(0), left.dim(1), right.dim(2)});
  if (kInexact.has(result.dtype())) {
    if (bias && gemm(products, left, right, aligned(bias))) return;
    if (!gemm(products, left, right, {})) {
      fail(ErrorKind::External, "cuBLASLt has no way to multiply {} shapes {} and {}", a.dtype(), a.shape(), b.shape());
    }
  } else {
    Shape terms = products.shape();
    terms.insert(2, a.dim(-1));
    fold({"fold", "Dot"}, terms, {2}, {&products, 1}, {in(with_axis(left, 3)), in(with_axis(right, 1))});
  }
  if (bias) add_to(result, bias);
}

void matmul(const Tensor& x, const Tensor& y, bool transpose_x, bool transpose_y, Tensor& out) {
  // A vector is a row on the left, and a column on the right.
  const Tensor a = x.rank() == 1 ? with_axis(x, 0) : (transpose_x ? swapped(x, -1, -2) : x);
  const Tensor b = y.rank() == 1 ? with_axis(y, 1) : (transpose_y ? swapped(y, -1, -2) : y);
  Shape shape = out.shape();
  if (y.rank() == 1) shape.push_back(1);
  if (x.rank() == 1) shape.insert(shape.size() - 1, 1);
  multiply(reshaped(out, shape), a, b);
}

void linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Tensor& out) {
  x.rank() == 1 ? multiply(with_axis(out, 0), with_axis(x, 0), weight, bias) : multiply(out, x, weight, bias);
}

}  // namespace sampan::cuda
