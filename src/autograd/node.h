#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/tensor.h"

namespace sampan::autograd {

/// Sees a gradient, and may return another in its place.
using Hook = std::function<Tensor(const Tensor&)>;

/// What a user has attached to a tensor's place on the tape.
struct Observers {
  std::map<uint64_t, Hook> hooks;
  /// Whether the gradient is kept in `grad`: a leaf's sum over `backward` passes, or another tensor's latest.
  bool retains = false;
  Tensor grad;
  /// `grad` is absent but stands for zeros, so that the next gradient is moved in and not added.
  bool cleared = false;
};

class CompoundNode;

/// One step on the tape. It turns the gradients of its outputs into those of its inputs.
class Node : public std::enable_shared_from_this<Node> {
 public:
  struct Output {
    Spec spec;
    std::shared_ptr<Observers> observers;
  };
  using Edges = SmallVector<Edge, 3>;

  /// An input that needs no gradient has an edge with no node.
  explicit Node(Edges inputs);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node();

  virtual std::string_view name() const = 0;
  /// Takes a gradient for each output that received one. Returns one for each wanted input, or an absent tensor for
  /// zero. They may still be broadcast and promoted.
  virtual Tensors backward(Tensors& grads, std::span<const bool> wanted) = 0;
  /// Frees what was saved for `backward`.
  virtual void release() {}
  /// For a view of a part of its only input: adds `grad` to that part of `total`, and returns true.
  virtual bool add_to_part(const Tensor& /*total*/, const Tensor& /*grad*/) { return false; }
  virtual CompoundNode* as_compound() { return nullptr; }

  /// Every node has a higher sequence number than the nodes of its inputs.
  uint64_t sequence() const { return sequence_; }
  const Edges& inputs() const { return inputs_; }
  bool is_leaf() const { return inputs_.empty(); }
  std::span<Output> outputs() { return outputs_; }

  /// Makes `tensor` the next output of this node.
  void produce(const Tensor& tensor);

 private:
  Edges inputs_;
  SmallVector<Output, 1> outputs_;
  uint64_t sequence_;
};

/// Stands for many steps. An output may have been computed from those before it.
class CompoundNode : public Node {
 public:
  struct Request {
    std::span<const bool> wanted;
    /// The outputs whose gradients are whole as they are given: nothing reaches them from the others.
    std::span<const bool> closed;
    /// If there is one, the only result is what reaches this output from the others.
    std::optional<size_t> output;
    /// Whether what the step needs may be freed.
    bool is_last = false;
  };

  using Node::Node;
  CompoundNode* as_compound() final { return this; }
  virtual Tensors run(Tensors& grads, const Request& request) = 0;

 private:
  Tensors backward(Tensors& grads, std::span<const bool> wanted) final { return run(grads, {wanted}); }
};

/// Takes a tensor that is being saved, in place of the tape, and returns a function that gives it back.
using Keeper = std::function<std::function<Tensor()>(const Tensor&)>;
/// For what this thread records from now on; null for none. The caller keeps it alive. Returns the one before.
const Keeper* set_keeper(const Keeper* keeper);
bool has_keeper();

/// A tensor kept for a backward step. It holds memory but no history, so that saving can never form a cycle.
class SavedTensor {
 public:
  SavedTensor() = default;
  explicit SavedTensor(const Tensor& tensor);
  static SavedTensor shape_of(const Tensor& tensor);

  /// Throws if the tensor was since written in place. While ops are recorded, its gradient goes to `edge`.
  Tensor unpack(const Node& owner, const Edge& edge) const;
  void release();

 private:
  Tensor retrieve(const Node& owner) const;

  /// Only a shape and a dtype, if a keeper has the tensor.
  Tensor data_;
  std::shared_ptr<std::function<Tensor()>> kept_;
  uint64_t version_ = 0;
  bool released_ = false;
};

}  // namespace sampan::autograd
