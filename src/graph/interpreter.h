#pragma once

#include "graph/graph.h"

namespace sampan::graph {

/// Runs a graph node by node through the dispatcher, under the tape.
class Interpreter {
 public:
  explicit Interpreter(const Graph& graph) : graph_(graph), values_(graph.types.size()) {}
  virtual ~Interpreter() = default;

  Tensors run(TensorSpan inputs);

 protected:
  virtual Tensors call_host(const Node& node, TensorSpan inputs) { return node.host->run(inputs); }
  virtual void begin_round();

  /// The node that is running.
  const Node* current_ = nullptr;

  /// How many nodes of the graph's own block have run.
  size_t done_ = 0;

 private:
  class Nested;

  Tensors run_host(const Node& node, TensorSpan inputs);
  Tensors run(const Block& block, Tensors params);
  Tensors run(const Node& node);
  Tensors run_op(const Node& node);
  Tensors run_loop(const Node& node);
  Tensors gather(const Values& values) const;
  void check_results(const Node& node, TensorSpan results) const;

  const Graph& graph_;
  std::vector<Tensor> values_;
};

/// The inputs for a loaded graph, whose nodes all record: without their history, if gradients are off.
Tensors as_recorded(TensorSpan inputs);

/// Runs `body`, and adds to the message of any failure where `origin()` says that it was.
template <class Body, class Where>
auto locating_errors(const Body& body, const Where& origin) {
  const auto suffix = [&] { return origin() ? " (at " + *origin() + ")" : std::string(); };
  try {
    return body();
  } catch (Error& error) {
    error.append(suffix());
    throw;
  } catch (const Stale& stale) {
    throw Stale(stale.what() + suffix());
  }
}

}  // namespace sampan::graph
