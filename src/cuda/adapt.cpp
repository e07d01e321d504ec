#include "cuda/adapt.h"

#include <set>

#include "cuda/copy.h"
#include "cuda/recording.h"
#include "ops/placement.h"
#include "ops/profile.h"

namespace sampan::cuda {
namespace {

void run_dense(const Op& op, Kernel kernel, const Args& args, Tensors& outputs) {
  Args adapted = args;
  for (Tensor& x : adapted.inputs) x = dense(x);
  kernel(adapted, outputs);
  for (size_t i = 0; i < args.inputs.size(); ++i) {
    const Tensor& given = args.inputs[i];
    if (op.params[op.param_of(i)].mutated && !given.is(adapted.inputs[i])) copy(given, adapted.inputs[i]);
  }
}

}  // namespace

void run_adapted(const Op& op, Kernel kernel, const Args& args, Tensors& outputs) {
  const Turn turn(place_of_kernel(args.inputs, outputs).index);
  pending_checks().op = op.name;
  try {
    op.has(kDense) ? run_dense(op, kernel, args, outputs) : kernel(args, outputs);
  } catch (...) {
    drop_faults();
    throw;
  }
  raise_faults();
  // Or only the launch would be timed.
  if (profile::is_on) wait();
}

void run_on_cpu(const Op& op, const Args& args, Tensors& outputs) {
  const Place place = place_of_kernel(args.inputs, outputs);
  const bool is_first = [&] {
    static auto& seen = *new std::set<const Op*>;
    const Turn turn(place.index);
    refuse_in_capture();
    return seen.insert(&op).second;
  }();
  // Outside a turn, since it may wait for Python's lock.
  if (is_first) warn(fmt::format("{} has no GPU kernel, so it runs on the CPU, and its tensors are copied", op.name));

  const auto on_host = [](const Tensor& x) { return x ? Tensor::empty(x.shape(), x.dtype()) : x; };
  Args copies{.attrs = args.attrs};
  for (const Tensor& x : args.inputs) {
    copies.inputs.push_back(on_host(x));
    if (x) carry(copies.inputs.back(), x);
  }
  Tensors results;
  for (const Tensor& x : outputs) results.push_back(on_host(x));
  op.kernels[static_cast<size_t>(Device::Cpu)](copies, results);
  for (size_t i = 0; i < outputs.size(); ++i) carry(outputs[i], results[i]);
}

}  // namespace sampan::cuda
