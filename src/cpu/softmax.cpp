#include "cpu/softmax.h"

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "cpu/channels_last.h"
#include "cpu/copy.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

constexpr DTypeSet kComputed = kFloat - kHalf;

/// An exponential costs about as much as this many cheap operations.
constexpr int64_t kExpCost = 4;

/// Calls `body(out, x, y, n)` on pointers to each line along `axis`, through copies unless the lines are rows.
template <class Body>
void for_each_row(const Tensor& x, const Tensor& y, int64_t axis, const Tensor& out, const Body& body) {
  if (out.numel() == 0) return;
  const int64_t n = AxisSplit(x.shape(), axis).length;
  const Tensor xs = dense(with_axis_last(x, axis));
  const Tensor ys = y.is(x) ? xs : dense(with_axis_last(y, axis));
  const Tensor target = with_axis_last(out, axis);
  const Tensor results = target.is_contiguous() ? target : Tensor::empty(target.shape(), out.dtype());
  visit_dtype<kComputed>(x.dtype(), [&]<class T>() {
    const SoftmaxKernels<T>& kernels = softmax_kernels<T>();
    parallel_for(out.numel() / n, grain_for(n * kExpCost), [&](int64_t begin, int64_t end) {
      for (int64_t at = begin * n; at < end * n; at += n) {
        body(kernels, results.data<T>() + at, xs.data<T>() + at, ys.data<T>() + at, n);
      }
    });
  });
  if (!results.is(target)) copy(target, results);
}

/// Calls `body(kernels, row, label)` for each row of `logits`; an ignored label is given as -1.
template <class Body>
void for_each_label(const Tensor& logits, const Tensor& label, int64_t ignore_index, const Body& body) {
  const int64_t classes = logits.dim(-1);
  visit_dtype<kComputed>(logits.dtype(), [&]<class T>() {
    parallel_for(label.numel(), grain_for(classes * kExpCost), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const int64_t value = label.data<int64_t>()[row];
        if (value != ignore_index && (value < 0 || value >= classes)) {
          fail(ErrorKind::OutOfRange, "label {} is out of range for {} classes, and is not ignore_index, {}", value,
               classes, ignore_index);
        }
        body(softmax_kernels<T>(), row, value == ignore_index ? -1 : value);
      }
    });
  });
}

}  // namespace

void softmax(const Tensor& x, int64_t axis, Tensor& out) {
  // Paddle's floor, on which programs rely when they take the logarithm of a saturated or masked probability.
  const double least = std::exp(-64.0);
  for_each_row(x, x, axis, out, [=]<class T>(auto& kernels, T* to, auto* row, auto*, int64_t n) {
    kernels.softmax(to, row, n, 1, static_cast<T>(least));
  });
}

void log_softmax(const Tensor& x, int64_t axis, Tensor& out) {
  for_each_row(x, x, axis, out,
               [](auto& kernels, auto* to, auto* row, auto*, int64_t n) { kernels.log_softmax(to, row, n); });
}

void softmax_grad(const Tensor& upstream, const Tensor& y, int64_t axis, Tensor& out) {
  for_each_row(upstream, y, axis, out, [](auto& kernels, auto... row) { kernels.softmax_grad(row...); });
}

void log_softmax_grad(const Tensor& upstream, const Tensor& y, int64_t axis, Tensor& out) {
  for_each_row(upstream, y, axis, out, [](auto& kernels, auto... row) { kernels.log_softmax_grad(row...); });
}

void softmax_cross_entropy(const Tensor& logits, const Tensor& label, int64_t ignore_index, Tensor& out) {
  const int64_t n = logits.dim(-1);
  for_each_label(logits, label, ignore_index,
                 [&]<class T>(const SoftmaxKernels<T>& kernels, int64_t row, int64_t target) {
                   out.data<T>()[row] = target < 0 ? 0 : kernels.cross_entropy(logits.data<T>() + row * n, n, target);
                 });
}

void softmax_cross_entropy_grad(const Tensor& upstream, const Tensor& logits, const Tensor& label, int64_t ignore_index,
                                Tensor& out) {
  const int64_t n = logits.dim(-1);
  for_each_label(logits, label, ignore_index,
                 [&]<class T>(const SoftmaxKernels<T>& kernels, int64_t row, int64_t target) {
                   T* const result = out.data<T>() + row * n;
                   if (target < 0) {
                     std::fill_n(result, n, T(0));
                   } else {
                     kernels.softmax(result, logits.data<T>() + row * n, n, upstream.data<T>()[row], 0);
                     result[target] -= upstream.data<T>()[row];
                   }
                 });
}

}  // namespace sampan::cpu
