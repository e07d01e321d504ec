#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "core/tensor.h"
#include "ops/resizing.h"

/// Weighted sums of rows of float32 or float64, from which every kind of resampling is made.
namespace sampan::cpu {

struct BlendKernels {
  /// Sets row `i` of `out` to the sum over the taps from `bounds[i]` up to `bounds[i + 1]` of the rows of `in`.
  void (*gather)(void* out, const void* in, const Tap* taps, std::span<const int64_t> bounds, int64_t width);
  /// Adds `width` elements of `in` to each tap's row of `out`, whose rows are `stride` apart.
  void (*scatter)(void* out, const void* in, std::span<const Tap> taps, int64_t stride, int64_t width);

  void gather_one(void* out, const void* in, std::span<const Tap> taps, int64_t width) const {
    gather(out, in, taps.data(), std::array<int64_t, 2>{0, std::ssize(taps)}, width);
  }
};

BlendKernels blend_kernels(DType dtype);

/// Appends the taps of one pixel of a result. Pixels and sources are counted through the whole batch.
using TapsOf = FunctionRef<void(int64_t pixel, Taps& taps)>;

/// Sets each pixel of the images `out` to a blend of pixels of `x`.
void gather_pixels(const Tensor& out, const Tensor& x, TapsOf taps_of);

/// The transpose: `taps_of` takes the pixels of `x`. They fall into `parts` equal ranges that share no source.
void scatter_pixels(const Tensor& out, const Tensor& x, int64_t parts, TapsOf taps_of);

}  // namespace sampan::cpu
