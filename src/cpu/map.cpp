#include "cpu/map.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/iterator.h"

namespace sampan::cpu {
namespace {

/// Rows that are shorter than this, or strided, are first gathered into tiles.
constexpr int64_t kShortRow = 32;
constexpr int64_t kTileElements = 256;

using Operands = SmallVector<const Tensor*, kMaxOperands>;

/// `kernel(operands, steps, count)` may use the places after the operands' for constants.
template <class Kernel>
class Mapper {
 public:
  Mapper(const Kernel& kernel, const Operands& operands, size_t outputs)
      : kernel_(kernel), operands_(operands), outputs_(outputs) {}

  /// For operands that are all row-major and either as large as the output or single numbers.
  void flat(int64_t begin, int64_t end) {
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Tensor& x = *operands_[i];
      steps_[i] = x.numel() == 1 ? 0 : 1;
      data_[i] = x.data() + begin * steps_[i] * x.item_size();
    }
    kernel_(data_.data(), steps_.data(), end - begin);
  }

  void strided(const Block& block) {
    bool direct = block.cols >= kShortRow || block.rows == 1;
    for (size_t i = 0; i < operands_.size(); ++i) {
      direct &= (i >= outputs_ && block.planes[i].col_stride == 0) || block.planes[i].col_stride == item_size(i);
    }
    if (direct) return by_rows(block);
    const int64_t cols = std::min(block.cols, kTileElements);
    const int64_t rows = kTileElements / cols;
    for (int64_t row = 0; row < block.rows; row += rows) {
      for (int64_t col = 0; col < block.cols; col += cols) {
        by_tile(block, row, col, std::min(rows, block.rows - row), std::min(cols, block.cols - col));
      }
    }
  }

 private:
  int64_t item_size(size_t operand) const { return operands_[operand]->item_size(); }

  void by_rows(const Block& block) {
    for (int64_t row = 0; row < block.rows; ++row) {
      for (size_t i = 0; i < operands_.size(); ++i) {
        data_[i] = block.planes[i].at(row, 0).data;
        steps_[i] = block.planes[i].col_stride == 0 ? 0 : 1;
      }
      kernel_(data_.data(), steps_.data(), block.cols);
    }
  }

  void by_tile(const Block& block, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    std::array<std::array<Element, kTileElements>, kMaxOperands> tiles;
    const auto tile = [&](size_t i) { return Plane{tiles[i][0].bytes.data(), cols * item_size(i), item_size(i)}; };
    const auto is_dense = [&](const Plane& plane, size_t i) {
      return plane.col_stride == item_size(i) && (rows == 1 || plane.row_stride == cols * item_size(i));
    };
    for (size_t i = 0; i < operands_.size(); ++i) {
      const Plane plane = block.planes[i].at(row, col);
      const bool constant = i >= outputs_ && plane.row_stride == 0 && plane.col_stride == 0;
      const bool gathered = !constant && !is_dense(plane, i);
      if (gathered && i >= outputs_) copy_plane(tile(i), plane, rows, cols, item_size(i));
      data_[i] = gathered ? tile(i).data : plane.data;
      steps_[i] = constant ? 0 : 1;
    }
    kernel_(data_.data(), steps_.data(), rows * cols);
    for (size_t i = 0; i < outputs_; ++i) {
      if (data_[i] == tile(i).data) copy_plane(block.planes[i].at(row, col), tile(i), rows, cols, item_size(i));
    }
  }

  const Kernel& kernel_;
  const Operands& operands_;
  size_t outputs_;
  std::array<void*, kMaxOperands> data_;
  std::array<int64_t, kMaxOperands> steps_;
};

template <class Kernel>
void map_over(const Kernel& kernel, TensorSpan outputs, TensorSpan inputs, int64_t grain) {
  const int64_t count = outputs[0].numel();
  Operands operands;
  bool flat = true;
  for (const TensorSpan tensors : {outputs, inputs}) {
    for (const Tensor& x : tensors) {
      operands.push_back(&x);
      flat &= x.numel() == 1 || (x.numel() == count && x.is_contiguous());
    }
  }
  const auto mapper = [&] { return Mapper(kernel, operands, outputs.size()); };
  if (flat) {
    parallel_for(count, grain, [&](int64_t begin, int64_t end) { mapper().flat(begin, end); });
  } else {
    for_each_block(operands, [&](const Block& block) { mapper().strided(block); }, grain);
  }
}

}  // namespace

void map(RowKernel kernel, const Tensor& out, TensorSpan inputs, std::span<const Element> constants) {
  const auto with_constants = [&](void** operands, int64_t* steps, int64_t count) {
    for (size_t i = 0, at = inputs.size() + 1; i < constants.size(); ++i, ++at) {
      operands[at] = const_cast<Element*>(&constants[i]);
      steps[at] = 0;
    }
    kernel(operands[0], operands + 1, steps + 1, count);
  };
  map_over(with_constants, {&out, 1}, inputs, kGrain);
}

void map_many(FunctionRef<void(void* const*, const int64_t*, int64_t)> kernel, TensorSpan outputs, TensorSpan inputs,
              int64_t cost) {
  map_over(kernel, outputs, inputs, grain_for(cost));
}

}  // namespace sampan::cpu
