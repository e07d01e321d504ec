// Decompositions of matrices, and what is solved with them.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor adjoint(const Tensor& x) {
  const Tensor turned = move_axis(x, -1, -2);
  return kComplex.has(x.dtype()) ? conj(turned) : turned;
}

/// The Hermitian matrix that has one triangle of `x`.
Tensor mirrored(const Tensor& x, bool upper) {
  return where(diagonal_numbers(length_of(x, -2), length_of(x, -1)) > 0, upper ? x : adjoint(x),
               upper ? adjoint(x) : x);
}

Tensor inverted(const Tensor& x) { return solve(x, identity(length_of(x, -1), length_of(x, -1), x.dtype())); }

Tensor solution(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& y = call["y"];
  const bool is_vector = y.rank() == 1 || (x.rank() > 0 && y.shape() == Shape(x.shape().begin(), x.shape().end() - 1));
  return is_vector ? select(solve(x, unsqueeze(y, {-1})), -1, 0) : solve(x, y);
}

Tensor triangular_solution(const Call& call) {
  const bool turns = call.flag("transpose");
  return triangular_solve(turns ? move_axis(call["x"], -1, -2) : call["x"], call["y"], call.flag("upper") != turns,
                          call.flag("unitriangular"));
}

Tensor cholesky_factor(const Call& call) {
  const Tensor lower = cholesky(mirrored(call["x"], call.flag("upper")));
  return call.flag("upper") ? adjoint(lower) : lower;
}

Tensor cholesky_solution(const Call& call) {
  const Tensor lower = call.flag("upper") ? adjoint(call["y"]) : call["y"];
  return triangular_solve(adjoint(lower), triangular_solve(lower, call["x"], false), true);
}

Tensor matrix_power(const Call& call) {
  const int64_t n = call.integer("n");
  Tensor base = n < 0 ? inverted(call["x"]) : call["x"];
  Tensor result = broadcast_to(identity(length_of(base, -2), length_of(base, -1), base.dtype()), base.shape());
  for (int64_t rest = n; rest != 0; rest /= 2) {
    if (rest % 2 != 0) result = matmul(result, base);
    if (rest / 2 != 0) base = matmul(base, base);
  }
  return result;
}

Tensors lu_factors(const Call& call) {
  const Tensors factors = lu(call["x"]);
  const Shape& shape = factors[1].shape();
  return {factors[0], to_dtype(factors[1], DType::Int32), zeros({shape.begin(), shape.end() - 1}, DType::Int32)};
}

Tensors unpacked_lu(const Call& call) {
  const Tensor& x = call["x"];
  const int64_t rows = length_of(x, -2);
  const int64_t inner = std::min(rows, x.dim(-1));
  const Tensor sources = unsqueeze(to_dtype(pivoted_rows(call["y"], rows), DType::Int64), {-2});
  return {cast(equal(unsqueeze(positions(rows), {1}), sources), x.dtype()),
          lower_triangle(slice(x, -1, 0, inner), -1) + identity(rows, inner, x.dtype()),
          upper_triangle(slice(x, -2, 0, inner))};
}

Tensors log_determinant(const Call& call) {
  const Tensors factors = lu(call["x"]);
  const Tensor pivots = diagonal(factors[0], 0, -2, -1);
  const Tensor stays = equal(to_dtype(factors[1], DType::Int64), positions(pivots.dim(-1)) + 1);
  return {prod(sign(where(stays, pivots, -pivots)), {-1}), sum(log(abs(pivots)), {-1})};
}

/// Adds columns of zeros until the matrices are square, so that their Q is.
Tensor widened(const Tensor& x) {
  const int64_t missing = std::max<int64_t>(length_of(x, -2) - length_of(x, -1), 0);
  return pad(x, joined(Ints(2 * x.rank() - 1), {missing}), "constant");
}

Tensors qr_factors(const Call& call) {
  const Tensor& x = call["x"];
  const Tensors factors = qr(call.text("mode") == "complete" ? widened(x) : x);
  return {factors[0], slice(factors[1], -1, 0, x.dim(-1))};
}

Tensors svd_factors(const Call& call) {
  const Tensors factors = svd(call["x"]);
  if (!call.flag("full_matrices")) return factors;
  const auto completed = [](const Tensor& basis) {
    return concat(Tensors{basis, slice(qr(widened(basis))[0], -1, basis.dim(-1), basis.dim(-2))}, -1);
  };
  return {completed(factors[0]), factors[1], adjoint(completed(adjoint(factors[2])))};
}

const Translations kOps = {
    {"det(x)", table::det},
    {"slogdet(x)", [](const Call& call) { return stack(log_determinant(call), 0); }},
    {"inverse(x)", [](const Call& call) { return inverted(call["x"]); }},
    {"matrix_power(x; i32 n)", matrix_power},
    {"solve(x, y)", solution},
    {"triangular_solve(x, y; bool upper=true, bool transpose=false, bool unitriangular=false)", triangular_solution},
    {"cholesky(x; bool upper=false)", cholesky_factor},
    {"cholesky_solve(x, y; bool upper=false)", cholesky_solution},
    {"lu(x; bool pivot=true) -> out, pivots, infos", lu_factors},
    {"lu_unpack(x, y; bool unpack_ludata=true, bool unpack_pivots=true) -> pmat, l, u", unpacked_lu},
    {"qr(x; str mode=reduced) -> q, r", qr_factors},
    {"svd(x; bool full_matrices=false) -> u, s, vh", svd_factors},
    {"svdvals(x)", table::svdvals},
    {"eig(x) -> eigenvalues, eigenvectors", table::eig},
    {"eigvals(x)", [](const Call& call) { return eig(call["x"])[0]; }},
    {"eigh(x; str UPLO=L) -> eigenvalues, eigenvectors",
     [](const Call& call) { return eigh(mirrored(call["x"], call.text("UPLO") == "U")); }},
    {"eigvalsh(x; str uplo=L, bool is_test=false) -> eigenvalues, eigenvectors",
     [](const Call& call) { return eigvalsh(mirrored(call["x"], call.text("uplo") == "U")); }},
};

const UpgradeRules kRules = {
    {"matrix_power solve triangular_solve cholesky cholesky_solve qr eig eigvals eigh"},
    {"determinant", nullptr, [](Upgrade& op) { emit_scalar(op, "det(Input)"); }},
    {"slogdeterminant", "slogdet(Input)"},
    {"inverse", "(Input) -> Output"},
    {"lu", "(; pivot=pivots)"},
    {"lu_unpack", "(X, Pivots)"},
    {"svd", "(X) -> U, S, VH"},
    {"eigvalsh", "(; uplo=UPLO)"},
};

}  // namespace
}  // namespace sampan::formats
