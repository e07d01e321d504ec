"""Linear algebra."""

from sampan.tensor.decomposition import (
    cholesky,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    householder_product,
    lu,
    lu_unpack,
    ormqr,
    pca_lowrank,
    qr,
    svd,
    svd_lowrank,
    svdvals,
)
from sampan.tensor.einsum import multi_dot
from sampan.tensor.linalg import corrcoef, cov, cross, det, matmul, matrix_norm, norm, vecdot, vector_norm
from sampan.tensor.manipulation import diagonal, matrix_transpose
from sampan.tensor.solvers import (
    cholesky_inverse,
    cholesky_solve,
    cond,
    lstsq,
    lu_solve,
    matrix_exp,
    matrix_power,
    matrix_rank,
    pinv,
    slogdet,
    solve,
    triangular_solve,
)
from sampan.tensor.solvers import inverse as inv

__all__ = [
    "cholesky", "cholesky_inverse", "cholesky_solve", "cond", "corrcoef", "cov", "cross", "det", "diagonal", "eig",
    "eigh", "eigvals", "eigvalsh", "householder_product", "inv", "lstsq", "lu", "lu_solve", "lu_unpack", "matmul",
    "matrix_exp", "matrix_norm", "matrix_power", "matrix_rank", "matrix_transpose", "multi_dot", "norm", "ormqr",
    "pca_lowrank", "pinv", "qr", "slogdet", "solve", "svd", "svd_lowrank", "svdvals", "triangular_solve", "vecdot",
    "vector_norm",
]  # fmt: skip
