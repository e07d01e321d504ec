#include <algorithm>

#include "ops/rules.h"

namespace sampan::rules {
namespace {

constexpr int64_t kMaxSamples = 1024;

void check_boxes(const Tensor& boxes, const Tensor& labels) {
  require(compatible(boxes.shape(), {kUnknown, 4}) && kFloat.has(boxes.dtype()),
          "the boxes must be floats of shape [count, 4], not {} of shape {}", boxes.dtype(), boxes.shape());
  if (!labels) return;
  require(compatible(labels.shape(), {boxes.dim(0)}) && labels.dtype() == DType::Int64,
          "{} boxes need one int64 each, not {} of shape {}", boxes.dim(0), labels.dtype(), labels.shape());
}

Shape bins(const Shape& shape, const Tensor& boxes, const Tensor& images, const Ints& size, int64_t samples = 0) {
  require(shape.size() == 4, "the images must have 4 axes, but have shape {}", shape);
  check_boxes(boxes, images);
  require(size.size() == 2 && std::ranges::min(size) > 0, "the size must be 2 positive lengths, not {}", size);
  require(samples <= kMaxSamples, "a bin takes at most {} samples a side, not {}", kMaxSamples, samples);
  return {boxes.dim(0), shape[1], size[0], size[1]};
}

}  // namespace

Spec roi_align(const Tensor& x, const Tensor& boxes, const Tensor& images, Ints& size, int64_t& samples,
               bool& /*aligned*/) {
  return {bins(x.shape(), boxes, images, size, samples), x.dtype()};
}

Spec roi_align_grad(const Tensor& upstream, const Tensor& boxes, const Tensor& images, Ints& shape, int64_t& samples,
                    bool& /*aligned*/) {
  require(upstream.rank() == 4, "the gradient must have 4 axes, but has shape {}", upstream.shape());
  Ints size = {upstream.dim(2), upstream.dim(3)};
  std::ranges::replace(size, kUnknown, 1);
  const Shape expected = bins(shape, boxes, images, size, samples);
  require(compatible(upstream.shape(), expected), "the gradient must have shape {}, not {}", expected,
          upstream.shape());
  return created(shape, upstream.dtype());
}

Spec roi_argmax(const Tensor& x, const Tensor& boxes, const Tensor& images, Ints& size) {
  return {bins(x.shape(), boxes, images, size), DType::Int64};
}

Spec nms(const Tensor& boxes, const Tensor& groups, double& /*threshold*/, double& /*decay*/, double& /*extra*/) {
  check_boxes(boxes, groups);
  return {{boxes.dim(0)}, DType::Bool};
}

}  // namespace sampan::rules
