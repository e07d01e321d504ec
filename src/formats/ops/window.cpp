// Convolution and pooling.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

/// What the attributes say of a window that slides over an image.
struct Window {
  Window(const Call& call, const Ints& space, const Ints& kernel, Ints given_dilations)
      : strides(counts_in(call, "strides", space.size())), dilations(std::move(given_dilations)) {
    require(kernel.size() == space.size() && dilations.size() == space.size(),
            "a kernel of size {} with dilations {} does not suit size {}", kernel, dilations, space);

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

Tensor pooled(const Call& call, std::string_view type) {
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

  const bool ceil_mode = call.flag("ceil_mode");
  require(type == "max" || type == "avg", "the pooling type must be max or avg, not {:?}", type);
  return in_format(type == "max"
                       ? max_pool(x, kernel, strides, paddings, ceil_mode, is_adaptive)
                       : avg_pool(x, kernel, strides, paddings, ceil_mode, is_adaptive, call.flag("exclusive")),
                   format);
}

Tensor pooling(const Call& call) { return pooled(call, call.text("pooling_type")); }

Tensor power_pooling(const Call& call) {
  const double p = call.real("norm_type");
  if (std::isinf(p)) return pooled(call, "max");
  const std::string& format = call.text("data_format");
  const Tensor x = channels_first(call["x"], format);
  const Ints kernel = counts_in(call, "kernel_size", 2);
  auto [strides, dilations, paddings] = Window(call, space_of(x), kernel, {1, 1});
  // Once padded, a window that overhangs has the same divisor as the others.
  for (size_t i = 0; call.flag("ceil_mode") && i < 2; ++i) paddings[2 * i + 1] += strides[i] - 1;
  const Tensor padded = pad(pow(x, p), joined(Ints(4), paddings), "constant");
  const Tensor means = avg_pool(padded, kernel, strides, Ints(4), false, false, false);
  return in_format(pow(means * product(kernel), 1 / p), format);
}

Tensors pooling_with_places(const Call& call) {
  const Tensor& x = call["x"];
  const size_t axes = space_of(x).size();
  const bool is_global = call.flag("global_pooling");
  const bool is_adaptive = is_global || call.flag("adaptive");
  const Ints kernel = is_global ? Ints(axes, 1) : call.ints("kernel_size");
  const Ints strides = is_adaptive ? Ints() : call.ints("strides");
  Ints paddings;
  for (const int64_t side : is_adaptive ? Ints() : call.ints("paddings", axes))
    paddings = joined(paddings, {side, side});
  const bool ceil_mode = call.flag("ceil_mode");
  return {max_pool(x, kernel, strides, paddings, ceil_mode, is_adaptive),
          to_dtype(max_pool_indices(x, kernel, strides, paddings, ceil_mode, is_adaptive), DType::Int32)};
}

Tensor unpooled(const Call& call) {
  const Tensor& x = call["x"];
  const Ints size = counts_in(call, "output_size", space_of(x).size());
  const Tensor blank = zeros({x.dim(0), x.dim(1), product(size)}, x.dtype());
  return reshape(put_along_axis(blank, flatten(x, 2), flatten(call["indices"], 2), 2, "assign"),
                 joined({x.dim(0), x.dim(1)}, size));
}

/// Samples the taps of each result side by side, for a convolution that strides over them.
Tensor deformed_convolution(const Call& call) {
  const Tensor& x = call.ranked("x", 4);
  const Tensor& filter = call.ranked("filter", 4);
  const Tensor& offset = call.ranked("offset", 4);
  const Ints kernel = space_of(filter);
  const Ints size = space_of(offset);
  const int64_t groups = count_in(call, "deformable_groups");
  const int64_t images = product(Ints{x.dim(0), groups});
  const int64_t taps = product(kernel);
  const int64_t width = product(Ints{size[1], taps});
  const auto grid = [&](size_t i) {
    const Tensor starts = positions(size[i], offset.dtype()) * call.ints("strides", 2)[i] - call.ints("paddings", 2)[i];
    return unsqueeze(starts, {1}) + positions(kernel[i], offset.dtype()) * call.ints("dilations", 2)[i];
  };
  const Tensor moves =
      transpose(reshape(offset, {images, kernel[0], kernel[1], 2, size[0], size[1]}), {3, 0, 4, 5, 1, 2});
  const Tensors points = {select(moves, 0, 1) + unsqueeze(grid(1), {1}),
                          select(moves, 0, 0) + unsqueeze(grid(0), {1, 3})};
  Tensor samples = sample(reshape(x, {images, x.dim(1) / groups, x.dim(2), x.dim(3)}),
                          reshape(stack(points, -1), {images, size[0], width, 2}));
  if (const Tensor mask = call.optional("mask")) {
    samples = samples *
              reshape(move_axis(reshape(mask, {images, taps, size[0], size[1]}), 1, 3), {images, 1, size[0], width});
  }
  return conv(reshape(samples, {x.dim(0), x.dim(1), size[0], width}), unsqueeze(flatten(filter, 2), {2}), {}, {1, taps},
              Ints(4), {1, 1}, call.integer("groups"));
}

#define POOL_SETTINGS                                                                                            \
  "i64[] strides=[1,1], i64[] paddings=[0,0], bool ceil_mode=false, bool exclusive=true, str data_format=NCHW, " \
  "str pooling_type, bool global_pooling=false, bool adaptive=false, str padding_algorithm=EXPLICIT"

#define POOL_WITH_INDEX                                                                                               \
  "_with_index(x; i32[] kernel_size, i32[] strides, i32[] paddings, bool global_pooling=false, bool adaptive=false, " \
  "bool ceil_mode=false) -> out, mask"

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
    {"conv3d_transpose(x, filter; i32[] output_size=[], i32[] output_padding=[], " CONV_SETTINGS,
     transposed_convolution},
    {"deformable_conv(x, offset, filter, mask?; i32[] strides, i32[] paddings, i32[] dilations, i32 deformable_groups, "
     "i32 groups, i32 im2col_step=64)",
     deformed_convolution},
    {"pool2d(x, kernel_size; " POOL_SETTINGS ")", pooling},
    {"pool3d(x; i64[] kernel_size, " POOL_SETTINGS ")", pooling},
    {"lp_pool2d(x; i64[] kernel_size, " POOL_SETTINGS ", f32 norm_type)", power_pooling},
    {"max_pool2d" POOL_WITH_INDEX, pooling_with_places},
    {"max_pool3d" POOL_WITH_INDEX, pooling_with_places},
    {"unpool(x, indices, output_size; i32[] ksize, i32[] strides, i32[] padding, str data_format=NCHW)", unpooled},
    {"unpool3d(x, indices; i32[] ksize, i32[] strides, i32[] paddings, i32[] output_size, str data_format=NCDHW)",
     unpooled},
};

void convolve(Upgrade& op) {
  if (op.get<std::string>("str data_format=NCHW") == "AnyLayout")
    op.old.attributes["data_format"] = std::string("NCHW");
  op.old.attributes.try_emplace("output_size", Ints());
  op.emit("(Input) -> Output");
}

const UpgradeRules kRules = {
    {"conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose conv3d_transpose", nullptr, convolve},
    {"pool2d", "pool2d(X, ksize)"},
    {"deformable_conv deformable_conv_v1", "deformable_conv(Input) -> Output"},
    {"pool3d max_pool2d_with_index max_pool3d_with_index", "(; kernel_size=ksize)"},
    {"unpool unpool3d", "(; padding=paddings)"},
};

}  // namespace
}  // namespace sampan::formats
