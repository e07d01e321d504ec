// Convolution in many small groups, as vectors across all the outputs. Each input of a group is repeated for its
// outputs, and then counts as one more tap.

#include <vector>

#include "core/parallel.h"
#include "cpu/convolution.h"
#include "cpu/copy.h"
#include "cpu/epilogue.h"
#include "cpu/kernels.h"
#include "cpu/window_kernels.h"

namespace sampan::cpu {
namespace {

/// The gradient of the filters is added up in this many parts at most, whatever the number of threads.
constexpr int64_t kGradientParts = 32;

int64_t rows_of(const Convolution& c) { return c.pixels() / c.slides[2].windows; }
int64_t work_in_row(const Convolution& c) { return c.slides[2].windows * c.y.dim(4) * c.taps() * c.inputs() / 4; }

/// `x` as [pixels, inputs, groups, outputs]: itself, if a group has one input and one output.
Tensor spread_inputs(const Convolution& c) {
  return dense(c.x.view({{c.x.numel() / c.x.dim(4), c.inputs(), c.groups, c.outputs()},
                         {c.x.dim(4), 1, c.inputs(), 0},
                         c.x.layout().offset}));
}

/// For a row of `y`, the lines of taps that are inside the input, where a pixel has `pixel` numbers.
void find_lines(const Convolution& c, int64_t row, int64_t pixel, std::vector<FilterTap>& lines) {
  const auto& [depth, height, width] = c.slides;
  const int64_t h = row % height.windows;
  const int64_t d = row / height.windows % depth.windows;
  const int64_t sample = row / height.windows / depth.windows;
  const Interval deep = depth.inside(d);
  const Interval high = height.inside(h);
  lines.clear();
  for (int64_t i = deep.begin; i < deep.end; ++i) {
    for (int64_t j = high.begin; j < high.end; ++j) {
      const int64_t line = (sample * depth.length + depth.position(d, i)) * height.length + height.position(h, j);
      lines.push_back({line * width.length * pixel, (i * height.taps + j) * width.taps * pixel});
    }
  }
}

/// Calls `body(run)` on the runs that make up some rows of `y`.
template <class T, class Body>
void for_each_run(const Convolution& c, const Tensor& spread, Interval rows, const Body& body) {
  const auto& [depth, height, width] = c.slides;
  const int64_t channels = c.y.dim(4);
  const int64_t pixel = c.inputs() * channels;
  const Ints& y_strides = c.y.strides();
  std::vector<FilterTap> lines;
  std::vector<FilterTap> taps;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    const int64_t h = row % height.windows;
    const int64_t d = row / height.windows % depth.windows;
    const int64_t sample = row / height.windows / depth.windows;
    find_lines(c, row, pixel, lines);
    T* const y = c.y.data<T>() + sample * y_strides[0] + d * y_strides[1] + h * y_strides[2];
    for (int64_t w = 0, end = 0; w < width.windows; w = end) {
      const Interval wide = width.inside(w);
      // All taps stay inside up to the last window that fits.
      const int64_t whole = (width.length - 1 - width.position(0, width.taps - 1)) / width.stride + 1;
      end = wide.size() == width.taps ? std::min(whole, width.windows) : w + 1;
      taps.clear();
      for (const FilterTap& line : lines) {
        for (int64_t k = wide.begin; k < wide.end; ++k) {
          const FilterTap tap{line.input + width.position(w, k) * pixel, line.weight + k * pixel};
          for (int64_t at = 0; at < pixel; at += channels) taps.push_back({tap.input + at, tap.weight + at});
        }
      }
      body(Run<T>{end - w, channels, taps, spread.data<T>(), width.stride * pixel, y + w * y_strides[3], y_strides[3]});
    }
  }
}

/// The sliding kernel that suits, if any.
template <class T>
auto sliding_kernel(const Convolution& c) {
  constexpr int64_t kWidestVector = 16;
  const Slide& width = c.slides[2];
  const bool suits = width.dilation == 1 && width.stride <= 2 && Ints{3, 5, 7}.contains(width.taps) &&
                     c.inputs() == 1 && width.windows >= kSlidePixels && c.y.dim(4) >= kWidestVector &&
                     c.y.is_contiguous();
  return suits ? window_kernels<T>().slide[width.taps / 2 - 1][width.stride - 1] : nullptr;
}

/// Calls `body(part)` on parts of some rows of `y` that are small enough to stay in L1.
template <class T, class Body>
void for_each_part(const Convolution& c, const Tensor& spread, Interval rows, const Body& body) {
  const Slide& width = c.slides[2];
  const int64_t channels = c.y.dim(4);
  const int64_t block = round_up(ceil_div(kEpilogueBlock, channels), kSlidePixels);
  std::vector<FilterTap> lines;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    find_lines(c, row, channels, lines);
    for (int64_t w = 0, count = 0; w < width.windows; w += count) {
      count = width.windows - w < block + kSlidePixels ? width.windows - w : block;
      T* const y = c.y.data<T>() + (row * width.windows + w) * channels;
      body(SlidingRow<T>{count, channels, lines, spread.data<T>(), width.length, width.position(w), y});
    }
  }
}

}  // namespace

void convolve_depthwise(const Convolution& c, const Tensor& filters, const Tensor& bias) {
  Layout by_tap = filters.layout();
  for (Ints* values : {&by_tap.shape, &by_tap.strides}) {
    const Ints was = *values;
    *values = {was[3], was[4], was[5], was[2], was[0], was[1]};
  }
  const Tensor spread = spread_inputs(c);
  const Tensor weights = dense(filters.view(by_tap));
  visit_dtype<kFloat - kHalf>(c.x.dtype(), [&]<class T>() {
    const auto kernel = window_kernels<T>().depthwise;
    const auto slide = sliding_kernel<T>(c);
    const auto finishing = [&](auto run_kernel) {
      return [&, run_kernel](const auto& run) {
        run_kernel(run, weights.data<T>(), bias ? bias.data<T>() : nullptr);
        finish(c.epilogue, run.y, run.pixels, 0, run.channels);
      };
    };
    parallel_for(rows_of(c), grain_for(work_in_row(c)), [&](int64_t begin, int64_t end) {
      if (slide != nullptr) return for_each_part<T>(c, spread, {begin, end}, finishing(slide));
      for_each_run<T>(c, spread, {begin, end}, finishing(kernel));
    });
  });
}

void filter_grad_depthwise(const Convolution& c, Tensor& grad) {
  const int64_t rows = rows_of(c);
  const int64_t size = grad.numel();
  const Tensor spread = spread_inputs(c);
  const int64_t parts = std::min(ceil_div(rows, 16), kGradientParts);
  const Tensor partial = Tensor::empty({parts, size}, c.x.dtype());
  visit_dtype<kFloat - kHalf>(c.x.dtype(), [&]<class T>() {
    const auto kernel = window_kernels<T>().depthwise_grad;
    parallel_for(parts, grain_for(rows / parts * work_in_row(c)), [&](int64_t begin, int64_t end) {
      for (int64_t part = begin; part < end; ++part) {
        T* const totals = partial.data<T>() + part * size;
        std::fill_n(totals, size, T(0));
        for_each_run<T>(c, spread, {rows * part / parts, rows * (part + 1) / parts},
                        [&](const Run<T>& run) { kernel(run, totals); });
      }
    });
  });
  Tensor by_tap = Tensor::empty({c.taps(), c.inputs(), grad.dim(0)}, grad.dtype());
  sum(partial, {0}, false, by_tap);
  copy(grad.view({by_tap.shape(), {1, c.taps(), c.taps() * c.inputs()}}), by_tap);
}

}  // namespace sampan::cpu
