// Turns the three convolution ops into what cuDNN can describe.

#include <algorithm>

#include "cuda/copy.h"
#include "cuda/dnn.h"
#include "cuda/elementwise.h"
#include "cuda/kernels.h"
#include "cuda/runtime.h"

namespace sampan::cuda {
namespace {

/// The three tensors of a convolution, in the order of `Unknown`.
struct Problem {
  Unknown unknown;
  Tensor y;
  Tensor x;
  Tensor weight;
  Ints strides;
  Ints paddings;
  Ints dilations;
  int64_t groups;

  Tensor& result() { return unknown == Unknown::Y ? y : (unknown == Unknown::X ? x : weight); }
};

/// Extends or crops `x` by a pair of `margins` for each axis.
void pad_into(Tensor target, const Tensor& x, const Ints& margins) { pad(x, margins, "constant", 0, target); }

bool try_solving(Problem p) {
  // cuDNN pads both ends alike, and takes every window that fits. For anything else, `x` is padded here.
  Sliding sliding{p.strides, {}, p.dilations};
  Shape padded = {p.x.dim(0), p.x.dim(1)};
  Ints margins(4, 0);
  bool is_regular = true;
  for (size_t i = 0; i < p.strides.size(); ++i) {
    const int64_t before = p.paddings[2 * i];
    padded.push_back((p.y.shape()[i + 2] - 1) * p.strides[i] + (p.weight.shape()[i + 2] - 1) * p.dilations[i] + 1);
    const int64_t after = padded.back() - p.x.shape()[i + 2] - before;
    is_regular &= before >= 0 && after <= before && before - after < p.strides[i];
    sliding.paddings.push_back(before);
    margins.push_back(before), margins.push_back(after);
  }
  if (is_regular) return convolve(p.unknown, aligned(p.x), aligned(p.weight), aligned(p.y), sliding, p.groups);

  std::ranges::fill(sliding.paddings, 0);
  const Tensor whole = scratch(padded, p.x.dtype());
  if (p.unknown != Unknown::X) pad_into(whole, p.x, margins);
  if (!convolve(p.unknown, whole, aligned(p.weight), aligned(p.y), sliding, p.groups)) return false;
  for (int64_t& margin : margins) margin = -margin;
  if (p.unknown == Unknown::X) pad_into(p.x, whole, margins);
  return true;
}

/// cuDNN has few algorithms for dilation. Along such an axis, each tap is a convolution of its own with a shifted
/// input.
bool try_by_taps(Problem p) {
  const auto axis = std::ranges::max_element(p.dilations) - p.dilations.begin();
  const int64_t dilation = std::exchange(p.dilations[axis], 1);
  if (dilation == 1 || kHalf.has(p.x.dtype())) return false;
  for (int64_t tap = 0; tap < p.weight.dim(axis + 2); ++tap) {
    Problem part = p;
    part.paddings[2 * axis] -= tap * dilation;
    part.weight = narrowed(p.weight, axis + 2, tap, 1);
    const Tensor target = part.result();
    part.result() = scratch(target.shape(), target.dtype());
    if (!try_solving(part) && !try_by_taps(part)) return false;
    tap == 0 || p.unknown == Unknown::Weight ? copy(target, part.result()) : add_to(target, part.result());
  }
  return true;
}

void solve(Problem p, const Tensor& bias) {
  const Tensor result = p.result();
  if (p.x.numel() == 0 || p.y.numel() == 0 || p.weight.numel() == 0) {
    fill(result, 0);
  } else if (!try_solving(p) && !try_by_taps(p)) {
    if (!kHalf.has(result.dtype())) {
      fail(ErrorKind::External, "cuDNN has no algorithm for an input of shape {} and a weight of shape {}{}",
           p.x.shape(), p.weight.shape(), settings().cudnn_deterministic ? ", under FLAGS_cudnn_deterministic" : "");
    }
    for (Tensor* x : {&p.y, &p.x, &p.weight}) {
      *x = x == &p.result() ? scratch(x->shape(), DType::Float32) : dense(*x, DType::Float32);
    }
    solve(p, {});
    copy(result, p.result());
  }
  if (bias) add_to(result, by_channel(bias, result.rank()));
}

}  // namespace

void conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& strides, const Ints& paddings,
          const Ints& dilations, int64_t groups, Tensor& out) {
  solve({Unknown::Y, out, x, weight, strides, paddings, dilations, groups}, bias);
}

void conv_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& /*size*/,
                    const Ints& strides, const Ints& paddings, const Ints& dilations, int64_t groups, Tensor& out) {
  solve({Unknown::X, x, out, weight, strides, paddings, dilations, groups}, bias);
}

void conv_weight_grad(const Tensor& upstream, const Tensor& x, const Ints& /*kernel*/, const Ints& strides,
                      const Ints& paddings, const Ints& dilations, int64_t groups, Tensor& out) {
  solve({Unknown::Weight, upstream, x, out, strides, paddings, dilations, groups}, {});
}

}  // namespace sampan::cuda
