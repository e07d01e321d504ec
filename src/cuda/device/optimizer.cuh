#pragma once

// The steps of many parameters in one launch. core/update.h says what their tensors and options are.

#include "cuda/device/numbers.cuh"

namespace sampan::cuda {

using Step = Steps::Step;

inline const Step& own_step(const Steps& all) {
  int i = 0;
  while (i + 1 < all.count && all.steps[i + 1].first_block <= blockIdx.x) ++i;
  return all.steps[i];
}

template <class Body>
void for_each_element(const Step& step, const Body& body) {
  const int64_t first = (blockIdx.x - step.first_block) * Steps::kBlock + threadIdx.x;
#pragma unroll
  for (int i = 0; i < Steps::kBlock; i += kThreads) {
    if (first + i < step.count) body(first + i);
  }
}

/// One of a step's tensors.
template <class T>
struct Array {
  void* data;

  Wide<T> operator[](int64_t i) const { return widen(static_cast<T*>(data)[i]); }
  Wide<T> set(int64_t i, Wide<T> value) const { return static_cast<T*>(data)[i] = T(value), value; }
};

/// Sets each weight to `rule(position, weight, prepared gradient)`.
template <class T, class Rule>
void descend(const Step& step, const Rule& rule) {
  const Array<T> weights{step.param};
  const Array<T> grads{step.gradient};
  const auto scale = Wide<T>(step.grad_scale), penalty = Wide<T>(step.l2), clipping = Wide<T>(step.clipping);
  for_each_element(step, [&](int64_t i) {
    const Wide<T> weight = weights[i];
    const Wide<T> given = grads[i];
    if (clipping != 1) grads.set(i, given * clipping);
    weights.set(i, rule(i, weight, penalty != 0 ? given * scale + weight * penalty : given * scale));
  });
}

template <class T>
void sgd(const Steps& all) {
  const Step& step = own_step(all);
  descend<T>(step, [rate = Wide<T>(step.rate)](int64_t, auto weight, auto grad) { return weight - rate * grad; });
}

template <class T>
void momentum(const Steps& all) {
  const Step& step = own_step(all);
  const Array<T> velocities{step.state[0]};
  const auto rate = Wide<T>(step.rate), mu = Wide<T>(step.options[0]);
  const bool nesterov = step.options[1] != 0;
  descend<T>(step, [&](int64_t i, auto weight, auto grad) {
    const auto speed = velocities.set(i, velocities[i] * mu + grad);
    return weight - rate * (nesterov ? grad + speed * mu : speed);
  });
}

template <class T>
void adam(const Steps& all) {
  using W = Wide<T>;
  const Step& step = own_step(all);
  const Array<T> means{step.state[0]}, squares{step.state[1]}, peaks{step.state[2]};
  const double correction = sqrt(1.0 - Array<W>{step.state[4]}[0]);
  const auto rate = W(step.rate * correction / (1.0 - Array<W>{step.state[3]}[0]));
  const auto beta1 = W(step.options[0]), beta2 = W(step.options[1]), epsilon = W(step.options[2] * correction);
  const auto kept = W(1 - step.rate * step.options[3]);
  descend<T>(step, [&](int64_t i, W weight, W grad) {
    const W mean = means.set(i, beta1 * means[i] + (1 - beta1) * grad);
    W square = squares.set(i, beta2 * squares[i] + (1 - beta2) * grad * grad);
    if (peaks.data != nullptr) square = peaks.set(i, maximum(square, peaks[i]));
    return weight * kept - rate * (mean / (sqrt(square) + epsilon));
  });
}

/// Launched after `adam`, all of whose blocks read the powers of the betas.
template <class T>
void advance_powers(const Steps& all) {
  if (threadIdx.x >= 2 * all.count) return;
  const Step& step = all.steps[threadIdx.x / 2];
  const Array<Wide<T>> power{step.state[3 + threadIdx.x % 2]};
  power.set(0, power[0] * Wide<T>(step.options[threadIdx.x % 2]));
}

/// Each warp leaves the sum of the squares of its share of a gradient.
template <class T>
void add_squares(const Steps& all, double* totals) {
  const Step& step = own_step(all);
  const Array<T> grads{step.gradient};
  Wide<T> total = 0;
  for_each_element(step, [&](int64_t i) { total += grads[i] * grads[i]; });
  for (int gap = kWarp / 2; gap > 0; gap /= 2) total += __shfl_xor_sync(~0U, total, gap);
  if (threadIdx.x % kWarp == 0) totals[thread_number() / kWarp] = total;
}

}  // namespace sampan::cuda
