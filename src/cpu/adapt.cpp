#include "cpu/adapt.h"

#include <algorithm>

#include "cpu/copy.h"

namespace sampan::cpu {

void run_adapted(const Op& op, Kernel kernel, const Args& args, Tensors& outputs) {
  const auto widens = [&](const Tensor& x) { return x && op.has(kWiden) && kHalf.has(x.dtype()); };
  const auto changes = [&](const Tensor& x) { return widens(x) || (x && op.has(kDense) && !x.is_contiguous()); };
  if (std::ranges::none_of(args.inputs, changes) && std::ranges::none_of(outputs, widens)) return kernel(args, outputs);

  Args adapted = args;
  for (Tensor& x : adapted.inputs) {
    if (changes(x)) x = dense(x, widens(x) ? DType::Float32 : x.dtype());
  }
  Tensors results = outputs;
  for (Tensor& result : results) {
    if (widens(result)) result = Tensor::empty(result.shape(), DType::Float32);
  }
  kernel(adapted, results);

  for (size_t i = 0; i < outputs.size(); ++i) {
    if (widens(outputs[i])) {
      copy(outputs[i], results[i]);
    } else {
      outputs[i] = results[i];
    }
  }
  for (size_t i = 0; i < args.inputs.size(); ++i) {
    if (op.params[op.param_of(i)].mutated && changes(args.inputs[i])) copy(args.inputs[i], adapted.inputs[i]);
  }
}

}  // namespace sampan::cpu
