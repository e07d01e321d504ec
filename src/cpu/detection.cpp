#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/parallel.h"
#include "cpu/blend.h"
#include "cpu/copy.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

/// The corners of a box, each as (x, y).
struct Box {
  std::array<double, 2> low;
  std::array<double, 2> high;
};

/// Boxes, and the image of each in a batch of shape `shape`.
struct Regions {
  Regions(const Shape& shape, const Tensor& given_boxes, const Tensor& given_images)
      : extent{shape[3], shape[2]}, boxes(dense(given_boxes, DType::Float64)), images(dense(given_images)) {
    for (const int64_t image : std::span(images.data<int64_t>(), images.numel())) {
      if (image < 0 || image >= shape[0]) {
        fail(ErrorKind::OutOfRange, "image {} is out of range for a batch of {}", image, shape[0]);
      }
    }
  }

  const Box& box(int64_t i) const { return boxes.data<Box>()[i]; }
  int64_t image(int64_t i) const { return images.data<int64_t>()[i]; }

  std::array<int64_t, 2> extent;
  Tensor boxes;
  Tensor images;
};

/// Gives the taps of each bin of `roi_align`. They are products of those along its sides.
struct Bins {
  void operator()(int64_t bin, Taps& taps) const {
    const int64_t i = bin / (size[0] * size[1]);
    const auto columns = along(0, regions.box(i), bin % size[0]);
    for (const auto [y, y_weight] : along(1, regions.box(i), bin / size[0] % size[1])) {
      const int64_t row = (regions.image(i) * regions.extent[1] + y) * regions.extent[0];
      for (const auto [x, x_weight] : columns) taps.push_back({row + x, y_weight * x_weight});
    }
  }

  SmallVector<Tap, 16> along(size_t axis, const Box& box, int64_t bin) const {
    const int64_t length = regions.extent[axis];
    const double side = box.high[axis] - box.low[axis];
    const double width = (aligned ? side : std::max(side, 1.0)) / size[axis];
    const double count = samples > 0 ? samples : std::ceil(width);
    const double step = width / count;
    const double start = box.low[axis] - (aligned ? 0.5 : 0) + bin * width + step / 2;
    SmallVector<Tap, 16> taps;
    const auto add = [&](int64_t source, double weight) {
      for (size_t k = taps.size(); k-- > 0 && k + 3 > taps.size();) {
        if (taps[k].source == source) return void(taps[k].weight += weight);
      }
      if (weight != 0) taps.push_back({source, weight});
    };
    // A huge bin takes no longer than the image: its samples are over half a pixel apart, and those outside are 0.
    const double skipped = samples > 0 ? 0 : std::max(std::floor((-1 - start) / step), 0.0);
    const int64_t most = samples > 0 ? samples : 2 * length + 8;
    for (int64_t k = 0; k < most && skipped + k < count && length > 0; ++k) {
      const double at = start + (skipped + k) * step;
      if (!(at >= -1 && at <= length)) continue;
      const double inside = std::clamp<double>(at, 0, length - 1);
      const auto below = static_cast<int64_t>(inside);
      add(below, (1 - (inside - below)) / count);
      add(below + 1, (inside - below) / count);
    }
    return taps;
  }

  Regions regions;
  /// The number of bins along x and y.
  std::array<int64_t, 2> size;
  int64_t samples;
  bool aligned;
};

/// The pixels along one axis in a bin of `roi_argmax`. The arithmetic is that of the input's type, as in Paddle.
template <class T>
std::pair<int64_t, int64_t> pixels_in_bin(const Regions& regions, int64_t i, size_t axis, int64_t bin, int64_t bins) {
  const T low = std::round(regions.box(i).low[axis]);
  const T width = std::max<T>(std::round(regions.box(i).high[axis]) - low + 1, 1) / bins;
  const auto inside = [&](double at) {
    return static_cast<int64_t>(std::fmin(std::fmax(at, 0), regions.extent[axis]));
  };
  return {inside(low + std::floor(bin * width)), inside(low + std::ceil((bin + 1) * width))};
}

/// Intersection over union.
double overlap(const Box& a, const Box& b, double extra) {
  double shared = 1;
  for (size_t axis = 0; axis < 2; ++axis) {
    const double side = std::min(a.high[axis], b.high[axis]) - std::max(a.low[axis], b.low[axis]);
    if (side < 0) return 0;
    shared *= side + extra;
  }
  const auto area = [&](const Box& box) {
    return (box.high[0] - box.low[0] + extra) * (box.high[1] - box.low[1] + extra);
  };
  return shared / (area(a) + area(b) - shared);
}

}  // namespace

void roi_align(const Tensor& x, const Tensor& boxes, const Tensor& images, const Ints& size, int64_t samples,
               bool aligned, Tensor& out) {
  gather_pixels(out, x, Bins{{x.shape(), boxes, images}, {size[1], size[0]}, samples, aligned});
}

void roi_align_grad(const Tensor& upstream, const Tensor& boxes, const Tensor& images, const Ints& shape,
                    int64_t samples, bool aligned, Tensor& out) {
  scatter_pixels(out, upstream, 1, Bins{{shape, boxes, images}, {upstream.dim(3), upstream.dim(2)}, samples, aligned});
}

void roi_argmax(const Tensor& x, const Tensor& boxes, const Tensor& images, const Ints& size, Tensor& out) {
  const Regions regions(x.shape(), boxes, images);
  const int64_t channels = x.dim(1);
  const int64_t width = x.dim(3);
  const int64_t bins = size[0] * size[1];
  visit_dtype<kFloat - kHalf>(x.dtype(), [&]<class T>() {
    parallel_for(channels > 0 ? boxes.dim(0) * bins : 0, grain_for(16 * channels), [&](int64_t begin, int64_t end) {
      for (int64_t item = begin; item < end; ++item) {
        const int64_t i = item / bins;
        const int64_t bin = item % bins;
        const auto [left, right] = pixels_in_bin<T>(regions, i, 0, bin % size[1], size[1]);
        const auto [top, bottom] = pixels_in_bin<T>(regions, i, 1, bin / size[1], size[0]);
        for (int64_t channel = 0; channel < channels; ++channel) {
          const T* plane = x.data<T>() + (regions.image(i) * channels + channel) * x.dim(2) * width;
          int64_t best = -1;
          for (int64_t row = top; row < bottom; ++row) {
            for (int64_t at = row * width + left; at < row * width + right; ++at) {
              if (best < 0 || plane[at] > plane[best] || std::isnan(plane[at])) best = at;
            }
          }
          out.data<int64_t>()[(i * channels + channel) * bins + bin] = best;
        }
      }
    });
  });
}

void nms(const Tensor& boxes, const Tensor& groups, double threshold, double decay, double extra, Tensor& out) {
  struct Group {
    double threshold;
    std::vector<Box> kept;
  };
  std::unordered_map<int64_t, Group> seen;
  const Tensor wide = dense(boxes, DType::Float64);
  for (int64_t i = 0; i < boxes.dim(0); ++i) {
    const Box& box = wide.data<Box>()[i];
    Group& group = seen.try_emplace(groups ? groups.data<int64_t>()[i] : 0, Group{threshold}).first->second;
    // Compared in float32, an overlap of 3 in 10 does not exceed 0.3.
    const auto hides = [&](const Box& other) {
      return static_cast<float>(overlap(box, other, extra)) > static_cast<float>(group.threshold);
    };
    const bool keep = std::ranges::none_of(group.kept, hides);
    out.data<bool>()[i] = keep;
    if (keep) group.kept.push_back(box);
    if (keep && decay < 1 && group.threshold > 0.5) group.threshold *= decay;
  }
}

}  // namespace sampan::cpu
