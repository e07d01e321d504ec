#pragma once

#include <optional>
#include <span>
#include <variant>

#include "core/tensor.h"

/// Python's `x[...]`, to read and to assign.
namespace sampan {

struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};
struct Ellipsis {};
struct NewAxis {};

/// A tensor holds positions, or is a mask over as many axes as it has.
using Subscript = std::variant<int64_t, Slice, Ellipsis, NewAxis, Tensor>;

/// A view, unless a subscript is a mask or holds several positions.
Tensor get_item(const Tensor& x, std::span<const Subscript> subscripts);
void set_item(const Tensor& x, std::span<const Subscript> subscripts, const Tensor& value);

}  // namespace sampan
