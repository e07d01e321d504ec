// Regions of interest.

#include "formats/ops/boxes.h"

namespace sampan::formats {
namespace {

/// The image of each box, from the `counts` of boxes in each. One image needs no counts.
Tensor images_of(const Tensor& boxes, const Tensor& counts) {
  if (!counts) return zeros({boxes.dim(0)}, DType::Int64);
  const Tensor ends = cumsum(to_dtype(flatten(counts), DType::Int64), 0);
  require_all(equals(slice(ends, 0, -1, ends.dim(0)), boxes.dim(0)), "the counts must add up to the boxes");
  return searchsorted(ends, positions(boxes.dim(0)), true);
}

struct Regions {
  explicit Regions(const Call& call)
      : x(call.ranked("x", 4)),
        boxes(call.ranked("boxes", 2).detach() * call.real("spatial_scale")),
        images(images_of(boxes, call.optional("boxes_num"))),
        bins{count_in(call, "pooled_height"), count_in(call, "pooled_width")} {
    require(call.optional("boxes_num") || x.dim(0) == 1, "{} images need the counts of their boxes", x.dim(0));
  }

  Tensor x;
  Tensor boxes;
  Tensor images;
  Ints bins;
};

Tensor aligned_regions(const Call& call) {
  const auto [x, boxes, images, bins] = Regions(call);
  return roi_align(x, boxes, images, bins, call.integer("sampling_ratio"), call.flag("aligned"));
}

Tensors pooled_regions(const Call& call) {
  const auto [x, boxes, images, bins] = Regions(call);
  const Tensor places = roi_argmax(x, boxes, images, bins);
  // An empty bin has position -1, where this puts a zero.
  const Tensor planes = pad(flatten(x, 2), {0, 0, 0, 0, 0, 1}, "constant");
  return {index_get(planes, Tensors{along(images, 0, places), along(positions(x.dim(1)), 1, places), places}), places};
}

/// Returns the boxes of each level, their counts for each image, and where each given box went.
Tensors sort_into_levels(const Call& call) {
  const Tensor boxes = call.ranked("fpn_rois", 2).detach();
  const int64_t lowest = count_in(call, "min_level", 0);
  const int64_t highest = count_in(call, "max_level", lowest);
  require(highest - lowest < 100, "{} levels are too many", highest - lowest + 1);
  const Tensor counts = call.optional("rois_num");
  const Tensor images = images_of(boxes, counts);
  const Tensor sides = sqrt(area_of(boxes, call.flag("pixel_offset") ? 1 : 0));
  const Tensor doublings = log2(sides / call.real("refer_scale") + 1e-6);
  const Tensor levels = clip(cast(floor(doublings + call.real("refer_level")), DType::Int64), lowest, highest);
  Tensors members;
  Tensors results;
  for (int64_t level = lowest; level <= highest; ++level) members.push_back(positions_of(equals(levels, level)));
  for (const Tensor& own : members) results.push_back(pick(boxes, own));
  for (const Tensor& own : members)
    results.push_back(cast(tally(pick(images, own), counts ? counts.numel() : 1), DType::Int32));
  results.push_back(unsqueeze(cast(sort(concat(members, 0), 0)[1], DType::Int32), {1}));
  return results;
}

const Translations kOps = {
    {"roi_align(x, boxes, boxes_num?; i32 pooled_height=1, i32 pooled_width=1, f32 spatial_scale=1, i32 "
     "sampling_ratio=-1, bool aligned=false)",
     aligned_regions},
    {"roi_pool(x, boxes, boxes_num?; i32 pooled_height=1, i32 pooled_width=1, f32 spatial_scale=1) -> out, argmax",
     pooled_regions},
    {"distribute_fpn_proposals(fpn_rois, rois_num?; i32 min_level, i32 max_level, i32 refer_level, i32 refer_scale, "
     "bool pixel_offset=true) -> multi_fpn_rois[], multi_level_rois_num[], restore_index",
     sort_into_levels},
};

void declare_counts(Upgrade& op) {
  auto& counts = op.old.outputs["MultiLevelRoIsNum"];
  while (counts.size() < op.old.outputs["MultiFpnRois"].size())
    counts.push_back(op.new_variable({{{kUnknown}, DType::Int32}}));
}

const UpgradeRules kRules = {
    {"roi_align roi_pool", "(X, ROIs, RoisNum)"},
    {"distribute_fpn_proposals", "(FpnRois) -> MultiFpnRois, MultiLevelRoIsNum", declare_counts},
};

}  // namespace
}  // namespace sampan::formats
