#include "cuda/copy.h"
#include "cuda/dnn.h"
#include "cuda/kernels.h"
#include "cuda/walk.h"

namespace sampan::cuda {
namespace {

/// cuDNN does not say how it adds up a window, and a long float32 sum in order loses its digits.
constexpr int64_t kMaxWindow = 64;

int64_t area_of(const Tensor& image) { return AxisSplit(image.shape(), 1).inner; }

/// The windows of a pool from `x` to `y`.
class Pool {
 public:
  Pool(const Tensor& x, const Tensor& y, const Ints& kernel, const Ints& strides, const Ints& paddings, bool adaptive)
      : kernel_(kernel), sliding_{strides}, windows_{.adaptive = adaptive} {
    is_regular_ = !adaptive && product(kernel) <= kMaxWindow && x.numel() > 0 && y.numel() > 0 &&
                  std::max(x.numel(), y.numel()) <= INT32_MAX;
    const size_t missing = 3 - kernel.size();
    std::fill_n(windows_.axes, missing, Windows::Axis{1, 1, 1, 1, 0});
    for (size_t i = 0; i < kernel.size(); ++i) {
      Windows::Axis& axis = windows_.axes[missing + i];
      axis = {x.shape()[i + 2], y.shape()[i + 2], kernel[i], adaptive ? 1 : strides[i], adaptive ? 0 : paddings[2 * i]};
      const int64_t room = axis.length + 2 * axis.padding - axis.size;
      is_regular_ &= axis.padding < axis.size && room >= 0 && axis.count == room / axis.stride + 1;
      sliding_.paddings.push_back(axis.padding);
    }
  }

  bool by_cudnn(Pooling pooling, bool backward, const Tensor& x, const Tensor& y) const {
    return is_regular_ && pool(pooling, backward, aligned(x), aligned(y), kernel_, sliding_);
  }

  /// Calls a function of device/pooling.cuh for each element of `result`.
  void by_hand(const char* function, const Tensor& result, const Tensor& source, const Arguments& options = {}) const {
    const Shape shape = {result.dim(0) * result.dim(1), area_of(result)};
    const Tensor elements = dense(source);
    Arguments arguments = {out(reshaped(result, shape)), counter({shape, {area_of(source), 0}}),
                           counter({shape, {0, 1}}), elements, windows_};
    arguments.insert(arguments.end(), options.begin(), options.end());
    map({"pooling", function}, std::move(arguments));
  }

 private:
  const Ints& kernel_;
  Sliding sliding_;
  Windows windows_;
  bool is_regular_;
};

Pooling mean_by(bool exclusive) { return exclusive ? Pooling::MeanOfPixels : Pooling::Mean; }

}  // namespace

void max_pool(const Tensor& x, const Ints& kernel, const Ints& strides, const Ints& paddings, bool /*ceil_mode*/,
              bool adaptive, Tensor& out) {
  const Pool pool(x, out, kernel, strides, paddings, adaptive);
  if (!pool.by_cudnn(Pooling::Max, false, x, out)) pool.by_hand("max_pool", out, x);
}

void max_pool_indices(const Tensor& x, const Ints& kernel, const Ints& strides, const Ints& paddings,
                      bool /*ceil_mode*/, bool adaptive, Tensor& out) {
  Pool(x, out, kernel, strides, paddings, adaptive).by_hand("max_pool_index", out, x);
}

void max_pool_grad(const Tensor& upstream, const Tensor& x, const Tensor& y, const Ints& kernel, const Ints& strides,
                   const Ints& paddings, bool /*ceil_mode*/, bool adaptive, Tensor& out) {
  if (y.numel() == 0) return fill(out, 0);
  const Pool pool(x, y, kernel, strides, paddings, adaptive);
  const Tensor chosen = scratch(y.shape(), DType::Int64);
  pool.by_hand("max_pool_index", chosen, x);
  pool.by_hand("max_pool_grad", out, upstream, {chosen});
}

void avg_pool(const Tensor& x, const Ints& kernel, const Ints& strides, const Ints& paddings, bool /*ceil_mode*/,
              bool adaptive, bool exclusive, Tensor& out) {
  const bool is_global = adaptive ? product(kernel) == 1
                                  : std::ranges::equal(kernel, std::span(x.shape()).subspan(2)) &&
                                        std::ranges::all_of(paddings, std::logical_not());
  if (is_global && x.numel() > 0) {
    return mean(reshaped(dense(x), {out.numel(), area_of(x)}), {1}, false, out);
  }
  const Pool pool(x, out, kernel, strides, paddings, adaptive);
  if (!pool.by_cudnn(mean_by(exclusive), false, x, out)) pool.by_hand("avg_pool", out, x, {exclusive});
}

void avg_pool_grad(const Tensor& upstream, const Ints& /*size*/, const Ints& kernel, const Ints& strides,
                   const Ints& paddings, bool /*ceil_mode*/, bool adaptive, bool exclusive, Tensor& out) {
  if (upstream.numel() == 0) return fill(out, 0);
  const Pool pool(out, upstream, kernel, strides, paddings, adaptive);
  if (pool.by_cudnn(mean_by(exclusive), true, out, upstream)) return;
  pool.by_hand("avg_pool_grad", out, upstream, {exclusive});
}

}  // namespace sampan::cuda
