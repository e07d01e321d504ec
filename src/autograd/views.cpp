#include "autograd/views.h"

#include "autograd/history.h"
#include "ops/gradients.h"
#include "ops/recorder.h"

namespace sampan::autograd {
namespace {

/// Where a base and one view of it lie in a vector that spans both.
struct Window {
  Window(const Tensor& whole, const Tensor& part) : base(whole.layout()), view(part.layout()) {
    if (whole.numel() == 0) return;
    const auto [low, high] = base.bounds();
    size = high - low + 1;
    base.offset -= low;
    view.offset -= low;
  }

  Layout base;
  Layout view;
  int64_t size = 0;
};

Tensor look(const Tensor& vector, const Layout& layout) {
  return as_strided(vector, layout.shape, layout.strides, layout.offset);
}

class ViewNode final : public Node {
 public:
  ViewNode(const Tensor& base, const Tensor& view) : Node({edge_of(base)}), window_(base, view) {}
  std::string_view name() const override { return "view"; }

  Tensors backward(Tensors& grads, std::span<const bool> /*wanted*/) override {
    return {look(spread(grads[0], window_.size, window_.view), window_.base)};
  }

 private:
  Window window_;
};

/// A base after a value was written to a view of it.
class PartialWriteNode final : public Node {
 public:
  PartialWriteNode(const Tensor& base, const Tensor& view, const Tensor& value)
      : Node({edge_of(base), edge_of(value)}), window_(base, view), row_major_(base.is_contiguous()) {}
  std::string_view name() const override { return "write"; }

  Tensors backward(Tensors& grads, std::span<const bool> /*wanted*/) override {
    // Reusing the gradient's memory keeps a loop of writes to one buffer linear.
    const bool reuse = row_major_ && !grad_enabled() && grads[0].is_exclusive();
    const Tensor vector = reuse ? grads[0] : spread(grads[0], window_.size, window_.base);
    const Tensor written = look(vector, window_.view);
    const Tensor value_grad = assign(written);
    write(written, zeros({}, vector.dtype()));
    return {look(vector, window_.base), value_grad};
  }

 private:
  Window window_;
  bool row_major_;
};

/// Stands for `value`, and has a derivative of zero by `target`, as a tensor does after all of it was written.
class WriteNode final : public Node {
 public:
  WriteNode(const Tensor& target, const Tensor& value) : Node({edge_of(target), edge_of(value)}) {}
  std::string_view name() const override { return "write"; }

  Tensors backward(Tensors& grads, std::span<const bool> wanted) override {
    // The old value has no effect, and a leaf that was used only there should still see a gradient of zero.
    const Tensor& grad = grads[0];
    return {wanted[0] ? broadcast_to(zeros({}, grad.dtype()), grad.shape()) : Tensor(), grad};
  }
};

/// Makes `x` the output of `node`. If it retained its gradient, it goes on doing so.
void move_to(const Tensor& x, const std::shared_ptr<Node>& node) {
  const Edge old = x.history().edge;
  node->produce(x);
  if (!old.node || old.node->is_leaf()) return;
  const std::shared_ptr<Observers>& observers = old.node->outputs()[old.output].observers;
  if (observers && std::exchange(observers->retains, false)) {
    node->outputs()[0].observers = std::make_shared<Observers>(Observers{.retains = true, .grad = observers->grad});
  }
}

/// The base of `x`, unless either has since been given other memory.
Tensor base_of(const Tensor& x) {
  Tensor& base = x.history().base;
  if (base && (base.storage() != x.storage() || base.dtype() != x.dtype())) base = {};
  return base;
}

}  // namespace

void link_view(const Tensor& view, const Tensor& source) {
  // Paddle lets a view write to a leaf, which stays one. Such a view is a base itself, and its history tells of writes.
  if (view.storage() != source.storage() || (source.requires_grad() && is_leaf(source))) return;
  const Tensor root = base_of(source);
  History& history = view.history();
  history.base = root ? root : source;
  history.writes = history.base.history().writes;
}

void refresh_view(const Tensor& x) {
  History& history = x.history();
  if (!history.base || history.base.history().writes == history.writes || !base_of(x)) return;
  history.writes = history.base.history().writes;
  history.requires_grad = history.base.requires_grad();
  if (history.requires_grad) move_to(x, std::make_shared<ViewNode>(history.base, x));
}

void record_write(const Tensor& target, const Tensor& value) {
  Tensor base = base_of(target);
  if (base && base.requires_grad() && is_leaf(base)) {
    // The base came to require a gradient after the view was made.
    base = target.history().base = {};
  }
  if (base) {
    move_to(base, std::make_shared<PartialWriteNode>(base, target, value));
    ++base.history().writes;
  } else {
    move_to(target, std::make_shared<WriteNode>(target, value));
    ++target.history().writes;
  }
}

Tensor tied_to(const Tensor& x, const Tensor& value) {
  Tensor result = value.detach();
  std::make_shared<WriteNode>(x, value)->produce(result);
  return result;
}

}  // namespace sampan::autograd
