#include <algorithm>

#include "core/parallel.h"
#include "core/scalar_math.h"
#include "cpu/channels_last.h"
#include "cpu/copy.h"
#include "cpu/fold.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

template <class T, Fold F>
void fold_plain(void* out, const void* in, int64_t length, int64_t stride, int64_t width) {
  auto* totals = static_cast<T*>(out);
  const auto* row = static_cast<const T*>(in);
  std::copy_n(row, width, totals);
  for (int64_t i = 1; i < length; ++i) {
    row += stride;
    for (int64_t j = 0; j < width; ++j) {
      if constexpr (F == Fold::Sum) totals[j] += row[j];
      if constexpr (F == Fold::Product) totals[j] *= row[j];
      if constexpr (F == Fold::Max) totals[j] = plain::maximum(totals[j], row[j]);
      if constexpr (F == Fold::Min) totals[j] = plain::minimum(totals[j], row[j]);
    }
  }
}

template <Fold F>
FoldKernel fold_kernel(DType dtype) {
  if (kFloat.has(dtype)) return simd_fold_kernel(F, dtype);
  FoldKernel kernel = nullptr;
  visit_dtype<kInt | (F == Fold::Max || F == Fold::Min ? kBool : kComplex)>(
      dtype, [&]<class T>() { kernel = fold_plain<T, F>; });
  return kernel;
}

/// Folds the middle axis of `x` in blocks, then the blocks' results in the same way. The tree keeps rounding errors
/// small, and its shape does not depend on the number of threads.
void fold_axis(const Tensor& x, AxisSplit split, FoldKernel first, FoldKernel later, const Tensor& out) {
  constexpr int64_t kBand = 1024;
  const int64_t block = split.inner == 1 && kFloat.has(x.dtype()) ? 2048 : 64;
  const int64_t blocks = ceil_div(split.length, block);
  const int64_t bands = ceil_div(split.inner, kBand);
  const Tensor partial = blocks == 1 ? out : Tensor::empty({split.outer, blocks, split.inner}, x.dtype());
  const int64_t work = std::min(split.length, block) * std::min(split.inner, kBand);
  const int64_t size = x.item_size();
  parallel_for(split.outer * blocks * bands, grain_for(work / 2), [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = task / bands;
      const int64_t column = task % bands * kBand;
      const int64_t start = row % blocks * block;
      first(partial.data() + (row * split.inner + column) * size,
            x.data() + ((row / blocks * split.length + start) * split.inner + column) * size,
            std::min(block, split.length - start), split.inner, std::min(kBand, split.inner - column));
    }
  });
  split.length = blocks;
  if (blocks > 1) fold_axis(partial, split, later, later, out);
}

/// Folds each run of neighbouring axes in turn, from the last.
void fold_axes(Tensor x, const Ints& axes, FoldKernel kernel, Tensor& out) {
  if (axes.empty()) return assign(x, out);
  for (size_t end = axes.size(); end > 0;) {
    size_t begin = end - 1;
    while (begin > 0 && axes[begin - 1] + 1 == axes[begin]) --begin;
    Shape shape = x.shape();
    for (size_t i = begin; i < end; ++i) shape[axes[i]] = 1;
    const Tensor folded = begin == 0 ? out : Tensor::empty(shape, x.dtype());
    fold_axis(x, AxisSplit(x.shape(), axes[begin], axes[end - 1] + 1), kernel, kernel, folded);
    x = folded;
    end = begin;
  }
}

/// Folds a channels-last image as it lies, if that leaves the results in order: the channels go, or all of space.
void fold_any(const Tensor& x, const Ints& axes, FoldKernel kernel, Tensor& out) {
  if (!x.is_contiguous() && x.rank() > 2) {
    Ints moved;
    for (const int64_t axis : axes) {
      if (axis != 1) moved.push_back(std::max<int64_t>(axis - 1, 0));
    }
    const bool in_order = axes.contains(1) || std::ssize(axes) - (axes.contains(0) ? 1 : 0) == x.rank() - 2;
    if (axes.contains(1)) moved.push_back(x.rank() - 1);
    const Tensor image = with_axis_last(x, 1);
    if (in_order && image.is_contiguous()) return fold_axes(image, moved, kernel, out);
  }
  fold_axes(dense(x), axes, kernel, out);
}

template <Fold F>
void reduce(const Tensor& x, const Ints& axes, const Scalar& of_nothing, Tensor& out) {
  if (x.numel() == 0) return full({}, of_nothing, out.dtype(), out);
  fold_any(x, axes, fold_kernel<F>(x.dtype()), out);
}

}  // namespace

void sum(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce<Fold::Sum>(x, axes, 0, out); }
void prod(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce<Fold::Product>(x, axes, 1, out); }
void max(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce<Fold::Max>(x, axes, 0, out); }
void min(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce<Fold::Min>(x, axes, 0, out); }
void all(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce<Fold::Min>(x, axes, true, out); }
void any(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce<Fold::Max>(x, axes, false, out); }

void require_all(const Tensor& condition, const std::string& message) {
  const std::span flags(condition.data<uint8_t>(), condition.numel());
  require(std::ranges::count(flags, 0) == 0, "{}", message);
}

void mean(const Tensor& x, const Ints& axes, bool keepdim, Tensor& out) {
  if (out.numel() == 0) return;
  // Integers add up in int64: their mean fits their dtype where their sum may not.
  const DType dtype = kInt.has(x.dtype()) ? DType::Int64 : x.dtype();
  Tensor totals = dtype == x.dtype() ? out : Tensor::empty(out.shape(), dtype);
  sum(dtype == x.dtype() ? x : dense(x, dtype), axes, keepdim, totals);
  const int64_t count = x.numel() / out.numel();
  visit_dtype<(only(DType::Int64) | kInexact) - kHalf>(dtype, [&]<class T>() {
    require(count > 0 || !std::integral<T>, "integers of shape {} have no mean along axes {}", x.shape(), axes);
    for (T& total : std::span(totals.data<T>(), totals.numel())) total /= convert<decltype(std::abs(total))>(count);
  });
  if (!totals.is(out)) copy(out, totals);
}

void squared_l2_norm(const Tensor& x, Tensor& out) {
  if (x.numel() == 0) return full({}, 0, out.dtype(), out);
  fold_axis(x, AxisSplit(x.shape(), 0, x.rank()), simd_fold_kernel(Fold::SumOfSquares, x.dtype()),
            simd_fold_kernel(Fold::Sum, x.dtype()), out);
}

}  // namespace sampan::cpu
