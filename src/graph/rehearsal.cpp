#include "graph/rehearsal.h"

#include <algorithm>

namespace sampan::graph {
namespace {

/// In one result. All are kept until the graph is whole, so past a total only the very smallest are computed.
constexpr int64_t kMaxKnownElements = 1 << 16;
constexpr int64_t kMaxTotalElements = 1 << 23;
constexpr int64_t kFewElements = 64;

}  // namespace

bool Rehearsal::can_compute(const Op& op, const Args& args) const {
  for (size_t i = 0; i < args.inputs.size(); ++i) {
    const Tensor& x = args.inputs[i];
    if (x && (x.storage()->is_symbolic() || (op.params[op.param_of(i)].mutated && !may_write(x)))) return false;
  }
  // A check must fail only if it is reached.
  return !op.has(kRandom) && (op.result != Result::None || op.params[0].mutated);
}

Tensors Rehearsal::compute(const Op& op, const Args& args, const Specs& specs) {
  const int64_t limit = known_elements_ < kMaxTotalElements ? kMaxKnownElements : kFewElements;
  const auto is_small = [&](const Spec& spec) { return product(spec.shape) <= limit; };
  Tensors outputs;
  if (can_compute(op, args) && std::ranges::all_of(specs, is_small)) {
    outputs = sampan::compute(op, args, specs);
    for (const Tensor& output : outputs) known_elements_ += output.numel();
  } else {
    for (const Spec& spec : specs) outputs.push_back(Tensor::symbolic(spec));
    for (size_t i = 0; i < args.inputs.size(); ++i) {
      if (args.inputs[i] && op.params[op.param_of(i)].mutated) forget(args.inputs[i]);
    }
  }
  rehearsed(op, args, outputs);
  return outputs;
}

void Rehearsal::update(const Op& op, const Args& args) {
  auto outputs = one<Tensors>(args.inputs[0]);
  if (can_compute(op, args) && may_write(outputs[0])) {
    launch(op, args, outputs);
  } else {
    forget(outputs[0]);
  }
  rehearsed(op, args, outputs);
}

}  // namespace sampan::graph
