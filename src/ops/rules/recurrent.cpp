#include "ops/cell.h"
#include "ops/rules.h"

namespace sampan::rules {
namespace {

/// The shapes that go with a tensor that has a row for each step of each sequence.
class Sequences {
 public:
  Sequences(const Tensor& x, const Tensor& weight, const Tensor& running, const Cell& cell, int64_t axis)
      : x_(x), weight_(weight), axis_(axis) {
    require(axis == 0 || axis == 1, "the axis of time must be 0 or 1, not {}", axis);
    require(x.rank() == 3 && x.dim(axis) != 0, "shape {} must have 3 axes and at least one step", x.shape());
    require_same_dtype(x, weight);
    require(weight.rank() == 2 && weight.dim(1) != 0 && compatible(weight.dim(0), columns(cell.gates)),
            "a weight of shape {} must be {} square matrices, one above another", weight.shape(), cell.gates);
    if (running) require_spec(running, {{x.dim(1 - axis), x.dim(axis)}, DType::Bool});
  }

  int64_t columns(int64_t parts) const { return parts == 0 ? 0 : product(Shape{parts, weight_.dim(1)}); }
  Spec by_step(int64_t parts) const { return {{x_.dim(0), x_.dim(1), columns(parts)}, x_.dtype()}; }
  Spec by_sequence(int64_t parts) const { return {{x_.dim(1 - axis_), columns(parts)}, x_.dtype()}; }

 private:
  const Tensor& x_;
  const Tensor& weight_;
  int64_t axis_;
};

}  // namespace

Specs recur_with_record(const Tensor& inputs, const Tensor& weight, const Tensor& bias, const Tensor& state,
                        const Tensor& running, std::string& cell, int64_t& axis, bool& /*reverse*/) {
  const Cell kind = Cell::named(cell);
  const Sequences all(inputs, weight, running, kind, axis);
  require_spec(inputs, all.by_step(kind.gates));
  require_spec(state, all.by_sequence(kind.state_parts));
  if (bias) require_spec(bias, {{all.columns(kind.gates)}, inputs.dtype()});
  return {all.by_step(1), all.by_sequence(kind.state_parts), all.by_step(kind.record_parts)};
}

Specs recur(const Tensor& inputs, const Tensor& weight, const Tensor& bias, const Tensor& state, const Tensor& running,
            std::string& cell, int64_t& axis, bool& reverse) {
  const Specs specs = recur_with_record(inputs, weight, bias, state, running, cell, axis, reverse);
  return {specs[0], specs[1]};
}

Specs recur_grad(const Tensor& by_outputs, const Tensor& by_last, const Tensor& by_record, const Tensor& record,
                 const Tensor& weight, const Tensor& running, std::string& cell, int64_t& axis, bool& /*reverse*/) {
  const Cell kind = Cell::named(cell);
  const Sequences all(by_outputs, weight, running, kind, axis);
  require_spec(by_outputs, all.by_step(1));
  require_spec(by_last, all.by_sequence(kind.state_parts));
  require_spec(by_record, all.by_step(kind.record_parts));
  require_spec(record, all.by_step(kind.record_parts));
  return {all.by_step(kind.gates), all.by_step(kind.adds_products() ? 0 : kind.gates),
          all.by_sequence(kind.state_parts)};
}

}  // namespace sampan::rules
