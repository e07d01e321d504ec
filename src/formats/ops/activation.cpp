// Activations and dropout.

#include "formats/upgrade.h"
#include "ops/operators.h"
#include "ops/table.h"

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
};

const UpgradeRules kRules = {
    {"relu sigmoid silu gelu softmax"},
    {"hard_sigmoid", "hardsigmoid"},
    {"relu6", "relu6", [](Upgrade& op) { op.expect("threshold", 6); }},
    {"swish", "swish", [](Upgrade& op) { op.expect("beta", 1); }},
    {"hard_swish", "hardswish",
     [](Upgrade& op) { op.expect("threshold", 6), op.expect("scale", 6), op.expect("offset", 3); }},
    {"dropout", "dropout(X, Seed, dropout_prob; mode=dropout_implementation)"},
};

}  // namespace
}  // namespace sampan::formats
