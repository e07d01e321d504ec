// GEMM's micro-kernel and packing.

#include "cpu/gemm.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "core/shape.h"
#include "cpu/fold.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/gemm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

/// Vectors across a tile: six rows of them, with one row of b and a number of a, fill the registers.
constexpr int64_t kVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM ? 4 : 2;
template <class T>
constexpr int64_t kWidth = kVectors * Vec<T>::kLanes;

/// Finishes a tile that ends inside a vector.
template <class T>
HWY_NOINLINE void store_edge(const Strip<T>& strip, const T* tile, int64_t col, int64_t cols) {
  const Strip<T> own = strip;
  // Masked stores are slow on some processors, so the pieces are the powers of two that fit.
  const auto store = [&]<size_t Lanes>(int64_t j) HWY_ATTR {
    const hn::CappedTag<T, Lanes> tag;
    for (int64_t r = 0; r < own.rows; ++r) {
      auto total = hn::LoadU(tag, tile + r * kWidth<T> + j);
      if (own.addend != nullptr) total = hn::Add(total, hn::LoadU(tag, own.addend + r * own.addend_stride + col + j));
      hn::StoreU(total, tag, own.c + r * own.c_stride + col + j);
    }
    return j + static_cast<int64_t>(hn::Lanes(tag));
  };
  int64_t done = 0;
  while (cols - done >= Vec<T>::kLanes) done = store.template operator()<Vec<T>::kLanes>(done);
  while (cols - done >= 4) done = store.template operator()<4>(done);
  if (cols - done >= 2) done = store.template operator()<2>(done);
  if (done < cols) store.template operator()<1>(done);
}

/// One tile of the strip: `cols` columns from `col`, which take `Vectors` vectors. If that is several panels, they are
/// whole.
template <class T, int64_t Rows, int64_t Vectors, bool FetchesAhead = false>
HWY_NOINLINE void multiply_tile(const Strip<T>& strip, const T* b, int64_t col, int64_t cols) {
  constexpr int64_t kLanes = Vec<T>::kLanes;
  T* const c = strip.c + col;
  const int64_t c_stride = strip.c_stride;
  Vec<T> totals[Rows][Vectors];  // GCC keeps only a plain array in registers.
#pragma GCC unroll 8
  for (int64_t r = 0; r < Rows; ++r) {
    __builtin_prefetch(c + r * c_stride, 1);
    __builtin_prefetch(c + r * c_stride + Vectors * kLanes - 1, 1);
#pragma GCC unroll 16
    for (int64_t v = 0; v < Vectors; ++v) totals[r][v] = Vec<T>(0);
  }

  const auto [first, a_row, a_col] = strip.a;
  const int64_t b_stride = strip.b_stride;
  const int64_t panel_stride = strip.panel_stride;
  const T* ahead = strip.ahead;
  const int64_t ahead_stride = strip.ahead_stride;
  for (int64_t line = 0; line < strip.lines; ++line) {
    const T* a = first + line * strip.line_stride;
#pragma GCC unroll 2
    for (int64_t k = strip.depth; k > 0; --k, a += a_col, b += b_stride) {
      if constexpr (FetchesAhead) __builtin_prefetch(std::exchange(ahead, ahead + ahead_stride), 0, 2);
#pragma GCC unroll 8
      for (int64_t r = 0; r < Rows; ++r) {
        const auto factor = hn::Set(typename Vec<T>::Tag(), a[r * a_row]);
#pragma GCC unroll 16
        for (int64_t v = 0; v < Vectors; ++v) {
          totals[r][v] = hn::MulAdd(factor, Vec<T>::load(b + v / kVectors * panel_stride + v % kVectors * kLanes).raw,
                                    totals[r][v].raw);
        }
      }
    }
  }

  const T* const addend = strip.addend;
  const int64_t addend_stride = strip.addend_stride;
  if (Vectors > kVectors || cols == Vectors * kLanes) {
#pragma GCC unroll 8
    for (int64_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 16
      for (int64_t v = 0; v < Vectors; ++v) {
        Vec<T> total = totals[r][v];
        if (addend != nullptr) total = total + Vec<T>::load(addend + r * addend_stride + col + v * kLanes);
        total.store(c + r * c_stride + v * kLanes);
      }
    }
    return;
  }
  std::array<T, kStripRows * kWidth<T>> spilled;
#pragma GCC unroll 8
  for (int64_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 16
    for (int64_t v = 0; v < Vectors; ++v) totals[r][v].store(&spilled[r * kWidth<T> + v * kLanes]);
  }
  store_edge(strip, spilled.data(), col, cols);
}

template <class T>
using Tile = void (*)(const Strip<T>&, const T*, int64_t, int64_t);

template <class T, size_t... I>
constexpr std::array<Tile<T>, sizeof...(I)> tiles(std::index_sequence<I...> /*shapes*/) {
  return {multiply_tile<T, I / kVectors + 1, I % kVectors + 1>...};
}

template <class T>
constexpr auto kTiles = tiles<T>(std::make_index_sequence<kStripRows * kVectors>());

template <class T>
void multiply_down(const Strip<T>& strips) {
  Strip<T> strip = strips;
  const int64_t vectors = ceil_div(strips.cols, Vec<T>::kLanes);
  for (int64_t left = strips.rows; left > 0; left -= strip.rows) {
    // Two strips of four keep the multipliers busier than one of six and one of two.
    strip.rows = left > kStripRows && left < 2 * kStripRows - 2 ? ceil_div(left, 2) : std::min(left, kStripRows);
    kTiles<T>[(strip.rows - 1) * kVectors + vectors - 1](strip, strip.b, 0, vectors* Vec<T>::kLanes);
    strip.a = strip.a.at(strip.rows, 0);
    strip.c += strip.rows * strip.c_stride;
    if (strip.addend != nullptr) strip.addend += strip.rows * strip.addend_stride;
  }
}

template <class T>
void multiply_strip(const Strip<T>& strip) {
  if (strip.ahead != nullptr && strip.rows == kStripRows && strip.cols == kWidth<T>) {
    return multiply_tile<T, kStripRows, kVectors, true>(strip, strip.b, 0, strip.cols);
  }
  const T* panel = strip.b;
  int64_t col = 0;
  if (strip.rows <= 3) {
    // A few rows have too few sums to keep the multipliers busy, unless they take several panels at once.
    static constexpr std::array<Tile<T>, 3> kWide = {
        multiply_tile<T, 1, 4 * kVectors>, multiply_tile<T, 2, 2 * kVectors>, multiply_tile<T, 3, 2 * kVectors>};
    const int64_t panels = strip.rows == 1 ? 4 : 2;
    for (; col + panels * kWidth<T> <= strip.cols; col += panels * kWidth<T>, panel += panels * strip.panel_stride) {
      kWide[strip.rows - 1](strip, panel, col, panels * kWidth<T>);
    }
  }
  for (; col < strip.cols; col += kWidth<T>, panel += strip.panel_stride) {
    const int64_t cols = std::min(kWidth<T>, strip.cols - col);
    kTiles<T>[(strip.rows - 1) * kVectors + (cols - 1) / Vec<T>::kLanes](strip, panel, col, cols);
  }
}

template <class T>
HWY_FLATTEN void dot_rows(T* to, Matrix<const T> a, const T* vector, int64_t rows, int64_t depth) {
  for (int64_t row = 0; row < rows; ++row) {
    const T* const line = a.at(row, 0).data;
    to[row] = total_of<T>(depth, [&](auto v) HWY_ATTR { return v.load(line) * v.load(vector); });
  }
}

/// Copies four rows of four floats into four columns.
HWY_INLINE void transpose4(float* to, int64_t to_stride, const float* from, int64_t from_stride) {
  const hn::Full128<float> four;
  const auto row0 = hn::LoadU(four, from);
  const auto row1 = hn::LoadU(four, from + from_stride);
  const auto row2 = hn::LoadU(four, from + 2 * from_stride);
  const auto row3 = hn::LoadU(four, from + 3 * from_stride);
  const auto low02 = hn::InterleaveLower(four, row0, row2);
  const auto low13 = hn::InterleaveLower(four, row1, row3);
  const auto high02 = hn::InterleaveUpper(four, row0, row2);
  const auto high13 = hn::InterleaveUpper(four, row1, row3);
  hn::StoreU(hn::InterleaveLower(four, low02, low13), four, to);
  hn::StoreU(hn::InterleaveUpper(four, low02, low13), four, to + to_stride);
  hn::StoreU(hn::InterleaveLower(four, high02, high13), four, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(four, high02, high13), four, to + 3 * to_stride);
}

template <class T>
void pack_panel(T* panel, Matrix<const T> b, int64_t depth, int64_t cols) {
  if (cols < kWidth<T>) std::fill_n(panel, depth * kWidth<T>, T(0));
  int64_t turned_depth = 0;
  int64_t turned_cols = 0;
  if constexpr (std::is_same_v<T, float>) {
    if (b.row_stride == 1) {
      turned_depth = depth - depth % 4;
      turned_cols = cols - cols % 4;
    }
    for (int64_t col = 0; col < turned_cols; col += 4) {
      for (int64_t k = 0; k < turned_depth; k += 4) {
        transpose4(panel + k * kWidth<T> + col, kWidth<T>, b.at(k, col).data, b.col_stride);
      }
    }
  }
  for (int64_t k = turned_cols == cols ? turned_depth : 0; k < depth; ++k) {
    for (int64_t col = k < turned_depth ? turned_cols : 0; col < cols; ++col)
      panel[k * kWidth<T> + col] = *b.at(k, col).data;
  }
}

template <class T>
void pack(T* panels, Matrix<const T> b, int64_t depth, int64_t cols) {
  // Whole panels of a row-major matrix go a few rows at a time, so that memory is read in long runs.
  constexpr int64_t kRun = 8;
  const int64_t whole = b.col_stride == 1 ? cols - cols % kWidth<T> : 0;
  for (int64_t top = 0; top < depth; top += kRun) {
    const int64_t bottom = std::min(top + kRun, depth);
    for (int64_t col = 0; col < whole; col += kWidth<T>) {
      for (int64_t k = top; k < bottom; ++k) {
        for (int64_t lane = 0; lane < kWidth<T>; lane += Vec<T>::kLanes) {
          Vec<T>::load(b.data + k * b.row_stride + col + lane).store(panels + col * depth + k * kWidth<T> + lane);
        }
      }
    }
  }
  for (int64_t col = whole; col < cols; col += kWidth<T>) {
    pack_panel(panels + col * depth, b.at(0, col), depth, std::min(kWidth<T>, cols - col));
  }
}

/// If the taps of a row are a run of memory, in some order, returns where the run starts.
std::optional<int64_t> run_of(std::span<const int64_t> taps) {
  const auto [first, last] = std::ranges::minmax(taps);
  const bool is_run = last - first + 1 == std::ssize(taps) &&
                      (std::ranges::is_sorted(taps) || std::ranges::is_sorted(taps, std::greater()));
  return is_run ? std::optional(first) : std::nullopt;
}

template <class T>
void pack_taps(T* panels, Matrix<const T> b, std::span<const int64_t> taps, int64_t depth, int64_t cols) {
  const int64_t count = std::ssize(taps);
  if constexpr (std::is_same_v<T, float>) {
    if (const auto start = run_of(taps); start && count >= 4 && cols == kWidth<T>) {
      // Four taps of four columns are turned at a time. The last four may overlap those before.
      const int64_t step = taps[0] == *start ? depth * kWidth<T> : -depth * kWidth<T>;
      T* const first = step > 0 ? panels : panels - (count - 1) * step;
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t col = 0; col < kWidth<T>; col += 4) {
          for (int64_t next = 0; next < count; next += 4) {
            const int64_t tap = std::min(next, count - 4);
            transpose4(first + tap * step + k * kWidth<T> + col, step, b.at(k, col).data + *start + tap, b.col_stride);
          }
        }
      }
      return;
    }
  }
  // All taps are read while a few rows are in the cache.
  const int64_t chunk = count == 1 ? depth : 8;
  for (int64_t k = 0; k < depth; k += chunk) {
    for (int64_t tap = 0; tap < count; ++tap) {
      const Matrix<const T> part = {b.at(k, 0).data + taps[tap], b.row_stride, b.col_stride};
      pack(panels + (tap * depth + k) * kWidth<T>, part, std::min(chunk, depth - k), cols);
    }
  }
}

template <class T>
constexpr GemmKernels<T> kKernels = {kWidth<T>,         pack<T>,          pack_taps<T>,
                                     multiply_strip<T>, multiply_down<T>, dot_rows<T>};

const GemmKernels<float>* float_gemm() { return &kKernels<float>; }
const GemmKernels<double>* double_gemm() { return &kKernels<double>; }

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(float_gemm);
HWY_EXPORT(double_gemm);

template <>
const GemmKernels<float>& gemm_kernels() {
  return *HWY_DYNAMIC_DISPATCH(float_gemm)();
}

template <>
const GemmKernels<double>& gemm_kernels() {
  return *HWY_DYNAMIC_DISPATCH(double_gemm)();
}

}  // namespace sampan::cpu
#endif
