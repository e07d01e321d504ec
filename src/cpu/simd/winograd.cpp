// Winograd's minimal filtering (Lavin and Gray, 2016), with its matrices worked out from Toom and Cook's points.

#include "cpu/winograd.h"

#include <algorithm>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

using Floats = Vec<float>;

/// Two points and their negatives, then 0 if there is room, then infinity. These two lose less to rounding than 1
/// and 2.
constexpr std::array kPoints = {std::numbers::sqrt2 / 2, -std::numbers::sqrt2 / 2, std::numbers::sqrt2,
                                -std::numbers::sqrt2, 0.0};
constexpr int kMirrored = 4;
constexpr int kMaxPanelWidth = 4 * Floats::kLanes;

/// A row for each point. Among the first `kMirrored`, an odd row is the one before it with its odd columns negated.
template <int Rows, int Cols>
struct Transform {
  static constexpr int kRows = Rows;
  static constexpr int kCols = Cols;
  double at[Rows][Cols];
};

/// Evaluates a polynomial of `Cols` coefficients at each point. With `scaled`, it divides by Lagrange's denominator.
template <int Rows, int Cols>
constexpr Transform<Rows, Cols> evaluation(bool scaled) {
  Transform<Rows, Cols> t = {};
  for (int row = 0; row + 1 < Rows; ++row) {
    double value = 1;
    for (int other = 0; scaled && other + 1 < Rows; ++other) value /= other == row ? 1 : kPoints[row] - kPoints[other];
    for (int col = 0; col < Cols; ++col, value *= kPoints[row]) t.at[row][col] = value;
  }
  t.at[Rows - 1][Cols - 1] = 1;
  return t;
}

/// The coefficients of the polynomial that is zero at all finite points but one.
template <int Size>
constexpr Transform<Size, Size> interpolation() {
  Transform<Size, Size> t = {};
  for (int row = 0; row < Size; ++row) {
    double* const terms = t.at[row];
    terms[0] = 1;
    for (int other = 0; other + 1 < Size; ++other) {
      for (int col = Size - 1; other != row && col >= 0; --col) {
        terms[col] = (col > 0 ? terms[col - 1] : 0) - kPoints[other] * terms[col];
      }
    }
  }
  return t;
}

constexpr bool is_zero(double value) { return value > -1e-9 && value < 1e-9; }

/// Calls `body` with each number below `Count`, as a constant.
template <int Count, class Body>
HWY_INLINE void unrolled(const Body& body) {
  if constexpr (Count > 0) {
    unrolled<Count - 1>(body);
    body(std::integral_constant<int, Count - 1>());
  }
}

/// The sum of the first `Count` terms, each times its factor, with no work for a factor of 0 or 1.
template <auto Factors, int Count, bool Started = false>
HWY_INLINE Floats weighted(const Floats* terms, Floats total = Floats(0)) {
  if constexpr (Count == 0) {
    return total;
  } else if constexpr (constexpr double kFactor = Factors[Count - 1]; is_zero(kFactor)) {
    return weighted<Factors, Count - 1, Started>(terms, total);
  } else {
    const Floats term = terms[Count - 1];
    if constexpr (is_zero(kFactor - 1)) {
      total = Started ? total + term : term;
    } else {
      total = Started ? multiply_add(Floats(kFactor), term, total) : Floats(kFactor) * term;
    }
    return weighted<Factors, Count - 1, true>(terms, total);
  }
}

/// A row, or only its even or its odd columns.
template <auto T>
constexpr std::array<double, T.kCols> row_of(int row, int parity = -1) {
  std::array<double, T.kCols> factors = {};
  for (int col = 0; col < T.kCols; ++col) factors[col] = parity < 0 || col % 2 == parity ? T.at[row][col] : 0;
  return factors;
}

/// A column, for terms of which each mirrored pair has become its sum and its difference.
template <auto T>
constexpr std::array<double, T.kRows> column_of(int col) {
  std::array<double, T.kRows> factors = {};
  for (int row = 0; row < T.kRows; ++row) {
    factors[row] = row >= kMirrored ? T.at[row][col] : (row % 2 == col % 2 ? T.at[row - row % 2][col] : 0);
  }
  return factors;
}

/// `store(i, value)` gets the product of the matrix, or of its transpose, with the vector that `load(i)` gives.
template <auto T, bool Transposed, class Load, class Store>
HWY_INLINE void multiply(const Load& load, const Store& store) {
  constexpr int kCount = Transposed ? T.kRows : T.kCols;
  Floats in[kCount];
  unrolled<kCount>([&](auto i) HWY_ATTR { in[i] = load(i); });
  if constexpr (Transposed) {
    unrolled<kMirrored / 2>([&](auto pair) HWY_ATTR {
      const Floats difference = in[2 * pair] - in[2 * pair + 1];
      in[2 * pair] = in[2 * pair] + in[2 * pair + 1];
      in[2 * pair + 1] = difference;
    });
    unrolled<T.kCols>([&](auto col) HWY_ATTR { store(col, weighted<column_of<T>(col()), kCount>(in)); });
  } else {
    unrolled<T.kRows>([&](auto row) HWY_ATTR {
      if constexpr (row() >= kMirrored) {
        store(row, weighted<row_of<T>(row()), kCount>(in));
      } else if constexpr (row() % 2 == 0) {
        const Floats even = weighted<row_of<T>(row(), 0), kCount>(in);
        const Floats odd = weighted<row_of<T>(row(), 1), kCount>(in);
        store(row, even + odd);
        store(row + 1, even - odd);
      }
    });
  }
}

/// Along the columns of a square, and then along its rows. `load` and `store` take a vector and a point.
template <auto T, bool Transposed, class Load, class Store>
HWY_INLINE void transform(int64_t count, const Load& load, const Store& store) {
  constexpr int kFrom = Transposed ? T.kRows : T.kCols;
  constexpr int kTo = Transposed ? T.kCols : T.kRows;
  sweep<float>(0, count, [&](auto v) HWY_ATTR {
    Floats half[kTo][kFrom];
    for (int col = 0; col < kFrom; ++col) {
      multiply<T, Transposed>([&](int i) HWY_ATTR { return load(v, i * kFrom + col); },
                              [&](int i, Floats value) HWY_ATTR { half[i][col] = value; });
    }
    for (int row = 0; row < kTo; ++row) {
      multiply<T, Transposed>([&](int i) HWY_ATTR { return half[row][i]; },
                              [&](int i, Floats value) HWY_ATTR { store(v, row * kTo + i, value); });
    }
  });
}

template <auto T>
HWY_FLATTEN void from_pixels(float* to, int64_t stride, const float* const* pixels, int64_t offset, int64_t count) {
  transform<T, false>(
      count, [=](auto v, int point) HWY_ATTR { return v.load(pixels[point] + offset); },
      [=](auto v, int point, Floats value) HWY_ATTR { v.store(to + point * stride, value); });
}

template <auto T>
HWY_FLATTEN void filter(float* to, int64_t stride, const float* taps, int64_t tap_stride, int64_t count) {
  transform<T, false>(
      count, [=](auto v, int point) HWY_ATTR { return v.load(taps + point * tap_stride); },
      [=](auto v, int point, Floats value) HWY_ATTR { v.store(to + point * stride, value); });
}

template <auto T>
HWY_FLATTEN void output(float* const* pixels, int64_t offset, const float* from, int64_t stride, const float* bias,
                        int64_t count) {
  transform<T, true>(
      count, [=](auto v, int point) HWY_ATTR { return v.load(from + point * stride); },
      [=](auto v, int point, Floats value)
          HWY_ATTR { v.store(pixels[point] + offset, bias != nullptr ? value + v.load(bias + offset) : value); });
}

template <auto T>
HWY_FLATTEN void filter_grad(float* filters, const float* from, int64_t stride, bool adds, int64_t count) {
  constexpr int kTaps = 9;
  float taps[kTaps][kMaxPanelWidth];
  for (int64_t i = 0; i < count * kTaps; i += 16) __builtin_prefetch(filters + i, 1);
  transform<T, true>(
      count, [=](auto v, int point) HWY_ATTR { return v.load(from + point * stride); },
      [&](auto v, int point, Floats value) HWY_ATTR { v.store(taps[point], value); });
  for (int64_t channel = 0; channel < count; ++channel, filters += kTaps) {
    for (int tap = 0; tap < kTaps; ++tap) filters[tap] = adds ? filters[tap] + taps[tap][channel] : taps[tap][channel];
  }
}

template <int Side>
constexpr WinogradKernels kernels() {
  constexpr auto kInput = interpolation<Side + 2>();
  constexpr auto kFilter = evaluation<Side + 2, 3>(true);
  constexpr auto kOutput = evaluation<Side + 2, Side>(false);
  return {Side, from_pixels<kInput>, filter<kFilter>, output<kOutput>, from_pixels<kOutput>, filter_grad<kFilter>};
}

const WinogradKernels* find_winograd(int64_t side) {
  static constexpr std::array kKernels = {kernels<3>(), kernels<4>()};
  return &kKernels[side - 3];
}

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(find_winograd);
const WinogradKernels& winograd_kernels(int64_t side) { return *HWY_DYNAMIC_DISPATCH(find_winograd)(side); }

}  // namespace sampan::cpu
#endif
