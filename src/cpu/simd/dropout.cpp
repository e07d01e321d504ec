// Dropout's mask, from Philox 4x32-10 (Salmon et al., 2011). Each element depends only on its position and the
// stream, so threads and SIMD targets all give the same mask.

#include <algorithm>

#include "core/parallel.h"
#include "core/random.h"
#include "cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/dropout.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kCounters = 32;
constexpr int64_t kBatch = 4 * kCounters;

/// The `batch`-th run of random words. The loop over counters is for the compiler to vectorise.
HWY_INLINE std::array<uint32_t, kBatch> philox(random::PhiloxStream stream, uint64_t batch) {
  std::array<uint32_t, kBatch> words;
  const uint64_t first = batch * kCounters;
  for (uint32_t i = 0; i < kCounters; ++i) {
    std::array<uint32_t, 4> x = {static_cast<uint32_t>(first) + i, static_cast<uint32_t>(first >> 32),
                                 static_cast<uint32_t>(stream.number), static_cast<uint32_t>(stream.number >> 32)};
#pragma GCC unroll 10
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t left = uint64_t{0xD2511F53} * x[0];
      const uint64_t right = uint64_t{0xCD9E8D57} * x[2];
      const uint32_t key0 = static_cast<uint32_t>(stream.key) + round * 0x9E3779B9;
      const uint32_t key1 = static_cast<uint32_t>(stream.key >> 32) + round * 0xBB67AE85;
      x = {static_cast<uint32_t>(right >> 32) ^ x[1] ^ key0, static_cast<uint32_t>(right),
           static_cast<uint32_t>(left >> 32) ^ x[3] ^ key1, static_cast<uint32_t>(left)};
    }
    for (size_t word = 0; word < 4; ++word) words[word * kCounters + i] = x[word];
  }
  return words;
}

template <class T>
void fill_mask(T* out, int64_t begin, int64_t end, random::PhiloxStream stream, uint32_t threshold, T kept) {
  for (int64_t at = begin; at < end; at += kBatch) {
    const auto words = philox(stream, at / kBatch);
    for (int64_t i = 0; i < std::min(kBatch, end - at); ++i) out[at + i] = words[i] >> 1 >= threshold ? kept : 0;
  }
}

void draw_mask(const Tensor& out, double p, double kept) {
  const random::PhiloxStream stream = random::next_philox_stream();
  const auto threshold = static_cast<uint32_t>(p * 0x1p31);
  visit_dtype<kFloat - kHalf>(out.dtype(), [&]<class T>() HWY_ATTR {
    parallel_for(ceil_div(out.numel(), kBatch), grain_for(4 * kBatch), [&](int64_t begin, int64_t end) HWY_ATTR {
      fill_mask<T>(out.data<T>(), begin * kBatch, std::min(end * kBatch, out.numel()), stream, threshold, kept);
    });
  });
}

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(draw_mask);

void dropout_mask(const Ints& /*shape*/, DType /*dtype*/, double p, double kept, Tensor& out) {
  HWY_DYNAMIC_DISPATCH(draw_mask)(out, p, kept);
}

}  // namespace sampan::cpu
#endif
