#include "cuda/walk.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "cuda/copy.h"

namespace sampan::cuda {
namespace {

/// Neighbouring elements that a thread of a map takes, so that it can move 16 bytes of float32 at once.
constexpr int kLanes = 4;

Argument walking(const char* kind, const Tensor& x) {
  Argument argument = pointer(x, x.dtype());
  argument.type.replace(0, argument.type.find('<'), kind);
  argument.walked = x;
  return argument;
}

/// An axis of a walk, and each argument's stride along it.
struct Axis {
  int64_t length = 1;
  SmallVector<int64_t, 8> strides;
};

/// Some axes of `shape`, innermost first, with neighbours merged wherever every argument allows it.
std::vector<Axis> merged(const Shape& shape, Ints order, const Arguments& arguments, bool in_memory_order) {
  const auto stride = [&](const Argument& argument, int64_t axis) -> int64_t {
    const Tensor& x = argument.walked;
    const int64_t own = x ? axis - std::ssize(shape) + x.rank() : -1;
    return own < 0 || x.dim(own) == 1 ? 0 : x.strides()[own];
  };
  std::ranges::reverse(order);
  if (in_memory_order) {
    std::ranges::stable_sort(order, {}, [&](int64_t axis) {
      // An axis that is broadcast goes outermost.
      return static_cast<uint64_t>(std::abs(stride(arguments[0], axis)) - 1);
    });
  }
  std::vector<Axis> axes;
  for (const int64_t i : order) {
    if (shape[i] == 1) continue;
    Axis axis{shape[i]};
    for (const Argument& argument : arguments) axis.strides.push_back(stride(argument, i));
    const auto continues = [&](int64_t outer, int64_t inner) { return outer == inner * axes.back().length; };
    if (!axes.empty() && std::ranges::equal(axis.strides, axes.back().strides, continues)) {
      axes.back().length *= axis.length;
    } else {
      axes.push_back(std::move(axis));
    }
  }
  return axes;
}

/// Gives the walked arguments their strides, and returns the lengths.
Axes lay_out(std::span<const Axis> axes, Arguments& arguments) {
  Axes lengths{std::ssize(axes), {1}};
  for (size_t axis = 0; axis < axes.size(); ++axis) lengths.lengths[axis] = axes[axis].length;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].walked) continue;
    arguments[i].words.resize(1 + kMaxAxes);
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (axes[axis].length > 1) arguments[i].words[1 + axis] = axes[axis].strides[i];
    }
  }
  return lengths;
}

bool is_counter(const Argument& argument) { return argument.walked && !argument.walked.storage(); }

void map_axes(const char* file, std::string_view lambda, std::span<const Axis> axes, Arguments arguments) {
  if (axes.size() > kMaxAxes) {
    for (int64_t position = 0; position < axes.back().length; ++position) {
      map_axes(file, lambda, axes.first(axes.size() - 1), arguments);
      for (size_t i = 0; i < arguments.size(); ++i) {
        const Tensor& x = arguments[i].walked;
        if (x) arguments[i].words[0] += axes.back().strides[i] * (is_counter(arguments[i]) ? 1 : x.item_size());
      }
    }
    return;
  }
  // A function that counts finds its own elements, which neighbouring threads should share.
  const bool has_lanes = std::ranges::none_of(arguments, is_counter);
  const Axes lengths = lay_out(axes, arguments);
  int64_t threads = ceil_div(lengths.lengths[0], has_lanes ? kLanes : 1);
  for (size_t axis = 1; axis < axes.size(); ++axis) threads *= axes[axis].length;
  arguments.insert(arguments.begin(), lengths);
  launch({file, fmt::format("map<{}>", has_lanes ? kLanes : 1)}, thread_for_each(threads), arguments, lambda);
}

Ints all_axes(const Shape& shape) {
  Ints axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

}  // namespace

Argument in(const Tensor& x) { return walking("In", x); }
Argument out(const Tensor& x) { return walking("Out", x); }
Argument in_out(const Tensor& x) { return walking("InOut", x); }
Argument in_or(const Tensor& x, const Scalar& absent, DType dtype) { return x ? in(x) : number(absent, dtype); }

Argument counter(Layout layout) {
  Argument argument("Counter", &layout.offset, sizeof(layout.offset));
  argument.walked = Tensor(nullptr, std::move(layout), DType::Int64);
  return argument;
}

void map_lambda(const char* file, std::string_view lambda, Arguments arguments) {
  const Tensor first = arguments[0].walked;
  if (first.numel() == 0) return;
  const std::vector<Axis> axes = merged(first.shape(), all_axes(first.shape()), arguments, !first.is_contiguous());
  map_axes(file, lambda, axes, std::move(arguments));
}

void map(const Function& function, Arguments arguments) {
  map_lambda(function.file, "[](auto&&... all) { " + function.name + "(all...); }", std::move(arguments));
}

void fold(const Function& kind, const Shape& shape, const Ints& axes, TensorSpan results, Arguments arguments) {
  Ints others;
  std::ranges::copy_if(all_axes(shape), std::back_inserter(others), [&](int64_t i) { return !axes.contains(i); });
  std::vector<Axis> folded = merged(shape, axes, arguments, true);
  const std::vector<Axis> kept = merged(shape, others, arguments, false);
  if (folded.size() > Folding::kFolded || kept.size() > kMaxAxes - Folding::kFolded) {
    // Copies with the folded axes last have one axis of each kind.
    Ints order = others;
    order.append(axes.begin(), axes.end());
    const Shape matrix = {results[0].numel(), product(shape) / results[0].numel()};
    for (Argument& argument : arguments) {
      if (argument.walked) argument = in(reshaped(dense(permuted(broadcast(argument.walked, shape), order)), matrix));
    }
    return fold(kind, matrix, {1}, results, std::move(arguments));
  }

  Folding f{.results = results[0].numel(), .length = product(shape) / results[0].numel()};
  const auto step = [](const std::vector<Axis>& some) {
    return static_cast<uint64_t>(std::abs(some[0].strides[0]) - 1);
  };
  f.is_columns = !kept.empty() && (folded.empty() || step(kept) < step(folded));
  folded.resize(Folding::kFolded);
  folded.insert(folded.end(), kept.begin(), kept.end());
  f.axes = lay_out(folded, arguments);

  // A thread takes at least this many elements before another is brought in.
  constexpr int64_t kShare = 8;
  const auto threads_for = [](int64_t length, int64_t most) {
    return static_cast<int>(std::min<int64_t>(std::bit_ceil<uint64_t>(ceil_div(length, kShare)), most));
  };
  const int64_t least_across = f.is_columns ? std::min<int64_t>(std::bit_ceil<uint64_t>(f.results), kWarp) : 1;
  const int along = threads_for(f.length, kThreads / least_across);
  f.across = kThreads / along;
  const int64_t blocks = ceil_div(f.results, f.across);
  const int64_t parts =
      std::clamp<int64_t>(int64_t{8} * gpu().multiprocessors / blocks, 1, ceil_div(f.length, 4 * kShare * along));
  const Tensor spare = parts > 1 ? scratch({parts * f.results * kStateBytes}, DType::UInt8) : Tensor();
  const Tensor second = results.size() > 1 ? results[1] : Tensor();
  arguments.insert(arguments.begin(),
                   {f, pointer(spare, DType::UInt8), results[0], pointer(second, results[0].dtype())});
  const Function function{kind.file, "fold<" + kind.name + ">"};
  launch(function, {blocks, parts}, arguments);
  if (parts == 1) return;
  f.parts = parts;
  f.across = kThreads / threads_for(parts, kThreads);
  arguments[0] = f;
  launch(function, {ceil_div(f.results, f.across)}, arguments);
}

Lines lines_of(const Shape& shape, int64_t axis) {
  const AxisSplit split(shape, axis);
  return {split.outer * split.inner, split.length, split.inner};
}

void scan(const char* kind, const Tensor& result, const Tensor& x, int64_t axis, const Arguments& options) {
  if (x.numel() == 0) return;
  const Lines lines = lines_of(x.shape(), axis);
  const bool is_busy = lines.count >= int64_t{kThreads} * gpu().multiprocessors;
  // Where the totals have no spare digits, the order shows, so it is the CPU's.
  const bool is_in_order = (kComplex | only(DType::Float64)).has(x.dtype());
  const int64_t piece =
      is_busy || is_in_order ? lines.length : std::max<int64_t>(std::llround(std::sqrt(lines.length)), 64);
  const int64_t pieces = ceil_div(lines.length, piece);
  const Tensor spare = pieces > 1 ? scratch({pieces * lines.count * kStateBytes}, DType::UInt8) : Tensor();
  for (int64_t phase = pieces > 1 ? 0 : 2; phase < 3; ++phase) {
    Arguments arguments = {lines, piece, phase, pointer(spare, DType::UInt8), result, x};
    arguments.insert(arguments.end(), options.begin(), options.end());
    launch({"fold", fmt::format("scan<{}>", kind)}, thread_for_each(lines.count * (phase == 1 ? 1 : pieces)),
           arguments);
  }
}

}  // namespace sampan::cuda
