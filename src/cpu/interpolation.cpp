// Resizing, one axis after another. Each mode only makes a table of taps for an axis.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parallel.h"
#include "cpu/blend.h"
#include "cpu/channels_last.h"
#include "cpu/copy.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

/// A sparse matrix that resizes an axis of `sources` positions. The taps of each result ascend.
struct Table {
  int64_t sources = 1;
  Taps taps = {{0, 1}};
  std::vector<int64_t> bounds = {0, 1};

  int64_t length() const { return std::ssize(bounds) - 1; }
  std::span<const Tap> operator[](int64_t i) const { return {taps.data() + bounds[i], taps.data() + bounds[i + 1]}; }

  /// Adds to the unfinished last result. Sources past an end repeat it.
  void add(int64_t source, double weight) {
    source = std::clamp<int64_t>(source, 0, sources - 1);
    if (std::ssize(taps) > bounds.back() && taps.back().source == source) {
      taps.back().weight += weight;
    } else if (weight != 0) {
      taps.push_back({source, weight});
    }
  }

  Table transposed() const {
    Table result{length(), taps, std::vector<int64_t>(sources + 1)};
    for (const Tap& tap : taps) ++result.bounds[tap.source + 1];
    std::partial_sum(result.bounds.begin(), result.bounds.end(), result.bounds.begin());
    std::vector<int64_t> next = result.bounds;
    for (int64_t i = 0; i < length(); ++i) {
      for (const Tap& tap : (*this)[i]) result.taps[next[tap.source]++] = {i, tap.weight};
    }
    return result;
  }
};

/// Keys's cubic convolution kernel, whose slope at distance 1 is `a`.
double cubic_weight(double distance, double a) {
  const double d = std::abs(distance);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

struct Method {
  std::string_view mode;
  bool align_corners;
  int64_t align_mode;
  bool antialias;
  std::array<double, 3> scales;

  /// Pillow's filter, which widens as the axis shrinks and is cut off at the ends.
  void add_smoothed(Table& table, double centre, double step) const {
    const double stretch = std::max(step, 1.0);
    const double reach = stretch * (mode == "cubic" ? 2 : 1);
    const auto edge = [&](double at) { return std::llround(std::clamp<double>(at, 0, table.sources)); };
    double total = 0;
    for (int64_t source = edge(centre - reach); source < edge(centre + reach); ++source) {
      const double distance = (source + 0.5 - centre) / stretch;
      const double weight = mode == "cubic" ? cubic_weight(distance, -0.5) : std::max(1 - std::abs(distance), 0.0);
      table.add(source, weight);
      total += weight;
    }
    for (Tap& tap : std::span(table.taps).subspan(table.bounds.back())) tap.weight /= total;
  }

  /// Positions are rounded to float32 as Paddle's are, which decides between two nearest neighbours.
  Table table(int64_t sources, int64_t length, double scale, bool is_2d) const {
    auto step = static_cast<float>(scale > 0 ? 1 / scale : static_cast<double>(sources) / length);
    if (align_corners) step = length > 1 ? static_cast<double>(sources - 1) / (length - 1) : 0;
    if (length == 1 && is_2d && !antialias) step = 0;
    const bool nearest = mode == "nearest";
    const bool cubic = mode == "cubic";
    const float half = align_corners || nearest || (!cubic && align_mode == 1) ? 0 : 0.5;

    Table result{sources, {}, {0}};
    for (int64_t i = 0; i < length; ++i) {
      const double at = std::min<double>(step * (static_cast<float>(i) + half) - half, sources + 1);
      const auto below = static_cast<int64_t>(std::floor(at));
      if (antialias) {
        add_smoothed(result, step * (i + 0.5), step);
      } else if (nearest) {
        result.add(align_corners ? std::llround(at) : below, 1);
      } else if (cubic) {
        for (int64_t source = below - 1; source <= below + 2; ++source) {
          result.add(source, cubic_weight(at - source, -0.75));
        }
      } else {
        result.add(below, 1 - (at - below));
        result.add(below + 1, at - below);
      }
      result.bounds.push_back(std::ssize(result.taps));
    }
    return result;
  }
};

/// Resizes row-major images [outer, rows, columns, inner]. The columns, which are the slower to blend, are blended on
/// the side that has fewer rows, and nothing in between leaves the cache.
void resize_planes(const Tensor& out, const Tensor& in, const Table& rows, const Table& columns, int64_t inner) {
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

void resize(const Tensor& out, const Tensor& x, const Method& method, bool transposed) {
  if (out.numel() == 0) return;
  // Depth, height and width. An axis that is absent has length 1.
  std::array<Table, 3> tables;
  for (int64_t axis = -1; axis >= 2 - x.rank(); --axis) {
    const Table table = method.table((transposed ? out : x).dim(axis), (transposed ? x : out).dim(axis),
                                     method.scales[3 + axis], x.rank() == 4);
    tables[3 + axis] = transposed ? table.transposed() : table;
  }
  const auto& [depths, rows, columns] = tables;
  const int64_t inner = out.is_contiguous() ? 1 : x.dim(1);
  const Tensor in = out.is_contiguous() ? dense(x) : channels_last(x);
  if (x.rank() < 5) return resize_planes(out, in, rows, columns, inner);
  const Tensor between = Tensor::empty({x.dim(0), x.dim(1), x.dim(2), out.dim(3), out.dim(4)}, x.dtype());
  resize_planes(between, in, rows, columns, inner);
  resize_planes(out, between, depths, Table(), out.dim(3) * out.dim(4) * inner);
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
