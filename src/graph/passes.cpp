// The passes that make a plan shorter and leaner, and the order of all.

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "graph/dataflow.h"
#include "ops/table.h"

namespace sampan::graph {
namespace {

std::vector<bool> results_of(const Plan& plan) {
  std::vector<bool> is_result(plan.buffers.size());
  for (const Operand& result : plan.results) {
    if (result) is_result[result.buffer] = true;
  }
  return is_result;
}

/// Equal for steps that compute the same. The text of a number tells 0 from -0, and that of an attribute its type.
std::string fingerprint(const Plan& plan, const Step& step) {
  std::string key = step.op->name + to_string(plan.buffers[step.outputs[0].buffer].place);
  const auto add = [&](std::span<const int64_t> numbers) {
    key.append(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
  };
  for (const Operand& input : step.inputs) {
    const Layout& layout = input.layout;
    add(Ints{input.buffer, static_cast<int64_t>(input.dtype), layout.offset, std::ssize(layout.shape)});
    add(layout.shape);
    add(layout.strides);
  }
  for (const Attr& attr : step.attrs) key += "," + to_string(attr);
  return key;
}

}  // namespace

void remove_dead_steps(Plan& plan) {
  std::vector<bool> live = results_of(plan);
  for (const BufferId input : plan.inputs) live[input] = true;
  std::vector<Step> kept;
  for (Step& step : std::views::reverse(plan.steps)) {
    // A step that writes nothing is a check, and a random one moves the stream.
    bool writes = false;
    bool needed = step.host || step.op->has(kRandom);
    step.for_each_written([&](BufferId id) { writes = true, needed |= live[id]; });
    if (writes && !needed) continue;
    step.for_each_buffer([&](BufferId id) { live[id] = !plan.buffers[id].constant; });
    kept.push_back(std::move(step));
  }
  std::ranges::reverse(kept);
  plan.steps = std::move(kept);
}

void stop_overwriting(Plan& plan) {
  std::vector<bool> is_held(plan.buffers.size());
  for (const BufferId input : plan.inputs) is_held[input] = true;
  for (const Step& step : plan.steps) {
    if (step.host) step.for_each_buffer([&](BufferId id) { is_held[id] = true; });
  }
  Renaming renaming(plan);
  for (Step& step : plan.steps) {
    const BufferId first = step.is_in_place() && step.op->has(kElementwise) ? step.outputs[0].buffer : Operand::kNone;
    renaming.apply(step.inputs);
    renaming.apply(step.outputs);
    if (first == Operand::kNone || is_held[first] || !is_whole(plan, step.outputs[0])) continue;
    step.outputs[0] = add_buffer(plan, step.outputs[0].layout.shape, step.outputs[0]);
    renaming.merge(first, step.outputs[0].buffer);
  }
  renaming.apply(plan.results);
}

void remove_repeats(Plan& plan) {
  const Dataflow flow(plan);
  std::vector<bool> is_result = results_of(plan);
  // The caller may write to a result, so it must be new, and no other result's.
  const auto may_merge = [&](const Operand& from, const Operand& into) {
    const Buffer& buffer = plan.buffers[into.buffer];
    return !is_result[from.buffer] || !(is_result[into.buffer] || buffer.is_input || buffer.constant);
  };
  Renaming renaming(plan);
  std::unordered_map<std::string, Operands> seen;
  std::vector<Step> kept;
  for (Step& step : plan.steps) {
    renaming.apply(step.inputs);
    renaming.apply(step.outputs);
    Operands same;
    if (flow.can_move(step)) {
      if (step.op == &table::assign && is_whole(plan, step.inputs[0])) {
        same = step.inputs;
      } else if (const auto [found, is_new] = seen.emplace(fingerprint(plan, step), step.outputs); !is_new) {
        same = found->second;
      }
    }
    if (same.empty() || !std::ranges::equal(step.outputs, same, may_merge)) {
      kept.push_back(std::move(step));
      continue;
    }
    for (size_t i = 0; i < same.size(); ++i) {
      renaming.merge(step.outputs[i].buffer, same[i].buffer);
      if (is_result[step.outputs[i].buffer]) is_result[same[i].buffer] = true;
    }
  }
  renaming.apply(plan.results);
  plan.steps = std::move(kept);
}

void reuse_buffers(Plan& plan) {
  // A buffer that a step outside the graph has seen may be in use for ever, as a result is.
  constexpr size_t kNever = std::numeric_limits<size_t>::max();
  std::vector<size_t> last_use(plan.buffers.size());
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    plan.steps[i].for_each_buffer(
        [&](BufferId id) { last_use[id] = std::max(last_use[id], plan.steps[i].host ? kNever : i); });
  }
  for (const Operand& result : plan.results) {
    if (result) last_use[result.buffer] = kNever;
  }
  Renaming renaming(plan);
  std::vector<Step> kept;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    Step& step = plan.steps[i];
    renaming.apply(step.inputs);
    renaming.apply(step.outputs);
    const auto can_take = [&](const Operand& input) {
      const Buffer& buffer = plan.buffers[input.buffer];
      const auto is_harmless = [&](const Operand& other) {
        return &other == &input || other.buffer != input.buffer || (step.op->has(kElementwise) && other == input);
      };
      return last_use[input.buffer] == i && !buffer.is_input && !buffer.constant && is_whole(plan, input) &&
             input.layout.shape == step.outputs[0].layout.shape && input.dtype == step.outputs[0].dtype &&
             std::ranges::all_of(step.inputs, is_harmless);
    };
    const bool copies = step.op == &table::assign;
    if (!step.host && (step.op->has(kInPlace) || copies) && !step.is_in_place()) {
      if (step.op->has(kCommutative) && !can_take(step.inputs[0]) && can_take(step.inputs[1])) {
        std::swap(step.inputs[0], step.inputs[1]);
      }
      if (can_take(step.inputs[0])) {
        renaming.merge(step.outputs[0].buffer, step.inputs[0].buffer);
        last_use[step.inputs[0].buffer] = last_use[step.outputs[0].buffer];
        step.outputs[0] = step.inputs[0];
        if (copies) continue;
      }
    }
    kept.push_back(std::move(step));
  }
  renaming.apply(plan.results);
  plan.steps = std::move(kept);
}

void optimize(Plan& plan) {
  for (const auto pass : {remove_dead_steps, stop_overwriting, remove_repeats, merge_products, fuse_epilogues,
                          read_through_splits, fuse_chains, reuse_buffers}) {
    pass(plan);
    verify(plan);
  }
}

}  // namespace sampan::graph
