// Prior boxes, and boxes that are coded relative to them.

#include <algorithm>
#include <cmath>

#include "formats/ops/boxes.h"

namespace sampan::formats {
namespace {

Tensor around(const Tensor& centres, const Tensor& sides, double extra = 0) {
  return concat(Tensors{centres - sides / 2, centres + sides / 2 - extra}, -1);
}

/// The (x, y) of each cell of the last two axes.
Tensor cells_of(const Tensor& x) {
  const Shape shape = {x.dim(-2), x.dim(-1)};
  const Tensor down = unsqueeze(positions(shape[0], x.dtype()), {1});
  return stack(Tensors{broadcast_to(positions(shape[1], x.dtype()), shape), broadcast_to(down, shape)}, -1);
}

Tensor pairs_of(const Reals& numbers, DType dtype) { return reshape(vector_of(numbers, dtype), {-1, 2}); }

Tensors with_variances(const Call& call, const Tensor& boxes) {
  return {boxes, broadcast_to(vector_of(call.reals("variances"), boxes.dtype()), boxes.shape())};
}

/// Some attribute that is multiplied by another, so that both must be short.
Reals few(const Call& call, std::string_view name) {
  Reals numbers = call.reals(name);
  require(numbers.size() <= 256, "{} {} are too many", numbers.size(), name);
  return numbers;
}

Tensors prior_boxes(const Call& call) {
  const Tensor& input = call.ranked("input", 4);
  const Tensor& image = call.ranked("image", 4);
  const Reals smallest = few(call, "min_sizes");
  const Reals largest = call.reals("max_sizes");
  require(largest.empty() || largest.size() == smallest.size(), "the smallest and the largest sizes must pair up");
  Reals ratios = {1};
  for (const double ratio : few(call, "aspect_ratios")) {
    if (std::ranges::any_of(ratios, [&](double known) { return std::abs(ratio - known) < 1e-6; })) continue;
    ratios.push_back(ratio);
    if (call.flag("flip")) ratios.push_back(1 / ratio);
  }
  Reals sides;
  for (size_t i = 0; i < smallest.size(); ++i) {
    const int64_t second = std::ssize(sides) + 2;
    for (const double ratio : ratios)
      sides.insert(sides.end(), {smallest[i] * std::sqrt(ratio), smallest[i] / std::sqrt(ratio)});
    if (largest.empty()) continue;
    sides.insert(call.flag("min_max_aspect_ratios_order") ? sides.begin() + second : sides.end(), 2,
                 std::sqrt(smallest[i] * largest[i]));
  }
  const DType dtype = input.dtype();
  const auto size_of = [&](const Tensor& x) {
    return vector_of({static_cast<double>(x.dim(3)), static_cast<double>(x.dim(2))}, dtype);
  };
  const Reals given = {call.real("step_w"), call.real("step_h")};
  const Tensor steps = given[0] == 0 || given[1] == 0 ? size_of(image) / size_of(input) : vector_of(given, dtype);
  const Tensor centres = unsqueeze((cells_of(input) + call.real("offset")) * steps, {2});
  const Tensor boxes = around(centres, pairs_of(sides, dtype)) / concat(Tensors(2, size_of(image)), 0);
  return with_variances(call, call.flag("clip") ? clip(boxes, 0, 1) : boxes);
}

Tensors anchor_boxes(const Call& call) {
  const Tensor& input = call.ranked("input", 4);
  const Reals stride = call.reals("stride");
  require(stride.size() == 2, "the stride must be two numbers");
  Reals sides;
  for (const double ratio : few(call, "aspect_ratios")) {
    const double width = std::round(std::sqrt(stride[0] * stride[1] / ratio));
    for (const double size : few(call, "anchor_sizes")) {
      sides.insert(sides.end(), {size / stride[0] * width - 1, size / stride[1] * std::round(width * ratio) - 1});
    }
  }
  const Tensor steps = vector_of(stride, input.dtype());
  const Tensor centres = unsqueeze(cells_of(input) * steps + (steps - 1) * call.real("offset"), {2});
  return with_variances(call, around(centres, pairs_of(sides, input.dtype())));
}

Tensor coded_boxes(const Call& call) {
  const Tensor& priors = call.ranked("prior_box", 2);
  const double extra = call.flag("box_normalized") ? 0 : 1;
  Tensor variances = call.optional("prior_box_var");
  if (!variances)
    variances = vector_of(call.reals("variance").empty() ? Reals{1} : call.reals("variance"), priors.dtype());
  if (call.text("code_type") == "encode_center_size") {
    const Tensor boxes = unsqueeze(call.ranked("target_box", 2), {1});
    const Tensor sides = sides_of(priors, extra);
    const Tensor shift = (first_pair(boxes) + second_pair(boxes)) / 2 - (first_pair(priors) + sides / 2);
    return concat(Tensors{shift / sides, log(abs(sides_of(boxes, extra) / sides))}, -1) / variances;
  }
  const Ints axes = call.integer("axis") == 1 ? Ints{-2} : Ints();
  return decode_boxes(unsqueeze(priors, axes), call.ranked("target_box", 3) * unsqueeze(variances, axes), extra);
}

/// Each anchor has the channels (x, y, width, height, objectness, classes...).
Tensors yolo_boxes(const Call& call) {
  const Tensor& x = call.ranked("x", 4);
  const Tensor anchors = pairs_of(call.reals("anchors"), x.dtype());
  const int64_t count = anchors.dim(0);
  const int64_t channels = 5 + count_in(call, "class_num");
  const int64_t qualities = call.flag("iou_aware") ? count : 0;
  const Tensor cells =
      move_axis(reshape(slice(x, 1, qualities, x.dim(1)), {x.dim(0), count, channels, x.dim(2), x.dim(3)}), 2, 4);
  Tensor confidence = sigmoid(slice(cells, 4, 4, 5));
  if (qualities > 0) {
    const double share = call.real("iou_aware_factor");
    confidence = pow(confidence, 1 - share) * pow(sigmoid(unsqueeze(slice(x, 1, 0, count), {4})), share);
  }
  const double stretch = call.real("scale_x_y");
  const Tensor grid = vector_of({static_cast<double>(x.dim(3)), static_cast<double>(x.dim(2))}, x.dtype());
  const Tensor centres = (cells_of(x) + sigmoid(first_pair(cells)) * stretch - (stretch - 1) / 2) / grid;
  const Tensor sides = exp(second_pair(cells)) * unsqueeze(anchors / (grid * call.real("downsample_ratio")), {1, 2});
  const Tensor extent = unsqueeze(extent_of(call.ranked("img_size", 2), x.dtype()), {1, 2, 3});
  Tensor boxes = around(centres, sides) * extent;
  if (call.flag("clip_bbox")) {
    boxes = concat(Tensors{relu(first_pair(boxes)), minimum(second_pair(boxes), second_pair(extent) - 1)}, -1);
  }
  const Tensor doubtful = confidence < call.real("conf_thresh");
  const Tensor scores = sigmoid(slice(cells, 4, 5, channels)) * confidence;
  return {flatten(fill_where(doubtful, 0, boxes), 1, 3), flatten(fill_where(doubtful, 0, scores), 1, 3)};
}

const Translations kOps = {
    {"prior_box(input, image; f32[] min_sizes, f32[] max_sizes=[], f32[] aspect_ratios=[], f32[] variances, bool "
     "flip=true, bool clip=true, f32 step_w=0, f32 step_h=0, f32 offset=0.5, bool min_max_aspect_ratios_order=false) "
     "-> boxes, variances",
     prior_boxes},
    {"anchor_generator(input; f32[] anchor_sizes, f32[] aspect_ratios, f32[] variances, f32[] stride=[16,16], f32 "
     "offset=0.5) -> anchors, variances",
     anchor_boxes},
    {"box_coder(prior_box, prior_box_var?, target_box; str code_type=encode_center_size, bool box_normalized=true, i32 "
     "axis=0, f32[] variance=[]) -> output_box",
     coded_boxes},
    {"yolo_box(x, img_size; i32[] anchors, i32 class_num, f32 conf_thresh=0.01, i32 downsample_ratio=32, bool "
     "clip_bbox=true, f32 scale_x_y=1, bool iou_aware=false, f32 iou_aware_factor=0.5) -> boxes, scores",
     yolo_boxes},
};

const UpgradeRules kRules = {{"prior_box anchor_generator box_coder yolo_box"}};

}  // namespace

Tensor decode_boxes(const Tensor& priors, const Tensor& deltas, double extra, double largest) {
  const Tensor sides = sides_of(priors, extra);
  const Tensor centres = first_pair(priors) + sides / 2 + first_pair(deltas) * sides;
  return around(centres, exp(clip(second_pair(deltas), -kInfinity, largest)) * sides, extra);
}

}  // namespace sampan::formats
