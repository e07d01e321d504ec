#pragma once

#include <array>
#include <cstdint>

namespace sampan::cpu {

/// The factors that a pass can take out of a length, in the order in which they are tried.
inline constexpr std::array<int, 5> kRadices = {4, 2, 3, 5, 7};

/// Complex numbers, with their parts in separate arrays.
template <class T>
struct Parts {
  T* re;
  T* im;
};

/// One pass of Stockham's FFT over `stride` interleaved sequences of `radix * count` points each. It leaves `radix`
/// times as many sequences of `count` points. `roots[k * step]` is the k-th power of the first root of unity for
/// the length that it starts from.
template <class T>
struct FftPass {
  int radix;
  int64_t count;
  int64_t stride;
  Parts<T> from;
  Parts<T> to;
  Parts<T> roots;
  int64_t step;
};

void run_pass(const FftPass<float>& pass);
void run_pass(const FftPass<double>& pass);

}  // namespace sampan::cpu
