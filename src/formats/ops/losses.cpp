// Losses, for models that were saved with theirs.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

/// Minus the logarithm of each label's probability, or 0 where it is ignored. `labels` have length 1 on `axis`.
Tensor surprise_at(const Tensor& logs, const Tensor& labels, int64_t axis, int64_t ignored) {
  const Tensor skipped = equals(labels, ignored);
  return fill_where(skipped, 0, -take_along_axis(logs, fill_where(skipped, 0, labels), axis));
}

Tensors cross_entropy(const Call& call) {
  const Tensor& x = call["input"];
  const Tensor& label = call["label"];
  const int64_t axis = call.integer("axis");
  const bool normalizes = call.flag("use_softmax");
  const Tensor logs = normalizes ? log_softmax(x, axis) : log(x);
  return {normalizes ? exp(logs) : x, call.flag("soft_label")
                                          ? -sum(label * logs, {axis}, true)
                                          : surprise_at(logs, label, axis, call.integer("ignore_index"))};
}

Tensors negative_likelihood(const Call& call) {
  const Tensor& x = call["input"];
  const Tensor& labels = call["label"];
  const int64_t ignored = call.integer("ignore_index");
  const Tensor skipped = equals(labels, ignored);
  const Tensor weight = call.optional("weight");
  const Tensor weights =
      fill_where(skipped, 0, weight ? pick(weight, fill_where(skipped, 0, labels)) : full({}, 1, x.dtype()));
  const Tensor losses = select(surprise_at(x, unsqueeze(labels, {1}), 1, ignored), 1, 0) * weights;
  const Tensor total = sum(weights);
  const std::string& reduction = call.text("reduction");
  if (reduction == "none") return {losses, total};
  return {reduction == "sum" ? sum(losses) : sum(losses) / fill_where(is_zero(total), 1, total), total};
}

Tensor binary_entropy(const Call& call) {
  const Tensor& p = call["input"];
  const Tensor& label = call["label"];
  return (label - 1) * at_least(log1p(-p), -100) - label * at_least(log(p), -100);
}

Tensor smoothed_entropy(const Call& call) {
  const Tensor& p = call["input"];
  const double epsilon = call.real("epsilon");
  return (call["label"] - 1) * log(1 - p + epsilon) - call["label"] * log(p + epsilon);
}

Tensor logistic_loss(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& label = call["label"];
  Tensor surprise = softplus(-x, 1, 40);
  if (const Tensor weight = call.optional("pos_weight")) surprise = surprise * ((weight - 1) * label + 1);
  const Tensor skipped = equals(label, call.integer("ignore_index"));
  const Tensor losses = fill_where(skipped, 0, (1 - label) * x + surprise);
  return call.flag("normalize") ? losses / at_least(sum(cast(logical_not(skipped), x.dtype())), 1e-5) : losses;
}

Tensors huber(const Call& call) {
  const Tensor residual = call["label"] - call["input"];
  const Tensor near = clip(abs(residual), 0, call.real("delta"));
  return {near * (abs(residual) - near / 2), residual};
}

Tensor divergence(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& label = call["label"];
  const Tensor losses = call.flag("log_target") ? exp(label) * (label - x)
                                                : relu(label) * (log(fill_where(logical_not(label > 0), 1, label)) - x);
  const std::string& reduction = call.text("reduction");
  if (reduction == "none" || reduction == "mean") return reduction == "none" ? losses : mean(losses);
  return reduction == "sum" ? sum(losses) : sum(losses) / length_of(x, 0);
}

Tensor smoothed(const Call& call) {
  const Tensor& label = call["label"];
  const double epsilon = call.real("epsilon");
  const Tensor prior = call.optional("prior_dist");
  const Tensor kept = label * (1 - epsilon);
  return prior ? kept + flatten(prior) * epsilon : kept + epsilon / static_cast<double>(length_of(label, -1));
}

Tensor wide(const Call& call, std::string_view name) { return to_dtype(call[name], DType::Int64); }

Tensors ctc(const Call& call) {
  const Tensors results = ctc_loss(log_softmax(call["logits"]), wide(call, "label"), wide(call, "logits_length"),
                                   wide(call, "labels_length"), call.integer("blank"), call.flag("norm_by_times"));
  return {unsqueeze(results[0], {1}), results[1]};
}

Tensors transducer(const Call& call) {
  return rnnt_loss(call["input"], wide(call, "label"), wide(call, "input_lengths"), wide(call, "label_lengths"),
                   call.integer("blank"), call.real("fastemit_lambda"));
}

Tensors accuracy(const Call& call) {
  const Tensor hits = any(equal(call.ranked("indices", 2), reshape(call["label"], {-1, 1})), {1});
  return {mean(cast(hits, DType::Float32)), sum(cast(hits, DType::Int32)), full({}, hits.dim(0), DType::Int32)};
}

const Translations kOps = {
    {"cross_entropy_with_softmax(input, label; bool soft_label=false, bool use_softmax=true, bool "
     "numeric_stable_mode=true, i32 ignore_index=-100, i32 axis=-1) -> softmax, loss",
     cross_entropy},
    {"nll_loss(input, label, weight?; i64 ignore_index=-100, str reduction=mean) -> out, total_weight",
     negative_likelihood},
    {"bce_loss(input, label)", binary_entropy},
    {"log_loss(input, label; f32 epsilon)", smoothed_entropy},
    {"sigmoid_cross_entropy_with_logits(x, label, pos_weight?; bool normalize=false, i32 ignore_index=-100)",
     logistic_loss},
    {"huber_loss(input, label; f32 delta) -> out, residual", huber},
    {"kldiv_loss(x, label; str reduction=mean, bool log_target=false)", divergence},
    {"label_smooth(label, prior_dist?; f32 epsilon=0)", smoothed},
    {"warpctc(logits, label, logits_length?, labels_length?; i32 blank=0, bool norm_by_times=false) -> loss, "
     "warpctcgrad",
     ctc},
    {"warprnnt(input, label, input_lengths, label_lengths; i32 blank=0, f32 fastemit_lambda=0) -> loss, warprnntgrad",
     transducer},
    {"accuracy(x, indices, label) -> accuracy, correct, total", accuracy},
};

const UpgradeRules kRules = {
    {"softmax_with_cross_entropy", "cross_entropy_with_softmax(Logits)"},
    {"nll_loss", nullptr, [](Upgrade& op) { emit_scalar(op, "(X) -> Out, Total_weight"); }},
    {"bce_loss label_smooth sigmoid_cross_entropy_with_logits", "(X)"},
    {"log_loss", "(Predicted, Labels) -> Loss"},
    {"huber_loss", "(X, Y)"},
    {"kldiv_loss", "(X, Target) -> Loss"},
    {"warpctc", "(Logits, Label, LogitsLength, LabelLength) -> Loss, WarpCTCGrad"},
    {"accuracy", "(Out)"},
};

}  // namespace
}  // namespace sampan::formats
