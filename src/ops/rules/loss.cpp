#include "ops/rules.h"

namespace sampan::rules {
namespace {

Specs alignment(const Tensor& log_probs, int64_t batch, const Tensor& labels, const Tensor& input_lengths,
                const Tensor& label_lengths, int64_t blank) {
  for (const Tensor& x : {labels, input_lengths, label_lengths}) {
    require(x.dtype() == DType::Int64, "labels and lengths must be int64, not {}", x.dtype());
  }
  require(compatible(labels.shape(), Shape{batch, kUnknown}),
          "a batch of {} needs as many rows of labels, not shape {}", batch, labels.shape());
  for (const Tensor& x : {input_lengths, label_lengths}) {
    require(compatible(x.shape(), Shape{batch}), "a batch of {} needs as many lengths, not shape {}", batch, x.shape());
  }
  const int64_t classes = log_probs.dim(-1);
  require(blank >= 0 && (blank < classes || classes == kUnknown), "blank is {}, but there are {} classes", blank,
          classes);
  return {{{batch}, log_probs.dtype()}, log_probs.spec()};
}

}  // namespace

Specs ctc_loss(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths, const Tensor& label_lengths,
               int64_t& blank, bool& /*per_step*/) {
  require(log_probs.rank() == 3, "the scores must be [time, batch, classes], but have shape {}", log_probs.shape());
  return alignment(log_probs, log_probs.dim(1), labels, input_lengths, label_lengths, blank);
}

Specs rnnt_loss(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths, const Tensor& label_lengths,
                int64_t& blank, double& /*fastemit*/) {
  require(log_probs.rank() == 4, "the scores must be [batch, time, labels + 1, classes], but have shape {}",
          log_probs.shape());
  return alignment(log_probs, log_probs.dim(0), labels, input_lengths, label_lengths, blank);
}

}  // namespace sampan::rules
