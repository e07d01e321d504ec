# Finding positions along a line. NaN counts as largest.

- op: searchsorted(Tensor sorted, Tensor values, bool right=false)
  doc: Count, for each value, the elements in its row of `sorted` that are below it, or with `right` not above it.
  dtypes: [bool, int, float]
  traits: [dense, widen]

- op: running_extremum(Tensor x, int axis, bool largest)
  doc: Return the last position of the largest, or smallest, element so far along `axis`. NaN wins either way.
  dtypes: [bool, int, float]
  traits: [dense, widen]
  rule: Spec{along_axis(x, axis).shape, DType::Int64}
