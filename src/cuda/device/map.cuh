#pragma once

// Calls a function at each position of a shape. An argument is read or written there if it is one of the four kinds
// of `Walk`, and is otherwise the same everywhere. Halves reach the function as floats.

#include "cuda/device/numbers.cuh"

namespace sampan::cuda {

using Coordinates = int64_t[kMaxAxes];

template <class Start>
struct Walk {
  Start start;
  int64_t strides[kMaxAxes];

  Start at(const Coordinates& position) const {
    int64_t offset = 0;
#pragma unroll
    for (int axis = 0; axis < kMaxAxes; ++axis) offset += position[axis] * strides[axis];
    return start + offset;
  }
};

template <class T, bool Reads, bool Writes>
struct Elements : Walk<T*> {};
template <class T>
using In = Elements<T, true, false>;
template <class T>
using Out = Elements<T, false, true>;
template <class T>
using InOut = Elements<T, true, true>;
/// Gives the offset that a tensor of its strides would be read at.
using Counter = Walk<int64_t>;

/// Stores the coordinates of the `number`-th position among the axes from `first` on. False if it is past the last.
inline bool unravel(const Axes& axes, int first, int64_t number, Coordinates& position) {
#pragma unroll
  for (int axis = 1; axis < kMaxAxes; ++axis) {
    if (axis < first || axis >= axes.rank) continue;
    position[axis] = number % axes.lengths[axis];
    number /= axes.lengths[axis];
  }
  return number == 0;
}

/// One thread's `count` neighbouring values of an argument, of at most `N`.
template <int N, class T>
struct Lanes {
  Lanes(const T& same, const Coordinates& /*position*/, int /*count*/) : same(same) {}
  const T& operator[](int /*lane*/) const { return same; }
  void finish() const {}

  const T& same;
};

template <int N>
struct Lanes<N, Counter> {
  Lanes(const Counter& walk, const Coordinates& position, int /*count*/)
      : first(walk.at(position)), stride(walk.strides[0]) {}
  int64_t operator[](int lane) const { return first + lane * stride; }
  void finish() const {}

  int64_t first;
  int64_t stride;
};

template <int N, class T, bool Reads, bool Writes>
struct Lanes<N, Elements<T, Reads, Writes>> {
  /// Moved in one access.
  struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack {
    T items[N];
  };

  Lanes(const Walk<T*>& walk, const Coordinates& position, int count)
      : first(walk.at(position)), stride(walk.strides[0]), count(count) {
    if constexpr (Reads) {
      Pack pack = {};
      if (is_packed()) {
        pack = *reinterpret_cast<const Pack*>(first);
      } else {
        for_each_lane([&](int lane) { pack.items[lane] = first[lane * stride]; });
      }
      for_each_lane([&](int lane) { values[lane] = widen(pack.items[lane]); });
    }
  }

  Wide<T>& operator[](int lane) { return values[lane]; }

  void finish() const {
    if constexpr (Writes) {
      Pack pack = {};
      for_each_lane([&](int lane) { pack.items[lane] = static_cast<T>(values[lane]); });
      if (is_packed()) {
        store(pack);
      } else {
        for_each_lane([&](int lane) { first[lane * stride] = pack.items[lane]; });
      }
    }
  }

  /// The compiler would split an assignment into a store for each item.
  void store(const Pack& pack) const {
    if constexpr (sizeof(Pack) == 16) {
      __stwb(reinterpret_cast<uint4*>(first), std::bit_cast<uint4>(pack));
    } else if constexpr (sizeof(Pack) == 8) {
      __stwb(reinterpret_cast<uint64_t*>(first), std::bit_cast<uint64_t>(pack));
    } else {
      *reinterpret_cast<Pack*>(first) = pack;
    }
  }

  bool is_packed() const {
    return N > 1 && count == N && stride == 1 && reinterpret_cast<uint64_t>(first) % alignof(Pack) == 0;
  }

  template <class Body>
  void for_each_lane(const Body& body) const {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      if (lane < count) body(lane);
    }
  }

  T* first;
  int64_t stride;
  int count;
  Wide<T> values[N];
};

template <int N, class Body, class... Argument>
void map(const Body& body, const Axes& axes, const Argument&... arguments) {
  const int64_t width = ceil_div(axes.lengths[0], N);
  Coordinates position = {thread_number() % width * N};
  if (!unravel(axes, 1, thread_number() / width, position)) return;
  const int count = static_cast<int>(minimum<int64_t>(N, axes.lengths[0] - position[0]));
  [&](auto&&... lanes) {
#pragma unroll
    for (int lane = 0; lane < N; ++lane) {
      if (lane < count) body(lanes[lane]...);
    }
    (lanes.finish(), ...);
  }(Lanes<N, Argument>(arguments, position, count)...);
}

}  // namespace sampan::cuda
