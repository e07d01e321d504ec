#include "cpu/channels_last.h"

#include <algorithm>
#include <bit>

#include "cpu/copy.h"

namespace sampan::cpu {

Tensor with_axis_last(const Tensor& x, int64_t axis) {
  if (axis + 1 >= x.rank()) return x;
  Layout layout = x.layout();
  for (Ints* values : {&layout.shape, &layout.strides}) {
    std::rotate(values->begin() + axis, values->begin() + axis + 1, values->end());
  }
  return x.view(layout);
}

Tensor channels_last(const Tensor& x) { return dense(with_axis_last(x, 1)); }

void make_plain(const Tensor& x) {
  Storage& storage = *x.storage();
  if (!storage.arrangement()) return;
  const auto [channels, pixels, item_size] = *storage.arrangement();
  // `x` may view the bytes as a dtype of another size than theirs.
  constexpr std::array kBySize = {DType::Int8, DType::Int16, DType::Int32, DType::Int64, DType::Complex128};
  const DType dtype = kBySize[std::countr_zero(static_cast<uint64_t>(item_size))];
  const Layout layout{{static_cast<int64_t>(storage.bytes()) / (channels * pixels * item_size), channels, pixels},
                      {channels * pixels, 1, channels}};
  storage.take_plain(*dense(Tensor(x.storage(), layout, dtype)).storage());
}

}  // namespace sampan::cpu
