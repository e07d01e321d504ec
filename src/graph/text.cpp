// The text form of a graph.

#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>

#include "graph/builtins.h"
#include "graph/graph.h"

namespace sampan::graph {
namespace {

using Words = std::vector<std::string>;

std::string joined(const Words& words) { return fmt::format("{}", fmt::join(words, ", ")); }

std::string word(int64_t number) { return number == kNoBound ? "_" : std::to_string(number); }

class Printer {
 public:
  explicit Printer(const Graph& graph) : graph_(graph) {}

  std::string block(const Block& block, size_t depth) {
    const std::string indent(2 * depth + 2, ' ');
    std::string text = block.params.empty() && depth > 0 ? "{\n" : fmt::format("({}) {{\n", declared(block.params));
    for (const Node& node : block.nodes) {
      text += indent + (node.outputs.empty() ? "" : declared(node.outputs) + " = ");
      text += fmt::format("{}({})", node.name(), joined(arguments(node)));
      for (const Block& inner : node.blocks) text += " " + this->block(inner, depth + 1);
      text += node.grad_enabled || !graph_.body.nodes[0].grad_enabled ? "\n" : "  # no_grad\n";
    }
    if (!block.results.empty()) {
      text += fmt::format("{}{} {}\n", indent, depth == 0 ? "return" : "yield", joined(names(block.results)));
    }
    return text + indent.substr(2) + "}";
  }

 private:
  /// Values are numbered as they appear.
  std::string name(Value value) {
    return value == kAbsent ? "none" : fmt::format("%{}", numbers_.emplace(value, numbers_.size()).first->second);
  }

  Words names(const Values& values) {
    Words words;
    for (const Value value : values) words.push_back(name(value));
    return words;
  }

  std::string declared(const Values& values) {
    Words words;
    for (const Value value : values) {
      const Type& type = graph_.types[value];
      words.push_back(fmt::format("{}: {}{}", name(value), type.is_list ? "list of " : "", to_string(type.spec)));
    }
    return joined(words);
  }

  std::string attribute(const Node& node, size_t index) {
    const auto* list = std::get_if<Ints>(&node.attrs[index]);
    Words items;
    if (list == nullptr) items.push_back(to_string(node.attrs[index]));
    if (list != nullptr) std::ranges::transform(*list, std::back_inserter(items), word);
    for (const Late<Value>& late : node.late) {
      if (late.attr != index) continue;
      const bool is_vector = !graph_.types[late.source].spec.shape.empty();
      items[late.item] = name(late.source) + (is_vector ? fmt::format("[{}]", late.element) : "");
    }
    return list == nullptr ? items[0] : "[" + joined(items) + "]";
  }

  Words arguments(const Node& node) {
    Words words = names(node.inputs);
    if (node.constant && node.constant.numel() == 1) words.push_back(to_string(Attr(node.constant.item())));
    for (size_t i = 0; i < node.attrs.size(); ++i) {
      words.push_back(fmt::format("{}={}", node.op->params.last(node.attrs.size())[i].name, attribute(node, i)));
    }
    return words;
  }

  const Graph& graph_;
  std::unordered_map<Value, size_t> numbers_;
};

struct AttrPrinter {
  std::string operator()(const Scalar& number) const { return std::visit(*this, number.value()); }
  std::string operator()(std::complex<double> z) const { return fmt::format("{}{:+}j", z.real(), z.imag()); }
  std::string operator()(const Ints& values) const { return sampan::to_string(values); }
  std::string operator()(DType dtype) const { return std::string(sampan::to_string(dtype)); }
  std::string operator()(const std::string& text) const { return '"' + text + '"'; }
  template <class T>
    requires std::is_arithmetic_v<T>
  std::string operator()(T number) const {
    return fmt::format("{}", number);
  }
};

}  // namespace

std::string to_string(const Attr& attr) { return std::visit(AttrPrinter(), attr); }

std::string to_string(const Spec& spec) {
  Words lengths;
  for (const int64_t length : spec.shape) lengths.push_back(length == kUnknown ? "?" : std::to_string(length));
  return fmt::format("{}[{}]", spec.dtype, joined(lengths));
}

std::string to_string(const Graph& graph) { return "graph" + Printer(graph).block(graph.body, 0); }

}  // namespace sampan::graph
