#include "cuda/copy.h"
#include "cuda/faults.h"
#include "cuda/kernels.h"
#include "cuda/sort.h"
#include "cuda/walk.h"

namespace sampan::cuda {
namespace {

/// Index tensors, checked and combined into positions along the middle axis of `split`.
struct Picks {
  Picks(const Tensor& x, TensorSpan indices, int64_t axis) : split(x.shape(), axis, axis + std::ssize(indices)) {
    Shape shape;
    for (const Tensor& index : indices) shape = broadcast_shapes(shape, index.shape());
    positions = scratch(shape, DType::Int64);
    if (indices.empty()) fill(positions, 0);
    for (const Tensor& index : indices) {
      const Check check = add_check([axis, whole = x.shape()](int64_t value) {
        fail(ErrorKind::OutOfRange, "index {} is out of range for axis {} of shape {}", value, axis, whole);
      });
      const Argument before = &index == indices.data() ? Argument(int64_t{0}) : in(positions);
      map({"indexing", "add_index"}, {out(positions), before, in(index), x.dim(axis++), check});
    }
  }

  AxisSplit split;
  Tensor positions;
};

void gather(const Tensor& result, const Tensor& x, const AxisSplit& split, const Tensor& positions) {
  const Shape shape = {split.outer, positions.numel(), split.inner};
  map({"indexing", "gather"}, {out(as_bits(reshaped(result, shape))), in(reshaped(positions, {shape[1], 1})),
                               counter({shape, {split.length * split.inner, 0, 1}}), as_bits(x), split.inner});
}

void scatter(const Tensor& x, const Tensor& value, TensorSpan indices, int64_t axis, const std::string& mode,
             const Tensor& result) {
  const Picks picks(x, indices, axis);
  // Before anything is written.
  raise_faults();
  if (!result.is(x)) copy(result, x);
  const auto [outer, length, inner] = picks.split;
  const int64_t count = picks.positions.numel();
  const Shape shape = {outer, count, inner};
  if (product(shape) == 0 || length == 0) return;
  Shape reached(x.shape().begin(), x.shape().begin() + axis);
  reached.append(picks.positions.shape().begin(), picks.positions.shape().end());
  reached.append(x.shape().begin() + axis + indices.size(), x.shape().end());
  const Tensor values = dense(broadcast(value, reached));
  const Tensor items = sorted_items(reshaped(picks.positions, {count}), false);
  const auto held = [&](const Tensor& elements) { return mode == "assign" ? as_bits(elements) : elements; };
  // The first argument gives the order of the walk.
  map({"indexing", "scatter_" + mode},
      {counter({shape, {length * inner, 0, 1}}), counter({shape, {count * inner, 0, 1}}), counter({shape, {0, 1, 0}}),
       held(result), held(values), items, count, inner});
}

}  // namespace

void index_get(const Tensor& x, TensorSpan indices, int64_t axis, Tensor& out) {
  const Picks picks(x, indices, axis);
  gather(out, x, picks.split, picks.positions);
}

void index_put(const Tensor& x, const Tensor& value, TensorSpan indices, int64_t axis, const std::string& mode,
               Tensor& out) {
  scatter(x, value, indices, axis, mode, out);
}

void index_reduce(const Tensor& x, const Tensor& value, TensorSpan indices, int64_t axis, const std::string& mode,
                  Tensor& out) {
  scatter(x, value, indices, axis, mode, out);
}

void embedding(const Tensor& weight, const Tensor& ids, int64_t padding, Tensor& result) {
  const int64_t rows = weight.dim(0);
  const Check check = add_check(
      [=](int64_t id) { fail(ErrorKind::OutOfRange, "id {} is out of range for a table of {} rows", id, rows); });
  const Tensor positions = scratch(ids.shape(), DType::Int64);
  map({"indexing", "look_up"}, {out(positions), in(ids), rows, padding, check});
  gather(result, weight, AxisSplit(weight.shape(), 0), positions);
}

void nonzero(const Tensor& x, Tensor& result) {
  const Tensor ranks = scratch({x.numel()}, DType::Int64);
  scan("Sum", ranks, dense(reshaped(x, ranks.shape()), DType::Int64), 0);
  const int64_t count = x.numel() == 0 ? 0 : selected(ranks, 0, x.numel() - 1).item().as<int64_t>();
  result = Tensor::empty({count, x.rank()}, DType::Int64, x.place());
  for (int64_t axis = 0; count > 0 && axis < x.rank(); ++axis) {
    Layout coordinate{x.shape(), Ints(x.rank(), 0)};
    coordinate.strides[axis] = 1;
    map({"indexing", "list_coordinate"},
        {in(x), in(reshaped(ranks, x.shape())), counter(coordinate), selected(result, 1, axis), x.rank()});
  }
}

}  // namespace sampan::cuda
