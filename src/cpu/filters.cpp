#include "cpu/filters.h"

#include "core/parallel.h"
#include "cpu/packed_weights.h"

namespace sampan::cpu {

template <class T>
PackedFilters<T>::PackedFilters(const Convolution& c, const Tensor& filters)
    : filters_(filters),
      width_(gemm_kernels<T>().panel_width),
      panels_(ceil_div(c.outputs(), width_)),
      panel_size_(c.taps() * c.inputs() * width_),
      bytes_(product(Ints{c.groups * panels_, panel_size_, sizeof(T)})) {
  const Ints& strides = filters.strides();
  for (int64_t line = 0; line < filters.dim(3) * filters.dim(4); ++line) {
    const int64_t start = line / filters.dim(4) * strides[3] + line % filters.dim(4) * strides[4];
    for (int64_t w = 0; w < filters.dim(5); ++w) taps_.push_back(start + w * strides[5]);
  }
  PackedKey key = {filters.layout().offset, width_, sizeof(T)};
  key.append(filters.shape().begin(), filters.shape().end());
  key.append(strides.begin(), strides.end());
  packed_ = keep_packed(*filters.storage(), key, bytes_, [&](std::byte* to) { pack_all(to); });
}

template <class T>
void PackedFilters<T>::pack(int64_t panel, T* to) const {
  const Ints& strides = filters_.strides();
  const int64_t inputs = filters_.dim(2);
  const int64_t col = panel % panels_ * width_;
  const T* first = filters_.data<T>() + panel / panels_ * strides[0] + col * strides[1];
  gemm_kernels<T>().pack_taps(to, {first, strides[2], strides[1]}, taps_, inputs,
                              std::min(width_, filters_.dim(1) - col));
}

template <class T>
void PackedFilters<T>::pack_all(std::byte* to) const {
  parallel_for(filters_.dim(0) * panels_, grain_for(panel_size_), [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) pack(panel, reinterpret_cast<T*>(to) + panel * panel_size_);
  });
}

template <class T>
const T* PackedFilters<T>::whole() {
  if (!packed_) {
    packed_ = std::make_shared<const Storage>(bytes_);
    pack_all(packed_->data());
  }
  return reinterpret_cast<const T*>(packed_->data());
}

template <class T>
const T* PackedFilters<T>::panel(int64_t group, int64_t index, T* buffer) const {
  const int64_t panel = group * panels_ + index;
  if (packed_) return reinterpret_cast<const T*>(packed_->data()) + panel * panel_size_;
  pack(panel, buffer);
  return buffer;
}

template class PackedFilters<float>;
template class PackedFilters<double>;

}  // namespace sampan::cpu
