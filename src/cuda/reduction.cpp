#include "cuda/copy.h"
#include "cuda/kernels.h"
#include "cuda/walk.h"

namespace sampan::cuda {
namespace {

void reduce(const char* kind, const Tensor& x, const Ints& axes, const Scalar& of_nothing, const Tensor& result) {
  if (x.numel() == 0) return fill(result, of_nothing);
  fold({"fold", kind}, x.shape(), axes, {&result, 1}, {in(x)});
}

void find_extremum(const Tensor& x, int64_t axis, bool largest, const Tensor& result) {
  if (result.numel() == 0) return;
  const auto [outer, length, inner] = AxisSplit(x.shape(), axis);
  const Shape shape = {outer, length, inner};
  fold({"fold", "Extremum<false>"}, shape, {1}, {&result, 1},
       {in(reshaped(x, shape)), counter({shape, {0, 1, 0}}), largest});
}

}  // namespace

void sum(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce("Sum", x, axes, 0, out); }
void prod(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce("Product", x, axes, 1, out); }
void max(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce("Max", x, axes, 0, out); }
void min(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce("Min", x, axes, 0, out); }
void all(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce("Min", x, axes, true, out); }
void any(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) { reduce("Max", x, axes, false, out); }

void mean(const Tensor& x, const Ints& axes, bool /*keepdim*/, Tensor& out) {
  if (out.numel() == 0) return;
  require(x.numel() > 0 || kInexact.has(x.dtype()), "integers of shape {} have no mean along axes {}", x.shape(), axes);
  reduce("Mean", x, axes, std::complex<double>(NAN, NAN), out);
}

void squared_l2_norm(const Tensor& x, Tensor& out) { reduce("SumOfSquares", reshaped(x, {x.numel()}), {0}, 0, out); }

void argmax(const Tensor& x, int64_t axis, bool /*keepdim*/, Tensor& out) { find_extremum(x, axis, true, out); }
void argmin(const Tensor& x, int64_t axis, bool /*keepdim*/, Tensor& out) { find_extremum(x, axis, false, out); }

void cumsum(const Tensor& x, int64_t axis, Tensor& out) { scan("Sum", out, x, axis); }
void cumprod(const Tensor& x, int64_t axis, Tensor& out) { scan("Product", out, x, axis); }
void logcumsumexp(const Tensor& x, int64_t axis, Tensor& out) { scan("LogSumExp", out, x, axis); }

void running_extremum(const Tensor& x, int64_t axis, bool largest, Tensor& out) {
  scan("Extremum<true>", out, x, axis, {largest});
}

}  // namespace sampan::cuda
