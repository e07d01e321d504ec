#pragma once

#include <algorithm>
#include <string_view>

#include "core/function_ref.h"
#include "core/shape.h"

namespace sampan {

/// Along one axis, `count` padded positions from `to` on, which read those from `from` on in steps of 1, 0 or -1.
struct PadRun {
  int64_t to;
  int64_t from;
  int64_t step;
  int64_t count;
};

using PadRuns = SmallVector<PadRun, 6>;

/// Covers the padded form of `shape` with boxes, each given as one run an axis. Constant mode has those of replicate.
inline void for_each_pad_box(const Shape& shape, const Ints& paddings, std::string_view mode,
                             FunctionRef<void(const PadRuns&)> body, PadRuns runs = {}) {
  const size_t axis = runs.size();
  if (axis == shape.size()) return body(runs);
  const int64_t length = shape[axis];
  const int64_t before = paddings[2 * axis];
  const int64_t end = length + paddings[2 * axis + 1];
  runs.push_back({});
  // `at` counts from the first unpadded position.
  for (int64_t at = -before; at < end; at += runs.back().count) {
    PadRun& run = runs.back();
    if (at >= 0 && at < length) {
      run = {0, at, 1, length - at};
    } else if (mode == "circular" && length > 1) {
      const int64_t from = (at % length + length) % length;
      run = {0, from, 1, length - from};
    } else if (mode == "reflect") {
      run = at < 0 ? PadRun{0, -at, -1, -at} : PadRun{0, 2 * length - 2 - at, -1, end - at};
    } else {
      run = at < 0 ? PadRun{0, 0, 0, -at} : PadRun{0, length - 1, 0, end - at};
    }
    run.to = at + before;
    run.count = std::min(run.count, end - at);
    for_each_pad_box(shape, paddings, mode, body, runs);
  }
}

}  // namespace sampan
