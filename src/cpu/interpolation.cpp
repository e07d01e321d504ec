// Resizing, one axis after another.

#include <algorithm>

#include "core/parallel.h"
#include "cpu/blend.h"
#include "cpu/channels_last.h"
#include "cpu/copy.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

/// Resizes row-major images [outer, rows, columns, inner]. The columns, which are the slower to blend, are blended on
/// the side that has fewer rows, and nothing in between leaves the cache.
void resize_planes(const Tensor& out, const Tensor& in, const TapTable& rows, const TapTable& columns, int64_t inner) {
  const BlendKernels blend = blend_kernels(in.dtype());
  const int64_t in_width = columns.sources * inner;
  const int64_t out_width = columns.length() * inner;
  const auto row_of = [](const Tensor& x, int64_t row, int64_t width) {
    return x.data() + row * width * x.item_size();
  };
  const auto blend_columns = [&](void* to, const void* from) {
    blend.gather(to, from, columns.taps.data(), columns.bounds, inner);
  };
  const bool columns_first = rows.length() >= rows.sources;
  // A ring holds the rows whose columns are done. It has room for all that one result needs.
  int64_t slots = 1;
  for (int64_t i = 0; i < rows.length() && columns_first; ++i) {
    if (!rows[i].empty()) slots = std::max(slots, rows[i].back().source - rows[i].front().source + 1);
  }

  parallel_for(out.numel() / out_width, grain_for(in_width + out_width), [&](int64_t begin, int64_t end) {
    const Tensor scratch = Tensor::empty({slots, columns_first ? out_width : in_width}, in.dtype());
    std::vector<int64_t> held(slots, -1);
    Taps taps;
    for (int64_t row = begin; row < end; ++row) {
      const int64_t top = row / rows.length() * rows.sources;
      const std::span<const Tap> own = rows[row % rows.length()];
      std::byte* target = row_of(out, row, out_width);
      if (!columns_first) {
        blend.gather_one(scratch.data(), row_of(in, top, in_width), own, in_width);
        blend_columns(target, scratch.data());
        continue;
      }
      taps.clear();
      for (const auto [source, weight] : own) {
        const int64_t slot = source % slots;
        if (std::exchange(held[slot], top + source) != top + source) {
          blend_columns(row_of(scratch, slot, out_width), row_of(in, top + source, in_width));
        }
        taps.push_back({slot, weight});
      }
      blend.gather_one(target, scratch.data(), taps, out_width);
    }
  });
}

void resize(const Tensor& out, const Tensor& x, const Resizing& method, bool transposed) {
  if (out.numel() == 0) return;
  // Depth, height and width. An axis that is absent has length 1.
  std::array<TapTable, 3> tables;
  for (int64_t axis = -1; axis >= 2 - x.rank(); --axis) {
    tables[3 + axis] = method.table(x.shape(), out.shape(), axis, transposed);
  }
  const auto& [depths, rows, columns] = tables;
  const int64_t inner = out.is_contiguous() ? 1 : x.dim(1);
  const Tensor in = out.is_contiguous() ? dense(x) : channels_last(x);
  if (x.rank() < 5) return resize_planes(out, in, rows, columns, inner);
  const Tensor between = Tensor::empty({x.dim(0), x.dim(1), x.dim(2), out.dim(3), out.dim(4)}, x.dtype());
  resize_planes(between, in, rows, columns, inner);
  resize_planes(out, between, depths, TapTable(), out.dim(3) * out.dim(4) * inner);
}

}  // namespace

void interpolate(const Tensor& x, const Ints& /*size*/, const std::string& mode, bool align_corners, int64_t align_mode,
                 bool antialias, double scale_d, double scale_h, double scale_w, Tensor& out) {
  resize(out, x, {mode, align_corners, align_mode, antialias, {scale_d, scale_h, scale_w}}, false);
}

void interpolate_grad(const Tensor& upstream, const Ints& /*size*/, const std::string& mode, bool align_corners,
                      int64_t align_mode, bool antialias, double scale_d, double scale_h, double scale_w, Tensor& out) {
  resize(out, upstream, {mode, align_corners, align_mode, antialias, {scale_d, scale_h, scale_w}}, true);
}

}  // namespace sampan::cpu
