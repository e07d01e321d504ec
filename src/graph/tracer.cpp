#include "graph/tracer.h"

#include <algorithm>
#include <set>

#include "autograd/history.h"
#include "autograd/views.h"
#include "graph/builtins.h"
#include "graph/probe.h"
#include "ops/autocast.h"
#include "ops/dispatch.h"
#include "ops/operators.h"
#include "ops/recorder.h"

namespace sampan::graph {
namespace {

/// On the tape of a trace, which only says what depends on what: each output may depend on each input.
class Junction final : public autograd::Node {
 public:
  using Node::Node;
  std::string_view name() const override { return "graph"; }
  Tensors backward(Tensors& /*grads*/, std::span<const bool> /*wanted*/) override { return {}; }
};

void join(TensorSpan sources, TensorSpan results) {
  Junction::Edges edges = autograd::edges_of(sources);
  if (!grad_enabled() || std::ranges::none_of(edges, [](const Edge& edge) { return edge.node != nullptr; })) return;
  const auto junction = std::make_shared<Junction>(std::move(edges));
  for (const Tensor& result : results) {
    if (kInexact.has(result.dtype())) junction->produce(result);
  }
}

using Place = std::pair<const autograd::Node*, size_t>;

Place place_of(const Edge& edge) { return {edge.node.get(), edge.output}; }

std::set<Place> places_reached(TensorSpan roots, TensorSpan constants) {
  std::set<Place> stops;
  std::set<Place> reached;
  std::vector<Place> pending;
  for (const Edge& edge : autograd::edges_of(constants)) stops.insert(place_of(edge));
  for (const Edge& edge : autograd::edges_of(roots)) pending.push_back(place_of(edge));
  while (!pending.empty()) {
    const Place place = pending.back();
    pending.pop_back();
    if (place.first == nullptr || stops.contains(place) || !reached.insert(place).second) continue;
    for (const Edge& edge : place.first->inputs()) pending.push_back(place_of(edge));
  }
  return reached;
}

void stop_training(Block& block) {
  for (Node& node : block.nodes) {
    if (node.op == &builtin::training) node.attrs[0] = false;
    std::ranges::for_each(node.blocks, stop_training);
  }
}

}  // namespace

Tracer::Tracer(bool fixes_flags, std::function<Origin()> locate)
    : fixes_flags_(fixes_flags), locate_(std::move(locate)), open_{add_block()} {}

// Values

Value Tracer::define(const Tensor& x, const Tensor& stand_in, BlockId block, bool is_list) {
  const auto value = static_cast<Value>(types_.size());
  types_.push_back({x.spec(), is_list});
  entries_.emplace(x.identity(), Entry{x, stand_in, value, block});
  return value;
}

Tensor Tracer::add_input(const Tensor& original, const Spec& spec, bool requires_grad, bool is_leaf) {
  Tensor stand_in = Tensor::symbolic(spec);
  stand_in.history().requires_grad = requires_grad;
  if (requires_grad && !is_leaf) {
    std::make_shared<Junction>(Junction::Edges(1))->produce(stand_in);
    sees_history_ = true;
  }
  inputs_.push_back(original ? original : stand_in);
  requires_grad_.push_back(fixes_flags_ ? std::optional(requires_grad) : std::nullopt);
  drafts_[0].block.params.push_back(define(inputs_.back(), stand_in, 0));
  return stand_in;
}

Tensor Tracer::input(const Spec& spec, bool requires_grad, bool is_leaf) {
  require(std::ranges::all_of(spec.shape, [](int64_t length) { return length >= kUnknown; }),
          "shape {} has a negative length other than -1", spec.shape);
  return add_input({}, spec, requires_grad, is_leaf);
}

const Tracer::Entry& Tracer::entry_of(const Tensor& x) {
  if (!entries_.contains(x.identity())) {
    require(!x.storage()->is_symbolic(), "a tensor of shape {} belongs to another graph or Program", x.shape());
    add_input(x, x.spec(), x.requires_grad(), autograd::is_leaf(x));
  }
  const Entry& entry = entries_.at(x.identity());
  require(std::ranges::count(open_, entry.block) > 0,
          "a tensor of shape {} is used outside the branch or the loop that made it; pass it out in a variable",
          x.shape());
  if (!fixes_flags_ && !entry.stand_in.is(x)) autograd::set_requires_grad(entry.stand_in, x.requires_grad());
  return entry;
}

Values Tracer::stand_in(Tensors& tensors) {
  Values values;
  for (Tensor& x : tensors) {
    const Entry* entry = x ? &entry_of(x) : nullptr;
    values.push_back(x ? entry->value : kAbsent);
    if (x) x = entry->stand_in;
  }
  return values;
}

bool Tracer::holds(const Tensor& x) const { return entries_.contains(x.identity()) && seen(x).is(x); }

const Tensor& Tracer::seen(const Tensor& x) const {
  const auto found = entries_.find(x.identity());
  return found == entries_.end() ? x : found->second.stand_in;
}

// What is known

std::optional<Scalar> Tracer::known_element(const Tensor& x, int64_t element) const {
  if (!holds(x)) return std::nullopt;
  if (!x.storage()->is_symbolic()) return element_of(x, element);
  const auto found = shapes_.find(x.storage().get());
  if (found == shapes_.end() || x.dtype() != DType::Int64 || x.rank() > 1 || element >= x.numel()) return std::nullopt;
  const int64_t length = found->second[x.layout().offset + (x.rank() == 0 ? 0 : element * x.strides()[0])];
  return length == kUnknown ? std::nullopt : std::optional<Scalar>(length);
}

bool Tracer::may_write(const Tensor& x) const {
  const auto found = depths_.find(x.storage().get());
  return found != depths_.end() && found->second == open_.size();
}

void Tracer::forget(const Tensor& x) {
  Storage& storage = *x.storage();
  if (shapes_.erase(&storage) == 0 && storage.is_symbolic()) return;
  storage.make_symbolic();
  for (size_t depth = depths_[&storage]; depth < open_.size(); ++depth) drafts_[open_[depth]].spoils = true;
}

void Tracer::rehearsed(const Op& /*op*/, const Args& /*args*/, TensorSpan outputs) {
  for (const Tensor& output : outputs) {
    if (!output.storage()->is_symbolic()) depths_[output.storage().get()] = open_.size();
  }
}

// Nodes

void Tracer::append(Node node, LateSpan late) {
  for (const Late<Tensor>& each : late) node.late.push_back(each.from(entry_of(each.source).value));
  node.grad_enabled = grad_enabled();
  node.origin = locate_();
  drafts_[open_.back()].block.nodes.push_back(std::move(node));
}

Tensor Tracer::constant(const Tensor& data) {
  Tensor copy = [&] {
    const DryRun dry(*this);
    return assign(data);
  }();
  append({.kind = Node::Kind::Constant, .outputs = {define(copy, copy, open_.back())}, .constant = data}, {});
  return copy;
}

Tensors Tracer::rehearse(const Op& op, Args& args, bool in_place) {
  const DryRun dry(*this);
  if (in_place) return call_in_place(op, args), Tensors();
  // A tensor from outside this block has its new memory only if the block runs.
  if ((&op == &builtin::set_data || &op == &builtin::replace) && !may_write(args.inputs[0])) {
    std::ranges::for_each(args.inputs, [&](const Tensor& x) { forget(x); });
  }
  if (op.is_primitive() && op.composite != nullptr) {
    // Only the rule of a fused op is sure to take unknown lengths.
    const Tensors sources = args.inputs;
    Tensors results = [&] {
      const GradMode unrecorded(false);
      return call(op, args);
    }();
    join(sources, results);
    return results;
  }
  Tensors results = call(op, args);
  if (&op == &builtin::shape && args.inputs[0].shape().contains(kUnknown)) {
    results[0].storage()->make_symbolic();
    shapes_[results[0].storage().get()] = args.inputs[0].shape();
  }
  for (Tensor& result : results) {
    // A composite may return its input here, and a copy of it when the graph runs.
    if (std::ranges::any_of(args.inputs, [&](const Tensor& x) { return x.is(result); })) result = unsqueeze(result, {});
  }
  return results;
}

Tensors Tracer::rehearse_late(const Op& op, const Args& args, LateSpan late, bool in_place) {
  Tensors results;
  for (const Spec& spec : probe(op, args, late)) results.push_back(Tensor::symbolic(spec));
  const bool writes = in_place || op.result == Result::None;
  if (writes || op.has(kView) || !op.is_primitive()) forget(args.inputs[0]);
  if (writes) results = {Tensor::symbolic(args.inputs[0].spec())};
  join(args.inputs, results);
  if (!writes) return results;
  if (results[0].requires_grad() && (in_place || &op == &builtin::setitem)) {
    check_writable(args.inputs[0]);
    autograd::record_write(args.inputs[0], results[0]);
  }
  return {};
}

Tensors Tracer::record(const Op& op, Args& args, LateSpan late, bool in_place) {
  const Autocasting inside(op, args.inputs, !in_place);
  const Intercepting untraced;
  Node node{.kind = in_place ? Node::Kind::CallInPlace : Node::Kind::Call, .op = &op, .attrs = args.attrs};
  if ((&op == &builtin::set_data || &op == &builtin::replace) && entry_of(args.inputs[0]).block != open_.back()) {
    const Spec was = seen(args.inputs[0]).spec();
    require(was.shape == args.inputs[1].shape() && was.dtype == args.inputs[1].dtype(),
            "the shape or the dtype of a tensor is changed in place depending on a tensor; assign a new one instead");
  }
  node.inputs = naming_errors(op.name, [&] { return stand_in(args.inputs); });
  Tensors results = late.empty() ? rehearse(op, args, in_place) : rehearse_late(op, args, late, in_place);
  for (const Tensor& result : results) node.outputs.push_back(define(result, result, open_.back()));
  append(std::move(node), late);
  return results;
}

Tensors Tracer::declare(std::span<const Type> types, TensorSpan sources, Values& values) {
  Tensors results;
  for (const Type& type : types) {
    results.push_back(Tensor::symbolic(type.spec));
    values.push_back(define(results.back(), results.back(), open_.back(), type.is_list));
  }
  join(sources, results);
  return results;
}

Tensors Tracer::emit(Node node, TensorSpan inputs, LateSpan late, std::span<const Type> types) {
  Tensors sources(inputs.begin(), inputs.end());
  node.inputs = stand_in(sources);
  // A result may be one of the inputs, and be written under its new name.
  for (const Tensor& source : sources) {
    if (source && !types.empty() && node.op != &builtin::length) forget(source);
  }
  Tensors results = declare(types, sources, node.outputs);
  append(std::move(node), late);
  return results;
}

Tensors Tracer::grad(TensorSpan roots, TensorSpan seeds, TensorSpan inputs, TensorSpan constants, bool create_graph,
                     bool allow_unused) {
  const auto stand_ins = [&](TensorSpan given) {
    Tensors tensors(given.begin(), given.end());
    stand_in(tensors);
    return tensors;
  };
  const std::set<Place> reached = places_reached(stand_ins(roots), stand_ins(constants));
  Tensors all(roots.begin(), roots.end());
  all.append(seeds.begin(), seeds.end());
  std::vector<size_t> positions;
  std::vector<Type> types;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& x = entry_of(inputs[i]).stand_in;
    // The history of an input that is not a leaf is out of sight.
    if (!x.requires_grad() || !(sees_history_ || reached.contains(place_of(autograd::edge_of(x))))) continue;
    all.push_back(inputs[i]);
    positions.push_back(i);
    types.push_back({x.spec()});
  }
  all.append(constants.begin(), constants.end());
  Node node{.op = &builtin::grad, .attrs = {std::ssize(roots), std::ssize(types), create_graph, allow_unused}};
  const GradMode mode(create_graph);
  const Tensors grads = emit(std::move(node), all, {}, types);
  Tensors results(inputs.size());
  for (size_t i = 0; i < grads.size(); ++i) results[positions[i]] = grads[i];
  return results;
}

// Blocks

Tracer::BlockId Tracer::add_block() {
  drafts_.emplace_back();
  return drafts_.size() - 1;
}

void Tracer::enter(BlockId block) {
  require(block > 0 && block < drafts_.size(), "there is no block {}", block);
  open_.push_back(block);
}

bool Tracer::leave() {
  require(open_.size() > 1, "no block is open");
  const bool spoils = drafts_[open_.back()].spoils;
  open_.pop_back();
  return spoils;
}

Tensors Tracer::add_params(std::span<const Type> types, TensorSpan initial) {
  Tensors sources(initial.begin(), initial.end());
  stand_in(sources);
  Tensors params;
  for (size_t i = 0; i < types.size(); ++i) {
    // Through a param the loop may write to it.
    if (sources[i]) forget(sources[i]);
    params.push_back(declare(types.subspan(i, 1), {&sources[i], 1}, drafts_[open_.back()].block.params)[0]);
  }
  drafts_[open_.back()].spoils = false;
  return params;
}

void Tracer::set_results(TensorSpan results) {
  Draft& draft = drafts_[open_.back()];
  draft.results = Tensors(results.begin(), results.end());
  draft.block.results = stand_in(draft.results);
  for (const Tensor& result : draft.results) {
    if (result) forget(result);
  }
}

Tensors Tracer::add_control(Node::Kind kind, TensorSpan inputs, std::span<const BlockId> blocks,
                            std::span<const Type> types) {
  Node node{.kind = kind};
  Tensors sources(inputs.begin(), inputs.end());
  node.inputs = stand_in(sources);
  for (const BlockId block : blocks) node.blocks.push_back(std::move(drafts_.at(block).block));
  Tensors results;
  for (size_t i = 0; i < types.size(); ++i) {
    Tensors from;
    for (const BlockId block : blocks) {
      const Tensors& yielded = drafts_[block].results;
      // After a few rounds, any variable of a loop may depend on any other.
      if (kind == Node::Kind::While) from.append(yielded.begin(), yielded.end());
      if (i < yielded.size()) from.push_back(yielded[i]);
    }
    if (kind == Node::Kind::While) from.append(sources.begin(), sources.end());
    results.push_back(declare(types.subspan(i, 1), from, node.outputs)[0]);
  }
  append(std::move(node), {});
  return results;
}

// Graphs

Graph Tracer::graph(TensorSpan results) {
  require(open_.size() == 1, "a graph is not whole while one of its blocks is open");
  Tensors tensors(results.begin(), results.end());
  const Values values = stand_in(tensors);
  Graph whole{drafts_[0].block, types_, requires_grad_};
  whole.body.results = values;
  return whole;
}

Tracer Tracer::fork(bool for_test, std::span<const size_t> dropped) {
  // The two share their known tensors, so neither may write them from now on.
  for (auto& [storage, depth] : depths_) depth = 0;
  Tracer copy = *this;
  std::vector<Node>& nodes = copy.drafts_[0].block.nodes;
  const std::set<size_t> positions(dropped.begin(), dropped.end());
  std::set<Value> lost;
  size_t position = 0;
  std::erase_if(nodes, [&](const Node& node) {
    bool goes = positions.contains(position++);
    for_each_use(node, [&](Value value) { goes |= lost.contains(value); });
    if (goes) lost.insert(node.outputs.begin(), node.outputs.end());
    return goes;
  });
  std::erase_if(copy.entries_, [&](const auto& item) { return lost.contains(item.second.value); });
  if (for_test) stop_training(copy.drafts_[0].block);
  return copy;
}

}  // namespace sampan::graph
