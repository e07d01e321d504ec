#include <algorithm>

#include "ops/rules.h"

namespace sampan::rules {
namespace {

/// No memory holds such a length, and sums of a few cannot overflow.
constexpr int64_t kHuge = int64_t{1} << 56;

/// Images like those of `x`, of another size.
Spec resized(const Tensor& x, const Ints& size) {
  Shape shape = {x.dim(0), x.dim(1)};
  shape.append(size.begin(), size.end());
  return {shape, x.dtype()};
}

/// Returns the lengths between the batch and the coordinates.
Ints check_points(const Tensor& x, const Tensor& points, int64_t axes, const Ints& slopes) {
  require(kFloat.has(points.dtype()), "the points must be floats, not {}", points.dtype());
  require(axes >= 1 && axes <= 3, "images must have 1 to 3 spatial axes, not {}", axes);
  require(
      points.rank() >= 3 && x.rank() >= 3 && compatible(points.dim(0), x.dim(0)) && compatible(points.dim(-1), axes),
      "for shape {} the points must have shape [batch, ..., {}], not {}", x.shape(), axes, points.shape());
  for (const int64_t slope : slopes) {
    require(slope >= 0 && slope < axes && std::ranges::count(slopes, slope) == 1,
            "the slopes {} must be different coordinates out of {}", slopes, axes);
  }
  return {points.shape().begin() + 1, points.shape().end() - 1};
}

}  // namespace

Spec pad(const Tensor& x, Ints& paddings, std::string& mode, Scalar& /*value*/) {
  require(mode == "constant" || mode == "reflect" || mode == "replicate" || mode == "circular",
          "the mode must be constant, reflect, replicate or circular, not {}", mode);
  require(std::ssize(paddings) == 2 * x.rank(), "shape {} needs two paddings an axis, not {}", x.shape(), paddings);
  require(std::ranges::all_of(paddings, [](int64_t n) { return n > -kHuge && n < kHuge; }),
          "the paddings {} are too large", paddings);
  Spec result = x.spec();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    int64_t& length = result.shape[axis];
    if (length == kUnknown) continue;
    const int64_t widest = std::max(paddings[2 * axis], paddings[2 * axis + 1]);
    require(mode == "constant" || widest <= 0 || length > (mode == "reflect" ? widest : 0),
            "axis {} of shape {} is too short for a padding of {} in {} mode", axis, x.shape(), widest, mode);
    length += paddings[2 * axis] + paddings[2 * axis + 1];
    require(length >= 0, "the paddings {} crop more than axis {} of shape {} has", paddings, axis, x.shape());
  }
  return result;
}

Spec interpolate(const Tensor& x, Ints& size, std::string& mode, bool& /*align_corners*/, int64_t& align_mode,
                 bool& antialias, double& scale_d, double& scale_h, double& scale_w) {
  require(x.rank() >= 3 && x.rank() <= 5, "the input must have 3 to 5 axes, but has shape {}", x.shape());
  require(std::ssize(size) == x.rank() - 2 && std::ranges::min(size) > 0,
          "the size must be {} positive lengths for shape {}, not {}", x.rank() - 2, x.shape(), size);
  require(std::count(x.shape().begin() + 2, x.shape().end(), 0) == 0, "the images of shape {} are empty", x.shape());
  require(mode == "nearest" || mode == "linear" || mode == "cubic", "the mode must be nearest, linear or cubic, not {}",
          mode);
  require(!antialias || mode != "nearest", "nearest mode has no antialiasing");
  require(align_mode == 0 || align_mode == 1, "align_mode must be 0 or 1, not {}", align_mode);
  for (const double scale : {scale_d, scale_h, scale_w}) {
    require(scale == 0 || (scale * kHuge > 1 && scale < kHuge), "the scale {} is out of range", scale);
  }
  return resized(x, size);
}

Spec sample(const Tensor& x, const Tensor& points, Ints& slopes) {
  return resized(x, check_points(x, points, x.rank() - 2, slopes));
}

Spec sample_grad(const Tensor& upstream, const Tensor& points, Ints& size, Ints& slopes) {
  const Shape shape = resized(upstream, check_points(upstream, points, std::ssize(size), slopes)).shape;
  require(compatible(upstream.shape(), shape), "the gradient must have shape {}, not {}", shape, upstream.shape());
  return resized(upstream, created(size, upstream.dtype()).shape);
}

}  // namespace sampan::rules
