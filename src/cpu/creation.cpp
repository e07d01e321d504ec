#include <bit>

#include "cpu/copy.h"
#include "cpu/footprint.h"
#include "cpu/kernels.h"

namespace sampan::cpu {

void full(const Ints& shape, const Scalar& value, DType dtype, Tensor& out) {
  // Other kernels give no shape. They go on to write to `out`, unseen by a note.
  if (!shape.empty() && merits_footprint(out) && std::bit_cast<uint64_t>(value.as<double>()) == 0) {
    return start_footprint(out);
  }
  const Tensor number = out.numel() == 1 ? out : Tensor::empty({}, dtype);
  value.store(dtype, number.data());
  if (!number.is(out)) copy(out, number);
}

void arange(const Scalar& start, const Scalar& /*end*/, const Scalar& step, DType dtype, Tensor& out) {
  visit_dtype<kInt | kFloat>(dtype, [&]<class T>() {
    const auto count_in = [&]<class Exact>(Exact first, Exact stride) {
      T* values = out.data<T>();
      for (int64_t i = 0, count = out.numel(); i < count; ++i)
        values[i] = convert<T>(first + static_cast<Exact>(i) * stride);
    };
    if (kInexact.has(start.dtype()) || kInexact.has(step.dtype())) {
      count_in(start.as<double>(), step.as<double>());
    } else {
      count_in(start.as<int64_t>(), step.as<int64_t>());
    }
  });
}

void linspace(double start, double stop, int64_t count, DType dtype, Tensor& out) {
  const double step = count > 1 ? (stop - start) / static_cast<double>(count - 1) : 0;
  visit_dtype<kInt | kFloat>(dtype, [&]<class T>() {
    T* values = out.data<T>();
    for (int64_t i = 0; i < count; ++i) {
      // Each half counts from its own end, so that both ends are exact.
      const bool from_start = i < count / 2 || count == 1;
      values[i] = convert<T>(from_start ? start + step * static_cast<double>(i)
                                        : stop - step * static_cast<double>(count - 1 - i));
    }
  });
}

}  // namespace sampan::cpu
