#pragma once

#include <unordered_map>

#include "ops/op.h"

/// Mixed precision, which as in Paddle applies only on a GPU.
namespace sampan {

struct Autocast {
  /// What the floats of some ops are cast to, float64 aside.
  std::unordered_map<const Op*, DType> listed;
  /// What those of any other op are cast to, if it is given both halves and float32.
  DType mixed = DType::Float32;
};

/// For this thread. Returns the one before.
std::shared_ptr<const Autocast> set_autocast(std::shared_ptr<const Autocast> rules);

/// While it lives, nothing more is cast: an op that is made of others is taken as a whole.
class Autocasting {
 public:
  Autocasting() {
    if (accelerator != nullptr) suspended_ = set_autocast(nullptr);
  }
  /// First casts the inputs of `op`.
  Autocasting(const Op& op, Tensors& inputs, bool casts = true) : Autocasting() {
    if (suspended_ && casts) apply(op, inputs);
  }
  Autocasting(const Autocasting&) = delete;
  Autocasting& operator=(const Autocasting&) = delete;
  ~Autocasting() {
    if (suspended_) set_autocast(std::move(suspended_));
  }

 private:
  void apply(const Op& op, Tensors& inputs) const;

  std::shared_ptr<const Autocast> suspended_;
};

}  // namespace sampan
