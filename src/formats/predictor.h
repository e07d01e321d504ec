#pragma once

#include <mutex>

#include "formats/model.h"

namespace sampan::formats {

/// Runs a model for inference, on its own folded copy of the weights, which its clones share. Runs of one predictor
/// take turns, and runs of different ones go side by side.
class Predictor {
 public:
  /// A run has at most `threads`, and at most the process's number. Inputs are taken to `place`, and results stay
  /// there.
  explicit Predictor(const Model& model, std::optional<int> threads = {}, Place place = Place::cpu());

  std::unique_ptr<Predictor> clone() const;
  /// The results share no memory with the inputs, the weights or each other. A tensor array gives its items.
  Tensors run(TensorSpan inputs);

  const std::vector<Port>& inputs() const { return shared_->inputs; }
  const std::vector<Port>& outputs() const { return shared_->outputs; }
  /// The text of each plan that is kept.
  std::vector<std::string> plans() const;

 private:
  struct Shared {
    std::vector<Port> inputs;
    std::vector<Port> outputs;
    /// Its params are the inputs that it uses, and then the parameters that it writes.
    graph::Graph graph;
    std::vector<size_t> used;
    Tensors first_state;
    std::optional<int> threads;
    Place place;
  };

  explicit Predictor(std::shared_ptr<const Shared> shared);
  static std::shared_ptr<const Shared> prepare(const Model& model, std::optional<int> threads, Place place);

  std::shared_ptr<const Shared> shared_;
  Tensors state_;
  /// One graph; or, if some shapes depend on values, as after a detector's NMS, what can be planned and then the rest.
  std::vector<graph::Function> stages_;
  mutable std::mutex mutex_;
};

}  // namespace sampan::formats
