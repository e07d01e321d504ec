// Reading and writing the elements that tensors point at.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

/// An index may be a column.
Tensor index_in(const Call& call) { return call["index"].rank() == 2 ? flatten(call["index"]) : call["index"]; }

Tensor gathered_by_coordinates(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& index = call["index"];
  require(length_of(index, -1) <= x.rank(), "{} coordinates are too many for shape {}", index.dim(-1), x.shape());
  if (index.dim(-1) > 0) return index_get(x, unbind(index, -1));
  return broadcast_to(x, joined({index.shape().begin(), index.shape().end() - 1}, x.shape()));
}

Tensor added_at_coordinates(const Call& call) {
  const Tensor& x = call["x"];
  const Tensor& index = call["index"];
  require(length_of(index, -1) <= x.rank(), "{} coordinates are too many for shape {}", index.dim(-1), x.shape());
  if (index.dim(-1) > 0) return index_put(x, call["updates"], unbind(index, -1), 0, "add");
  return x + sum(reshape(call["updates"], joined({-1}, x.shape())), {0});
}

Tensor scattered(const Call& call) {
  const Tensor& x = call["x"];
  const Tensors index = {index_in(call)};
  const Tensor updates = index[0].rank() == 0 ? call["updates"] : slice(call["updates"], 0, 0, index[0].dim(0));
  if (call.flag("overwrite")) return index_put(x, updates, index, 0, "assign");
  return index_put(index_put(x, zeros({}, x.dtype()), index, 0, "assign"), updates, index, 0, "add");
}

Tensor put_at(const Call& call) {
  const Tensor& x = call["x"];
  const TensorSpan given = call.list("indices");
  Tensor value = to_dtype(call["value"], x.dtype());
  if (value.numel() == 1) value = reshape(value, {});
  const bool adds = call.flag("accumulate");
  // This way needs no count of the mask's elements, and so can be planned.
  if (given.size() == 1 && given[0].dtype() == DType::Bool && value.rank() == 0 && given[0].rank() <= x.rank()) {
    const Tensor mask = reshape(given[0], joined(given[0].shape(), Shape(x.rank() - given[0].rank(), 1)));
    return where(broadcast_to(mask, x.shape()), adds ? x + value : value, x);
  }
  Tensors indices;
  for (const Tensor& index : given) {
    for (const Tensor& each : index.dtype() == DType::Bool ? unbind(nonzero(index), 1) : Tensors{index})
      indices.push_back(each);
  }
  return index_put(x, value, indices, 0, adds ? "add" : "assign");
}

Tensor put_along(const Call& call) {
  const Tensor& index = call["indices"];
  const int64_t axis = call.integer("axis");
  const std::string& reduce = call.text("reduce");
  const auto put = [&](const Tensor& x, const Tensor& value, const std::string& mode) {
    return put_along_axis(x, broadcast_to(value, index.shape()), index, axis, mode);
  };
  Tensor values = call["values"];
  for (int64_t i = 0; values.rank() == index.rank() && i < index.rank(); ++i)
    values = slice(values, i, 0, index.dim(i));
  Tensor x = call["arr"];
  const bool multiplies = reduce.starts_with("mul");
  const bool compares = reduce == "amax" || reduce == "amin";
  const bool includes_self = call.flag("include_self");
  if (!includes_self) x = put(x, compares ? values : full({}, multiplies, x.dtype()), "assign");
  if (reduce != "mean") return put(x, values, multiplies ? "multiply" : reduce.substr(compares ? 1 : 0));
  const Tensor counts = at_least(put(full(x.shape(), includes_self, x.dtype()), full({}, 1, x.dtype()), "add"), 1);
  const Tensor totals = put(x, values, "add");
  return kInt.has(x.dtype()) ? floor_divide(totals, counts) : totals / counts;
}

Tensor selected_by_mask(const Call& call) {
  const Shape shape = broadcast_shapes(call["x"].shape(), call["mask"].shape());
  return pick(flatten(broadcast_to(call["x"], shape)), positions_of(flatten(broadcast_to(call["mask"], shape))));
}

Tensor repeated_evenly(const Call& call) {
  const Tensor& x = call["x"];
  const int64_t axis = call.integer("axis");
  const Shape shape = {length_of(x, axis), count_in(call, "repeats", 0)};
  return pick(x, flatten(broadcast_to(unsqueeze(positions(shape[0]), {1}), shape)), axis);
}

Tensor repeated_by_counts(const Call& call) {
  const int64_t axis = call.integer("axis");
  const Tensor counts = broadcast_to(to_dtype(call["repeats"], DType::Int64), {length_of(call["x"], axis)});
  const Tensor places = positions(numbers_of(sum(counts))[0].as<int64_t>());
  return pick(call["x"], searchsorted(cumsum(counts, 0), places, true), axis);
}

Tensor one_hot(const Call& call) {
  const Tensor index = unsqueeze(call["x"], {-1});
  const Tensor blank = zeros(joined(call["x"].shape(), {count_in(call, "num_classes")}), DType::Float32);
  return put_along_axis(blank, full(index.shape(), 1, DType::Float32), index, -1, "assign");
}

Tensor multiplexed(const Call& call) {
  const Tensor choices = flatten(call["index"]);
  return index_get(stack(call.list("inputs"), 0), Tensors{to_dtype(choices, DType::Int64), positions(choices.dim(0))});
}

const Translations kOps = {
    {"gather(x, index, axis)", [](const Call& call) { return pick(call["x"], index_in(call), call.integer("axis")); }},
    {"gather_nd(x, index)", gathered_by_coordinates},
    {"index_select(x, index; i32 axis=0)",
     [](const Call& call) { return pick(call["x"], flatten(call["index"]), call.integer("axis")); }},
    {"index_sample(x, index)", [](const Call& call) { return take_along_axis(call.ranked("x", 2), call["index"], 1); }},
    {"take_along_axis(arr, indices; i32 axis)", table::take_along_axis},
    {"embedding(x, weight; i64 padding_idx=-1, bool sparse=false)",
     [](const Call& call) {
       return embedding(call["weight"], call["x"], std::max<int64_t>(call.integer("padding_idx"), -1));
     }},
    {"masked_select(x, mask)", selected_by_mask},
    {"multiplex(inputs[], index)", multiplexed},
    {"repeat_interleave(x; i32 repeats, i32 axis, i64 output_size=-1)", repeated_evenly},
    {"repeat_interleave_with_tensor_index(x, repeats; i32 axis, i64 output_size=-1)", repeated_by_counts},
    {"scatter(x, index, updates; bool overwrite=true)", scattered},
    {"scatter_nd_add(x, index, updates)", added_at_coordinates},
    {"index_add(x, index, add_value; i32 axis=0)",
     [](const Call& call) {
       return index_put(call["x"], call["add_value"], Tensors{call["index"]},
                        normalize_axis(call.integer("axis"), call["x"].rank()), "add");
     }},
    {"index_put(x, indices[], value; bool accumulate=false)", put_at},
    {"put_along_axis(arr, indices, values; i32 axis, str reduce=assign, bool include_self=true)", put_along},
    {"masked_fill(x, mask, value)",
     [](const Call& call) { return where(call["mask"], to_dtype(call["value"], call["x"].dtype()), call["x"]); }},
    {"one_hot(x, num_classes)", one_hot},
};

void encode(Upgrade& op) {
  op.expect("allow_out_of_range", 0);
  op.expect("dtype", 5);
  if (op.old.type == "one_hot") drop_last_axis(op, "X");
}

void repeat(Upgrade& op) {
  op.emit(op.has_input("RepeatsTensor") ? "repeat_interleave_with_tensor_index(X, RepeatsTensor; axis=dim)"
                                        : "(; repeats=Repeats, axis=dim)");
}

const UpgradeRules kRules = {
    {"gather_nd index_sample scatter_nd_add index_add"},
    {"gather", "gather", [](Upgrade& op) { op.old.attributes.try_emplace("axis", int64_t{0}); }},
    {"index_select", "(; axis=dim)"},
    {"take_along_axis", "(Input, Index; axis=Axis) -> Result"},
    {"lookup_table_v2", "embedding(Ids, W)"},
    {"lookup_table", "embedding(Ids, W)", [](Upgrade& op) { drop_last_axis(op, "Ids"); }},
    {"masked_select", "(X) -> Y"},
    {"multiplex", "(X, Ids)"},
    {"repeat_interleave", nullptr, repeat},
    {"scatter", "(X, Ids)"},
    {"index_put", "(x) -> out"},
    {"put_along_axis", "(Input, Index, Value; axis=Axis, reduce=Reduce, include_self=Include_self) -> Result"},
    {"one_hot one_hot_v2", "one_hot(X, depth_tensor|depth)", encode},
};

}  // namespace
}  // namespace sampan::formats
