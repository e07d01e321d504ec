#pragma once

#include <vector>

#include "graph/graph.h"

/// A graph for one set of input layouts, as a flat list of kernel launches. Shape rules, views, composites, control
/// flow on shapes and the tape have all done their work, and left only reads and writes of buffers.
namespace sampan::graph {

using BufferId = uint32_t;

struct Buffer {
  size_t bytes = 0;
  /// It comes from the caller, and its operands' offsets count from that of the caller's tensor.
  bool is_input = false;
  /// Its contents, if they are the same in every run.
  std::shared_ptr<Storage> constant;
  Place place;
};

/// A view of a buffer.
struct Operand {
  static constexpr BufferId kNone = std::numeric_limits<BufferId>::max();

  BufferId buffer = kNone;
  Layout layout;
  DType dtype = DType::Float32;

  explicit operator bool() const { return buffer != kNone; }
  bool operator==(const Operand& other) const;
};

using Operands = SmallVector<Operand, 2>;

/// One kernel, or code outside the graph, which may write its inputs and the plan's.
struct Step {
  const Op* op = nullptr;
  std::shared_ptr<const Host> host;
  /// For code outside, whether each input requires a gradient.
  Attrs attrs;
  Operands inputs;
  /// New buffers, unless the step runs in place on its first input.
  Operands outputs;
  Origin origin;

  bool is_in_place() const { return !outputs.empty() && !inputs.empty() && outputs[0].buffer == inputs[0].buffer; }
  void for_each_buffer(FunctionRef<void(BufferId)> visit) const;
  void for_each_written(FunctionRef<void(BufferId)> visit) const;
};

struct Plan {
  std::vector<Buffer> buffers;
  std::vector<BufferId> inputs;
  std::vector<Step> steps;
  std::vector<Operand> results;
};

/// Throws unless each buffer is written before it is read, and no constant is.
void verify(const Plan& plan);
std::string to_string(const Plan& plan);

// The passes, in their order. Only `merge_products` changes what is added to what.

void remove_dead_steps(Plan& plan);
/// Gives an elementwise step that overwrites a whole buffer a new one instead, which frees the other passes' hands.
void stop_overwriting(Plan& plan);
/// Drops copies that nothing could tell from their source, and steps that repeat an earlier one.
void remove_repeats(Plan& plan);
/// Makes one product of the sum of many short ones, as the gradient of a weight in an unrolled loop is.
void merge_products(Plan& plan);
/// Has a product, a convolution or a norm do the norm, the addition, the activation and the scaling that follow it.
void fuse_epilogues(Plan& plan);
/// Lets elementwise steps read the pieces of a `split` where they lie.
void read_through_splits(Plan& plan);
void fuse_chains(Plan& plan);
/// Lets a step write its result over an input that nothing reads later.
void reuse_buffers(Plan& plan);

/// Runs the passes, with `verify` after each.
void optimize(Plan& plan);

}  // namespace sampan::graph
