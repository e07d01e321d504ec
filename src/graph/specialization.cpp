#include "graph/specialization.h"

#include <algorithm>

#include "autograd/engine.h"
#include "autograd/history.h"
#include "graph/builtins.h"
#include "graph/call_node.h"
#include "graph/capture.h"
#include "graph/interpreter.h"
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

size_t position_in(TensorSpan tensors, const Tensor& x) {
  return std::ranges::find(tensors, x.identity(), &Tensor::identity) - tensors.begin();
}

bool is_root(const Tensor& x) { return x.requires_grad() && kInexact.has(x.dtype()); }

}  // namespace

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
    const Intercepting dry({.launcher = &capture});
    return planner.run(inputs_);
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
    Pattern everything(roots_.size(), true);
    for (const Tensor& x : inputs_) everything.push_back(is_root(x));
    everything.resize(everything.size() + roots_.size());
    backward_for(everything, true);
  }
  Tensors kept = outputs_;
  kept.append(saved_.begin(), saved_.end());
  forward_.emplace(capture.finish(kept));
  require(forward_->plan().inputs.size() == inputs.size(), "the graph reads a tensor of another graph");
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (forward_->writes(i)) written_.push_back(i);
  }
}

void Specialization::sort_results(TensorSpan results) {
  using enum Source::Kind;
  for (const Tensor& x : results) {
    if (const size_t input = position_in(inputs_, x); !x || input < inputs_.size()) {
      sources_.push_back({x ? Input : Absent, input});
      continue;
    }
    sources_.push_back({Output, position_in(outputs_, x)});
    if (sources_.back().index < outputs_.size()) continue;
    // The tape would have to know of these, to follow later writes and to fill `.grad`.
    const auto is_linked = [&](const Tensor& other) {
      return other.storage() == x.storage() && (is_root(x) || is_root(other));
    };
    require(std::ranges::none_of(inputs_, is_linked) && std::ranges::none_of(outputs_, is_linked) &&
                !(x.requires_grad() && autograd::is_leaf(x)),
            "a result is a new leaf, or shares memory that has a gradient");
    outputs_.push_back(x);
    if (is_root(x)) roots_.push_back(x);
  }
}

const Specialization::Backward* Specialization::backward_for(const Pattern& pattern, bool may_save) {
  if (const auto found = backwards_.find(pattern); found != backwards_.end()) return found->second.get();
  if (backwards_.size() == kMaxBackwards) return nullptr;
  Capture capture;
  Tensors roots;
  Tensors seeds;
  Tensors wanted;
  auto chosen = pattern.begin();
  for (const Tensor& root : roots_) {
    if (!*chosen++) continue;
    roots.push_back(root);
    seeds.push_back(Tensor::symbolic(root.spec()));
    capture.add_input(seeds.back());
  }
  for (const Tensors* group : {&inputs_, &roots_}) {
    for (const Tensor& x : *group) {
      if (*chosen++) wanted.push_back(x);
    }
  }
  const Intercepting dry({.launcher = &capture});
  auto backward =
      std::make_unique<Backward>(capture.finish(autograd::grad(roots, seeds, wanted, {.retain_graph = true})));
  for (size_t i = seeds.size(); i < capture.inputs().size(); ++i) {
    const Tensor& memory = capture.inputs()[i];
    const size_t place = std::ranges::find(saved_, memory.storage(), &Tensor::storage) - saved_.begin();
    backward->saved.push_back(place);
    if (place < saved_.size() || !backward->executable.reads(i)) continue;
    if (!may_save) return (backwards_[pattern] = nullptr).get();
    saved_.push_back(memory);
  }
  return (backwards_[pattern] = std::move(backward)).get();
}

bool Specialization::suits(TensorSpan inputs) const {
  if (wants_tape_ || (!roots_.empty() && autograd::has_keeper())) return false;
  return std::ranges::all_of(written_, [&](size_t i) {
    const Tensor& x = inputs[i];
    // The tape must hear of a write to a view, whose base may have a gradient.
    if (x.history().base && x.history().base.requires_grad()) return false;
    if (x.is_only_handle() && x.storage().use_count() == 1 && !x.storage()->is_shared_out()) return true;
    return std::ranges::count_if(inputs, [&](const Tensor& other) {
             return other.storage() == x.storage() || (x.storage()->is_shared_out() && x.overlaps(other));
           }) == 1;
  });
}

Tensors Specialization::run(TensorSpan inputs) {
  const auto node = roots_.empty() ? nullptr : std::make_shared<CallNode>(shared_from_this(), inputs);
  for (const size_t i : written_) {
    if (inputs_[i].storage()->version() > 0) inputs[i].storage()->bump_version();
  }
  const Tensors kept = forward_->run({inputs.begin(), inputs.end()});
  if (node) node->save(TensorSpan(kept).subspan(outputs_.size()));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    if (is_root(outputs_[i])) node->produce(kept[i]);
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
