// Masking and decoding sequences.

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

Tensor length_mask(const Call& call) {
  const Tensor& lengths = call["x"];
  int64_t longest = call.integer("max_len");
  if (longest < 0) longest = lengths.numel() == 0 ? 0 : numbers_of(max(lengths))[0].as<int64_t>();
  return to_dtype(less_than(positions(longest, lengths.dtype()), unsqueeze(lengths, {-1})), call.dtype("out_dtype"));
}

/// Follows each beam back through its parents.
Tensor beam_paths(const Call& call) {
  const Tensor& ids = call.ranked("ids", 3);
  if (ids.numel() == 0) return ids;
  Tensors beams(steps_along(ids, 0));
  beams.back() = broadcast_to(positions(ids.dim(2), call["parents"].dtype()), {ids.dim(1), ids.dim(2)});
  for (int64_t step = ids.dim(0) - 1; step > 0; --step) {
    beams[step - 1] = take_along_axis(select(call["parents"], 0, step), beams[step], 1);
  }
  return take_along_axis(ids, stack(beams, 0), 2);
}

/// The best scores, and their tags, which are 0 past each of the `lengths`. `first` and `last` score the tags at the
/// ends.
Tensors best_paths(const Tensor& potentials, const Tensor& moves, const Tensor& first, const Tensor& last,
                   const Tensor& given_lengths) {
  const int64_t steps = steps_along(potentials, 1);
  if (potentials.numel() == 0)
    return {zeros({potentials.dim(0)}, potentials.dtype()), zeros({potentials.dim(0), steps}, DType::Int64)};
  const Tensor lengths = reshape(to_dtype(given_lengths, DType::Int64), {potentials.dim(0), 1});
  Tensor best = select(potentials, 1, 0) + first;
  Tensors origins(1);
  for (int64_t step = 1; step < steps; ++step) {
    const Tensor options = unsqueeze(best, {2}) + moves;
    origins.push_back(argmax(options, 1));
    best = where(lengths > step, max(options, {1}) + select(potentials, 1, step), best);
  }
  best = best + last;
  Tensors tags(steps);
  tags.back() = argmax(best, 1, true);
  for (int64_t step = steps - 1; step > 0; --step) {
    tags[step - 1] = where(lengths > step, take_along_axis(origins[step], tags[step], 1), tags[step]);
  }
  return {max(best, {1}), fill_where(greater_equal(positions(steps), lengths), 0, concat(tags, 1))};
}

Tensors viterbi(const Call& call) {
  const Tensor& moves = call.ranked("transition_params", 2);
  const Tensor& lengths = call["lengths"];
  const int64_t longest = lengths.numel() == 0 ? 0 : numbers_of(max(lengths))[0].as<int64_t>();
  const auto end = [&](int64_t row) {
    return call.flag("include_bos_eos_tag") ? select(moves, 0, row) : zeros({}, moves.dtype());
  };
  return best_paths(slice(call.ranked("potentials", 3), 1, 0, std::max<int64_t>(longest, 0)), moves, end(-1), end(-2),
                    lengths);
}

/// The first two rows of the transitions are for the ends. With labels, it tells where they are right.
Tensor crf_tags(const Call& call) {
  const Tensor& table = call.ranked("transition", 2);
  const Tensor tags = best_paths(call.ranked("emission", 3), slice(table, 0, 2, table.dim(0)), select(table, 0, 0),
                                 select(table, 0, 1), call["length"])[1];
  const Tensor labels = call.optional("label");
  if (!labels) return tags;
  const Tensor counts = less_than(positions(tags.dim(1)), reshape(call["length"], {-1, 1}));
  return cast(logical_and(counts, equal(tags, reshape(labels, tags.shape()))), DType::Int64);
}

Tensors collapse_ctc(const Call& call) {
  const Tensor& ids = call.ranked("input", 2);
  const int64_t steps = ids.dim(1);
  const Tensor lengths = reshape(call["input_length"], {ids.dim(0), 1});
  Tensor dropped =
      logical_or(greater_equal(positions(steps, lengths.dtype()), lengths), equals(ids, call.integer("blank")));
  if (call.flag("merge_repeated")) dropped = logical_or(dropped, equal(ids, pad(ids, {0, 0, 1, -1}, "constant", -1)));
  const Tensor flags = cast(dropped, ids.dtype());
  return {take_along_axis(fill_where(dropped, call.integer("padding_value"), ids), sort(flags, 1)[1], 1),
          steps - sum(flags, {1}, true)};
}

const Translations kOps = {
    {"sequence_mask(x, max_len; dtype out_dtype) -> y", length_mask},
    {"gather_tree(ids, parents)", beam_paths},
    {"viterbi_decode(potentials, transition_params, lengths; bool include_bos_eos_tag=true) -> scores, path", viterbi},
    {"crf_decoding(emission, transition, label?, length?) -> viterbi_path", crf_tags},
    {"ctc_align(input, input_length?; i32 blank=0, bool merge_repeated=true, i32 padding_value=0) -> output, "
     "output_length",
     collapse_ctc},
};

/// Without lengths, Paddle 1 took them from a table that came with the tensor.
void need_lengths(Upgrade& op) {
  if (!op.has_input("Length") && !op.has_input("InputLength")) op.lack("a LoD tensor");
}

const UpgradeRules kRules = {
    {"gather_tree"},
    {"sequence_mask", "(X, MaxLenTensor|maxlen)"},
    {"viterbi_decode", "(Input, Transition, Length)"},
    {"crf_decoding ctc_align", "()", need_lengths},
};

}  // namespace
}  // namespace sampan::formats
