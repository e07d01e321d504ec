"""Linear algebra."""

from sampan.tensor.linalg import cross, det, matmul, matrix_norm, norm, vector_norm

__all__ = ["cross", "det", "matmul", "matrix_norm", "norm", "vector_norm"]
