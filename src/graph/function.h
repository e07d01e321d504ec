#pragma once

#include <list>

#include "graph/graph.h"

namespace sampan::graph {

class Specialization;

/// A graph that can be called. It plans a run for each new set of input layouts, and keeps the latest plans. What
/// depends on values, such as a branch on a sum, cannot be planned, and is interpreted.
class Function {
 public:
  /// The graph must be free of dead code.
  explicit Function(Graph graph);

  Tensors operator()(TensorSpan inputs);

  const Graph& graph() const { return *graph_; }
  const std::shared_ptr<const Graph>& shared_graph() const { return graph_; }
  /// The text of each plan that is kept, the latest first.
  std::vector<std::string> plans() const;

 private:
  struct Entry {
    std::vector<int64_t> key;
    /// Null for the interpreter.
    std::shared_ptr<Specialization> specialization;
  };

  std::shared_ptr<Specialization> specialization_for(TensorSpan inputs);
  std::shared_ptr<Specialization> specialize(TensorSpan inputs) const;
  Tensors interpret(TensorSpan inputs) const;

  std::shared_ptr<const Graph> graph_;
  bool differentiates_ = false;
  std::list<Entry> cache_;
  std::vector<int64_t> key_;
};

}  // namespace sampan::graph
