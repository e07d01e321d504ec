// Records ops as the dispatcher runs them.

#include "autograd/history.h"
#include "autograd/views.h"
#include "ops/dispatch.h"
#include "ops/operators.h"
#include "ops/recorder.h"
#include "ops/table.h"

namespace sampan::autograd {
namespace {

/// A call of a primitive. Its backward step is the op's formula.
class OpNode final : public Node {
 public:
  OpNode(const Op& op, Edges edges, Args& args, const Tensors& results)
      : Node(std::move(edges)), op_(op), attrs_(std::move(args.attrs)) {
    uint32_t names = 0;
    uint32_t reads = 0;
    for (size_t i = 0; i < inputs().size(); ++i) {
      if (!inputs()[i].node) continue;
      names |= op.params[op.param_of(i)].gradient_names;
      reads |= op.params[op.param_of(i)].gradient_reads;
    }
    for (size_t i = 0; i < inputs().size(); ++i) {
      const Tensor& input = args.inputs[i];
      const uint32_t bit = input ? 1U << op.param_of(i) : 0;
      saved_inputs_.push_back((reads & bit) != 0 ? SavedTensor(input)
                                                 : ((names & bit) != 0 ? SavedTensor::shape_of(input) : SavedTensor()));
    }
    if ((names & Param::kOutputs) != 0) {
      for (const Tensor& result : results) saved_outputs_.push_back(SavedTensor(result));
    }
  }

  std::string_view name() const override { return op_.name; }

  Tensors backward(Tensors& grads, std::span<const bool> wanted) override {
    Args args{.attrs = attrs_};
    for (size_t i = 0; i < inputs().size(); ++i) args.inputs.push_back(unpack(saved_inputs_[i], inputs()[i]));
    Tensors saved_outputs;
    for (size_t i = 0; i < saved_outputs_.size(); ++i) {
      saved_outputs.push_back(unpack(saved_outputs_[i], i < outputs().size() ? Edge{shared_from_this(), i} : Edge()));
    }
    for (size_t i = 0; i < grads.size(); ++i) {
      const Spec& spec = outputs()[i].spec;
      if (!grads[i]) grads[i] = broadcast_to(zeros({}, spec.dtype), spec.shape);
    }
    Tensors results(inputs().size());
    Backward step{args, saved_outputs, grads, wanted, results};
    op_.gradient(step);
    return results;
  }

  bool add_to_part(const Tensor& total, const Tensor& grad) override {
    if (&op_ != &table::select && &op_ != &table::slice) return false;
    Args args{{total}, attrs_};
    add_(call(op_, args)[0], grad);
    return true;
  }

  void release() override {
    for (SavedTensor& saved : saved_inputs_) saved.release();
    for (SavedTensor& saved : saved_outputs_) saved.release();
  }

 private:
  /// A complex gradient is the conjugate of the derivative. For a holomorphic op, that is its formula at the
  /// conjugates.
  Tensor unpack(const SavedTensor& saved, const Edge& edge) const {
    Tensor tensor = saved.unpack(*this, edge);
    return op_.has(kHolomorphic) && tensor && kComplex.has(tensor.dtype()) && tensor.storage() ? conj(tensor) : tensor;
  }

  const Op& op_;
  Attrs attrs_;
  SmallVector<SavedTensor, 3> saved_inputs_;
  SmallVector<SavedTensor, 1> saved_outputs_;
};

bool same_elements(const Tensor& a, const Tensor& b) {
  return a.storage() == b.storage() && a.layout().offset == b.layout().offset && a.dtype() == b.dtype() &&
         a.shape() == b.shape() && a.strides() == b.strides();
}

class Tape final : public Recorder {
 public:
  Tape() { set_recorder(this); }

  void record_op(const Op& op, Args& args, const Tensors& outputs) override {
    Node::Edges edges;
    for (size_t i = 0; i < args.inputs.size(); ++i) {
      edges.push_back(op.params[op.param_of(i)].differentiable ? edge_of(args.inputs[i]) : Edge());
    }
    const auto node = std::make_shared<OpNode>(op, std::move(edges), args, outputs);
    for (const Tensor& output : TensorSpan(outputs).first(op.has(kAuxiliaryResults) ? 1 : outputs.size())) {
      if (!kInexact.has(output.dtype())) break;
      node->produce(output);
    }
  }

  void record_view(const Tensor& view, const Tensor& source) override { link_view(view, source); }

  void check_write(const Tensor& target) override {
    require(!is_leaf(target),
            "a leaf tensor with stop_gradient=False, here of shape {}, cannot be changed in place; do it under "
            "no_grad(), or change a clone",
            target.shape());
  }

  void record_write(const Tensor& target, const Tensor& value) override { autograd::record_write(target, value); }

  void replace(const Tensor& target, const Tensor& value) override {
    if (!grad_enabled()) return set_data(target, value);
    // The same elements with a new history: the base and the views of `target` must learn of it.
    if (value.requires_grad() && same_elements(target, value)) return autograd::record_write(target, value);
    target.rebind(value);
    History& history = target.history();
    const uint64_t writes = history.writes;
    history = value.history();
    if (!history.base || history.base.is(target)) history = {history.requires_grad, history.edge, {}, writes};
  }
};

[[maybe_unused]] Tape tape;

}  // namespace
}  // namespace sampan::autograd
