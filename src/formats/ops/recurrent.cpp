// Recurrent layers.

#include "formats/upgrade.h"
#include "ops/operators.h"

namespace sampan::formats {
namespace {

/// The weights are those of each layer and direction in turn, for the input and then for the state; the biases follow.
Tensors recurrent(const Call& call) {
  const std::map<std::string, std::string> cells = {
      {"LSTM", "lstm"}, {"GRU", "gru"}, {"RNN_TANH", "tanh"}, {"RNN_RELU", "relu"}};
  const auto cell = cells.find(call.text("mode"));
  require(cell != cells.end(), "there is no mode {:?}", call.text("mode"));
  const bool is_gru = cell->second == "gru";
  const int64_t directions = call.flag("is_bidirec") ? 2 : 1;
  const TensorSpan weights = call.list("weight_list");
  const TensorSpan states = call.list("pre_state");
  const int64_t count = product(Ints{call.integer("num_layers"), directions});
  require(count > 0 && std::ssize(weights) / 4 == count && states.size() == (cell->second == "lstm" ? 2 : 1),
          "{} weights and {} states do not suit {} cells", weights.size(), states.size(), count);

  Tensor x = call.ranked("x", 3);
  Tensor running;
  if (const Tensor lengths = call.optional("sequence_length")) {
    running = less_than(arange(0, x.dim(0), 1, lengths.dtype()), reshape(lengths, {-1, 1}));
  }
  const Tensor first = concat(states, 2);
  Tensors last;
  while (std::ssize(last) < count) {
    if (const double p = call.real("dropout_prob"); !last.empty() && call.training() && p > 0) {
      x = apply_mask(x, dropout_mask(x.shape(), x.dtype(), p, p < 1 ? 1 / (1 - p) : 0));
    }
    Tensors outputs;
    for (int64_t direction = 0; direction < directions; ++direction) {
      const int64_t at = std::ssize(last);
      const TensorSpan biases = weights.subspan(2 * (count + at), 2);
      // A GRU's second bias must pass through its reset gate.
      const Tensor inputs = linear(x, transpose(weights[2 * at], {1, 0}), is_gru ? biases[0] : biases[0] + biases[1]);
      const Tensors ran = recur(inputs, weights[2 * at + 1], is_gru ? biases[1] : Tensor(), select(first, 0, at),
                                running, cell->second, 0, direction == 1);
      outputs.push_back(ran[0]);
      last.push_back(ran[1]);
    }
    x = directions == 1 ? outputs[0] : concat(outputs, 2);
    if (running) x = where(unsqueeze(transpose(running, {1, 0}), {2}), x, zeros({}, x.dtype()));
  }
  Tensors results = {x, {}};
  for (const Tensor& part : split(stack(last, 0), Ints(states.size(), x.dim(2) / directions), 2))
    results.push_back(part);
  return results;
}

const Translations kOps = {
    {"rnn(x, pre_state[], weight_list[], sequence_length?, dropout_state_in?; f32 dropout_prob=0, bool "
     "is_bidirec=false, "
     "i32 input_size=10, i32 hidden_size=100, i32 num_layers=1, str mode=RNN_TANH, i32 seed=0, bool is_test=true)"
     " -> out, dropout_state_out, state[], reserve",
     recurrent},
};

void add_dropout_state(Upgrade& op) {
  const Attributes zero = {{"shape", Ints()}, {"value", 0.0}, {"dtype", DType::UInt8}};
  op.old.inputs["DropoutStateIn"] = {op.add("full", {}, zero, {{{}, DType::UInt8}})};
}

const UpgradeRules kRules = {{"rnn", "rnn(Input)", add_dropout_state}};

}  // namespace
}  // namespace sampan::formats
