#include "graph/interpreter.h"

#include "autograd/engine.h"
#include "graph/builtins.h"
#include "ops/api.h"
#include "ops/dispatch.h"
#include "ops/recorder.h"
#include "ops/table.h"

namespace sampan::graph {
namespace {

const Tensor& present(const Tensor& x) {
  require(static_cast<bool>(x), "a variable is used that has no value on the path that was taken");
  return x;
}

bool holds(const Tensor& condition) { return present(condition).item().as<bool>(); }

}  // namespace

class Interpreter::Nested final : public Interpreter {
 public:
  Nested(const Graph& graph, Interpreter& outer) : Interpreter(graph), outer_(outer) {}

 private:
  void begin_round() override { outer_.begin_round(); }

  Interpreter& outer_;
};

Tensors as_recorded(TensorSpan inputs) {
  Tensors tensors;
  for (const Tensor& x : inputs) tensors.push_back(grad_enabled() || !x.requires_grad() ? x : x.detach());
  return tensors;
}

Tensors Interpreter::run(TensorSpan inputs) {
  const GradMode restored(grad_enabled());
  return locating_errors([&] { return run(graph_.body, {inputs.begin(), inputs.end()}); },
                         [&] { return current_ != nullptr ? current_->origin : Origin(); });
}

void Interpreter::begin_round() { autograd::check_interrupt(); }

Tensors Interpreter::gather(const Values& values) const {
  Tensors tensors;
  for (const Value value : values) tensors.push_back(value == kAbsent ? Tensor() : values_[value]);
  return tensors;
}

Tensors Interpreter::run(const Block& block, Tensors params) {
  for (size_t i = 0; i < params.size(); ++i) values_[block.params[i]] = std::move(params[i]);
  for (const Node& node : block.nodes) {
    current_ = &node;
    set_grad_enabled(node.grad_enabled);
    Tensors results = run(node);
    for (size_t i = 0; i < node.outputs.size(); ++i) values_[node.outputs[i]] = std::move(results[i]);
    for (const Value value : node.last_uses) values_[value] = {};
    if (&block == &graph_.body) ++done_;
  }
  return gather(block.results);
}

Tensors Interpreter::run(const Node& node) {
  Tensors results;
  switch (node.kind) {
    case Node::Kind::Constant: return one<Tensors>(assign(node.constant));
    case Node::Kind::Cond: return run(node.blocks[holds(gather(node.inputs)[0]) ? 0 : 1], {});
    case Node::Kind::While: return run_loop(node);
    case Node::Kind::Host: results = run_host(node, gather(node.inputs)); break;
    default: results = run_op(node);
  }
  if (graph_.is_typed) check_results(node, results);
  return results;
}

Tensors Interpreter::run_host(const Node& node, TensorSpan inputs) {
  const Host& host = *node.host;
  if (!host.is_composite) return call_host(node, inputs);
  return host.graph ? Nested(*host.graph, *this).run(as_recorded(inputs)) : host.run(inputs);
}

Tensors Interpreter::run_op(const Node& node) {
  const Op& op = *node.op;

  Args args{.attrs = node.attrs};
  for (const Late<Value>& late : node.late) {
    set_attr(args.attrs[late.attr], late.item, element_of(present(values_[late.source]), late.element));
  }
  for (const Value value : node.inputs) {
    if (value == kAbsent) {
      args.inputs.push_back({});
    } else if (graph_.types[value].is_list && (&op == &table::concat || &op == &table::stack)) {
      const TensorSpan items = *items_of(present(values_[value]));
      args.inputs.append(items.begin(), items.end());
    } else {
      args.inputs.push_back(present(values_[value]));
    }
  }
  if (node.kind == Node::Kind::CallInPlace) return call_in_place(op, args), Tensors();
  return call(op, args);
}

Tensors Interpreter::run_loop(const Node& node) {
  Tensors carried = gather(node.inputs);
  while (true) {
    current_ = &node;
    const bool goes_on = holds(carried[0]);
    carried.erase(0);
    if (!goes_on) return carried;
    begin_round();
    carried = run(node.blocks[0], std::move(carried));
  }
}

/// The program has relied on the types that tracing gave.
void Interpreter::check_results(const Node& node, TensorSpan results) const {
  if (results.size() != node.outputs.size()) {
    throw Stale(
        fmt::format("{} has {} results, and the graph expects {}", node.name(), results.size(), node.outputs.size()));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    const Type& type = graph_.types[node.outputs[i]];
    const Tensor& x = results[i];
    if (type.is_list || (x && x.dtype() == type.spec.dtype && compatible(x.shape(), type.spec.shape))) continue;
    throw Stale(fmt::format("{} gives {}, and the graph expects {}", node.name(), x ? to_string(x.spec()) : "none",
                            to_string(type.spec)));
  }
}

}  // namespace sampan::graph
