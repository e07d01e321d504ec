#pragma once

#include "autograd/node.h"
#include "graph/specialization.h"

namespace sampan::graph {

/// One run of a specialization, on the tape.
class Specialization::CallNode final : public autograd::CompoundNode {
 public:
  /// Made before the forward plan runs.
  CallNode(std::shared_ptr<Specialization> owner, TensorSpan inputs);
  void save(TensorSpan memory);

  std::string_view name() const override { return "graph"; }
  Tensors run(Tensors& grads, const Request& request) override;

 private:
  Tensors replay(const Tensors& grads, const Request& request);

  std::shared_ptr<Specialization> owner_;
  std::vector<autograd::SavedTensor> saved_;
  // What `replay` needs.
  std::vector<autograd::SavedTensor> arguments_;
  uint64_t writes_ = 0;
  std::function<void()> rewind_random_;
};

}  // namespace sampan::graph
