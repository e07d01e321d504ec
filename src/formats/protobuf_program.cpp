// Paddle 2's programs. The numbers in the switches are those of the messages' fields.

#include <algorithm>
#include <unordered_map>

#include "formats/tensor_description.h"
#include "formats/upgrade.h"

namespace sampan::formats {
namespace {

using protozero::pbf_wire_type;

constexpr int64_t kTensor = 7;
constexpr int64_t kTensorArray = 13;

std::string read_text(Message& message) { return std::string(read_bytes(message)); }
double read_float(Message& message) { return expect(message, pbf_wire_type::fixed32).get_float(); }
double read_double(Message& message) { return expect(message, pbf_wire_type::fixed64).get_double(); }

/// Calls `visit` on a message at each of its fields with a number.
template <class Visit>
void for_each_field(Message message, uint32_t number, const Visit& visit) {
  while (message.next(number)) visit(message);
}

Attribute read_scalar(Message message) {
  Attribute value;
  while (message.next()) {
    switch (message.tag()) {
      case 2: value = read_integer(message) != 0; break;
      case 3: value = read_integer(message); break;
      case 4: value = read_double(message); break;
      default: message.skip();
    }
  }
  return value;
}

struct Declaration {
  std::string name;
  int64_t kind = 0;
  graph::Type type;
  bool persistable = false;
  bool is_parameter = true;
  bool stop_gradient = false;
};

Declaration read_declaration(Message message) {
  Declaration variable;
  const auto describe = [&](Message& holder) {
    for_each_field(Message(read_bytes(holder)), 1,
                   [&](Message& field) { variable.type.spec = read_description(Message(read_bytes(field))); });
  };
  while (message.next()) {
    switch (message.tag()) {
      case 1: variable.name = read_text(message); break;
      case 2: {
        const Message type(read_bytes(message));
        for_each_field(type, 1, [&](Message& field) { variable.kind = read_integer(field); });
        for_each_field(type, variable.kind == kTensorArray ? 4 : 3, describe);
        break;
      }
      case 3: variable.persistable = read_integer(message) != 0; break;
      case 5: variable.is_parameter = read_integer(message) != 0; break;
      case 6: variable.stop_gradient = read_integer(message) != 0; break;
      default: message.skip();
    }
  }
  variable.type.is_list = variable.kind == kTensorArray;
  for (int64_t& length : variable.type.spec.shape) length = std::max(length, kUnknown);
  check_declared(variable.type.spec.shape);
  return variable;
}

class Reader {
 public:
  Program read(Message file) {
    int64_t version = 0;
    for_each_field(file, 1, [&](Message& field) { blocks_.emplace_back(Message(read_bytes(field))); });
    for_each_field(file, 4, [&](Message& field) {
      for_each_field(Message(read_bytes(field)), 1, [&](Message& number) { version = read_integer(number); });
    });
    program_.format = "Paddle 2";
    if (version >= 1'000'000) {
      program_.format += fmt::format(", from {}.{}.{}", version / 1'000'000, version / 1000 % 1000, version % 1000);
    }
    program_.body = read_block(0, 0);
    for (auto& [column, port] : fed_) program_.inputs.push_back(std::move(port));
    for (auto& [column, port] : fetched_) program_.outputs.push_back(std::move(port));
    program_.variable_count = static_cast<Variable>(types_.size());
    return std::move(program_);
  }

 private:
  Block read_block(int64_t index, int depth) {
    require(depth <= kMaxBlockDepth, "the program is nested more than {} blocks deep", kMaxBlockDepth);
    require(index >= 0 && index < std::ssize(blocks_) && blocks_[index],
            "the program is corrupt: block {} is missing, or is used twice", index);
    const Message message = *std::exchange(blocks_[index], std::nullopt);
    Block block;
    for_each_field(message, 3, [&](Message& field) { declare(read_declaration(Message(read_bytes(field))), block); });
    for_each_field(message, 4, [&](Message& field) { read_op(Message(read_bytes(field)), block, depth); });
    return block;
  }

  /// Names are unique in a program, though an inner block may declare an outer variable again.
  void declare(const Declaration& declaration, Block& block) {
    const auto variable = static_cast<Variable>(types_.size());
    if (!variables_.emplace(declaration.name, variable).second) return;
    types_.push_back(declaration.type);
    names_[variable] = declaration.name;
    const DType dtype = declaration.type.spec.dtype;
    if (declaration.type.is_list) {
      block.operations.push_back({"create_array", {}, {{{variable}}}, {{"dtype", dtype}}, {}, {declaration.type}});
    } else if (declaration.persistable && declaration.kind == kTensor) {
      const bool trainable = declaration.is_parameter && !declaration.stop_gradient && kInexact.has(dtype);
      program_.parameters.push_back({declaration.name, declaration.type, variable, trainable});
    }
  }

  Variable find(const std::string& name) const {
    const auto found = variables_.find(name);
    require(found != variables_.end(), "an op names the variable {:?}, which is not declared", name);
    return found->second;
  }

  void read_slot(Message message, OldOperation::Slots& slots) const {
    std::string name;
    SmallVector<Variable, 1> variables;
    for_each_field(message, 1, [&](Message& field) { name = read_text(field); });
    for_each_field(message, 2, [&](Message& field) {
      if (const std::string each = read_text(field); each != "@EMPTY@") variables.push_back(find(each));
    });
    slots[name] = std::move(variables);
  }

  void read_attribute(Message message, OldOperation& op, int depth) {
    std::string name;
    Attribute value;
    Ints integers;
    Reals reals;
    SmallVector<Variable, 1> variables;
    const auto add_scalar = [&](const Attribute& item) {
      if (const auto* real = std::get_if<double>(&item)) reals.push_back(*real);
      if (const auto* whole = std::get_if<int64_t>(&item)) integers.push_back(*whole);
      if (const auto* flag = std::get_if<bool>(&item)) integers.push_back(int64_t{*flag});
    };
    while (message.next()) {
      switch (message.tag()) {
        case 1: name = read_text(message); break;
        case 3:
        case 13: value = read_integer(message); break;
        case 4: value = read_float(message); break;
        case 5: value = read_text(message); break;
        case 6:
        case 11:
        case 15: read_integers(message, integers); break;
        case 7: reals.push_back(read_float(message)); break;
        case 10: value = read_integer(message) != 0; break;
        case 12: op.blocks.push_back(read_block(read_integer(message), depth + 1)); break;
        case 16: reals.push_back(read_double(message)); break;
        case 17:
        case 18: variables.push_back(find(read_text(message))); break;
        case 19: value = read_double(message); break;
        case 20: value = read_scalar(Message(read_bytes(message))); break;
        case 21: add_scalar(read_scalar(Message(read_bytes(message)))); break;
        default: message.skip();
      }
    }
    if (!variables.empty()) {
      // An attribute that is known only when the program runs.
      op.inputs[name] = std::move(variables);
    } else if (std::holds_alternative<std::monostate>(value)) {
      op.attributes[name] = reals.empty() ? Attribute(std::move(integers)) : Attribute(std::move(reals));
    } else {
      op.attributes[name] = std::move(value);
    }
  }

  void read_op(Message message, Block& block, int depth) {
    OldOperation op;
    while (message.next()) {
      switch (message.tag()) {
        case 1: read_slot(Message(read_bytes(message)), op.inputs); break;
        case 2: read_slot(Message(read_bytes(message)), op.outputs); break;
        case 3: op.type = read_text(message); break;
        case 4: read_attribute(Message(read_bytes(message)), op, depth); break;
        default: message.skip();
      }
    }
    Upgrade upgrade(std::move(op), types_, block);
    const std::string type = upgrade.old.type;
    if (type == "feed" || type == "fetch") {
      const Variable variable = type == "feed" ? upgrade.output("Out") : upgrade.input("X");
      (type == "feed" ? fed_ : fetched_)[upgrade.get<int64_t>("i32 col")] = {names_[variable], types_[variable],
                                                                             variable};
      return;
    }
    ++program_.op_counts[type];
    if (const auto lacking = upgrade.run()) program_.missing_ops.push_back(*lacking);
  }

  Program program_;
  /// Each is taken out as it is read.
  std::vector<std::optional<Message>> blocks_;
  std::unordered_map<std::string, Variable> variables_;
  std::unordered_map<Variable, std::string> names_;
  std::vector<graph::Type> types_;
  std::map<int64_t, Port> fed_;
  std::map<int64_t, Port> fetched_;
};

}  // namespace

Program read_protobuf_program(std::string_view bytes) {
  require(bytes.starts_with('\n'), "the file is not one of Paddle's programs, in JSON or in protobuf");
  try {
    return Reader().read(Message(bytes.data(), bytes.size()));
  } catch (const protozero::end_of_buffer_exception&) {
    fail(ErrorKind::InvalidArgument, "the program is cut short or corrupt: a field runs past its end");
  } catch (const protozero::exception& error) {
    fail(ErrorKind::InvalidArgument, "the program is corrupt: {}", error.what());
  }
}

}  // namespace sampan::formats
