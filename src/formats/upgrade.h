#pragma once

#include "formats/translation.h"

/// From Paddle 2's ops, whose slots have names and whose constants are attributes, to Paddle 3's.
namespace sampan::formats {

struct OldOperation {
  using Slots = std::map<std::string, SmallVector<Variable, 1>, std::less<>>;

  std::string type;
  Slots inputs;
  Slots outputs;
  Attributes attributes;
  std::vector<Block> blocks;
};

/// Rewrites one op, at the end of a block.
class Upgrade {
 public:
  /// `types` has the declared type of each variable.
  Upgrade(OldOperation old, std::vector<graph::Type>& types, Block& block)
      : old(std::move(old)), types_(types), block_(block) {}

  /// Returns what Sampan lacks, if it cannot.
  std::optional<std::string> run();

  /// Emits an op by a recipe such as
  ///
  ///     reshape(X, ShapeTensor|Shape|shape) -> Out
  ///     transpose(X; perm=axis)
  ///
  /// An operand is the first of some slots that is filled, or else an attribute, made into a constant; `_` is none.
  /// Attributes keep their names unless the recipe gives others. Operands and results that are left out come from the
  /// slots that are named as in the signature, in CamelCase. With no name, the op keeps its own.
  void emit(std::string_view recipe);
  /// As `emit`, and then, if `is_needed`, gives "Out" the shape [1], which scalars had before Paddle 2.5.
  void emit_with_one_axis(bool is_needed, std::string_view recipe);
  /// Emits an op on variables, and returns its one result.
  Variable add(std::string type, std::vector<Slot> operands, Attributes attributes, graph::Type result);
  /// Emits "if" or "while".
  void add_control(std::string type, Variable condition, std::vector<Block> blocks, std::span<const Variable> results);
  Variable constant(const Attribute& value);
  /// Gives up, as Sampan lacks this use of the op.
  void lack(std::string_view what) { lacking_ = fmt::format("{} with {}", old.type, what); }
  /// Gives up unless a number has the one value that Paddle 3 allows.
  void expect(std::string_view attribute, double value);

  /// The one variable of a slot, which must be filled.
  Variable& input(std::string_view slot);
  Variable& output(std::string_view slot);
  bool has_input(std::string_view slot) const;
  graph::Type type_of(Variable variable) const { return types_[variable]; }
  int64_t rank_of(Variable variable) const { return std::ssize(types_[variable].spec.shape); }
  Variable new_variable(graph::Type type);
  /// An attribute, declared as in a signature: `get<int64_t>("i32 axis=-1")`.
  template <class T>
  T get(std::string_view declaration) const {
    return std::get<T>(Signature(fmt::format("{}(; {})", old.type, declaration)).settle(old.attributes)[0]);
  }

  OldOperation old;

 private:
  Slot take_operand(std::string_view choices, const Signature::Operand& operand);
  void append(Operation operation);

  std::vector<graph::Type>& types_;
  Block& block_;
  std::optional<std::string> lacking_;
};

/// A row of the tables in src/formats/ops/: the old names, with spaces between, and how they change. A function that
/// comes with a recipe runs before it. With neither, they stay as they are.
struct UpgradeRule {
  const char* names;
  const char* recipe = nullptr;
  void (*rewrite)(Upgrade&) = nullptr;
};

/// Defining one makes its rows known.
struct UpgradeRules {
  UpgradeRules(std::initializer_list<UpgradeRule> rows);
};

}  // namespace sampan::formats
