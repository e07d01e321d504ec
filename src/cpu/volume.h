#pragma once

#include <array>

#include "cpu/channels_last.h"

/// Convolution and pooling see every image as [batch, depth, height, width, channels].
namespace sampan::cpu {

using Triple = std::array<int64_t, 3>;

/// Every `step`-th of `values`, for one to three axes, with `missing` for the axes before them.
inline Triple triple(const Ints& values, int64_t missing, size_t step = 1) {
  Triple result = {missing, missing, missing};
  const size_t count = values.size() / step;
  for (size_t i = 0; i < count; ++i) result[3 - count + i] = values[i * step];
  return result;
}

/// A view of `x` with axes of length 1 put in at `position` until it has five.
inline Tensor with_five_axes(const Tensor& x, size_t position) {
  Layout layout = x.layout();
  while (layout.shape.size() < 5) {
    layout.shape.insert(position, 1);
    layout.strides.insert(position, 0);
  }
  return x.view(std::move(layout));
}

/// An image as a row-major volume: a view, if its channels lie last.
inline Tensor volume(const Tensor& image) { return with_five_axes(channels_last(image), 1); }

}  // namespace sampan::cpu
