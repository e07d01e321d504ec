#pragma once

#include <vector>

#include "cpu/convolution.h"

namespace sampan::cpu {

/// A convolution's filters as GEMM wants them: for each group, panels of output channels, whose rows go by tap and then
/// by input channel. Filters that are used again unchanged stay packed.
template <class T>
class PackedFilters {
 public:
  PackedFilters(const Convolution& c, const Tensor& filters);

  int64_t panel_size() const { return panel_size_; }
  /// All of the panels.
  const T* whole();
  /// One panel of a group. It is packed into `buffer` unless it is at hand.
  const T* panel(int64_t group, int64_t index, T* buffer) const;

 private:
  void pack(int64_t panel, T* to) const;
  void pack_all(std::byte* to) const;

  const Tensor& filters_;
  int64_t width_;
  int64_t panels_;
  int64_t panel_size_;
  size_t bytes_;
  std::vector<int64_t> taps_;
  std::shared_ptr<const Storage> packed_;
};

}  // namespace sampan::cpu
