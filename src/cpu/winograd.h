#pragma once

#include <cstdint>

namespace sampan::cpu {

/// The transforms of Winograd's method for 3 x 3 kernels and one size of tile, compiled for each SIMD target. Each
/// turns one square of points into another, for `count` adjacent channels. The points of a square are in row-major
/// order, and are given either one by one, with an offset, or as the first and a stride.
struct WinogradKernels {
  /// A tile of the result has this many pixels a side, and its transforms two more.
  int64_t side;
  void (*input)(float* to, int64_t stride, const float* const* pixels, int64_t offset, int64_t count);
  void (*filter)(float* to, int64_t stride, const float* taps, int64_t tap_stride, int64_t count);
  /// `bias` may be null. It starts at the offset too.
  void (*output)(float* const* pixels, int64_t offset, const float* from, int64_t stride, const float* bias,
                 int64_t count);
  // The transposes of the last two, for the gradient of the filters. The second stores, or adds to, the nine taps of
  // each channel in turn, for a panel's width of them at most.
  void (*output_grad)(float* to, int64_t stride, const float* const* pixels, int64_t offset, int64_t count);
  void (*filter_grad)(float* filters, const float* from, int64_t stride, bool adds, int64_t count);
};

/// For a side of 3 or 4.
const WinogradKernels& winograd_kernels(int64_t side);

}  // namespace sampan::cpu
