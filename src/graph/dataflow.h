#pragma once

#include "graph/plan.h"

/// What the passes over a plan need to know of it.
namespace sampan::graph {

/// Who writes and who reads each buffer, by the positions of the steps.
class Dataflow {
 public:
  explicit Dataflow(const Plan& plan);

  bool is_result(BufferId buffer) const { return uses_[buffer].is_result; }
  /// Whether it keeps its first contents for the whole run.
  bool is_steady(const Operand& operand) const { return !operand || uses_[operand.buffer].writes <= 1; }
  /// Whether a kernel gives the same, to the same readers, however late it runs.
  bool can_move(const Step& step) const;
  /// The step that makes a buffer, if one does.
  std::optional<size_t> writer(BufferId buffer) const { return uses_[buffer].writer; }
  /// A step is listed as often as it names the buffer.
  const SmallVector<size_t, 2>& readers(BufferId buffer) const { return uses_[buffer].readers; }
  /// The one step that needs a buffer, if nothing else does.
  std::optional<size_t> only_reader(BufferId buffer) const;

 private:
  struct Use {
    int writes = 0;
    bool is_result = false;
    std::optional<size_t> writer;
    SmallVector<size_t, 2> readers;
  };

  std::vector<Use> uses_;
};

/// Whether an operand is all of its buffer, in row-major order.
bool is_whole(const Plan& plan, const Operand& operand);

/// Whether the step is an elementwise op that its device can do inside another kernel.
bool is_fusible(const Plan& plan, const Step& step);

/// Adds a buffer with the dtype and the place of `like`, and returns all of it.
Operand add_buffer(Plan& plan, const Shape& shape, const Operand& like);

/// Puts some buffers in the place of others, as a pass goes through the steps.
class Renaming {
 public:
  explicit Renaming(const Plan& plan);

  void merge(BufferId from, BufferId into) { names_[from] = into; }
  void apply(std::span<Operand> operands) const;

 private:
  std::vector<BufferId> names_;
};

/// Drops the steps that a pass has emptied.
void compact(Plan& plan);

}  // namespace sampan::graph
