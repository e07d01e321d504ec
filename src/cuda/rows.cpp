// Softmax and its kin.

#include "cuda/rows.h"

#include <cmath>

#include "cuda/copy.h"
#include "cuda/faults.h"
#include "cuda/kernels.h"
#include "cuda/walk.h"

namespace sampan::cuda {
namespace {

void cross_entropy(const Tensor& upstream, const Tensor& logits, const Tensor& label, int64_t ignored,
                   const Tensor& result) {
  const int64_t classes = logits.dim(-1);
  const Check check = add_check([=](int64_t value) {
    fail(ErrorKind::OutOfRange, "label {} is out of range for {} classes, and is not ignore_index, {}", value, classes,
         ignored);
  });
  for_each_row("cross_entropy", logits.shape(), logits.rank() - 1,
               {result, pointer(upstream, logits.dtype()), logits, label, ignored, check});
}

}  // namespace

void for_each_row(const char* function, const Shape& shape, int64_t axis, Arguments arguments) {
  const Lines lines = lines_of(shape, axis);
  // Neighbouring threads should read neighbouring elements: of one line, or else of many.
  const bool is_thin = lines.length <= 4 || (lines.stride >= kWarp && lines.count >= 16 * lines.length);
  const int width = is_thin ? 1 : (lines.length <= 16 * kWarp ? kWarp : kThreads);
  arguments.insert(arguments.begin(), lines);
  launch({"rows", function}, {ceil_div(lines.count, kThreads / width), 1, width}, arguments);
}

void softmax(const Tensor& x, int64_t axis, Tensor& out) {
  // Paddle's floor, as on the CPU.
  for_each_row("softmax", x.shape(), axis, {out, dense(x), std::exp(-64.0), int64_t{0}});
}

void log_softmax(const Tensor& x, int64_t axis, Tensor& out) {
  for_each_row("log_softmax", x.shape(), axis, {out, dense(x)});
}

void softmax_grad(const Tensor& upstream, const Tensor& y, int64_t axis, Tensor& out) {
  for_each_row("softmax_grad", y.shape(), axis, {out, dense(upstream), dense(y)});
}

void log_softmax_grad(const Tensor& upstream, const Tensor& y, int64_t axis, Tensor& out) {
  for_each_row("log_softmax_grad", y.shape(), axis, {out, dense(upstream), dense(y)});
}

void softmax_cross_entropy(const Tensor& logits, const Tensor& label, int64_t ignore_index, Tensor& out) {
  cross_entropy({}, logits, label, ignore_index, out);
}

void softmax_cross_entropy_grad(const Tensor& upstream, const Tensor& logits, const Tensor& label, int64_t ignore_index,
                                Tensor& out) {
  cross_entropy(upstream, logits, label, ignore_index, out);
}

}  // namespace sampan::cuda
