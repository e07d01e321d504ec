#include "ops/gradients.h"
#include "ops/pad_runs.h"

namespace sampan {

Tensor pad_grad(const Tensor& grad, const Shape& shape, const Ints& paddings, const std::string& mode) {
  Ints opposite;
  for (const int64_t padding : paddings) opposite.push_back(-padding);
  Tensor result = pad(grad, opposite, "constant");
  if (mode == "constant" || grad.numel() == 0) return result;
  // Each box of the margin adds to the elements that it repeats.
  for_each_pad_box(shape, paddings, mode, [&](const PadRuns& runs) {
    Tensor box = grad;
    Tensor target = result;
    bool in_margin = false;
    for (int64_t axis = 0; axis < std::ssize(runs); ++axis) {
      const auto [to, from, step, count] = runs[axis];
      in_margin |= to != from + paddings[2 * axis];
      box = slice(box, axis, to, to + count);
      if (step == 0 && count > 1) box = sum(box, {axis}, true);
      if (step < 0) box = reversed(box, axis);
      const int64_t first = step < 0 ? from - count + 1 : from;
      target = slice(target, axis, first, first + box.dim(axis));
    }
    if (in_margin) add_(target, box);
  });
  return result;
}

Tensor sample_grad_points(const Tensor& grad, const Tensor& x, const Tensor& points, const Ints& slopes) {
  Tensors parts;
  for (int64_t coordinate = 0; coordinate < points.dim(-1); ++coordinate) {
    Ints more = slopes;
    more.push_back(coordinate);
    parts.push_back(slopes.contains(coordinate) ? zeros_like(select(points, -1, 0))
                                                : sum(grad * sample(x, points, more), {1}));
  }
  return stack(parts, -1);
}

}  // namespace sampan
