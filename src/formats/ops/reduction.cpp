// Reductions and running totals.

#include "formats/upgrade.h"
#include "ops/operators.h"
#include "ops/table.h"

namespace sampan::formats {
namespace {

Tensor summed(const Call& call) {
  const Tensor& x = call["x"];
  const DType dtype = call.dtype("dtype", kInexact.has(x.dtype()) ? x.dtype() : DType::Int64);
  return to_dtype(sum(to_dtype(x, dtype), call.ints("axis"), call.flag("keepdim")), dtype);
}

Tensor running_total(const Call& call) {
  const bool is_flat = call.flag("flatten");
  const int64_t axis = is_flat ? 0 : call.integer("axis");
  const auto turned = [&](const Tensor& x) {
    return call.flag("reverse") ? slice(x, axis, -1, -x.numel() - 1, -1) : x;
  };
  const Tensor x = turned(is_flat ? flatten(call["x"]) : call["x"]);
  const Tensor totals = to_dtype(cumsum(x, axis), x.dtype());
  if (!call.flag("exclusive")) return turned(totals);
  return turned(concat(Tensors{zeros_like(slice(x, axis, 0, 1)), slice(totals, axis, 0, -1)}, axis));
}

const Translations kOps = {
    {"sum(x, axis; dtype dtype=, bool keepdim=false)", summed},
    {"mean(x, axis; bool keepdim=false)", table::mean},
    {"max(x, axis; bool keepdim=false)", table::max},
    {"min(x, axis; bool keepdim=false)", table::min},
    {"cumsum(x, axis; bool flatten=false, bool exclusive=false, bool reverse=false)", running_total},
};

void reduce(Upgrade& op) {
  if (op.get<bool>("bool reduce_all=false")) op.old.attributes["dim"] = Ints();
  const int64_t axes = std::ssize(op.get<Ints>("i64[] dim=[]"));
  const bool is_total = (axes == 0 && !op.has_input("dim")) || axes == op.rank_of(op.input("X"));
  // Paddle 2 sums integers in their own dtype.
  op.old.attributes["dtype"] = op.type_of(op.output("Out")).spec.dtype;
  const std::string_view name = std::string_view(op.old.type).substr(std::string_view("reduce_").size());
  op.emit_with_one_axis(is_total && op.rank_of(op.output("Out")) == 1,
                        fmt::format("{}(X, dim; keepdim=keep_dim)", name));
}

const UpgradeRules kRules = {
    {"reduce_sum reduce_mean reduce_max reduce_min", nullptr, reduce},
    {"cumsum"},
};

}  // namespace
}  // namespace sampan::formats
