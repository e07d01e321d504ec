#pragma once

#include <algorithm>

#include "core/parallel.h"
#include "core/shape.h"
#include "cpu/packed_weights.h"

namespace sampan::cpu {

/// The right operand of several products, packed once for all of them.
template <class T>
class PackedMatrix {
 public:
  /// `whole` gives n, k and b, and as m the rows of all the products. If b is a weight, `owner` may keep the packed
  /// copy.
  explicit PackedMatrix(const Gemm<T>& whole, Storage* owner = nullptr) : n_(whole.n), k_(whole.k) {
    if (owner != nullptr) panels_ = packed_weights<T>(*owner, {.n = n_, .k = k_, .b = whole.b});
    // One strip would not repay it.
    if (whole.m <= kStripRows) b_ = whole.b;
    if (whole.m <= kStripRows || panels_ || n_ * k_ == 0) return;
    const GemmKernels<T>& kernels = gemm_kernels<T>();
    const int64_t width = kernels.panel_width;
    panels_ = std::make_shared<Storage>(round_up(n_, width) * k_ * sizeof(T));
    parallel_for(ceil_div(n_, width), grain_for(width * k_), [&](int64_t begin, int64_t end) {
      const int64_t col = begin * width;
      kernels.pack(panels() + col * k_, whole.b.at(0, col), k_, std::min(end * width, n_) - col);
    });
  }

  /// `part` needs no n, k or b.
  void multiply(Gemm<T> part) const {
    part.n = n_;
    part.k = k_;
    part.b = b_;
    part.packed_b = panels_ ? panels() : nullptr;
    gemm(part);
  }

 private:
  T* panels() const { return reinterpret_cast<T*>(panels_->data()); }

  int64_t n_;
  int64_t k_;
  Matrix<const T> b_ = {};
  std::shared_ptr<const Storage> panels_;
};

}  // namespace sampan::cpu
