#include <array>
#include <cmath>

#include "cuda/copy.h"
#include "cuda/kernels.h"
#include "cuda/rows.h"
#include "cuda/walk.h"

namespace sampan::cuda {
namespace {

using Pair = std::array<Tensor, 2>;

Pair pair_of(const Shape& shape, DType dtype) {
  return {scratch(shape, widened(dtype)), scratch(shape, widened(dtype))};
}

void fill(const Pair& both, double value) {
  for (const Tensor& x : both) cuda::fill(x, value);
}

/// An input, and moments and parameters that broadcast to it. A parameter may be absent.
struct Norm {
  Tensor x;
  Pair moments;
  double epsilon;

  Argument in_or(const Tensor& given, int absent) const { return cuda::in_or(given, absent, x.dtype()); }
  Argument constant(double value) const { return number(value, x.dtype()); }

  void apply(const Tensor& weight, const Tensor& bias, const Tensor& result) const {
    map({"norm", "normalise"}, {out(reshaped(result, x.shape())), in(x), in(moments[0]), in(moments[1]),
                                in_or(weight, 1), in_or(bias, 0), constant(epsilon)});
  }

  /// The sums over `axes` of the weighted gradient times the standardised input, and of that gradient.
  void project(const Tensor& grad, const Tensor& weight, const Ints& axes, const Pair& sums) const {
    fold({"norm", "Projections"}, x.shape(), axes, sums,
         {in(grad), in_or(weight, 1), in(x), in(moments[0]), in(moments[1]), constant(epsilon)});
  }

  /// `sums` are projections that `gain` has yet to weigh.
  void pass_back(const Tensor& grad, const Tensor& weight, const Pair& sums, const Tensor& gain, bool own_moments,
                 const Tensor& result) const {
    const double share = own_moments ? static_cast<double>(sums[0].numel()) / static_cast<double>(x.numel()) : 0;
    map({"norm", "normalise_grad"},
        {out(reshaped(result, x.shape())), in(grad), in_or(weight, 1), in(x), in(moments[0]), in(moments[1]),
         constant(epsilon), in(sums[0]), in(sums[1]), in_or(gain, 1), constant(share)});
  }
};

/// An image as [batch, channels, pixels].
Tensor planes(const Tensor& x) { return reshaped(dense(x), {x.dim(0), x.dim(1), x.numel() / x.dim(0) / x.dim(1)}); }

Norm by_channels(const Tensor& x, const Tensor& mean, const Tensor& variance, double epsilon) {
  return {planes(x), {by_channel(mean, 3), by_channel(variance, 3)}, epsilon};
}

/// An image as [batch, groups, channels of a group, pixels].
Norm by_groups(const Tensor& x, int64_t groups, double epsilon) {
  const Tensor grouped = reshaped(dense(x), {x.dim(0), groups, x.dim(1) / groups, x.numel() / x.dim(0) / x.dim(1)});
  const Pair moments = pair_of({x.dim(0), groups, 1, 1}, x.dtype());
  fold({"norm", "Moments"}, grouped.shape(), {2, 3}, moments, {in(grouped)});
  return {grouped, moments, epsilon};
}

Tensor in_groups(const Tensor& vector, int64_t groups) {
  return vector ? reshaped(dense(vector), {groups, vector.numel() / groups, 1}) : vector;
}

}  // namespace

void batch_moments(const Tensor& x, Tensor& mean, Tensor& variance) {
  if (x.numel() == 0) return fill({mean, variance}, NAN);
  const Tensor image = planes(x);
  fold({"norm", "Moments"}, image.shape(), {0, 2}, Pair{mean, variance}, {in(image)});
}

void batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& weight, const Tensor& bias,
                double epsilon, bool /*own_moments*/, Tensor& out) {
  if (x.numel() > 0) by_channels(x, mean, variance, epsilon).apply(by_channel(weight, 3), by_channel(bias, 3), out);
}

void batch_norm_grad(const Tensor& upstream, const Tensor& x, const Tensor& mean, const Tensor& variance,
                     const Tensor& weight, double epsilon, bool own_moments, Tensor& x_grad, Tensor& weight_grad,
                     Tensor& bias_grad) {
  Pair sums = {by_channel(weight_grad, 3), by_channel(bias_grad, 3)};
  if (x.numel() == 0) return fill(sums, 0);
  const Norm norm = by_channels(x, mean, variance, epsilon);
  const Tensor grad = planes(upstream);
  if (kHalf.has(x.dtype())) sums = pair_of(sums[0].shape(), x.dtype());
  norm.project(grad, {}, {0, 2}, sums);
  norm.pass_back(grad, by_channel(weight, 3), sums, by_channel(weight, 3), own_moments, x_grad);
  if (!kHalf.has(x.dtype())) return;
  copy(by_channel(weight_grad, 3), sums[0]);
  copy(by_channel(bias_grad, 3), sums[1]);
}

void group_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double epsilon,
                Tensor& out) {
  if (x.numel() > 0) by_groups(x, groups, epsilon).apply(in_groups(weight, groups), in_groups(bias, groups), out);
}

void group_norm_grad(const Tensor& upstream, const Tensor& x, const Tensor& weight, int64_t groups, double epsilon,
                     Tensor& x_grad, Tensor& weight_grad, Tensor& bias_grad) {
  if (x.numel() == 0) return fill({weight_grad, bias_grad}, 0);
  const Norm norm = by_groups(x, groups, epsilon);
  const Tensor grad = reshaped(dense(upstream), norm.x.shape());
  const Tensor weights = in_groups(weight, groups);
  const Pair sums = pair_of(norm.moments[0].shape(), x.dtype());
  norm.project(grad, {}, {0, 3}, {weight_grad, bias_grad});
  norm.project(grad, weights, {2, 3}, sums);
  norm.pass_back(grad, weights, sums, {}, true, x_grad);
}

void layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double epsilon, bool centre, Tensor& out) {
  for_each_row("layer_norm", x.shape(), x.rank() - 1,
               {out, x, pointer(weight, x.dtype()), pointer(bias, x.dtype()), epsilon, centre});
}

void layer_norm_grad(const Tensor& upstream, const Tensor& x, const Tensor& weight, double epsilon, bool centre,
                     Tensor& x_grad, Tensor& weight_grad, Tensor& bias_grad) {
  if (x.numel() == 0) return fill({weight_grad, bias_grad}, 0);
  const Shape rows = {x.numel() / x.dim(-1), x.dim(-1)};
  const Norm norm{reshaped(x, rows), pair_of({rows[0], 1}, x.dtype()), epsilon};
  for_each_row("layer_norm_grad", rows, 1,
               {x_grad, norm.moments[0], norm.moments[1], upstream, x, pointer(weight, x.dtype()), epsilon, centre});
  norm.project(reshaped(upstream, rows), {}, {0}, {weight_grad, bias_grad});
}

}  // namespace sampan::cuda
