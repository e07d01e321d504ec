#pragma once

// Pools that cuDNN cannot describe, and the gradient of a maximum, whose ties it does not promise to break as we do.
// A thread has one `pixel` of one channel, and `start` is where that channel begins on the other side.

#include "cuda/device/map.cuh"

namespace sampan::cuda {

/// Positions from `begin` up to `end` along each axis.
struct Box {
  int64_t begin[3];
  int64_t end[3];
  /// Its size with the padding that Paddle counts.
  int64_t padded = 1;

  int64_t size() const { return (end[0] - begin[0]) * (end[1] - begin[1]) * (end[2] - begin[2]); }

  template <class Body>
  void each(int64_t height, int64_t width, const Body& body) const {
    for (int64_t d = begin[0]; d < end[0]; ++d) {
      for (int64_t h = begin[1]; h < end[1]; ++h) {
        for (int64_t w = begin[2]; w < end[2]; ++w) body((d * height + h) * width + w);
      }
    }
  }
};

/// The pixels under a window.
inline Box pixels_of(const Windows& pool, int64_t window) {
  Box box;
#pragma unroll
  for (int axis = 2; axis >= 0; --axis) {
    const auto [length, count, size, stride, padding] = pool.axes[axis];
    const int64_t i = window % count;
    window /= count;
    const int64_t begin = pool.adaptive ? i * length / count : i * stride - padding;
    // As in Paddle, the padding before an axis also bounds a window at its end.
    const int64_t end = pool.adaptive ? ceil_div((i + 1) * length, count) : minimum(begin + size, length + padding);
    box.begin[axis] = minimum(maximum<int64_t>(begin, 0), length);
    box.end[axis] = minimum(maximum(end, box.begin[axis]), length);
    box.padded *= end - begin;
  }
  return box;
}

/// The windows over a pixel.
inline Box windows_of(const Windows& pool, int64_t pixel) {
  Box box;
#pragma unroll
  for (int axis = 2; axis >= 0; --axis) {
    const auto [length, count, size, stride, padding] = pool.axes[axis];
    const int64_t i = pixel % length;
    pixel /= length;
    box.begin[axis] =
        pool.adaptive ? i * count / length : ceil_div(maximum<int64_t>(i + padding - size + 1, 0), stride);
    box.end[axis] = pool.adaptive ? ceil_div((i + 1) * count, length) : minimum((i + padding) / stride + 1, count);
  }
  return box;
}

/// The first largest pixel of a window, or the first NaN; -1 if there is none.
template <class Index, class T>
void max_pool_index(Index& best, int64_t start, int64_t window, const T* x, const Windows& pool) {
  best = -1;
  Wide<T> top = 0;
  pixels_of(pool, window).each(pool.axes[1].length, pool.axes[2].length, [&](int64_t pixel) {
    const Wide<T> value = widen(x[start + pixel]);
    if (best >= 0 && (is_nan(top) || value <= top)) return;
    best = static_cast<Index>(pixel);
    top = value;
  });
}

template <class T>
void max_pool(Wide<T>& out, int64_t start, int64_t window, const T* x, const Windows& pool) {
  int64_t best = 0;
  max_pool_index(best, start, window, x, pool);
  const double lowest = std::is_same_v<T, double> ? -0x1.fffffffffffffp1023 : -0x1.fffffep127;
  out = best < 0 ? Wide<T>(lowest) : widen(x[start + best]);
}

template <class T>
void max_pool_grad(Wide<T>& out, int64_t start, int64_t pixel, const T* grad, const Windows& pool,
                   const int64_t* chosen) {
  out = 0;
  windows_of(pool, pixel).each(pool.axes[1].count, pool.axes[2].count, [&](int64_t window) {
    if (chosen[start + window] == pixel) out += widen(grad[start + window]);
  });
}

template <class T>
void avg_pool(Wide<T>& out, int64_t start, int64_t window, const T* x, const Windows& pool, bool exclusive) {
  const Box box = pixels_of(pool, window);
  double total = 0;
  box.each(pool.axes[1].length, pool.axes[2].length, [&](int64_t pixel) { total += widen(x[start + pixel]); });
  out = box.size() > 0 ? static_cast<Wide<T>>(total / (exclusive ? box.size() : box.padded)) : 0;
}

template <class T>
void avg_pool_grad(Wide<T>& out, int64_t start, int64_t pixel, const T* grad, const Windows& pool, bool exclusive) {
  out = 0;
  windows_of(pool, pixel).each(pool.axes[1].count, pool.axes[2].count, [&](int64_t window) {
    const Box box = pixels_of(pool, window);
    out += widen(grad[start + window]) / (exclusive ? box.size() : box.padded);
  });
}

}  // namespace sampan::cuda
