#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/error.h"
#include "core/small_vector.h"

namespace sampan {

using Ints = SmallVector<int64_t, 6>;
using Shape = Ints;

/// A length that is not known until the op runs.
inline constexpr int64_t kUnknown = -1;
inline constexpr int64_t kMaxRank = 32;
/// The most items in a list that an op takes or returns.
inline constexpr int64_t kMaxListLength = 1 << 24;

std::string to_string(const Ints& values);

/// The product of some lengths: unknown if one of them is, and an error if it overflows.
int64_t product(std::span<const int64_t> lengths);

/// Whether two lengths, or two shapes, could be equal once they are known.
inline bool compatible(int64_t a, int64_t b) { return a == b || a == kUnknown || b == kUnknown; }
bool compatible(const Shape& a, const Shape& b);

/// Turns an axis that may count from the end into one in [0, rank). A 0-D tensor has the one axis 0.
int64_t normalize_axis(int64_t axis, int64_t rank);

Shape broadcast_shapes(const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);

Ints row_major_strides(const Shape& shape);

/// The strides under which the same memory has the shape `target`, if there are any.
std::optional<Ints> reshaped_strides(const Shape& shape, const Ints& strides, const Shape& target);

/// A shape seen as [outer, length, inner] around the axes in [first, last).
struct AxisSplit {
  AxisSplit(const Shape& shape, int64_t first, int64_t last);
  AxisSplit(const Shape& shape, int64_t axis) : AxisSplit(shape, axis, axis + 1) {}

  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace sampan

template <>
struct fmt::formatter<sampan::Ints> : sampan::FormatByToString {};
