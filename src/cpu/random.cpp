// Draws from Paddle's stream. Its numbers are those of libstdc++'s distributions, taken one by one in element order.

#include "core/random.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/parallel.h"
#include "cpu/kernels.h"
#include "cpu/special.h"

namespace sampan::cpu {
namespace {

constexpr DTypeSet kDrawn = kFloat - kHalf;

template <class T, class Distribution>
void fill(const Tensor& out, int64_t seed, Distribution distribution) {
  const auto draw_all = [&](random::Engine& engine) {
    std::generate_n(out.data<T>(), out.numel(), [&] { return distribution(engine); });
  };
  if (seed == 0) return random::draw(draw_all);
  random::Engine own(seed);
  draw_all(own);
}

/// Paddle holds the parameters of a distribution in single precision, also for float64 draws.
double single(double x) { return std::isnormal(static_cast<float>(x)) ? static_cast<float>(x) : x; }

double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }

template <class T>
void draw_categories(std::vector<T> weights, std::span<int64_t> picks, bool replacement, random::Engine& engine) {
  for (const T weight : weights)
    require(weight >= 0 && std::isfinite(weight), "a weight is {}, and must be finite and at least 0", weight);
  const int64_t possible = std::ranges::count_if(weights, [](T weight) { return weight > 0; });
  require(possible >= (replacement ? 1 : std::ssize(picks)), "cannot draw {} when only {} weights are above 0",
          picks.size(), possible);
  std::uniform_real_distribution<T> unit(0, 1);
  std::vector<double> bounds(weights.size());
  for (size_t i = 0; i < picks.size(); ++i) {
    if (i == 0 || !replacement) std::inclusive_scan(weights.begin(), weights.end(), bounds.begin(), std::plus(), 0.0);
    picks[i] = std::ranges::upper_bound(bounds, unit(engine) * bounds.back()) - bounds.begin();
    if (!replacement) weights[picks[i]] = 0;
  }
}

/// Fills `out` with what `draw` makes of each element of `x`.
template <class Draw>
void draw_for_each(const Tensor& x, const Tensor& out, Draw draw) {
  visit_dtype<kDrawn>(x.dtype(), [&]<class T>() {
    fill<T>(out, 0,
            [&, next = x.data<T>()](random::Engine& engine) mutable { return static_cast<T>(draw(*next++, engine)); });
  });
}

/// Marsaglia and Tsang's method. libstdc++'s takes its numbers in another order than Paddle's.
double draw_gamma(double shape, random::Engine& engine) {
  require(shape >= 0 && std::isfinite(shape), "a shape is {}, and must be finite and at least 0", shape);
  if (shape == 0) return 0;
  const auto unit = [&] { return 1 - std::uniform_real_distribution()(engine); };
  const double scale = shape < 1 ? std::pow(unit(), 1 / shape) : 1;
  const double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3;
  while (true) {
    const double x = std::normal_distribution()(engine);
    const double root = 1 + x / std::sqrt(9 * d);
    const double v = root * root * root;
    if (v > 0 && std::log(unit()) < x * x / 2 + d * (1 - v + std::log(v))) return scale * d * v;
  }
}

/// Beyond this, libstdc++'s counting distributions could overflow, and then never return.
constexpr double kLargestCount = 0x1p62;

}  // namespace

void uniform(const Ints& /*shape*/, DType /*dtype*/, double low, double high, int64_t seed, Tensor& out) {
  visit_dtype<kDrawn>(out.dtype(), [&]<class T>() {
    fill<T>(out, seed, std::uniform_real_distribution<T>(single(low), single(high)));
  });
}

void gaussian(const Ints& /*shape*/, DType /*dtype*/, double mean, double stddev, int64_t seed, Tensor& out) {
  visit_dtype<kDrawn>(
      out.dtype(), [&]<class T>() { fill<T>(out, seed, std::normal_distribution<T>(single(mean), single(stddev))); });
}

void truncated_gaussian(const Ints& /*shape*/, DType /*dtype*/, double mean, double stddev, double low, double high,
                        int64_t seed, Tensor& out) {
  const double lowest = normal_cdf((low - mean) / stddev);
  const double highest = normal_cdf((high - mean) / stddev);
  visit_dtype<kDrawn>(out.dtype(), [&]<class T>() {
    fill<T>(out, seed, std::uniform_real_distribution<T>(0, 1));
    parallel_for(out.numel(), grain_for(32), [&](int64_t begin, int64_t end) {
      for (T& x : std::span(out.data<T>() + begin, end - begin)) {
        const double z = special::normal_quantile(std::lerp(lowest, highest, double{x}));
        x = static_cast<T>(std::clamp(stddev == 0 ? mean : mean + stddev * z, low, high));
      }
    });
  });
}

void randint(const Ints& /*shape*/, DType dtype, int64_t low, int64_t high, Tensor& out) {
  visit_dtype<DTypeSet::range(DType::Int32, DType::Int64)>(
      dtype, [&]<class T>() { fill<T>(out, 0, std::uniform_int_distribution<T>(low, high - 1)); });
}

void randperm(int64_t n, DType dtype, Tensor& out) {
  visit_dtype<DTypeSet::range(DType::Int32, DType::Int64) | kDrawn>(dtype, [&]<class T>() {
    T* values = out.data<T>();
    for (int64_t i = 0; i < n; ++i) values[i] = static_cast<T>(i);
    random::draw([&](random::Engine& engine) { std::shuffle(values, values + n, engine); });
  });
}

void bernoulli(const Tensor& x, Tensor& out) {
  draw_for_each(x, out, []<class T>(T p, random::Engine& engine) {
    require(p >= 0 && p <= 1, "a probability is {}, and must be in [0, 1]", p);
    return std::uniform_real_distribution<T>()(engine) < p;
  });
}

void poisson(const Tensor& x, Tensor& out) {
  draw_for_each(x, out, [](double rate, random::Engine& engine) {
    require(rate >= 0 && rate <= kLargestCount, "a rate is {}, and must be in [0, 2**62]", rate);
    // A rate of 0 is outside the distribution's domain, but takes a number from the stream like any other.
    return std::poisson_distribution<int64_t>(std::max(rate, std::numeric_limits<double>::min()))(engine);
  });
}

void standard_gamma(const Tensor& x, Tensor& out) {
  draw_for_each(x, out, []<class T>(T shape, random::Engine& engine) {
    // Never 0, so that a draw has a logarithm.
    return std::max<double>(draw_gamma(shape, engine), std::numeric_limits<T>::min());
  });
}

void binomial(const Tensor& count, const Tensor& p, Tensor& out) {
  fill<int64_t>(out, 0, [&, i = int64_t{0}](random::Engine& engine) mutable {
    const double trials = count.data<double>()[i];
    const double chance = p.data<double>()[i++];
    require(trials >= 0 && trials <= kLargestCount, "a count is {}, and must be in [0, 2**62]", trials);
    require(chance >= 0 && chance <= 1, "a probability is {}, and must be in [0, 1]", chance);
    return std::binomial_distribution(static_cast<int64_t>(trials), chance)(engine);
  });
}

void multinomial(const Tensor& x, int64_t count, bool replacement, Tensor& out) {
  const int64_t categories = x.dim(-1);
  visit_dtype<kDrawn>(x.dtype(), [&]<class T>() {
    random::draw([&](random::Engine& engine) {
      for (int64_t row = 0; row < x.numel() / categories; ++row) {
        const T* weights = x.data<T>() + row * categories;
        draw_categories<T>({weights, weights + categories}, std::span(out.data<int64_t>() + row * count, count),
                           replacement, engine);
      }
    });
  });
}

}  // namespace sampan::cpu
