// Kernels that walk each line along one axis on its own: scans, searches and sorts.

#include <algorithm>
#include <functional>
#include <vector>

#include "core/parallel.h"
#include "core/scalar_math.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

using plain::sort_key;

constexpr DTypeSet kOrdered = kAll - kHalf - kComplex;

template <class T>
struct Line {
  /// The `index`-th line along `axis` of a row-major tensor.
  Line(const Tensor& x, const AxisSplit& split, int64_t length, int64_t index)
      : first(x.data<T>() + index / split.inner * length * split.inner + index % split.inner), stride(split.inner) {}
  T& operator[](int64_t i) const { return first[i * stride]; }

  T* first;
  int64_t stride;
};

void for_each_line(const AxisSplit& split, FunctionRef<void(int64_t)> body) {
  parallel_for(split.length == 0 ? 0 : split.outer * split.inner, grain_for(split.length),
               [&](int64_t begin, int64_t end) {
                 for (int64_t line = begin; line < end; ++line) body(line);
               });
}

template <class Combine, DTypeSet Set = kAll - kHalf - kBool>
void scan(const Tensor& x, int64_t axis, const Tensor& out) {
  const AxisSplit split(x.shape(), axis);
  visit_dtype<Set>(x.dtype(), [&]<class T>() {
    // A long float32 scan would otherwise lose its small terms.
    using Total = std::conditional_t<std::is_same_v<T, float>, double, T>;
    for_each_line(split, [&](int64_t index) {
      const Line<const T> in(x, split, split.length, index);
      const Line<T> results(out, split, split.length, index);
      Total total = results[0] = in[0];
      for (int64_t i = 1; i < split.length; ++i) results[i] = total = Combine()(total, in[i]);
    });
  });
}

struct LogAddExp {
  double operator()(double x, double y) const { return plain::log_add_exp(x, y); }
};

void find_extremum(const Tensor& x, int64_t axis, bool largest, const Tensor& out) {
  const AxisSplit split(x.shape(), axis);
  visit_dtype<kOrdered>(x.dtype(), [&]<class T>() {
    for_each_line(split, [&](int64_t index) {
      const Line<const T> in(x, split, split.length, index);
      int64_t position = 0;
      T best = in[0];
      for (int64_t i = 1; i < split.length && !plain::is_nan(best); ++i) {
        if (largest ? in[i] <= best : in[i] >= best) continue;
        position = i;
        best = in[i];
      }
      out.data<int64_t>()[index] = position;
    });
  });
}

void sort_first(std::vector<std::pair<int64_t, int64_t>>& items, int64_t count) {
  if (count < std::ssize(items)) std::ranges::nth_element(items, items.begin() + count);
  std::sort(items.begin(), items.begin() + count);
}

}  // namespace

void cumsum(const Tensor& x, int64_t axis, Tensor& out) { scan<std::plus<>>(x, axis, out); }
void cumprod(const Tensor& x, int64_t axis, Tensor& out) { scan<std::multiplies<>>(x, axis, out); }
void logcumsumexp(const Tensor& x, int64_t axis, Tensor& out) { scan<LogAddExp, kFloat - kHalf>(x, axis, out); }
void argmax(const Tensor& x, int64_t axis, bool /*keepdim*/, Tensor& out) { find_extremum(x, axis, true, out); }
void argmin(const Tensor& x, int64_t axis, bool /*keepdim*/, Tensor& out) { find_extremum(x, axis, false, out); }

void running_extremum(const Tensor& x, int64_t axis, bool largest, Tensor& out) {
  const AxisSplit split(x.shape(), axis);
  visit_dtype<kOrdered>(x.dtype(), [&]<class T>() {
    for_each_line(split, [&](int64_t index) {
      const Line<const T> in(x, split, split.length, index);
      const Line<int64_t> positions(out, split, split.length, index);
      int64_t best = 0;
      for (int64_t i = 0; i < split.length; ++i) {
        if (plain::is_nan(in[i]) || (largest ? in[i] >= in[best] : in[i] <= in[best])) best = i;
        positions[i] = best;
      }
    });
  });
}

void searchsorted(const Tensor& sorted, const Tensor& values, bool right, Tensor& out) {
  const int64_t length = sorted.dim(-1);
  const int64_t values_per_row = sorted.rank() == 1 ? values.numel() : values.dim(-1);
  visit_dtype<kOrdered>(sorted.dtype(), [&]<class T>() {
    parallel_for(values.numel(), grain_for(64), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const T* row = sorted.data<T>() + i / values_per_row * length;
        const int64_t key = sort_key(values.data<T>()[i]);
        const auto is_before = [&](T element) { return right ? sort_key(element) <= key : sort_key(element) < key; };
        out.data<int64_t>()[i] = std::partition_point(row, row + length, is_before) - row;
      }
    });
  });
}

void topk(const Tensor& x, int64_t k, int64_t axis, bool largest, Tensor& values, Tensor& indices) {
  const AxisSplit split(x.shape(), axis);
  visit_dtype<kOrdered>(x.dtype(), [&]<class T>() {
    for_each_line(split, [&](int64_t index) {
      const Line<const T> in(x, split, split.length, index);
      std::vector<std::pair<int64_t, int64_t>> items(split.length);
      for (int64_t i = 0; i < split.length; ++i) items[i] = {largest ? ~sort_key(in[i]) : sort_key(in[i]), i};
      sort_first(items, k);
      const Line<T> sorted(values, split, k, index);
      const Line<int64_t> positions(indices, split, k, index);
      for (int64_t i = 0; i < k; ++i) {
        positions[i] = items[i].second;
        sorted[i] = in[items[i].second];
      }
    });
  });
}

void sort(const Tensor& x, int64_t axis, bool descending, Tensor& values, Tensor& indices) {
  topk(x, AxisSplit(x.shape(), axis).length, axis, descending, values, indices);
}

}  // namespace sampan::cpu
