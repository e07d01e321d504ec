// Convolution as a product of patches and filters. The patches are never all in memory: each is gathered into the
// cache just before the micro-kernel reads it.

#include <cstring>

#include "core/parallel.h"
#include "cpu/convolution.h"
#include "cpu/copy.h"
#include "cpu/epilogue.h"
#include "cpu/filters.h"
#include "cpu/gemm.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

/// Pixels whose results stay in L2 while all of the filters pass over them.
constexpr int64_t kPixelBlock = 32 * kStripRows;
/// For the filters' gradient: the pixels that one pass adds up, and how much of their patches it gathers at a time.
constexpr int64_t kSummedPixels = 256;
constexpr int64_t kGatheredDepth = 192;
constexpr int64_t kLineElements = 16;
/// Threads split the pixels, each adding into a gradient of its own, only while that is this small.
constexpr int64_t kSmallGradient = 1 << 17;

/// The matrix with a row for each pixel of `y`, and a column for each tap and input channel of one group.
template <class T>
class Patches {
 public:
  Patches(const Convolution& c, int64_t group)
      : slides_(c.slides),
        x_(c.x.data<T>() + group * c.inputs()),
        channels_(c.inputs()),
        pixel_stride_(c.x.dim(4)),
        is_input_(std::ranges::all_of(slides_, [](const Slide& s) {
          return s.taps == 1 && s.stride == 1 && s.origin == 0 && s.windows == s.length;
        })) {}

  /// The part at a row and a column: `x` itself, for a 1 x 1 kernel, and otherwise a copy in `buffer`.
  Matrix<const T> look(T* buffer, Interval rows, Interval cols) const {
    if (is_input_) return {x_ + rows.begin * pixel_stride_ + cols.begin, pixel_stride_, 1};
    return gather(buffer, rows, cols);
  }

  /// Points a strip at whole patches where they lie, if they are neighbours that touch no padding.
  bool point_at(Strip<T>& strip, int64_t pixel) const {
    const auto& [depth, height, width] = slides_;
    if (is_input_ || depth.length != 1 || depth.taps != 1 || depth.origin != 0 || depth.windows != 1 ||
        width.dilation != 1 || pixel_stride_ != channels_) {
      return false;
    }
    const int64_t row = pixel / width.windows;
    const int64_t sample = row / height.windows;
    const int64_t h = row - sample * height.windows;
    const int64_t w = pixel - row * width.windows;
    const int64_t last = w + strip.rows - 1;
    if (last >= width.windows || width.position(w) < 0 || width.position(last, width.taps - 1) >= width.length ||
        height.position(h) < 0 || height.position(h, height.taps - 1) >= height.length) {
      return false;
    }
    const int64_t first = (sample * height.length + height.position(h)) * width.length + width.position(w);
    strip.a = {x_ + first * channels_, width.stride * channels_, 1};
    strip.depth = width.taps * channels_;
    strip.lines = height.taps;
    strip.line_stride = height.dilation * width.length * channels_;
    return true;
  }

  Matrix<const T> gather(T* buffer, Interval rows, Interval cols) const {
    const auto& [depth, height, width] = slides_;
    const int64_t line = width.taps * channels_;
    const int64_t first_line = cols.begin / line;
    const Triple first_tap = {first_line / height.taps, first_line % height.taps};
    // Pixels go in runs along the width, for which each line of taps is either padding or one row of the input.
    for (int64_t pixel = rows.begin; pixel < rows.end;) {
      const int64_t row = pixel / width.windows;
      const int64_t w = pixel - row * width.windows;
      const int64_t plane = row / height.windows;
      const int64_t sample = plane / depth.windows;
      const Interval run{w, std::min(width.windows, w + rows.end - pixel)};
      T* const to = buffer + (pixel - rows.begin) * cols.size();
      Triple tap = first_tap;
      for (int64_t start = first_line * line; start < cols.end; start += line) {
        const int64_t d = depth.position(plane - sample * depth.windows, tap[0]);
        const int64_t h = height.position(row - plane * height.windows, tap[1]);
        const bool inside = d >= 0 && d < depth.length && h >= 0 && h < height.length;
        const T* from =
            inside ? x_ + ((sample * depth.length + d) * height.length + h) * width.length * pixel_stride_ : nullptr;
        const Interval part{std::max<int64_t>(cols.begin - start, 0), std::min(cols.end - start, line)};
        gather_line(to + (start + part.begin - cols.begin), cols.size(), from, run, part);
        if (++tap[1] == height.taps) tap = {tap[0] + 1, 0};
      }
      pixel += run.size();
    }
    return {buffer, cols.size(), 1};
  }

 private:
  /// Copies `part` of one line of taps for each window of a `run`.
  void gather_line(T* to, int64_t to_stride, const T* row, Interval run, Interval part) const {
    const Slide& width = slides_[2];
    const bool adjacent = width.dilation == 1 && pixel_stride_ == channels_;
    for (int64_t window = run.begin; window < run.end; ++window, to += to_stride) {
      const Interval taps = row != nullptr ? width.inside(window) : Interval{0, 0};
      const int64_t begin = std::max(part.begin, taps.begin * channels_);
      const int64_t end = std::min(part.end, taps.end * channels_);
      if (end - begin < part.size()) std::fill_n(to, part.size(), T(0));
      if (begin >= end) continue;
      if (adjacent) {
        std::memcpy(to + (begin - part.begin), row + (width.position(window) * channels_ + begin),
                    (end - begin) * sizeof(T));
        continue;
      }
      for (int64_t tap = begin / channels_, at = begin; at < end; at = ++tap * channels_) {
        const T* from = row + width.position(window, tap) * pixel_stride_ + (at - tap * channels_);
        std::memcpy(to + (at - part.begin), from, (std::min(end, (tap + 1) * channels_) - at) * sizeof(T));
      }
    }
  }

  std::array<Slide, 3> slides_;
  const T* x_;
  int64_t channels_;
  int64_t pixel_stride_;
  bool is_input_;
};

template <class T>
void convolve(const Convolution& c, const Tensor& filters, const Tensor& bias) {
  const GemmKernels<T>& kernels = gemm_kernels<T>();
  const int64_t width = kernels.panel_width;
  PackedFilters<T> packed(c, filters);
  const T* const all_panels = packed.whole();
  const int64_t pixels = c.pixels();
  const int64_t outputs = c.outputs();
  const int64_t total_depth = c.taps() * c.inputs();
  const int64_t depth = even_block(total_depth, kStripBytes / sizeof(T), 1);

  // Tasks are blocks of pixels and channels, made small enough for the threads to have equal numbers of them.
  const int64_t threads = available_threads();
  int64_t cols = even_block(outputs, l2_bytes() / 2 / sizeof(T) / std::max(depth, kPixelBlock), width);
  int64_t rows = even_block(pixels, kPixelBlock, kStripRows);
  if (pixels > outputs) {
    rows = round_up(ceil_div(pixels, round_up(ceil_div(pixels, rows), threads)), kStripRows);
  } else {
    cols = round_up(ceil_div(outputs, round_up(ceil_div(outputs, cols), threads)), width);
  }
  // A few pixels would wait for their filters to come from memory, so they fetch one panel while they multiply another.
  // Narrow panels do not repay that, as patches are gathered anew for each.
  const int64_t strips = pixels / kStripRows;
  const bool streams = strips >= 2 && strips <= 16 && pixels <= outputs && width * sizeof(T) >= 256;
  if (streams) cols = width;
  const int64_t row_blocks = ceil_div(pixels, rows);
  const int64_t col_blocks = ceil_div(outputs, cols);

  parallel_for(
      c.groups * row_blocks * col_blocks, grain_for(rows * cols * total_depth / 4), [&](int64_t begin, int64_t end) {
        const Storage buffer(kStripRows * depth * sizeof(T));
        for (int64_t task = begin; task < end; ++task) {
          // The larger operand is the one that each thread reads only a part of.
          const int64_t within = task % (row_blocks * col_blocks);
          const int64_t top = (pixels > outputs ? within / col_blocks : within % row_blocks) * rows;
          const int64_t col = (pixels > outputs ? within % col_blocks : within / row_blocks) * cols;
          const int64_t bottom = std::min(top + rows, pixels);
          const int64_t group = task / (row_blocks * col_blocks);
          const Patches<T> patches(c, group);
          const T* panels = all_panels + (group * round_up(outputs, width) + col) * total_depth;
          for (int64_t k = 0; k < total_depth; k += depth) {
            Strip<T> strip{.cols = std::min(cols, outputs - col),
                           .b = panels + k * width,
                           .b_stride = width,
                           .panel_stride = total_depth * width,
                           .c_stride = c.y.dim(4)};
            for (int64_t row = top, finished = top; row < bottom; row += kStripRows) {
              strip.rows = std::min(kStripRows, bottom - row);
              if (depth < total_depth || !patches.point_at(strip, row)) {
                strip.depth = std::min(depth, total_depth - k);
                strip.lines = 1;
                strip.a =
                    patches.look(reinterpret_cast<T*>(buffer.data()), {row, row + strip.rows}, {k, k + strip.depth});
              }
              strip.c = c.y.data<T>() + row * strip.c_stride + group * outputs + col;
              strip.addend = k > 0 ? strip.c : (bias ? bias.data<T>() + group * outputs + col : nullptr);
              strip.addend_stride = k > 0 ? strip.c_stride : 0;
              if (streams) {
                strip.ahead_stride = std::min<int64_t>(ceil_div(width, strips), 64 / sizeof(T));
                strip.ahead = strip.b + strip.lines * strip.depth * (width + row / kStripRows * strip.ahead_stride);
              }
              kernels.multiply(strip);
              const int64_t ready = row + strip.rows - finished;
              if (k + depth < total_depth || (ready * strip.cols < kEpilogueBlock / 2 && finished + ready < bottom))
                continue;
              finish(c.epilogue, strip.c - (row - finished) * strip.c_stride, ready, group * outputs + col, strip.cols);
              finished += ready;
            }
          }
        }
      });
}

/// Stores some columns of one group's gradient: the product of `y`, transposed, and the patches, over some pixels.
template <class T>
void multiply_transposed(const Convolution& c, int64_t group, Interval pixels, Interval depths, T* grad) {
  const int64_t rows = even_block(pixels.size(), kSummedPixels, 1);
  const int64_t cols = even_block(depths.size(), kGatheredDepth, gemm_kernels<T>().panel_width);
  const Storage buffer(rows * cols * sizeof(T));
  const Patches<T> patches(c, group);
  const Matrix<const T> y{c.y.data<T>() + group * c.outputs(), c.y.dim(4), 1};
  for (int64_t top = pixels.begin; top < pixels.end; top += rows) {
    const Interval summed{top, std::min(top + rows, pixels.end)};
    for (int64_t col = depths.begin; col < depths.end; col += cols) {
      const Interval part{col, std::min(col + cols, depths.end)};
      gemm<T>({.m = c.outputs(),
               .n = part.size(),
               .k = summed.size(),
               .a = y.at(top, 0).transposed(),
               .b = patches.look(reinterpret_cast<T*>(buffer.data()), summed, part),
               .c = grad + col,
               .accumulates = top > pixels.begin,
               .c_stride = c.taps() * c.inputs()});
    }
  }
}

/// Each filter has come out by tap and then by channel. It is turned while it is in the cache.
void turn_filters(const Convolution& c, const Tensor& grad) {
  if (c.taps() == 1 || c.inputs() == 1) return;
  const int64_t depth = c.taps() * c.inputs();
  const int64_t item = grad.item_size();
  parallel_for(grad.dim(0), grain_for(depth), [&](int64_t begin, int64_t end) {
    const Storage buffer(depth * item);
    for (int64_t output = begin; output < end; ++output) {
      std::byte* const filter = grad.data() + output * depth * item;
      std::memcpy(buffer.data(), filter, depth * item);
      copy_plane({filter, c.taps() * item, item}, {buffer.data(), item, c.inputs() * item}, c.inputs(), c.taps(), item);
    }
  });
}

}  // namespace

void convolve_by_gemm(const Convolution& c, const Tensor& filters, const Tensor& bias) {
  visit_dtype<kFloat - kHalf>(c.x.dtype(), [&]<class T>() { convolve<T>(c, filters, bias); });
}

void filter_grad_by_gemm(const Convolution& c, Tensor& grad) {
  const int64_t depth = c.taps() * c.inputs();
  const int64_t lines = ceil_div(depth, kLineElements);
  const int64_t size = depth * c.outputs();
  const int64_t threads = c.groups % available_threads() == 0 ? 1 : available_threads();
  const int64_t pixel_parts = size <= kSmallGradient ? std::min(threads, ceil_div(c.pixels(), kSummedPixels)) : 1;
  const int64_t depth_parts = std::min(threads / pixel_parts, lines);
  const int64_t parts = pixel_parts * depth_parts;
  const Tensor partial = pixel_parts == 1 ? grad : Tensor::empty({pixel_parts, grad.numel()}, grad.dtype());

  visit_dtype<kFloat - kHalf>(grad.dtype(), [&]<class T>() {
    parallel_for(c.groups * parts, grain_for(c.pixels() * size / parts / 4), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t group = task / parts;
        const int64_t p = task % parts / depth_parts;
        const int64_t d = task % depth_parts;
        const Interval pixels{c.pixels() * p / pixel_parts, c.pixels() * (p + 1) / pixel_parts};
        const Interval depths{lines * d / depth_parts * kLineElements,
                              std::min(lines * (d + 1) / depth_parts * kLineElements, depth)};
        multiply_transposed(c, group, pixels, depths, partial.data<T>() + (p * c.groups + group) * size);
      }
    });
  });
  if (pixel_parts > 1) sum(partial, {0}, false, grad);
  turn_filters(c, grad);
}

}  // namespace sampan::cpu
