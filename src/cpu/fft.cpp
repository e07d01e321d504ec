// The FFT works on a tile of lines at a time, interleaved, so that its loops run across them in vectors.

#include "cpu/fft.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/parallel.h"
#include "cpu/kernels.h"

namespace sampan::cpu {
namespace {

/// The powers of exp(-2 pi i / n), as products from two short tables.
class Roots {
 public:
  explicit Roots(int64_t n) : shift_(std::bit_width(static_cast<uint64_t>(n)) / 2) {
    const auto root = [n](int64_t k) {
      // Whole quarter turns are exact.
      constexpr std::array<std::complex<double>, 4> kQuarters = {{{1, 0}, {0, -1}, {-1, 0}, {0, 1}}};
      const double rest = static_cast<double>(4 * k % n) / static_cast<double>(n);
      return kQuarters[4 * k / n % 4] * std::polar(1.0, -std::numbers::pi / 2 * rest);
    };
    for (int64_t k = 0; k < int64_t{1} << shift_; ++k) fine_.push_back(root(k));
    for (int64_t k = 0; k < n; k += std::ssize(fine_)) coarse_.push_back(root(k));
  }

  std::complex<double> operator[](int64_t k) const { return coarse_[k >> shift_] * fine_[k & (fine_.size() - 1)]; }

 private:
  uint64_t shift_;
  std::vector<std::complex<double>> fine_;
  std::vector<std::complex<double>> coarse_;
};

template <class T>
struct Buffer : Parts<T> {
  explicit Buffer(int64_t size) : memory(Tensor::empty({2, size, sizeof(T)}, DType::UInt8)) {
    this->re = memory.data<T>();
    this->im = this->re + size;
  }

  void set(int64_t i, std::complex<double> value) const {
    this->re[i] = static_cast<T>(value.real());
    this->im[i] = static_cast<T>(value.imag());
  }

  /// Zeros all but the first `kept` of `size` numbers.
  void pad(int64_t kept, int64_t size) const {
    for (T* part : {this->re, this->im}) std::fill(part + kept, part + size, T(0));
  }

  Tensor memory;
};

bool is_smooth(int64_t n) {
  for (const int radix : kRadices) {
    while (n % radix == 0) n /= radix;
  }
  return n == 1;
}

/// The forward transform of `n` points. If `n` has a large prime factor, it is Bluestein's convolution with a chirp.
template <class T>
class Plan {
 public:
  explicit Plan(int64_t n)
      : n_(n), size_(size_for(n)), roots_(size_), chirp_(size_ > n ? n : 0), filter_(size_ > n ? size_ : 0) {
    const Roots roots(size_);
    for (int64_t k = 0; k < size_; ++k) roots_.set(k, roots[k]);
    if (size_ == n) return;
    const Roots half_steps(2 * n);
    filter_.pad(0, size_);
    for (int64_t k = 0; k < n; ++k) {
      const std::complex<double> value = half_steps[k * k % (2 * n)];
      chirp_.set(k, value);
      for (const int64_t at : {k, (size_ - k) % size_}) filter_.set(at, conj(value) / static_cast<double>(size_));
    }
    Buffer<T> spare(size_);
    stockham(filter_, spare, 1);
  }

  /// How many points a line of the buffers must have room for.
  int64_t size() const { return size_; }

  /// Transforms `width` interleaved lines of `data`, which are zero from point `given` on.
  void run(Buffer<T>& data, Buffer<T>& spare, int64_t width, int64_t given) const {
    data.pad(given * width, size_ * width);
    if (size_ == n_) return stockham(data, spare, width);
    multiply(data, chirp_, given, width);
    stockham(data, spare, width);
    multiply(data, filter_, size_, width);
    std::swap(data.re, data.im);
    stockham(data, spare, width);
    std::swap(data.re, data.im);
    multiply(data, chirp_, n_, width);
  }

 private:
  static int64_t size_for(int64_t n) {
    if (is_smooth(n)) return n;
    int64_t size = 2 * n - 1;
    while (!is_smooth(size)) ++size;
    return size;
  }

  static void multiply(Parts<T> data, Parts<T> factors, int64_t points, int64_t width) {
    for (int64_t k = 0; k < points; ++k) {
#pragma omp simd
      for (int64_t i = k * width; i < (k + 1) * width; ++i) {
        const T re = data.re[i] * factors.re[k] - data.im[i] * factors.im[k];
        data.im[i] = data.re[i] * factors.im[k] + data.im[i] * factors.re[k];
        data.re[i] = re;
      }
    }
  }

  void stockham(Buffer<T>& data, Buffer<T>& spare, int64_t width) const {
    int64_t length = size_;
    for (const int radix : kRadices) {
      for (; length % radix == 0; length /= radix) {
        run_pass(FftPass<T>{radix, length / radix, size_ / length * width, data, spare, roots_, size_ / length});
        std::swap(data, spare);
      }
    }
  }

  int64_t n_;
  int64_t size_;
  Buffer<T> roots_;
  Buffer<T> chirp_;
  Buffer<T> filter_;
};

constexpr int64_t kMaxWidth = 16;
using Starts = std::array<int64_t, kMaxWidth>;

/// Where each of `width` lines, from `first` on, starts in a row-major tensor.
Starts line_starts(const AxisSplit& split, int64_t first, int64_t width) {
  Starts starts{};
  for (int64_t i = 0; i < width; ++i) {
    starts[i] = (first + i) / split.inner * split.length * split.inner + (first + i) % split.inner;
  }
  return starts;
}

// Exchanging the real and imaginary parts, before and after, turns the transform into its inverse.
template <class Element>
void transform(const Tensor& x, int64_t axis, int64_t n, bool inverse, double factor, const Tensor& out) {
  using T = decltype(std::real(Element()));
  const auto scale = static_cast<T>(factor);
  constexpr int64_t kTilePoints = 1 << 18;
  const AxisSplit from(x.shape(), axis);
  const AxisSplit to(out.shape(), axis);
  const int64_t lines = to.outer * to.inner;
  const int64_t given = std::min(from.length, n);
  const int64_t wanted = std::min(to.length, n);
  const Plan<T> plan(n);
  const int64_t tile = std::clamp<int64_t>(kTilePoints / plan.size(), 1, std::min(kMaxWidth, lines));
  parallel_for(ceil_div(lines, tile), grain_for(4 * tile * plan.size()), [&](int64_t begin, int64_t end) {
    Buffer<T> data(tile * plan.size());
    Buffer<T> spare(tile * plan.size());
    const auto parts = [&] { return inverse ? Parts<T>{data.im, data.re} : Parts<T>{data.re, data.im}; };
    for (int64_t first = begin * tile; first < std::min(end * tile, lines); first += tile) {
      const int64_t width = std::min(tile, lines - first);
      const Starts sources = line_starts(from, first, width);
      const Element* source = x.data<Element>();
      const Parts<T> before = parts();
      for (int64_t k = 0; k < given; ++k, source += from.inner) {
        for (int64_t i = 0; i < width; ++i) {
          before.re[k * width + i] = std::real(source[sources[i]]);
          before.im[k * width + i] = std::imag(source[sources[i]]);
        }
      }
      plan.run(data, spare, width, given);
      const Starts targets = line_starts(to, first, width);
      auto* target = out.data<std::complex<T>>();
      const Parts<T> after = parts();
      for (int64_t k = 0; k < wanted; ++k, target += to.inner) {
        for (int64_t i = 0; i < width; ++i) {
          target[targets[i]] = {after.re[k * width + i] * scale, after.im[k * width + i] * scale};
        }
      }
    }
  });
}

}  // namespace

void fft(const Tensor& x, int64_t axis, int64_t n, int64_t count, bool inverse, double factor, Tensor& out) {
  if (out.numel() == 0) return;
  if (count > n) full({}, 0, out.dtype(), out);
  visit_dtype<kInexact - kHalf>(x.dtype(), [&]<class T>() { transform<T>(x, axis, n, inverse, factor, out); });
}

}  // namespace sampan::cpu
