#pragma once

// Indices are first turned into positions, among which -1 stands for one that is to be left alone.

#include "cuda/device/map.cuh"

namespace sampan::cuda {

inline void add_index(int64_t& position, int64_t before, int64_t index, int64_t length, const Check& check) {
  const bool fits = verify(check, index >= -length && index < length, index);
  position = fits && before >= 0 ? before * length + (index < 0 ? index + length : index) : -1;
}

inline void look_up(int64_t& position, int64_t id, int64_t rows, int64_t padding, const Check& check) {
  position = verify(check, id >= 0 && id < rows, id) && id != padding ? id : -1;
}

template <class T>
void gather(T& out, int64_t position, int64_t start, const T* x, int64_t stride) {
  out = position < 0 ? T() : x[start + position * stride];
}

/// `items` are the sorted positions, each beside the number of its value. The first of equal ones applies them all in
/// turn, so no two threads write one element, and the order is the CPU's.
template <class T, class Combine>
void scatter(int64_t to, int64_t from, int64_t item, T* out, const T* values, const int64_t* items, int64_t count,
             int64_t stride, const Combine& combine) {
  const int64_t position = items[2 * item];
  if (position < 0 || (item > 0 && items[2 * item - 2] == position)) return;
  Wide<T> total = widen(out[to + position * stride]);
  for (; item < count && items[2 * item] == position; ++item) {
    total = static_cast<Wide<T>>(combine(total, widen(values[from + items[2 * item + 1] * stride])));
  }
  out[to + position * stride] = static_cast<T>(total);
}

// clang-format off
void scatter_assign(auto... args) { scatter(args..., [](auto /*a*/, auto b) { return b; }); }
void scatter_add(auto... args) { scatter(args..., [](auto a, auto b) { return a + b; }); }
void scatter_multiply(auto... args) { scatter(args..., [](auto a, auto b) { return a * b; }); }
void scatter_max(auto... args) { scatter(args..., [](auto a, auto b) { return maximum(a, b); }); }
void scatter_min(auto... args) { scatter(args..., [](auto a, auto b) { return minimum(a, b); }); }
// clang-format on

/// `rank` counts the true elements up to this one, and `out` is one column of the coordinates.
inline void list_coordinate(bool flag, int64_t rank, int64_t coordinate, int64_t* out, int64_t stride) {
  if (flag) out[(rank - 1) * stride] = coordinate;
}

/// One axis of `interpolate`. A tap is a source and the bits of its weight.
template <class Total, class T>
void blend(Total& out, int64_t start, int64_t i, const T* x, int64_t stride, const int64_t* bounds,
           const int64_t* taps) {
  out = 0;
  for (int64_t tap = bounds[i]; tap < bounds[i + 1]; ++tap) {
    out += static_cast<Total>(std::bit_cast<double>(taps[2 * tap + 1])) * widen(x[start + taps[2 * tap] * stride]);
  }
}

}  // namespace sampan::cuda
