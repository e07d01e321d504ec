// Passes around matrix products and convolutions.

#include <algorithm>
#include <map>

#include "graph/dataflow.h"
#include "ops/fused.h"
#include "ops/table.h"

namespace sampan::graph {
namespace {

/// Merging the terms of a smaller gradient would save nothing, and would change how it is rounded.
constexpr int64_t kSmallGradient = 1 << 13;

/// A gradient that an unrolled loop adds up: `x^T y` for each round.
class SumOfProducts {
 public:
  SumOfProducts(Plan& plan, const Dataflow& flow) : plan_(plan), flow_(flow) {}

  /// Returns the steps to put in the place of the `add` at `last`, if it ends such a sum, and empties the others.
  std::vector<Step> merge(size_t last) {
    const Operand total = plan_.steps[last].outputs[0];
    for (std::vector pending = {last}; !pending.empty();) {
      const size_t at = pending.back();
      pending.pop_back();
      sums_.push_back(at);
      for (const Operand& term : plan_.steps[at].inputs) {
        if (term.layout.shape != total.layout.shape) return {};
        const auto from = flow_.only_reader(term.buffer) ? flow_.writer(term.buffer) : std::nullopt;
        const Step* step = from && plan_.steps[*from].op != nullptr ? &plan_.steps[*from] : nullptr;
        if (step == nullptr || !flow_.can_move(*step) || step->outputs[0] != term) {
          others_.push_back(term);
        } else if (step->op == &table::add) {
          pending.push_back(*from);
        } else if (is_short_product(*step)) {
          products_.push_back(*from);
        } else {
          others_.push_back(term);
        }
      }
    }
    return products_.size() < 3 ? std::vector<Step>() : rebuild(total, plan_.steps[last].origin);
  }

  const std::vector<size_t>& sums() const { return sums_; }

 private:
  /// Its operands are cheaper to copy than its result is to write and add.
  static bool is_short_product(const Step& step) {
    if (step.op != &table::matmul || !std::get<bool>(step.attrs[0]) || std::get<bool>(step.attrs[1])) return false;
    const Shape& x = step.inputs[0].layout.shape;
    const Shape& y = step.inputs[1].layout.shape;
    return x.size() == 2 && y.size() == 2 && x[1] * y[1] >= std::max(kSmallGradient, x[0] * (x[1] + y[1]) / 2);
  }

  std::vector<Step> rebuild(const Operand& total, const Origin& origin) {
    std::ranges::sort(products_);
    std::vector<Step> steps;
    const auto emit = [&](const Op& op, Operands inputs, Attrs attrs, const Shape& shape) {
      steps.push_back({&op, nullptr, std::move(attrs), std::move(inputs), {add_buffer(plan_, shape, total)}, origin});
      return steps.back().outputs[0];
    };
    Operands sides;
    for (size_t side = 0; side < 2; ++side) {
      Operands parts;
      int64_t rows = 0;
      for (const size_t at : products_) {
        parts.push_back(plan_.steps[at].inputs[side]);
        rows += parts.back().layout.shape[0];
      }
      sides.push_back(emit(table::concat, parts, {int64_t{0}}, {rows, total.layout.shape[side]}));
    }
    Operand sum = emit(table::matmul, sides, {true, false}, total.layout.shape);
    for (const Operand& other : others_) sum = emit(table::add, {sum, other}, {}, total.layout.shape);
    steps.back().outputs[0] = total;
    for (const auto* positions : {&sums_, &products_}) {
      for (const size_t at : *positions) plan_.steps[at] = {};
    }
    return steps;
  }

  Plan& plan_;
  const Dataflow& flow_;
  std::vector<size_t> sums_;
  std::vector<size_t> products_;
  Operands others_;
};

/// A product, a convolution or a norm, and the steps after it that it can do on the way.
class Fusion {
 public:
  Fusion(Plan& plan, const Dataflow& flow, size_t head)
      : plan_(plan), flow_(flow), head_(plan.steps[head]), taken_{head} {}

  void run(const Op& fused) {
    const bool is_norm = &fused == &fused::batch_norm;
    // Only the shape of a product's result may change on the way, as its channels are not told apart.
    reshapes_ = &fused == &fused::matmul;
    const Step* norm = is_norm ? &head_ : (reshapes_ ? nullptr : take([&](const Step& step) {
      return step.op == &table::batch_norm && step.inputs[0].buffer == result().buffer;
    }));
    const BufferId summed = result().buffer;
    const Step* sum = take([](const Step& step) {
      return step.op == &table::add && step.inputs[0].layout.shape == step.inputs[1].layout.shape;
    });
    const Step* activation =
        take([&](const Step& step) { return is_fusible(plan_, step) && step.op->params.size() == 1; });
    const Step* scaling = take([](const Step& step) { return step.op == &table::scale; });
    if (taken_.size() == 1) return;

    Step whole{&fused, nullptr, is_norm ? Attrs() : head_.attrs, head_.inputs, {head_.outputs[0]}, head_.origin};
    whole.outputs[0].buffer = result().buffer;
    whole.inputs.resize(is_norm ? 1 : 3);
    if (head_.op == &table::linear) whole.attrs = {false, false};
    for (size_t i = 1; i < 5; ++i) whole.inputs.push_back(norm != nullptr ? norm->inputs[i] : Operand());
    whole.inputs.push_back(sum != nullptr ? sum->inputs[sum->inputs[0].buffer == summed ? 1 : 0] : Operand());
    whole.attrs.push_back(norm != nullptr ? norm->attrs[0] : Attr(0.0));
    whole.attrs.push_back(std::string(activation != nullptr ? activation->op->name : ""));
    whole.attrs.push_back(scaling != nullptr);
    for (size_t i = 0; i < 2; ++i) whole.attrs.push_back(scaling != nullptr ? scaling->attrs[i] : Attr(Scalar(0)));
    for (const size_t at : taken_) plan_.steps[at] = {};
    plan_.steps[taken_.back()] = std::move(whole);
  }

 private:
  const Operand& result() const { return plan_.steps[taken_.back()].outputs[0]; }

  /// Takes in the only step that reads the result so far, if it is of a kind.
  const Step* take(FunctionRef<bool(const Step&)> is_of_kind) {
    const Operand& so_far = result();
    const auto next = flow_.only_reader(so_far.buffer);
    if (!next) return nullptr;
    const Step& step = plan_.steps[*next];
    if (!flow_.can_move(step) || !is_of_kind(step) || step.outputs[0].dtype != so_far.dtype) return nullptr;
    const Operand& read = *std::ranges::find(step.inputs, so_far.buffer, &Operand::buffer);
    if (!(reshapes_ ? is_whole(plan_, read) : read == so_far)) return nullptr;
    taken_.push_back(*next);
    return &step;
  }

  Plan& plan_;
  const Dataflow& flow_;
  const Step& head_;
  SmallVector<size_t, 5> taken_;
  bool reshapes_ = false;
};

const Op* fused_form(const Step& step) {
  const auto is_plain = [](const Operand& x) {
    return !x || (x.dtype == DType::Float32 && !x.layout.shape.contains(0));
  };
  if (!std::ranges::all_of(step.inputs, is_plain) || !std::ranges::all_of(step.outputs, is_plain)) return nullptr;
  if (step.op == &table::conv) return &fused::conv;
  if (step.op == &table::conv_transpose) return &fused::conv_transpose;
  if (step.op == &table::batch_norm) return &fused::batch_norm;
  const bool is_product = step.op == &table::matmul || step.op == &table::linear;
  return is_product && step.inputs[0].layout.shape.size() >= 2 && step.inputs[1].layout.shape.size() == 2
             ? &fused::matmul
             : nullptr;
}

}  // namespace

void merge_products(Plan& plan) {
  const Dataflow flow(plan);
  std::vector<bool> seen(plan.steps.size());
  std::map<size_t, std::vector<Step>> merged;
  for (size_t i = plan.steps.size(); i-- > 0;) {
    const Step& step = plan.steps[i];
    if (seen[i] || step.op != &table::add || !flow.can_move(step) || kHalf.has(step.outputs[0].dtype)) continue;
    SumOfProducts sum(plan, flow);
    if (auto steps = sum.merge(i); !steps.empty()) merged[i] = std::move(steps);
    for (const size_t at : sum.sums()) seen[at] = true;
  }
  std::vector<Step> steps;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    steps.push_back(std::move(plan.steps[i]));
    if (merged.contains(i)) std::ranges::move(merged[i], std::back_inserter(steps));
  }
  plan.steps = std::move(steps);
  compact(plan);
}

void fuse_epilogues(Plan& plan) {
  const Dataflow flow(plan);
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Op* fused = flow.can_move(plan.steps[i]) ? fused_form(plan.steps[i]) : nullptr;
    if (fused != nullptr) Fusion(plan, flow, i).run(*fused);
  }
  compact(plan);
}

}  // namespace sampan::graph
