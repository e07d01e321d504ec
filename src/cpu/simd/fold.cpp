#include "cpu/fold.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/fold.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

template <class T, Fold F>
HWY_FLATTEN void fold(void* out, const void* in, int64_t length, int64_t stride, int64_t width) {
  auto* totals = static_cast<T*>(out);
  const auto* row = static_cast<const T*>(in);
  if (stride == 1) {
    *totals = fold_row<F>(row, length);
    return;
  }
  sweep<T>(0, width, [&](auto v) HWY_ATTR { v.store(totals, term<F>(v.load(row))); });
  for (int64_t i = 1; i < length; ++i) {
    row += stride;
    sweep<T>(0, width, [&](auto v) HWY_ATTR { v.store(totals, combine<F>(v.load(totals), term<F>(v.load(row)))); });
  }
}

template <class T>
constexpr std::array<FoldKernel, 5> kFolds = {fold<T, Fold::Sum>, fold<T, Fold::SumOfSquares>, fold<T, Fold::Product>,
                                              fold<T, Fold::Max>, fold<T, Fold::Min>};

FoldKernel find_fold_kernel(Fold fold, DType dtype) {
  return (dtype == DType::Float32 ? kFolds<float> : kFolds<double>)[static_cast<size_t>(fold)];
}

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(find_fold_kernel);
FoldKernel simd_fold_kernel(Fold fold, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_fold_kernel)(fold, dtype); }

}  // namespace sampan::cpu
#endif
