// Batch and group normalisation: sums down the columns of channels-last memory, a little arithmetic for each channel,
// and one affine pass.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/parallel.h"
#include "cpu/channels_last.h"
#include "cpu/copy.h"
#include "cpu/kernels.h"
#include "cpu/normalization.h"

namespace sampan::cpu {
namespace {

constexpr DTypeSet kComputed = kFloat - kHalf;
/// Rows that are added up in the tensor's own precision. Their sums are added in double.
constexpr int64_t kSummedRows = 256;
/// Rows from which a mean is guessed. Squares are taken around the guess, so that one pass loses no precision.
constexpr int64_t kSampledRows = 8;

/// A number for each channel of each sample.
using Numbers = std::vector<double>;

struct Moments {
  Numbers mean;
  Numbers variance;
};

Numbers numbers_of(const Tensor& vector, int64_t count, double absent = 0) {
  if (!vector) return Numbers(count, absent);
  const Tensor wide = dense(vector, DType::Float64);
  return {wide.data<double>(), wide.data<double>() + count};
}

/// An image as [samples, rows, channels], in which each `group` of adjacent channels of a sample shares its moments.
/// For batch normalisation, the whole batch is one sample.
template <class T>
class Image {
 public:
  Image(const Tensor& x, int64_t samples, int64_t group)
      : x_(channels_last(x)),
        samples_(samples),
        channels_(x.dim(1)),
        rows_(x.numel() / samples / channels_),
        group_(group) {}

  Moments moments() const {
    std::vector<T> guess(size());
    const int64_t sampled = std::min(rows_, kSampledRows);
    for (int64_t sample = 0; sample < samples_; ++sample) {
      for (int64_t i = 0; i < sampled; ++i) {
        const T* row = x_.data<T>() + (sample * rows_ + (2 * i + 1) * rows_ / (2 * sampled)) * channels_;
        for (int64_t c = 0; c < channels_; ++c) guess[sample * channels_ + c] += row[c] / sampled;
      }
    }
    auto [mean, variance] = sums(x_, guess, guess);
    for (int64_t i = 0; i < size(); ++i) {
      const double error = mean[i] / rows_;
      mean[i] = guess[i] + error;
      variance[i] = std::max(variance[i] / rows_ - error * error, 0.0);
    }
    const Numbers shared = over_groups(mean);
    for (int64_t i = 0; i < size(); ++i) variance[i] += (mean[i] - shared[i]) * (mean[i] - shared[i]);
    return {shared, over_groups(variance)};
  }

  void normalise(const Moments& moments, const Tensor& weight, const Tensor& bias, double epsilon,
                 const Tensor& out) const {
    const Numbers scales = numbers_of(weight, channels_, 1);
    const Numbers shifts = numbers_of(bias, channels_);
    std::vector<T> scale(size());
    std::vector<T> shift(size());
    for (int64_t i = 0; i < size(); i += channels_) {
      for (int64_t c = 0; c < channels_; ++c) {
        scale[i + c] = scales[c] / std::sqrt(moments.variance[i + c] + epsilon);
        shift[i + c] = shifts[c];
      }
    }
    const std::vector<T> centre(moments.mean.begin(), moments.mean.end());
    affine({}, {centre.data(), scale.data(), shift.data()}, out);
  }

  void backward(const Tensor& upstream, const Moments& moments, bool own_moments, const Tensor& weight, double epsilon,
                TensorSpan grads) const {
    const Tensor grad = channels_last(upstream);
    const Numbers scales = numbers_of(weight, channels_, 1);
    const std::vector<T> centre(moments.mean.begin(), moments.mean.end());
    auto [totals, products] = sums(grad, std::vector<T>(size()), centre);
    Numbers weight_grad(channels_);
    Numbers bias_grad(channels_);
    Numbers inverse(size());
    std::vector<T> gain(size());
    for (int64_t sample = 0, i = 0; sample < samples_; ++sample) {
      for (int64_t c = 0; c < channels_; ++c, ++i) {
        inverse[i] = 1 / std::sqrt(moments.variance[i] + epsilon);
        weight_grad[c] += products[i] * inverse[i];
        bias_grad[c] += totals[i];
        gain[i] = scales[c] * inverse[i];
        totals[i] *= -scales[c] * inverse[i] / rows_;
        products[i] *= -scales[c] * inverse[i] * inverse[i] * inverse[i] / rows_;
      }
    }
    std::ranges::copy(weight_grad, grads[1].data<T>());
    std::ranges::copy(bias_grad, grads[2].data<T>());
    std::vector<T> scale(size());
    std::vector<T> shift(size());
    if (own_moments) {
      std::ranges::copy(over_groups(products), scale.begin());
      std::ranges::copy(over_groups(totals), shift.begin());
    }
    affine(grad, {centre.data(), scale.data(), shift.data(), gain.data()}, grads[0]);
  }

 private:
  int64_t size() const { return samples_ * channels_; }

  /// Replaces each number with the mean of its group.
  Numbers over_groups(Numbers numbers) const {
    for (auto first = numbers.begin(); group_ > 1 && first != numbers.end(); first += group_) {
      std::fill_n(first, group_, std::reduce(first, first + group_) / group_);
    }
    return numbers;
  }

  /// Calls `body(block, its rows, its offset, that of its sample's numbers)`.
  void for_each_block(FunctionRef<void(int64_t, Rows, int64_t, int64_t)> body) const {
    const int64_t blocks = ceil_div(rows_, block_rows());
    parallel_for(samples_ * blocks, grain_for(block_rows() * channels_), [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        const int64_t top = block % blocks * block_rows();
        body(block, {std::min(block_rows(), rows_ - top), channels_}, (block / blocks * rows_ + top) * channels_,
             block / blocks * channels_);
      }
    });
  }

  /// Even a small image comes in enough blocks to share among threads.
  int64_t block_rows() const { return std::clamp<int64_t>(ceil_div(rows_, 8), 16, kSummedRows); }

  std::pair<Numbers, Numbers> sums(const Tensor& a, const std::vector<T>& a_centre,
                                   const std::vector<T>& centre) const {
    const int64_t blocks = ceil_div(rows_, block_rows());
    const Tensor partial = Tensor::empty({samples_, blocks, 2, channels_}, x_.dtype());
    const auto column_sums = norm_kernels<T>().column_sums;
    for_each_block([&](int64_t block, Rows rows, int64_t at, int64_t i) {
      T* const totals = partial.data<T>() + 2 * block * channels_;
      column_sums(rows, a.data<T>() + at, &a_centre[i], x_.data<T>() + at, &centre[i], totals, totals + channels_);
    });
    Numbers totals(size());
    Numbers products(size());
    const T* from = partial.data<T>();
    for (int64_t block = 0; block < samples_ * blocks; ++block, from += 2 * channels_) {
      const int64_t i = block / blocks * channels_;
      for (int64_t c = 0; c < channels_; ++c) {
        totals[i + c] += from[c];
        products[i + c] += from[channels_ + c];
      }
    }
    return {std::move(totals), std::move(products)};
  }

  void affine(const Tensor& other, Affine<T> by, const Tensor& out) const {
    const auto kernel = norm_kernels<T>().affine;
    for_each_block([&](int64_t, Rows rows, int64_t at, int64_t i) {
      kernel(rows, x_.data<T>() + at, other ? other.data<T>() + at : nullptr,
             {by.centre + i, by.scale + i, by.shift + i, other ? by.gain + i : nullptr}, out.data<T>() + at);
    });
  }

  Tensor x_;
  int64_t samples_;
  int64_t channels_;
  int64_t rows_;
  int64_t group_;
};

Moments given(const Tensor& mean, const Tensor& variance) {
  return {numbers_of(mean, mean.numel()), numbers_of(variance, mean.numel())};
}

void fill(Tensor& first, Tensor& second, double value) {
  for (Tensor* tensor : {&first, &second}) full({}, value, tensor->dtype(), *tensor);
}

}  // namespace

void batch_moments(const Tensor& x, Tensor& mean, Tensor& variance) {
  if (x.numel() == 0) return fill(mean, variance, NAN);
  visit_dtype<kComputed>(x.dtype(), [&]<class T>() {
    const Moments moments = Image<T>(x, 1, 1).moments();
    std::ranges::copy(moments.mean, mean.data<T>());
    std::ranges::copy(moments.variance, variance.data<T>());
  });
}

void batch_norm(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& weight, const Tensor& bias,
                double epsilon, bool /*own_moments*/, Tensor& out) {
  if (x.numel() == 0) return;
  visit_dtype<kComputed>(
      x.dtype(), [&]<class T>() { Image<T>(x, 1, 1).normalise(given(mean, variance), weight, bias, epsilon, out); });
}

void batch_norm_grad(const Tensor& upstream, const Tensor& x, const Tensor& mean, const Tensor& variance,
                     const Tensor& weight, double epsilon, bool own_moments, Tensor& x_grad, Tensor& weight_grad,
                     Tensor& bias_grad) {
  if (x.numel() == 0) return fill(weight_grad, bias_grad, 0);
  visit_dtype<kComputed>(x.dtype(), [&]<class T>() {
    Image<T>(x, 1, 1).backward(upstream, given(mean, variance), own_moments, weight, epsilon,
                               std::array{x_grad, weight_grad, bias_grad});
  });
}

void group_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, int64_t groups, double epsilon,
                Tensor& out) {
  if (x.numel() == 0) return;
  visit_dtype<kComputed>(x.dtype(), [&]<class T>() {
    const Image<T> image(x, x.dim(0), x.dim(1) / groups);
    image.normalise(image.moments(), weight, bias, epsilon, out);
  });
}

void group_norm_grad(const Tensor& upstream, const Tensor& x, const Tensor& weight, int64_t groups, double epsilon,
                     Tensor& x_grad, Tensor& weight_grad, Tensor& bias_grad) {
  if (x.numel() == 0) return fill(weight_grad, bias_grad, 0);
  visit_dtype<kComputed>(x.dtype(), [&]<class T>() {
    const Image<T> image(x, x.dim(0), x.dim(1) / groups);
    image.backward(upstream, image.moments(), true, weight, epsilon, std::array{x_grad, weight_grad, bias_grad});
  });
}

}  // namespace sampan::cpu
