#pragma once

// Draws from Philox 4x32-10 (Salmon et al., 2011). Each depends only on the stream and on its position `i`.

#include "cuda/device/map.cuh"

namespace sampan::cuda {

class Bits {
 public:
  Bits(const Philox& stream, uint64_t counter) {
    const uint64_t key = stream.base != nullptr ? stream.base[0] : stream.key;
    const uint64_t number = stream.number + (stream.base != nullptr ? stream.base[1] : 0);
    x_[0] = counter, x_[1] = counter >> 32, x_[2] = number, x_[3] = number >> 32;
#pragma unroll
    for (uint32_t round = 0; round < 10; ++round) {
      const uint64_t left = uint64_t{0xD2511F53} * x_[0];
      const uint64_t right = uint64_t{0xCD9E8D57} * x_[2];
      x_[0] = (right >> 32) ^ x_[1] ^ (key + round * 0x9E3779B9);
      x_[2] = (left >> 32) ^ x_[3] ^ ((key >> 32) + round * 0xBB67AE85);
      x_[1] = right, x_[3] = left;
    }
  }

  /// Chosen without indexing, which would take them out of registers.
  uint32_t word(int i) const { return i < 2 ? (i == 0 ? x_[0] : x_[1]) : (i == 2 ? x_[2] : x_[3]); }
  uint64_t half(int i) const { return uint64_t{word(2 * i)} << 32 | word(2 * i + 1); }

  /// One of two numbers in [0, 1).
  template <class T>
  T unit(int i = 0) const {
    return std::is_same_v<T, float> ? T(word(i) >> 8) * T(0x1p-24) : T(half(i) >> 11) * T(0x1p-53);
  }

 private:
  uint32_t x_[4];
};

/// The words are in the CPU's order, so a seed drops the same elements on either.
template <class T>
void dropout_mask(T& out, int64_t i, const Philox& stream, int64_t threshold, T kept) {
  out = Bits(stream, i / 128 * 32 + i % 32).word(i % 128 / 32) >> 1 >= threshold ? kept : 0;
}

template <class T>
void uniform(T& out, int64_t i, const Philox& stream, T low, T high) {
  out = low + Bits(stream, i).unit<T>() * (high - low);
  if (out == high) out = low;
}

/// Box and Muller's method.
template <class T>
void gaussian(T& out, int64_t i, const Philox& stream, T mean, T stddev) {
  const Bits bits(stream, i);
  out = mean + stddev * (sqrt(-2 * log(1 - bits.unit<T>(0))) * cos(T(2 * std::numbers::pi) * bits.unit<T>(1)));
}

template <class T>
void truncated_gaussian(T& out, int64_t i, const Philox& stream, double mean, double stddev, double low, double high) {
  const double lowest = normcdf((low - mean) / stddev);
  const double z = normcdfinv(lowest + Bits(stream, i).unit<double>() * (normcdf((high - mean) / stddev) - lowest));
  out = static_cast<T>(minimum(maximum(stddev == 0 ? mean : mean + stddev * z, low), high));
}

template <class T>
void randint(T& out, int64_t i, const Philox& stream, int64_t low, int64_t high) {
  const uint64_t range = static_cast<uint64_t>(high) - static_cast<uint64_t>(low);
  // The lowest few would favour some remainders.
  uint64_t counter = i;
  uint64_t drawn = Bits(stream, counter).half(0);
  while (drawn < -range % range) drawn = Bits(stream, counter += uint64_t{1} << 48).half(0);
  out = static_cast<T>(static_cast<uint64_t>(low) + drawn % range);
}

template <class T>
void bernoulli(T& out, int64_t i, const Philox& stream, T p, const Check& check) {
  verify(check, p >= 0 && p <= 1, p);
  out = Bits(stream, i).unit<T>() < p ? 1 : 0;
}

inline void check_weight(int64_t& is_possible, double weight, const Check& check) {
  is_possible = verify(check, weight >= 0 && weight < kInfinity, weight) && weight > 0 ? 1 : 0;
}

inline void check_possible(int64_t possible, int64_t needed, const Check& check) {
  verify(check, possible >= needed, possible);
}

/// A point below `total`, to be found among the running sums of the weights.
inline void draw_point(double& out, int64_t i, const Philox& stream, double total) {
  out = Bits(stream, i).unit<double>() * total;
}

/// The largest of these are a draw without replacement: each weight races an exponential time.
inline void draw_race(double& out, int64_t i, const Philox& stream, double weight) {
  out = weight > 0 ? weight / fabs(log(1 - Bits(stream, i).unit<double>())) : -1;
}

}  // namespace sampan::cuda
