#include "cpu/elementwise.h"

#include <tuple>
#include <unordered_map>
#include <utility>

#include "core/constants.h"
#include "core/scalar_math.h"
#include "cpu/kernels.h"
#include "cpu/special.h"

namespace sampan::plain {

int64_t divide_by_zero(int64_t x) { fail(ErrorKind::InvalidArgument, "integer division of {} by zero", x); }

namespace {

using cpu::RowKernel;
using cpu::special::erfinv, cpu::special::gammainc, cpu::special::gammaincc, cpu::special::i0e, cpu::special::i1e,
    cpu::special::lgamma, cpu::special::polygamma, cpu::special::unscaled;

#include "cpu/expressions.inc"

template <class Expression, class T, size_t... I>
void row(void* out, const void* const* in, const int64_t* steps, int64_t count) {
  using Natural = decltype(Expression::apply(std::declval<std::conditional_t<I == 0, T, T>>()...));
  // C++ computes with small integers as int; the op's result keeps their type.
  using Out = std::conditional_t<(Expression::kTraits & kBoolResult) != 0, bool,
                                 std::conditional_t<std::integral<T>, T, Natural>>;
  const std::array inputs = {static_cast<const T*>(in[I])...};
  const std::array step = {steps[I]...};
  auto* results = static_cast<Out*>(out);
  for (int64_t i = 0; i < count; ++i) results[i] = static_cast<Out>(Expression::apply(inputs[I][i * step[I]]...));
}

template <class Expression>
RowKernel row_kernel(DType dtype) {
  constexpr DTypeSet kCompiled = Expression::kDTypes - kHalf - (Expression::kSimd ? only(DType::Float32) : DTypeSet{});
  RowKernel kernel = nullptr;
  visit_dtype<kCompiled>(dtype, [&]<class T>() {
    kernel = []<size_t... I>(std::index_sequence<I...>) {
      return row<Expression, T, I...>;
    }(std::make_index_sequence<Expression::kArity>());
  });
  return kernel;
}

constexpr auto kRowKernels = []<class... Expression>(std::tuple<Expression...>*) {
  return std::array{row_kernel<Expression>...};
}(static_cast<Expressions*>(nullptr));

}  // namespace
}  // namespace sampan::plain

namespace sampan::cpu {
namespace {

RowKernel row_kernel(size_t expression, DType dtype) {
  const RowKernel kernel = dtype == DType::Float32 ? simd_row_kernel(expression) : nullptr;
  return kernel != nullptr ? kernel : plain::kRowKernels[expression](dtype);
}

template <class T>
void where_row(void* out, const void* const* in, const int64_t* steps, int64_t count) {
  // As bytes, because borrowed memory may hold any non-zero one for true.
  const auto* condition = static_cast<const uint8_t*>(in[0]);
  const std::array choices = {static_cast<const T*>(in[2]), static_cast<const T*>(in[1])};
  const std::array step = {steps[2], steps[1], steps[0]};
  auto* results = static_cast<T*>(out);
  for (int64_t i = 0; i < count; ++i) {
    // Indexing, because a branch on a mask is seldom predictable.
    const size_t choice = condition[i * step[2]] != 0 ? 1 : 0;
    results[i] = choices[choice][i * step[choice]];
  }
}

}  // namespace

RowKernel row_kernel(std::string_view name, DType dtype) {
  static const auto positions = []<class... Expression>(std::tuple<Expression...>*) {
    size_t next = 0;
    return std::unordered_map<std::string_view, size_t>{{Expression::kName, next++}...};
  }(static_cast<plain::Expressions*>(nullptr));
  return row_kernel(positions.at(name), dtype);
}

void evaluate(size_t expression, const Args& args, const Tensor& out) {
  const DType dtype = args.inputs[0].dtype();
  SmallVector<Element, 2> constants(args.attrs.size());
  for (size_t i = 0; i < constants.size(); ++i) std::get<Scalar>(args.attrs[i]).store(dtype, &constants[i]);
  map(row_kernel(expression, dtype), out, args.inputs, constants);
}

void where(const Tensor& condition, const Tensor& x, const Tensor& y, Tensor& out) {
  visit_size(out.item_size(), [&]<class T>() { map(where_row<T>, out, std::array{condition, x, y}); });
}

}  // namespace sampan::cpu
