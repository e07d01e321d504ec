// Paddle 3's programs.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "formats/translation.h"

namespace sampan::formats {
namespace {

using Json = nlohmann::json;

/// A block takes six levels, and what is in an op fewer than sixteen.
constexpr int kMaxJsonDepth = 6 * kMaxBlockDepth + 16;

/// The parser would build a tree of any depth.
void check_depth(std::string_view text) {
  int depth = 0;
  bool is_quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '\\') ++i;
    if (letter == '"') is_quoted = !is_quoted;
    if (!is_quoted) depth += int{letter == '[' || letter == '{'} - int{letter == ']' || letter == '}'};
    require(depth <= kMaxJsonDepth, "the program is nested more than {} blocks deep", kMaxBlockDepth);
  }
}

const std::string& tag_of(const Json& object) { return object.at("#").get_ref<const std::string&>(); }
const Json::array_t& items(const Json& list) { return list.get_ref<const Json::array_t&>(); }

int64_t integer(const Json& number) {
  require(number.is_number_integer(), "the program has a {} where it needs an integer", number.type_name());
  return number.get<int64_t>();
}

Attribute read_value(const Json& value);

Attribute read_list(const Json& list) {
  Ints integers;
  Reals reals;
  for (const Json& item : list) {
    const Attribute value = read_value(item);
    if (const auto* flag = std::get_if<bool>(&value)) integers.push_back(int64_t{*flag});
    if (const auto* whole = std::get_if<int64_t>(&value)) integers.push_back(*whole);
    if (const auto* real = std::get_if<double>(&value)) reals.push_back(*real);
  }
  if (integers.size() == list.size()) return integers;
  return reals.size() == list.size() ? Attribute(std::move(reals)) : Attribute();
}

Attribute read_value(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  if (value.is_array()) return read_list(value);
  if (value.contains("VD")) return std::strtod(value["VD"].get_ref<const std::string&>().c_str(), nullptr);
  if (!value.contains("D")) return {};
  const bool is_real = tag_of(value).starts_with("0.a_f");
  return is_real ? Attribute(value["D"].get<double>()) : read_value(value["D"]);
}

Attributes read_attributes(const Json& list) {
  Attributes attributes;
  for (const Json& each : items(list)) attributes[each.at("N").get<std::string>()] = read_value(each.at("AT"));
  return attributes;
}

graph::Type read_type(const Json& type) {
  constexpr std::array<std::string_view, kDTypeCount> kTags = {"0.t_bool", "0.t_ui8", "0.t_i8",  "0.t_i16",
                                                               "0.t_i32",  "0.t_i64", "0.t_f16", "0.t_bf16",
                                                               "0.t_f32",  "0.t_f64", "0.t_c64", "0.t_c128"};
  graph::Type result{.is_list = tag_of(type) == "1.t_dense_tensor_array"};
  // A result that is never computed has no type.
  if (!result.is_list && tag_of(type) != "0.t_dtensor") return result;
  const Json& parts = type.at("D");
  const std::string& element = tag_of(parts.at(0));
  const auto* found = std::ranges::find(kTags, element);
  require(found != kTags.end() || !element.starts_with("0.t_f"), "Sampan has no dtype {:?}", element);
  if (found != kTags.end()) result.spec.dtype = static_cast<DType>(found - kTags.begin());
  for (const Json& length : items(parts.at(1))) result.spec.shape.push_back(std::max(integer(length), kUnknown));
  check_declared(result.spec.shape);
  return result;
}

const Json& only_block(const Json& region) { return region.at("blocks").at(0); }

class Reader {
 public:
  Program read(const Json& file) {
    require(file.contains("base_code") && file["base_code"].value("magic", "") == "pir",
            "the file is JSON, but not one of Paddle's programs");
    program_.format = fmt::format("Paddle 3, version {}", integer(file["base_code"].at("version")));
    read_block(only_block(file.at("program").at("regions").at(0)), program_.body, 0);
    std::ranges::stable_sort(fetched_, {}, [](const auto& each) { return each.first; });
    for (auto& [column, port] : fetched_) program_.outputs.push_back(std::move(port));
    return std::move(program_);
  }

 private:
  void read_block(const Json& block, Block& into, int depth) {
    require(depth <= kMaxBlockDepth, "the program is nested more than {} blocks deep", kMaxBlockDepth);
    for (const Json& param : items(block.at("args"))) {
      into.params.push_back(only(define(integer(param.at("#")), param.at("TT"))));
    }
    for (const Json& op : items(block.at("ops"))) read_op(op, into, depth);
  }

  Variable add_variable(const Json& type) {
    types_.push_back(read_type(type));
    return program_.variable_count++;
  }

  const Slot& define(int64_t id, const Json& type) {
    Slot slot{.is_list = tag_of(type) == "0.t_vec"};
    if (!slot.is_list) slot.variables.push_back(add_variable(type));
    if (slot.is_list) {
      for (const Json& item : items(type.at("D"))) slot.variables.push_back(add_variable(item));
    }
    return slots_[id] = std::move(slot);
  }

  const Slot& define(const Json& result) { return define(integer(result.at("%")), result.at("TT")); }
  void alias(const Json& result, Slot slot) { slots_[integer(result.at("%"))] = std::move(slot); }

  Slot find(const Json& operand) {
    const int64_t id = integer(operand.at("%"));
    if (id == 0) return {};
    const auto found = slots_.find(id);
    require(found != slots_.end(), "an op reads value {}, which no op before it defines", id);
    // Each use of a list costs its length, which the file pays for only once.
    uses_ += std::ssize(found->second.variables);
    require(uses_ <= kMaxListLength, "the program has more than {} operands", kMaxListLength);
    return found->second;
  }

  static Variable only(const Slot& slot) {
    require(!slot.is_list && slot.variables.size() == 1, "the program has a list or nothing where it needs a tensor");
    return slot.variables[0];
  }

  Port port(std::string name, Variable variable) const { return {std::move(name), types_[variable], variable}; }

  void read_parameter(const Json& op, Block& block) {
    Port parameter = port(op.at("A").at(3).get<std::string>(), only(define(op.at("O"))));
    const Json flags = op.value("OA", Json{1, 0, 1});
    parameter.trainable = flags.at(1) == 0 && flags.at(2) == 1;
    if (flags.at(0) == 0) {
      // It has no record, and only takes up a place.
      const Attributes zero = {{"shape", Ints()}, {"value", 0.0}, {"dtype", parameter.type.spec.dtype}};
      block.operations.push_back({"full", {}, {{{parameter.variable}}}, zero, {}, {parameter.type}});
    } else if (const auto [first, is_new] = parameters_.emplace(parameter.name, parameter.variable); is_new) {
      program_.parameters.push_back(std::move(parameter));
    } else {
      alias(op["O"], {{first->second}});
    }
  }

  void read_op(const Json& op, Block& block, int depth) {
    const std::string& tag = tag_of(op);
    if (tag == "p") return read_parameter(op, block);
    require(tag.find('.') != std::string::npos, "the program is corrupt: the op {:?} has no dialect", tag);
    Operation operation{.type = tag.starts_with("1.") ? tag.substr(2) : tag, .attributes = read_attributes(op.at("A"))};
    for (const Json& operand : items(op.at("I"))) operation.operands.push_back(find(operand));
    if (read_structure(operation, op, block, depth)) return;

    ++program_.op_counts[operation.type];
    if (op.contains("regions")) {
      for (const Json& region : items(op["regions"])) {
        read_block(only_block(region), operation.blocks.emplace_back(), depth + 1);
      }
    }
    for (const Json& result : items(op.at("O"))) {
      operation.results.push_back(define(result));
      for (const Variable variable : operation.results.back().variables) operation.types.push_back(types_[variable]);
    }
    if (operation.type != "if" && operation.type != "while") resolve(operation, op["O"], block);
    block.operations.push_back(std::move(operation));
  }

  /// Takes care of an op that computes nothing, and returns whether it is one.
  bool read_structure(const Operation& operation, const Json& op, Block& block, int depth) {
    const std::string& type = operation.type;
    const std::vector<Slot>& operands = operation.operands;
    const Json& results = op.at("O");
    const auto name = [&] {
      return std::get<std::string>(Signature("data(; str name)").settle(operation.attributes)[0]);
    };
    const auto alias_each = [&](std::span<const Variable> variables) {
      require(items(results).size() == variables.size(), "an op {} has the wrong number of results", type);
      for (size_t i = 0; i < variables.size(); ++i) alias(results[i], {{variables[i]}});
    };
    const Slot first = operands.empty() ? Slot() : operands[0];
    if (type == "data" || type == "feed") {
      program_.inputs.push_back(port(name(), only(define(results.at(0)))));
    } else if (type == "fetch") {
      const auto column = std::get<int64_t>(Signature("fetch(; i32 col=0)").settle(operation.attributes)[0]);
      fetched_.emplace_back(column, port(name(), only(first)));
    } else if (type == "0.combine") {
      Slot list{.is_list = true};
      for (const Slot& item : operands) list.variables.push_back(only(item));
      alias(results.at(0), std::move(list));
    } else if (type == "0.split") {
      alias_each(first.variables);
    } else if (type == "0.slice") {
      const auto index = std::get<int64_t>(Signature("slice(; i32 index)").settle(operation.attributes)[0]);
      require(index >= 0 && index < std::ssize(first.variables), "a list has no item {}", index);
      alias_each({&first.variables[index], 1});
    } else if (type == "2.yield") {
      std::ranges::transform(operands, std::back_inserter(block.results), only);
    } else if (type == "pylayer") {
      // Only its forward function is saved.
      Block inner;
      read_block(only_block(op.at("regions").at(0)), inner, depth + 1);
      std::ranges::move(inner.operations, std::back_inserter(block.operations));
      alias_each(inner.results);
    } else {
      return type == "0.set_parameter" || type == "0.shadow_output";
    }
    return true;
  }

  /// Finds the op. One that works in place writes its operand's variable, which its result then stands for.
  void resolve(Operation& operation, const Json& results, Block& block) {
    const KnownOp* op = find_op(operation.type);
    const bool has_plain_form = op == nullptr && operation.type.ends_with('_');
    if (has_plain_form) op = find_op(std::string_view(operation.type).substr(0, operation.type.size() - 1));
    if (op == nullptr) return program_.missing_ops.push_back(operation.type);
    operation.type = op->signature.name;

    const auto& declared = op->signature.operands;
    const size_t written =
        has_plain_form ? 0 : std::ranges::find_if(declared, &Signature::Operand::is_written) - declared.begin();
    if ((has_plain_form || written < declared.size()) && written < operation.operands.size() && !results.empty()) {
      only(operation.results[0]);
      operation.results[0] = {{only(operation.operands[written])}};
      alias(results[0], operation.results[0]);
      // Such as `full_`, whose operand is only its target.
      if (declared.empty()) operation.operands.clear();
    }
    if (operation.type == "assign_out_" && !operation.operands.empty()) {
      operation.type = "assign";
      operation.operands.resize(1);
      return;
    }
    // What is an operand now may have been an attribute, or absent, in an earlier version.
    while (operation.operands.size() < declared.size()) {
      const auto found = operation.attributes.find(declared[operation.operands.size()].name);
      operation.operands.push_back(found == operation.attributes.end() ? Slot() : add_constant(found->second, block));
    }
  }

  Slot add_constant(const Attribute& value, Block& block) {
    block.operations.push_back(constant_operation(value, program_.variable_count++));
    types_.push_back(block.operations.back().types[0]);
    return block.operations.back().results[0];
  }

  Program program_;
  std::unordered_map<int64_t, Slot> slots_;
  std::vector<graph::Type> types_;
  std::unordered_map<std::string, Variable> parameters_;
  std::vector<std::pair<int64_t, Port>> fetched_;
  int64_t uses_ = 0;
};

/// Writes an attribute of a kind.
struct Tagger {
  std::string_view kind;

  template <class T>
  Json tagged(const std::string& tag, const T& data) const {
    return {{"#", tag}, {"D", data}};
  }
  std::string tag_or(std::string_view of_scalar) const {
    return "0.a_" + std::string(kind.starts_with("scalar") ? of_scalar : kind.substr(0, kind.find('[')));
  }

  Json operator()(std::monostate /*none*/) const {
    return kind == "place" ? tagged("1.a_place", Json{0, 0, ""}) : tagged("1.a_dtype", "Undefined(ALL_DTYPE)");
  }
  Json operator()(DType dtype) const { return tagged("1.a_dtype", to_string(dtype)); }
  Json operator()(const std::string& text) const { return tagged("0.a_str", text); }
  Json operator()(bool flag) const { return tagged("0.a_bool", flag); }
  Json operator()(int64_t number) const {
    return kind == "bool[]" ? (*this)(number != 0) : tagged(tag_or("i64"), number);
  }
  Json operator()(double number) const {
    if (std::isfinite(number)) return tagged(tag_or("f64"), number);
    return {{"#", tag_or("f64")}, {"VD", std::isnan(number) ? "NaN" : (number > 0 ? "INF" : "-INF")}};
  }
  template <class List>
  Json operator()(const List& numbers) const {
    Json list = Json::array();
    for (const auto number : numbers) list.push_back(kind == "intarray" ? Json(number) : (*this)(number));
    return tagged(kind == "intarray" ? "1.a_intarray" : "0.a_array", list);
  }
};

}  // namespace

Program read_json_program(std::string_view text) {
  check_depth(text);
  try {
    return Reader().read(Json::parse(text));
  } catch (const Json::parse_error& error) {
    const bool is_cut = error.byte > text.size();
    fail(ErrorKind::InvalidArgument, "the program is {} at byte {}", is_cut ? "cut short" : "corrupt: its JSON fails",
         std::min(error.byte, text.size()));
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail(ErrorKind::InvalidArgument, "the program is corrupt: {:.200}", cause.substr(cause.find(']') + 2));
  }
}

std::string to_json(const Signature& signature, std::span<const Attribute> values) {
  Json list = Json::array();
  for (size_t i = 0; i < values.size(); ++i) {
    const Signature::Setting& setting = signature.settings[i];
    list.push_back({{"N", setting.name}, {"AT", std::visit(Tagger{setting.kind}, values[i])}});
  }
  return list.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace sampan::formats
