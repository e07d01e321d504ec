// Activations and dropout.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor dropout(const Call& call) {
  const Tensor& x = call["x"];
  const double p = call.real("p");
  const bool upscales = call.text("mode") == "upscale_in_train";
  if (p == 0 || (upscales && !call.training())) return x;
  if (!call.training()) return x * (1 - p);
  return apply_mask(x, dropout_mask(x.shape(), x.dtype(), p, upscales && p < 1 ? 1 / (1 - p) : 1));
}

Tensor parametric_relu(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& alpha = call["alpha"];
  const std::string& mode = call.text("mode");
  const int64_t axis = call.text("data_format").ends_with('C') ? -1 : 1;
  const Tensor slope = mode == "element" ? alpha : (mode == "all" ? reshape(alpha, {}) : along(alpha, axis, x));
  return where(x > 0, x, x * slope);
}

Tensor thresholded_mish(const Call& call) {
  const Tensor& x = call["x"];
  return call.real("lambda") >= 20 ? mish(x) : x * tanh(softplus(x, 1, call.real("lambda")));
}

Tensor randomized_relu(const Call& call) {
  const Tensor& x = call["x"];
  const double lower = call.real("lower");
  const double upper = call.real("upper");
  if (!call.training()) return leaky_relu(x, (lower + upper) / 2);
  return where(x < 0, x * uniform(x.shape(), x.dtype(), lower, upper), x);
}

Tensor largest_of_groups(const Call& call) {
  const Tensor& x = call["x"];
  const int64_t axis = normalize_axis(call.integer("axis"), x.rank());
  const int64_t groups = count_in(call, "groups");
  const int64_t length = length_of(x, axis);
  Shape shape = x.shape();
  shape[axis] = length / groups;
  shape.insert(axis + 1, groups);
  return max(reshape(x, shape), {axis + 1});
}

Tensor swiglu(const Call& call) {
  if (const Tensor y = call.optional("y")) return silu(call["x"]) * y;
  const Tensors halves = split(call["x"], Ints(2, length_of(call["x"], -1) / 2), -1);
  return silu(halves[0]) * halves[1];
}

const Translations kOps = {
    {"relu(x)", table::relu},
    {"relu6(x)", table::relu6},
    {"sigmoid(x)", table::sigmoid},
    {"silu(x)", table::silu},
    {"swish(x)", table::silu},
    {"hardswish(x)", table::hardswish},
    {"hardsigmoid(x; f32 slope=0.2, f32 offset=0.5)", table::hardsigmoid},
    {"gelu(x; bool approximate=false)",
     [](const Call& call) { return call.flag("approximate") ? gelu_tanh(call["x"]) : gelu(call["x"]); }},
    {"softmax(x; i32 axis=-1)", table::softmax},
    {"dropout(x, seed_tensor?, p; bool is_test=true, str mode=downgrade_in_infer, i32 seed=0, bool fix_seed=false)"
     " -> out, mask",
     dropout},
    {"log_softmax(x; i32 axis=-1)", table::log_softmax},
    {"leaky_relu(x; f64 negative_slope=0.02)", table::leaky_relu},
    {"elu(x; f32 alpha=1)", table::elu},
    {"celu(x; f32 alpha=1)",
     [](const Call& call) {
       return where(call["x"] > 0, call["x"], expm1(call["x"] / call.real("alpha")) * call.real("alpha"));
     }},
    {"selu(x; f32 scale=1.0507009873554805, f32 alpha=1.6732632423543772)",
     [](const Call& call) { return elu(call["x"], call.real("alpha")) * call.real("scale"); }},
    {"softplus(x; f64 beta=1, f64 threshold=20)", table::softplus},
    {"hardtanh(x; f32 t_min=0, f32 t_max=24)", table::clip},
    {"mish(x; f32 lambda=20)", thresholded_mish},
    {"prelu(x, alpha; str data_format=NCHW, str mode=all)", parametric_relu},
    {"rrelu(x; f32 lower=0.125, f32 upper=0.3333333333, bool is_test=true) -> out, noise", randomized_relu},
    {"logsigmoid(x)", [](const Call& call) { return -softplus(-call["x"], 1, 40); }},
    {"softsign(x)", [](const Call& call) { return call["x"] / (abs(call["x"]) + 1); }},
    {"tanh_shrink(x)", [](const Call& call) { return call["x"] - tanh(call["x"]); }},
    {"stanh(x; f32 scale_a=0.67, f32 scale_b=1.7159)",
     [](const Call& call) { return tanh(call["x"] * call.real("scale_a")) * call.real("scale_b"); }},
    {"hardshrink(x; f32 threshold=0.5)",
     [](const Call& call) {
       return apply_mask(call["x"], cast(abs(call["x"]) > call.real("threshold"), call["x"].dtype()));
     }},
    {"softshrink(x; f32 threshold=0.5)",
     [](const Call& call) { return call["x"] - clip(call["x"], -call.real("threshold"), call.real("threshold")); }},
    {"thresholded_relu(x; f32 threshold=1, f32 value=0)",
     [](const Call& call) {
       return fill_where(logical_not(call["x"] > call.real("threshold")), call.real("value"), call["x"]);
     }},
    {"maxout(x; i32 groups, i32 axis=1)", largest_of_groups},
    {"swiglu(x, y?)", swiglu},
};

const UpgradeRules kRules = {
    {"relu sigmoid silu gelu softmax"},
    {"hard_sigmoid", "hardsigmoid"},
    {"relu6", "relu6", [](Upgrade& op) { op.expect("threshold", 6); }},
    {"swish", "swish", [](Upgrade& op) { op.expect("beta", 1); }},
    {"hard_swish", "hardswish",
     [](Upgrade& op) { op.expect("threshold", 6), op.expect("scale", 6), op.expect("offset", 3); }},
    {"dropout", "dropout(X, Seed, dropout_prob; mode=dropout_implementation)"},
    {"log_softmax elu celu selu softplus prelu rrelu logsigmoid softsign tanh_shrink stanh thresholded_relu maxout"},
    {"leaky_relu", "(; negative_slope=alpha)"},
    {"brelu", "hardtanh"},
    {"mish", "(; lambda=threshold)"},
    {"hard_shrink", "hardshrink"},
    {"softshrink", "(; threshold=lambda)"},
};

}  // namespace
}  // namespace sampan::formats
