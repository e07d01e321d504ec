#pragma once

#include <map>
#include <unordered_map>

#include "graph/executable.h"

namespace sampan::graph {

/// A graph's plans for inputs of given layouts. They are what the dispatcher and the tape do to symbolic tensors of
/// those layouts, so there is no second account of any op or of any gradient.
class Specialization : public std::enable_shared_from_this<Specialization> {
 public:
  /// Throws Error if a plan cannot do all that the interpreter would, and Stale if the graph is not for these inputs.
  Specialization(std::shared_ptr<const Graph> graph, TensorSpan inputs);

  /// False if the inputs share memory that is written, or after a second derivative was wanted.
  bool suits(TensorSpan inputs) const;
  /// The results hang on one node of the tape.
  Tensors run(TensorSpan inputs);
  std::string to_string() const;

 private:
  class CallNode;

  /// Where a result of the graph comes from.
  struct Source {
    enum class Kind : uint8_t { Absent, Input, Output } kind;
    size_t index = 0;
  };
  struct Backward {
    explicit Backward(Plan plan) : executable(std::move(plan)) {}

    Executable executable;
    /// The place in `saved_` of each of its inputs after the seeds.
    std::vector<size_t> saved;
  };
  struct Output {
    Tensor tensor;
    /// Where the graph first returns it.
    size_t result;
    /// The input that it is a view of.
    std::optional<size_t> base;
  };
  /// A `CompoundNode::Request`, and which roots have a gradient.
  struct Pattern {
    std::vector<bool> given;
    std::vector<bool> wanted;
    std::vector<bool> closed;
    std::optional<size_t> output;

    auto operator<=>(const Pattern& other) const = default;
  };

  void sort_results(TensorSpan results);
  /// Null if it needs something that the forward plan does not keep.
  const Backward* backward_for(const Pattern& pattern, bool may_save = false);

  std::shared_ptr<const Graph> graph_;
  std::vector<Source> sources_;
  // Symbolic tensors, which hold the tape from which the backward plans are made.
  Tensors inputs_;
  std::vector<Output> outputs_;
  Tensors saved_;
  std::unordered_map<const Storage*, size_t> saved_places_;
  /// The outputs that have gradients, in the order in which they were computed.
  std::vector<size_t> roots_;
  /// Its results are the outputs and then what is saved.
  std::optional<Executable> forward_;
  std::vector<size_t> written_;
  std::map<Pattern, std::unique_ptr<Backward>> backwards_;
  bool wants_tape_ = false;
};

/// How many of a graph's first nodes need no more than the layouts of these inputs.
size_t count_plannable(const Graph& graph, TensorSpan inputs);

}  // namespace sampan::graph
