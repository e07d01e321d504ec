#include "ops/gradients.h"

namespace sampan {

Ints space_of(const Shape& image) { return {image.begin() + 2, image.end()}; }

Tensor sum_by_channel(const Tensor& image) {
  Ints axes = {0};
  for (int64_t axis = 2; axis < image.rank(); ++axis) axes.push_back(axis);
  return sum(image, axes);
}

Tensor crop_space(Tensor image, const Shape& shape) {
  for (int64_t axis = 2; axis < image.rank(); ++axis) {
    if (image.dim(axis) != shape[axis]) image = slice(image, axis, 0, shape[axis]);
  }
  return image;
}

Tensor unpool(const Tensor& values, const Tensor& positions, const Shape& shape) {
  // One more place at the end takes what empty windows point to.
  const int64_t pixels = product(space_of(shape));
  const Tensor places = zeros({shape[0], shape[1], pixels + 1}, values.dtype());
  const Tensor filled = put_along_axis(places, flatten(values, 2), flatten(positions, 2), 2, "add");
  return reshape(slice(filled, 2, 0, pixels), shape);
}

}  // namespace sampan
