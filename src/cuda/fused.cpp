// The kernels of ops/fused.h. Each writes out its elementwise ops as one function.

#include "ops/fused.h"

#include <fmt/ranges.h>

#include <map>

#include "cuda/adapt.h"
#include "cuda/copy.h"
#include "cuda/kernels.h"
#include "cuda/matmul.h"
#include "cuda/walk.h"

namespace sampan::cuda {
namespace {

/// The text of a function for `map`, and its arguments. Variables are named as they are added.
class Writer {
 public:
  explicit Writer(DType dtype) : dtype_(dtype) {}

  std::string take(Argument argument) {
    arguments_.push_back(std::move(argument));
    parameters_.push_back(fmt::format("auto&& a{}", parameters_.size()));
    return fmt::format("a{}", parameters_.size() - 1);
  }
  std::string take(const Scalar& value) { return take(number(value, dtype_)); }

  std::string call(std::string_view op, const std::vector<std::string>& operands) {
    std::string name = fmt::format("v{}", values_++);
    body_ += fmt::format("const auto {} = rounded<{}>({}_expression({})); ", name, type_name(dtype_), op,
                         fmt::join(operands, ", "));
    return name;
  }
  void set(std::string_view target, std::string_view value) { body_ += fmt::format("{} = {}; ", target, value); }

  void run() {
    map_lambda("elementwise", fmt::format("[]({}) {{ {}}}", fmt::join(parameters_, ", "), body_),
               std::move(arguments_));
  }

 private:
  DType dtype_;
  Arguments arguments_;
  std::vector<std::string> parameters_;
  std::string body_;
  int values_ = 0;
};

void run_chain(const Args& args, Tensors& outputs) {
  Writer writer(outputs[0].dtype());
  std::vector<std::string> targets;
  std::map<int64_t, std::string> slots;
  for (const Tensor& x : outputs) targets.push_back(writer.take(out(x)));
  for (size_t i = 0; i < args.inputs.size(); ++i) slots[outputs.size() + i] = writer.take(in(args.inputs[i]));
  for (const Attr* attr = args.attrs.begin(); attr != args.attrs.end();) {
    const auto& name = std::get<std::string>(*attr++);
    const auto& own = std::get<Ints>(*attr++);
    std::vector<std::string> operands;
    for (const int64_t slot : std::span(own).subspan(1)) operands.push_back(slots.at(slot));
    while (attr != args.attrs.end() && std::holds_alternative<Scalar>(*attr)) {
      operands.push_back(writer.take(std::get<Scalar>(*attr++)));
    }
    slots[own[0]] = writer.call(name, operands);
  }
  for (size_t i = 0; i < targets.size(); ++i) writer.set(targets[i], slots.at(i));
  writer.run();
}

/// Takes `x` through `bias` and the tail of a fused op, into `result`, in one pass.
void finish(const Args& args, const Tensor& x, const Tensor& bias, const Tensor& result) {
  const auto input = [&](fused::Tail which) -> const Tensor& { return args.inputs.end()[-which]; };
  const auto setting = [&](fused::Setting which) -> const Attr& { return args.attrs.end()[-which]; };
  Writer writer(DType::Float32);
  const auto per_channel = [&](const Tensor& vector, int absent) {
    return writer.take(in_or(by_channel(vector, result.rank()), absent, DType::Float32));
  };
  const std::string target = writer.take(out(result));
  std::string value = writer.take(in(x));
  if (bias) value = writer.call("add", {value, per_channel(bias, 0)});
  if (input(fused::kMean)) {
    value =
        writer.call("normalise", {value, per_channel(input(fused::kMean), 0), per_channel(input(fused::kVariance), 1),
                                  per_channel(input(fused::kWeight), 1), per_channel(input(fused::kBias), 0),
                                  writer.take(Scalar(std::get<double>(setting(fused::kEpsilon))))});
  }
  if (const Tensor& residual = input(fused::kResidual)) {
    // That of a product may have any shape of the same size.
    const Tensor alike = residual.shape() == result.shape() ? residual : reshaped(dense(residual), result.shape());
    value = writer.call("add", {value, writer.take(in(alike))});
  }
  if (const auto& name = std::get<std::string>(setting(fused::kActivation)); !name.empty()) {
    value = writer.call(name, {value});
  }
  if (std::get<bool>(setting(fused::kScales))) {
    value = writer.call("scale", {value, writer.take(std::get<Scalar>(setting(fused::kFactor))),
                                  writer.take(std::get<Scalar>(setting(fused::kShift)))});
  }
  writer.set(target, value);
  writer.run();
}

const Ints& list(const Args& args, size_t attr) { return std::get<Ints>(args.attrs[attr]); }

void run_conv(const Args& args, Tensors& outputs) {
  conv(args.inputs[0], args.inputs[1], {}, list(args, 0), list(args, 1), list(args, 2),
       std::get<int64_t>(args.attrs[3]), outputs[0]);
  finish(args, outputs[0], args.inputs[2], outputs[0]);
}

void run_conv_transpose(const Args& args, Tensors& outputs) {
  conv_transpose(args.inputs[0], args.inputs[1], {}, list(args, 0), list(args, 1), list(args, 2), list(args, 3),
                 std::get<int64_t>(args.attrs[4]), outputs[0]);
  finish(args, outputs[0], args.inputs[2], outputs[0]);
}

void run_matmul(const Args& args, Tensors& outputs) {
  const auto turned = [&](size_t i) {
    return std::get<bool>(args.attrs[i]) ? swapped(args.inputs[i], -1, -2) : args.inputs[i];
  };
  multiply(outputs[0], turned(0), turned(1), args.inputs[2]);
  finish(args, outputs[0], {}, outputs[0]);
}

void run_batch_norm(const Args& args, Tensors& outputs) { finish(args, args.inputs[0], {}, outputs[0]); }

[[maybe_unused]] const bool registered = [] {
  enroll<fused::chain, run_chain>();
  enroll<fused::conv, run_conv>();
  enroll<fused::conv_transpose, run_conv_transpose>();
  enroll<fused::matmul, run_matmul>();
  enroll<fused::batch_norm, run_batch_norm>();
  return true;
}();

}  // namespace
}  // namespace sampan::cuda
