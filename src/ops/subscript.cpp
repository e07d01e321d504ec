#include "ops/subscript.h"

#include <algorithm>
#include <limits>

#include "ops/dispatch.h"
#include "ops/operators.h"

namespace sampan {
namespace {

int64_t axes_taken(const Subscript& subscript) {
  if (const auto* tensor = std::get_if<Tensor>(&subscript)) return tensor->dtype() == DType::Bool ? tensor->rank() : 1;
  return std::holds_alternative<int64_t>(subscript) || std::holds_alternative<Slice>(subscript) ? 1 : 0;
}

/// A view with the basic subscripts applied, and the tensors that index its axes from `axis` on.
class Selection {
 public:
  Selection(const Tensor& x, std::span<const Subscript> subscripts) : view(x), spare_(x.rank()) {
    for (const Subscript& subscript : subscripts) spare_ -= axes_taken(subscript);
    if (spare_ < 0) fail(ErrorKind::OutOfRange, "{} indices are too many for shape {}", x.rank() - spare_, x.shape());
    require(std::ranges::count_if(subscripts, [](const auto& s) { return std::holds_alternative<Ellipsis>(s); }) <= 1,
            "an index may hold only one ellipsis");
    for (const Subscript& subscript : subscripts) std::visit([this](const auto& item) { apply(item); }, subscript);
    if (!indices.empty()) gather_indexed_axes();
  }

  Tensor view;
  Tensors indices;
  int64_t axis = 0;

 private:
  void apply(int64_t index) { view = select(view, next_, index); }
  void apply(Ellipsis /*unused*/) { next_ += spare_; }
  void apply(NewAxis /*unused*/) { view = unsqueeze(view, {next_++}); }

  void apply(const Slice& range) {
    constexpr int64_t kFar = std::numeric_limits<int64_t>::max();
    const int64_t end = range.step > 0 ? kFar : -kFar;
    if (range.start || range.stop || range.step != 1) {
      view = slice(view, next_, range.start.value_or(-end), range.stop.value_or(end), range.step);
    }
    ++next_;
  }

  void apply(const Tensor& index) {
    if (index.dtype() == DType::Bool) return apply_mask(index);
    require(kInt.has(index.dtype()), "an index must be an integer or bool tensor, not {}", index.dtype());
    if (index.rank() == 0) return apply(index.item().as<int64_t>());
    add_index(index);
  }

  void apply_mask(Tensor mask) {
    if (mask.rank() == 0) {
      view = unsqueeze(view, {next_});
      mask = reshape(mask, {1});
    }
    if (!std::equal(mask.shape().begin(), mask.shape().end(), view.shape().begin() + next_,
                    [](int64_t a, int64_t b) { return compatible(a, b); })) {
      fail(ErrorKind::OutOfRange, "a mask of shape {} does not match shape {} from axis {} on", mask.shape(),
           view.shape(), next_);
    }
    for (const Tensor& index : unbind(nonzero(mask), 1)) add_index(index);
  }

  void add_index(const Tensor& index) {
    indices.push_back(index);
    indexed_axes_.push_back(next_++);
  }

  /// Indexed axes that are neighbours stay where they are. Others move to the front, as in NumPy.
  void gather_indexed_axes() {
    if (indexed_axes_.back() - indexed_axes_[0] < std::ssize(indices)) {
      axis = indexed_axes_[0];
      return;
    }
    Ints order = indexed_axes_;
    for (int64_t other = 0; other < view.rank(); ++other) {
      if (!indexed_axes_.contains(other)) order.push_back(other);
    }
    view = transpose(view, order);
  }

  int64_t spare_;
  int64_t next_ = 0;
  Ints indexed_axes_;
};

/// A value may have more axes than its target, if the extra ones have length 1.
Tensor without_leading_ones(Tensor value, int64_t rank) {
  while (value.rank() > rank && value.dim(0) == 1) value = select(value, 0, 0);
  return value;
}

}  // namespace

Tensor get_item(const Tensor& x, std::span<const Subscript> subscripts) {
  const Selection selection(x, subscripts);
  if (!selection.indices.empty()) return index_get(selection.view, selection.indices, selection.axis);
  return selection.view.is(x) ? unsqueeze(x, {}) : selection.view;
}

void set_item(const Tensor& x, std::span<const Subscript> subscripts, const Tensor& value) {
  check_writable(x);
  const Selection selection(x, subscripts);
  const Tensor& target = selection.view;
  if (selection.indices.empty()) return write(target, without_leading_ones(value, target.rank()));
  const int64_t rank = target.rank() - std::ssize(selection.indices) +
                       std::ranges::max_element(selection.indices, {}, &Tensor::rank)->rank();
  index_put_(target, to_dtype(without_leading_ones(value, rank), x.dtype()), selection.indices, selection.axis,
             "assign");
}

}  // namespace sampan
