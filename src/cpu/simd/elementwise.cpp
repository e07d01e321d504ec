#include "cpu/elementwise.h"

#include <cmath>
#include <complex>
#include <tuple>
#include <utility>

#include "core/constants.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sampan::cpu::HWY_NAMESPACE {
namespace {

#include "cpu/expressions.inc"

template <class Expression, size_t... I>
HWY_FLATTEN void row(void* out, const void* const* in, const int64_t* steps, int64_t count) {
  // An input that is one number is read from a vector full of it, so one loop serves every mix of steps.
  std::array<std::array<float, Floats::kLanes>, sizeof...(I)> repeated;
  std::array inputs = {static_cast<const float*>(in[I])...};
  const std::array advance = {steps[I] * Floats::kLanes...};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (advance[i] != 0) continue;
    Floats(hn::Set(kFloats, *inputs[i])).store(repeated[i].data());
    inputs[i] = repeated[i].data();
  }
  auto* results = static_cast<float*>(out);
  for (; count >= Floats::kLanes; count -= Floats::kLanes, results += Floats::kLanes) {
    Expression::apply(Floats::load(inputs[I])...).store(results);
    ((inputs[I] += advance[I]), ...);
  }
  if (count > 0) {
    const PartialVector<float> rest{0, count};
    rest.store(results, Expression::apply(rest.load(inputs[I])...));
  }
}

template <class Expression, size_t... I>
constexpr RowKernel row_of(std::index_sequence<I...> /*inputs*/) {
  if constexpr (Expression::kSimd) return row<Expression, I...>;
  return nullptr;
}

template <class... Expression>
constexpr std::array<RowKernel, sizeof...(Expression)> rows_of(std::tuple<Expression...>* /*expressions*/) {
  return {row_of<Expression>(std::make_index_sequence<Expression::kArity>())...};
}

RowKernel find_row_kernel(size_t expression) {
  static constexpr auto kRows = rows_of(static_cast<Expressions*>(nullptr));
  return kRows[expression];
}

}  // namespace
}  // namespace sampan::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sampan::cpu {

HWY_EXPORT(find_row_kernel);
RowKernel simd_row_kernel(size_t expression) { return HWY_DYNAMIC_DISPATCH(find_row_kernel)(expression); }

}  // namespace sampan::cpu
#endif
