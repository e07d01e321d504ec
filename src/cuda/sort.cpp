#include "cuda/sort.h"

#include <bit>

#include "cuda/copy.h"
#include "cuda/kernels.h"
#include "cuda/walk.h"

namespace sampan::cuda {

Tensor sorted_items(const Tensor& x, bool descending) {
  constexpr int64_t kTile = 8 * kThreads;
  Shape shape = x.shape();
  shape.push_back(2);
  Tensor items = scratch(shape, DType::Int64);
  if (x.numel() == 0) return items;
  const Lines lines = lines_of(x.shape(), x.rank() - 1);
  map({"sort", "make_item"}, {out(selected(items, x.rank(), 0)), out(selected(items, x.rank(), 1)), in(x),
                              counter(Shape{lines.length}), descending});
  const auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>(lines.length));
  const auto run = [&](int64_t size, int64_t gap, int64_t last_size) {
    launch({"sort", "sort_steps"}, {ceil_div(lines.count * padded, kTile)},
           {items, lines, padded, kTile, size, gap, last_size});
  };
  run(2, 1, std::min(padded, kTile));
  for (int64_t size = 2 * kTile; size <= padded; size *= 2) {
    for (int64_t gap = size / 2; gap >= kTile / 2; gap /= 2) run(size, gap, size);
  }
  return items;
}

void topk(const Tensor& x, int64_t k, int64_t axis, bool largest, Tensor& values, Tensor& indices) {
  if (values.numel() == 0) return;
  const auto [outer, length, inner] = AxisSplit(x.shape(), axis);
  const Tensor items = sorted_items(swapped(reshaped(x, {outer, length, inner}), 1, 2), largest);
  const Shape shape = {outer, k, inner};
  const Tensor positions = reshaped(indices, shape);
  copy(positions, swapped(narrowed(selected(items, 3, 1), 2, 0, k), 1, 2));
  map({"indexing", "gather"}, {out(as_bits(reshaped(values, shape))), in(positions),
                               counter({shape, {length * inner, 0, 1}}), as_bits(x), inner});
}

void sort(const Tensor& x, int64_t axis, bool descending, Tensor& values, Tensor& indices) {
  topk(x, AxisSplit(x.shape(), axis).length, axis, descending, values, indices);
}

void searchsorted(const Tensor& sorted, const Tensor& values, bool right, Tensor& result) {
  Layout rows = sorted.layout();
  rows.shape.back() = 1;
  rows.offset = 0;
  if (sorted.rank() == 1) rows = {};
  map({"sort", "searchsorted"}, {out(result), in(values), counter(rows), sorted, sorted.dim(-1), right});
}

}  // namespace sampan::cuda
