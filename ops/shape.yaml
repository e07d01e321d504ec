# Views, copies and rearrangements.

- op: assign(Tensor x)
  doc: Copy `x` into new, row-major memory.
  traits: [keeps_layout]
  rule: x.spec()
  grad: {x: grad}

- op: cast(Tensor x, DType dtype)
  doc: Copy `x` into another dtype.
  traits: [keeps_layout]
  rule: Spec{x.shape(), dtype}
  grad: {x: grad}

- op: copy_(Tensor! target, Tensor source) -> void
  doc: Store `source`, broadcast and cast, in `target`, unseen by the tape.
  traits: [crosses_places]

- op: transfer(Tensor x, int device)
  doc: Copy `x` to the GPU of this number, or for -1 to the CPU.
  traits: [crosses_places]
  rule: Spec{x.shape(), x.dtype(), Place::numbered(device)}
  grad: {x: grad}

- op: reshape(Tensor x, int[] shape)
  doc: Give `x` another shape, in which one length may be -1. It copies only if no view will do.
  traits: [view]
  grad:
    x: reshape(grad, x.shape())

- op: transpose(Tensor x, int[] order)
  doc: View `x` with its axes in another order.
  traits: [view]
  grad:
    x: transpose(grad, inverse_permutation(order))

- op: slice(Tensor x, int axis, int start, int stop, int step=1)
  doc: View a range of `axis`. The bounds follow Python's rules.
  traits: [view]
  grad:
    x: embed(grad, x.shape(), slice, axis, start, stop, step)

- op: select(Tensor x, int axis, int index)
  doc: View one position of `axis`, dropping that axis.
  traits: [view]
  grad:
    x: embed(grad, x.shape(), select, axis, index)

- op: diagonal(Tensor x, int offset, int axis1, int axis2)
  doc: View a diagonal of the matrices in `axis1` and `axis2`, as the last axis.
  traits: [view]
  grad:
    x: embed(grad, x.shape(), diagonal, offset, axis1, axis2)

- op: unbind(Tensor x, int axis) -> Tensor[]
  doc: View every position of `axis`.
  traits: [view]
  grad:
    x: stack(grads, axis)

- op: broadcast_to(Tensor x, int[] shape)
  doc: View `x` repeated to fill `shape`.
  traits: [view]
  grad: {x: grad}

- op: as_strided(Tensor x, int[] shape, int[] strides, int offset)
  doc: View the elements of `x`, counted in row-major order, through any strides.
  traits: [view]
  grad:
    x: reshape(spread(grad, x.numel(), {shape, strides, offset}), x.shape())

- op: view_dtype(Tensor x, DType dtype)
  doc: View the bytes of `x` as another dtype. The last axis grows or shrinks to cover them.
  traits: [view]

- op: concat(Tensor[] xs, int axis)
  doc: Join tensors along an axis that they have.
  traits: [keeps_layout]
  grad:
    xs: unconcat(grad, shapes_of(xs), axis)

- op: split(Tensor x, int[] sections, int axis) -> Tensor[]
  doc: Copy `x` into pieces of the given lengths along `axis`. One length may be -1.
  traits: [keeps_layout]
  grad:
    x: concat(grads, axis)

- op: stack(Tensor[] xs, int axis)
  doc: Join tensors of one shape along a new axis.
  traits: [composite]

- op: squeeze(Tensor x, int[] axes)
  doc: View `x` without those of `axes` that have length 1. No axes means all of them.
  traits: [view]
  grad:
    x: reshape(grad, x.shape())

- op: unsqueeze(Tensor x, int[] axes)
  doc: View `x` with a new axis of length 1 at each of `axes` in turn.
  traits: [view]
  grad:
    x: reshape(grad, x.shape())

- op: flatten(Tensor x, int first=0, int last=-1)
  doc: Merge the axes from `first` to `last` into one.
  traits: [view]
  grad:
    x: reshape(grad, x.shape())

- op: contiguous(Tensor x)
  doc: Return `x` if it is row-major, and a row-major copy if not.
  traits: [composite]
