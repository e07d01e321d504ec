// Resizing, one axis after another.

#include "cuda/copy.h"
#include "cuda/kernels.h"
#include "cuda/memory.h"
#include "cuda/walk.h"
#include "ops/resizing.h"

namespace sampan::cuda {
namespace {

void resize(const Tensor& result, Tensor x, const Resizing& method, bool transposed) {
  if (result.numel() == 0) return;
  const Shape given = x.shape();
  x = dense(x);
  for (int64_t axis = -1; axis >= 2 - result.rank(); --axis) {
    const TapTable table = method.table(given, result.shape(), axis, transposed);
    const auto [outer, length, inner] = AxisSplit(x.shape(), x.rank() + axis);
    Shape shape = x.shape();
    shape.end()[axis] = table.length();
    const Tensor next = axis == 2 - result.rank() ? result : scratch(shape, widened(x.dtype()));
    const Shape walked = {outer, table.length(), inner};
    map({"indexing", "blend"},
        {out(reshaped(next, walked)), counter({walked, {length * inner, 0, 1}}), counter({walked, {0, 1, 0}}), x, inner,
         upload_table(std::as_bytes(std::span(table.bounds))), upload_table(std::as_bytes(std::span(table.taps)))});
    x = next;
  }
}

}  // namespace

void interpolate(const Tensor& x, const Ints& /*size*/, const std::string& mode, bool align_corners, int64_t align_mode,
                 bool antialias, double scale_d, double scale_h, double scale_w, Tensor& out) {
  resize(out, x, {mode, align_corners, align_mode, antialias, {scale_d, scale_h, scale_w}}, false);
}

void interpolate_grad(const Tensor& upstream, const Ints& /*size*/, const std::string& mode, bool align_corners,
                      int64_t align_mode, bool antialias, double scale_d, double scale_h, double scale_w, Tensor& out) {
  resize(out, upstream, {mode, align_corners, align_mode, antialias, {scale_d, scale_h, scale_w}}, true);
}

}  // namespace sampan::cuda
