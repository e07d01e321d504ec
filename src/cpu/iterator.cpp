#include "cpu/iterator.h"

#include <algorithm>
#include <cstdlib>

namespace sampan::cpu {
namespace {

struct Axis {
  int64_t length = 1;
  std::array<int64_t, kMaxOperands> strides = {};
};

/// The axes of `x`, counted from the end, in the order in which they lie in memory.
Ints innermost_first(const Tensor& x) {
  Ints order;
  for (int64_t back = 1; back <= x.rank(); ++back) {
    if (x.dim(-back) != 1) order.push_back(back);
  }
  if (!x.is_contiguous()) {
    std::ranges::sort(order, {}, [&](int64_t back) { return std::pair(std::abs(x.strides()[x.rank() - back]), back); });
  }
  return order;
}

/// At least two axes, innermost first, with neighbours merged wherever every operand allows it.
SmallVector<Axis, 6> merged_axes(std::span<const Tensor* const> operands) {
  SmallVector<Axis, 6> axes;
  for (const int64_t back : innermost_first(*operands[0])) {
    Axis axis{operands[0]->dim(-back)};
    bool continues = !axes.empty();
    for (size_t i = 0; i < operands.size(); ++i) {
      const Tensor& x = *operands[i];
      if (back <= x.rank() && x.dim(-back) != 1) axis.strides[i] = x.strides()[x.rank() - back] * x.item_size();
      continues = continues && axis.strides[i] == axes.back().strides[i] * axes.back().length;
    }
    if (continues) {
      axes.back().length *= axis.length;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.size() < 2) axes.resize(2);
  return axes;
}

}  // namespace

void for_each_block(std::span<const Tensor* const> operands, FunctionRef<void(const Block&)> body, int64_t grain) {
  const auto axes = merged_axes(operands);
  const int64_t width = axes[0].length;
  parallel_for(operands[0]->numel(), grain, [&](int64_t position, int64_t end) {
    while (position < end) {
      Block block;
      for (size_t i = 0; i < operands.size(); ++i) {
        block.planes[i] = {operands[i]->data(), axes[1].strides[i], axes[0].strides[i]};
      }
      Ints index(axes.size());
      int64_t rest = position;
      for (size_t axis = 0; rest != 0; ++axis) {
        index[axis] = rest % axes[axis].length;
        rest /= axes[axis].length;
        for (size_t i = 0; i < operands.size(); ++i) block.planes[i].data += index[axis] * axes[axis].strides[i];
      }
      block.cols = std::min(width - index[0], end - position);
      block.rows = block.cols < width ? 1 : std::min(axes[1].length - index[1], (end - position) / width);
      body(block);
      position += block.rows * block.cols;
    }
  });
}

}  // namespace sampan::cpu
