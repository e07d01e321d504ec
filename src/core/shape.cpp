#include "core/shape.h"

#include <algorithm>

namespace sampan {

std::string to_string(const Ints& values) {
  std::string text;
  for (const int64_t value : values) text += fmt::format("{}{}", text.empty() ? "" : ", ", value);
  return "[" + text + "]";
}

int64_t product(std::span<const int64_t> lengths) {
  // Zeros are left out of the check, so that the strides of an empty tensor cannot overflow either.
  int64_t known = 1;
  bool empty = false;
  bool unknown = false;
  for (const int64_t length : lengths) {
    empty |= length == 0;
    unknown |= length == kUnknown;
    if (length > 0 && __builtin_mul_overflow(known, length, &known)) {
      fail(ErrorKind::InvalidArgument, "the size of shape {} does not fit in 64 bits",
           Ints(lengths.begin(), lengths.end()));
    }
  }
  if (empty) return 0;
  return unknown ? kUnknown : known;
}

bool compatible(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](int64_t x, int64_t y) { return compatible(x, y); });
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  const int64_t axes = std::max<int64_t>(rank, 1);
  require(axis >= -axes && axis < axes, "axis {} is out of range for {} dimensions, and must be in [{}, {})", axis,
          rank, -axes, axes);
  return axis < 0 ? axis + axes : axis;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  int64_t* length = result.end() - shorter.size();
  for (const int64_t other : shorter) {
    require(compatible(*length, other) || *length == 1 || other == 1, "shapes {} and {} do not broadcast", a, b);
    if (*length == 1 || (*length == kUnknown && other != 1)) *length = other;
    ++length;
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() && std::equal(from.begin(), from.end(), to.end() - from.size(),
                                                [](int64_t a, int64_t b) { return a == 1 || compatible(a, b); });
}

Ints row_major_strides(const Shape& shape) {
  Ints strides(shape.size(), 1);
  for (size_t i = shape.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * std::max<int64_t>(shape[i - 1], 1);
  return strides;
}

std::optional<Ints> reshaped_strides(const Shape& shape, const Ints& strides, const Shape& target) {
  if (product(shape) <= 1) return row_major_strides(target);
  // From the last axis, deal each evenly spaced run of source axes out to the target's axes.
  Ints result(target.size());
  size_t source = shape.size();
  int64_t run = 1;
  int64_t stride = 1;
  for (size_t axis = target.size(); axis-- > 0;) {
    while (run % target[axis] != 0) {
      if (shape[--source] == 1) continue;
      if (run == 1) stride = strides[source];
      if (strides[source] != stride * run) return std::nullopt;
      run *= shape[source];
    }
    result[axis] = stride;
    stride *= target[axis];
    run /= target[axis];
  }
  return result;
}

AxisSplit::AxisSplit(const Shape& shape, int64_t first, int64_t last) {
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    (axis < first ? outer : (axis < last ? length : inner)) *= shape[axis];
  }
}

}  // namespace sampan
