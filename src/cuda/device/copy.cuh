#pragma once

#include "cuda/device/map.cuh"

namespace sampan::cuda {

template <class To, class From>
void copy(To& out, From x) {
  out = convert<To>(x);
}

template <class T>
void choose(T& out, bool condition, T x, T y) {
  out = condition ? x : y;
}

inline void require_true(bool condition, const Check& check) { verify(check, condition, 0); }

template <class T, class Exact>
void arange(T& out, int64_t i, Exact start, Exact step) {
  out = convert<T>(start + static_cast<Exact>(i) * step);
}

/// Each half counts from its own end, so that both ends are exact.
template <class T>
void linspace(T& out, int64_t i, int64_t count, double start, double stop, double step) {
  out = convert<T>(i < count / 2 || count == 1 ? start + step * i : stop - step * (count - 1 - i));
}

}  // namespace sampan::cuda
