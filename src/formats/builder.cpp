// From variables to values. What a branch or a loop writes, and something outside it names, becomes its output.

#include "formats/builder.h"

#include <algorithm>
#include <set>

#include "graph/builtins.h"
#include "ops/table.h"

namespace sampan::formats {
namespace {

using graph::kAbsent;
using graph::Node;
using graph::Value;
using graph::Values;

std::vector<Variable> flattened(std::span<const Slot> slots) {
  std::vector<Variable> variables;
  for (const Slot& slot : slots) variables.insert(variables.end(), slot.variables.begin(), slot.variables.end());
  return variables;
}

/// How the blocks of an op use each variable.
struct Mentions {
  explicit Mentions(std::span<const Block> blocks) {
    std::ranges::for_each(blocks, [&](const Block& each) { add(each); });
  }

  void add(const Block& block) {
    note(block.params, true);
    for (const Operation& operation : block.operations) {
      note(flattened(operation.operands), false);
      note(flattened(operation.results), true);
      for (const Block& inner : operation.blocks) add(inner);
    }
    note(block.results, false);
  }

  void note(std::span<const Variable> variables, bool writes) {
    for (const Variable variable : variables) ++counts[variable];
    if (writes) written.insert(variables.begin(), variables.end());
  }

  std::unordered_map<Variable, int64_t> counts;
  std::set<Variable> written;
};

class Builder {
 public:
  Builder(const Program& program, bool training)
      : program_(program),
        training_(training),
        everywhere_({&program.body, 1}),
        values_(program.variable_count, kAbsent),
        types_(program.variable_count) {}

  graph::Graph build() {
    graph::Block& body = graph_.body;
    for (const auto* ports : {&program_.inputs, &program_.parameters, &program_.outputs}) {
      for (const Port& port : *ports) {
        ++everywhere_.counts[port.variable];
        if (ports != &program_.outputs) body.params.push_back(define(port.variable, port.type));
      }
    }
    graph_.requires_grad.resize(body.params.size());
    add_all(program_.body, body);
    for (const Port& port : program_.outputs) {
      require(values_[port.variable] != kAbsent, "the output {:?} is never computed", port.name);
      body.results.push_back(values_[port.variable]);
    }
    store_state();
    verify(graph_);
    return std::move(graph_);
  }

 private:
  Value define(Variable variable, const graph::Type& type) {
    types_[variable] = type;
    graph_.types.push_back(type);
    return values_[variable] = static_cast<Value>(graph_.types.size() - 1);
  }

  /// A program may keep state in a parameter. Its outputs and next state are copied first, as they may view the old.
  void store_state() {
    graph::Block& body = graph_.body;
    std::vector<Node> writes;
    for (size_t i = 0; i < program_.parameters.size(); ++i) {
      const Value first = body.params[program_.inputs.size() + i];
      const Value last = values_[program_.parameters[i].variable];
      if (last == first) continue;
      writes.push_back({.op = &graph::builtin::write, .inputs = {first, copy_of(last)}, .grad_enabled = false});
    }
    if (writes.empty()) return;
    for (Value& result : body.results) result = copy_of(result);
    body.nodes.insert(body.nodes.end(), writes.begin(), writes.end());
  }

  Value copy_of(Value value) {
    if (value == kAbsent || graph_.types[value].is_list) return value;
    graph_.types.push_back(graph::Type(graph_.types[value]));
    const auto copy = static_cast<Value>(graph_.types.size() - 1);
    graph_.body.nodes.push_back({.op = &table::assign, .inputs = {value}, .outputs = {copy}});
    return copy;
  }

  void read(std::span<const Variable> variables, Values& into) const {
    for (const Variable variable : variables) into.push_back(values_[variable]);
  }

  void add_all(const Block& block, graph::Block& into) {
    for (const Operation& operation : block.operations) {
      const auto origin = fmt::format("{}, op {} of {}", operation.type, ++position_, program_.program_file);
      Node node{.origin = std::make_shared<const std::string>(origin)};
      std::vector<Variable> shared;
      if (const KnownOp* op = find_op(operation.type)) {
        fill_call(node, *op, operation, &block == &program_.body);
      } else {
        shared = fill_control(node, operation);
      }
      const std::vector<Variable> results = flattened(operation.results);
      for (size_t i = 0; i < results.size(); ++i) node.outputs.push_back(define(results[i], operation.types[i]));
      for (const Variable variable : shared) node.outputs.push_back(define(variable, types_[variable]));
      into.nodes.push_back(std::move(node));
    }
  }

  void fill_call(Node& node, const KnownOp& op, const Operation& operation, bool always_runs) {
    node.kind = Node::Kind::Host;
    node.host = host_of({op, operation, training_});
    for (const Slot& slot : operation.operands) {
      if (!slot.is_list && slot.variables.empty()) node.inputs.push_back(kAbsent);
      for (const Variable variable : slot.variables) {
        require(!always_runs || values_[variable] != kAbsent, "{} reads a variable that has no value", *node.origin);
        node.inputs.push_back(values_[variable]);
      }
    }
  }

  /// Returns the variables that it has as outputs besides its own results.
  std::vector<Variable> fill_control(Node& node, const Operation& operation) {
    const bool is_loop = operation.type == "while";
    require(is_loop || operation.type == "if", "the op {} is unknown", operation.type);
    node.kind = is_loop ? Node::Kind::While : Node::Kind::Cond;

    const Mentions inside(operation.blocks);
    std::vector<Variable> shared;
    std::vector<std::pair<Variable, Value>> before;
    for (const Variable variable : inside.written) {
      if (inside.counts.at(variable) < everywhere_.counts[variable]) shared.push_back(variable);
      before.emplace_back(variable, values_[variable]);
    }
    read(flattened(operation.operands), node.inputs);
    if (is_loop) read(shared, node.inputs);

    for (const Block& block : operation.blocks) {
      graph::Block& built = node.blocks.emplace_back();
      require(block.params.size() <= operation.types.size(), "{} has more params than results", *node.origin);
      for (size_t i = 0; i < block.params.size(); ++i)
        built.params.push_back(define(block.params[i], operation.types[i]));
      if (is_loop) {
        for (const Variable variable : shared) built.params.push_back(define(variable, types_[variable]));
      }
      add_all(block, built);
      read(block.results, built.results);
      read(shared, built.results);
      for (const auto& [variable, value] : before) values_[variable] = value;
    }
    // What has no value before a loop gets its type inside it.
    for (size_t i = 0; is_loop && i < shared.size(); ++i) {
      const Values& params = node.blocks.back().params;
      graph_.types[params[params.size() - shared.size() + i]] = types_[shared[i]];
    }
    return shared;
  }

  const Program& program_;
  bool training_;
  Mentions everywhere_;
  graph::Graph graph_{.is_typed = false};
  /// By variable, as of the present op.
  std::vector<Value> values_;
  std::vector<graph::Type> types_;
  int64_t position_ = 0;
};

}  // namespace

graph::Graph build_graph(const Program& program, bool training) { return Builder(program, training).build(); }

std::shared_ptr<const graph::Host> host_of(BoundOp op) {
  const std::string name(op.name());
  return std::make_shared<const graph::Host>(graph::Host{.name = name, .run = std::move(op), .is_composite = true});
}

const BoundOp* op_of(const Node& node) { return node.host ? node.host->run.target<BoundOp>() : nullptr; }

}  // namespace sampan::formats
