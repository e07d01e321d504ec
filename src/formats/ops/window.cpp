// Convolution and pooling.

#include <algorithm>

#include "formats/upgrade.h"
#include "ops/operators.h"

namespace sampan::formats {
namespace {

Ints space_of(const Tensor& x) {
  require(x.rank() >= 3, "shape {} has no axes of space", x.shape());
  return {x.shape().begin() + 2, x.shape().end()};
}

/// What the attributes say of a window that slides over an image.
struct Window {
  Window(const Call& call, const Ints& space, const Ints& kernel, Ints given_dilations)
      : strides(call.ints("strides", space.size())), dilations(std::move(given_dilations)) {
    require(kernel.size() == space.size() && dilations.size() == space.size(),
            "a kernel of size {} with dilations {} does not suit size {}", kernel, dilations, space);
    require(std::ranges::min(strides) > 0, "the strides must be positive, not {}", strides);
    const std::string& algorithm = call.text("padding_algorithm");
    const Ints given = call.ints("paddings");
    for (size_t i = 0; i < space.size(); ++i) {
      if (algorithm == "SAME") {
        const int64_t total =
            std::max<int64_t>((ceil_div(space[i], strides[i]) - 1) * strides[i] + kernel[i] - space[i], 0);
        pad(total / 2, total - total / 2);
        dilations[i] = 1;
      } else if (algorithm == "VALID") {
        pad(0, 0);
      } else if (given.size() == space.size()) {
        pad(given[i], given[i]);
      } else {
        paddings = call.ints("paddings", 2 * space.size());
      }
    }
  }

  void pad(int64_t before, int64_t after) {
    paddings.push_back(before);
    paddings.push_back(after);
  }

  Ints strides;
  Ints dilations;
  Ints paddings;
};

Tensor convolution(const Call& call) {
  const std::string& format = call.text("data_format");
  const Tensor x = channels_first(call["input"], format);
  const Tensor& filter = call["filter"];
  const auto [strides, dilations, paddings] = Window(call, space_of(x), space_of(filter), call.ints("dilations"));
  return in_format(conv(x, filter, call.bias(), strides, paddings, dilations, call.integer("groups")), format);
}

Tensor transposed_convolution(const Call& call) {
  const std::string& format = call.text("data_format");
  const Tensor x = channels_first(call["x"], format);
  const Tensor& filter = call["filter"];
  const Ints space = space_of(x);
  const Ints kernel = space_of(filter);
  const auto [strides, dilations, paddings] = Window(call, space, kernel, call.ints("dilations"));
  Ints size = call.ints("output_size");
  const Ints extra =
      call.ints("output_padding").empty() ? Ints(space.size()) : call.ints("output_padding", space.size());
  for (size_t i = size.empty() ? 0 : space.size(); i < space.size(); ++i) {
    const int64_t reach = dilations[i] * (kernel[i] - 1) + 1;
    size.push_back((space[i] - 1) * strides[i] + reach - paddings[2 * i] - paddings[2 * i + 1] + extra[i]);
  }
  const int64_t groups = call.integer("groups");
  return in_format(conv_transpose(x, filter, call.bias(), size, strides, paddings, dilations, groups), format);
}

Tensor pooling(const Call& call) {
  const std::string& format = call.text("data_format");
  const Tensor x = channels_first(call["x"], format);
  const Ints space = space_of(x);
  const bool is_global = call.flag("global_pooling");
  const bool is_adaptive = is_global || call.flag("adaptive");
  const Ints kernel = is_global ? Ints(space.size(), 1) : call.ints("kernel_size");
  Ints strides;
  Ints paddings;
  if (!is_adaptive) {
    const Window window(call, space, kernel, Ints(space.size(), 1));
    strides = window.strides;
    paddings = window.paddings;
  }
  const std::string& type = call.text("pooling_type");
  const bool ceil_mode = call.flag("ceil_mode");
  require(type == "max" || type == "avg", "the pooling type must be max or avg, not {:?}", type);
  return in_format(type == "max"
                       ? max_pool(x, kernel, strides, paddings, ceil_mode, is_adaptive)
                       : avg_pool(x, kernel, strides, paddings, ceil_mode, is_adaptive, call.flag("exclusive")),
                   format);
}

#define CONV_SETTINGS                                                                                  \
  "i32[] strides=[1,1], i32[] paddings=[0,0], str padding_algorithm=EXPLICIT, i32[] dilations=[1,1], " \
  "i32 groups=1, str data_format=NCHW)"

const Translations kOps = {
    {"conv2d(input, filter; " CONV_SETTINGS, convolution},
    {"depthwise_conv2d(input, filter; " CONV_SETTINGS, convolution},
    {"conv3d(input, filter; " CONV_SETTINGS, convolution},
    {"conv2d_transpose(x, filter, output_size; i32[] output_padding=[], " CONV_SETTINGS, transposed_convolution},
    {"depthwise_conv2d_transpose(x, filter, output_size; i32[] output_padding=[], " CONV_SETTINGS,
     transposed_convolution},
    {"pool2d(x, kernel_size; i64[] strides=[1,1], i64[] paddings=[0,0], bool ceil_mode=false, bool exclusive=true, "
     "str data_format=NCHW, str pooling_type, bool global_pooling=false, bool adaptive=false, "
     "str padding_algorithm=EXPLICIT)",
     pooling},
};

void convolve(Upgrade& op) {
  if (op.get<std::string>("str data_format=NCHW") == "AnyLayout")
    op.old.attributes["data_format"] = std::string("NCHW");
  op.old.attributes.try_emplace("output_size", Ints());
  op.emit(op.old.type + "(Input) -> Output");
}

const UpgradeRules kRules = {
    {"conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose", nullptr, convolve},
    {"pool2d", "pool2d(X, ksize)"},
};

}  // namespace
}  // namespace sampan::formats
