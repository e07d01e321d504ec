#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <tuple>

#include "core/dtype.h"
#include "core/scalar.h"
#include "core/shape.h"
#include "core/storage.h"

namespace sampan {

/// What a shape rule knows of a tensor. The dispatcher fills in the place.
struct Spec {
  Shape shape;
  DType dtype = DType::Float32;
  Place place;

  /// Programs unpack it as `[shape, dtype]`.
  template <size_t I>
  auto& get() {
    return std::get<I>(std::tie(shape, dtype));
  }
  template <size_t I>
  auto& get() const {
    return std::get<I>(std::tie(shape, dtype));
  }
};

/// Which elements of a storage a tensor views. Strides and offset count elements; strides may be 0 or negative.
struct Layout {
  Shape shape;
  Ints strides;
  int64_t offset = 0;

  /// The lowest and the highest position that it reaches. It must have elements.
  std::pair<int64_t, int64_t> bounds() const;
  /// False if every element is sure to have a position of its own.
  bool may_repeat() const;
};

struct History;

/// A shared handle to a strided view of a storage. A default-constructed one is absent, and tests false.
class Tensor {
 public:
  Tensor() = default;
  Tensor(std::shared_ptr<Storage> storage, Layout layout, DType dtype);

  /// A row-major tensor whose elements are not set.
  static Tensor empty(const Shape& shape, DType dtype, Place place = {});
  /// A tensor that has a shape and a dtype but no memory.
  static Tensor placeholder(const Shape& shape, DType dtype);
  /// A row-major tensor whose elements, and perhaps some lengths, are known only when a graph runs.
  static Tensor symbolic(const Spec& spec);

  explicit operator bool() const { return impl_ != nullptr; }
  bool is(const Tensor& other) const { return impl_ == other.impl_; }
  /// The same for all handles to this tensor.
  const void* identity() const { return impl_.get(); }

  const Layout& layout() const;
  const Shape& shape() const { return layout().shape; }
  const Ints& strides() const { return layout().strides; }
  int64_t rank() const { return std::ssize(shape()); }
  /// The length of an axis, which may count from the end. It is not checked.
  int64_t dim(int64_t axis) const { return shape()[axis < 0 ? axis + rank() : axis]; }
  int64_t numel() const;
  DType dtype() const;
  Place place() const { return storage() ? storage()->place() : Place(); }
  Spec spec() const { return {shape(), dtype(), place()}; }
  int64_t item_size() const { return size_of(dtype()); }
  bool is_contiguous() const;

  const std::shared_ptr<Storage>& storage() const;
  /// Where the elements lie in a storage that has an arrangement, if strides can say so.
  std::optional<Layout> true_layout() const;
  /// Outside a kernel, it is right only on the CPU, and if the storage has no arrangement.
  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(storage()->data() + layout().offset * item_size());
  }
  /// Throws if the tensor is symbolic.
  void require_elements() const;
  /// The only element.
  Scalar item() const;

  /// The same memory under another layout, or the same one, with no history.
  Tensor view(Layout layout) const { return {storage(), std::move(layout), dtype()}; }
  Tensor detach() const { return view(layout()); }
  /// Makes this tensor, under every handle to it, view what `other` views. Its history stays.
  void rebind(const Tensor& other) const;
  /// As `rebind`, keeping the shape, the strides and the dtype.
  void relocate(std::shared_ptr<Storage> storage, int64_t offset) const;

  /// Whether some memory may belong to both.
  bool overlaps(const Tensor& other) const;
  bool is_only_handle() const { return impl_.use_count() == 1; }
  /// Whether this handle is the only way to reach its memory, and covers all of it.
  bool is_exclusive() const;

  History& history() const;
  bool requires_grad() const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

using Tensors = SmallVector<Tensor, 4>;
using TensorSpan = std::span<const Tensor>;

namespace autograd {
class Node;
}

/// Where a gradient goes: one output of a node on the tape.
struct Edge {
  std::shared_ptr<autograd::Node> node;
  size_t output = 0;
};

/// A tensor's link to the tape. Only autograd interprets it.
struct History {
  bool requires_grad = false;
  Edge edge;
  /// The tensor that this one is a view of; never itself a view.
  Tensor base;
  /// On a base, how many in-place writes were recorded. On a view, how many of them `edge` takes into account.
  uint64_t writes = 0;
};

struct Tensor::Impl {
  Impl(std::shared_ptr<Storage> storage, Layout layout, DType dtype);

  std::shared_ptr<Storage> storage;
  Layout layout;
  int64_t numel;
  DType dtype;
  bool contiguous = true;
  History history;
};

inline const Layout& Tensor::layout() const { return impl_->layout; }
inline int64_t Tensor::numel() const { return impl_->numel; }
inline DType Tensor::dtype() const { return impl_->dtype; }
inline bool Tensor::is_contiguous() const { return impl_->contiguous; }
inline const std::shared_ptr<Storage>& Tensor::storage() const { return impl_->storage; }
inline History& Tensor::history() const { return impl_->history; }

inline void Tensor::relocate(std::shared_ptr<Storage> storage, int64_t offset) const {
  impl_->storage = std::move(storage);
  impl_->layout.offset = offset;
}

inline bool Tensor::requires_grad() const {
  const History& own = history();
  const bool stale = own.base && own.base.history().writes != own.writes;
  return stale ? own.base.history().requires_grad : own.requires_grad;
}

}  // namespace sampan

template <>
struct std::tuple_size<sampan::Spec> : std::integral_constant<size_t, 2> {};
template <size_t I>
struct std::tuple_element<I, sampan::Spec> : std::tuple_element<I, std::tuple<sampan::Shape, sampan::DType>> {};
