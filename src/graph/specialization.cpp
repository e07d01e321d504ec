#include "graph/specialization.h"

#include <algorithm>

#include "autograd/engine.h"
#include "autograd/history.h"
#include "autograd/views.h"
#include "graph/builtins.h"
#include "graph/call_node.h"
#include "graph/capture.h"
#include "graph/interpreter.h"
#include "ops/operators.h"
#include "ops/recorder.h"

namespace sampan::graph {
namespace {

/// Loops over lengths are unrolled, up to this many rounds in all.
constexpr int kMaxRounds = 1024;
constexpr size_t kMaxBackwards = 16;

class Planner final : public Interpreter {
 public:
  Planner(const Graph& graph, Capture& capture) : Interpreter(graph), capture_(capture) {
    capture.locate = [this] { return current_->origin; };
  }

  size_t done() const { return done_; }

 private:
  Tensors call_host(const Node& node, TensorSpan inputs) override {
    capture_.add_host(node.host, inputs);
    return {};
  }
  void begin_round() override { require(++rounds_ <= kMaxRounds, "a loop is too long to unroll"); }

  Capture& capture_;
  int rounds_ = 0;
};

Tensor stand_in_for(const Tensor& x) {
  Tensor stand_in = Tensor::symbolic(x.spec()).view({x.shape(), x.strides()});
  stand_in.history().requires_grad = x.requires_grad();
  return stand_in;
}

bool is_root(const Tensor& x) { return x.requires_grad() && kInexact.has(x.dtype()); }

}  // namespace

size_t count_plannable(const Graph& graph, TensorSpan inputs) {
  Capture capture;
  Tensors stand_ins;
  for (const Tensor& x : inputs) stand_ins.push_back(stand_in_for(x));
  Planner planner(graph, capture);
  try {
    const DryRun dry(capture);
    planner.run(stand_ins);
  } catch (const Error&) {
    return planner.done();
  }
  return graph.body.nodes.size();
}

Specialization::Specialization(std::shared_ptr<const Graph> graph, TensorSpan inputs) : graph_(std::move(graph)) {
  Capture capture;
  Tensors before;
  for (const Tensor& x : inputs) {
    inputs_.push_back(stand_in_for(x));
    before.push_back(inputs_.back().detach());
    capture.add_input(inputs_.back());
  }
  Planner planner(*graph_, capture);
  const Tensors results = [&] {
    const DryRun dry(capture);
    Tensors given = planner.run(inputs_);
    for (Tensor& x : given) x = capture.is_borrowed(x) ? assign(x) : x;
    return given;
  }();
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& x = inputs_[i];
    require(x.storage() == before[i].storage() && x.shape() == before[i].shape() &&
                x.strides() == before[i].strides() && x.requires_grad() == inputs[i].requires_grad() &&
                autograd::is_leaf(x),
            "the graph changes more of an input than its elements");
  }
  sort_results(results);

  if (!roots_.empty()) {
    Pattern everything{.given = std::vector(roots_.size(), true), .closed = std::vector(roots_.size(), false)};
    for (const Tensor& x : inputs_) everything.wanted.push_back(is_root(x));
    backward_for(everything, true);
  }
  Tensors kept;
  for (const Output& output : outputs_) kept.push_back(output.tensor);
  kept.append(saved_.begin(), saved_.end());
  forward_.emplace(capture.finish(kept), outputs_.size());
  require(forward_->plan().inputs.size() == inputs.size(), "the graph reads a tensor of another graph");
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (forward_->writes(i)) written_.push_back(i);
  }
}

void Specialization::sort_results(TensorSpan results) {
  std::unordered_map<const void*, Source> known = {{nullptr, {Source::Kind::Absent}}};
  // For each storage, whether a tensor on it has a gradient.
  std::unordered_map<const Storage*, bool> memory;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    known[inputs_[i].identity()] = {Source::Kind::Input, i};
    memory[inputs_[i].storage().get()] = is_root(inputs_[i]);
  }
  for (const Tensor& x : results) {
    const auto [source, is_new] = known.emplace(x.identity(), Source{Source::Kind::Output, outputs_.size()});
    sources_.push_back(source->second);
    if (!is_new) continue;
    // The tape would have to know of these, to follow later writes and to fill `.grad`.
    const auto [shared, is_alone] = memory.emplace(x.storage().get(), is_root(x));
    require((is_alone || !(shared->second || is_root(x))) && !(x.requires_grad() && autograd::is_leaf(x)),
            "a result is a new leaf, or shares memory that has a gradient");
    if (is_root(x)) roots_.push_back(outputs_.size());
    const auto base = known.find(x.history().base.identity());
    const bool is_view = base != known.end() && base->second.kind == Source::Kind::Input;
    outputs_.push_back({x, sources_.size() - 1, is_view ? std::optional(base->second.index) : std::nullopt});
  }
  std::ranges::sort(roots_, {}, [&](size_t root) { return autograd::edge_of(outputs_[root].tensor).node->sequence(); });
}

const Specialization::Backward* Specialization::backward_for(const Pattern& pattern, bool may_save) {
  if (const auto found = backwards_.find(pattern); found != backwards_.end()) return found->second.get();
  if (backwards_.size() == kMaxBackwards) return nullptr;
  Capture capture;
  Tensors roots;
  Tensors seeds;
  Tensors wanted;
  Tensors constants;
  for (size_t i = 0; i < roots_.size(); ++i) {
    const Tensor& root = outputs_[roots_[i]].tensor;
    if (pattern.output == i) wanted.push_back(root);
    if (i < pattern.closed.size() && pattern.closed[i]) constants.push_back(root);
    if (!pattern.given[i]) continue;
    roots.push_back(root);
    seeds.push_back(Tensor::symbolic(root.spec()));
    capture.add_input(seeds.back());
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (pattern.wanted[i]) wanted.push_back(inputs_[i]);
  }
  const DryRun dry(capture);
  auto backward = std::make_unique<Backward>(
      capture.finish(autograd::grad(roots, seeds, wanted, {.retain_graph = true, .constants = constants})));
  for (size_t i = seeds.size(); i < capture.inputs().size(); ++i) {
    const Tensor& memory = capture.inputs()[i];
    if (backward->executable.reads(i) && !saved_places_.contains(memory.storage().get())) {
      if (!may_save) return (backwards_[pattern] = nullptr).get();
      saved_places_[memory.storage().get()] = saved_.size();
      saved_.push_back(memory);
    }
    backward->saved.push_back(backward->executable.reads(i) ? saved_places_[memory.storage().get()] : 0);
  }
  return (backwards_[pattern] = std::move(backward)).get();
}

bool Specialization::suits(TensorSpan inputs) const {
  if (wants_tape_ || (!roots_.empty() && autograd::has_keeper())) return false;
  if (written_.empty()) return true;
  std::vector<const Storage*> storages;
  for (const Tensor& x : inputs) storages.push_back(x.storage().get());
  std::ranges::sort(storages);
  return std::ranges::all_of(written_, [&](size_t i) {
    const Tensor& x = inputs[i];
    // The tape must hear of a write to a view, whose base may have a gradient.
    if (x.history().base && x.history().base.requires_grad()) return false;
    const auto overlaps = [&](const Tensor& other) { return x.overlaps(other); };
    return std::ranges::equal_range(storages, x.storage().get()).size() == 1 &&
           (!x.storage()->is_shared_out() || std::ranges::count_if(inputs, overlaps) <= 1);
  });
}

Tensors Specialization::run(TensorSpan inputs) {
  const auto node = roots_.empty() ? nullptr : std::make_shared<CallNode>(shared_from_this(), inputs);
  for (const size_t i : written_) {
    if (inputs_[i].storage()->version() > 0) inputs[i].storage()->bump_version();
  }
  const Tensors kept = forward_->run({inputs.begin(), inputs.end()});
  if (node) node->save(TensorSpan(kept).subspan(outputs_.size()));
  for (const size_t root : roots_) node->produce(kept[root]);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (const auto base = outputs_[i].base) autograd::link_view(kept[i], inputs[*base]);
  }
  Tensors results;
  for (const auto& [kind, index] : sources_) {
    results.push_back(kind == Source::Kind::Absent ? Tensor() : (kind == Source::Kind::Input ? inputs : kept)[index]);
  }
  return results;
}

std::string Specialization::to_string() const {
  std::string text = "forward:\n" + graph::to_string(forward_->plan());
  for (const auto& [pattern, backward] : backwards_) {
    if (backward) text += "backward:\n" + graph::to_string(backward->executable.plan());
  }
  return text;
}

}  // namespace sampan::graph
