#pragma once

// What every kernel starts from.

#include "core/scalar_math.h"
#include "cuda/device/arguments.h"

namespace sampan::plain {

/// The host has looked for a zero before.
inline int64_t divide_by_zero(int64_t /*x*/) { return 0; }
inline double lgamma(double x) { return ::lgamma(x); }
inline double erfinv(double x) { return ::erfinv(x); }

}  // namespace sampan::plain

namespace sampan::cuda {

using namespace plain;

template <class T>
using Pointer = T*;

/// What arithmetic on T is done in.
template <class T>
using Wide = std::conditional_t<is_half_v<T>, float, T>;

template <class T>
Wide<T> widen(T x) {
  return static_cast<Wide<T>>(x);
}

inline constexpr double kInfinity = std::bit_cast<double>(uint64_t{0x7FF} << 52);

inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// This thread's number among all of a one-dimensional launch.
inline int64_t thread_number() { return int64_t{blockIdx.x} * kThreads + threadIdx.x; }

/// Unless the value `is_good`, the host will raise an error that shows it.
template <class T>
bool verify(const Check& check, bool is_good, T value) {
  if (!is_good && atomicCAS(check.report, 0ULL, check.number) == 0) {
    using Reported = std::conditional_t<std::floating_point<T>, double, int64_t>;
    check.report[1] = std::bit_cast<unsigned long long>(static_cast<Reported>(value));
  }
  return is_good;
}

/// Where the elements of a line start.
inline int64_t start_of(const Lines& lines, int64_t line) {
  return line / lines.stride * lines.length * lines.stride + line % lines.stride;
}

}  // namespace sampan::cuda
