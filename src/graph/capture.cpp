#include "graph/capture.h"

#include "graph/builtins.h"

namespace sampan::graph {

Operand Capture::operand_of(const Tensor& x, bool is_new) {
  if (!x) return {};
  const auto [found, is_first] = ids_.emplace(x.storage().get(), plan_.buffers.size());
  const BufferId id = found->second;
  if (is_first) {
    const bool symbolic = x.storage()->is_symbolic();
    plan_.buffers.push_back({x.storage()->bytes(), symbolic && !is_new, symbolic ? nullptr : x.storage(), x.place()});
    uses_.push_back({x.storage(), x.item_size()});
    if (plan_.buffers[id].is_input) {
      plan_.inputs.push_back(id);
      inputs_.push_back(x.view({{0}, {1}}));
    }
  }
  require(x.item_size() == uses_[id].item_size, "memory is viewed in elements of another size");
  require(!items_of(x), "a list has a length that depends on values");
  return {id, x.layout(), x.dtype()};
}

void Capture::add(Step step, TensorSpan inputs, TensorSpan outputs) {
  for (const Tensor& x : inputs) step.inputs.push_back(operand_of(x));
  for (const Tensor& x : outputs) step.outputs.push_back(operand_of(x, true));
  step.origin = locate();
  for (const Operand& input : step.inputs) {
    // The target of a copy is not read.
    if (input && !(step.op != nullptr && step.op->params[0].mutated && &input == step.inputs.begin())) {
      uses_[input.buffer].was_read = true;
    }
  }
  step.for_each_written([&](BufferId id) {
    Use& use = uses_[id];
    use.was_written = true;
    // If one of several outputs is wanted anew, the step writes them all.
    use.varies |= use.was_read || outputs.size() > 1 || use.storage.lock()->is_symbolic();
    if (use.varies) plan_.buffers[id].constant = nullptr;
  });
  plan_.steps.push_back(std::move(step));
}

Tensors Capture::compute(const Op& op, const Args& args, const Specs& specs) {
  for (const Spec& spec : specs) require(!spec.shape.contains(kUnknown), "a shape depends on values");
  return Rehearsal::compute(op, args, specs);
}

void Capture::rehearsed(const Op& op, const Args& args, TensorSpan outputs) {
  add({.op = &op, .attrs = args.attrs}, args.inputs, outputs);
}

void Capture::add_host(const std::shared_ptr<const Host>& host, TensorSpan inputs) {
  require(host->values_only, "code outside the graph needs the tape, or has results");
  Step step{.host = host};
  for (const Tensor& x : inputs) step.attrs.push_back(x && x.requires_grad());
  add(std::move(step), inputs, {});
}

bool Capture::is_borrowed(const Tensor& x) const {
  if (!x || x.storage()->is_symbolic() || items_of(x)) return false;
  const auto found = ids_.find(x.storage().get());
  return found == ids_.end() || !uses_[found->second].was_written;
}

Plan Capture::finish(TensorSpan results) {
  for (const Tensor& x : results) {
    plan_.results.push_back(operand_of(x));
    if (x) plan_.buffers[plan_.results.back().buffer].constant = nullptr;
  }
  optimize(plan_);
  std::vector<bool> used(plan_.buffers.size());
  for (const Step& step : plan_.steps) step.for_each_buffer([&](BufferId id) { used[id] = true; });
  for (size_t id = 0; id < used.size(); ++id) {
    if (!used[id]) plan_.buffers[id].constant = nullptr;
  }
  return std::move(plan_);
}

}  // namespace sampan::graph
