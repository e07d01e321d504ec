#include "formats/predictor.h"

#include <algorithm>
#include <set>

#include "core/run_settings.h"
#include "formats/builder.h"
#include "formats/folding.h"
#include "graph/builtins.h"
#include "graph/specialization.h"
#include "ops/interception.h"
#include "ops/operators.h"
#include "ops/recorder.h"

namespace sampan::formats {
namespace {

using graph::Graph;
using graph::Node;
using graph::Value;

/// The first graph has the nodes before `position`, and gives the second what that needs.
std::vector<graph::Function> split_at(Graph head, size_t position) {
  std::vector<graph::Function> stages;
  std::vector<Node>& nodes = head.body.nodes;
  if (position == nodes.size()) return stages.emplace_back(std::move(head)), stages;

  // These are made again rather than handed on: a constant would be copied, and a plan cannot give a list.
  const auto is_repeated = [](const Node& node) { return node.name() == "constant" || node.name() == "create_array"; };
  const auto is_list = [&](Value value) { return head.types[value].is_list; };
  const auto fills_list = [&](const Node& node) {
    return !is_repeated(node) && std::ranges::any_of(node.outputs, is_list);
  };
  position = std::min<size_t>(position, std::ranges::find_if(nodes, fills_list) - nodes.begin());

  Graph tail{
      .body = {.params = head.body.params, .results = head.body.results}, .types = head.types, .is_typed = false};
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (i >= position || is_repeated(nodes[i])) {
      tail.body.nodes.push_back(nodes[i]);
    } else {
      tail.body.params.append(nodes[i].outputs.begin(), nodes[i].outputs.end());
    }
  }
  tail.requires_grad.resize(tail.body.params.size());
  remove_dead_code(tail);
  nodes.resize(position);
  head.body.results = tail.body.params;

  const Graph whole = head;
  remove_dead_code(head);
  head.body.params = whole.body.params;
  head.requires_grad = whole.requires_grad;
  stages.emplace_back(std::move(head));
  stages.emplace_back(std::move(tail));
  return stages;
}

}  // namespace

std::shared_ptr<const Predictor::Shared> Predictor::prepare(const Model& model, std::optional<int> threads,
                                                            Place place) {
  require(threads.value_or(1) >= 1, "the number of threads must be positive, not {}", threads.value_or(1));
  const Intercepting untraced;
  const Program& program = model.program();
  Shared shared{program.inputs, program.outputs, build_graph(program, false), {}, {}, threads, place};

  std::set<Value> written;
  for (const Node& node : shared.graph.body.nodes) {
    if (node.op == &graph::builtin::write) written.insert(node.inputs[0]);
  }
  const size_t inputs = program.inputs.size();
  Tensors known(inputs);
  for (const Tensor& x : model.parameters()) {
    known.push_back(written.contains(shared.graph.body.params[known.size()]) ? Tensor() : x.detach());
  }
  fold(shared.graph, known, place);
  for (const size_t position : remove_dead_code(shared.graph)) {
    if (position < inputs) shared.used.push_back(position);
    if (position >= inputs) shared.first_state.push_back(model.parameters()[position - inputs].detach());
  }
  return std::make_shared<const Shared>(std::move(shared));
}

Predictor::Predictor(const Model& model, std::optional<int> threads, Place place)
    : Predictor(prepare(model, threads, place)) {}

Predictor::Predictor(std::shared_ptr<const Shared> shared) : shared_(std::move(shared)) {
  const Intercepting untraced;
  for (const Tensor& x : shared_->first_state) state_.push_back(to_place(assign(x), shared_->place));
}

std::unique_ptr<Predictor> Predictor::clone() const { return std::unique_ptr<Predictor>(new Predictor(shared_)); }

Tensors Predictor::run(TensorSpan inputs) {
  check_inputs(shared_->inputs, inputs);
  const std::scoped_lock lock(mutex_);
  const Intercepting untraced;
  const ThreadLimit limit(shared_->threads);
  const FlushSubnormals flushing;
  const OnPlace beside(shared_->place);

  Tensors values;
  for (const size_t position : shared_->used) values.push_back(to_place(inputs[position].detach(), shared_->place));
  values.append(state_.begin(), state_.end());
  // The first run that succeeds decides, as inputs of the wrong shape cannot be planned either.
  std::vector<graph::Function> stages;
  if (stages_.empty()) stages = split_at(shared_->graph, graph::count_plannable(shared_->graph, values));
  for (graph::Function& stage : stages_.empty() ? stages : stages_) values = stage(values);
  if (stages_.empty()) stages_ = std::move(stages);

  Tensors results;
  for (const Tensor& value : values) {
    require(static_cast<bool>(value), "an output has no value on the path that was taken");
    for (const Tensor& x : graph::items_of(value).value_or(TensorSpan(&value, 1))) {
      results.push_back(x.is_exclusive() ? x : assign(x));
    }
  }
  return results;
}

std::vector<std::string> Predictor::plans() const {
  const std::scoped_lock lock(mutex_);
  return stages_.empty() ? std::vector<std::string>() : stages_[0].plans();
}

}  // namespace sampan::formats
