#pragma once

#include <vector>

#include "cpu/map.h"
#include "ops/op.h"

namespace sampan::cpu {

/// What a fused kernel does to each part of its result while that is still in the cache: a norm by given moments, the
/// addition of a tensor, an activation and a scaling. The result is a matrix with a column for each channel.
struct Epilogue {
  /// Finishes `rows` by `cols` numbers at `part`, the first of which is in column `col`. They are read from there too,
  /// unless there is a `source`.
  void operator()(float* part, int64_t rows, int64_t col, int64_t cols, const float* source = nullptr) const {
    kernel(*this, part, source != nullptr ? source : part, rows, col, cols);
  }

  void (*kernel)(const Epilogue&, float* to, const float* from, int64_t rows, int64_t col, int64_t cols);
  int64_t width;
  /// Empty, or the centres, then the scales and then the shifts.
  std::vector<float> norm;
  /// It lies as the result does, which starts at `start`.
  Tensor residual;
  const float* start;
  float low;
  float high;
  bool is_hardswish = false;
  RowKernel activation = nullptr;
  /// With these, x * factor + shift is x, whatever its sign.
  float factor = 1;
  float shift = -0.0F;
};

/// About how many numbers to finish at a time: enough to repay the call, and few enough to be still in L1.
inline constexpr int64_t kEpilogueBlock = 2048;

/// Finishes all of a result, for a kernel that cannot on its way. It is read from `source`.
void finish_all(const Epilogue& epilogue, const Tensor& out, const Tensor& source);

/// Applies an epilogue if there is one, which there is only for floats.
template <class T>
void finish(const Epilogue* epilogue, T* part, int64_t rows, int64_t col, int64_t cols) {
  if constexpr (std::is_same_v<T, float>) {
    if (epilogue != nullptr) (*epilogue)(part, rows, col, cols);
  }
}

/// From the end of the arguments of one of ops/fused.h. The result is an image that lies channels-last, or matrices.
Epilogue epilogue_of(const Args& args, const Tensor& out, bool is_image);

decltype(Epilogue::kernel) epilogue_kernel();

}  // namespace sampan::cpu
