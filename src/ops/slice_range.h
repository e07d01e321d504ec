#pragma once

#include <algorithm>
#include <cstdint>

namespace sampan {

/// The positions that Python's `[start:stop:step]` picks from `length` items.
struct SliceRange {
  SliceRange(int64_t length, int64_t start, int64_t stop, int64_t step) {
    const int64_t lowest = step > 0 ? 0 : -1;
    const auto clamp = [&](int64_t bound) {
      return std::clamp(bound < 0 ? bound + length : bound, lowest, std::max<int64_t>(length, 0) + lowest);
    };
    first = clamp(start);
    const int64_t distance = clamp(stop) - first;
    if (step > 0 ? distance > 0 : distance < 0) count = (distance - (step > 0 ? 1 : -1)) / step + 1;
  }

  int64_t first;
  int64_t count = 0;
};

}  // namespace sampan
