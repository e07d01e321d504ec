#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "ops/op.h"

/// The IR. It holds calls as a program made them, so a value is a handle to a tensor: it is defined once, but its
/// memory may be viewed and written. Run through the dispatcher, a graph therefore does exactly what eager mode does.
namespace sampan::graph {

using Value = uint32_t;
using Values = SmallVector<Value, 4>;
/// An optional input that is left out, or a variable that has no value on some path.
inline constexpr Value kAbsent = std::numeric_limits<Value>::max();

/// A tensor, or a list of any number of them.
struct Type {
  Spec spec;
  bool is_list = false;
};

/// A number in a node's attributes that is known only when it runs.
template <class Source>
struct Late {
  size_t attr;
  /// Which integer, if the attribute is a list.
  size_t item;
  Source source;
  /// Which element, if the source is a vector.
  int64_t element = 0;

  template <class Other>
  Late<Other> from(Other other) const {
    return {attr, item, std::move(other), element};
  }
};

void set_attr(Attr& attr, size_t item, const Scalar& number);

struct Graph;

/// Code outside the graph.
struct Host {
  std::string name;
  std::function<Tensors(TensorSpan)> run;
  /// It has no result, and takes no notice of its inputs' history.
  bool values_only = false;
  /// It only calls ops, as one of a loaded model's does, so a plan runs through it.
  bool is_composite = false;
  /// What a composite may run in the place of a function: a whole loaded model.
  std::shared_ptr<const Graph> graph;
};

/// Where in the user's program a node comes from.
using Origin = std::shared_ptr<const std::string>;

struct Node;

/// It may also use the values of the blocks around it.
struct Block {
  Values params;
  std::vector<Node> nodes;
  Values results;
};

struct Node {
  enum class Kind : uint8_t {
    Call,
    CallInPlace,
    /// A new copy of `constant`.
    Constant,
    Host,
    /// Its input chooses the first block or the second, whose results are its outputs.
    Cond,
    /// Its inputs, and its block's results, are whether to go on and then the block's params.
    While,
  };

  Kind kind = Kind::Call;
  const Op* op = nullptr;
  Values inputs;
  Values outputs;
  Attrs attrs;
  std::vector<Late<Value>> late;
  std::vector<Block> blocks;
  Tensor constant;
  std::shared_ptr<const Host> host;
  bool grad_enabled = true;
  Origin origin;
  /// The values of its block that no later node uses.
  Values last_uses;

  std::string name() const;
};

struct Graph {
  Block body;
  /// By value.
  std::vector<Type> types;
  /// For each param, the flag that it must have, if the graph depends on that.
  std::vector<std::optional<bool>> requires_grad;
  /// Whether its nodes rely on `types`. A model file's only say what it was saved for.
  bool is_typed = true;
};

/// The inputs are not what the graph was built for.
struct Stale : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Visits every node, those of inner blocks too.
void for_each_node(const Block& block, FunctionRef<void(const Node&)> visit);
/// Visits the values that a node and its blocks read.
void for_each_use(const Node& node, FunctionRef<void(Value)> visit);

/// Throws unless each value is defined once and before its uses, and each node has the form of its kind.
void verify(const Graph& graph);

/// Drops what neither a result nor an effect needs, and notes last uses. Returns the positions of the params that stay.
std::vector<size_t> remove_dead_code(Graph& graph);

std::string to_string(const Graph& graph);
std::string to_string(const Spec& spec);
std::string to_string(const Attr& attr);

}  // namespace sampan::graph
