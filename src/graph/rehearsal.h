#pragma once

#include "autograd/node.h"
#include "ops/interception.h"

namespace sampan::graph {

/// While it lives, kernels on this thread go to a launcher, and the tape shows what it saves to no hook of the user's.
class DryRun {
 public:
  explicit DryRun(Launcher& launcher) : intercepting_({.launcher = &launcher}) {}
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;
  ~DryRun() { autograd::set_keeper(keeper_); }

 private:
  Intercepting intercepting_;
  const autograd::Keeper* keeper_ = autograd::set_keeper(nullptr);
};

/// Runs ops on symbolic tensors, without kernels. Only small results of tensors that have elements are computed, so
/// that arithmetic on shapes and constants is known at once.
class Rehearsal : public Launcher {
 public:
  Tensors compute(const Op& op, const Args& args, const Specs& specs) override;
  void update(const Op& op, const Args& args) override;

 protected:
  /// Whether a write to `x`, which has elements, may really be made.
  virtual bool may_write(const Tensor& x) const = 0;
  /// `x` is written with what is not known.
  virtual void forget(const Tensor& x) { x.storage()->make_symbolic(); }
  /// A kernel would have run. Its outputs are its first input if it ran in place.
  virtual void rehearsed(const Op& op, const Args& args, TensorSpan outputs) = 0;

 private:
  bool can_compute(const Op& op, const Args& args) const;

  int64_t known_elements_ = 0;
};

}  // namespace sampan::graph
