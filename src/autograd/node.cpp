#include "autograd/node.h"

#include <atomic>
#include <vector>

#include "ops/recorder.h"

namespace sampan::autograd {
namespace {

std::atomic<uint64_t> next_sequence = 0;
thread_local const Keeper* current_keeper = nullptr;

}  // namespace

Node::Node(Edges inputs) : inputs_(std::move(inputs)), sequence_(next_sequence++) {}

// Only the outermost destructor frees nodes; the others hand theirs to it. So a long chain needs no deep stack.
Node::~Node() {
  thread_local std::vector<std::shared_ptr<Node>>* outermost = nullptr;
  // A hook may hold the tensors that this node was computed from.
  outputs_.clear();
  std::vector<std::shared_ptr<Node>> dying;
  for (Edge& edge : inputs_) {
    if (edge.node.use_count() == 1) (outermost != nullptr ? *outermost : dying).push_back(std::move(edge.node));
    edge.node.reset();
  }
  if (outermost != nullptr) return;
  outermost = &dying;
  while (!dying.empty()) {
    const std::shared_ptr<Node> node = std::move(dying.back());
    dying.pop_back();
  }
  outermost = nullptr;
}

void Node::produce(const Tensor& tensor) {
  History& history = tensor.history();
  history.requires_grad = true;
  history.edge = {shared_from_this(), outputs_.size()};
  outputs_.push_back({tensor.spec(), nullptr});
}

const Keeper* set_keeper(const Keeper* keeper) { return std::exchange(current_keeper, keeper); }
bool has_keeper() { return current_keeper != nullptr; }

SavedTensor::SavedTensor(const Tensor& tensor) : data_(tensor.detach()), version_(tensor.storage()->version()) {
  if (current_keeper == nullptr) return;
  // A copy, as the keeper may replace itself.
  const Keeper keeper = *current_keeper;
  const GradMode unrecorded(false);
  kept_ = std::make_shared<std::function<Tensor()>>(keeper(data_));
  data_ = Tensor::placeholder(tensor.shape(), tensor.dtype());
}

SavedTensor SavedTensor::shape_of(const Tensor& tensor) {
  SavedTensor saved;
  saved.data_ = Tensor::placeholder(tensor.shape(), tensor.dtype());
  return saved;
}

Tensor SavedTensor::retrieve(const Node& owner) const {
  if (released_) {
    fail(ErrorKind::Fatal,
         "{}: an earlier backward pass freed the tensors that its gradient needs; give that pass retain_graph=True",
         owner.name());
  }
  if (const auto kept = kept_) {
    const Spec saved = data_.spec();
    const Tensor returned = (*kept)();
    require(returned && returned.shape() == saved.shape && returned.dtype() == saved.dtype,
            "{}: the unpack hook must return a {} tensor of shape {}", owner.name(), saved.dtype, saved.shape);
    return returned.detach();
  }
  if (data_ && data_.storage() && data_.storage()->version() != version_) {
    fail(ErrorKind::PermissionDenied,
         "{}: a tensor of shape {} that its gradient needs has been modified by an inplace operation (its version is "
         "{}, and was {}); modify a clone instead",
         owner.name(), data_.shape(), data_.storage()->version(), version_);
  }
  return data_;
}

Tensor SavedTensor::unpack(const Node& owner, const Edge& edge) const {
  Tensor data = retrieve(owner);
  if (!data || !data.storage() || !edge.node || !grad_enabled()) return data;
  Tensor linked = data.detach();
  linked.history().requires_grad = true;
  linked.history().edge = edge;
  return linked;
}

void SavedTensor::release() {
  if (!kept_ && (!data_ || !data_.storage())) return;
  data_ = {};
  kept_.reset();
  released_ = true;
}

}  // namespace sampan::autograd
