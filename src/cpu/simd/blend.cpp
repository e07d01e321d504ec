#include "cpu/blend.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/blend.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vec-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

/// One row, at least a vector wide. A fixed number of taps stays in registers.
template <class T, class Range>
HWY_INLINE void gather_row(T* HWY_RESTRICT out, const T* in, const Range taps, int64_t width) {
  const auto blend_at = [&](int64_t at) HWY_ATTR {
    Vec<T> total(0);
    for (const Tap& tap : taps) total = total + Vec<T>(tap.weight) * Vec<T>::load(in + tap.source * width + at);
    total.store(out + at);
  };
  // The last vector overlaps the one before it.
  const int64_t last = width - Vec<T>::kLanes;
  for (int64_t at = 0; at < last; at += Vec<T>::kLanes) blend_at(at);
  blend_at(last);
}

template <class T>
HWY_INLINE void gather_narrow(T* out, const T* in, const Tap* taps, std::span<const int64_t> bounds, int64_t width) {
  for (size_t i = 1; i < bounds.size(); ++i) {
    for (int64_t at = 0; at < width; ++at) {
      T total = 0;
      for (int64_t k = bounds[i - 1]; k < bounds[i]; ++k) {
        total += static_cast<T>(taps[k].weight) * in[taps[k].source * width + at];
      }
      *out++ = total;
    }
  }
}

template <class T>
HWY_FLATTEN void gather(void* result, const void* rows, const Tap* taps, std::span<const int64_t> bounds,
                        int64_t width) {
  auto* out = static_cast<T*>(result);
  const auto* in = static_cast<const T*>(rows);
  if (width == 1) return gather_narrow(out, in, taps, bounds, 1);
  if (width < Vec<T>::kLanes) return gather_narrow(out, in, taps, bounds, width);
  for (size_t i = 1; i < bounds.size(); ++i, out += width) {
    const std::span own(taps + bounds[i - 1], taps + bounds[i]);
    switch (own.size()) {
      case 1: gather_row(out, in, std::array{own[0]}, width); break;
      case 2: gather_row(out, in, std::array{own[0], own[1]}, width); break;
      case 4: gather_row(out, in, std::array{own[0], own[1], own[2], own[3]}, width); break;
      default: gather_row(out, in, own, width);
    }
  }
}

template <class T>
void scatter(void* rows, const void* row, std::span<const Tap> taps, int64_t stride, int64_t width) {
  const auto* in = static_cast<const T*>(row);
  for (const auto [source, weight] : taps) {
    T* HWY_RESTRICT out = static_cast<T*>(rows) + source * stride;
    for (int64_t at = 0; at < width; ++at) out[at] += static_cast<T>(weight) * in[at];
  }
}

BlendKernels find_blend_kernels(DType dtype) {
  if (dtype == DType::Float32) return {gather<float>, scatter<float>};
  return {gather<double>, scatter<double>};
}

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(find_blend_kernels);
BlendKernels blend_kernels(DType dtype) { return HWY_DYNAMIC_DISPATCH(find_blend_kernels)(dtype); }

}  // namespace sampan::cpu
#endif
