#include "cpu/adapt.h"

#include <algorithm>

#include "cpu/channels_last.h"
#include "cpu/copy.h"

namespace sampan::cpu {
namespace {

bool is_arranged(const Tensor& x) { return x && x.storage()->arrangement(); }

Tensor located(const Tensor& x) { return is_arranged(x) ? x.view(*x.true_layout()) : x; }

/// Whether one of the largest inputs is an image of this rank with adjacent channels.
bool leads_with_channels(TensorSpan inputs, int64_t rank) {
  int64_t largest = 0;
  for (const Tensor& x : inputs) largest = std::max(largest, x ? x.numel() : 0);
  return std::ranges::any_of(inputs, [&](const Tensor& x) {
    if (!x || x.rank() != rank || x.numel() != largest || x.numel() == x.dim(0) * x.dim(1) || x.dim(1) == 1)
      return false;
    // Three axes are more often a batch of transposed matrices, whose product would not want this layout.
    return is_arranged(x) ? x.true_layout()->strides[1] == 1 : rank > 3 && x.strides()[1] == 1;
  });
}

/// Chooses the layout of results that are not yet written.
void arrange(const Op& op, const Args& args, TensorSpan outputs) {
  for (const Tensor& out :
       outputs.first(op.result == Result::List ? outputs.size() : std::min<size_t>(outputs.size(), 1))) {
    if (!out || out.rank() < 3 || out.numel() == 0 || out.dim(1) == 1 || out.strides()[1] == 1) continue;
    const bool keeps = op.has(kKeepsLayout) || op.has(kElementwise);
    if (op.has(kChannelsLast) || (keeps && leads_with_channels(args.inputs, out.rank()))) {
      out.storage()->arrange({out.dim(1), out.strides()[1], out.item_size()});
    }
  }
}

}  // namespace

void run_adapted(const Op& op, Kernel kernel, const Args& args, Tensors& outputs) {
  const bool in_place = !outputs.empty() && !args.inputs.empty() && outputs[0].is(args.inputs[0]);
  if (in_place && !op.has(kElementwise)) make_plain(outputs[0]);
  for (const Tensor& x : args.inputs) {
    if (is_arranged(x) && !x.true_layout()) make_plain(x);
  }
  if (!in_place) arrange(op, args, outputs);

  const auto widens = [&](const Tensor& x) { return x && op.has(kWiden) && kHalf.has(x.dtype()); };
  const auto converts = [&](const Tensor& x) { return widens(x) || (x && op.has(kDense) && !x.is_contiguous()); };
  const auto changes = [&](const Tensor& x) { return is_arranged(x) || converts(x); };
  if (std::ranges::none_of(args.inputs, changes) && std::ranges::none_of(outputs, changes))
    return kernel(args, outputs);

  Args adapted = args;
  for (Tensor& x : adapted.inputs) {
    x = located(x);
    if (converts(x)) x = dense(x, widens(x) ? DType::Float32 : x.dtype());
  }
  Tensors results;
  for (const Tensor& out : outputs) {
    results.push_back(located(out));
    if (!widens(out)) continue;
    const Tensor wide = Tensor::empty(out.shape(), DType::Float32);
    results.back() = in_place ? wide : wide.view(results.back().layout());
  }
  kernel(adapted, results);

  for (size_t i = 0; i < outputs.size(); ++i) {
    if (widens(outputs[i])) {
      copy(located(outputs[i]), results[i]);
    } else if (!is_arranged(outputs[i])) {
      outputs[i] = results[i];
    }
  }
  for (size_t i = 0; i < args.inputs.size(); ++i) {
    if (!op.params[op.param_of(i)].mutated) continue;
    if (const Tensor target = located(args.inputs[i]); converts(target)) copy(target, adapted.inputs[i]);
  }
}

}  // namespace sampan::cpu
