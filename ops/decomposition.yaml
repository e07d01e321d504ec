# Decompositions and solvers, of each matrix in the last two axes.
#
# An eigenvector or singular vector has length 1, and its largest element is real and positive. That makes the results
# unique, and the gradients allow for it.

- op: triangular_solve(Tensor x, Tensor y, bool upper, bool unit=false)
  doc: Solve `x @ out = y`, reading one triangle of `x`, and ones for its diagonal if `unit`. Leading axes broadcast.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  rule: rules::solve(x, y)
  grad:
    x, y: triangular_solve_grad(grad, x, out, upper, unit)

- op: solve(Tensor x, Tensor y)
  doc: Solve `x @ out = y` for a regular `x`. Leading axes broadcast.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  grad:
    x, y: solve_grad(grad, x, out)

- op: lu(Tensor x) -> factors, pivots
  doc: Factor `x` with partial pivoting. L lies below the diagonal, and U on and above it. The pivots count from 1.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  grad:
    x: lu_grad(grad, factors, pivots)

- op: pivoted_rows(Tensor pivots, int rows)
  doc: Return, for each row of L @ U, the row of the factored matrix that it is.
  dtypes: [int32, int64]
  traits: [cpu_only]

- op: cholesky(Tensor x)
  doc: Return the lower triangular L for which `L @ L^H` is the Hermitian part of `x`.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  rule: rules::cofactor(x)
  grad:
    x: cholesky_grad(grad, out)

- op: matrix_exp(Tensor x)
  doc: Return the exponential of a matrix.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  rule: rules::cofactor(x)
  grad:
    x: matrix_exp_grad(grad, x)

- op: qr(Tensor x) -> q, r
  doc: Return the reduced QR decomposition, with LAPACK's signs.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  grad:
    x: qr_grad(grads[0], grads[1], q, r)

- op: svd(Tensor x) -> u, s, vh
  doc: Return the reduced singular value decomposition, with the largest value first.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  grad:
    x: svd_grad(grads, u, s, vh)

- op: svdvals(Tensor x)
  doc: Return the singular values, with the largest first.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  rule: rules::svd(x)[1]
  grad:
    x: svdvals_grad(grad, x)

- op: eigh(Tensor x) -> values, vectors
  doc: Return the ascending eigenvalues of the Hermitian part of `x`, and its eigenvectors as columns.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  grad:
    x: eigh_grad(grads, values, vectors)

- op: eigvalsh(Tensor x)
  doc: Return the ascending eigenvalues of the Hermitian part of `x`.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  rule: rules::eigh(x)[0]
  grad:
    x: eigvalsh_grad(grad, x)

- op: eig(Tensor x) -> values, vectors
  doc: Return the complex eigenvalues of `x`, and its right eigenvectors as columns.
  dtypes: [float32, float64, complex]
  traits: [cpu_only]
  grad:
    x: eig_grad(grads, values, vectors)
