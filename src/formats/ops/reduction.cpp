// Reductions and running totals.

#include <cmath>

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor sum_of(const Call& call, const Tensor& x) {
  const DType dtype = call.dtype("dtype", kInexact.has(x.dtype()) ? x.dtype() : DType::Int64);
  return to_dtype(sum(to_dtype(x, dtype), call.ints("axis"), call.flag("keepdim")), dtype);
}

Ints axes_unless_all(const Call& call) { return call.flag("reduce_all") ? Ints() : call.ints("axis"); }

Tensor log_sum_exp(const Call& call) {
  const Tensor& x = call["x"];
  const Ints axes = axes_unless_all(call);
  const Tensor top = max(x.detach(), axes, true);
  const Tensor shift = fill_where(isinf(top), 0, top);
  const Tensor total = log(sum(exp(x - shift), axes, call.flag("keepdim")));
  return total + reshape(shift, total.shape());
}

Tensor variance(const Call& call) {
  const Tensor& x = call["x"];
  const Ints axes = call.ints("axis");
  const Tensor total = sum(square(x - mean(x, axes, true)), axes, call.flag("keepdim"));
  const double count = static_cast<double>(x.numel()) / static_cast<double>(total.numel());
  return total / std::max(count - (call.flag("unbiased") ? call.real("correction") : 0), 0.0);
}

Tensor vector_norm(const Tensor& x, double p, const Ints& axes, bool keepdim) {
  const Tensor size = abs(x);
  if (std::isinf(p)) return p > 0 ? max(size, axes, keepdim) : min(size, axes, keepdim);
  if (p == 0 || p == 1) return sum(p == 0 ? cast(size > 0, size.dtype()) : size, axes, keepdim);
  return p == 2 ? sqrt(sum(square(size), axes, keepdim)) : pow(sum(pow(size, p), axes, keepdim), 1 / p);
}

Tensor p_norm(const Call& call) {
  return vector_norm(call["x"], call.real("porder"), call.flag("asvector") ? Ints() : call.ints("axis"),
                     call.flag("keepdim"));
}

Tensor limit_norms(const Call& call) {
  const Tensor& x = call["x"];
  const int64_t axis = call.integer("axis");
  const Tensor norms = vector_norm(flatten(unsqueeze(move_axis(x, axis, 0), {-1}), 1), call.real("p"), {1}, false);
  return x * along(reciprocal(at_least(norms / call.real("max_norm"), 1)), axis, x);
}

/// `neutral` is the total of nothing.
Tensor running(const Call& call, Tensor (*scan)(const Tensor&, int64_t), bool is_flat, int64_t axis, double neutral) {
  const Tensor& given = call["x"];
  if (is_flat) axis = 0;
  const auto turned = [&](const Tensor& x) { return call.flag("reverse") ? reversed(x, axis) : x; };
  const Tensor x = turned(is_flat || given.rank() == 0 ? flatten(given) : given);
  Tensor totals = to_dtype(scan(x, axis), x.dtype());
  if (call.flag("exclusive")) {
    totals = concat(Tensors{full(slice(x, axis, 0, 1).shape(), neutral, x.dtype()), slice(totals, axis, 0, -1)}, axis);
  }
  return is_flat ? turned(totals) : reshape(turned(totals), given.shape());
}

template <bool Largest>
Tensors running_best(const Call& call) {
  const int64_t axis = call.integer("axis");
  const Tensor places = running_extremum(call["x"], axis, Largest);
  return {take_along_axis(call["x"], places, axis), to_dtype(places, call.dtype("dtype"))};
}

const Translations kOps = {
    {"sum(x, axis; dtype dtype=, bool keepdim=false)", [](const Call& call) { return sum_of(call, call["x"]); }},
    {"nansum(x; i64[] axis=[], dtype dtype=, bool keepdim=false)",
     [](const Call& call) { return sum_of(call, fill_where(isnan(call["x"]), 0, call["x"])); }},
    {"mean(x, axis; bool keepdim=false)", table::mean},
    {"mean_all(x)", [](const Call& call) { return mean(call["x"]); }},
    {"max(x, axis; bool keepdim=false)", table::max},
    {"min(x, axis; bool keepdim=false)", table::min},
    {"amax(x; i64[] axis=[], bool keepdim=false)", table::max},
    {"amin(x; i64[] axis=[], bool keepdim=false)", table::min},
    {"all(x; i64[] axis=[], bool keepdim=false)",
     [](const Call& call) { return all(to_dtype(call["x"], DType::Bool), call.ints("axis"), call.flag("keepdim")); }},
    {"any(x; i64[] axis=[], bool keepdim=false)",
     [](const Call& call) { return any(to_dtype(call["x"], DType::Bool), call.ints("axis"), call.flag("keepdim")); }},
    {"prod(x, axis; bool keepdim=false, bool reduce_all=false)",
     [](const Call& call) { return prod(call["x"], axes_unless_all(call), call.flag("keepdim")); }},
    {"logsumexp(x; i32[] axis=[], bool keepdim=false, bool reduce_all=false)", log_sum_exp},
    {"var(x; i64[] axis=[], bool keepdim=false, bool unbiased=true, f64 correction=1)", variance},
    {"std(x; i64[] axis=[], bool keepdim=false, bool unbiased=true, f64 correction=1)",
     [](const Call& call) { return sqrt(variance(call)); }},
    {"p_norm(x; f32 porder=2, i32 axis=-1, f32 epsilon=1e-12, bool keepdim=false, bool asvector=false)", p_norm},
    {"frobenius_norm(x, axis; bool keep_dim=false, bool reduce_all=false)",
     [](const Call& call) { return vector_norm(call["x"], 2, axes_unless_all(call), call.flag("keep_dim")); }},
    {"renorm(x; f32 p, i32 axis, f32 max_norm)", limit_norms},
    {"dist(x, y; f32 p=2)",
     [](const Call& call) { return vector_norm(call["x"] - call["y"], call.real("p"), {}, false); }},
    {"squared_l2_norm(x)", [](const Call& call) { return reshape(squared_l2_norm(call["x"]), {1}); }},
    {"trace(x; i32 offset=0, i32 axis1=0, i32 axis2=1)",
     [](const Call& call) { return sum(call.forward(table::diagonal)[0], {-1}); }},
    {"cumsum(x, axis; bool flatten=false, bool exclusive=false, bool reverse=false)",
     [](const Call& call) { return running(call, cumsum, call.flag("flatten"), call.integer("axis"), 0); }},
    {"cumprod(x; i32 dim, bool exclusive=false, bool reverse=false)",
     [](const Call& call) { return running(call, cumprod, false, call.integer("dim"), 1); }},
    {"logcumsumexp(x; i32 axis=-1, bool flatten=false, bool exclusive=false, bool reverse=false)",
     [](const Call& call) {
       return running(call, logcumsumexp, call.flag("flatten"), call.integer("axis"), -kInfinity);
     }},
    {"cummax(x; i32 axis=-1, dtype dtype=int64) -> out, indices", running_best<true>},
    {"cummin(x; i32 axis=-1, dtype dtype=int64) -> out, indices", running_best<false>},
};

void reduce(Upgrade& op) {
  if (op.get<bool>("bool reduce_all=false")) op.old.attributes["dim"] = Ints();
  // Paddle 2 sums integers in their own dtype.
  op.old.attributes["dtype"] = op.type_of(op.output("Out")).spec.dtype;
  const std::string_view name = std::string_view(op.old.type).substr(std::string_view("reduce_").size());
  const bool has_operand = find_op(name)->signature.operands.size() == 2;
  emit_scalar(op, fmt::format("{}(X{}keepdim=keep_dim)", name, has_operand ? ", dim; " : "; axis=dim, "));
}

const UpgradeRules kRules = {
    {"reduce_sum reduce_mean reduce_max reduce_min reduce_prod reduce_amax reduce_amin reduce_all reduce_any", nullptr,
     reduce},
    {"mean", nullptr, [](Upgrade& op) { emit_scalar(op, "mean_all"); }},
    {"logsumexp p_norm dist", nullptr, [](Upgrade& op) { emit_scalar(op, "(X)"); }},
    {"frobenius_norm", nullptr, [](Upgrade& op) { emit_scalar(op, "(X, dim)"); }},
    {"trace", nullptr, [](Upgrade& op) { emit_scalar(op, "(Input)"); }},
    {"cumsum cumprod logcumsumexp squared_l2_norm renorm"},
    {"cummax cummin", "(x) -> out, indices"},
};

}  // namespace
}  // namespace sampan::formats
