#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "core/shape.h"

/// What each mode of `interpolate` means, on any device: a table of taps for each axis.
namespace sampan {

struct Tap {
  int64_t source;
  double weight;
};

using Taps = std::vector<Tap>;

/// A sparse matrix that resizes an axis of `sources` positions. The taps of each result ascend.
struct TapTable {
  int64_t sources = 1;
  Taps taps = {{0, 1}};
  std::vector<int64_t> bounds = {0, 1};

  int64_t length() const { return std::ssize(bounds) - 1; }
  std::span<const Tap> operator[](int64_t i) const { return {taps.data() + bounds[i], taps.data() + bounds[i + 1]}; }
};

struct Resizing {
  std::string_view mode;
  bool align_corners;
  int64_t align_mode;
  bool antialias;
  std::array<double, 3> scales;

  /// For an axis that counts from the end. The transpose is that of the resizing from `to` to `from`.
  TapTable table(const Shape& from, const Shape& to, int64_t axis, bool transposed) const;
};

}  // namespace sampan
