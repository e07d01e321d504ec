#pragma once

#include "formats/ops/shared.h"

/// The last axis of boxes is (x1, y1, x2, y2). `extra` is 1 where those name pixels, and a box includes both ends.
namespace sampan::formats {

inline Tensor first_pair(const Tensor& boxes) { return slice(boxes, -1, 0, 2); }
inline Tensor second_pair(const Tensor& boxes) { return slice(boxes, -1, 2, 4); }
/// (width, height).
inline Tensor sides_of(const Tensor& boxes, double extra) { return second_pair(boxes) - first_pair(boxes) + extra; }
/// It is 0 for a box that is inside out.
inline Tensor area_of(const Tensor& boxes, double extra) {
  return prod(fill_where(sides_of(boxes, 0) < 0, 0, sides_of(boxes, extra)), {-1});
}
/// From rows of (height, width) to (width, height, width, height).
inline Tensor extent_of(const Tensor& sizes, DType dtype) {
  return pick(to_dtype(sizes, dtype), vector_of({1, 0, 1, 0}, DType::Int64), 1);
}

/// Moves `priors` by a shift in units of their sides, and by the logarithm of a stretch of up to `largest`.
Tensor decode_boxes(const Tensor& priors, const Tensor& deltas, double extra, double largest = kInfinity);

}  // namespace sampan::formats
