# Object detection. A box is a row (x1, y1, x2, y2), and `images` gives the int64 position in the batch of each.

- op: roi_align(Tensor x, Tensor boxes, Tensor images, int[] size, int samples, bool aligned)
  doc: Average `samples` squared bilinear samples in each of the `size` bins of each box, or about one a pixel if that is not positive.
  dtypes: [float]
  traits: [widen, channels_last, cpu_only]
  grad:
    x: roi_align_grad(grad, boxes, images, x.shape(), samples, aligned)

- op: roi_align_grad(Tensor upstream, Tensor boxes, Tensor images, int[] shape, int samples, bool aligned)
  doc: The gradient of `roi_align` for an input of the given `shape`.
  dtypes: [float]
  traits: [widen, channels_last, cpu_only]
  grad:
    upstream: roi_align(grad, boxes, images, space_of(upstream.shape()), samples, aligned)

- op: roi_argmax(Tensor x, Tensor boxes, Tensor images, int[] size)
  doc: Return the flat position, in its channel, of the largest element in each of the `size` bins of each box, or -1 for an empty bin.
  dtypes: [float]
  traits: [dense, widen, cpu_only]

- op: nms(Tensor boxes, Tensor? groups, float threshold, float decay=1, float extra=0)
  doc: Mark each box that overlaps no earlier marked one of its int64 group by over `threshold`, which each mark multiplies by `decay` while it exceeds 0.5. Sides are longer by `extra`.
  dtypes: [float]
  traits: [dense, widen, cpu_only]
