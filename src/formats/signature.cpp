#include "formats/signature.h"

#include <algorithm>

namespace sampan::formats {
namespace {

std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator) {
  const size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, {}};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

Signature::Operand parse_operand(std::string_view text) {
  const auto has = [&](char mark) { return text.find(mark) != std::string_view::npos; };
  return {text.substr(0, text.find_first_of("[?!")), has('['), has('?'), has('!')};
}

Attribute parse_fallback(std::string_view kind, std::string_view text) {
  if (kind == "str" || kind == "dtype") return std::string(text);
  if (kind == "bool") return text == "true";
  if (!text.starts_with('[')) return std::stod(std::string(text));
  Reals numbers;
  for (const auto item : split_text(text.substr(1, text.size() - 2), ","))
    numbers.push_back(std::stod(std::string(item)));
  return numbers;
}

template <class To>
std::optional<Attribute> as_number(const Attribute& given) {
  if (const auto* flag = std::get_if<bool>(&given)) return convert<To>(*flag);
  if (const auto* integer = std::get_if<int64_t>(&given)) return convert<To>(*integer);
  if (const auto* real = std::get_if<double>(&given)) return convert<To>(*real);
  return std::nullopt;
}

template <class List>
std::optional<Attribute> as_list(const Attribute& given) {
  using Item = List::value_type;
  const auto converted = [](const auto& numbers) {
    List list;
    for (const auto number : numbers) list.push_back(convert<Item>(number));
    return list;
  };
  if (const auto* integers = std::get_if<Ints>(&given)) return converted(*integers);
  if (const auto* reals = std::get_if<Reals>(&given)) return converted(*reals);
  const auto only = as_number<Item>(given);
  return only ? std::optional<Attribute>(List{std::get<Item>(*only)}) : std::nullopt;
}

std::optional<Attribute> as_dtype(const Attribute& given) {
  const auto* number = std::get_if<int64_t>(&given);
  const auto* name = std::get_if<std::string>(&given);
  if (number == nullptr && name == nullptr) return std::holds_alternative<DType>(given) ? given : Attribute();
  if (const auto dtype = number != nullptr ? dtype_numbered(*number) : dtype_named(*name)) return *dtype;
  const bool is_left_out = number != nullptr ? *number == -1 : name->empty() || name->starts_with("Undefined");
  return is_left_out ? std::optional(Attribute()) : std::nullopt;
}

std::optional<Attribute> in_kind(std::string_view kind, const Attribute& given) {
  const auto kept_if = [&](bool fits) { return fits ? std::optional(given) : std::nullopt; };
  if (kind == "bool") return as_number<bool>(given);
  if (kind == "i32" || kind == "i64") return as_number<int64_t>(given);
  if (kind == "f32" || kind == "f64") return as_number<double>(given);
  if (kind == "f32[]" || kind == "f64[]") return as_list<Reals>(given);
  if (kind == "str") return kept_if(std::holds_alternative<std::string>(given));
  if (kind == "scalar") return kept_if(as_number<double>(given).has_value());
  if (kind == "scalar[]") return kept_if(std::holds_alternative<Ints>(given) || std::holds_alternative<Reals>(given));
  if (kind == "dtype") return as_dtype(given);
  return kind == "place" ? Attribute() : as_list<Ints>(given);
}

}  // namespace

std::vector<std::string_view> split_text(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const auto [first, rest] = cut(text, separator);
    parts.push_back(first);
    text = rest;
  }
  return parts;
}

Outline::Outline(std::string_view text) {
  const auto [head, tail] = cut(text, " -> ");
  const auto [first, arguments] = cut(head, "(");
  const auto [tensors, others] = cut(cut(arguments, ")").first, "; ");
  name = first;
  operands = split_text(tensors, ", ");
  attributes = split_text(others, ", ");
  results = split_text(tail, ", ");
}

Signature::Signature(std::string_view text) {
  const Outline outline(text);
  name = outline.name;
  std::ranges::transform(outline.operands, std::back_inserter(operands), parse_operand);
  std::ranges::transform(outline.results, std::back_inserter(results), parse_operand);
  if (results.empty()) results.push_back({"out"});
  if (results[0].name == "void") results.clear();
  for (const std::string_view attribute : outline.attributes) {
    const auto [kind, rest] = cut(attribute, " ");
    const auto [called, fallback] = cut(rest, "=");
    settings.push_back({kind, called});
    if (called != rest) settings.back().fallback = parse_fallback(kind, fallback);
    if (kind == "place") settings.back().fallback = Attribute();
  }
}

std::vector<Attribute> Signature::settle(const Attributes& given) const {
  std::vector<Attribute> values;
  for (const Setting& setting : settings) {
    const auto found = given.find(setting.name);
    require(found != given.end() || setting.fallback, "an op {} lacks the attribute {}", name, setting.name);
    auto value = in_kind(setting.kind, found != given.end() ? found->second : *setting.fallback);
    require(value.has_value(), "the attribute {} of an op {} is not a valid {}", setting.name, name, setting.kind);
    values.push_back(std::move(*value));
  }
  return values;
}

}  // namespace sampan::formats
