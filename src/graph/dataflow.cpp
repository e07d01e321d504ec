#include "graph/dataflow.h"

#include <algorithm>
#include <numeric>

namespace sampan::graph {

Dataflow::Dataflow(const Plan& plan) : uses_(plan.buffers.size()) {
  const bool has_host = std::ranges::any_of(plan.steps, [](const Step& step) { return step.host != nullptr; });
  for (size_t id = 0; id < uses_.size(); ++id) {
    const Buffer& buffer = plan.buffers[id];
    if (buffer.is_input || buffer.constant) uses_[id].writes = buffer.is_input && has_host ? 2 : 1;
  }
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    for (const Operand& input : plan.steps[i].inputs) {
      if (input) uses_[input.buffer].readers.push_back(i);
    }
    plan.steps[i].for_each_written([&](BufferId id) {
      if (uses_[id].writes++ == 0) uses_[id].writer = i;
    });
  }
  for (const Operand& result : plan.results) {
    if (result) uses_[result.buffer].is_result = true;
  }
}

bool Dataflow::can_move(const Step& step) const {
  const auto steady = [this](const Operand& operand) { return is_steady(operand); };
  return step.op != nullptr && !step.op->has(kRandom) && !step.outputs.empty() &&
         std::ranges::all_of(step.inputs, steady) && std::ranges::all_of(step.outputs, steady);
}

std::optional<size_t> Dataflow::only_reader(BufferId buffer) const {
  const Use& use = uses_[buffer];
  return use.readers.size() == 1 && !use.is_result ? std::optional(use.readers[0]) : std::nullopt;
}

bool is_whole(const Plan& plan, const Operand& operand) {
  const Layout& layout = operand.layout;
  const auto bytes = product(layout.shape) * size_of(operand.dtype);
  return layout.offset == 0 && std::cmp_equal(bytes, plan.buffers[operand.buffer].bytes) &&
         Tensor(nullptr, layout, operand.dtype).is_contiguous();
}

bool is_fusible(const Plan& plan, const Step& step) {
  if (step.op == nullptr || !step.op->has(kElementwise)) return false;
  return !step.op->has(kCpuOnly) || plan.buffers[step.outputs[0].buffer].place.is_cpu();
}

Operand add_buffer(Plan& plan, const Shape& shape, const Operand& like) {
  const auto bytes = static_cast<size_t>(product(shape) * size_of(like.dtype));
  plan.buffers.push_back({.bytes = bytes, .place = plan.buffers[like.buffer].place});
  return {static_cast<BufferId>(plan.buffers.size() - 1), {shape, row_major_strides(shape)}, like.dtype};
}

Renaming::Renaming(const Plan& plan) : names_(plan.buffers.size()) { std::iota(names_.begin(), names_.end(), 0); }

void Renaming::apply(std::span<Operand> operands) const {
  for (Operand& operand : operands) {
    if (operand) operand.buffer = names_[operand.buffer];
  }
}

void compact(Plan& plan) {
  std::erase_if(plan.steps, [](const Step& step) { return step.op == nullptr && !step.host; });
}

}  // namespace sampan::graph
