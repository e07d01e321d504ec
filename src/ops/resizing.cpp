#include "ops/resizing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sampan {
namespace {

/// Adds to the unfinished last result. Sources past an end repeat it.
void add_tap(TapTable& table, int64_t source, double weight) {
  source = std::clamp<int64_t>(source, 0, table.sources - 1);
  if (std::ssize(table.taps) > table.bounds.back() && table.taps.back().source == source) {
    table.taps.back().weight += weight;
  } else if (weight != 0) {
    table.taps.push_back({source, weight});
  }
}

TapTable transpose(const TapTable& table) {
  TapTable result{table.length(), table.taps, std::vector<int64_t>(table.sources + 1)};
  for (const Tap& tap : table.taps) ++result.bounds[tap.source + 1];
  std::partial_sum(result.bounds.begin(), result.bounds.end(), result.bounds.begin());
  std::vector<int64_t> next = result.bounds;
  for (int64_t i = 0; i < table.length(); ++i) {
    for (const Tap& tap : table[i]) result.taps[next[tap.source]++] = {i, tap.weight};
  }
  return result;
}

/// Keys's cubic convolution kernel, whose slope at distance 1 is `a`.
double cubic_weight(double distance, double a) {
  const double d = std::abs(distance);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

/// Pillow's filter, which widens as the axis shrinks and is cut off at the ends.
void add_smoothed(TapTable& table, double centre, double step, bool cubic) {
  const double stretch = std::max(step, 1.0);
  const double reach = stretch * (cubic ? 2 : 1);
  const auto edge = [&](double at) { return std::llround(std::clamp<double>(at, 0, table.sources)); };
  double total = 0;
  for (int64_t source = edge(centre - reach); source < edge(centre + reach); ++source) {
    const double distance = (source + 0.5 - centre) / stretch;
    const double weight = cubic ? cubic_weight(distance, -0.5) : std::max(1 - std::abs(distance), 0.0);
    add_tap(table, source, weight);
    total += weight;
  }
  for (Tap& tap : std::span(table.taps).subspan(table.bounds.back())) tap.weight /= total;
}

}  // namespace

// Positions are rounded to float32 as Paddle's are, which decides between two nearest neighbours.
TapTable Resizing::table(const Shape& from, const Shape& to, int64_t axis, bool transposed) const {
  if (transposed) return transpose(table(to, from, axis, false));
  const int64_t sources = from.end()[axis];
  const int64_t length = to.end()[axis];
  const double scale = scales[3 + axis];
  auto step = static_cast<float>(scale > 0 ? 1 / scale : static_cast<double>(sources) / length);
  if (align_corners) step = length > 1 ? static_cast<double>(sources - 1) / (length - 1) : 0;
  if (length == 1 && from.size() == 4 && !antialias) step = 0;
  const bool nearest = mode == "nearest";
  const bool cubic = mode == "cubic";
  const float half = align_corners || nearest || (!cubic && align_mode == 1) ? 0 : 0.5;

  TapTable result{sources, {}, {0}};
  for (int64_t i = 0; i < length; ++i) {
    const double at = std::min<double>(step * (static_cast<float>(i) + half) - half, sources + 1);
    const auto below = static_cast<int64_t>(std::floor(at));
    if (antialias) {
      add_smoothed(result, step * (i + 0.5), step, cubic);
    } else if (nearest) {
      add_tap(result, align_corners ? std::llround(at) : below, 1);
    } else if (cubic) {
      for (int64_t source = below - 1; source <= below + 2; ++source) {
        add_tap(result, source, cubic_weight(at - source, -0.75));
      }
    } else {
      add_tap(result, below, 1 - (at - below));
      add_tap(result, below + 1, at - below);
    }
    result.bounds.push_back(std::ssize(result.taps));
  }
  return result;
}

}  // namespace sampan
