#pragma once

#include "autograd/node.h"
#include "graph/specialization.h"

namespace sampan::graph {

/// One run of a specialization, on the tape.
class Specialization::CallNode final : public autograd::Node {
 public:
  /// Made before the forward plan runs.
  CallNode(std::shared_ptr<Specialization> owner, TensorSpan inputs);
  void save(TensorSpan memory);

  std::string_view name() const override { return "graph"; }
  Tensors backward(Tensors& grads, std::span<const bool> wanted) override { return run(grads, wanted, {}, false); }
  Tensors last_backward(Tensors& grads, std::span<const bool> wanted) override { return run(grads, wanted, {}, true); }
  Tensor inner_gradient(size_t output, const Tensors& grads) override;

 private:
  /// Returns the gradients of the inputs, or else only that of `output`.
  Tensors run(Tensors& grads, std::span<const bool> wanted, std::optional<size_t> output, bool frees);
  Tensors replay(const Tensors& grads, std::span<const bool> wanted, std::optional<size_t> output);

  std::shared_ptr<Specialization> owner_;
  std::vector<autograd::SavedTensor> saved_;
  // What `replay` needs.
  std::vector<autograd::SavedTensor> arguments_;
  std::function<void()> rewind_random_;
};

}  // namespace sampan::graph
