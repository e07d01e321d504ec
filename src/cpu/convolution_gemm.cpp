// Convolution as a product of patches and filters. The patches are never all in memory: each is gathered into the
// cache just before the micro-kernel reads it.

#include <cstring>

#include "core/parallel.h"
#include "cpu/convolution.h"
#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/packed_weights.h"

namespace sampan::cpu {
namespace {

/// Pixels whose results stay in L2 while all of the filters pass over them.
constexpr int64_t kPixelBlock = 32 * kStripRows;
/// For the filters' gradient: the pixels that one pass adds up, and how much of their patches it gathers at a time.
constexpr int64_t kSummedPixels = 192;
constexpr int64_t kGatheredDepth = 24 * kStripRows;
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

/// For each group, panels of output channels, whose rows go by tap and then by input channel.
template <class T>
std::shared_ptr<const Storage> pack_filters(const Convolution& c, const Tensor& filters) {
  const GemmKernels<T>& kernels = gemm_kernels<T>();
  const int64_t width = kernels.panel_width;
  const int64_t panels = ceil_div(c.outputs(), width);
  const int64_t panel_size = c.taps() * c.inputs() * width;
  const Ints& strides = filters.strides();
  const auto fill = [&](std::byte* memory) {
    parallel_for(c.groups * panels, grain_for(panel_size), [&](int64_t begin, int64_t end) {
      T* to = reinterpret_cast<T*>(memory) + begin * panel_size;
      for (int64_t panel = begin; panel < end; ++panel) {
        const int64_t col = panel % panels * width;
        const T* first = filters.data<T>() + panel / panels * strides[0] + col * strides[1];
        for (int64_t tap = 0; tap < c.taps(); ++tap, to += c.inputs() * width) {
          const int64_t line = tap / filters.dim(5);
          const T* from = first + line / filters.dim(4) * strides[3] + line % filters.dim(4) * strides[4] +
                          tap % filters.dim(5) * strides[5];
          kernels.pack(to, {from, strides[2], strides[1]}, c.inputs(), std::min(width, c.outputs() - col));
        }
      }
    });
  };
  const size_t bytes = product(Ints{c.groups * panels, panel_size, sizeof(T)});
  PackedKey key = {filters.layout().offset, width, sizeof(T)};
  key.append(filters.shape().begin(), filters.shape().end());
  key.append(strides.begin(), strides.end());
  if (auto kept = keep_packed(*filters.storage(), key, bytes, fill)) return kept;
  auto packed = std::make_shared<const Storage>(bytes);
  fill(packed->data());
  return packed;
}

template <class T>
void convolve(const Convolution& c, const Tensor& filters, const Tensor& bias) {
  const GemmKernels<T>& kernels = gemm_kernels<T>();
  const int64_t width = kernels.panel_width;
  const auto packed = pack_filters<T>(c, filters);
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
          const T* panels =
              reinterpret_cast<const T*>(packed->data()) + (group * round_up(outputs, width) + col) * total_depth;
          for (int64_t k = 0; k < total_depth; k += depth) {
            Strip<T> strip{.cols = std::min(cols, outputs - col),
                           .depth = std::min(depth, total_depth - k),
                           .b = panels + k * width,
                           .b_stride = width,
                           .panel_stride = total_depth * width,
                           .c_stride = c.y.dim(4)};
            for (int64_t row = top; row < bottom; row += kStripRows) {
              strip.rows = std::min(kStripRows, bottom - row);
              strip.a =
                  patches.look(reinterpret_cast<T*>(buffer.data()), {row, row + strip.rows}, {k, k + strip.depth});
              strip.c = c.y.data<T>() + row * strip.c_stride + group * outputs + col;
              strip.addend = k > 0 ? strip.c : (bias ? bias.data<T>() + group * outputs + col : nullptr);
              strip.addend_stride = k > 0 ? strip.c_stride : 0;
              kernels.multiply(strip);
            }
          }
        }
      });
}

/// Stores the product of some rows and columns of the patches, transposed, and the same rows of `y`.
template <class T>
void multiply_transposed(const Convolution& c, int64_t group, Interval pixels, Interval depths, T* grad) {
  const GemmKernels<T>& kernels = gemm_kernels<T>();
  const int64_t width = kernels.panel_width;
  const int64_t outputs = c.outputs();
  const int64_t cols = even_block(outputs, l2_bytes() / 2 / sizeof(T) / kSummedPixels, width);
  const int64_t rows = even_block(pixels.size(), kSummedPixels, 1);
  const Storage buffer(rows * (cols + kGatheredDepth) * sizeof(T));
  T* const panels = reinterpret_cast<T*>(buffer.data());
  const Patches<T> patches(c, group);
  const Matrix<const T> y{c.y.data<T>() + group * outputs, c.y.dim(4), 1};

  for (int64_t col = 0; col < outputs; col += cols) {
    for (int64_t pixel = pixels.begin; pixel < pixels.end; pixel += rows) {
      Strip<T> strip{.cols = std::min(cols, outputs - col),
                     .depth = std::min(rows, pixels.end - pixel),
                     .b = panels,
                     .b_stride = width,
                     .c_stride = outputs,
                     .addend_stride = outputs};
      strip.panel_stride = strip.depth * width;
      kernels.pack(panels, y.at(pixel, col), strip.depth, strip.cols);
      for (int64_t k = depths.begin; k < depths.end; k += kGatheredDepth) {
        const Interval part{k, std::min(k + kGatheredDepth, depths.end)};
        const Matrix<const T> block = patches.gather(panels + rows * cols, {pixel, pixel + strip.depth}, part);
        for (int64_t row = 0; row < part.size(); row += kStripRows) {
          strip.rows = std::min(kStripRows, part.size() - row);
          strip.a = {block.data + row, 1, block.row_stride};
          strip.c = grad + (k + row) * outputs + col;
          strip.addend = pixel > pixels.begin ? strip.c : nullptr;
          kernels.multiply(strip);
        }
      }
    }
  }
}

}  // namespace

void convolve_by_gemm(const Convolution& c, const Tensor& filters, const Tensor& bias) {
  visit_dtype<kFloat - kHalf>(c.x.dtype(), [&]<class T>() { convolve<T>(c, filters, bias); });
}

Tensor filter_grad_by_gemm(const Convolution& c) {
  const int64_t depth = c.taps() * c.inputs();
  const int64_t strips = ceil_div(depth, kStripRows);
  const int64_t size = depth * c.outputs();
  const int64_t threads = c.groups % available_threads() == 0 ? 1 : available_threads();
  const int64_t pixel_parts = size <= kSmallGradient ? std::min(threads, ceil_div(c.pixels(), kSummedPixels)) : 1;
  const int64_t depth_parts = std::min(threads / pixel_parts, strips);
  const int64_t parts = pixel_parts * depth_parts;
  const Tensor partial = Tensor::empty({pixel_parts, c.groups * size}, c.x.dtype());

  visit_dtype<kFloat - kHalf>(c.x.dtype(), [&]<class T>() {
    parallel_for(c.groups * parts, grain_for(c.pixels() * size / parts / 4), [&](int64_t begin, int64_t end) {
      for (int64_t task = begin; task < end; ++task) {
        const int64_t group = task / parts;
        const int64_t p = task % parts / depth_parts;
        const int64_t d = task % depth_parts;
        const Interval pixels{c.pixels() * p / pixel_parts, c.pixels() * (p + 1) / pixel_parts};
        const Interval depths{strips * d / depth_parts * kStripRows,
                              std::min(strips * (d + 1) / depth_parts * kStripRows, depth)};
        multiply_transposed(c, group, pixels, depths, partial.data<T>() + (p * c.groups + group) * size);
      }
    });
  });

  const Shape shape = {c.groups, c.taps(), c.inputs(), c.outputs()};
  if (pixel_parts == 1) return partial.view({shape, row_major_strides(shape)});
  Tensor grad = Tensor::empty(shape, c.x.dtype());
  sum(partial, {0}, false, grad);
  return grad;
}

}  // namespace sampan::cpu
