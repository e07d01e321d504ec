#include "graph/executable.h"

#include <algorithm>

#include "graph/interpreter.h"
#include "ops/interception.h"

namespace sampan::graph {
namespace {

/// Below this, taking the lock back may well cost more than the kernels.
constexpr size_t kBytesWorthUnlocking = 1 << 20;

void (*run_unlocked)(FunctionRef<void()>) = [](FunctionRef<void()> body) { body(); };

Tensor unplaced(const Operand& operand) { return operand ? Tensor(nullptr, operand.layout, operand.dtype) : Tensor(); }

}  // namespace

void set_unlocker(void (*unlocker)(FunctionRef<void()>)) { run_unlocked = unlocker; }

Executable::Executable(Plan plan, size_t lasting)
    : plan_(std::move(plan)), last_uses_(plan_.steps.size()), used_(plan_.buffers.size()), written_(used_) {
  for (const Operand& result : plan_.results) {
    if (result) used_[result.buffer] = true;
  }
  size_t bytes = 0;
  bool has_host = false;
  for (size_t i = plan_.steps.size(); i-- > 0;) {
    const Step& step = plan_.steps[i];
    step.for_each_buffer([&](BufferId id) {
      if (!used_[id]) last_uses_[i].push_back(id);
      used_[id] = true;
      bytes += plan_.buffers[id].bytes;
    });
    step.for_each_written([&](BufferId id) { written_[id] = true; });
    has_host |= step.host != nullptr;
    is_random_ |= !step.host && step.op->has(kRandom);
  }
  // Another thread could lay arranged memory out anew, under a kernel.
  const auto is_arranged = [](const Buffer& buffer) { return buffer.constant && buffer.constant->arrangement(); };
  runs_unlocked_ = !has_host && std::ranges::none_of(plan_.buffers, is_arranged) && bytes >= kBytesWorthUnlocking;
  replays_ = Replays::of(plan_, lasting);
}

Executable::Calls Executable::prepare() const {
  {
    const std::scoped_lock lock(spare_mutex_);
    if (!spare_.empty()) return std::exchange(spare_, {});
  }
  Calls calls;
  calls.reserve(plan_.steps.size());
  for (const Step& step : plan_.steps) {
    Call& call = calls.emplace_back(Call{{.attrs = step.attrs}});
    for (const Operand& input : step.inputs) call.args.inputs.push_back(unplaced(input));
    for (const Operand& output : step.outputs) call.outputs.push_back(unplaced(output));
    if (step.is_in_place()) call.outputs[0] = call.args.inputs[0];
  }
  return calls;
}

void Executable::run_steps(Regions& regions, size_t& position) const {
  const auto place = [&](const Operands& operands, const Tensors& tensors) {
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!operands[i]) continue;
      Region& region = regions[operands[i].buffer];
      const Buffer& buffer = plan_.buffers[operands[i].buffer];
      if (!region.storage) {
        region.storage = buffer.constant ? buffer.constant : std::make_shared<Storage>(buffer.bytes, buffer.place);
      }
      tensors[i].relocate(region.storage, region.offset + operands[i].layout.offset);
    }
  };
  const auto vacate = [](const Tensors& tensors) {
    for (const Tensor& x : tensors) {
      if (x) x.relocate(nullptr, 0);
    }
  };
  Calls calls = prepare();
  for (position = 0; position < calls.size(); ++position) {
    const Step& step = plan_.steps[position];
    auto& [args, outputs] = calls[position];
    place(step.inputs, args.inputs);
    place(step.outputs, outputs);
    if (step.host) {
      Tensors own;
      for (const Tensor& x : args.inputs) {
        own.push_back(x ? x.detach() : x);
        if (x) own.back().history().requires_grad = std::get<bool>(args.attrs[own.size() - 1]);
      }
      step.host->run(own);
    } else {
      if (step.is_in_place()) outputs[0].storage()->bump_epoch();
      naming_errors(step.op->name, [&, &args = args, &outputs = outputs] { launch(*step.op, args, outputs); });
    }
    vacate(args.inputs);
    vacate(outputs);
    for (const BufferId id : last_uses_[position]) regions[id].storage = nullptr;
  }
  const std::scoped_lock lock(spare_mutex_);
  spare_ = std::move(calls);
}

Tensors Executable::run(Tensors inputs) const {
  Regions regions(plan_.buffers.size());
  bool unlocks = runs_unlocked_;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!reads(i)) continue;
    Region& region = regions[plan_.inputs[i]];
    region = {inputs[i].storage(), inputs[i].layout().offset};
    const bool is_private = inputs[i].is_only_handle() && region.storage.use_count() == 2;
    // Only memory that nobody else holds is safe from that, and borrowed memory is given back under the lock.
    unlocks &= is_private ? !region.storage->is_shared_out() : !region.storage->arrangement();
  }
  inputs.clear();
  // A replay is at no step.
  size_t position = plan_.steps.size();
  const auto steps = [&](Regions& memory) { run_steps(memory, position); };
  const auto body = [&] {
    if (!replays_ || !replays_->run(regions, steps)) steps(regions);
  };
  locating_errors([&] { unlocks ? run_unlocked(body) : body(); },
                  [&] { return position < plan_.steps.size() ? plan_.steps[position].origin : Origin(); });

  Tensors results;
  for (const Operand& result : plan_.results) {
    results.push_back(unplaced(result));
    if (result)
      results.back().relocate(regions[result.buffer].storage, regions[result.buffer].offset + result.layout.offset);
  }
  return results;
}

}  // namespace sampan::graph
