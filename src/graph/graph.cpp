#include "graph/graph.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace sampan::graph {
namespace {

using enum Node::Kind;

void for_each_own_use(const Node& node, FunctionRef<void(Value)> visit) {
  for (const Value input : node.inputs) {
    if (input != kAbsent) visit(input);
  }
  for (const Late<Value>& late : node.late) visit(late.source);
}

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : states_(graph.types.size()) {}

  void check(const Block& block) {
    for (const Value param : block.params) define(param);
    for (const Node& node : block.nodes) {
      expect(is_well_formed(node), "has a malformed " + node.name());
      for_each_own_use(node, [&](Value value) { use(value); });
      for (const Block& inner : node.blocks) check(inner);
      for (const Value output : node.outputs) define(output);
    }
    for (const Value result : block.results) {
      if (result != kAbsent) use(result);
    }
    for (const Value param : block.params) states_[param] = State::Gone;
    for (const Node& node : block.nodes) {
      for (const Value output : node.outputs) states_[output] = State::Gone;
    }
  }

 private:
  enum class State : uint8_t { Undefined, Visible, Gone };

  static void expect(bool holds, std::string_view fault) { require(holds, "the graph {}", fault); }

  void define(Value value) {
    expect(value < states_.size() && states_[value] == State::Undefined, "defines a value twice, or with no type");
    states_[value] = State::Visible;
  }

  void use(Value value) const {
    expect(value < states_.size() && states_[value] == State::Visible, "uses a value where it is not defined");
  }

  static bool fits_op(const Node& node) {
    const auto tensors = static_cast<size_t>(std::ranges::count_if(node.op->params, &Param::is_tensor));
    const bool has_list = std::ranges::count(node.op->params, Kind::TensorList, &Param::kind) > 0;
    return (has_list ? node.inputs.size() + 1 >= tensors : node.inputs.size() == tensors) &&
           node.attrs.size() == node.op->params.size() - tensors &&
           std::ranges::all_of(node.late, [&](const auto& late) { return late.attr < node.attrs.size(); });
  }

  static bool is_well_formed(const Node& node) {
    const size_t outputs = node.outputs.size();
    const auto takes = [&](size_t params, size_t results) {
      return std::ranges::all_of(node.blocks, [&](const Block& block) {
        return block.params.size() == params && block.results.size() == results;
      });
    };
    switch (node.kind) {
      case Constant: return node.constant && outputs == 1;
      case Host: return node.host && (outputs == 0 || !node.host->values_only);
      case Cond: return node.inputs.size() == 1 && node.blocks.size() == 2 && takes(0, outputs);
      case While: return node.inputs.size() == outputs + 1 && node.blocks.size() == 1 && takes(outputs, outputs + 1);
      default: return node.op != nullptr && fits_op(node);
    }
  }

  std::vector<State> states_;
};

/// A random op counts, as it moves the stream. So does a loop that has one of these inside.
bool has_effect(const Node& node) {
  if (node.op != nullptr) return node.kind == CallInPlace || node.op->result == Result::None || node.op->has(kRandom);
  if (node.host) return !node.host->is_composite || node.host->graph || node.outputs.empty();
  return std::ranges::any_of(node.blocks,
                             [](const Block& block) { return std::ranges::any_of(block.nodes, has_effect); });
}

void drop_unused_outputs(Node& cond, const std::vector<bool>& used) {
  for (size_t i = cond.outputs.size(); i-- > 0;) {
    if (used[cond.outputs[i]]) continue;
    cond.outputs.erase(i);
    for (Block& block : cond.blocks) block.results.erase(i);
  }
}

/// From the last node to the first, so a value's first sighting is its last use.
void sweep(Block& block, std::vector<bool>& used) {
  for (const Value result : block.results) {
    if (result != kAbsent) used[result] = true;
  }
  std::vector<Node> kept;
  for (Node& node : std::views::reverse(block.nodes)) {
    if (!has_effect(node) && std::ranges::none_of(node.outputs, [&](Value value) { return used[value]; })) continue;
    if (node.kind == Cond) drop_unused_outputs(node, used);
    for (Block& inner : node.blocks) sweep(inner, used);
    for_each_own_use(node, [&](Value value) { used[value] = true; });
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  block.nodes = std::move(kept);
}

/// `last` has, for each value of the blocks in hand, the node of its own block that used it last.
void note_last_uses(Block& block, std::vector<Node*>& last) {
  for (Node& node : block.nodes) {
    for (Block& inner : node.blocks) note_last_uses(inner, last);
    for_each_use(node, [&](Value value) { last[value] = &node; });
    for (const Value output : node.outputs) last[output] = &node;
    node.last_uses.clear();
  }
  for (const Value result : block.results) {
    if (result != kAbsent) last[result] = nullptr;
  }
  const auto note = [&](Value value) {
    if (last[value] != nullptr) last[value]->last_uses.push_back(value);
  };
  std::ranges::for_each(block.params, note);
  for (const Node& node : block.nodes) std::ranges::for_each(node.outputs, note);
}

}  // namespace

void set_attr(Attr& attr, size_t item, const Scalar& number) {
  std::visit(
      [&]<class T>(T& value) {
        if constexpr (std::is_same_v<T, Ints>) {
          value[item] = number.as<int64_t>();
        } else if constexpr (std::is_same_v<T, Scalar>) {
          value = number;
        } else if constexpr (std::is_arithmetic_v<T>) {
          value = number.as<T>();
        }
      },
      attr);
}

std::string Node::name() const {
  if (op != nullptr) return std::string(op->name) + (kind == CallInPlace ? "_" : "");
  if (host) return host->name;
  constexpr std::array kNames = {"call", "call", "constant", "host", "cond", "while"};
  return kNames[static_cast<size_t>(kind)];
}

void for_each_node(const Block& block, FunctionRef<void(const Node&)> visit) {
  for (const Node& node : block.nodes) {
    visit(node);
    for (const Block& inner : node.blocks) for_each_node(inner, visit);
  }
}

void for_each_use(const Node& node, FunctionRef<void(Value)> visit) {
  for_each_own_use(node, visit);
  for (const Block& block : node.blocks) {
    for (const Node& inner : block.nodes) for_each_use(inner, visit);
    for (const Value result : block.results) {
      if (result != kAbsent) visit(result);
    }
  }
}

void verify(const Graph& graph) {
  require(graph.requires_grad.size() == graph.body.params.size(), "the graph lacks a flag for some params");
  Verifier(graph).check(graph.body);
}

std::vector<size_t> remove_dead_code(Graph& graph) {
  std::vector<bool> used(graph.types.size());
  sweep(graph.body, used);
  std::vector<size_t> kept;
  const Values params = std::exchange(graph.body.params, {});
  const auto flags = std::exchange(graph.requires_grad, {});
  for (size_t i = 0; i < params.size(); ++i) {
    if (!used[params[i]]) continue;
    kept.push_back(i);
    graph.body.params.push_back(params[i]);
    graph.requires_grad.push_back(flags[i]);
  }
  std::vector<Node*> last(graph.types.size());
  note_last_uses(graph.body, last);
  return kept;
}

}  // namespace sampan::graph
