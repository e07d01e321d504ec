#pragma once

#include <array>

#include "core/tensor.h"

namespace sampan::cpu {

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

/// Carries out updates that share no memory, in one parallel region. It uses up their numbers.
void apply(std::span<Update> updates);

/// The total of `squared_l2_norm` over such tensors, to the bit, in one parallel region.
double squared_norm(TensorSpan tensors);

/// Updates elements [begin, end), compiled for each SIMD target. For Adam, `rate` and epsilon already hold the bias
/// correction, and the last option is the share of the weight that the decay leaves.
using UpdateKernel = void (*)(const Update& update, int64_t begin, int64_t end);
UpdateKernel update_kernel();

}  // namespace sampan::cpu
