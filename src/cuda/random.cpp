#include "core/random.h"

#include <bit>

#include "cuda/copy.h"
#include "cuda/kernels.h"
#include "cuda/recording.h"
#include "cuda/sort.h"
#include "cuda/walk.h"

namespace sampan::cuda {
namespace {

/// A `seed` other than 0 selects a stream of its own.
Philox next_stream(int64_t seed) {
  if (seed != 0) return {static_cast<uint64_t>(seed)};
  if (Capture::active() != nullptr) return Capture::active()->next_philox();
  const auto [key, number] = random::next_philox_stream();
  return {key, number};
}

void draw(const char* function, const Tensor& result, int64_t seed, const Arguments& parameters) {
  Arguments arguments = {out(result), counter(result.shape()), next_stream(seed)};
  arguments.insert(arguments.end(), parameters.begin(), parameters.end());
  map({"random", function}, std::move(arguments));
}

void check_weights(const Tensor& rows, int64_t count, bool replacement) {
  const Tensor flags = scratch(rows.shape(), DType::Int64);
  const Tensor possible = scratch({rows.dim(0)}, DType::Int64);
  const Check is_weight = add_check([](int64_t bits) {
    require(false, "a weight is {}, and must be finite and at least 0", std::bit_cast<double>(bits));
  });
  map({"random", "check_weight"}, {out(flags), in(rows), is_weight});
  fold({"fold", "Sum"}, rows.shape(), {1}, {&possible, 1}, {in(flags)});
  const Check is_enough = add_check(
      [=](int64_t found) { require(false, "cannot draw {} when only {} weights are above 0", count, found); });
  map({"random", "check_possible"}, {in(possible), replacement ? 1 : count, is_enough});
}

}  // namespace

void uniform(const Ints& /*shape*/, DType dtype, double low, double high, int64_t seed, Tensor& out) {
  draw("uniform", out, seed, {number(low, dtype), number(high, dtype)});
}

void gaussian(const Ints& /*shape*/, DType dtype, double mean, double stddev, int64_t seed, Tensor& out) {
  draw("gaussian", out, seed, {number(mean, dtype), number(stddev, dtype)});
}

void truncated_gaussian(const Ints& /*shape*/, DType /*dtype*/, double mean, double stddev, double low, double high,
                        int64_t seed, Tensor& out) {
  draw("truncated_gaussian", out, seed, {mean, stddev, low, high});
}

void randint(const Ints& /*shape*/, DType /*dtype*/, int64_t low, int64_t high, Tensor& out) {
  draw("randint", out, 0, {low, high});
}

void randperm(int64_t n, DType /*dtype*/, Tensor& out) {
  const Tensor keys = scratch({n}, DType::Int64);
  draw("randint", keys, 0, {int64_t{0}, INT64_MAX});
  copy(out, selected(sorted_items(keys, false), 1, 1));
}

void bernoulli(const Tensor& x, Tensor& out) {
  const Check check = add_check(
      [](int64_t bits) { require(false, "a probability is {}, and must be in [0, 1]", std::bit_cast<double>(bits)); });
  draw("bernoulli", out, 0, {in(x), check});
}

void dropout_mask(const Ints& /*shape*/, DType dtype, double p, double kept, Tensor& out) {
  draw("dropout_mask", out, 0, {static_cast<int64_t>(p * 0x1p31), number(kept, dtype)});
}

void multinomial(const Tensor& x, int64_t count, bool replacement, Tensor& out) {
  if (x.numel() == 0) return;
  const int64_t categories = x.dim(-1);
  const Tensor rows = reshaped(x, {x.numel() / categories, categories});
  Tensor picks = reshaped(out, {rows.dim(0), count});
  check_weights(rows, count, replacement);
  const Tensor work = scratch(rows.shape(), DType::Float64);
  if (!replacement) {
    draw("draw_race", work, 0, {in(rows)});
    return copy(picks, narrowed(selected(sorted_items(work, true), 2, 1), 1, 0, count));
  }
  const Tensor points = scratch(picks.shape(), DType::Float64);
  scan("Sum", work, rows, 1);
  draw("draw_point", points, 0, {in(narrowed(work, 1, categories - 1, 1))});
  searchsorted(work, points, true, picks);
}

}  // namespace sampan::cuda
