#pragma once

#include <cstdint>
#include <optional>

namespace sampan {

struct Layout;

/// Says that a storage which tensors see as row-major [batch, channels, pixels] really holds [batch, pixels, channels].
/// Tensors keep their row-major strides, so no program can tell. Only kernels are given the true ones.
struct ChannelsLast {
  int64_t channels;
  int64_t pixels;
  int64_t item_size;

  /// Where the elements of a view really lie, if strides can say so: none of its axes may run across two of the three.
  std::optional<Layout> locate(const Layout& view) const;
};

}  // namespace sampan
