// Views need no kernel: on every device they only describe the same memory anew.

#include "ops/api.h"
#include "ops/recorder.h"
#include "ops/rules.h"
#include "ops/slice_range.h"

namespace sampan::views {
namespace {

Tensor row_major(const Tensor& x) {
  const GradMode unrecorded(false);
  return contiguous(x);
}

/// An empty view keeps its source's offset, which is sure to be inside the storage.
Tensor view_at(const Tensor& x, const Shape& shape, const Ints& strides, int64_t shift) {
  return x.view({shape, strides, x.layout().offset + (shape.contains(0) ? 0 : shift)});
}

}  // namespace

Tensor reshape(const Tensor& x, const Ints& /*shape*/, const Shape& out_shape) {
  if (!x.is_contiguous()) {
    if (const auto strides = reshaped_strides(x.shape(), x.strides(), out_shape))
      return view_at(x, out_shape, *strides, 0);
  }
  return view_at(row_major(x), out_shape, row_major_strides(out_shape), 0);
}

Tensor squeeze(const Tensor& x, const Ints& /*axes*/, const Shape& out_shape) { return reshape(x, {}, out_shape); }

Tensor unsqueeze(const Tensor& x, const Ints& /*axes*/, const Shape& out_shape) { return reshape(x, {}, out_shape); }

Tensor flatten(const Tensor& x, int64_t /*first*/, int64_t /*last*/, const Shape& out_shape) {
  return reshape(x, {}, out_shape);
}

Tensor transpose(const Tensor& x, const Ints& order, const Shape& out_shape) {
  Ints strides;
  for (const int64_t axis : order) strides.push_back(x.strides()[axis]);
  return view_at(x, out_shape, strides, 0);
}

Tensor slice(const Tensor& x, int64_t axis, int64_t start, int64_t stop, int64_t step, const Shape& out_shape) {
  Ints strides = x.strides();
  if (out_shape[axis] > 1) strides[axis] *= step;
  return view_at(x, out_shape, strides, SliceRange(x.dim(axis), start, stop, step).first * x.strides()[axis]);
}

Tensor select(const Tensor& x, int64_t axis, int64_t index, const Shape& out_shape) {
  Ints strides = x.strides();
  strides.erase(axis);
  return view_at(x, out_shape, strides, (index < 0 ? index + x.dim(axis) : index) * x.strides()[axis]);
}

Tensor diagonal(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2, const Shape& out_shape) {
  const int64_t down = x.strides()[axis1];
  const int64_t across = x.strides()[axis2];
  Ints strides = x.strides();
  strides.erase(std::max(axis1, axis2));
  strides.erase(std::min(axis1, axis2));
  strides.push_back(down + across);
  return view_at(x, out_shape, strides, offset < 0 ? -offset * down : offset * across);
}

Tensors unbind(const Tensor& x, int64_t axis) {
  Shape shape = x.shape();
  shape.erase(axis);
  Tensors pieces;
  for (int64_t index = 0; index < x.dim(axis); ++index) pieces.push_back(select(x, axis, index, shape));
  return pieces;
}

Tensor broadcast_to(const Tensor& x, const Ints& /*shape*/, const Shape& out_shape) {
  Ints strides(out_shape.size() - x.rank(), 0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) strides.push_back(x.dim(axis) == 1 ? 0 : x.strides()[axis]);
  return view_at(x, out_shape, strides, 0);
}

Tensor as_strided(const Tensor& x, const Ints& /*shape*/, const Ints& strides, int64_t offset, const Shape& out_shape) {
  return view_at(row_major(x), out_shape, strides, offset);
}

Tensor view_dtype(const Tensor& x, DType dtype, const Shape& out_shape) {
  const int64_t size = size_of(dtype);
  Layout layout{out_shape, x.strides(), x.layout().offset * x.item_size() / size};
  for (int64_t& stride : layout.strides) stride = stride * x.item_size() / size;
  if (size != x.item_size()) layout.strides.back() = 1;
  return {x.storage(), layout, dtype};
}

}  // namespace sampan::views
