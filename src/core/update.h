#pragma once

#include <array>

#include "core/tensor.h"

namespace sampan {

/// The arguments of `sgd_`, `momentum_` or `adam_`, in their order. The tensors are row-major, and all float32 or all
/// float64.
struct Update {
  enum class Rule : uint8_t { Sgd, Momentum, Adam };

  Rule rule;
  Tensor param;
  Tensor gradient;
  std::array<Tensor, 5> state;
  double rate;
  std::array<double, 4> options;
  double grad_scale;
  double l2;
  /// Unless it is 1, the gradient in memory is multiplied by this on the way.
  double clipping = 1;
};

}  // namespace sampan
