#include "formats/upgrade.h"

#include <algorithm>
#include <cctype>
#include <unordered_map>

namespace sampan::formats {
namespace {

std::unordered_map<std::string_view, UpgradeRule>& rules() {
  static std::unordered_map<std::string_view, UpgradeRule> by_name;
  return by_name;
}

std::string camel_case(std::string_view name) {
  std::string text;
  for (const std::string_view word : split_text(name, "_")) {
    text += static_cast<char>(std::toupper(word[0]));
    text += word.substr(1);
  }
  return text;
}

Variable& only_variable(OldOperation::Slots& slots, std::string_view slot, std::string_view type) {
  const auto found = slots.find(slot);
  require(found != slots.end() && found->second.size() == 1, "an op {} needs one variable as its {}", type, slot);
  return found->second[0];
}

}  // namespace

UpgradeRules::UpgradeRules(std::initializer_list<UpgradeRule> rows) {
  for (const UpgradeRule& row : rows) {
    for (const std::string_view name : split_text(row.names, " ")) rules().emplace(name, row);
  }
}

std::optional<std::string> Upgrade::run() {
  const auto found = rules().find(old.type);
  if (found == rules().end()) return old.type;
  const auto& [names, recipe, rewrite] = found->second;
  if (rewrite != nullptr) rewrite(*this);
  if (!lacking_ && (recipe != nullptr || rewrite == nullptr)) emit(recipe != nullptr ? recipe : old.type);
  return lacking_;
}

void Upgrade::expect(std::string_view attribute, double value) {
  const auto given = get<double>(fmt::format("f64 {}={}", attribute, value));
  if (given != value) lack(fmt::format("{}={}", attribute, given));
}

Variable& Upgrade::input(std::string_view slot) { return only_variable(old.inputs, slot, old.type); }
Variable& Upgrade::output(std::string_view slot) { return only_variable(old.outputs, slot, old.type); }

bool Upgrade::has_input(std::string_view slot) const {
  const auto found = old.inputs.find(slot);
  return found != old.inputs.end() && !found->second.empty();
}

Variable Upgrade::new_variable(graph::Type type) {
  types_.push_back(std::move(type));
  return static_cast<Variable>(types_.size() - 1);
}

void Upgrade::append(Operation operation) {
  for (const Slot& slot : operation.results) {
    for (const Variable variable : slot.variables) operation.types.push_back(types_[variable]);
  }
  block_.operations.push_back(std::move(operation));
}

Variable Upgrade::add(std::string type, std::vector<Slot> operands, Attributes attributes, graph::Type result) {
  const Variable variable = new_variable(std::move(result));
  append({std::move(type), std::move(operands), {{{variable}}}, std::move(attributes)});
  return variable;
}

void Upgrade::add_control(std::string type, Variable condition, std::vector<Block> blocks,
                          std::span<const Variable> results) {
  Operation operation{.type = std::move(type), .operands = {{{condition}}}, .blocks = std::move(blocks)};
  for (const Variable result : results) operation.results.push_back({{result}});
  append(std::move(operation));
}

Variable Upgrade::constant(const Attribute& value) {
  block_.operations.push_back(constant_operation(value, static_cast<Variable>(types_.size())));
  return new_variable(block_.operations.back().types[0]);
}

Slot Upgrade::take_operand(std::string_view choices, const Signature::Operand& operand) {
  Slot slot;
  for (const std::string_view name : split_text(choices, "|")) {
    const auto given = old.inputs.find(name);
    const auto attribute = old.attributes.find(name);
    if (given != old.inputs.end()) {
      if (slot.variables.empty()) slot.variables = given->second;
      old.inputs.erase(given);
    } else if (slot.variables.empty() && attribute != old.attributes.end()) {
      slot.variables = {constant(attribute->second)};
    }
  }
  slot.is_list = slot.variables.size() > 1 || (operand.is_list && !slot.variables.empty());
  return slot;
}

void Upgrade::emit(std::string_view recipe) {
  Outline outline(recipe);
  if (outline.name.empty()) outline.name = old.type;
  const KnownOp* op = find_op(outline.name);
  if (op == nullptr) fail(ErrorKind::Fatal, "{} is upgraded to {}, which is unknown", old.type, outline.name);
  const Signature& signature = op->signature;

  Operation operation{.type = std::string(outline.name), .attributes = old.attributes};
  for (const std::string_view renaming : outline.attributes) {
    const auto names = split_text(renaming, "=");
    if (const auto found = old.attributes.find(names.at(1)); found != old.attributes.end()) {
      operation.attributes[std::string(names[0])] = found->second;
    }
  }
  for (size_t i = 0; i < signature.operands.size(); ++i) {
    const Signature::Operand& operand = signature.operands[i];
    const std::string usual = fmt::format("{}|{}", camel_case(operand.name), operand.name);
    operation.operands.push_back(take_operand(i < outline.operands.size() ? outline.operands[i] : usual, operand));
  }
  for (const auto& [name, variables] : old.inputs) {
    if (!variables.empty()) lack("the input " + name);
  }
  for (size_t i = 0; i < signature.results.size(); ++i) {
    const Signature::Operand& result = signature.results[i];
    const std::string name = i < outline.results.size() ? std::string(outline.results[i]) : camel_case(result.name);
    Slot slot{old.outputs[name], result.is_list};
    require(i > 0 || !slot.variables.empty(), "an op {} lacks its output {}", old.type, name);
    require(slot.is_list || slot.variables.size() <= 1, "an op {} has several variables as its {}", old.type, name);
    if (!slot.is_list && slot.variables.empty()) slot.variables = {new_variable({})};
    operation.results.push_back(std::move(slot));
  }
  append(std::move(operation));
}

void Upgrade::emit_with_one_axis(bool is_needed, std::string_view recipe) {
  if (!is_needed) return emit(recipe);
  const Variable result = output("Out");
  const Variable scalar = output("Out") = new_variable({{{}, types_[result].spec.dtype}});
  emit(recipe);
  append({"reshape", {{{scalar}}, {{constant(Ints{1})}}}, {{{result}}}});
}

}  // namespace sampan::formats
