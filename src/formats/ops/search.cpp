// Sorting, searching and counting.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

template <Tensor (*Find)(const Tensor&, int64_t, bool)>
Tensor position_of_best(const Call& call) {
  const Tensor& x = call["x"];
  const bool keeps = call.flag("keepdims");
  const Tensor found = call.flag("flatten") || x.rank() == 0
                           ? reshape(Find(flatten(x), 0, false), Shape(keeps ? x.rank() : 0, 1))
                           : Find(x, call.integer("axis"), keeps);
  return to_dtype(found, call.dtype("dtype", DType::Int64));
}

/// The elements at `places`, of which there is one along `axis`, and those places.
Tensors with_places(const Call& call, const Tensor& places, int64_t axis) {
  const Tensor values = take_along_axis(call["x"], places, axis);
  return call.flag("keepdim") ? Tensors{values, places} : Tensors{squeeze(values, {axis}), squeeze(places, {axis})};
}

Tensors kth_smallest(const Call& call) {
  const int64_t axis = call.integer("axis");
  const int64_t k = count_in(call, "k");
  return with_places(call, slice(topk(call["x"], k, axis, false)[1], axis, k - 1, k), axis);
}

Tensors most_frequent(const Call& call) {
  const int64_t axis = call.integer("axis");
  const Tensors sorted = sort(move_axis(call["x"], axis, -1), -1);
  const Tensor ends = searchsorted(sorted[0], sorted[0], true);
  const Tensor best = argmax(ends - searchsorted(sorted[0], sorted[0]), -1, true);
  return with_places(call, move_axis(take_along_axis(sorted[1], take_along_axis(ends, best, -1) - 1, -1), -1, axis),
                     axis);
}

/// Gives the mean of the two in the middle, or the smaller one, and their places.
template <bool SkipsNan>
Tensors median(const Call& call) {
  Tensor x = call["x"];
  const Ints given = call.ints("axis");
  Shape shape;
  int64_t count = 0;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool goes = given.empty() || given.contains(axis) || given.contains(axis - x.rank());
    if (!goes || call.flag("keepdim")) shape.push_back(goes ? 1 : x.dim(axis - count));
    if (goes) x = move_axis(x, axis - count++, -1);
  }
  const Tensors sorted = sort(flatten(x, x.rank() - count), -1);
  const Tensor nans = sum(cast(isnan(sorted[0]), DType::Int64), {-1}, true);
  const Tensor last = (sorted[0].dim(-1) - 1) - nans;
  const Tensor two = full({}, 2, DType::Int64);
  Tensor middle = floor_divide(concat(Tensors{last, last + 1}, -1), two);
  if (!SkipsNan) middle = where(nans > 0, last + 1, middle);
  const Tensor values = take_along_axis(sorted[0], middle, -1);
  const Tensor places = take_along_axis(sorted[1], middle, -1);
  if (call.text("mode") == "min") return {reshape(select(values, -1, 0), shape), reshape(select(places, -1, 0), shape)};
  return {reshape(sum(values, {-1}) / 2, shape), reshape(places, joined(shape, {2}))};
}

/// The items of the operand that `unique` compares, along the first axis.
Tensor items_in(const Call& call) {
  return call.ints("axis").empty() ? flatten(call["x"]) : move_axis(call["x"], call.integer("axis"), 0);
}

Tensor as_rows(const Tensor& items) { return flatten(unsqueeze(items, {-1}), 1); }

/// Finds runs of equal items in an `order`. Returns each run's item and first position, each item's run, and the runs'
/// lengths.
Tensors runs_in(const Call& call, const Tensor& items, const Tensor& order) {
  const Tensor rows = pick(as_rows(items), order);
  const int64_t count = rows.dim(0);
  const Tensor changes = any(not_equal(slice(rows, 0, 1, count), slice(rows, 0, 0, -1)), {1});
  const Tensor starts = concat(Tensors{full({std::min<int64_t>(count, 1)}, true, DType::Bool), changes}, 0);
  const Tensor firsts = pick(order, positions_of(starts));
  const Tensor runs = index_put(order, cumsum(cast(starts, DType::Int64), 0) - 1, Tensors{order}, 0, "assign");
  const DType dtype = call.dtype("dtype");
  return {move_axis(pick(items, firsts), 0, call.ints("axis").empty() ? 0 : call.integer("axis")),
          to_dtype(firsts, dtype), to_dtype(runs, dtype), to_dtype(tally(runs, firsts.dim(0)), dtype)};
}

Tensors distinct(const Call& call) {
  const Tensor items = items_in(call);
  const Tensor rows = as_rows(items);
  Tensor order = positions(rows.dim(0));
  for (int64_t column = rows.numel() == 0 ? 0 : steps_along(rows, 1); column-- > 0;) {
    order = pick(order, sort(pick(select(rows, 1, column), order), 0)[1]);
  }
  return runs_in(call, items, order);
}

Tensors distinct_in_a_row(const Call& call) {
  const Tensor items = items_in(call);
  const Tensors runs = runs_in(call, items, positions(length_of(items, 0)));
  return {runs[0], runs[2], runs[3]};
}

Tensor count_bins(const Call& call) {
  const Tensor& x = call.ranked("x", 1);
  const int64_t top = x.numel() == 0 ? -1 : numbers_of(max(x))[0].as<int64_t>();
  require(top < std::numeric_limits<int32_t>::max(), "{} bins are too many", top);
  require_all(logical_not(x < 0), "the numbers cannot be negative");
  const int64_t bins = std::max(top + 1, call.integer("minlength"));
  const Tensor weights = call.optional("weights");
  if (!weights) return tally(x, bins);
  const DType dtype = weights.dtype() == DType::Float32 ? DType::Float32 : DType::Float64;
  return index_put(zeros({bins}, dtype), to_dtype(weights, dtype), Tensors{x}, 0, "add");
}

const Translations kOps = {
    {"argmax(x, axis; bool keepdims=false, bool flatten=false, dtype dtype=int64)", position_of_best<argmax>},
    {"argmin(x, axis; bool keepdims=false, bool flatten=false, dtype dtype=int64)", position_of_best<argmin>},
    {"argsort(x; i32 axis=-1, bool descending=false, bool stable=false) -> out, indices", table::sort},
    {"topk(x, k; i32 axis=-1, bool largest=true, bool sorted=true) -> out, indices", table::topk},
    {"kthvalue(x; i64 k=1, i32 axis=-1, bool keepdim=false) -> out, indices", kth_smallest},
    {"mode(x; i32 axis=-1, bool keepdim=false) -> out, indices", most_frequent},
    {"median(x; i64[] axis=[], bool keepdim=true, str mode=avg) -> out, medians", median<false>},
    {"nanmedian(x; i64[] axis=[], bool keepdim=true, str mode=avg) -> out, medians", median<true>},
    {"nonzero(condition)", [](const Call& call) { return nonzero(to_dtype(call["condition"], DType::Bool)); }},
    {"searchsorted(sorted_sequence, values; bool out_int32=false, bool right=false)",
     [](const Call& call) {
       return to_dtype(searchsorted(call["sorted_sequence"], call["values"], call.flag("right")),
                       call.flag("out_int32") ? DType::Int32 : DType::Int64);
     }},
    {"unique(x; bool return_index=false, bool return_inverse=false, bool return_counts=false, i32[] axis=[], dtype "
     "dtype=int64, bool is_sorted=false) -> out, indices, inverse, counts",
     distinct},
    {"unique_consecutive(x; bool return_inverse=false, bool return_counts=false, i32[] axis=[], dtype dtype=int64) -> "
     "out, index, counts",
     distinct_in_a_row},
    {"bincount(x, weights?, minlength)", count_bins},
};

const UpgradeRules kRules = {
    {"argsort kthvalue mode searchsorted unique_consecutive bincount nanmedian"},
    {"arg_max", nullptr, [](Upgrade& op) { emit_scalar(op, "argmax"); }},
    {"arg_min", nullptr, [](Upgrade& op) { emit_scalar(op, "argmin"); }},
    {"top_k top_k_v2", "topk"},
    {"where_index", "nonzero"},
    {"unique", "(X) -> Out, Indices, Index, Counts", [](Upgrade& op) { op.expect("is_sorted", 1); }},
};

}  // namespace
}  // namespace sampan::formats
