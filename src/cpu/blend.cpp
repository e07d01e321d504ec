#include "cpu/blend.h"

#include <cstring>

#include "core/parallel.h"
#include "cpu/channels_last.h"

namespace sampan::cpu {
namespace {

/// About what finding the taps of a pixel costs, in element operations.
constexpr int64_t kTapCost = 32;
/// Threads share out channels in whole vectors, so that their number does not change the rounding.
constexpr int64_t kChannelBlock = 64;

}  // namespace

void gather_pixels(const Tensor& out, const Tensor& x, TapsOf taps_of) {
  if (out.numel() == 0) return;
  const Tensor in = channels_last(x);
  const BlendKernels blend = blend_kernels(x.dtype());
  const int64_t channels = x.dim(1);
  parallel_for(out.numel() / channels, grain_for(channels + kTapCost), [&](int64_t begin, int64_t end) {
    Taps taps;
    for (int64_t pixel = begin; pixel < end; ++pixel) {
      taps.clear();
      taps_of(pixel, taps);
      blend.gather_one(out.data() + pixel * channels * out.item_size(), in.data(), taps, channels);
    }
  });
}

void scatter_pixels(const Tensor& out, const Tensor& x, int64_t parts, TapsOf taps_of) {
  if (out.numel() == 0) return;
  std::memset(out.data(), 0, out.numel() * out.item_size());
  const Tensor in = channels_last(x);
  const BlendKernels blend = blend_kernels(x.dtype());
  const int64_t channels = x.dim(1);
  const int64_t pixels = x.numel() / channels / parts;
  const auto scatter = [&](int64_t part, int64_t first, int64_t width) {
    Taps taps;
    for (int64_t pixel = part * pixels; pixel < (part + 1) * pixels; ++pixel) {
      taps.clear();
      taps_of(pixel, taps);
      blend.scatter(out.data() + first * out.item_size(), in.data() + (pixel * channels + first) * in.item_size(), taps,
                    channels, width);
    }
  };
  parallel_for(parts, grain_for(pixels * (channels + kTapCost)), [&](int64_t first_part, int64_t last_part) {
    parallel_for(ceil_div(channels, kChannelBlock), grain_for(pixels * kChannelBlock), [&](int64_t begin, int64_t end) {
      const int64_t first = begin * kChannelBlock;
      const int64_t width = std::min(end * kChannelBlock, channels) - first;
      for (int64_t part = first_part; part < last_part; ++part) scatter(part, first, width);
    });
  });
}

}  // namespace sampan::cpu
