#include "core/arrangement.h"

#include "core/tensor.h"

namespace sampan {

std::optional<Layout> ChannelsLast::locate(const Layout& view) const {
  if (view.shape.contains(0)) return view;
  struct Span {
    int64_t low;
    int64_t high;
    void extend(int64_t reach) { (reach < 0 ? low : high) += reach; }
  };
  const int64_t sample = channels * pixels;
  const int64_t first_pixel = view.offset % pixels;
  const int64_t first_channel = view.offset % sample / pixels;
  Span pixel{first_pixel, first_pixel};
  Span channel{first_channel, first_channel};
  Layout found{view.shape, view.strides, view.offset - view.offset % sample + first_pixel * channels + first_channel};
  for (size_t axis = 0; axis < view.shape.size(); ++axis) {
    int64_t& stride = found.strides[axis];
    if (view.shape[axis] == 1 || stride % sample == 0) continue;
    if (stride % pixels == 0) {
      stride /= pixels;
      channel.extend(stride * (view.shape[axis] - 1));
    } else {
      pixel.extend(stride * (view.shape[axis] - 1));
      stride *= channels;
    }
  }
  if (pixel.low < 0 || pixel.high >= pixels || channel.low < 0 || channel.high >= channels) return std::nullopt;
  return found;
}

}  // namespace sampan
