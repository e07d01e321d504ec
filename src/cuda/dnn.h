#pragma once

#include "core/tensor.h"

/// The calls to cuDNN. Its tensors are row-major images that are not empty, aligned to 16 bytes. Windows are padded
/// alike at both ends, and the result has just as many as fit.
namespace sampan::cuda {

struct Sliding {
  Ints strides;
  /// One for each axis.
  Ints paddings;
  Ints dilations;
};

/// Which of the three tensors of `y = conv(x, weight)` is computed: the other two are given, `y` as a gradient.
enum class Unknown : uint8_t { Y, X, Weight };

/// False if cuDNN has no algorithm for it.
bool convolve(Unknown unknown, const Tensor& x, const Tensor& weight, const Tensor& y, const Sliding& sliding,
              int64_t groups);

enum class Pooling : uint8_t { Max, Mean, MeanOfPixels };

/// Stores `y`, or if `backward`, for a mean, the gradient of `x`. False if cuDNN does not support it.
bool pool(Pooling pooling, bool backward, const Tensor& x, const Tensor& y, const Ints& kernel, const Sliding& sliding);

size_t cudnn_version();

}  // namespace sampan::cuda
