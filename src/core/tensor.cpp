#include "core/tensor.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace sampan {
namespace {

std::pair<intptr_t, intptr_t> address_range(const Tensor& x) {
  const auto [low, high] = x.layout().bounds();
  const auto start = reinterpret_cast<intptr_t>(x.storage()->data());
  return {start + low * x.item_size(), start + (high + 1) * x.item_size()};
}

size_t bytes_of(const Tensor& x) {
  size_t bytes = 0;
  require(!__builtin_mul_overflow(std::max<int64_t>(x.numel(), 0), x.item_size(), &bytes),
          "the size of shape {} in {} does not fit in 64 bits", x.shape(), x.dtype());
  return bytes;
}

}  // namespace

std::pair<int64_t, int64_t> Layout::bounds() const {
  int64_t low = offset;
  int64_t high = offset;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    int64_t& bound = strides[axis] < 0 ? low : high;
    int64_t reach = 0;
    require(!__builtin_mul_overflow(shape[axis] - 1, strides[axis], &reach) &&
                !__builtin_add_overflow(bound, reach, &bound),
            "shape {} with strides {} reaches past 64 bits", shape, strides);
  }
  return {low, high};
}

bool Layout::may_repeat() const {
  SmallVector<std::pair<int64_t, int64_t>, 6> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) return false;
    if (shape[axis] > 1) axes.push_back({std::abs(strides[axis]), shape[axis]});
  }
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (const auto& [stride, length] : axes) {
    if (stride <= reach) return true;
    reach += stride * (length - 1);
  }
  return false;
}

Tensor::Impl::Impl(std::shared_ptr<Storage> storage, Layout given, DType dtype)
    : storage(std::move(storage)), layout(std::move(given)), numel(product(layout.shape)), dtype(dtype) {
  require(std::ssize(layout.shape) <= kMaxRank, "a tensor has at most {} dimensions, not {}", kMaxRank,
          layout.shape.size());
  int64_t expected = 1;
  for (size_t axis = layout.shape.size(); numel > 1 && axis-- > 0;) {
    contiguous &= layout.shape[axis] == 1 || layout.strides[axis] == expected;
    expected *= layout.shape[axis];
  }
}

Tensor::Tensor(std::shared_ptr<Storage> storage, Layout layout, DType dtype)
    : impl_(std::make_shared<Impl>(std::move(storage), std::move(layout), dtype)) {}

Tensor Tensor::placeholder(const Shape& shape, DType dtype) {
  return {nullptr, {shape, row_major_strides(shape)}, dtype};
}

Tensor Tensor::empty(const Shape& shape, DType dtype, Place place) {
  Tensor result = placeholder(shape, dtype);
  result.impl_->storage = std::make_shared<Storage>(bytes_of(result), place);
  return result;
}

Tensor Tensor::symbolic(const Spec& spec) {
  Tensor result = placeholder(spec.shape, spec.dtype);
  result.impl_->storage = std::make_shared<Storage>(Storage::Symbolic(), bytes_of(result), spec.place);
  return result;
}

void Tensor::require_elements() const {
  if (!storage()->is_symbolic()) return;
  fail(ErrorKind::PermissionDenied,
       "a {} tensor of shape {} belongs to a graph, and has no elements; use what Executor.run or the converted "
       "function returns",
       dtype(), shape());
}

std::optional<Layout> Tensor::true_layout() const {
  const ChannelsLast& arrangement = *storage()->arrangement();
  return arrangement.item_size == item_size() ? arrangement.locate(layout()) : std::nullopt;
}

Scalar Tensor::item() const {
  require_elements();
  require(numel() == 1, "a tensor of shape {} is not a single number", shape());
  alignas(16) std::array<std::byte, 16> element = {};
  if (!place().is_cpu()) {
    accelerator->read(element.data(), data(), item_size(), place().index);
    return Scalar::load(dtype(), element.data());
  }
  if (!storage()->arrangement()) return Scalar::load(dtype(), data());
  // Byte by byte, since a view of another dtype may cover several elements, or part of one.
  const ChannelsLast& arrangement = *storage()->arrangement();
  const int64_t size = arrangement.item_size;
  for (int64_t i = 0; i < item_size(); ++i) {
    const int64_t at = layout().offset * item_size() + i;
    element[i] = storage()->data()[arrangement.locate({.offset = at / size})->offset * size + at % size];
  }
  return Scalar::load(dtype(), element.data());
}

void Tensor::rebind(const Tensor& other) const {
  impl_->storage = other.storage();
  impl_->layout = other.layout();
  impl_->numel = other.numel();
  impl_->dtype = other.dtype();
  impl_->contiguous = other.is_contiguous();
}

bool Tensor::overlaps(const Tensor& other) const {
  // Two storages can hold the same memory only if it has been outside.
  const bool may_share =
      storage() == other.storage() || (storage()->is_shared_out() && other.storage()->is_shared_out());
  if (!may_share || numel() == 0 || other.numel() == 0) return false;
  const auto [begin, end] = address_range(*this);
  const auto [other_begin, other_end] = address_range(other);
  return begin < other_end && other_begin < end;
}

bool Tensor::is_exclusive() const {
  return is_only_handle() && storage().use_count() == 1 && !storage()->is_shared_out() && is_contiguous() &&
         std::cmp_equal(numel() * item_size(), storage()->bytes());
}

}  // namespace sampan
