#pragma once

#include <deque>
#include <unordered_map>

#include "graph/graph.h"
#include "graph/rehearsal.h"

namespace sampan::graph {

using LateSpan = std::span<const Late<Tensor>>;

/// Builds a graph from the ops that are called while it intercepts them. Their results are symbolic. A real tensor that
/// they use is captured: it becomes a param, and a symbolic tensor stands in for it, so that tracing never changes it.
class Tracer final : public Interceptor, private Rehearsal {
 public:
  using BlockId = size_t;

  /// With `fixes_flags`, the graph holds only for inputs that require gradients as they did here.
  Tracer(bool fixes_flags, std::function<Origin()> locate);

  Tensor input(const Spec& spec, bool requires_grad, bool is_leaf);
  /// `data` must never change.
  Tensor constant(const Tensor& data);

  Tensors intercept(const Op& op, Args& args, bool in_place) override { return record(op, args, {}, in_place); }
  Tensors record(const Op& op, Args& args, LateSpan late, bool in_place);
  /// Adds a node whose results the caller knows the types of.
  Tensors emit(Node node, TensorSpan inputs, LateSpan late, std::span<const Type> types);
  /// The arguments are those of `builtin::grad`. A tensor that the roots do not depend on gets an absent result.
  Tensors grad(TensorSpan roots, TensorSpan seeds, TensorSpan inputs, TensorSpan constants, bool create_graph,
               bool allow_unused);

  // A block is entered, once or more, given its results, and then made part of a node.

  BlockId add_block();
  void enter(BlockId block);
  /// Returns whether the block has spoiled something that was known outside it, and that a loop may have relied on.
  bool leave();
  /// The params of the present block, which will first be given `initial`.
  Tensors add_params(std::span<const Type> types, TensorSpan initial);
  void set_results(TensorSpan results);
  Tensors add_control(Node::Kind kind, TensorSpan inputs, std::span<const BlockId> blocks, std::span<const Type> types);

  bool fixes_flags() const { return fixes_flags_; }
  /// Whether `x` is an input or a result of this trace, and not a tensor from outside.
  bool holds(const Tensor& x) const;
  /// What shows the state that `x` has by now in the graph: its stand-in, or itself.
  const Tensor& seen(const Tensor& x) const;
  /// An element that does not depend on the inputs.
  std::optional<Scalar> known_element(const Tensor& x, int64_t element) const;

  /// The graph so far, whose params are `inputs()`.
  Graph graph(TensorSpan results);
  const Tensors& inputs() const { return inputs_; }
  const std::vector<Node>& nodes() const { return drafts_[0].block.nodes; }
  /// A copy, without the nodes at some positions. `for_test` makes `builtin::training` false.
  Tracer fork(bool for_test, std::span<const size_t> dropped);

 private:
  struct Entry {
    /// Keeps the key from being reused.
    Tensor original;
    Tensor stand_in;
    Value value;
    BlockId block;
  };
  struct Draft {
    Block block;
    Tensors results;
    bool spoils = false;
  };

  bool may_write(const Tensor& x) const override;
  void forget(const Tensor& x) override;
  void rehearsed(const Op& op, const Args& args, TensorSpan outputs) override;

  const Entry& entry_of(const Tensor& x);
  /// Returns the values of `tensors`, and puts their stand-ins in their place.
  Values stand_in(Tensors& tensors);
  Tensor add_input(const Tensor& original, const Spec& spec, bool requires_grad, bool is_leaf);
  Value define(const Tensor& x, const Tensor& stand_in, BlockId block, bool is_list = false);
  Tensors declare(std::span<const Type> types, TensorSpan sources, Values& values);
  void append(Node node, LateSpan late);
  Tensors rehearse(const Op& op, Args& args, bool in_place);
  Tensors rehearse_late(const Op& op, const Args& args, LateSpan late, bool in_place);

  bool fixes_flags_;
  std::function<Origin()> locate_;
  std::deque<Draft> drafts_;
  std::vector<BlockId> open_;
  std::vector<Type> types_;
  std::unordered_map<const void*, Entry> entries_;
  Tensors inputs_;
  std::vector<std::optional<bool>> requires_grad_;
  bool sees_history_ = false;
  /// How deep in blocks each known storage was made.
  std::unordered_map<const Storage*, size_t> depths_;
  /// The contents of the results of `builtin::shape` that have unknown lengths.
  std::unordered_map<const Storage*, Shape> shapes_;
};

}  // namespace sampan::graph
