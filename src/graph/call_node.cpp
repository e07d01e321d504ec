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
    : CompoundNode(autograd::edges_of(inputs)), owner_(std::move(owner)) {
  arguments_.reserve(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    arguments_.emplace_back(owner_->forward_->writes(i) ? assign(inputs[i].detach()) : inputs[i]);
  }
  for (size_t i = 0; i < inputs.size(); ++i) writes_ += owner_->forward_->writes(i) ? 0 : inputs[i].storage()->epoch();
  if (owner_->forward_->is_random()) rewind_random_ = random::checkpoint();
}

void Specialization::CallNode::save(TensorSpan memory) {
  saved_.reserve(memory.size());
  for (const Tensor& x : memory) saved_.emplace_back(x);
}

Tensors Specialization::CallNode::run(Tensors& grads, const Request& request) {
  const auto& [wanted, closed, output, frees] = request;
  Pattern pattern{.wanted = {wanted.begin(), wanted.end()}, .closed = {closed.begin(), closed.end()}, .output = output};
  for (const Tensor& grad : grads) pattern.given.push_back(static_cast<bool>(grad));
  const Backward* backward = grad_enabled() ? nullptr : owner_->backward_for(pattern);
  if (backward == nullptr) return replay(grads, request);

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
Tensors Specialization::CallNode::replay(const Tensors& grads, const Request& request) {
  owner_->wants_tape_ = true;
  const bool create_graph = grad_enabled();
  const GradMode recorded(true);
  Tensors copies;
  uint64_t writes = 0;
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const Tensor argument = arguments_[i].unpack(*this, inputs()[i]);
    writes += owner_->forward_->writes(i) ? 0 : argument.storage()->epoch();
    copies.push_back(assign(argument));
  }
  if (writes != writes_) {
    fail(ErrorKind::PermissionDenied,
         "a second derivative of a converted function needs its inputs and parameters, which have been written since "
         "the call; take the gradient first");
  }

  const auto resume_random = random::checkpoint();
  if (rewind_random_) rewind_random_();
  const Tensors results = Replayer(*owner_->graph_).run(copies);
  resume_random();

  Tensors roots;
  Tensors constants;
  for (size_t i = 0; i < grads.size(); ++i) {
    const Tensor& root = results[owner_->outputs_[owner_->roots_[i]].result];
    if (request.output == i) copies = {root};
    if (i < request.closed.size() && request.closed[i]) constants.push_back(root);
    roots.push_back(grads[i] ? root : Tensor());
  }
  for (size_t i = 0; !request.output && i < copies.size(); ++i) {
    if (!request.wanted[i]) copies[i] = {};
  }
  return autograd::grad(roots, grads, copies, {true, create_graph, constants});
}

}  // namespace sampan::graph
