#include "autograd/engine.h"

#include <algorithm>
#include <deque>
#include <memory_resource>
#include <queue>
#include <unordered_map>
#include <vector>

#include "autograd/history.h"
#include "autograd/views.h"
#include "ops/autocast.h"
#include "ops/gradients.h"
#include "ops/recorder.h"

namespace sampan::autograd {
namespace {

void (*interrupt_check)() = [] {};

/// Adds `grad` to `total`, reusing the memory of either if nothing else can see it.
void accumulate(Tensor& total, Tensor grad) {
  if (!total) {
    total = std::move(grad);
  } else if (grad_enabled() || !(total.is_exclusive() || grad.is_exclusive())) {
    total = total + grad;
  } else {
    if (!total.is_exclusive()) std::swap(total, grad);
    add_(total, grad);
  }
}

/// Adds to a tensor's `.grad`, in place, so that a handle to it stays current.
void deposit(Observers& observers, const Tensor& grad) {
  const GradMode unrecorded(false);
  if (observers.grad) return add_(observers.grad, grad);
  observers.grad = grad.is_exclusive() ? grad.detach() : assign(grad);
  observers.cleared = false;
}

void run_hooks(const Observers& observers, const Spec& spec, Tensor& grad) {
  if (observers.hooks.empty()) return;
  // A hook may write to the gradient, which other nodes may share, and may remove itself.
  if (!grad.is_exclusive()) grad = assign(grad);
  for (const auto& [id, hook] : std::map(observers.hooks)) {
    const Tensor replacement = hook(grad);
    if (!replacement) continue;
    require(replacement.shape() == spec.shape, "a hook turned a gradient of shape {} into one of shape {}", spec.shape,
            replacement.shape());
    grad = to_place(to_dtype(replacement, spec.dtype), spec.place);
  }
}

/// One backward pass. It keeps its state apart from the nodes, so passes can nest and share a graph.
class Pass {
 public:
  Pass(TensorSpan roots, const PassOptions& options) : options_(options), roots_(edges_of(roots)) {
    for (const Edge& edge : edges_of(options.constants)) constants_.push_back(edge);
    for (const Edge& root : roots_) {
      if (root.node) task_of(root.node.get());
    }
    // The list grows as it is walked.
    for (size_t next = 0; next < tasks_.size(); ++next) {  // NOLINT(modernize-loop-convert)
      Task& task = tasks_[next];
      for (const Edge& edge : task.node->inputs()) {
        task.inputs.push_back(edge.node && !is_constant(edge) ? &task_of(edge.node.get()) : nullptr);
      }
    }
  }

  /// Narrows the pass to the nodes that lead to `inputs`, and collects their gradients instead of leaves'.
  void collect(TensorSpan inputs) {
    collecting_ = true;
    collected_.resize(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Edge edge = edge_of(inputs[i]);
      if (const auto found = index_.find(edge.node.get()); found != index_.end()) {
        found->second->captures.push_back({edge.output, i});
      }
    }
    std::vector<Task*> order;
    for (Task& task : tasks_) order.push_back(&task);
    std::ranges::sort(order, {}, [](const Task* task) { return task->node->sequence(); });
    for (Task* task : order) {
      task->useful = !task->captures.empty();
      for (Task*& input : task->inputs) {
        if (input != nullptr && !input->useful) input = nullptr;
        task->useful |= input != nullptr;
      }
    }
  }

  Tensors run(TensorSpan seeds) {
    require(seeds.size() == roots_.size(), "{} tensors need as many gradients, not {}", roots_.size(), seeds.size());
    const GradMode mode(options_.create_graph);
    const Autocasting none;
    for (size_t i = 0; i < roots_.size(); ++i) {
      if (roots_[i].node) seed(roots_[i], seeds[i]);
    }
    for (const Task& task : tasks_) {
      for (Task* input : task.inputs) {
        if (input != nullptr) ++input->waiting_for;
      }
    }
    for (Task& task : tasks_) {
      if (task.waiting_for == 0) ready_.push(&task);
    }
    while (!ready_.empty()) {
      Task& task = *ready_.top();
      ready_.pop();
      interrupt_check();
      step(task);
      for (Task* input : task.inputs) {
        if (input != nullptr && --input->waiting_for == 0) ready_.push(input);
      }
    }
    return std::move(collected_);
  }

 private:
  using Flags = SmallVector<bool, 8>;
  struct Capture {
    size_t output;
    size_t position;
  };
  struct Task {
    Node* node;
    /// For each input of the node, the task that takes its gradient, if any does.
    SmallVector<Task*, 3> inputs;
    /// The gradients of the node's outputs, summed so far. Empty until one arrives.
    Tensors grads;
    std::vector<Capture> captures;
    size_t waiting_for = 0;
    bool useful = true;
  };
  /// The newest node runs first, which frees memory in the order it was taken. A leaf runs as soon as it can.
  struct RunsLater {
    bool operator()(const Task* a, const Task* b) const {
      return std::pair(a->node->is_leaf(), a->node->sequence()) < std::pair(b->node->is_leaf(), b->node->sequence());
    }
  };

  Task& task_of(Node* node) {
    Task*& task = index_[node];
    if (task == nullptr) task = &tasks_.emplace_back(Task{node});
    return *task;
  }

  bool is_constant(const Edge& edge) const {
    return std::ranges::any_of(constants_,
                               [&](const Edge& c) { return c.node == edge.node && c.output == edge.output; });
  }

  void seed(const Edge& root, const Tensor& given) {
    const Spec& spec = root.node->outputs()[root.output].spec;
    if (given) {
      require(given.shape() == spec.shape, "a tensor of shape {} cannot start from a gradient of shape {}", spec.shape,
              given.shape());
    }
    const OnPlace beside(spec.place);
    send(task_of(root.node.get()), root.output, given ? given : full(spec.shape, 1, spec.dtype));
  }

  static void send(Task& task, size_t output, Tensor grad) {
    task.grads.resize(task.node->outputs().size());
    const Spec& spec = task.node->outputs()[output].spec;
    grad = reduce_to(grad, spec);
    if (grad.place() != spec.place) grad = to_place(grad, spec.place);
    // A view's link to its base would keep the memory from being reused.
    if (!grad_enabled() && grad.is_only_handle()) forget_history(grad);
    accumulate(task.grads[output], std::move(grad));
  }

  /// Shows the gradient of one output to its hooks, and to whoever keeps it.
  void observe(const Task& task, size_t output, Tensors& grads, Flags& closed) {
    Node& node = *task.node;
    const auto observers = collecting_ && node.is_leaf() ? nullptr : node.outputs()[output].observers;
    const auto is_here = [&](const Capture& capture) { return capture.output == output; };
    if (!observers && std::ranges::none_of(task.captures, is_here)) return;
    if (CompoundNode* compound = node.as_compound(); compound != nullptr && !closed[output]) {
      Tensors later = grads;
      std::fill_n(later.begin(), output + 1, Tensor());
      const Flags none(task.inputs.size(), false);
      const bool any = std::ranges::any_of(later, &Tensor::operator bool);
      if (Tensor inner = any ? compound->run(later, {none, closed, output})[0] : Tensor())
        accumulate(grads[output], inner);
      closed[output] = true;
    }
    Tensor& grad = grads[output];
    if (observers && grad) {
      run_hooks(*observers, node.outputs()[output].spec, grad);
      if (observers->retains && !node.is_leaf()) observers->grad = {};
      if (observers->retains) deposit(*observers, grad);
    }
    for (const Capture& capture : task.captures) {
      if (is_here(capture)) collected_[capture.position] = grad;
    }
  }

  /// A loop that reads a tensor a step at a time would otherwise make a whole gradient, nearly all zeros, for each.
  static bool adds_in_place(const Task& task, const Tensor& grad) {
    if (grad_enabled() || task.inputs.size() != 1 || task.inputs[0]->grads.empty()) return false;
    const Tensor& total = task.inputs[0]->grads[task.node->inputs()[0].output];
    return grad && total && total.is_exclusive() && task.node->add_to_part(total, grad);
  }

  void step(Task& task) {
    if (task.grads.empty() || !task.useful) return;
    Tensors grads = std::move(task.grads);
    Node& node = *task.node;
    const OnPlace beside(node.outputs()[0].spec.place);
    CompoundNode* const compound = node.as_compound();
    Flags closed;
    for (size_t i = 0; compound != nullptr && i < grads.size(); ++i)
      closed.push_back(is_constant({node.shared_from_this(), i}));
    for (size_t i = grads.size(); i-- > 0;) observe(task, i, grads, closed);

    Flags wanted;
    for (const Task* input : task.inputs) wanted.push_back(input != nullptr);
    if (!wanted.contains(true) || adds_in_place(task, grads[0])) return;
    Tensors results = compound != nullptr ? compound->run(grads, {wanted, closed, {}, !options_.retain_graph})
                                          : node.backward(grads, wanted);
    grads.clear();
    if (!options_.retain_graph) node.release();
    for (size_t i = 0; i < results.size(); ++i) {
      if (wanted[i] && results[i]) send(*task.inputs[i], node.inputs()[i].output, std::move(results[i]));
    }
  }

  const PassOptions& options_;
  /// They keep the whole graph alive.
  const Node::Edges roots_;
  std::vector<Edge> constants_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::deque<Task> tasks_{&arena_};
  std::pmr::unordered_map<const Node*, Task*> index_{&arena_};
  std::priority_queue<Task*, std::vector<Task*>, RunsLater> ready_;
  bool collecting_ = false;
  Tensors collected_;
};

}  // namespace

void backward(TensorSpan roots, TensorSpan seeds, const PassOptions& options) { Pass(roots, options).run(seeds); }

Tensors grad(TensorSpan roots, TensorSpan seeds, TensorSpan inputs, const PassOptions& options) {
  Pass pass(roots, options);
  pass.collect(inputs);
  Tensors grads = pass.run(seeds);
  const GradMode mode(options.create_graph);
  for (size_t i = 0; i < grads.size(); ++i) {
    if (!grads[i]) continue;
    // A gradient may be a broadcast view, or the same memory as another one; the caller gets tensors of their own.
    if (!grads[i].is_exclusive()) grads[i] = assign(grads[i]);
    // The second derivative of a linear function is zero, and no error.
    if (options.create_graph && is_leaf(inputs[i])) grads[i] = tied_to(inputs[i], grads[i]);
  }
  return grads;
}

void set_interrupt_check(void (*check)()) { interrupt_check = check; }
void check_interrupt() { interrupt_check(); }

}  // namespace sampan::autograd
