#pragma once

// Reductions and scans. A fold makes a state `of` each element, `join`s two states, and gives the `result` of one.

#include "cuda/device/map.cuh"

namespace sampan::cuda {

/// The result of a fold that has two.
template <class T>
struct Pair {
  T first;
  T second;
};

struct Plainly {
  static auto of(auto x, auto... /*position*/) { return x; }
  static auto result(auto total, int64_t /*count*/) { return total; }
};

// clang-format off
struct Sum : Plainly { template <class T> static T join(T a, T b) { return static_cast<T>(a + b); } };
struct Max : Plainly { static auto join(auto a, auto b) { return maximum(a, b); } };
struct Min : Plainly { static auto join(auto a, auto b) { return minimum(a, b); } };
struct LogSumExp : Plainly { static double join(double a, double b) { return log_add_exp(a, b); } };
struct SumOfSquares : Sum { static auto of(auto x) { return x * x; } };
struct Dot : Sum { template <class T> static T of(T a, T b) { return static_cast<T>(a * b); } };
// clang-format on

struct Product : Plainly {
  /// Near 1, float32 would round every product down a little more often than up.
  template <class T>
  static auto of(T x, auto... /*position*/) {
    return std::conditional_t<std::floating_point<T>, double, T>(x);
  }
  template <class T>
  static T join(T a, T b) {
    return static_cast<T>(a * b);
  }
};

struct Mean : Sum {
  /// The mean of integers fits their dtype where their sum may not.
  template <class T>
  static auto of(T x) {
    return std::conditional_t<std::integral<T>, int64_t, T>(x);
  }
  static auto result(auto total, int64_t count) { return total / static_cast<decltype(abs(total))>(count); }
};

/// The first or the last position of the largest element, or of the smallest. NaN wins either way.
template <bool Last>
struct Extremum {
  template <class T>
  static Pair<int64_t> of(T x, int64_t position, bool largest) {
    return {largest || is_nan(x) ? sort_key(x) : ~sort_key(x), position};
  }
  static Pair<int64_t> join(Pair<int64_t> a, Pair<int64_t> b) {
    return (a.first == b.first ? (a.second > b.second) == Last : a.first > b.first) ? a : b;
  }
  static int64_t result(Pair<int64_t> best, int64_t /*count*/) { return best.second; }
};

template <class T, class Result>
void store(T* first, T* /*second*/, int64_t at, Result result) {
  first[at] = convert<T>(result);
}

template <class T, class Result>
void store(T* first, T* second, int64_t at, Pair<Result> results) {
  first[at] = convert<T>(results.first);
  second[at] = convert<T>(results.second);
}

/// With several blocks along y, each leaves its part in `spare`. The order of joining depends only on the shape.
template <class Fold, class T, class... Argument>
void fold(const Folding& f, uint8_t* spare, T* first, T* second, const Argument&... arguments) {
  const int along = kThreads / f.across;
  const int lane = f.is_columns ? threadIdx.x / f.across : threadIdx.x % along;
  const int64_t result = int64_t{blockIdx.x} * f.across + (f.is_columns ? threadIdx.x % f.across : threadIdx.x / along);
  Coordinates position = {};
  unravel(f.axes, Folding::kFolded, result, position);
  const auto element = [&] { return Fold::of(Lanes<1, Argument>(arguments, position, 1)[0]...); };
  using State = decltype(element());
  static_assert(sizeof(State) <= kStateBytes);
  State* const parts = reinterpret_cast<State*>(spare);

  const int64_t length = f.parts > 0 ? f.parts : f.length;
  const int64_t top = int64_t{blockIdx.y} * along;
  const int64_t lanes = result < f.results ? minimum<int64_t>(along, length - top) : 0;
  __shared__ uint64_t memory[kThreads * kStateBytes / 8];
  State* const own = reinterpret_cast<State*>(memory) + threadIdx.x;
  if (lane < lanes) {
    const int64_t step = int64_t{gridDim.y} * along;
    // The items are taken in order, so the position moves on with a carry: a division for each would cost more.
    const int64_t width = f.axes.lengths[0];
    const int64_t rows = step / width, columns = step % width;
    position[0] = (top + lane) % width, position[1] = (top + lane) / width;
    const auto item = [&](int64_t i) {
      const State state = f.parts > 0 ? parts[i * f.results + result] : element();
      position[0] += columns, position[1] += rows;
      if (position[0] >= width) position[0] -= width, ++position[1];
      return state;
    };
    // In runs, which keeps rounding errors small.
    constexpr int64_t kRun = 32;
    const auto run_from = [&](int64_t begin) {
      const int64_t end = minimum(begin + kRun * step, length);
      State total = item(begin);
#pragma unroll 4
      for (int64_t i = begin + step; i < end; i += step) total = Fold::join(total, item(i));
      return total;
    };
    State total;
    for (int64_t i = top + lane; i < length; i += kRun * step) {
      const State run = run_from(i);
      total = i == top + lane ? run : Fold::join(total, run);
    }
    *own = total;
  }
  for (int gap = along / 2; gap > 0; gap /= 2) {
    __syncthreads();
    if (lane < gap && lane + gap < lanes) *own = Fold::join(*own, own[f.is_columns ? gap * f.across : gap]);
  }
  if (lane > 0 || lanes == 0) return;
  if (gridDim.y == 1) return store(first, second, result, Fold::result(*own, f.length));
  parts[blockIdx.y * f.results + result] = *own;
}

/// A thread takes a `piece` of a line. If there are several, phase 0 folds each and phase 1 joins their totals.
template <class Fold, class Result, class T, class... Option>
void scan(const Lines& lines, int64_t piece, int64_t phase, uint8_t* spare, Result* out, const T* x,
          Option... options) {
  const int64_t pieces = ceil_div(lines.length, piece);
  const int64_t line = thread_number() % lines.count;
  const int64_t own = thread_number() / lines.count;
  if (own >= (phase == 1 ? 1 : pieces)) return;
  const int64_t start = start_of(lines, line);
  // A long float32 scan would otherwise lose its small terms.
  using Total = std::conditional_t<std::floating_point<Wide<T>>, double, T>;
  const auto element = [&](int64_t i) { return Fold::of(convert<Total>(x[start + i * lines.stride]), i, options...); };
  using State = decltype(element(0));
  const auto total_of = [&](int64_t i) -> State& { return reinterpret_cast<State*>(spare)[i * lines.count + line]; };
  if (phase == 1) {
    for (int64_t i = 1; i < pieces; ++i) total_of(i) = Fold::join(total_of(i - 1), total_of(i));
    return;
  }
  State total = element(own * piece);
  if (phase == 2 && own > 0) total = Fold::join(total_of(own - 1), total);
  for (int64_t i = own * piece; i < minimum(own * piece + piece, lines.length); ++i) {
    if (i > own * piece) total = Fold::join(total, element(i));
    if (phase == 2) out[start + i * lines.stride] = convert<Result>(Fold::result(total, i + 1));
  }
  if (phase == 0) total_of(own) = total;
}

}  // namespace sampan::cuda
