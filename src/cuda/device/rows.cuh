#pragma once

// Kernels that need a total over each line before they can write it. The threads along a block's x share a line.

#include "cuda/device/numbers.cuh"

namespace sampan::cuda {

class Row {
 public:
  explicit Row(const Lines& lines)
      : number(int64_t{blockIdx.x} * blockDim.y + threadIdx.y),
        start(start_of(lines, number)),
        exists(number < lines.count),
        lines_(lines) {}

  /// Calls `body(offset, position)` on this thread's share.
  template <class Body>
  void each(const Body& body) const {
    for (int64_t i = threadIdx.x; i < lines_.length; i += blockDim.x) body(start + i * lines_.stride, i);
  }

  template <class Term>
  auto sum(const Term& term) const {
    return fold(decltype(term(0, 0))(0), term, [](auto a, auto b) { return a + b; });
  }

  template <class Term>
  auto max(const Term& term) const {
    return fold(decltype(term(0, 0))(-kInfinity), term, [](auto a, auto b) { return maximum(a, b); });
  }

  const int64_t number;
  const int64_t start;
  const bool exists;

 private:
  /// A line has one thread, one warp or the whole block. All get the same total.
  template <class T, class Term, class Join>
  T fold(T total, const Term& term, const Join& join) const {
    each([&](int64_t at, int64_t i) { total = join(total, term(at, i)); });
    if (blockDim.x == 1) return total;
    for (int gap = kWarp / 2; gap > 0; gap /= 2) total = join(total, __shfl_xor_sync(~0U, total, gap));
    if (blockDim.x == kWarp) return total;
    __shared__ T by_warp[kThreads / kWarp];
    __syncthreads();
    if (threadIdx.x % kWarp == 0) by_warp[threadIdx.x / kWarp] = total;
    __syncthreads();
    total = by_warp[0];
    for (int warp = 1; warp < kThreads / kWarp; ++warp) total = join(total, by_warp[warp]);
    return total;
  }

  const Lines& lines_;
};

/// The exponentials of a line, less its largest element. Only the first `seen` count.
template <class T>
struct Weights {
  Weights(const Row& row, const T* x, int64_t seen) : x(x), seen(seen) {
    top = row.max([&](int64_t at, int64_t i) { return i < seen ? widen(x[at]) : Wide<T>(-kInfinity); });
    total = row.sum(*this);
  }
  Wide<T> operator()(int64_t at, int64_t i) const { return i < seen ? exp(widen(x[at]) - top) : 0; }
  Wide<T> log_share(int64_t at) const { return widen(x[at]) - top - log(total); }

  const T* x;
  int64_t seen;
  Wide<T> top;
  Wide<T> total;
};

/// No weight is below `least`. If `queries` is not 0, the lines are theirs in turn, and each sees no later key.
template <class T>
void softmax(const Lines& lines, T* out, const T* x, double least, int64_t queries) {
  const Row row(lines);
  if (!row.exists) return;
  const Weights weights(row, x, queries > 0 ? row.number % queries + 1 : lines.length);
  row.each([&](int64_t at, int64_t i) {
    out[at] = T(i < weights.seen ? maximum(weights(at, i), Wide<T>(least)) / weights.total : 0);
  });
}

template <class T>
void log_softmax(const Lines& lines, T* out, const T* x) {
  const Row row(lines);
  if (!row.exists) return;
  const Weights weights(row, x, lines.length);
  row.each([&](int64_t at, int64_t) { out[at] = T(weights.log_share(at)); });
}

template <class T>
void softmax_grad(const Lines& lines, T* out, const T* grad, const T* y) {
  const Row row(lines);
  if (!row.exists) return;
  const auto expected = row.sum([&](int64_t at, int64_t) { return widen(grad[at]) * widen(y[at]); });
  row.each([&](int64_t at, int64_t) { out[at] = T(widen(y[at]) * (widen(grad[at]) - expected)); });
}

template <class T>
void log_softmax_grad(const Lines& lines, T* out, const T* grad, const T* y) {
  const Row row(lines);
  if (!row.exists) return;
  const auto total = row.sum([&](int64_t at, int64_t) { return widen(grad[at]); });
  row.each([&](int64_t at, int64_t) { out[at] = T(widen(grad[at]) - exp(widen(y[at])) * total); });
}

/// The loss, or with `upstream` its gradient.
template <class T>
void cross_entropy(const Lines& lines, T* out, const T* upstream, const T* logits, const int64_t* labels,
                   int64_t ignored, const Check& check) {
  const Row row(lines);
  if (!row.exists) return;
  const int64_t label = labels[row.number];
  const bool counts = label != ignored && verify(check, label >= 0 && label < lines.length, label);
  const Weights weights(row, logits, lines.length);
  if (upstream == nullptr) {
    if (threadIdx.x == 0) out[row.number] = T(counts ? 0 - weights.log_share(row.start + label) : 0);
    return;
  }
  const Wide<T> grad = widen(upstream[row.number]);
  row.each([&](int64_t at, int64_t i) {
    out[at] = T(counts ? weights(at, i) * (grad / weights.total) - (i == label ? grad : 0) : 0);
  });
}

template <class T>
struct Standardised {
  Standardised(const Row& row, const T* x, int64_t length, double epsilon, bool centre) : x(x) {
    const auto gap = [&](int64_t at, int64_t) { return widen(x[at]) - mean; };
    // The second round finds what rounding lost in the first.
    for (int round = 0; centre && round < 2; ++round) mean += row.sum(gap) / length;
    variance = row.sum([&](int64_t at, int64_t i) { return gap(at, i) * gap(at, i); }) / length;
    inverse = 1 / sqrt(variance + Wide<T>(epsilon));
  }
  Wide<T> operator()(int64_t at) const { return (widen(x[at]) - mean) * inverse; }

  const T* x;
  Wide<T> mean = 0;
  Wide<T> variance;
  Wide<T> inverse;
};

template <class T>
Wide<T> element_or(const T* vector, int64_t i, Wide<T> absent) {
  return vector != nullptr ? widen(vector[i]) : absent;
}

template <class T>
void layer_norm(const Lines& lines, T* out, const T* x, const T* weight, const T* bias, double epsilon, bool centre) {
  const Row row(lines);
  if (!row.exists) return;
  const Standardised y(row, x, lines.length, epsilon, centre);
  row.each([&](int64_t at, int64_t i) { out[at] = T(y(at) * element_or(weight, i, 1) + element_or(bias, i, 0)); });
}

/// It leaves each line's moments for the gradients of the weight and the bias.
template <class T>
void layer_norm_grad(const Lines& lines, T* out, Wide<T>* means, Wide<T>* variances, const T* upstream, const T* x,
                     const T* weight, double epsilon, bool centre) {
  const Row row(lines);
  if (!row.exists) return;
  const Standardised y(row, x, lines.length, epsilon, centre);
  const auto grad = [&](int64_t at, int64_t i) { return widen(upstream[at]) * element_or(weight, i, 1); };
  const Wide<T> shift = centre ? row.sum(grad) / lines.length : 0;
  const Wide<T> slope = row.sum([&](int64_t at, int64_t i) { return grad(at, i) * y(at); }) / lines.length;
  row.each([&](int64_t at, int64_t i) { out[at] = T((grad(at, i) - shift - y(at) * slope) * y.inverse); });
  if (threadIdx.x > 0) return;
  means[row.number] = y.mean;
  variances[row.number] = y.variance;
}

}  // namespace sampan::cuda
