#pragma once

#include "ops/op.h"

namespace sampan {

/// What the dispatcher tells the tape. Autograd implements it.
class Recorder {
 public:
  virtual ~Recorder() = default;

  /// `outputs` were computed from inputs of which some require a gradient.
  virtual void record_op(const Op& op, Args& args, const Tensors& outputs) = 0;
  /// `view` shares the memory of `source`.
  virtual void record_view(const Tensor& view, const Tensor& source) = 0;
  /// Throws if `target` must not change.
  virtual void check_write(const Tensor& target) = 0;
  /// The elements of `target` now hold `value`.
  virtual void record_write(const Tensor& target, const Tensor& value) = 0;
  /// Gives `target` the memory and the history of `value`, which was computed from it.
  virtual void replace(const Tensor& target, const Tensor& value) = 0;
};

void set_recorder(Recorder* recorder);

/// Whether ops on this thread are recorded.
bool grad_enabled();
void set_grad_enabled(bool enabled);

class GradMode {
 public:
  explicit GradMode(bool enabled) { set_grad_enabled(enabled); }
  GradMode(const GradMode&) = delete;
  GradMode& operator=(const GradMode&) = delete;
  ~GradMode() { set_grad_enabled(previous_); }

 private:
  bool previous_ = grad_enabled();
};

}  // namespace sampan
