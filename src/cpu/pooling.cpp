#include <algorithm>
#include <vector>

#include "core/parallel.h"
#include "cpu/kernels.h"
#include "cpu/volume.h"
#include "cpu/window_kernels.h"

namespace sampan::cpu {
namespace {

constexpr DTypeSet kComputed = kFloat - kHalf;

/// What a window covers along one axis. `padded` is its length with the padding that Paddle counts.
struct Extent {
  int64_t begin;
  int64_t end;
  int64_t padded;
};

/// The windows of a pool from the volume `x` to the volume `y`.
struct Pool {
  Pool(const Tensor& input, const Tensor& output, const Ints& kernel, const Ints& strides, const Ints& paddings,
       bool adaptive)
      : x(volume(input)), y(volume(output)) {
    if (y.numel() == 0) return;
    for (int64_t axis = 0; axis < 3; ++axis) {
      const int64_t length = x.dim(axis + 1);
      const int64_t count = y.dim(axis + 1);
      const int64_t size = triple(kernel, 1)[axis];
      const int64_t stride = adaptive ? 0 : triple(strides, 1)[axis];
      const int64_t padding = adaptive ? 0 : triple(paddings, 0, 2)[axis];
      for (int64_t i = 0; i < count; ++i) {
        const int64_t begin = adaptive ? i * length / count : i * stride - padding;
        // As in Paddle, the padding before an axis also bounds a window at its end.
        const int64_t end = adaptive ? ceil_div((i + 1) * length, count) : std::min(begin + size, length + padding);
        const int64_t first = std::clamp<int64_t>(begin, 0, length);
        extents[axis].push_back({first, std::clamp(end, first, length), end - begin});
      }
    }
  }

  /// Calls `body(window, its offset in y, its padded size)`. If windows are written, a thread takes whole samples.
  void for_each(bool writes_windows, FunctionRef<void(Window, int64_t, int64_t)> body) const {
    if (y.numel() == 0) return;
    const int64_t channels = y.dim(4);
    const int64_t rows = y.dim(1) * y.dim(2);
    const int64_t unit = writes_windows ? rows : 1;
    const int64_t tasks = y.dim(0) * rows / unit;
    parallel_for(tasks, grain_for((x.numel() + y.numel()) / tasks), [&](int64_t begin, int64_t end) {
      std::vector<int64_t> pixels;
      for (int64_t row = begin * unit; row < end * unit; ++row) {
        const Extent deep = extents[0][row % rows / y.dim(2)];
        const Extent high = extents[1][row % y.dim(2)];
        int64_t at = row * y.dim(3) * channels;
        for (const Extent& wide : extents[2]) {
          pixels.clear();
          for (int64_t d = deep.begin; d < deep.end; ++d) {
            for (int64_t h = high.begin; h < high.end; ++h) {
              const int64_t line = ((row / rows * x.dim(1) + d) * x.dim(2) + h) * x.dim(3);
              for (int64_t w = wide.begin; w < wide.end; ++w) pixels.push_back((line + w) * channels);
            }
          }
          body({pixels, channels}, at, deep.padded * high.padded * wide.padded);
          at += channels;
        }
      }
    });
  }

  Tensor x;
  Tensor y;
  std::array<std::vector<Extent>, 3> extents;
};

template <class T>
T share(Window window, int64_t padded, bool exclusive) {
  return window.pixels.empty() ? 0 : T(1) / static_cast<T>(exclusive ? std::ssize(window.pixels) : padded);
}

void clear(const Tensor& image) {
  Tensor memory = volume(image);
  full({}, 0, memory.dtype(), memory);
}

}  // namespace

void max_pool(const Tensor& x, const Ints& kernel, const Ints& strides, const Ints& paddings, bool /*ceil_mode*/,
              bool adaptive, Tensor& out) {
  const Pool pool(x, out, kernel, strides, paddings, adaptive);
  visit_dtype<kComputed>(x.dtype(), [&]<class T>() {
    const auto largest = window_kernels<T>().largest;
    pool.for_each(
        false, [&](Window window, int64_t at, int64_t) { largest(window, pool.x.data<T>(), pool.y.data<T>() + at); });
  });
}

void max_pool_indices(const Tensor& x, const Ints& kernel, const Ints& strides, const Ints& paddings,
                      bool /*ceil_mode*/, bool adaptive, Tensor& out) {
  const Pool pool(x, out, kernel, strides, paddings, adaptive);
  const int64_t area = pool.x.dim(1) * pool.x.dim(2) * pool.x.dim(3);
  visit_dtype<kComputed>(x.dtype(), [&]<class T>() {
    pool.for_each(false, [&](Window window, int64_t at, int64_t) {
      for (int64_t channel = 0; channel < window.channels; ++channel) {
        const T* values = pool.x.data<T>() + channel;
        const auto below = [&](int64_t a, int64_t b) { return values[a] == values[a] && !(values[b] <= values[a]); };
        const auto best = std::ranges::max_element(window.pixels, below);
        pool.y.data<int32_t>()[at + channel] =
            window.pixels.empty() ? -1 : static_cast<int32_t>(*best / window.channels % area);
      }
    });
  });
}

void max_pool_grad(const Tensor& upstream, const Tensor& x, const Tensor& y, const Ints& kernel, const Ints& strides,
                   const Ints& paddings, bool /*ceil_mode*/, bool adaptive, Tensor& out) {
  const Pool pool(x, y, kernel, strides, paddings, adaptive);
  const Tensor grad = volume(upstream);
  clear(out);
  visit_dtype<kComputed>(x.dtype(), [&]<class T>() {
    const auto largest_grad = window_kernels<T>().largest_grad;
    pool.for_each(true, [&](Window window, int64_t at, int64_t) {
      largest_grad(window, pool.x.data<T>(), pool.y.data<T>() + at, grad.data<T>() + at, out.data<T>());
    });
  });
}

void avg_pool(const Tensor& x, const Ints& kernel, const Ints& strides, const Ints& paddings, bool /*ceil_mode*/,
              bool adaptive, bool exclusive, Tensor& out) {
  const Pool pool(x, out, kernel, strides, paddings, adaptive);
  if (adaptive && product(kernel) == 1 && x.numel() > 0) return mean(pool.x, {1, 2, 3}, true, out);
  visit_dtype<kComputed>(x.dtype(), [&]<class T>() {
    const auto total = window_kernels<T>().total;
    pool.for_each(false, [&](Window window, int64_t at, int64_t padded) {
      total(window, share<T>(window, padded, exclusive), pool.x.data<T>(), pool.y.data<T>() + at);
    });
  });
}

void avg_pool_grad(const Tensor& upstream, const Ints& /*size*/, const Ints& kernel, const Ints& strides,
                   const Ints& paddings, bool /*ceil_mode*/, bool adaptive, bool exclusive, Tensor& out) {
  const Pool pool(out, upstream, kernel, strides, paddings, adaptive);
  clear(out);
  visit_dtype<kComputed>(out.dtype(), [&]<class T>() {
    const auto total_grad = window_kernels<T>().total_grad;
    pool.for_each(true, [&](Window window, int64_t at, int64_t padded) {
      total_grad(window, share<T>(window, padded, exclusive), pool.y.data<T>() + at, pool.x.data<T>());
    });
  });
}

}  // namespace sampan::cpu
