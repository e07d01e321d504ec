#pragma once

#include <algorithm>

#include "cpu/gemm.h"
#include "cpu/volume.h"

namespace sampan::cpu {

/// How a kernel slides along one axis: tap `t` of window `w` reads position `origin + w * stride + t * dilation`.
struct Slide {
  int64_t length;
  int64_t windows;
  int64_t taps;
  int64_t stride;
  int64_t dilation;
  int64_t origin;

  int64_t position(int64_t window, int64_t tap = 0) const { return origin + window * stride + tap * dilation; }
  /// The taps that do not fall on padding.
  Interval inside(int64_t window) const {
    const int64_t first = position(window);
    if (first >= 0 && position(window, taps - 1) < length) return {0, taps};
    const int64_t begin = std::clamp<int64_t>(ceil_div(-first, dilation), 0, taps);
    return {begin, std::clamp(ceil_div(length - first, dilation), begin, taps)};
  }
};

/// One convolution. `x` and `y` are volumes, and `x` is row-major.
struct Convolution {
  Tensor x;
  Tensor y;
  std::array<Slide, 3> slides;
  int64_t groups;
  /// If there is one, `y` is row-major.
  const Epilogue* epilogue = nullptr;

  int64_t taps() const { return slides[0].taps * slides[1].taps * slides[2].taps; }
  int64_t pixels() const { return y.numel() / y.dim(4); }
  /// Channels in each group.
  int64_t inputs() const { return x.dim(4) / groups; }
  int64_t outputs() const { return y.dim(4) / groups; }
  /// Whether a group has too few outputs to fill a vector, so that vectors had better run across the groups.
  bool is_depthwise() const { return groups > 1 && outputs() <= 4; }
};

// Filters are views of shape [groups, outputs, inputs, depth, height, width]. None of the tensors is empty.

/// As a matrix product, whose left operand is gathered from `x` a strip at a time. `y` must be row-major.
void convolve_by_gemm(const Convolution& c, const Tensor& filters, const Tensor& bias);
void convolve_depthwise(const Convolution& c, const Tensor& filters, const Tensor& bias);

/// Whether each pixel of `x` lies under exactly one window, so that the transpose only enlarges `y`.
bool is_tiled(const Convolution& c);
/// That transpose, from `c.y` into `c.x`.
void enlarge_by_gemm(const Convolution& c, const Tensor& filters, const Tensor& bias);

/// The side of the tiles by which Winograd's method is quickest, or 0 if it does not apply or does not pay.
int64_t winograd_side(const Convolution& c);
void convolve_by_winograd(const Convolution& c, const Tensor& filters, const Tensor& bias, int64_t side);

/// Take `y`, row-major, as a gradient, and store that of the filters in `grad`, which is row-major too.
void filter_grad_by_gemm(const Convolution& c, Tensor& grad);
void filter_grad_depthwise(const Convolution& c, Tensor& grad);
void filter_grad_by_winograd(const Convolution& c, Tensor& grad, int64_t side);

/// `conv`, and then an epilogue if one is given. That needs an input and filters that are not empty.
void conv_then(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& strides, const Ints& paddings,
               const Ints& dilations, int64_t groups, Tensor& out, const Epilogue* epilogue);
void conv_transpose_then(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& strides,
                         const Ints& paddings, const Ints& dilations, int64_t groups, Tensor& out,
                         const Epilogue* epilogue);

}  // namespace sampan::cpu
