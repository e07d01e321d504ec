#include "autograd/history.h"

#include <atomic>

#include "autograd/views.h"
#include "ops/operators.h"

namespace sampan::autograd {
namespace {

class LeafNode final : public Node {
 public:
  LeafNode() : Node({}) {}
  std::string_view name() const override { return "leaf"; }
  Tensors backward(Tensors& /*grads*/, std::span<const bool> /*wanted*/) override { return {}; }
};

Node::Output& output_of(const Tensor& x) {
  History& history = x.history();
  refresh_view(x);
  if (!history.edge.node) {
    const bool requires_grad = history.requires_grad;
    const auto leaf = std::make_shared<LeafNode>();
    leaf->produce(x);
    leaf->outputs()[0].observers = std::make_shared<Observers>(Observers{.retains = true});
    history.requires_grad = requires_grad;
  }
  return history.edge.node->outputs()[history.edge.output];
}

const std::shared_ptr<Observers>& observers_of(const Tensor& x) {
  std::shared_ptr<Observers>& observers = output_of(x).observers;
  if (!observers) observers = std::make_shared<Observers>();
  return observers;
}

Observers* find_observers(const Tensor& x) { return x.history().edge.node ? output_of(x).observers.get() : nullptr; }

}  // namespace

Edge edge_of(const Tensor& x) {
  if (!x || !x.requires_grad() || !kInexact.has(x.dtype())) return {};
  output_of(x);
  return x.history().edge;
}

Node::Edges edges_of(TensorSpan xs) {
  Node::Edges edges;
  for (const Tensor& x : xs) edges.push_back(edge_of(x));
  return edges;
}

void set_requires_grad(const Tensor& x, bool requires_grad) {
  if (x.requires_grad() == requires_grad) return;
  refresh_view(x);
  x.history().base = {};
  x.history().requires_grad = requires_grad;
}

bool is_leaf(const Tensor& x) {
  refresh_view(x);
  const Edge& edge = x.history().edge;
  return !edge.node || edge.node->is_leaf();
}

void forget_history(const Tensor& x) {
  History& history = x.history();
  history = {.writes = history.writes};
}

void set_data(const Tensor& x, const Tensor& other) {
  const bool alike = x.shape() == other.shape() && x.dtype() == other.dtype() && x.place() == other.place();
  if (!alike && !is_leaf(x)) forget_history(x);
  const Tensor grad = alike ? Tensor() : grad_of(x);
  x.history().base = {};
  x.rebind(other);
  if (alike || !x.history().edge.node) return;
  output_of(x).spec = x.spec();
  set_grad(x, grad && grad.shape() == x.shape() ? to_dtype(grad, x.dtype()) : Tensor());
}

Tensor grad_of(const Tensor& x) {
  Observers* observers = find_observers(x);
  if (observers == nullptr) return {};
  if (std::exchange(observers->cleared, false)) observers->grad = zeros_like(x);
  // A handle of its own: history that the caller gives it would lead back here, and form a cycle.
  return observers->grad ? observers->grad.detach() : Tensor();
}

void set_grad(const Tensor& x, const Tensor& grad) {
  if (grad) {
    require(grad.shape() == x.shape() && grad.dtype() == x.dtype(),
            "a gradient of shape {} and dtype {} does not suit a tensor of shape {} and dtype {}", grad.shape(),
            grad.dtype(), x.shape(), x.dtype());
  }
  Observers& observers = *observers_of(x);
  observers.grad = grad ? to_place(assign(grad.detach()), x.place()) : grad;
  observers.cleared = false;
}

void clear_grad(const Tensor& x, bool set_to_zero) {
  Observers* observers = find_observers(x);
  if (observers == nullptr) return;
  Tensor& grad = observers->grad;
  if (set_to_zero && grad && !grad.is_exclusive()) {
    // Whoever else holds it sees the zeros, as in Paddle.
    return copy_(grad, constant_for(grad, 0));
  }
  observers->cleared = set_to_zero && (grad || observers->cleared);
  grad = {};
}

void retain_grad(const Tensor& x) {
  if (x.requires_grad()) observers_of(x)->retains = true;
}

std::function<bool()> add_hook(const Tensor& x, Hook hook) {
  static std::atomic<uint64_t> next_id = 0;
  const uint64_t id = next_id++;
  const std::shared_ptr<Observers>& observers = observers_of(x);
  observers->hooks.emplace(id, std::move(hook));
  return [id, weak = std::weak_ptr(observers)] {
    const auto alive = weak.lock();
    return alive && alive->hooks.erase(id) > 0;
  };
}

}  // namespace sampan::autograd
