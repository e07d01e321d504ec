#include "cuda/copy.h"

#include <bit>

#include "cuda/kernels.h"
#include "cuda/memory.h"
#include "cuda/recording.h"
#include "cuda/walk.h"
#include "ops/pad_runs.h"
#include "ops/table.h"

namespace sampan::cuda {
namespace {

size_t bytes_of(const Tensor& x) { return x.numel() * x.item_size(); }

bool is_plain(const Tensor& x) { return x.is_contiguous() && !x.storage()->arrangement(); }

void copy_on_host(const Tensor& target, const Tensor& source) {
  Tensors none;
  table::copy_.kernels[static_cast<size_t>(Device::Cpu)]({{target, source}}, none);
}

/// Calls `body(piece, its place in whole)` for pieces that lie side by side along `axis`.
void for_each_piece(const Tensor& whole, TensorSpan pieces, int64_t axis,
                    FunctionRef<void(const Tensor&, const Tensor&)> body) {
  int64_t start = 0;
  for (const Tensor& piece : pieces) {
    if (piece.numel() > 0) body(piece, narrowed(whole, axis, start, piece.dim(axis)));
    start += piece.dim(axis);
  }
}

}  // namespace

Tensor permuted(const Tensor& x, const Ints& order) {
  Layout layout{.offset = x.layout().offset};
  for (const int64_t axis : order) layout.shape.push_back(x.dim(axis)), layout.strides.push_back(x.strides()[axis]);
  return x.view(std::move(layout));
}

Tensor swapped(const Tensor& x, int64_t first, int64_t second) {
  Layout layout = x.layout();
  for (Ints* values : {&layout.shape, &layout.strides}) {
    std::swap((*values)[normalize_axis(first, x.rank())], (*values)[normalize_axis(second, x.rank())]);
  }
  return x.view(std::move(layout));
}

Tensor narrowed(const Tensor& x, int64_t axis, int64_t start, int64_t length) {
  Layout layout = x.layout();
  layout.shape[axis] = length;
  layout.offset += start * layout.strides[axis];
  return x.view(std::move(layout));
}

Tensor selected(const Tensor& x, int64_t axis, int64_t position) {
  Layout layout = narrowed(x, axis, position, 1).layout();
  layout.shape.erase(axis);
  layout.strides.erase(axis);
  return x.view(std::move(layout));
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  Ints strides(shape.size() - x.rank(), 0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) strides.push_back(x.dim(axis) == 1 ? 0 : x.strides()[axis]);
  return x.view({shape, strides, x.layout().offset});
}

Tensor by_channel(const Tensor& vector, int64_t rank) {
  if (!vector) return vector;
  Layout layout = vector.layout();
  layout.shape.resize(rank - 1, 1);
  layout.strides.resize(rank - 1, 0);
  return vector.view(std::move(layout));
}

Tensor as_bits(const Tensor& x) {
  // Complex numbers stay, since borrowed ones may be aligned only as their parts are.
  constexpr std::array kBySize = {DType::Int8, DType::Int16, DType::Int32, DType::Int64};
  if (kComplex.has(x.dtype())) return x;
  return {x.storage(), x.layout(), kBySize[std::countr_zero(static_cast<uint64_t>(x.item_size()))]};
}

void copy(const Tensor& target, const Tensor& source) {
  if (target.numel() == 0) return;
  if (target.dtype() != source.dtype()) return map({"copy", "copy"}, {out(target), in(source)});
  if (target.is_contiguous() && source.is_contiguous() && target.numel() == source.numel()) {
    return check(cudaMemcpyAsync(target.data(), source.data(), bytes_of(target), cudaMemcpyDeviceToDevice, stream()),
                 "cudaMemcpyAsync");
  }
  map({"copy", "copy"}, {out(as_bits(target)), in(as_bits(source))});
}

void fill(const Tensor& target, const Scalar& value) {
  std::complex<double> element;
  value.store(target.dtype(), &element);
  const Tensor bits = as_bits(target);
  map({"copy", "copy"}, {out(bits), Argument(type_name(bits.dtype()), &element, sizeof(element))});
}

Tensor dense(const Tensor& x, DType dtype) {
  if (!x || (x.is_contiguous() && x.dtype() == dtype)) return x;
  Tensor result = scratch(x.shape(), dtype);
  copy(result, x);
  return result;
}

Tensor aligned(const Tensor& x) {
  if (!x || reinterpret_cast<uintptr_t>(x.data()) % 16 == 0) return dense(x);
  Tensor result = scratch(x.shape(), x.dtype());
  copy(result, x);
  return result;
}

void carry(const Tensor& target, const Tensor& source) {
  if (target.numel() == 0) return;
  const Place from = source.place();
  const Place to = target.place();
  const Turn turn((from.is_cpu() ? to : from).index);
  if (from == to) return copy(target, source);
  refuse_in_capture();
  // What crosses is row-major and in the source's dtype. Two GPUs go through the host, which needs no peer access.
  const bool is_direct = is_plain(target) && target.numel() == source.numel() && target.dtype() == source.dtype();
  if (from.is_cpu()) {
    const Tensor sent = is_plain(source) ? source : Tensor::empty(source.shape(), source.dtype());
    if (!sent.is(source)) copy_on_host(sent, source);
    const Tensor arrived = is_direct ? target : scratch(source.shape(), source.dtype());
    write(arrived.data(), sent.data(), bytes_of(sent));
    // Another library's memory may be pinned, and only such a copy goes on after the call.
    if (sent.storage()->is_shared_out()) wait();
    if (!is_direct) copy(target, arrived);
  } else {
    const Tensor arrived = is_direct && to.is_cpu() ? target : Tensor::empty(source.shape(), source.dtype());
    read(arrived.data(), dense(source).data(), bytes_of(source));
    if (!arrived.is(target)) to.is_cpu() ? copy_on_host(target, arrived) : carry(target, arrived);
  }
}

void assign(const Tensor& x, Tensor& out) { copy(out, x); }
void cast(const Tensor& x, DType /*dtype*/, Tensor& out) { copy(out, x); }
void transfer(const Tensor& x, int64_t /*device*/, Tensor& out) { carry(out, x); }

void copy_(const Tensor& target, const Tensor& source) {
  if (target.place() != source.place() || !target.overlaps(source)) return carry(target, source);
  const Tensor safe = scratch(source.shape(), source.dtype());
  copy(safe, source);
  copy(target, safe);
}

void concat(TensorSpan xs, int64_t axis, Tensor& out) {
  for_each_piece(out, xs, axis, [](const Tensor& piece, const Tensor& place) { copy(place, piece); });
}

void split(const Tensor& x, const Ints& /*sections*/, int64_t axis, TensorSpan outs) {
  for_each_piece(x, outs, axis, [](const Tensor& piece, const Tensor& place) { copy(piece, place); });
}

void pad(const Tensor& x, const Ints& paddings, const std::string& mode, const Scalar& value, Tensor& out) {
  if (out.numel() == 0) return;
  const bool is_constant = mode == "constant";
  if (is_constant) fill(out, value);
  for_each_pad_box(x.shape(), paddings, mode, [&](const PadRuns& runs) {
    Layout target = out.layout();
    Layout source = x.layout();
    for (size_t axis = 0; axis < runs.size(); ++axis) {
      const auto [to, from, step, count] = runs[axis];
      if (is_constant && step == 0) return;
      target.shape[axis] = source.shape[axis] = count;
      target.offset += to * target.strides[axis];
      source.offset += from * source.strides[axis];
      source.strides[axis] *= step;
    }
    copy(out.view(target), x.view(source));
  });
}

}  // namespace sampan::cuda
