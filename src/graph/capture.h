#pragma once

#include <unordered_map>

#include "graph/plan.h"
#include "graph/rehearsal.h"

namespace sampan::graph {

/// Writes down as a plan the kernels that would run while it takes their place. What it could compute on the way
/// becomes the plan's constants. It throws at what a plan cannot hold, such as a shape that depends on values.
class Capture final : public Rehearsal {
 public:
  Tensors compute(const Op& op, const Args& args, const Specs& specs) override;

  /// `x` is symbolic. Such a tensor that no step made becomes an input in any case, when it is first read.
  void add_input(const Tensor& x) { operand_of(x); }
  void add_host(const std::shared_ptr<const Host>& host, TensorSpan inputs);

  /// A tensor on the memory of each input, at offset 0.
  const Tensors& inputs() const { return inputs_; }

  /// Whether `x` lies in real memory that no step has written, which a plan cannot give as a result.
  bool is_borrowed(const Tensor& x) const;

  /// The optimized plan that gives `results`, of which some may be absent.
  Plan finish(TensorSpan results);

  /// Says where the steps come from.
  std::function<Origin()> locate = [] { return Origin(); };

 private:
  struct Use {
    /// Weak, because the tape reuses only memory that nothing else holds. It still keeps the address from being reused.
    std::weak_ptr<Storage> storage;
    int64_t item_size;
    bool was_read = false;
    bool was_written = false;
    /// Its contents differ from step to step, or it must be made anew for another reason.
    bool varies = false;
  };

  bool may_write(const Tensor& /*x*/) const override { return true; }
  void rehearsed(const Op& op, const Args& args, TensorSpan outputs) override;

  Operand operand_of(const Tensor& x, bool is_new = false);
  void add(Step step, TensorSpan inputs, TensorSpan outputs);

  Plan plan_;
  std::vector<Use> uses_;
  std::unordered_map<const Storage*, BufferId> ids_;
  Tensors inputs_;
};

}  // namespace sampan::graph
