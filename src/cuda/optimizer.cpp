#include "cuda/optimizer.h"

#include <algorithm>

#include "cuda/copy.h"
#include "cuda/kernels.h"
#include "cuda/walk.h"

namespace sampan::cuda {
namespace {

static_assert(sizeof(Steps) + sizeof(void*) <= 4096);

int64_t blocks_for(const Tensor& x) { return ceil_div(x.numel(), Steps::kBlock); }

/// Calls `body(steps, their dtype, their blocks)` for each run of updates that one launch can take.
void in_launches(std::span<const Update> updates, FunctionRef<void(const Steps&, DType, int64_t)> body) {
  const auto address = [](const Tensor& x) { return x ? x.data<void>() : nullptr; };
  for (auto next = updates.begin(); next != updates.end();) {
    const DType dtype = next->gradient.dtype();
    Steps all = {};
    int64_t blocks = 0;
    for (; next != updates.end() && next->gradient.dtype() == dtype && all.count < Steps::kMax; ++next) {
      Steps::Step& step = all.steps[all.count++];
      step = {address(next->param),
              address(next->gradient),
              {},
              next->gradient.numel(),
              blocks,
              next->rate,
              {},
              next->grad_scale,
              next->l2,
              next->clipping};
      std::ranges::transform(next->state, step.state, address);
      std::ranges::copy(next->options, step.options);
      blocks += blocks_for(next->gradient);
    }
    body(all, dtype, blocks);
  }
}

Function function_for(const char* name, DType dtype) {
  return {"optimizer", fmt::format("{}<{}>", name, type_name(dtype))};
}

void apply_one(Update update) { apply({&update, 1}); }

}  // namespace

void apply(std::span<Update> updates) {
  constexpr std::array kRules = {"sgd", "momentum", "adam"};
  const Update::Rule rule = updates[0].rule;
  in_launches(updates, [&](const Steps& all, DType dtype, int64_t blocks) {
    launch(function_for(kRules[static_cast<size_t>(rule)], dtype), {blocks}, {all});
    if (rule == Update::Rule::Adam) launch(function_for("advance_powers", dtype), {1}, {all});
  });
  for (const Update& update : updates) {
    if (update.clipping == 1) continue;
    update.gradient.storage()->bump_version();
    update.gradient.storage()->bump_epoch();
  }
}

double squared_norm(TensorSpan tensors) {
  constexpr int64_t kWarps = kThreads / kWarp;
  std::vector<Update> updates;
  int64_t count = 0;
  for (const Tensor& x : tensors) updates.push_back({.gradient = x}), count += blocks_for(x) * kWarps;
  const Tensor totals = scratch({count}, DType::Float64);
  int64_t done = 0;
  in_launches(updates, [&](const Steps& all, DType dtype, int64_t blocks) {
    launch(function_for("add_squares", dtype), {blocks}, {all, narrowed(totals, 0, done, blocks * kWarps)});
    done += blocks * kWarps;
  });
  Tensor total = scratch({}, DType::Float64);
  sum(totals, {0}, false, total);
  return total.item().as<double>();
}

void sgd_(const Tensor& param, const Tensor& gradient, double rate, double grad_scale, double l2) {
  apply_one({Update::Rule::Sgd, param, gradient, {}, rate, {}, grad_scale, l2});
}

void momentum_(const Tensor& param, const Tensor& gradient, const Tensor& velocity, double rate, double momentum,
               bool nesterov, double grad_scale, double l2) {
  const std::array<double, 4> options = {momentum, nesterov ? 1.0 : 0.0};
  apply_one({Update::Rule::Momentum, param, gradient, {velocity}, rate, options, grad_scale, l2});
}

void adam_(const Tensor& param, const Tensor& gradient, const Tensor& moment1, const Tensor& moment2,
           const Tensor& moment2_max, const Tensor& beta1_pow, const Tensor& beta2_pow, double rate, double beta1,
           double beta2, double epsilon, double decay, double grad_scale, double l2) {
  // The powers may have any dtype.
  const DType dtype = widened(param.dtype());
  const std::array state = {moment1, moment2, moment2_max, dense(beta1_pow, dtype), dense(beta2_pow, dtype)};
  apply_one({Update::Rule::Adam, param, gradient, state, rate, {beta1, beta2, epsilon, decay}, grad_scale, l2});
  if (!state[3].is(beta1_pow)) copy(beta1_pow, state[3]);
  if (!state[4].is(beta2_pow)) copy(beta2_pow, state[4]);
}

}  // namespace sampan::cuda
