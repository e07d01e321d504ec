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

class Mapper {
 public:
  Mapper(RowKernel kernel, std::span<const Tensor* const> operands, std::span<const Element> constants)
      : kernel_(kernel), operands_(operands) {
    for (size_t i = 0; i < constants.size(); ++i) in_[operands.size() - 1 + i] = &constants[i];
  }

  /// For operands that are all row-major and either as large as the output or single numbers.
  void flat(int64_t begin, int64_t end) {
    for (size_t i = 1; i < operands_.size(); ++i) {
      const Tensor& x = *operands_[i];
      steps_[i - 1] = x.numel() == 1 ? 0 : 1;
      in_[i - 1] = x.data() + begin * steps_[i - 1] * x.item_size();
    }
    kernel_(operands_[0]->data() + begin * item_size(0), in_.data(), steps_.data(), end - begin);
  }

  void strided(const Block& block) {
    bool direct = (block.cols >= kShortRow || block.rows == 1) && block.planes[0].col_stride == item_size(0);
    for (size_t i = 1; i < operands_.size(); ++i) {
      direct &= block.planes[i].col_stride == 0 || block.planes[i].col_stride == item_size(i);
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
      for (size_t i = 1; i < operands_.size(); ++i) {
        in_[i - 1] = block.planes[i].at(row, 0).data;
        steps_[i - 1] = block.planes[i].col_stride == 0 ? 0 : 1;
      }
      kernel_(block.planes[0].at(row, 0).data, in_.data(), steps_.data(), block.cols);
    }
  }

  void by_tile(const Block& block, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    std::array<std::array<Element, kTileElements>, kMaxOperands> tiles;
    const auto tile = [&](size_t i) { return Plane{tiles[i][0].bytes.data(), cols * item_size(i), item_size(i)}; };
    const auto is_dense = [&](const Plane& plane, size_t i) {
      return plane.col_stride == item_size(i) && (rows == 1 || plane.row_stride == cols * item_size(i));
    };
    for (size_t i = 1; i < operands_.size(); ++i) {
      const Plane plane = block.planes[i].at(row, col);
      const bool constant = plane.row_stride == 0 && plane.col_stride == 0;
      const bool gathered = !constant && !is_dense(plane, i);
      if (gathered) copy_plane(tile(i), plane, rows, cols, item_size(i));
      in_[i - 1] = gathered ? tile(i).data : plane.data;
      steps_[i - 1] = constant ? 0 : 1;
    }
    const Plane out = block.planes[0].at(row, col);
    kernel_(is_dense(out, 0) ? out.data : tile(0).data, in_.data(), steps_.data(), rows * cols);
    if (!is_dense(out, 0)) copy_plane(out, tile(0), rows, cols, item_size(0));
  }

  RowKernel kernel_;
  std::span<const Tensor* const> operands_;
  std::array<const void*, kMaxOperands> in_ = {};
  std::array<int64_t, kMaxOperands> steps_ = {};
};

}  // namespace

void map(RowKernel kernel, const Tensor& out, TensorSpan inputs, std::span<const Element> constants) {
  SmallVector<const Tensor*, kMaxOperands> operands = {&out};
  bool flat = out.is_contiguous();
  for (const Tensor& x : inputs) {
    operands.push_back(&x);
    flat &= x.numel() == 1 || (x.numel() == out.numel() && x.is_contiguous());
  }
  if (flat) {
    parallel_for(out.numel(), kGrain,
                 [&](int64_t begin, int64_t end) { Mapper(kernel, operands, constants).flat(begin, end); });
  } else {
    for_each_block(operands, [&](const Block& block) { Mapper(kernel, operands, constants).strided(block); });
  }
}

}  // namespace sampan::cpu
