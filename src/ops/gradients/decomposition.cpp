// A complex gradient is dL/dRe + i dL/dIm, so each formula is the real one with adjoints for transposes.

#include <array>
#include <numeric>

#include "ops/gradients.h"

namespace sampan {
namespace {

Tensor conjugate(const Tensor& x) { return kComplex.has(x.dtype()) ? conj(x) : x; }

Tensor adjoint(const Tensor& x) {
  Ints order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.rank() - 2], order.back());
  return transpose(conjugate(x), order);
}

Tensor hermitian(const Tensor& x) { return (x + adjoint(x)) * 0.5; }
Tensor skew_hermitian(const Tensor& x) { return (x - adjoint(x)) * 0.5; }

Tensor as_row(const Tensor& x) { return unsqueeze(x, {-2}); }
Tensor as_column(const Tensor& x) { return unsqueeze(x, {-1}); }

/// Element (i, j) is `x[j] - x[i]`.
Tensor gaps(const Tensor& x) { return as_row(x) - as_column(x); }
Tensor diagonal_offsets(const Tensor& x) { return gaps(arange(0, x.dim(-1), 1, DType::Int64)); }

/// Parts of square matrices: from diagonal `first` up, from diagonal `last` down, and the main diagonal.
Tensor triu(const Tensor& x, int64_t first = 0) { return fill_where(diagonal_offsets(x) < first, 0, x); }
Tensor tril(const Tensor& x, int64_t last = 0) { return fill_where(diagonal_offsets(x) > last, 0, x); }
Tensor main_diagonal(const Tensor& x) { return fill_where(cast(diagonal_offsets(x), DType::Bool), 0, x); }

/// `x / y`, or 0 where `y` is: equal eigenvalues do not spoil the gradient of a loss that ignores their vectors.
Tensor ratio(const Tensor& x, const Tensor& y) {
  const Tensor zero = is_zero(y);
  return fill_where(zero, 0, x / fill_where(zero, 1, y));
}

/// `y @ inverse(adjoint(x))` for an upper triangular `x`.
Tensor over_adjoint(const Tensor& y, const Tensor& x) { return adjoint(triangular_solve(x, adjoint(y), true)); }

Tensor column_products(const Tensor& x, const Tensor& y) { return sum(conjugate(x) * y, {-2}, true); }

/// The kernels turn each complex vector until its largest element is real. Given the inner `products` of all that
/// turns with its gradient, this returns the gradient of the `vectors` before that turn.
Tensor unturned(const Tensor& grad, const Tensor& vectors, const Tensor& products) {
  if (!kComplex.has(vectors.dtype()) || vectors.numel() == 0) return grad;
  const Tensor parts = real(vectors);
  const Tensor largest = argmax(parts, -2, true);
  const Tensor shift = imag(products) / take_along_axis(parts, largest, -2);
  const Tensor elsewhere = not_equal(as_column(arange(0, vectors.dim(-2), 1, DType::Int64)), largest);
  return grad - fill_where(elsewhere, 0, make_complex(zeros_like(shift), shift));
}

}  // namespace

Tensors triangular_solve_grad(const Tensor& grad, const Tensor& x, const Tensor& out, bool upper, bool unit) {
  const Tensor by_y = triangular_solve(adjoint(x), grad, !upper, unit);
  const Tensor by_x = -matmul(by_y, adjoint(out));
  return {upper ? triu(by_x, unit ? 1 : 0) : tril(by_x, unit ? -1 : 0), by_y};
}

Tensors solve_grad(const Tensor& grad, const Tensor& x, const Tensor& out) {
  const Tensor by_y = solve(adjoint(x), grad);
  return {-matmul(by_y, adjoint(out)), by_y};
}

// What lies beside or below the leading square is a solution with that square's L or U, and is undone first.
Tensor lu_grad(const Tensor& grad, const Tensor& factors, const Tensor& pivots) {
  const int64_t rows = factors.dim(-2);
  const int64_t k = pivots.dim(-1);
  const int64_t long_axis = rows > k ? -2 : -1;
  const Tensors parts = split(factors, {k, factors.dim(long_axis) - k}, long_axis);
  const Tensors grads = split(grad, {k, factors.dim(long_axis) - k}, long_axis);
  const Tensor& square = parts[0];
  const auto under_lower = [&](const Tensor& y) { return triangular_solve(adjoint(square), y, true, true); };

  const Tensor by_rest = rows > k ? over_adjoint(grads[1], square) : under_lower(grads[1]);
  const Tensor by_square =
      grads[0] - (rows > k ? triu(matmul(adjoint(parts[1]), by_rest)) : tril(matmul(by_rest, adjoint(parts[1])), -1));
  const Tensor middle = tril(by_square + matmul(adjoint(tril(square, -1)), by_square), -1) +
                        triu(matmul(by_square, adjoint(triu(square))));
  const Tensor pivoted = concat(std::array{over_adjoint(under_lower(middle), square), by_rest}, long_axis);
  const Tensor order = broadcast_to(as_column(pivoted_rows(pivots, rows)), pivoted.shape());
  return put_along_axis(zeros_like(pivoted), pivoted, order, -2, "assign");
}

Tensor cholesky_grad(const Tensor& grad, const Tensor& out) {
  const Tensor upper = adjoint(out);
  const Tensor product = matmul(upper, tril(grad));
  const Tensor middle = tril(product) - main_diagonal(product) * 0.5;
  return hermitian(over_adjoint(triangular_solve(upper, middle, true), upper));
}

// The corner of exp([[a, g], [0, a]]) is the derivative of exp at a along g. A large g would only cost accuracy.
Tensor matrix_exp_grad(const Tensor& grad, const Tensor& x) {
  const int64_t n = x.dim(-1);
  const Tensor a = adjoint(x);
  const Tensor unit = sum(abs(grad.detach()), {-2, -1}, true) + 1;
  const Tensor blocks =
      concat(std::array{concat(std::array{a, grad / unit}, -1), concat(std::array{zeros_like(a), a}, -1)}, -2);
  return slice(slice(matrix_exp(blocks), -2, 0, n), -1, n, 2 * n) * unit;
}

Tensor qr_grad(const Tensor& by_q, const Tensor& by_r, const Tensor& q, const Tensor& r) {
  const int64_t k = q.dim(-1);
  if (r.dim(-1) > k) {
    // The columns beyond the leading square are only multiplied by the adjoint of q.
    const Tensors parts = split(r, {k, r.dim(-1) - k}, -1);
    const Tensors grads = split(by_r, {k, r.dim(-1) - k}, -1);
    const Tensor whole_by_q = by_q + matmul(q, matmul(parts[1], adjoint(grads[1])));
    return concat(std::array{qr_grad(whole_by_q, grads[0], q, parts[0]), matmul(q, grads[1])}, -1);
  }
  const Tensor upper = triu(matmul(triu(by_r), adjoint(r)) - matmul(adjoint(q), by_q));
  return over_adjoint(by_q + matmul(q, upper + adjoint(upper) - real(main_diagonal(upper))), r);
}

Tensor svd_grad(TensorSpan grads, const Tensor& u, const Tensor& s, const Tensor& vh) {
  const Tensor v = adjoint(vh);
  const Tensor& by_u = grads[0];
  const Tensor turned = adjoint(grads[2]);
  const Tensor by_v = unturned(turned, v, column_products(u, by_u) + column_products(v, turned));
  const Tensor left = matmul(adjoint(u), by_u);
  const Tensor right = matmul(vh, by_v);
  const Tensor middle = main_diagonal(as_row(grads[1])) + ratio(skew_hermitian(left + right), gaps(s)) +
                        ratio(skew_hermitian(left - right), as_row(s) + as_column(s));
  Tensor result = matmul(u, matmul(middle, vh));
  // The longer vectors can also leave the space that they span.
  if (u.dim(-2) > s.dim(-1)) result = result + matmul(ratio(by_u - matmul(u, left), as_row(s)), vh);
  if (v.dim(-2) > s.dim(-1)) result = result + matmul(u, adjoint(ratio(by_v - matmul(v, right), as_row(s))));
  return result;
}

Tensor svdvals_grad(const Tensor& grad, const Tensor& x) {
  const Tensors factors = svd(x);
  return matmul(factors[0] * as_row(grad), factors[2]);
}

Tensor eigh_grad(TensorSpan grads, const Tensor& values, const Tensor& vectors) {
  const Tensor inverse = adjoint(vectors);
  const Tensor mixing = matmul(inverse, unturned(grads[1], vectors, column_products(vectors, grads[1])));
  const Tensor middle = main_diagonal(as_row(grads[0])) + ratio(skew_hermitian(mixing), gaps(values));
  return matmul(vectors, matmul(middle, inverse));
}

Tensor eigvalsh_grad(const Tensor& grad, const Tensor& x) {
  const Tensor vectors = eigh(x)[1];
  return matmul(vectors * as_row(grad), adjoint(vectors));
}

Tensor eig_grad(TensorSpan grads, const Tensor& values, const Tensor& vectors) {
  const Tensor rows = adjoint(vectors);
  const Tensor products = column_products(vectors, grads[1]);
  const Tensor mixing = matmul(rows, unturned(grads[1], vectors, products) - vectors * real(products));
  return solve(rows, matmul(main_diagonal(as_row(grads[0])) + ratio(mixing, conj(gaps(values))), rows));
}

}  // namespace sampan
