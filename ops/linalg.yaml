# Matrix products and linear algebra.

- op: matmul(Tensor x, Tensor y, bool transpose_x=false, bool transpose_y=false)
  doc: Multiply matrices, broadcasting their leading axes. A vector is a row on the left and a column on the right.
  dtypes: [int, float, complex]
  traits: [promote_to_complex, widen, holomorphic]
  grad:
    x: matmul_grad_x(grad, x.shape(), y, transpose_x, transpose_y)
    y: matmul_grad_y(grad, x, y.shape(), transpose_x, transpose_y)

- op: linear(Tensor x, Tensor weight, Tensor? bias)
  doc: Return `x @ weight + bias` for a matrix `weight` and a vector `bias`.
  dtypes: [float, complex]
  traits: [widen, holomorphic]
  grad:
    x: matmul_grad_x(grad, x.shape(), weight, false, false)
    weight: matmul_grad_y(grad, x, weight.shape(), false, false)
    bias: grad

- op: cross(Tensor x, Tensor y, int axis)
  doc: Return the cross product of the 3-vectors along `axis`.
  dtypes: [int, float, complex]
  traits: [composite]

- op: det(Tensor x)
  doc: Return the determinant of each matrix in the last two axes.
  dtypes: [float, complex]
  traits: [holomorphic, cpu_only]
  grad:
    x: unsqueeze(grad, {-1, -1}) * cofactor(x)

- op: cofactor(Tensor x)
  doc: Return the cofactors of each matrix, singular or not. Its own gradient needs a regular matrix.
  dtypes: [float, complex]
  traits: [holomorphic, cpu_only]
  grad:
    x: cofactor_grad(grad, x, out)
