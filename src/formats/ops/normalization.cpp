// Norms.

#include "formats/upgrade.h"
#include "ops/operators.h"
#include "ops/recorder.h"

namespace sampan::formats {
namespace {

Tensor normalize_batch(const Call& call) {
  const std::string& format = call.text("data_format");
  const Tensor x = channels_first(call["x"], format);
  const bool learns = call.training() && !call.flag("use_global_stats");
  const bool has_own = learns || (call.flag("trainable_statistics") && !call.flag("use_global_stats"));
  Tensors moments = {call["mean"], call["variance"]};
  if (has_own) {
    const Tensors own = batch_moments(x);
    const GradMode unrecorded(false);
    const double momentum = call.real("momentum");
    for (size_t i = 0; learns && i < own.size(); ++i)
      copy_(moments[i], moments[i] * momentum + own[i] * (1 - momentum));
    moments = own;
  }
  const Tensor result = batch_norm(x, moments[0], moments[1], call.optional("scale"), call.optional("bias"),
                                   call.real("epsilon"), has_own);
  return in_format(result, format);
}

Tensor normalize_layer(const Call& call) {
  const Tensor& x = call["x"];
  const auto flat = [](const Tensor& given) { return given ? flatten(given) : given; };
  const Tensor rows = flatten(x, call.integer("begin_norm_axis"));
  return reshape(layer_norm(rows, flat(call.optional("scale")), flat(call.optional("bias")), call.real("epsilon")),
                 x.shape());
}

#define BATCH_NORM                                                                                             \
  "(x, mean, variance, scale?, bias?; bool is_test=true, f32 momentum=0.9, f32 epsilon=1e-5, "                 \
  "str data_format=NCHW, bool use_global_stats=false, bool trainable_statistics=false) -> out, running_mean, " \
  "running_variance, saved_mean, saved_variance, reserve_space"

const Translations kOps = {
    {"batch_norm" BATCH_NORM, normalize_batch},
    {"batch_norm_" BATCH_NORM, normalize_batch},
    {"sync_batch_norm_" BATCH_NORM, normalize_batch},
    {"layer_norm(x, scale?, bias?; f32 epsilon=1e-5, i32 begin_norm_axis=1) -> out, mean, variance", normalize_layer},
};

const UpgradeRules kRules = {
    {"batch_norm sync_batch_norm", "batch_norm_(; data_format=data_layout) -> Y"},
    {"layer_norm", "layer_norm -> Y"},
};

}  // namespace
}  // namespace sampan::formats
