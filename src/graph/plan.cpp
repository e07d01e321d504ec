#include "graph/plan.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace sampan::graph {
namespace {

std::string describe(const Plan& plan, const Operand& operand) {
  if (!operand) return "none";
  const Buffer& buffer = plan.buffers[operand.buffer];
  const char kind = buffer.is_input ? 'x' : (buffer.constant ? 'c' : 't');
  const Layout& layout = operand.layout;
  std::string text = fmt::format("{}{}: {}", kind, operand.buffer, to_string(Spec{layout.shape, operand.dtype}));
  if (layout.strides != row_major_strides(layout.shape)) text += " by " + sampan::to_string(layout.strides);
  return layout.offset == 0 ? text : fmt::format("{} at {}", text, layout.offset);
}

std::vector<std::string> describe(const Plan& plan, std::span<const Operand> operands) {
  std::vector<std::string> words;
  for (const Operand& operand : operands) words.push_back(describe(plan, operand));
  return words;
}

}  // namespace

bool Operand::operator==(const Operand& other) const {
  return buffer == other.buffer && dtype == other.dtype && layout.offset == other.layout.offset &&
         layout.shape == other.layout.shape && layout.strides == other.layout.strides;
}

void Step::for_each_buffer(FunctionRef<void(BufferId)> visit) const {
  for (const Operand& input : inputs) {
    if (input) visit(input.buffer);
  }
  for (const Operand& output : outputs) visit(output.buffer);
}

void Step::for_each_written(FunctionRef<void(BufferId)> visit) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i] && (host || op->params[op->param_of(i)].mutated)) visit(inputs[i].buffer);
  }
  for (const Operand& output : outputs) visit(output.buffer);
}

void verify(const Plan& plan) {
  std::vector<bool> ready;
  for (const Buffer& buffer : plan.buffers) ready.push_back(buffer.is_input || buffer.constant);
  const auto check_read = [&](const Operand& operand) {
    if (operand && !ready[operand.buffer]) fail(ErrorKind::Fatal, "a plan reads buffer {} too early", operand.buffer);
  };
  for (const Step& step : plan.steps) {
    std::ranges::for_each(step.inputs, check_read);
    step.for_each_written([&](BufferId id) {
      if (plan.buffers[id].constant) fail(ErrorKind::Fatal, "a plan writes buffer {}, a constant", id);
      ready[id] = true;
    });
  }
  std::ranges::for_each(plan.results, check_read);
}

std::string to_string(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.steps) {
    std::vector<std::string> arguments = describe(plan, step.inputs);
    for (const Attr& attr : step.attrs) arguments.push_back(to_string(attr));
    text +=
        fmt::format("{}{}{}({})\n", fmt::join(describe(plan, step.outputs), ", "), step.outputs.empty() ? "" : " = ",
                    step.host ? step.host->name : step.op->name, fmt::join(arguments, ", "));
  }
  return fmt::format("{}return {}\n", text, fmt::join(describe(plan, plan.results), ", "));
}

}  // namespace sampan::graph
