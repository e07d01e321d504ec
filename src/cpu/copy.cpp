#include "cpu/copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "cpu/kernels.h"
#include "cpu/map.h"

namespace sampan::cpu {
namespace {

template <class T>
void copy_strided(const Plane& to, const Plane& from, int64_t rows, int64_t cols) {
  const int64_t to_step = to.col_stride / static_cast<int64_t>(sizeof(T));
  const int64_t from_step = from.col_stride / static_cast<int64_t>(sizeof(T));
  // A transposing copy goes in narrow bands, so that it uses up each cache line before losing it.
  const bool transposes = rows > 1 && (std::abs(from.col_stride) > std::abs(from.row_stride) && from.row_stride != 0);
  const int64_t band = transposes ? 16 : cols;
  for (int64_t first = 0; first < cols; first += band) {
    const int64_t count = std::min(band, cols - first);
    for (int64_t row = 0; row < rows; ++row) {
      T* out = reinterpret_cast<T*>(to.at(row, first).data);
      const T* in = reinterpret_cast<const T*>(from.at(row, first).data);
      if (to_step == 1 && from_step == 0) {
        std::fill_n(out, count, *in);
      } else {
        for (int64_t i = 0; i < count; ++i) out[i * to_step] = in[i * from_step];
      }
    }
  }
}

/// Copies between planes of 4-byte elements of which one has adjacent columns and the other adjacent rows. It turns
/// squares of four in registers, in bands of rows that use up each cache line of `from` before losing it.
void copy_turned(const Plane& to, const Plane& from, int64_t rows, int64_t cols) {
  using Four [[gnu::vector_size(16), gnu::aligned(4)]] = uint32_t;
  constexpr int64_t kBand = 16;
  const int64_t whole_rows = rows - rows % 4;
  const int64_t whole_cols = cols - cols % 4;
  for (int64_t top = 0; top < whole_rows; top += kBand) {
    for (int64_t left = 0; left < whole_cols; left += kBand) {
      for (int64_t row = top; row < std::min(top + kBand, whole_rows); row += 4) {
        for (int64_t col = left; col < std::min(left + kBand, whole_cols); col += 4) {
          const auto in = [&](int64_t i) { return *reinterpret_cast<const Four*>(from.at(row, col + i).data); };
          const auto out = [&](int64_t i, Four values) { *reinterpret_cast<Four*>(to.at(row + i, col).data) = values; };
          const auto low = [](Four a, Four b) { return __builtin_shufflevector(a, b, 0, 4, 1, 5); };
          const auto high = [](Four a, Four b) { return __builtin_shufflevector(a, b, 2, 6, 3, 7); };
          const Four pairs[] = {low(in(0), in(2)), low(in(1), in(3)), high(in(0), in(2)), high(in(1), in(3))};
          out(0, low(pairs[0], pairs[1]));
          out(1, high(pairs[0], pairs[1]));
          out(2, low(pairs[2], pairs[3]));
          out(3, high(pairs[2], pairs[3]));
        }
      }
    }
  }
  // The last columns go down their length, which is the longer way.
  const auto turned = [](const Plane& plane) { return Plane{plane.data, plane.col_stride, plane.row_stride}; };
  copy_strided<uint32_t>(turned(to.at(0, whole_cols)), turned(from.at(0, whole_cols)), cols - whole_cols, whole_rows);
  copy_strided<uint32_t>(to.at(whole_rows, 0), from.at(whole_rows, 0), rows - whole_rows, cols);
}

template <class To, class From>
void cast_row(void* out, const void* const* in, const int64_t* steps, int64_t count) {
  const auto* from = static_cast<const From*>(in[0]);
  auto* to = static_cast<To*>(out);
  const int64_t step = steps[0];
  for (int64_t i = 0; i < count; ++i) to[i] = convert<To>(from[i * step]);
}

/// Calls `body(piece, its place in whole)` for pieces that lie side by side along `axis`.
template <class Body>
void for_each_piece(const Tensor& whole, TensorSpan pieces, int64_t axis, const Body& body) {
  int64_t offset = whole.layout().offset;
  for (const Tensor& piece : pieces) {
    if (piece.numel() > 0) body(piece, whole.view({piece.shape(), whole.strides(), offset}));
    offset += piece.dim(axis) * whole.strides()[axis];
  }
}

}  // namespace

void copy_plane(const Plane& to, const Plane& from, int64_t rows, int64_t cols, int64_t item_size) {
  if (to.col_stride == item_size && from.col_stride == item_size) {
    for (int64_t row = 0; row < rows; ++row) std::memcpy(to.at(row, 0).data, from.at(row, 0).data, cols * item_size);
  } else if (item_size == 4 && to.col_stride == 4 && from.row_stride == 4 && rows >= 4) {
    copy_turned(to, from, rows, cols);
  } else {
    visit_size(item_size, [&]<class T>() { copy_strided<T>(to, from, rows, cols); });
  }
}

void copy(const Tensor& target, const Tensor& source) {
  const std::array operands = {&target, &source};
  if (target.dtype() == source.dtype()) {
    return for_each_block(operands, [&](const Block& block) {
      copy_plane(block.planes[0], block.planes[1], block.rows, block.cols, target.item_size());
    });
  }
  RowKernel kernel = nullptr;
  visit_dtype<kAll>(target.dtype(), [&]<class To>() {
    visit_dtype<kAll>(source.dtype(), [&]<class From>() { kernel = cast_row<To, From>; });
  });
  map(kernel, target, {&source, 1});
}

Tensor dense(const Tensor& x, DType dtype) {
  if (x.is_contiguous() && x.dtype() == dtype) return x;
  Tensor result = Tensor::empty(x.shape(), dtype);
  copy(result, x);
  return result;
}

void assign(const Tensor& x, Tensor& out) { copy(out, x); }
void cast(const Tensor& x, DType /*dtype*/, Tensor& out) { copy(out, x); }
void transfer(const Tensor& x, int64_t /*device*/, Tensor& out) { copy(out, x); }

void copy_(const Tensor& target, const Tensor& source) {
  if (!target.overlaps(source)) return copy(target, source);
  const Tensor safe = Tensor::empty(source.shape(), source.dtype());
  copy(safe, source);
  copy(target, safe);
}

void concat(TensorSpan xs, int64_t axis, Tensor& out) {
  for_each_piece(out, xs, axis, [](const Tensor& piece, const Tensor& place) { copy(place, piece); });
}

void split(const Tensor& x, const Ints& /*sections*/, int64_t axis, TensorSpan outs) {
  for_each_piece(x, outs, axis, copy);
}

}  // namespace sampan::cpu
