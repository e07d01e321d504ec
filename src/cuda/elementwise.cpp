#include "cuda/elementwise.h"

#include "cuda/copy.h"
#include "cuda/faults.h"
#include "cuda/kernels.h"
#include "cuda/walk.h"

namespace sampan::cuda {

void evaluate(const Op& op, const Args& args, const Tensor& result) {
  const DType dtype = args.inputs[0].dtype();
  if (kInt.has(dtype) && (&op == &table::remainder || &op == &table::floor_divide)) {
    const Check check = add_check([](int64_t x) { require(false, "integer division of {} by zero", x); });
    map({"elementwise", "check_divisor"}, {in(broadcast(args.inputs[0], result.shape())), in(args.inputs[1]), check});
    raise_faults();
  }
  Arguments arguments = {out(result)};
  for (const Tensor& x : args.inputs) arguments.push_back(in(x));
  for (const Attr& attr : args.attrs) arguments.push_back(number(std::get<Scalar>(attr), dtype));
  map_lambda("elementwise", std::string("[](auto& y, auto... x) { y = ") + op.name + "_expression(x...); }",
             std::move(arguments));
}

void where(const Tensor& condition, const Tensor& x, const Tensor& y, Tensor& result) {
  map({"copy", "choose"}, {out(as_bits(result)), in(condition), in(as_bits(x)), in(as_bits(y))});
}

void require_all(const Tensor& condition, const std::string& message) {
  map({"copy", "require_true"}, {in(condition), add_check([=](int64_t) { require(false, "{}", message); })});
}

void full(const Ints& /*shape*/, const Scalar& value, DType /*dtype*/, Tensor& result) { fill(result, value); }

void arange(const Scalar& start, const Scalar& /*end*/, const Scalar& step, DType /*dtype*/, Tensor& result) {
  const DType exact = kInexact.has(start.dtype()) || kInexact.has(step.dtype()) ? DType::Float64 : DType::Int64;
  map({"copy", "arange"}, {out(result), counter(result.shape()), number(start, exact), number(step, exact)});
}

void linspace(double start, double stop, int64_t count, DType /*dtype*/, Tensor& result) {
  const double step = count > 1 ? (stop - start) / static_cast<double>(count - 1) : 0;
  map({"copy", "linspace"}, {out(result), counter(result.shape()), count, start, stop, step});
}

}  // namespace sampan::cuda
