// Choosing among boxes that overlap.

#include <cmath>

#include "formats/ops/boxes.h"

namespace sampan::formats {
namespace {

/// The positions of the best `limit` scores, or of all if that is negative, best first.
Tensor ranking(const Tensor& scores, int64_t limit = -1) {
  return topk(scores, limit < 0 ? scores.dim(0) : std::min(limit, scores.dim(0)), 0)[1];
}

/// Some of the boxes of one image, each for one class.
struct Candidates {
  Tensor labels;
  Tensor places;
  Tensor scores;

  Candidates at(const Tensor& kept) const { return {pick(labels, kept), pick(places, kept), pick(scores, kept)}; }
};

/// The best of each class in a `table` of [classes, boxes], by class and then by score.
Candidates candidates_in(const Call& call, const Tensor& table) {
  const int64_t classes = table.dim(0);
  const Tensor counts_as_object = logical_not(equals(positions(classes), call.integer("background_label")));
  const Tensors cells =
      unbind(nonzero(logical_and(table > call.real("score_threshold"), unsqueeze(counts_as_object, {1}))), 1);
  Candidates found{cells[0], cells[1], index_get(table, cells)};
  const Tensor order = ranking(found.scores);
  found = found.at(pick(order, sort(pick(found.labels, order), 0)[1]));
  if (call.integer("nms_top_k") < 0) return found;
  const Tensor counts = tally(found.labels, classes);
  const Tensor ranks = positions(found.labels.dim(0)) - pick(cumsum(counts, 0) - counts, found.labels);
  return found.at(positions_of(ranks < call.integer("nms_top_k")));
}

/// Gathers rows of (class, score, box), the boxes' positions in the batch, and the number of rows for each image.
class Detections {
 public:
  explicit Detections(const Tensor& boxes)
      : boxes_(flatten(boxes.detach(), 0, 1)), rows_{zeros({0, 6}, boxes.dtype())} {
    require(boxes.dim(2) == 4, "a box must be 4 numbers, not {}", boxes.dim(2));
  }

  Tensor boxes_of(const Candidates& found) const { return pick(boxes_, found.places); }

  void add(const Candidates& found) {
    const Tensor heads = stack(Tensors{cast(found.labels, found.scores.dtype()), found.scores}, 1);
    rows_.push_back(concat(Tensors{heads, boxes_of(found)}, 1));
    places_.push_back(found.places);
    counts_.push_back(static_cast<double>(found.places.dim(0)));
  }

  Tensors results() const {
    return {concat(rows_, 0), unsqueeze(cast(concat(places_, 0), DType::Int32), {1}), vector_of(counts_, DType::Int32)};
  }

 private:
  Tensor boxes_;
  Tensors rows_;
  Tensors places_ = {zeros({0}, DType::Int64)};
  Reals counts_;
};

/// Either the scores are [batch, classes, boxes] and the classes share the boxes, or they are [boxes, classes] and each
/// has its own.
Tensors suppress_by_class(const Call& call) {
  Detections detections(call.ranked("bboxes", 3));
  const bool is_shared = call["scores"].rank() == 3;
  const Tensor scores = call.ranked("scores", is_shared ? 3 : 2).detach();
  Ints counts = call.ints("rois_num");
  if (counts.empty()) counts = {-1};
  int64_t start = 0;
  for (const Tensor& part : is_shared ? unbind(scores, 0) : split(scores, counts, 0)) {
    const Tensor table = is_shared ? part : transpose(part, {1, 0});
    Candidates found = candidates_in(call, table);
    found.places = is_shared ? found.places + start : (found.places + start) * table.dim(0) + found.labels;
    const double extra = call.flag("normalized") ? 0 : 1;
    found = found.at(positions_of(
        nms(detections.boxes_of(found), found.labels, call.real("nms_threshold"), call.real("nms_eta"), extra)));
    found = found.at(sort(ranking(found.scores, call.integer("keep_top_k")), 0)[0]);
    detections.add(is_shared ? found : found.at(sort(found.labels * scores.numel() + found.places, 0)[1]));
    start += table.dim(1);
  }
  return detections.results();
}

/// The factor by which each score falls. The boxes come best first.
Tensor decay_of(const Call& call, const Tensor& boxes) {
  const double extra = call.flag("normalized") ? 0 : 1;
  // One side at a time, so that every op runs along whole rows.
  const Tensors sides = unbind(assign(transpose(boxes, {1, 0})), 0);
  const auto common = [&](const Tensor& low, const Tensor& high) {
    const Tensor length = minimum(unsqueeze(high, {1}), high) - maximum(unsqueeze(low, {1}), low);
    return fill_where(length < 0, 0, length + extra);
  };
  const Tensor shared = common(sides[0], sides[2]) * common(sides[1], sides[3]);
  const Tensor areas = area_of(boxes, extra);
  const Tensor overlaps = lower_triangle(shared / at_least(unsqueeze(areas, {1}) + areas - shared, 1e-30), -1);
  // A better box counts for less, the more it is itself hidden.
  const Tensor hidden = max(overlaps, {1});
  const Tensor factors = call.flag("use_gaussian")
                             ? exp((square(hidden) - square(overlaps)) * call.real("gaussian_sigma"))
                             : (1 - overlaps) / (1 - hidden);
  return min(fill_where(logical_not(factors < 1), 1, factors), {1});
}

Tensors suppress_softly(const Call& call) {
  Detections detections(call.ranked("bboxes", 3));
  int64_t start = 0;
  for (const Tensor& table : unbind(call.ranked("scores", 3).detach(), 0)) {
    Candidates found = candidates_in(call, table);
    found.places = found.places + start;
    Ints sizes;
    for (const Scalar& size : numbers_of(tally(found.labels, table.dim(0)))) sizes.push_back(size.as<int64_t>());
    Tensors decays = {zeros({0}, table.dtype())};
    for (const Tensor& boxes : split(detections.boxes_of(found), sizes, 0)) {
      if (boxes.dim(0) > 0) decays.push_back(decay_of(call, boxes));
    }
    found.scores = found.scores * concat(decays, 0);
    found = found.at(positions_of(found.scores > call.real("post_threshold")));
    detections.add(found.at(ranking(found.scores, call.integer("keep_top_k"))));
    start += table.dim(1);
  }
  return detections.results();
}

/// An image with no proposals gets one of zeros.
Tensors propose(const Call& call) {
  const auto by_anchor = [&](std::string_view name) {
    return flatten(move_axis(call.ranked(name, 4).detach(), 1, 3), 1);
  };
  const Tensor scores = by_anchor("scores");
  const Shape shape = {scores.dim(1), 4};
  const Tensor deltas = reshape(by_anchor("bbox_deltas"), joined({scores.dim(0)}, shape));
  const double extra = call.flag("pixel_offset") ? 1 : 0;
  const Tensor limits = extent_of(call.ranked("im_shape", 2), scores.dtype()) - extra;
  const auto limit = [&](std::string_view name) { return call.integer(name) > 0 ? call.integer(name) : shape[0]; };
  Tensors rows = {zeros({0, 5}, scores.dtype())};
  Reals counts;
  for (int64_t image = 0; image < steps_along(scores, 0); ++image) {
    const Tensor best = ranking(select(scores, 0, image), limit("pre_nms_top_n"));
    const Tensor moves = pick(select(deltas, 0, image), best) * pick(reshape(call["variances"], shape), best);
    // An anchor of 16 pixels may grow to 1000.
    Tensor boxes = decode_boxes(pick(reshape(call["anchors"], shape), best), moves, extra, std::log(1000.0 / 16));
    boxes = relu(minimum(boxes, select(limits, 0, image)));
    Tensor kept = positions_of(logical_not(any(sides_of(boxes, extra) < std::max(call.real("min_size"), 1.0), {1})));
    if (call.real("nms_thresh") > 0) {
      kept = pick(kept, positions_of(nms(pick(boxes, kept), {}, call.real("nms_thresh"), call.real("eta"), extra)));
      kept = slice(kept, 0, 0, limit("post_nms_top_n"));
    }
    const Tensor scored = concat(Tensors{boxes, unsqueeze(pick(select(scores, 0, image), best), {1})}, 1);
    rows.push_back(kept.dim(0) > 0 ? pick(scored, kept) : zeros({1, 5}, scores.dtype()));
    counts.push_back(static_cast<double>(rows.back().dim(0)));
  }
  const Tensors parts = split(concat(rows, 0).detach(), {4, 1}, 1);
  return {parts[0], parts[1], vector_of(counts, DType::Int32)};
}

const Translations kOps = {
    {"nms(x; f32 threshold=1)",
     [](const Call& call) { return positions_of(nms(call["x"], {}, call.real("threshold"))); }},
    {"multiclass_nms3(bboxes, scores, rois_num?; f32 score_threshold, i32 nms_top_k, i32 keep_top_k, f32 "
     "nms_threshold=0.3, bool normalized=true, f32 nms_eta=1, i32 background_label=0) -> out, index, nms_rois_num",
     suppress_by_class},
    {"matrix_nms(bboxes, scores; f32 score_threshold, i32 nms_top_k, i32 keep_top_k, f32 post_threshold=0, bool "
     "use_gaussian=false, f32 gaussian_sigma=2, i32 background_label=0, bool normalized=true) -> out, index, rois_num",
     suppress_softly},
    {"generate_proposals(scores, bbox_deltas, im_shape, anchors, variances; i32 pre_nms_top_n, i32 post_nms_top_n, f32 "
     "nms_thresh, f32 min_size, f32 eta, bool pixel_offset=true) -> rpn_rois, rpn_roi_probs, rpn_rois_num",
     propose},
};

/// The first version gives [[-1]] if it finds nothing.
void suppress_or_mark(Upgrade& op) {
  const graph::Type type = op.type_of(op.output("Out"));
  const Variable rows = op.new_variable(type);
  const Variable result = std::exchange(op.output("Out"), rows);
  op.emit("multiclass_nms3(BBoxes)");
  const DType dtype = type.spec.dtype;
  const Variable mark =
      op.add("full", {}, {{"shape", Ints{1, 1}}, {"value", -1.0}, {"dtype", dtype}}, {{{1, 1}, dtype}});
  op.add_control("if", derive(op, "is_empty", {rows}, {}, 0, DType::Bool), {{.results = {mark}}, {.results = {rows}}},
                 {&result, 1});
}

const UpgradeRules kRules = {
    {"nms", "(Boxes; threshold=iou_threshold) -> KeepBoxesIdxs"},
    {"multiclass_nms", nullptr, suppress_or_mark},
    {"multiclass_nms2 multiclass_nms3", "multiclass_nms3(BBoxes)"},
    {"matrix_nms", "(BBoxes)"},
    {"generate_proposals_v2", "generate_proposals(; pre_nms_top_n=pre_nms_topN, post_nms_top_n=post_nms_topN)"},
};

}  // namespace
}  // namespace sampan::formats
