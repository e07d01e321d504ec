#include <algorithm>

#include "core/parallel.h"
#include "cpu/kernels.h"
#include "cpu/normalization.h"

namespace sampan::cpu {
namespace {

/// Rows whose parts of the parameters' gradients are added up in one go.
constexpr int64_t kSummedRows = 64;

Tensor or_filled(const Tensor& given, const Tensor& x, int value) {
  if (given) return given;
  Tensor filled = Tensor::empty({x.dim(-1)}, x.dtype());
  full({}, value, x.dtype(), filled);
  return filled;
}

}  // namespace

void layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double epsilon, bool centre, Tensor& out) {
  if (x.numel() == 0) return;
  const int64_t n = x.dim(-1);
  const Tensor scale = or_filled(weight, x, 1);
  const Tensor shift = or_filled(bias, x, 0);
  visit_dtype<kFloat - kHalf>(x.dtype(), [&]<class T>() {
    parallel_for(x.numel() / n, grain_for(2 * n), [&](int64_t begin, int64_t end) {
      norm_kernels<T>().layer_norm({end - begin, n}, x.data<T>() + begin * n, scale.data<T>(), shift.data<T>(), epsilon,
                                   centre, out.data<T>() + begin * n);
    });
  });
}

void layer_norm_grad(const Tensor& upstream, const Tensor& x, const Tensor& weight, double epsilon, bool centre,
                     Tensor& x_grad, Tensor& weight_grad, Tensor& bias_grad) {
  const int64_t n = x.dim(-1);
  if (n == 0) return;
  const int64_t rows = x.numel() / n;
  const int64_t blocks = ceil_div(rows, kSummedRows);
  const Tensor scale = or_filled(weight, x, 1);
  const Tensor by_weight = Tensor::empty({blocks, n}, x.dtype());
  const Tensor by_bias = Tensor::empty({blocks, n}, x.dtype());
  visit_dtype<kFloat - kHalf>(x.dtype(), [&]<class T>() {
    parallel_for(blocks, grain_for(4 * kSummedRows * n), [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        const int64_t at = block * kSummedRows * n;
        T* const weights = by_weight.data<T>() + block * n;
        T* const biases = by_bias.data<T>() + block * n;
        std::fill_n(weights, n, T(0));
        std::fill_n(biases, n, T(0));
        norm_kernels<T>().layer_norm_grad({std::min(kSummedRows, rows - block * kSummedRows), n},
                                          upstream.data<T>() + at, x.data<T>() + at, scale.data<T>(), epsilon, centre,
                                          x_grad.data<T>() + at, weights, biases);
      }
    });
  });
  sum(by_weight, {0}, false, weight_grad);
  sum(by_bias, {0}, false, bias_grad);
}

}  // namespace sampan::cpu
