// Turns the three convolution ops into the two problems of convolution.h.

#include "cpu/convolution.h"

#include <numeric>

#include "cpu/copy.h"
#include "cpu/epilogue.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

Convolution describe(const Tensor& x, const Tensor& y, const Tensor& weight, const Ints& strides, const Ints& paddings,
                     const Ints& dilations, int64_t groups) {
  Convolution c{.x = volume(x), .y = volume(y), .groups = groups};
  const Triple taps = triple({weight.shape().begin() + 2, weight.shape().end()}, 1);
  const Triple stride = triple(strides, 1);
  const Triple dilation = triple(dilations, 1);
  const Triple padding = triple(paddings, 0, 2);
  for (int64_t i = 0; i < 3; ++i) {
    c.slides[i] = {c.x.dim(i + 1), c.y.dim(i + 1), taps[i], stride[i], dilation[i], -padding[i]};
  }
  return c;
}

Layout as_filters(const Tensor& weight, int64_t groups) {
  Layout layout = with_five_axes(weight, 2).layout();
  layout.shape[0] /= groups;
  layout.strides.insert(0, layout.shape[0] * layout.strides[0]);
  layout.shape.insert(0, groups);
  return layout;
}

void fill_with_bias(const Tensor& y, const Tensor& bias) {
  Tensor zero = Tensor::empty({}, y.dtype());
  full({}, 0, y.dtype(), zero);
  copy(y, bias ? bias : zero);
}

void convolve(Convolution c, const Tensor& filters, const Tensor& bias) {
  if (c.x.numel() == 0 || filters.numel() == 0) return fill_with_bias(c.y, bias);
  if (c.is_depthwise()) return convolve_depthwise(c, filters, bias);
  const Tensor y = c.y;
  if (!y.is_contiguous()) c.y = Tensor::empty(y.shape(), y.dtype());
  const int64_t side = winograd_side(c);
  side != 0 ? convolve_by_winograd(c, filters, bias, side) : convolve_by_gemm(c, filters, bias);
  if (!y.is_contiguous()) copy(y, c.y);
}

/// The positions `phase`, `phase + stride` ... of a transposed convolution's result are an ordinary convolution, by
/// some of the taps in reverse. This narrows the layouts of the result and the filters to them, along one axis.
Slide narrow_to_phase(const Slide& forward, int64_t phase, int64_t axis, Layout& result, Layout& filters) {
  const int64_t common = std::gcd(forward.stride, forward.dilation);
  const int64_t step = forward.stride / common;
  int64_t last = forward.taps - 1;
  while (last >= 0 && (phase - forward.position(0, last)) % forward.stride != 0) --last;
  const Slide slide{.length = forward.windows,
                    .windows = ceil_div(forward.length - phase, forward.stride),
                    .taps = last < 0 ? 0 : last / step + 1,
                    .stride = 1,
                    .dilation = forward.dilation / common,
                    .origin = (phase - forward.position(0, last)) / forward.stride};
  const auto narrow = [](Layout& layout, int64_t along, int64_t first, int64_t count, int64_t by) {
    layout.offset += first * layout.strides[along];
    layout.shape[along] = count;
    layout.strides[along] *= by;
  };
  narrow(result, axis + 1, phase, slide.windows, forward.stride);
  narrow(filters, axis + 3, std::max<int64_t>(last, 0), slide.taps, -step);
  return slide;
}

}  // namespace

void conv_then(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& strides, const Ints& paddings,
               const Ints& dilations, int64_t groups, Tensor& out, const Epilogue* epilogue) {
  if (out.numel() == 0) return;
  Convolution c = describe(x, out, weight, strides, paddings, dilations, groups);
  c.epilogue = epilogue;
  convolve(c, weight.view(as_filters(weight, groups)), bias ? dense(bias) : bias);
}

void conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& strides, const Ints& paddings,
          const Ints& dilations, int64_t groups, Tensor& out) {
  conv_then(x, weight, bias, strides, paddings, dilations, groups, out, nullptr);
}

void conv_transpose_then(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& strides,
                         const Ints& paddings, const Ints& dilations, int64_t groups, Tensor& out,
                         const Epilogue* epilogue) {
  if (out.numel() == 0) return;
  Convolution forward = describe(out, x, weight, strides, paddings, dilations, groups);
  forward.epilogue = epilogue;
  if (is_tiled(forward)) return enlarge_by_gemm(forward, weight.view(as_filters(weight, groups)), bias);
  Layout transposed = as_filters(weight, groups);
  std::swap(transposed.shape[1], transposed.shape[2]);
  std::swap(transposed.strides[1], transposed.strides[2]);
  Triple phases;
  for (size_t i = 0; i < 3; ++i) phases[i] = std::min(forward.slides[i].stride, forward.slides[i].length);

  for (int64_t phase = 0; phase < product(phases); ++phase) {
    Convolution part{.x = forward.y, .groups = groups};
    Layout result = forward.x.layout();
    Layout filters = transposed;
    for (int64_t axis = 0, rest = phase; axis < 3; rest /= phases[axis++]) {
      part.slides[axis] = narrow_to_phase(forward.slides[axis], rest % phases[axis], axis, result, filters);
    }
    part.y = out.view(result);
    convolve(part, weight.view(filters), bias ? dense(bias) : bias);
  }
  if (epilogue != nullptr) finish_all(*epilogue, out, out);
}

void conv_transpose(const Tensor& x, const Tensor& weight, const Tensor& bias, const Ints& /*size*/,
                    const Ints& strides, const Ints& paddings, const Ints& dilations, int64_t groups, Tensor& out) {
  conv_transpose_then(x, weight, bias, strides, paddings, dilations, groups, out, nullptr);
}

void conv_weight_grad(const Tensor& upstream, const Tensor& x, const Ints& /*kernel*/, const Ints& strides,
                      const Ints& paddings, const Ints& dilations, int64_t groups, Tensor& out) {
  if (upstream.numel() == 0 || x.numel() == 0) return full({}, 0, out.dtype(), out);
  const Convolution c = describe(x, upstream, out, strides, paddings, dilations, groups);
  if (const int64_t side = winograd_side(c)) return filter_grad_by_winograd(c, out, side);
  (c.is_depthwise() ? filter_grad_depthwise : filter_grad_by_gemm)(c, out);
}

}  // namespace sampan::cpu
