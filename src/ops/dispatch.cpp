#include "ops/dispatch.h"

#include <algorithm>

#include "ops/api.h"
#include "ops/autocast.h"
#include "ops/interception.h"
#include "ops/placement.h"
#include "ops/profile.h"
#include "ops/promotion.h"
#include "ops/recorder.h"
#include "ops/rules/common.h"

namespace sampan {
namespace {

Recorder* recorder = nullptr;
thread_local bool recording = true;
thread_local Interception intercepting;

bool wants_gradient(const Op& op, const Args& args) {
  if (!recording) return false;
  for (size_t i = 0; i < args.inputs.size(); ++i) {
    const Tensor& input = args.inputs[i];
    if (input && input.requires_grad() && (op.composite != nullptr || op.params[op.param_of(i)].differentiable)) {
      return true;
    }
  }
  return false;
}

void convert_inputs(const Op& op, Tensors& inputs) {
  const auto is_complex = [](const Tensor& x) { return kComplex.has(x.dtype()); };
  const bool promotes = op.has(kPromote) || (op.has(kPromoteToComplex) && std::ranges::any_of(inputs, is_complex));
  if (!promotes && !op.has(kToFloat)) return;
  DType dtype = promotes ? common_dtype(inputs[0], inputs[1]) : inputs[0].dtype();
  if (op.has(kToFloat) && !kInexact.has(dtype)) dtype = DType::Float32;
  for (Tensor& input : inputs) {
    if (input.dtype() != dtype) input = cast(input, dtype);
  }
}

void check_dtype(const Op& op, DType dtype) {
  if (!op.dtypes.has(dtype)) fail(ErrorKind::NotFound, "{} is not among its dtypes: {}", dtype, op.dtypes);
}

Specs describe(const Op& op, Args& args) {
  convert_inputs(op, args.inputs);
  if (!args.inputs.empty()) check_dtype(op, args.inputs[0].dtype());
  if (!op.is_primitive()) return {};
  Specs specs = op.has(kElementwise) ? one<Specs>(rules::elementwise(op, args.inputs)) : op.rule(args);
  if (args.inputs.empty()) check_dtype(op, specs[0].dtype);
  return specs;
}

Specs check(const Op& op, Args& args) {
  if (accelerator == nullptr || !op.is_primitive() || op.has(kCrossesPlaces)) return describe(op, args);
  const Place place = bring_together(op, args.inputs);
  Specs specs = describe(op, args);
  for (Spec& spec : specs) spec.place = place;
  return specs;
}

Tensors results_of(const Op& op, const Args& args, const Specs& specs) {
  if (op.has(kView)) return op.view(args, specs);
  return intercepting.launcher != nullptr ? intercepting.launcher->compute(op, args, specs) : compute(op, args, specs);
}

Tensors run(const Op& op, Args& args, const Specs& specs) {
  const bool differentiate = wants_gradient(op, args);
  if (op.composite != nullptr && (differentiate || !op.is_primitive())) {
    const OnPlace beside(chosen_place(args.inputs));
    return op.composite(args);
  }
  Tensors outputs = results_of(op, args, specs);
  // Unrecorded, a view of a tensor with a gradient is cut from it. A plain buffer's may still be written to later.
  if (op.has(kView) && (recording || !args.inputs[0].requires_grad())) {
    for (const Tensor& view : outputs) recorder->record_view(view, args.inputs[0]);
  }
  if (differentiate && !outputs.empty() && kInexact.has(outputs[0].dtype())) recorder->record_op(op, args, outputs);
  return outputs;
}

/// Whether the kernel can use `target`, its first input, as its output too.
bool can_run_in_place(const Op& op, const Args& args, const Spec& result, const Tensor& target) {
  if (!target.is(args.inputs[0]) || result.dtype != target.dtype() || result.shape != target.shape()) return false;
  if (!target.is_contiguous() && (!op.has(kElementwise) || target.layout().may_repeat())) return false;
  return std::none_of(args.inputs.begin() + 1, args.inputs.end(),
                      [&](const Tensor& input) { return input.overlaps(target); });
}

/// Copies the inputs that a gradient will read and that a write to `target` would spoil.
void protect_saved_inputs(const Op& op, Args& args, const Tensor& target) {
  // A fused op is about to run as its composite, which may save any of them.
  uint32_t reads = op.composite != nullptr ? ~0U : 0;
  for (const Param& param : op.params) reads |= param.gradient_reads;
  for (size_t i = 0; i < args.inputs.size(); ++i) {
    Tensor& input = args.inputs[i];
    if (((reads >> op.param_of(i)) & 1) != 0 && input && input.storage() == target.storage()) input = assign(input);
  }
}

/// Whether a write to `target` changes something that the tape knows.
bool is_tracked(const Tensor& target) { return recording && target.requires_grad(); }

}  // namespace

void set_recorder(Recorder* tape) { recorder = tape; }
bool grad_enabled() { return recording; }
void set_grad_enabled(bool enabled) { recording = enabled; }

Interception& interception() { return intercepting; }

void launch(const Op& op, const Args& args, Tensors& outputs) {
  for (const Tensor& input : args.inputs) {
    if (input && input.storage()->is_symbolic()) [[unlikely]]
      input.require_elements();
  }
  const profile::Timer timer(op.name, args.inputs);
  const Device device = accelerator != nullptr ? place_of_kernel(args.inputs, outputs).device : Device::Cpu;
  op.kernels[static_cast<size_t>(device)](args, outputs);
  if (op.result != Result::None) return;
  for (size_t i = 0; i < args.inputs.size(); ++i) {
    if (op.params[op.param_of(i)].mutated && args.inputs[i]) args.inputs[i].storage()->bump_epoch();
  }
}

Tensors compute(const Op& op, const Args& args, const Specs& specs) {
  Tensors outputs;
  for (const Spec& spec : specs) {
    outputs.push_back(spec.shape.contains(kUnknown) ? Tensor() : Tensor::empty(spec.shape, spec.dtype, spec.place));
  }
  launch(op, args, outputs);
  return outputs;
}

Tensors call(const Op& op, Args& args) {
  if (intercepting.interceptor != nullptr) return intercepting.interceptor->intercept(op, args, false);
  const Autocasting inside(op, args.inputs);
  return naming_errors(op.name, [&] { return run(op, args, check(op, args)); });
}

void call_in_place(const Op& op, Args& args) {
  if (intercepting.interceptor != nullptr)
    return static_cast<void>(intercepting.interceptor->intercept(op, args, true));
  const Autocasting inside;
  naming_errors(op.name, [&] {
    const Tensor target = args.inputs[0];
    const Specs specs = check(op, args);
    if (is_tracked(target) || wants_gradient(op, args)) {
      protect_saved_inputs(op, args, target);
    } else if (can_run_in_place(op, args, specs[0], target)) {
      // Count the write first: a kernel that meets a bad value may already have changed some elements.
      target.storage()->bump_version();
      target.storage()->bump_epoch();
      if (intercepting.launcher != nullptr) return intercepting.launcher->update(op, args);
      auto outputs = one<Tensors>(target);
      return launch(op, args, outputs);
    }
    overwrite(target, run(op, args, specs)[0]);
  });
}

void check_writable(const Tensor& target) {
  if (is_tracked(target)) recorder->check_write(target);
}

void write(const Tensor& target, const Tensor& value) {
  check_writable(target);
  copy_(target, value);
  target.storage()->bump_version();
  if (is_tracked(target) || (is_tracked(value) && kInexact.has(target.dtype()))) recorder->record_write(target, value);
}

void overwrite(const Tensor& target, const Tensor& result) {
  require(compatible(result.shape(), target.shape()), "in place, the result must keep the shape {}, but has {}",
          target.shape(), result.shape());
  if (result.dtype() == target.dtype()) return write(target, result);
  replace(target, result);
}

void replace(const Tensor& target, const Tensor& value) {
  if (target.is(value)) return;
  check_writable(target);
  recorder->replace(target, value);
}

}  // namespace sampan
