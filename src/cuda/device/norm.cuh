#pragma once

// The folds and the maps of batch and group normalisation.

#include "cuda/device/elementwise.cuh"
#include "cuda/device/fold.cuh"

namespace sampan::cuda {

/// The mean and the biased variance, joined as Chan, Golub and LeVeque do, so that no precision cancels.
struct Moments {
  template <class T>
  struct State {
    T count;
    T mean;
    T squares;
    /// It gives the mean with fewer roundings.
    T sum;
  };

  template <class T>
  static State<T> of(T x) {
    return {1, x, x - x, x};
  }
  template <class T>
  static State<T> join(State<T> a, State<T> b) {
    const T gap = b.mean - a.mean;
    const T share = b.count / (a.count + b.count);
    return {a.count + b.count, a.mean + gap * share, a.squares + b.squares + gap * gap * (a.count * share),
            a.sum + b.sum};
  }
  template <class T>
  static Pair<T> result(State<T> all, int64_t count) {
    return {all.sum / count, all.squares / count};
  }
};

/// The sums of a weighted gradient times the standardised input, and of that gradient alone.
struct Projections : Plainly {
  template <class T>
  static Pair<T> of(T grad, T weight, T x, T mean, T variance, T epsilon) {
    return {grad * weight * ((x - mean) * rsqrt(variance + epsilon)), grad * weight};
  }
  template <class T>
  static Pair<T> join(Pair<T> a, Pair<T> b) {
    return {a.first + b.first, a.second + b.second};
  }
};

template <class T>
void normalise(T& out, T x, T mean, T variance, T weight, T bias, T epsilon) {
  out = normalise_expression(x, mean, variance, weight, bias, epsilon);
}

/// `slope` and `shift` are the projections, and `share` is one over their count, or 0 if the moments are constants.
template <class T>
void normalise_grad(T& out, T grad, T weight, T x, T mean, T variance, T epsilon, T slope, T shift, T gain, T share) {
  const T inverse = rsqrt(variance + epsilon);
  out = (grad * weight - (share == 0 ? 0 : (shift + (x - mean) * inverse * slope) * (gain * share))) * inverse;
}

}  // namespace sampan::cuda
