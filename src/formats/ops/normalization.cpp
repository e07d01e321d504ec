// Norms.

#include "formats/ops/shared.h"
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

Tensor normalize_groups(const Call& call) {
  const std::string& format = call.text("data_format");
  const Tensor x = channels_first(call["x"], format);
  return in_format(
      group_norm(x, call.optional("scale"), call.optional("bias"), call.integer("groups"), call.real("epsilon")),
      format);
}

Tensor normalize_instances(const Call& call) {
  return group_norm(call["x"], call.optional("scale"), call.optional("bias"), length_of(call["x"], 1),
                    call.real("epsilon"));
}

Tensor normalize_rms(const Call& call) {
  const Tensor rows = flatten(call["x"], -std::max<int64_t>(std::ssize(call.ints("normalized_shape")), 1));
  const Tensor scale = call.optional("scale");
  return reshape(layer_norm(rows, scale ? flatten(scale) : scale, {}, call.real("epsilon"), false), call["x"].shape());
}

Tensors normalize_length(const Call& call) {
  const Tensor length = sqrt(sum(square(call["x"]), call.ints("axis"), true) + call.real("epsilon"));
  return {call["x"] / length, length};
}

Tensor normalize_locally(const Call& call) {
  const std::string& format = call.text("data_format");
  const Tensor x = channels_first(call.ranked("x", 4), format);
  const int64_t n = count_in(call, "n");
  const Tensor planes = pad(unsqueeze(flatten(square(x), 2), {1}), {0, 0, 0, 0, (n - 1) / 2, n / 2, 0, 0}, "constant");
  const Tensor means = reshape(avg_pool(planes, {n, 1}, {1, 1}, Ints(4), false, false, false), x.shape());
  return in_format(x * pow(means * (call.real("alpha") * call.real("n")) + call.real("k"), -call.real("beta")), format);
}

Tensor scale_channels(const Call& call) {
  const Tensor& x = call["x"];
  const int64_t axis = call.text("data_layout") == "NCHW" ? 1 : -1;
  return x * along(call["scale"], axis, x) + along(call["bias"], axis, x);
}

Tensor normalize_spectrum(const Call& call) {
  const Tensor matrix = flatten(unsqueeze(move_axis(call["weight"], call.integer("dim"), 0), {-1}), 1);
  const auto unit = [&](const Tensor& x) { return (x / (sqrt(sum(square(x))) + call.real("eps"))).detach(); };
  const int64_t steps = call.integer("power_iters");
  require(steps <= 1000, "{} power iterations are too many", steps);
  Tensor u = flatten(call["u"]);
  Tensor v = flatten(call["v"]);
  for (int64_t step = 0; step < steps; ++step) {
    v = unit(matmul(u, matrix));
    u = unit(matmul(matrix, v));
  }
  return call["weight"] / sum(u * matmul(matrix, v));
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
    {"group_norm(x, scale?, bias?; f64 epsilon=1e-5, i32 groups, str data_format=NCHW) -> y, mean, variance",
     normalize_groups},
    {"instance_norm(x, scale?, bias?; f32 epsilon=1e-5) -> y, saved_mean, saved_variance", normalize_instances},
    {"rms_norm(x, scale?; i64[] normalized_shape=[], f64 epsilon=1e-5) -> y, invvar", normalize_rms},
    {"norm(x; i32 axis, f32 epsilon=1e-10, bool is_test=false) -> out, norm", normalize_length},
    {"lrn(x; i32 n=5, f32 k=2, f32 alpha=1e-4, f32 beta=0.75, str data_format=AnyLayout) -> out, mid_out",
     normalize_locally},
    {"affine_channel(x, scale, bias; str data_layout=AnyLayout)", scale_channels},
    {"spectral_norm(weight, u, v; i32 dim=0, i32 power_iters=1, f32 eps=1e-12)", normalize_spectrum},
};

const UpgradeRules kRules = {
    {"batch_norm sync_batch_norm", "batch_norm_(; data_format=data_layout) -> Y"},
    {"layer_norm", "layer_norm -> Y"},
    {"group_norm", "(; data_format=data_layout)"},
    {"instance_norm norm lrn affine_channel spectral_norm"},
};

}  // namespace
}  // namespace sampan::formats
