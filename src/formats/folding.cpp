#include "formats/folding.h"

#include <algorithm>
#include <unordered_map>

#include "formats/builder.h"
#include "graph/builtins.h"
#include "ops/interception.h"
#include "ops/operators.h"

namespace sampan::formats {
namespace {

using graph::kAbsent;
using graph::Node;
using graph::Value;

/// Folding may take this much memory, and a few times that of the parameters.
constexpr int64_t kSpareBytes = 16 << 20;
constexpr int64_t kCopiesOfParameters = 4;

/// Runs kernels while a budget lasts, so that a few bytes in a file cannot cost much memory as it loads.
class Frugal final : public Launcher {
 public:
  explicit Frugal(int64_t bytes) : bytes_(bytes) {}

  Tensors compute(const Op& op, const Args& args, const Specs& specs) override {
    require(!op.has(kRandom), "it differs from run to run");
    for (const Tensor& x : args.inputs) require(!x || x.numel() <= limit_, "it is a view that repeats too much");
    for (const Spec& spec : specs) {
      const int64_t bytes = product(Ints{product(spec.shape), size_of(spec.dtype)});
      require(bytes != kUnknown && bytes <= bytes_, "it is too large");
      bytes_ -= bytes;
    }
    return sampan::compute(op, args, specs);
  }
  void update(const Op& /*op*/, const Args& /*args*/) override { require(false, "it writes a constant"); }

 private:
  int64_t bytes_;
  int64_t limit_ = bytes_;
};

bool is_one_of(const Node& node, std::initializer_list<std::string_view> names) {
  return op_of(node) != nullptr && std::ranges::count(names, op_of(node)->name()) > 0;
}

/// `x * scale + shift`, in float64.
struct Affine {
  Tensor scale;
  Tensor shift;
};

class Folder {
 public:
  Folder(graph::Graph& graph, TensorSpan known) : graph_(graph), nodes_(graph.body.nodes) {
    for (size_t i = 0; i < known.size(); ++i) {
      if (known[i]) constants_[graph.body.params[i]] = known[i];
    }
    for (size_t i = 0; i < nodes_.size(); ++i)
      for_each_use(nodes_[i], [&](Value value) { readers_[value].push_back(i); });
    for (const Value result : graph.body.results) readers_[result].push_back(nodes_.size());
  }

  void run(Place place) {
    int64_t bytes = kSpareBytes;
    for (const auto& [value, x] : constants_) bytes += kCopiesOfParameters * x.numel() * x.item_size();
    Frugal frugal(bytes);
    const Intercepting frugally({.launcher = &frugal});
    for (const auto step : {&Folder::evaluate, &Folder::absorb}) {
      for (Node& node : nodes_) {
        try {
          if (op_of(node) != nullptr && !node.outputs.empty()) (this->*step)(node);
        } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it stays as it is, and may fail when it runs.
        }
      }
    }
    std::erase_if(nodes_, [](const Node& node) { return node.kind == Node::Kind::Host && !node.host; });
    declare_constants(place);
  }

 private:
  Tensor constant(Value value) const {
    const auto found = constants_.find(value);
    return found == constants_.end() ? Tensor() : found->second;
  }

  static void drop(Node& node) { node = {.kind = Node::Kind::Host}; }

  void evaluate(Node& node) {
    Tensors inputs;
    for (const Value input : node.inputs) {
      inputs.push_back(constant(input));
      if (input != kAbsent && !inputs.back()) return;
    }
    const Tensors outputs = node.host->run(inputs);
    // Lists that grow from one share its memory, which threads cannot.
    if (std::ranges::any_of(outputs, [](const Tensor& x) { return graph::items_of(x).has_value(); })) return;
    Tensors plain;
    for (const Tensor& x : outputs) plain.push_back(x && x.storage()->arrangement() ? unarranged(x) : x);
    for (size_t i = 0; i < plain.size(); ++i) constants_[node.outputs[i]] = plain[i];
    drop(node);
  }

  /// Arranged memory may be laid out anew by any of the threads that read it.
  static Tensor unarranged(const Tensor& x) { return reshape(assign(flatten(x)), x.shape()); }

  /// The node that alone needs a value.
  Node* only_reader(Value value) {
    const std::vector<size_t>& readers = readers_[value];
    return readers.size() == 1 && readers[0] < nodes_.size() ? &nodes_[readers[0]] : nullptr;
  }

  /// What a node does to `value`, if it scales and shifts a tensor of this shape by constants. Two trials tell.
  std::optional<Affine> as_affine(const Node& node, Value value, const Shape& shape) {
    const bool is_affine =
        is_one_of(node, {"add", "subtract", "multiply"}) ||
        (is_one_of(node, {"divide", "scale", "batch_norm", "batch_norm_", "affine_channel", "dropout"}) &&
         node.inputs[0] == value);
    const auto is_read = [&](Value output) { return !readers_[output].empty(); };
    if (!is_affine || node.outputs.empty() || std::any_of(node.outputs.begin() + 1, node.outputs.end(), is_read))
      return {};
    const auto trial = [&](double number) {
      Tensors inputs;
      for (const Value input : node.inputs) {
        const Tensor x = input == value ? full(shape, number, DType::Float32) : constant(input);
        require(input == kAbsent || (x && (x.dtype() == DType::Float32 || is_one_of(node, {"scale", "dropout"}))),
                "it is not a constant");
        inputs.push_back(x ? cast(x, DType::Float64) : x);
      }
      return node.host->run(inputs)[0];
    };
    try {
      const Tensor shift = trial(0);
      const Tensor scale = trial(1) - shift;
      if (shift.shape() == shape && all(isfinite(scale)).item().as<bool>()) return Affine{scale, shift};
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
    return std::nullopt;
  }

  /// The affine nodes that follow `value`, and what they do together.
  std::pair<std::vector<Node*>, Affine> chain_after(Value value, const Shape& shape) {
    std::vector<Node*> chain;
    Affine total{full(shape, 1, DType::Float64), zeros(shape, DType::Float64)};
    while (Node* next = only_reader(value)) {
      const auto step = as_affine(*next, value, shape);
      if (!step) break;
      total = {total.scale * step->scale, total.shift * step->scale + step->shift};
      chain.push_back(next);
      value = next->outputs[0];
    }
    return {chain, total};
  }

  void absorb(Node& node) {
    const bool is_product = is_one_of(node, {"matmul"});
    const bool is_transposed = is_one_of(node, {"conv2d_transpose", "depthwise_conv2d_transpose"});
    if (!is_product && !is_transposed && !is_one_of(node, {"conv2d", "depthwise_conv2d", "conv3d"})) return;
    BoundOp op = *op_of(node);
    const Tensor weight = op.operands[0] || op.operands[1] ? Tensor() : constant(node.inputs[1]);
    if (!weight || weight.dtype() != DType::Float32 || (is_product ? weight.rank() != 2 : weight.rank() < 4)) return;
    const Call call(op, {});
    if (is_product && (call.flag("transpose_x") || call.flag("transpose_y"))) return;

    // The weight, as [groups, rows, channels of a group, the rest].
    const int64_t groups = is_transposed ? call.integer("groups") : 1;
    const int64_t axis = is_product || is_transposed ? 1 : 0;
    const Tensor grouped =
        reshape(weight, {groups, axis == 0 ? 1 : weight.dim(0) / std::max<int64_t>(groups, 1), weight.dim(axis), -1});
    Shape channels(is_product ? 1 : weight.rank(), 1);
    channels[is_product || call.text("data_format").ends_with('C') ? channels.size() - 1 : 1] =
        groups * weight.dim(axis);

    const auto [chain, total] = chain_after(node.outputs[0], channels);
    if (!chain.empty()) {
      const Tensor scale = cast(reshape(total.scale, {groups, 1, weight.dim(axis), 1}), DType::Float32);
      const bool scales = any(not_equal(scale, ones_like(scale))).item().as<bool>();
      const Tensor scaled = scales ? reshape(flatten(grouped, 1, 1) * scale, weight.shape()) : weight;
      op.bias = cast(flatten(total.shift), DType::Float32);
      node.inputs[1] = add_constant(scaled.storage()->arrangement() ? unarranged(scaled) : scaled);
      node.outputs[0] = chain.back()->outputs[0];
      node.host = host_of(op);
      for (Node* link : chain) drop(*link);
    }
    merge_after_activation(node.outputs[0]);
  }

  /// Makes one `scale` of the numbers that follow an activation, which a plan then gives to the convolution.
  void merge_after_activation(Value value) {
    const Node* activation = only_reader(value);
    if (activation == nullptr || !is_one_of(*activation, {"hardswish", "relu", "relu6", "swish", "silu", "gelu"}) ||
        activation->outputs.empty()) {
      return;
    }
    const Value activated = activation->outputs[0];
    const auto [chain, total] = chain_after(activated, {1});
    if (chain.empty()) return;
    const auto run = [factor = total.scale.item(), shift = total.shift.item()](TensorSpan inputs) {
      return Tensors{scale(inputs[0], factor, shift)};
    };
    Node merged = composite("scale", run, chain.back()->outputs[0]);
    merged.inputs = {activated};
    for (Node* link : chain) drop(*link);
    *chain.back() = std::move(merged);
  }

  static Node composite(std::string name, std::function<Tensors(TensorSpan)> run, Value output) {
    const graph::Host host{.name = std::move(name), .run = std::move(run), .is_composite = true};
    return {.kind = Node::Kind::Host, .outputs = {output}, .host = std::make_shared<const graph::Host>(host)};
  }

  Value add_constant(const Tensor& x) {
    graph_.types.push_back({x.spec()});
    const auto value = static_cast<Value>(graph_.types.size() - 1);
    constants_[value] = x;
    return value;
  }

  /// Nodes that give the constants themselves, so that all plans share them and what is packed from them.
  void declare_constants(Place place) {
    std::vector<Node> first;
    const Intercepting freely;
    for (auto& [value, x] : constants_) {
      // A short list of integers is most often a shape, which the host reads.
      if (x && (kInexact.has(x.dtype()) || x.numel() > kMaxRank)) x = to_place(x, place);
      first.push_back(composite("constant", [x = x](TensorSpan) { return Tensors{x ? x.detach() : x}; }, value));
    }
    nodes_.insert(nodes_.begin(), std::make_move_iterator(first.begin()), std::make_move_iterator(first.end()));
    for (Value& param : graph_.body.params) {
      if (!constants_.contains(param)) continue;
      param = static_cast<Value>(graph_.types.size());
      graph_.types.emplace_back();
    }
  }

  graph::Graph& graph_;
  std::vector<Node>& nodes_;
  std::map<Value, Tensor> constants_;
  /// The positions of the nodes that read each value. One past the last stands for the graph's results.
  std::unordered_map<Value, std::vector<size_t>> readers_;
};

}  // namespace

void fold(graph::Graph& graph, TensorSpan known, Place place) {
  const OnPlace host(Place::cpu());
  Folder(graph, known).run(place);
}

}  // namespace sampan::formats
