#include <cmath>

#include "cpu/blend.h"
#include "cpu/copy.h"
#include "cpu/kernels.h"
#include "ops/pad_runs.h"

namespace sampan::cpu {
namespace {

/// Gives the taps of each point: the corners of its cell that lie inside `images`.
class Corners {
 public:
  Corners(const Tensor& images, const Tensor& points, const Ints& slopes)
      : size_(images.shape().begin() + 2, images.shape().end()),
        points_(dense(points, DType::Float64)),
        slopes_(slopes),
        per_image_(AxisSplit(points.shape(), 1, points.rank() - 1).length) {}

  void operator()(int64_t point, Taps& taps) const {
    const int64_t axes = std::ssize(size_);
    taps.push_back({point / per_image_, 1});
    for (int64_t axis = 0; axis < axes; ++axis) {
      const int64_t coordinate = axes - 1 - axis;
      const int64_t length = size_[axis];
      const double at = points_.data<double>()[point * axes + coordinate];
      if (length == 0 || at < -1 || at >= length) return taps.clear();
      // NaN takes the first cell, and spreads through the weights.
      const int64_t below = std::isnan(at) ? 0 : static_cast<int64_t>(std::floor(at));
      const bool slope = slopes_.contains(coordinate);
      const double upper = slope ? 1 : at - below;
      const double lower = slope ? -1 : 1 - upper;
      const bool has_upper = below + 1 < length && upper != 0;
      for (size_t i = 0, count = taps.size(); i < count; ++i) {
        const auto [source, weight] = taps[i];
        const Tap high{source * length + below + 1, weight * upper};
        taps[i] = below < 0 ? high : Tap{source * length + below, weight * lower};
        if (below >= 0 && has_upper) taps.push_back(high);
      }
    }
  }

 private:
  Ints size_;
  Tensor points_;
  Ints slopes_;
  int64_t per_image_;
};

}  // namespace

void pad(const Tensor& x, const Ints& paddings, const std::string& mode, const Scalar& value, Tensor& out) {
  if (out.numel() == 0) return;
  Tensor filler = Tensor::empty({}, x.dtype());
  full({}, value, x.dtype(), filler);
  for_each_pad_box(x.shape(), paddings, mode, [&](const PadRuns& runs) {
    Layout target = out.layout();
    Layout source = x.layout();
    bool repeats = false;
    for (size_t axis = 0; axis < runs.size(); ++axis) {
      const auto [to, from, step, count] = runs[axis];
      target.shape[axis] = source.shape[axis] = count;
      target.offset += to * target.strides[axis];
      source.offset += from * source.strides[axis];
      source.strides[axis] *= step;
      repeats |= step == 0;
    }
    copy(out.view(target), repeats && mode == "constant" ? filler : x.view(source));
  });
}

void sample(const Tensor& x, const Tensor& points, const Ints& slopes, Tensor& out) {
  gather_pixels(out, x, Corners(x, points, slopes));
}

void sample_grad(const Tensor& upstream, const Tensor& points, const Ints& /*size*/, const Ints& slopes, Tensor& out) {
  scatter_pixels(out, upstream, out.dim(0), Corners(out, points, slopes));
}

}  // namespace sampan::cpu
