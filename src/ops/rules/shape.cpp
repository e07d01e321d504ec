#include <algorithm>

#include "ops/rules.h"
#include "ops/slice_range.h"

namespace sampan::rules {
namespace {

/// Normalises an axis that must really exist, as that of a 0-D tensor does not.
void real_axis(const Tensor& x, int64_t& axis) {
  require(x.rank() > 0, "a 0-D tensor has no axis {}", axis);
  axis = normalize_axis(axis, x.rank());
}

Spec without_axis(const Tensor& x, int64_t axis) {
  Spec result = x.spec();
  result.shape.erase(axis);
  return result;
}

}  // namespace

void copy_(const Tensor& target, const Tensor& source) {
  require(broadcasts_to(source.shape(), target.shape()), "a value of shape {} does not fit a target of shape {}",
          source.shape(), target.shape());
  require(target.is_contiguous() || !target.layout().may_repeat(),
          "the target, of shape {} and strides {}, has elements that share memory; clone it first", target.shape(),
          target.strides());
}

Spec reshape(const Tensor& x, Ints& shape) {
  require(std::ranges::count(shape, -1) <= 1 && std::ranges::all_of(shape, [](int64_t n) { return n >= -1; }),
          "shape {} may have one length of -1, and no other negative one", shape);
  Spec result{shape, x.dtype()};
  if (x.numel() == kUnknown) return result;
  if (int64_t* inferred = std::ranges::find(result.shape, -1); inferred != result.shape.end()) {
    *inferred = 1;
    // Beside a 0 no count of elements settles it, so it takes what is left of the other lengths.
    const auto size = [&](Shape lengths) {
      if (result.shape.contains(0)) std::ranges::replace(lengths, 0, 1);
      return product(lengths);
    };
    const int64_t rest = size(result.shape);
    *inferred = size(x.shape()) % rest == 0 ? size(x.shape()) / rest : 0;
  }
  require(product(result.shape) == x.numel(), "the {} elements of shape {} do not fill shape {}", x.numel(), x.shape(),
          shape);
  return result;
}

Spec squeeze(const Tensor& x, Ints& axes) {
  for (int64_t& axis : axes) axis = normalize_axis(axis, x.rank());
  Spec result{{}, x.dtype()};
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    // An unknown length is taken to be 1 only if its axis is named.
    const bool goes = axes.empty() ? x.dim(axis) == 1 : axes.contains(axis) && compatible(x.dim(axis), 1);
    if (!goes) result.shape.push_back(x.dim(axis));
  }
  return result;
}

Spec unsqueeze(const Tensor& x, Ints& axes) {
  Spec result = x.spec();
  for (int64_t& axis : axes) result.shape.insert(axis = normalize_axis(axis, std::ssize(result.shape) + 1), 1);
  return result;
}

Spec flatten(const Tensor& x, int64_t& first, int64_t& last) {
  require(normalize_axis(first, x.rank()) <= normalize_axis(last, x.rank()),
          "the first axis, {}, comes after the last, {}, in shape {}", first, last, x.shape());
  first = normalize_axis(first, x.rank());
  last = normalize_axis(last, x.rank());
  if (x.rank() == 0) return {{1}, x.dtype()};
  const int64_t* lengths = x.shape().begin();
  Spec result{Shape(lengths, lengths + first), x.dtype()};
  result.shape.push_back(product({lengths + first, lengths + last + 1}));
  result.shape.append(lengths + last + 1, x.shape().end());
  return result;
}

Spec transpose(const Tensor& x, Ints& order) {
  const Ints given = order;
  Spec result{{}, x.dtype()};
  for (int64_t& axis : order) axis = normalize_axis(axis, x.rank());
  require(std::ssize(order) == x.rank() &&
              std::ranges::all_of(order, [&](int64_t axis) { return std::ranges::count(order, axis) == 1; }),
          "{} is not an order of the axes of shape {}", given, x.shape());
  for (const int64_t axis : order) result.shape.push_back(x.dim(axis));
  return result;
}

Spec slice(const Tensor& x, int64_t& axis, int64_t& start, int64_t& stop, int64_t& step) {
  real_axis(x, axis);
  require(step != 0, "the step along axis {} must not be 0", axis);
  Spec result = x.spec();
  if (x.dim(axis) != kUnknown) result.shape[axis] = SliceRange(x.dim(axis), start, stop, step).count;
  return result;
}

Spec select(const Tensor& x, int64_t& axis, int64_t& index) {
  real_axis(x, axis);
  const int64_t length = x.dim(axis);
  if (length != kUnknown && (index < -length || index >= length)) {
    fail(ErrorKind::OutOfRange, "index {} is out of range for axis {} of shape {}", index, axis, x.shape());
  }
  return without_axis(x, axis);
}

Spec diagonal(const Tensor& x, int64_t& offset, int64_t& axis1, int64_t& axis2) {
  real_axis(x, axis1);
  real_axis(x, axis2);
  require(axis1 != axis2, "needs two different axes of shape {}, but both are {}", x.shape(), axis1);
  const int64_t rows = x.dim(axis1);
  const int64_t columns = x.dim(axis2);
  if (rows != kUnknown && columns != kUnknown) offset = std::clamp(offset, -rows, columns);
  const int64_t length = offset < 0 ? std::min(rows + offset, columns) : std::min(rows, columns - offset);
  Spec result = without_axis(x, std::max(axis1, axis2));
  result.shape.erase(std::min(axis1, axis2));
  result.shape.push_back(rows == kUnknown || columns == kUnknown ? kUnknown : std::max<int64_t>(length, 0));
  return result;
}

Specs unbind(const Tensor& x, int64_t& axis) {
  real_axis(x, axis);
  require(x.dim(axis) >= 0 && x.dim(axis) <= kMaxListLength,
          "axis {} of shape {} must have a known length of at most {}", axis, x.shape(), kMaxListLength);
  return Specs(x.dim(axis), without_axis(x, axis));
}

Spec broadcast_to(const Tensor& x, Ints& shape) {
  require(broadcasts_to(x.shape(), shape), "shape {} does not broadcast to {}", x.shape(), shape);
  return created(shape, x.dtype());
}

Spec as_strided(const Tensor& x, Ints& shape, Ints& strides, int64_t& offset) {
  Spec result = created(shape, x.dtype());
  require(shape.size() == strides.size(), "shape {} and strides {} differ in length", shape, strides);
  if (product(shape) != 0 && x.numel() != kUnknown) {
    const auto [low, high] = Layout{shape, strides, offset}.bounds();
    require(low >= 0 && high < x.numel(), "shape {}, strides {} and offset {} reach outside the {} elements", shape,
            strides, offset, x.numel());
  }
  return result;
}

Spec view_dtype(const Tensor& x, DType& dtype) {
  Spec result{x.shape(), dtype};
  const int64_t size = size_of(dtype);
  if (size == x.item_size() || (x.rank() > 0 && x.dim(-1) == kUnknown)) return result;
  const auto whole = [&](int64_t elements) { return elements * x.item_size() % size == 0; };
  require(x.rank() > 0 && (x.strides().back() == 1 || x.dim(-1) <= 1) && whole(x.dim(-1)) && whole(x.layout().offset) &&
              std::all_of(x.strides().begin(), x.strides().end() - 1, whole),
          "{} of shape {} and strides {} does not lie in memory as whole elements of {}", x.dtype(), x.shape(),
          x.strides(), dtype);
  result.shape.back() = product(Shape{x.dim(-1), x.item_size()}) / size;
  return result;
}

Spec concat(TensorSpan xs, int64_t& axis) {
  require(!xs.empty(), "needs at least one tensor");
  real_axis(xs[0], axis);
  Spec result = xs[0].spec();
  int64_t total = 0;
  result.shape[axis] = kUnknown;
  for (const Tensor& x : xs) {
    require_same_dtype(xs[0], x);
    require(compatible(result.shape, x.shape()), "shapes {} and {} may differ only along axis {}", xs[0].shape(),
            x.shape(), axis);
    if (total == kUnknown || x.dim(axis) == kUnknown) {
      total = kUnknown;
    } else {
      require(!__builtin_add_overflow(total, x.dim(axis), &total), "the length of axis {} overflows", axis);
    }
  }
  result.shape[axis] = total;
  return result;
}

Specs split(const Tensor& x, Ints& sections, int64_t& axis) {
  real_axis(x, axis);
  const int64_t length = x.dim(axis);
  const auto inferred = std::ranges::count(sections, -1);
  bool valid = !sections.empty() && inferred <= 1;
  int64_t given = 0;
  for (const int64_t section : sections) {
    valid &= section == -1 || (section >= 0 && !__builtin_add_overflow(given, section, &given));
  }
  require(valid && (length == kUnknown || (inferred == 1 ? given <= length : given == length)),
          "sections {} do not add up to axis {} of shape {}", sections, axis, x.shape());
  Specs result(sections.size(), x.spec());
  for (size_t i = 0; i < sections.size(); ++i) {
    result[i].shape[axis] = sections[i] == -1 && length != kUnknown ? length - given : sections[i];
  }
  return result;
}

}  // namespace sampan::rules
