#include "graph/call_node.h"

#include <algorithm>

#include "autograd/engine.h"
#include "autograd/history.h"
#include "core/random.h"
#include "graph/interpreter.h"
#include "ops/api.h"
#include "ops/recorder.h"

namespace sampan::graph {
namespace {

/// Leaves out the calls to outside code, which have been made once already.
class Replayer final : public Interpreter {
 public:
  using Interpreter::Interpreter;

 private:
  Tensors call_host(const Node& /*node*/, TensorSpan /*inputs*/) override { return {}; }
};

}  // namespace

Specialization::CallNode::CallNode(std::shared_ptr<Specialization> owner, TensorSpan inputs)
    : Node(autograd::edges_of(inputs)), owner_(std::move(owner)) {
  arguments_.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    arguments_.emplace_back(owner_->forward_->writes(i) ? assign(inputs[i].detach()) : inputs[i]);
  }
  if (owner_->forward_->is_random()) rewind_random_ = random::checkpoint();
}

void Specialization::CallNode::save(TensorSpan memory) {
  saved_.reserve(memory.size());
  for (const Tensor& x : memory) saved_.emplace_back(x);
}

Tensor Specialization::CallNode::inner_gradient(size_t output, const Tensors& grads) {
  Tensors others = grads;
  others[output] = {};
  if (std::ranges::none_of(others, &Tensor::operator bool)) return {};
  return run(others, SmallVector<bool, 8>(inputs().size(), false), output, false)[0];
}

Tensors Specialization::CallNode::run(Tensors& grads, std::span<const bool> wanted, std::optional<size_t> output,
                                      bool frees) {
  Pattern pattern;
  for (const Tensor& grad : grads) pattern.push_back(static_cast<bool>(grad));
  pattern.insert(pattern.end(), wanted.begin(), wanted.end());
  for (size_t i = 0; i < grads.size(); ++i) pattern.push_back(output == i);
  const Backward* backward = grad_enabled() ? nullptr : owner_->backward_for(pattern);
  if (backward == nullptr) return replay(grads, wanted, output);

  Tensors arguments;
  for (Tensor& grad : grads) {
    if (grad) arguments.push_back(contiguous(std::exchange(grad, {})));
  }
  for (const size_t place : backward->saved) {
    const bool is_read = backward->executable.reads(arguments.size());
    arguments.push_back(is_read ? saved_[place].unpack(*this, {}) : Tensor());
    // As in eager mode, what this pass does not need stays for another.
    if (is_read && frees) saved_[place].release();
  }
  if (frees) std::ranges::for_each(arguments_, &autograd::SavedTensor::release);
  Tensors found = backward->executable.run(std::move(arguments));
  if (output) return found;
  Tensors results(wanted.size());
  for (size_t i = 0, next = 0; i < wanted.size(); ++i) {
    if (wanted[i]) results[i] = std::move(found[next++]);
  }
  return results;
}

/// Computes the call again under the tape, which gives gradients that have gradients.
Tensors Specialization::CallNode::replay(const Tensors& grads, std::span<const bool> wanted,
                                         std::optional<size_t> output) {
  owner_->wants_tape_ = true;
  const bool create_graph = grad_enabled();
  const GradMode recorded(true);
  Tensors copies;
  for (size_t i = 0; i < arguments_.size(); ++i) copies.push_back(assign(arguments_[i].unpack(*this, inputs()[i])));

  const auto resume_random = random::checkpoint();
  if (rewind_random_) rewind_random_();
  const Tensors results = Replayer(*owner_->graph_).run(copies);
  resume_random();

  Tensors roots;
  size_t next = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    const Source& source = owner_->sources_[i];
    if (source.kind != Source::Kind::Output || source.index != next) continue;
    if (owner_->outputs_[next++].requires_grad()) roots.push_back(results[i]);
  }
  Tensors targets = output ? Tensors{roots[*output]} : copies;
  for (size_t i = 0; !output && i < wanted.size(); ++i) {
    if (!wanted[i]) targets[i] = {};
  }
  for (size_t i = 0; i < roots.size(); ++i) {
    if (!grads[i]) roots[i] = {};
  }
  return autograd::grad(roots, grads, targets, {true, create_graph});
}

}  // namespace sampan::graph
