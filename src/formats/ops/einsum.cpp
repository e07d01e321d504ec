// Einstein summation.

#include <algorithm>

#include "formats/ops/shared.h"

namespace sampan::formats {
namespace {

/// A tensor with a label for each axis. Those of an ellipsis are the characters from 1 up, counted from its end.
struct Term {
  Tensor x;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t length(char label) const { return x.dim(static_cast<int64_t>(labels.find(label))); }
};

std::string spelled_out(std::string_view text, int64_t ellipsis_rank) {
  std::string labels(text);
  if (const size_t at = labels.find("..."); at != std::string::npos) {
    labels.erase(at, 3);
    for (int64_t axis = 1; axis <= ellipsis_rank; ++axis) labels.insert(at, 1, static_cast<char>(axis));
  }
  return labels;
}

/// Takes the diagonals of labels that repeat, and sums over those that are not `needed`.
Term reduced(Term term, std::string_view needed) {
  for (const char label : std::string(term.labels)) {
    while (term.labels.find(label) != term.labels.rfind(label)) {
      const auto first = static_cast<int64_t>(term.labels.find(label));
      const auto last = static_cast<int64_t>(term.labels.rfind(label));
      term.x = diagonal(term.x, 0, first, last);
      term.labels.erase(last, 1).erase(first, 1).push_back(label);
    }
    if (term.has(label) && needed.find(label) == std::string_view::npos) {
      const auto axis = static_cast<int64_t>(term.labels.find(label));
      term.x = sum(term.x, {axis});
      term.labels.erase(axis, 1);
    }
  }
  return term;
}

Tensor arranged(const Term& term, std::string_view labels) {
  Ints order;
  for (const char label : labels) {
    require(term.has(label), "no operand has the label {:?}", label);
    order.push_back(static_cast<int64_t>(term.labels.find(label)));
  }
  return transpose(term.x, order);
}

Term contracted(Term left, Term right, const std::string& needed) {
  left = reduced(left, needed + right.labels);
  right = reduced(right, needed + left.labels);
  std::string batch;
  std::string inner;
  Shape summed;
  for (const char label : left.labels) {
    if (!right.has(label)) continue;
    const bool stays = needed.find(label) != std::string::npos;
    (stays ? batch : inner) += label;
    if (!stays) summed.push_back(left.length(label) == 1 ? right.length(label) : left.length(label));
  }
  std::string labels = batch;
  Shape lengths;
  const auto as_matrices = [&](const Term& term, const Term& other) {
    std::string own;
    Shape leading;
    Shape rows;
    for (const char label : batch) leading.push_back(term.length(label));
    for (const char label : term.labels) {
      if (!other.has(label)) own += label, rows.push_back(term.length(label));
    }
    labels += own;
    lengths = joined(lengths, rows);
    const Tensor whole = broadcast_to(arranged(term, batch + own + inner), joined(joined(leading, rows), summed));
    return reshape(whole, joined(leading, {product(rows), product(summed)}));
  };
  const Tensor first = as_matrices(left, right);
  const Tensor result = matmul(first, as_matrices(right, left), false, true);
  return {reshape(result, joined({result.shape().begin(), result.shape().end() - 2}, lengths)), labels};
}

Tensor einsum(const Call& call) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::string sources = equation.substr(0, arrow) + ",";
  const std::vector<std::string_view> texts = split_text(sources, ",");
  const TensorSpan operands = call.list("x");
  require(texts.size() == operands.size() && equation.size() <= 1024, "the equation {:.100} does not suit {} operands",
          equation, operands.size());

  std::vector<Term> terms;
  int64_t ellipsis_rank = 0;
  for (const Tensor& x : operands) {
    const std::string_view text = texts[terms.size()];
    const int64_t rest = x.rank() - std::ssize(spelled_out(text, 0));
    terms.push_back({x, spelled_out(text, rest)});
    require(std::ssize(terms.back().labels) == x.rank(), "the labels {:?} do not suit shape {}", text, x.shape());
    ellipsis_rank = std::max(ellipsis_rank, rest);
  }
  std::string target = arrow == std::string::npos ? "..." : equation.substr(arrow + 2);
  for (char label = 'A'; arrow == std::string::npos && label <= 'z'; ++label) {
    if (std::ranges::count(sources, label) == 1) target += label;
  }
  target = spelled_out(target, ellipsis_rank);

  Term result = terms[0];
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string needed = target;
    for (size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = contracted(result, terms[i], needed);
  }
  return arranged(reduced(result, target), target);
}

const Translations kOps = {{"einsum(x[]; str equation) -> out, inner_cache[], xshape[]", einsum}};

const UpgradeRules kRules = {
    {"einsum", nullptr, [](Upgrade& op) { emit_scalar(op, "(Operands) -> Out, InnerCache, XShape"); }}};

}  // namespace
}  // namespace sampan::formats
