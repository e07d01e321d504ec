# Reductions and scans. An empty list of axes means all of them.

- op: sum(Tensor x, int[] axes={}, bool keepdim=false)
  doc: Add up `x` along `axes`, in its own dtype.
  dtypes: [int, float, complex]
  traits: [widen]
  rule: reduction(x, axes, keepdim)
  grad:
    x: unreduce(grad, x.shape(), axes)

- op: mean(Tensor x, int[] axes={}, bool keepdim=false)
  doc: Average `x` along `axes`, in its own dtype.
  dtypes: [int, float, complex]
  traits: [widen]
  rule: reduction(x, axes, keepdim)
  grad:
    x: unreduce(grad / reduced_count(x.shape(), axes), x.shape(), axes)

- op: prod(Tensor x, int[] axes={}, bool keepdim=false)
  doc: Multiply the elements of `x` along `axes`.
  dtypes: [int, float, complex]
  traits: [dense, widen, holomorphic]
  rule: reduction(x, axes, keepdim)
  grad:
    x: unreduce(grad, x.shape(), axes) * product_of_others(x, axes)

- op: max(Tensor x, int[] axes={}, bool keepdim=false)
  doc: Return the largest element along `axes`, or NaN if there is one. Ties share the gradient.
  dtypes: [bool, int, float]
  traits: [widen]
  rule: extremum(x, axes, keepdim)
  grad:
    x: extremum_grad(grad, x, out, axes)

- op: min(Tensor x, int[] axes={}, bool keepdim=false)
  doc: Return the smallest element along `axes`, or NaN if there is one. Ties share the gradient.
  dtypes: [bool, int, float]
  traits: [widen]
  rule: extremum(x, axes, keepdim)
  grad:
    x: extremum_grad(grad, x, out, axes)

- op: all(Tensor x, int[] axes={}, bool keepdim=false)
  doc: Test whether every element along `axes` is true.
  dtypes: [bool]
  traits: [dense]
  rule: reduction(x, axes, keepdim)

- op: any(Tensor x, int[] axes={}, bool keepdim=false)
  doc: Test whether some element along `axes` is true.
  dtypes: [bool]
  traits: [dense]
  rule: reduction(x, axes, keepdim)

- op: squared_l2_norm(Tensor x)
  doc: Add up the squares of all elements.
  dtypes: [float]
  traits: [dense, widen]
  rule: Spec{{}, x.dtype()}
  grad: {x: x * (grad * 2)}

- op: argmax(Tensor x, int axis, bool keepdim=false)
  doc: Return the first position of the largest element along `axis`. NaN counts as largest.
  dtypes: [bool, int, float]
  traits: [dense, widen]
  rule: position_of_extremum(x, axis, keepdim)

- op: argmin(Tensor x, int axis, bool keepdim=false)
  doc: Return the first position of the smallest element along `axis`. NaN counts as smallest.
  dtypes: [bool, int, float]
  traits: [dense, widen]
  rule: position_of_extremum(x, axis, keepdim)

- op: cumsum(Tensor x, int axis)
  doc: Return the running sums along `axis`.
  dtypes: [int, float, complex]
  traits: [dense, widen]
  rule: along_axis(x, axis)
  grad:
    x: reversed(cumsum(reversed(grad, axis), axis), axis)

- op: cumprod(Tensor x, int axis)
  doc: Return the running products along `axis`.
  dtypes: [int, float, complex]
  traits: [dense, widen, holomorphic]
  rule: along_axis(x, axis)
  grad:
    x: cumprod_grad(grad, x, out, axis)

- op: logcumsumexp(Tensor x, int axis)
  doc: Return the logarithms of the running sums of `exp(x)` along `axis`, without overflow.
  dtypes: [float]
  traits: [dense, widen]
  rule: along_axis(x, axis)
  grad:
    x: logcumsumexp_grad(grad, x, out, axis)

- op: sort(Tensor x, int axis, bool descending=false) -> values, indices
  doc: Sort along `axis`, keeping the order of equal elements. NaN counts as largest.
  dtypes: [bool, int, float]
  traits: [dense, widen]
  grad:
    x: unsort(grad, x.shape(), indices, axis)

- op: topk(Tensor x, int k, int axis, bool largest=true) -> values, indices
  doc: Return the first `k` elements that a sort along `axis` would give.
  dtypes: [bool, int, float]
  traits: [dense, widen]
  grad:
    x: unsort(grad, x.shape(), indices, axis)
