// Blocking and threading. A block of b is packed to stay in L2, and strips of a pass over it from L1.

#include "cpu/gemm.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/parallel.h"
#include "core/shape.h"
#include "core/storage.h"
#include "cpu/epilogue.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGatheredRows = 8 * kStripRows;
constexpr int64_t kColumnsAhead = 12;
/// Multiply-adds that repay waking a thread.
constexpr int64_t kThreadWork = 1 << 16;

/// Copies rows of `a` into strips whose columns are adjacent. Taking several at once uses whole cache lines.
template <class T>
void gather_strips(T* strips, Matrix<const T> a, int64_t rows, int64_t depth) {
  const int64_t whole = a.row_stride == 1 ? rows - rows % kStripRows : 0;
  for (int64_t k = 0; k < depth; ++k) {
    const T* column = a.at(0, k).data;
    T* to = strips + k * kStripRows;
    // No prefetcher follows so long a stride.
    for (int64_t row = 0; row < whole + 64 / int64_t{sizeof(T)}; row += 64 / sizeof(T)) {
      __builtin_prefetch(column + kColumnsAhead * a.col_stride + row);
    }
    for (int64_t row = 0; row < whole; row += kStripRows)
      std::memcpy(to + row * depth, column + row, kStripRows * sizeof(T));
    for (int64_t row = whole; row < rows; ++row)
      to[(row - row % kStripRows) * depth + row % kStripRows] = column[row * a.row_stride];
  }
}

/// Asks for the start of each row of a strip, from which the processor's own prefetcher takes over.
template <class T>
[[gnu::always_inline]] inline void prefetch_strip(const T* first, int64_t row_stride) {
  constexpr int64_t kLine = 64 / sizeof(T);
  for (int64_t row = 0; row < kStripRows; ++row) {
    for (int64_t line = 0; line < 4; ++line) __builtin_prefetch(first + row * row_stride + line * kLine, 0, 2);
  }
}

/// One thread's rectangle of c.
template <class T>
void multiply_part(const Gemm<T>& g, Interval rows, Interval cols) {
  const GemmKernels<T>& kernels = gemm_kernels<T>();
  const int64_t width = kernels.panel_width;
  // With one strip, each element of b is read once, and packing it would only add a pass.
  const bool skinny = g.m <= kStripRows && g.b.col_stride == 1;
  const bool in_place = skinny && g.packed_b == nullptr;
  // The depth sets the order of the additions, so it must not depend on threads or on what is cached.
  const int64_t block_size = l2_bytes() / 2 / sizeof(T);
  int64_t deepest = skinny ? 32 : kStripBytes / sizeof(T);
  // A transposed `a` is gathered anew for each block of b, so that had better be wide than deep.
  if (g.a.col_stride != 1 && !skinny) deepest = std::clamp(block_size / g.n, deepest / 4, deepest);
  const int64_t depth = even_block(g.k, deepest, 1);
  const int64_t block = even_block(cols.size(), block_size / depth, width);
  // A transposed strip would take a cache line for every step, more than L1 holds.
  const bool gathers = g.a.col_stride != 1 && depth > 64 && block > 2 * width;
  const int64_t panels_size = g.packed_b != nullptr ? 0 : depth * block;
  const Storage buffer((panels_size + (gathers ? depth * kGatheredRows : 0)) * sizeof(T));
  T* const panels = reinterpret_cast<T*>(buffer.data());
  T* const strips = panels + panels_size;

  for (int64_t col = cols.begin, count = 0; col < cols.end; col += count) {
    count = std::min(block, cols.end - col);
    if (in_place && count > width) count -= count % width;
    for (int64_t k = 0; k < g.k; k += depth) {
      Strip<T> strip{.cols = count, .depth = std::min(depth, g.k - k), .b_stride = width, .c_stride = g.c_stride};
      if (g.packed_b != nullptr) {
        strip.b = g.packed_b + col * g.k + k * width;
        strip.panel_stride = g.k * width;
      } else if (in_place && count % width == 0) {
        strip.b = g.b.at(k, col).data;
        strip.b_stride = g.b.row_stride;
        strip.panel_stride = width;
      } else {
        kernels.pack(panels, g.b.at(k, col), strip.depth, count);
        strip.b = panels;
        strip.panel_stride = strip.depth * width;
      }
      for (int64_t row = rows.begin; row < rows.end; row += kStripRows) {
        strip.rows = std::min(kStripRows, rows.end - row);
        strip.a = g.a.at(row, k);
        if (gathers) {
          const int64_t within = (row - rows.begin) % kGatheredRows;
          if (within == 0) gather_strips(strips, strip.a, std::min(kGatheredRows, rows.end - row), strip.depth);
          strip.a = {strips + within * strip.depth, 1, kStripRows};
        }
        strip.c = g.c + row * g.c_stride + col;
        const bool adds = k > 0 || g.accumulates;
        strip.addend = adds ? strip.c : (g.bias != nullptr ? g.bias + col : nullptr);
        strip.addend_stride = adds ? g.c_stride : 0;
        if (row + kStripRows < rows.end && strip.depth > 64) {
          if (g.a.col_stride == 1) prefetch_strip(g.a.at(row + kStripRows, k).data, g.a.row_stride);
          prefetch_strip(strip.c + kStripRows * g.c_stride, g.c_stride);
        }
        kernels.multiply(strip);
        if (k + depth >= g.k) finish(g.epilogue, strip.c, strip.rows, col, count);
      }
    }
  }
}

/// A single column would fill one lane of each vector. Returns false if the layout allows nothing better.
template <class T>
bool multiply_by_vector(const Gemm<T>& g) {
  const bool is_plain = g.c_stride == 1 && g.b.data != nullptr && !g.accumulates;
  if (!is_plain || !((g.a.col_stride == 1 && g.b.row_stride == 1) || (g.a.row_stride == 1 && g.m > 1))) return false;
  if (g.a.col_stride == 1 && g.b.row_stride == 1) {
    parallel_for(g.m, grain_for(g.k / 2), [&](int64_t begin, int64_t end) {
      gemm_kernels<T>().dot_rows(g.c + begin, g.a.at(begin, 0), g.b.data, end - begin, g.k);
    });
  } else {
    gemm<T>({.m = 1, .n = g.m, .k = g.k, .a = g.b.transposed(), .b = g.a.transposed(), .c = g.c});
  }
  for (int64_t row = 0; g.bias != nullptr && row < g.m; ++row) g.c[row] += *g.bias;
  finish(g.epilogue, g.c, g.m, 0, 1);
  return true;
}

/// Into how many bands to cut the rows of c; the columns take the remaining factor of `threads`.
int64_t best_row_bands(int64_t strips, int64_t panels, int64_t threads) {
  int64_t best = 1;
  int64_t least = INT64_MAX;
  for (int64_t bands = 1; bands <= threads; ++bands) {
    // Fetching a panel costs about as much as two strips over it, and fetching a strip as much as one panel.
    const int64_t cost = (ceil_div(strips, bands) + 2) * (ceil_div(panels, threads / bands) + 1);
    if (cost < least) {
      least = cost;
      best = bands;
    }
  }
  return best;
}

}  // namespace

int64_t l2_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (reported > 0) return reported;
#endif
  return 512 << 10;
}

int64_t even_block(int64_t total, int64_t limit, int64_t unit) {
  return round_up(ceil_div(total, ceil_div(total, std::max(limit, unit))), unit);
}

template <class T>
void gemm(const Gemm<T>& problem) {
  if (problem.n == 1 && multiply_by_vector(problem)) return;
  const int64_t width = gemm_kernels<T>().panel_width;
  const int64_t strips = ceil_div(problem.m, kStripRows);
  const int64_t panels = ceil_div(problem.n, width);
  const int64_t work = strips * kStripRows * problem.n * problem.k;
  const int64_t threads = work < 2 * kThreadWork ? 1 : std::min<int64_t>(available_threads(), work / kThreadWork);
  const int64_t row_bands = best_row_bands(strips, panels, threads);
  const int64_t col_bands = threads / row_bands;
  const auto band = [](int64_t index, int64_t bands, int64_t units, int64_t unit, int64_t limit) {
    return Interval{units * index / bands * unit, std::min(units * (index + 1) / bands * unit, limit)};
  };
  parallel_for(row_bands * col_bands, 1, [&](int64_t begin, int64_t end) {
    for (int64_t part = begin; part < end; ++part) {
      const Interval rows = band(part / col_bands, row_bands, strips, kStripRows, problem.m);
      const Interval cols = band(part % col_bands, col_bands, panels, width, problem.n);
      if (rows.begin < rows.end && cols.begin < cols.end) multiply_part(problem, rows, cols);
    }
  });
}

template void gemm(const Gemm<float>&);
template void gemm(const Gemm<double>&);

}  // namespace sampan::cpu
