# Reading and writing through index tensors. An index may count from the end.

- op: index_get(Tensor x, Tensor[] indices, int axis=0)
  doc: Index consecutive axes, from `axis` on. The indices broadcast together, and their shape replaces those axes.
  traits: [dense]
  grad:
    x: index_put(zeros(x.shape(), x.dtype()), grad, indices, axis, "add")

- op: index_put(Tensor x, Tensor value, Tensor[] indices, int axis, str mode)
  doc: Return `x` with `value` put where `index_get` reads, by `mode` assign (the last of several wins) or add.
  traits: [dense, in_place]
  grad:
    x: 'mode == "add" ? grad : index_put(grad, zeros({}, grad.dtype()), indices, axis, mode)'
    value: index_get(grad, indices, axis)

- op: index_reduce(Tensor x, Tensor value, Tensor[] indices, int axis, str mode)
  doc: As `index_put`, by `mode` multiply, max or min.
  dtypes: [int, float]
  traits: [dense, widen]
  grad:
    x: grad * index_reduce_by_x(x, value, out, indices, axis, mode)
    value: index_get(grad, indices, axis) * index_reduce_by_value(x, value, out, indices, axis, mode)

- op: take_along_axis(Tensor x, Tensor index, int axis)
  doc: Pick, for each element of `index`, that position along `axis`.
  traits: [composite]

- op: put_along_axis(Tensor x, Tensor value, Tensor index, int axis, str mode)
  doc: Return `x` with `value` put where `take_along_axis` reads, by a mode of `index_put` or `index_reduce`.
  traits: [composite]

- op: embedding(Tensor weight, Tensor ids, int padding=-1)
  doc: Look up rows of `weight`. The id `padding`, if it is not -1, gives zeros.
  traits: [dense]
  grad:
    weight: embedding_grad(grad, weight.shape(), ids, padding)

- op: nonzero(Tensor x)
  doc: List the coordinates of the true elements, one a row.
  dtypes: [bool]
  traits: [dense]
  rule: Spec{{kUnknown, x.rank()}, DType::Int64}
