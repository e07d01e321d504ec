// A transposed convolution whose windows do not overlap, as in the decoders of segmentation and text detection. For
// each line of taps, a row of the input times one matrix is a row of the result.

#include "core/parallel.h"
#include "cpu/convolution.h"
#include "cpu/copy.h"
#include "cpu/epilogue.h"

namespace sampan::cpu {
namespace {

/// Larger filters had better be blocked, as those of an ordinary convolution are.
constexpr int64_t kMaxFilterElements = 1 << 16;

template <class T>
void enlarge(const Convolution& c, const Tensor& by_line, const Tensor& bias) {
  const GemmKernels<T>& kernels = gemm_kernels<T>();
  const int64_t lines = by_line.dim(0);
  const int64_t depth = by_line.dim(1);
  const int64_t cols = by_line.dim(2) * by_line.dim(3);
  const int64_t size = round_up(cols, kernels.panel_width) * depth;
  const Tensor packed = Tensor::empty({lines, size}, by_line.dtype());
  for (int64_t line = 0; line < lines; ++line) {
    kernels.pack(packed.data<T>() + line * size, {by_line.data<T>() + line * depth * cols, cols, 1}, depth, cols);
  }

  const int64_t width = c.slides[2].windows;
  const int64_t block = round_up(ceil_div(kEpilogueBlock, std::max(cols, depth)), kStripRows);
  parallel_for(c.pixels() / width, grain_for(width * lines * size / 4), [&](int64_t begin, int64_t end) {
    Strip<T> strip{.cols = cols,
                   .depth = depth,
                   .b_stride = kernels.panel_width,
                   .panel_stride = kernels.panel_width * depth,
                   .c_stride = cols,
                   .addend = bias ? bias.data<T>() : nullptr};
    for (int64_t row = begin; row < end; ++row) {
      for (int64_t left = 0; left < width; left += block) {
        const int64_t right = std::min(left + block, width);
        for (int64_t line = 0; line < lines; ++line) {
          T* const to = c.x.data<T>() + (row * lines + line) * width * cols;
          strip.b = packed.data<T>() + line * size;
          for (int64_t pixel = left; pixel < right; pixel += kStripRows) {
            strip.rows = std::min(kStripRows, right - pixel);
            strip.a = {c.y.data<T>() + (row * width + pixel) * depth, depth, 1};
            strip.c = to + pixel * cols;
            kernels.multiply(strip);
          }
          finish(c.epilogue, to + left * cols, (right - left) * by_line.dim(2), 0, by_line.dim(3));
        }
      }
    }
  });
}

}  // namespace

bool is_tiled(const Convolution& c) {
  const auto tiles = [](const Slide& s) {
    return s.taps == s.stride && s.origin == 0 && s.dilation == 1 && s.windows * s.stride == s.length;
  };
  const int64_t elements = c.taps() * c.inputs() * c.outputs();
  return c.groups == 1 && c.slides[0].taps == 1 && c.taps() > 1 && std::ranges::all_of(c.slides, tiles) &&
         elements > 0 && elements <= kMaxFilterElements;
}

void enlarge_by_gemm(const Convolution& c, const Tensor& filters, const Tensor& bias) {
  const Ints& strides = filters.strides();
  const Shape shape = {filters.dim(4), c.outputs(), filters.dim(5), c.inputs()};
  const Tensor by_line =
      dense(filters.view({shape, {strides[4], strides[1], strides[5], strides[2]}, filters.layout().offset}));
  const Tensor repeated =
      bias ? dense(bias.view({{shape[2], shape[3]}, {0, bias.strides()[0]}, bias.layout().offset})) : bias;
  visit_dtype<kFloat - kHalf>(c.x.dtype(), [&]<class T>() { enlarge<T>(c, by_line, repeated); });
}

}  // namespace sampan::cpu
