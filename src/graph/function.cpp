#include "graph/function.h"

#include <algorithm>
#include <atomic>

#include "autograd/history.h"
#include "graph/builtins.h"
#include "graph/interpreter.h"
#include "graph/specialization.h"
#include "ops/autocast.h"
#include "ops/interception.h"
#include "ops/placement.h"

namespace sampan::graph {
namespace {

constexpr size_t kMaxSpecializations = 32;

/// Plans that come and go pin the heap's pages among the program's own arrays, so now and then free ones are returned.
void count_eviction() {
  static std::atomic<size_t> evictions = 0;
  if (evictions++ % kMaxSpecializations == 0) allocator::trim_heap();
}

/// Notes whether a run has done anything that could not be done again.
class Watched final : public Interpreter {
 public:
  using Interpreter::Interpreter;
  bool called_host = false;

 private:
  Tensors call_host(const Node& node, TensorSpan inputs) override {
    called_host = true;
    return Interpreter::call_host(node, inputs);
  }
};

uint64_t writes_to(TensorSpan tensors) {
  uint64_t total = 0;
  for (const Tensor& x : tensors) total += x ? x.storage()->epoch() : 0;
  return total;
}

}  // namespace

Function::Function(Graph graph) : graph_(std::make_shared<const Graph>(std::move(graph))) {
  verify(*graph_);
  for_each_node(graph_->body, [&](const Node& node) { differentiates_ |= node.op == &builtin::grad; });
}

Tensors Function::operator()(TensorSpan inputs) {
  require(inputs.size() == graph_->body.params.size(), "the graph takes {} tensors, but got {}",
          graph_->body.params.size(), inputs.size());
  const Intercepting untraced;
  // The graph holds the casts that were made as it was traced.
  const Autocasting none;
  const OnPlace beside(chosen_place(inputs));
  const auto specialization = specialization_for(inputs);
  return specialization && specialization->suits(inputs) ? specialization->run(inputs) : interpret(inputs);
}

std::shared_ptr<Specialization> Function::specialization_for(TensorSpan inputs) {
  key_.assign(1, default_place().number());
  for (const Tensor& x : inputs) {
    // Only the later stage of a loaded model gets these.
    if (!graph_->is_typed && (!x || items_of(x))) return nullptr;
    require(static_cast<bool>(x), "an input of the graph is missing");
    x.require_elements();
    const bool has_history = differentiates_ && x.requires_grad() && !autograd::is_leaf(x);
    key_.push_back(x.rank() << 16 | static_cast<int>(x.dtype()) << 8 | int{has_history} << 1 | int{x.requires_grad()});
    key_.back() |= int64_t{x.place().number() + 1} << 32 | int{x.place().is_loose} << 2;
    key_.insert(key_.end(), x.shape().begin(), x.shape().end());
    key_.insert(key_.end(), x.strides().begin(), x.strides().end());
  }
  if (const auto found = std::ranges::find(cache_, key_, &Entry::key); found != cache_.end()) {
    cache_.splice(cache_.begin(), cache_, found);
  } else {
    Entry entry{key_, specialize(inputs)};
    if (cache_.size() == kMaxSpecializations) {
      cache_.pop_back();
      count_eviction();
    }
    cache_.push_front(std::move(entry));
  }
  return cache_.front().specialization;
}

std::shared_ptr<Specialization> Function::specialize(TensorSpan inputs) const {
  bool has_history = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& x = inputs[i];
    const Spec& spec = graph_->types[graph_->body.params[i]].spec;
    if (graph_->is_typed && (x.dtype() != spec.dtype || !compatible(x.shape(), spec.shape))) {
      throw Stale(fmt::format("an input is {}, and the graph expects {}", to_string(x.spec()), to_string(spec)));
    }
    if (graph_->requires_grad[i].value_or(x.requires_grad()) != x.requires_grad()) {
      throw Stale("the stop_gradient of an input has changed");
    }
    has_history |= x.requires_grad() && !autograd::is_leaf(x);
  }
  // A gradient that the graph takes may have to pass through what came before it.
  if (differentiates_ && has_history) return nullptr;
  try {
    return std::make_shared<Specialization>(graph_, inputs);
  } catch (const Error&) {
    // If it is a fault of the program's, the interpreter meets it too, after the same effects as eager mode.
    return nullptr;
  }
}

Tensors Function::interpret(TensorSpan inputs) const {
  const uint64_t writes = writes_to(inputs);
  Watched interpreter(*graph_);
  try {
    return interpreter.run(inputs);
  } catch (const Stale& stale) {
    if (!interpreter.called_host && writes_to(inputs) == writes) throw;
    fail(ErrorKind::InvalidArgument, "{}", stale.what());
  }
}

std::vector<std::string> Function::plans() const {
  std::vector<std::string> texts;
  for (const Entry& entry : cache_) {
    if (entry.specialization) texts.push_back(entry.specialization->to_string());
  }
  return texts;
}

}  // namespace sampan::graph
