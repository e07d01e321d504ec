#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/graph.h"

/// Paddle's model files. Both formats of program are read into this one form, whose ops are Paddle 3's.
namespace sampan::formats {

/// How deep branches and loops may nest.
inline constexpr int kMaxBlockDepth = 32;

using Reals = std::vector<double>;
/// Nothing stands for a dtype that is not given, and for what means nothing here, such as a place.
using Attribute = std::variant<std::monostate, bool, int64_t, double, std::string, DType, Ints, Reals>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// Unlike a graph's value, it may be written many times.
using Variable = uint32_t;

/// One operand or result: a tensor, a list of them, or nothing.
struct Slot {
  SmallVector<Variable, 1> variables;
  bool is_list = false;
};

struct Operation;

struct Block {
  std::vector<Variable> params;
  std::vector<Operation> operations;
  std::vector<Variable> results;
};

/// An op of src/formats/ops/, or else "if" or "while", which have the form of a graph's.
struct Operation {
  std::string type;
  std::vector<Slot> operands;
  std::vector<Slot> results;
  Attributes attributes;
  std::vector<Block> blocks;
  /// Of each variable in `results`, as it is after this op.
  std::vector<graph::Type> types;
};

/// An input, an output or a parameter, as the file declares it.
struct Port {
  std::string name;
  graph::Type type;
  Variable variable = 0;
  bool trainable = false;
};

/// What can be said of a program without running it.
struct Summary {
  std::string program_file;
  std::string format;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// By name, which is the order of their records.
  std::vector<Port> parameters;
  /// By the names that the file uses.
  std::map<std::string, int64_t> op_counts;
  std::vector<std::string> missing_ops;
};

struct Program : Summary {
  Variable variable_count = 0;
  Block body;
};

/// Paddle 3's `.json`.
Program read_json_program(std::string_view text);
/// Paddle 2's `.pdmodel`.
Program read_protobuf_program(std::string_view bytes);
/// Either, by what the bytes are.
Program read_program(std::string_view bytes);

/// `full`, or `full_int_array` for a list.
Operation constant_operation(const Attribute& value, Variable result);

std::optional<DType> dtype_named(std::string_view name);
/// From its number in Paddle's protobuf messages.
std::optional<DType> dtype_numbered(int64_t number);
/// Throws unless a file may declare this shape.
void check_declared(const Shape& shape);
/// Throws if a file that starts so only stands for the real one.
void refuse_stand_in(std::string_view start);

}  // namespace sampan::formats
