#include <algorithm>
#include <cstring>

#include "core/parallel.h"
#include "core/scalar_math.h"
#include "cpu/copy.h"
#include "cpu/footprint.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

Tensor expanded(const Tensor& x, const Shape& shape, DType dtype) {
  if (x.shape() == shape) return dense(x, dtype);
  Tensor result = Tensor::empty(shape, dtype);
  copy(result, x);
  return result;
}

/// Index tensors, checked and combined into positions along the middle axis of `split`.
struct Picks {
  Picks(const Tensor& x, TensorSpan indices, int64_t axis) : split(x.shape(), axis, axis + std::ssize(indices)) {
    Shape shape;
    for (const Tensor& index : indices) shape = broadcast_shapes(shape, index.shape());
    positions = Tensor::empty(shape, DType::Int64);
    const std::span combined(positions.data<int64_t>(), positions.numel());
    std::ranges::fill(combined, 0);
    for (const Tensor& index : indices) {
      const Tensor values = expanded(index, shape, DType::Int64);
      const int64_t* next = values.data<int64_t>();
      const int64_t length = x.dim(axis);
      for (int64_t& position : combined) {
        const int64_t value = *next++;
        if (value < -length || value >= length) {
          fail(ErrorKind::OutOfRange, "index {} is out of range for axis {} of shape {}", value, axis, x.shape());
        }
        position = position * length + (value < 0 ? value + length : value);
      }
      ++axis;
    }
  }

  AxisSplit split;
  Tensor positions;
};

template <class T, class Combine>
void put(const Tensor& out, const Picks& picks, const Tensor& values, Combine combine) {
  const auto [outer, length, inner] = picks.split;
  const std::span positions(picks.positions.data<int64_t>(), picks.positions.numel());
  // Positions may repeat, so threads share out the slices before the indexed axes, and never the positions.
  parallel_for(outer, grain_for(std::ssize(positions) * inner),
               [&, length = length, inner = inner](int64_t begin, int64_t end) {
                 const T* from = values.data<T>() + begin * std::ssize(positions) * inner;
                 for (int64_t slice = begin; slice < end; ++slice) {
                   for (const int64_t position : positions) {
                     T* to = out.data<T>() + (slice * length + position) * inner;
                     for (int64_t i = 0; i < inner; ++i) to[i] = combine(to[i], *from++);
                   }
                 }
               });
}

/// Adds picked rows to the footprint of `x`, whose write has been counted already.
void note_rows(const Tensor& x, const Picks& picks) {
  Footprint* footprint = picks.split.outer == 1 ? footprint_of(x, 1) : nullptr;
  if (footprint == nullptr) return;
  for (const int64_t row : std::span(picks.positions.data<int64_t>(), picks.positions.numel())) {
    footprint->add(row * picks.split.inner, (row + 1) * picks.split.inner);
  }
  ++footprint->epoch;
}

/// Starts `out` as `x`, and gives `body` the picks and one value for each element that they reach.
void write_indexed(const Tensor& x, const Tensor& value, TensorSpan indices, int64_t axis, const Tensor& out,
                   FunctionRef<void(const Picks&, const Tensor&)> body) {
  const Picks picks(x, indices, axis);
  Shape shape(x.shape().begin(), x.shape().begin() + axis);
  shape.append(picks.positions.shape().begin(), picks.positions.shape().end());
  shape.append(x.shape().begin() + axis + indices.size(), x.shape().end());
  out.is(x) ? note_rows(out, picks) : copy(out, x);
  if (product(shape) > 0) body(picks, expanded(value, shape, x.dtype()));
}

}  // namespace

void index_get(const Tensor& x, TensorSpan indices, int64_t axis, Tensor& out) {
  const Picks picks(x, indices, axis);
  if (out.numel() == 0) return;
  const int64_t count = picks.positions.numel();
  const int64_t inner = picks.split.inner;
  const int64_t* positions = picks.positions.data<int64_t>();
  visit_size(x.item_size(), [&]<class T>() {
    parallel_for(picks.split.outer * count, grain_for(inner), [&](int64_t begin, int64_t end) {
      const T* slice = x.data<T>() + begin / count * picks.split.length * inner;
      T* to = out.data<T>() + begin * inner;
      for (int64_t row = begin, pick = begin % count; row < end; ++row, to += inner) {
        if (inner == 1) {
          *to = slice[positions[pick]];
        } else {
          std::copy_n(slice + positions[pick] * inner, inner, to);
        }
        if (++pick == count) {
          pick = 0;
          slice += picks.split.length * inner;
        }
      }
    });
  });
}

void index_put(const Tensor& x, const Tensor& value, TensorSpan indices, int64_t axis, const std::string& mode,
               Tensor& out) {
  write_indexed(x, value, indices, axis, out, [&](const Picks& picks, const Tensor& values) {
    if (mode == "assign") {
      return visit_size(x.item_size(),
                        [&]<class T>() { put<T>(out, picks, values, [](T, T given) { return given; }); });
    }
    // Halves add up in float32, where many small terms survive.
    const DType dtype = kHalf.has(x.dtype()) ? DType::Float32 : x.dtype();
    const Tensor totals = dense(out, dtype);
    visit_dtype<kAll - kHalf>(dtype, [&]<class T>() { put<T>(totals, picks, dense(values, dtype), std::plus<T>()); });
    if (!totals.is(out)) copy(out, totals);
  });
}

void index_reduce(const Tensor& x, const Tensor& value, TensorSpan indices, int64_t axis, const std::string& mode,
                  Tensor& out) {
  write_indexed(x, value, indices, axis, out, [&](const Picks& picks, const Tensor& values) {
    visit_dtype<(kInt | kFloat) - kHalf>(x.dtype(), [&]<class T>() {
      T (*combine)(T, T) = [](T a, T b) { return static_cast<T>(a * b); };
      if (mode != "multiply") combine = mode == "max" ? plain::maximum<T> : plain::minimum<T>;
      put<T>(out, picks, values, combine);
    });
  });
}

void embedding(const Tensor& weight, const Tensor& ids, int64_t padding, Tensor& out) {
  const Tensor wide = dense(ids, DType::Int64);
  const int64_t bytes = weight.dim(1) * weight.item_size();
  parallel_for(ids.numel(), grain_for(weight.dim(1)), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      const int64_t id = wide.data<int64_t>()[i];
      if (id < 0 || id >= weight.dim(0)) {
        fail(ErrorKind::OutOfRange, "id {} is out of range for a table of {} rows", id, weight.dim(0));
      }
      if (id == padding) {
        std::memset(out.data() + i * bytes, 0, bytes);
      } else {
        std::memcpy(out.data() + i * bytes, weight.data() + id * bytes, bytes);
      }
    }
  });
}

void nonzero(const Tensor& x, Tensor& out) {
  // As bytes, because borrowed memory may hold any non-zero one for true.
  const std::span flags(x.data<uint8_t>(), x.numel());
  out = Tensor::empty({x.numel() - std::ranges::count(flags, 0), x.rank()}, DType::Int64);
  auto* next = out.data<int64_t>();
  Ints coordinates(x.rank(), 0);
  for (const uint8_t flag : flags) {
    if (flag != 0) next = std::ranges::copy(coordinates, next).out;
    for (size_t axis = coordinates.size(); axis-- > 0 && ++coordinates[axis] == x.shape()[axis];) coordinates[axis] = 0;
  }
}

}  // namespace sampan::cpu
