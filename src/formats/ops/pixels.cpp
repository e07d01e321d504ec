// Padding images, and rearranging their pixels.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor padded_volume(const Call& call) {
  const std::string& format = call.text("data_format");
  const Ints sides = call.ints("paddings", 6);
  const Ints paddings = {0, 0, 0, 0, sides[4], sides[5], sides[2], sides[3], sides[0], sides[1]};
  return in_format(
      pad(channels_first(call.ranked("x", 5), format), paddings, call.text("mode"), call.number("pad_value")), format);
}

Tensor image_in(const Call& call) { return channels_first(call.ranked("x", 4), call.text("data_format")); }

Tensor shuffle_pixels(const Call& call) {
  const Tensor x = image_in(call);
  const int64_t side = count_in(call, "upscale_factor");
  const Tensor apart = reshape(x, {x.dim(0), x.dim(1) / (side * side), side, side, x.dim(2), x.dim(3)});
  return in_format(flatten(flatten(transpose(apart, {0, 1, 4, 2, 5, 3}), 4, 5), 2, 3), call.text("data_format"));
}

Tensor unshuffle_pixels(const Call& call) {
  const Tensor x = image_in(call);
  const int64_t side = count_in(call, "downscale_factor");
  const Tensor apart = reshape(x, {x.dim(0), x.dim(1), x.dim(2) / side, side, x.dim(3) / side, side});
  return in_format(flatten(transpose(apart, {0, 1, 3, 5, 2, 4}), 1, 3), call.text("data_format"));
}

Tensor shuffle_channels(const Call& call) {
  const Tensor x = image_in(call);
  const int64_t groups = count_in(call, "groups");
  const Tensor apart = reshape(x, {x.dim(0), groups, x.dim(1) / groups, x.dim(2), x.dim(3)});
  return in_format(flatten(move_axis(apart, 1, 2), 1, 2), call.text("data_format"));
}

Tensor shift_in_time(const Call& call) {
  const Tensor x = image_in(call);
  const int64_t frames = count_in(call, "seg_num");
  const Tensor clips = reshape(x, {x.dim(0) / frames, frames, x.dim(1), x.dim(2), x.dim(3)});
  const float share = static_cast<float>(x.dim(1)) * static_cast<float>(call.real("shift_ratio"));
  const auto shifted = [&](int64_t start, int64_t stop, int64_t by) {
    return pad(slice(clips, 2, start, stop), {0, 0, by, -by, 0, 0, 0, 0, 0, 0}, "constant");
  };
  const auto first = convert<int64_t>(share);
  const auto second = convert<int64_t>(2 * share);
  const Tensors parts = {shifted(0, first, 1), shifted(first, second, -1), slice(clips, 2, second, x.dim(1))};
  return in_format(flatten(concat(parts, 2), 0, 1), call.text("data_format"));
}

/// The windows that slide over an image of some size.
struct Patches {
  Patches(const Call& call, const Ints& size) {
    const Ints kernel = counts_in(call, "kernel_sizes", 2);
    const Ints strides = counts_in(call, "strides", 2);
    const Ints dilations = counts_in(call, "dilations", 2);
    const Ints sides = counts_in(call, "paddings", 4, 0);
    paddings = {0, 0, 0, 0, sides[0], sides[2], sides[1], sides[3]};
    Ints counts;
    for (size_t i = 0; i < 2; ++i) {
      padded.push_back(size[i] + sides[i] + sides[i + 2]);
      const int64_t room = padded[i] - dilations[i] * (kernel[i] - 1) - 1;
      require(room >= 0, "a kernel of {} with dilations {} does not fit size {}", kernel, dilations, size);
      counts.push_back(room / strides[i] + 1);
    }
    const auto lattice = [&](const Ints& shape, const Ints& spacing) {
      return flatten(unsqueeze(positions(shape[0]) * spacing[0] * padded[1], {1}) + positions(shape[1]) * spacing[1]);
    };
    places = unsqueeze(lattice(kernel, dilations), {1}) + lattice(counts, strides);
  }

  Ints paddings;
  Ints padded;
  /// By element and window, in the flat padded image.
  Tensor places;
};

Tensor unfolded(const Call& call) {
  const Tensor& x = call.ranked("x", 4);
  const Patches patches(call, {steps_along(x, 2), steps_along(x, 3)});
  return flatten(pick(flatten(pad(x, patches.paddings, "constant"), 2), patches.places, 2), 1, 2);
}

Tensor folded(const Call& call) {
  const Tensor& x = call.ranked("x", 3);
  Patches patches(call, counts_in(call, "output_sizes", 2));
  const Shape planes = {x.dim(0), x.dim(1) / patches.places.dim(0)};
  const Tensor total = index_put(zeros(joined(planes, {product(patches.padded)}), x.dtype()),
                                 reshape(x, joined(planes, patches.places.shape())), Tensors{patches.places}, 2, "add");
  for (int64_t& side : patches.paddings) side = -side;
  return pad(reshape(total, joined(planes, patches.padded)), patches.paddings, "constant");
}

const Translations kOps = {
    {"pad(x, pad_value; i32[] paddings)",
     [](const Call& call) { return pad(call["x"], call.ints("paddings"), "constant", call.number("pad_value")); }},
    {"pad3d(x, paddings; str mode=constant, f64 pad_value=0, str data_format=NCDHW)", padded_volume},
    {"pixel_shuffle(x; i32 upscale_factor=1, str data_format=NCHW)", shuffle_pixels},
    {"pixel_unshuffle(x; i32 downscale_factor=1, str data_format=NCHW)", unshuffle_pixels},
    {"channel_shuffle(x; i32 groups, str data_format=NCHW)", shuffle_channels},
    {"temporal_shift(x; i32 seg_num, f32 shift_ratio=0.25, str data_format=NCHW)", shift_in_time},
    {"unfold(x; i32[] kernel_sizes, i32[] strides, i32[] paddings, i32[] dilations)", unfolded},
    {"fold(x; i32[] output_sizes, i32[] kernel_sizes, i32[] strides, i32[] paddings, i32[] dilations)", folded},
};

/// Pads a volume of depth 1. The sides come as (top, bottom, left, right).
void pad_image(Upgrade& op) {
  const bool is_last = op.get<std::string>("str data_format=NCHW") == "NHWC";
  const auto mode = op.get<std::string>("str mode=constant");
  const Attributes settings = {{"mode", mode == "edge" ? "replicate" : mode},
                               {"pad_value", op.get<double>("f32 pad_value=0")},
                               {"data_format", std::string(is_last ? "NDHWC" : "NCDHW")}};
  Variable sides = op.has_input("Paddings") ? op.input("Paddings") : op.constant(op.get<Ints>("i32[] paddings"));
  sides = derive(op, "roll", {sides, op.constant(Ints{2})}, {{"axis", Ints{0}}});
  sides = derive(op, "pad", {sides, op.constant(0.0)}, {{"paddings", Ints{0, 2}}}, 1);
  const Variable depth = op.constant(Ints{is_last ? 1 : 2});
  const Variable volume =
      derive(op, "pad3d", {derive(op, "unsqueeze", {op.input("X"), depth}, {}, 5), sides}, settings);
  finish(op, derive(op, "squeeze", {volume, depth}, {}, 4));
}

const UpgradeRules kRules = {
    {"pad pixel_shuffle pixel_unshuffle channel_shuffle temporal_shift"},
    {"pad2d", nullptr, pad_image},
    {"pad3d", "(; pad_value=value)"},
    {"shuffle_channel", "channel_shuffle(; groups=group)"},
    {"unfold fold", "(X) -> Y"},
};

}  // namespace
}  // namespace sampan::formats
