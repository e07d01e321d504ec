// Passes that join elementwise steps, so that what one hands to the next never leaves the cache.

#include <algorithm>
#include <list>
#include <map>

#include "graph/dataflow.h"
#include "ops/fused.h"
#include "ops/table.h"

namespace sampan::graph {
namespace {

constexpr size_t kMaxLinks = 32;

bool is_link(const Plan& plan, const Step& step) {
  if (!is_fusible(plan, step) || step.is_in_place()) return false;
  const DType dtype = step.outputs[0].dtype;
  const DTypeSet chained = plan.buffers[step.outputs[0].buffer].place.is_cpu() ? kFloat - kHalf : kFloat;
  return chained.has(dtype) && step.inputs[0].dtype == dtype && !step.outputs[0].layout.shape.contains(0);
}

/// Gathers links, and holds them back until something else needs one of them done.
class Chainer {
 public:
  explicit Chainer(Plan& plan) : plan_(plan), flow_(plan) {}

  std::vector<Step> run() {
    for (size_t i = 0; i < plan_.steps.size(); ++i) {
      const Step& step = plan_.steps[i];
      if (is_link(plan_, step)) {
        add_link(i);
        continue;
      }
      emit_if([&](const Chain& chain) { return step.host || must_precede(chain, step); });
      done_.push_back(step);
    }
    emit_if([](const Chain& /*chain*/) { return true; });
    return std::move(done_);
  }

 private:
  /// The positions of its steps, in order.
  using Chain = std::vector<size_t>;
  static constexpr size_t kMaxOpen = 8;

  const Operand& result(size_t link) const { return plan_.steps[link].outputs[0]; }

  bool makes(const Chain& chain, BufferId buffer) const {
    const auto writer = flow_.writer(buffer);
    return writer && std::ranges::binary_search(chain, *writer);
  }

  bool must_precede(const Chain& chain, const Step& step) const {
    bool must = false;
    step.for_each_buffer([&](BufferId id) { must |= makes(chain, id); });
    step.for_each_written([&](BufferId id) {
      for (const size_t link : chain) must |= std::ranges::count(plan_.steps[link].inputs, id, &Operand::buffer) > 0;
    });
    return must;
  }

  /// Whether the step reads the chain's results, if at all, element for element.
  bool lines_up(const Chain& chain, const Step& step) const {
    const Operand& like = result(chain[0]);
    return like.layout.shape == step.outputs[0].layout.shape && like.dtype == step.outputs[0].dtype &&
           std::ranges::all_of(step.inputs, [&](const Operand& input) {
             return !makes(chain, input.buffer) || input == result(*flow_.writer(input.buffer));
           });
  }

  bool shares_input(const Chain& chain, const Step& step) const {
    return std::ranges::any_of(step.inputs, [&](const Operand& input) {
      return input.layout.shape == step.outputs[0].layout.shape &&
             std::ranges::any_of(chain, [&](size_t link) { return plan_.steps[link].inputs.contains(input); });
    });
  }

  void add_link(size_t link) {
    const Step& step = plan_.steps[link];
    Chain joined = {link};
    emit_if([&](const Chain& chain) { return must_precede(chain, step) && !lines_up(chain, step); });
    for (auto chain = open_.begin(); chain != open_.end();) {
      const bool feeds = must_precede(*chain, step);
      if (!feeds && !(lines_up(*chain, step) && shares_input(*chain, step))) {
        ++chain;
        continue;
      }
      Chain both;
      std::ranges::merge(joined, *chain, std::back_inserter(both));
      const bool fits = both.size() <= kMaxLinks && compile(both).has_value();
      if (fits) joined = std::move(both);
      if (!fits) emit(*chain);
      chain = open_.erase(chain);
    }
    open_.push_back(std::move(joined));
    // What waits keeps its inputs alive.
    if (open_.size() > kMaxOpen)
      emit_if([&](const Chain& chain) { return open_.size() > kMaxOpen && &chain == &open_.front(); });
  }

  void emit_if(FunctionRef<bool(const Chain&)> is_due) {
    for (auto chain = open_.begin(); chain != open_.end();) {
      const bool due = is_due(*chain);
      if (due) emit(*chain);
      chain = due ? open_.erase(chain) : std::next(chain);
    }
  }

  void emit(const Chain& chain) {
    done_.push_back(chain.size() == 1 ? plan_.steps[chain[0]] : compile(chain).value_or(Step()));
  }

  /// The step that does a chain, unless it has too many operands or too much to hand on.
  std::optional<Step> compile(const Chain& chain) const {
    Step whole{.op = &fused::chain, .origin = plan_.steps[chain[0]].origin};
    std::map<BufferId, int64_t> slots;
    for (const size_t link : chain) {
      const BufferId id = result(link).buffer;
      const auto is_inside = [&](size_t reader) { return std::ranges::binary_search(chain, reader); };
      if (flow_.is_result(id) || !std::ranges::all_of(flow_.readers(id), is_inside) || flow_.readers(id).empty()) {
        slots[id] = std::ssize(whole.outputs);
        whole.outputs.push_back(result(link));
      }
      for (const Operand& input : plan_.steps[link].inputs) {
        if (!makes(chain, input.buffer) && !whole.inputs.contains(input)) whole.inputs.push_back(input);
      }
    }
    const size_t operands = whole.outputs.size() + whole.inputs.size();
    if (operands > fused::kMaxChainOperands) return std::nullopt;

    // For each spare slot, the last link that reads what it holds.
    std::array<size_t, fused::kMaxChainSpares> busy_until = {};
    for (const size_t link : chain) {
      const Step& step = plan_.steps[link];
      const BufferId id = result(link).buffer;
      if (!slots.contains(id)) {
        size_t* const spare = std::ranges::find_if(busy_until, [&](size_t last) { return last <= link; });
        if (spare == busy_until.end()) return std::nullopt;
        *spare = flow_.readers(id).back();
        slots[id] = static_cast<int64_t>(operands) + (spare - busy_until.begin());
      }
      Ints own = {slots[id]};
      for (const Operand& input : step.inputs) {
        const int64_t position = std::ranges::find(whole.inputs, input) - whole.inputs.begin();
        own.push_back(makes(chain, input.buffer) ? slots[input.buffer] : std::ssize(whole.outputs) + position);
      }
      whole.attrs.push_back(std::string(step.op->name));
      whole.attrs.push_back(own);
      whole.attrs.append(step.attrs.begin(), step.attrs.end());
    }
    return whole;
  }

  Plan& plan_;
  const Dataflow flow_;
  std::list<Chain> open_;
  std::vector<Step> done_;
};

}  // namespace

void read_through_splits(Plan& plan) {
  const Dataflow flow(plan);
  for (Step& split : plan.steps) {
    const auto is_only_mapped = [&](const Operand& piece) {
      return !flow.is_result(piece.buffer) && std::ranges::all_of(flow.readers(piece.buffer), [&](size_t reader) {
        const Step& step = plan.steps[reader];
        const auto is_plain = [&](const Operand& input) { return input.buffer != piece.buffer || input == piece; };
        return is_link(plan, step) && std::ranges::all_of(step.inputs, is_plain);
      });
    };
    if (split.op != &table::split || !flow.can_move(split) || !std::ranges::all_of(split.outputs, is_only_mapped))
      continue;
    const auto axis = std::get<int64_t>(split.attrs[1]);
    Operand view = split.inputs[0];
    for (const Operand& piece : split.outputs) {
      view.layout.shape = piece.layout.shape;
      for (const size_t reader : flow.readers(piece.buffer))
        std::ranges::replace(plan.steps[reader].inputs, piece, view);
      view.layout.offset += view.layout.shape[axis] * view.layout.strides[axis];
    }
    split = {};
  }
  compact(plan);
}

void fuse_chains(Plan& plan) { plan.steps = Chainer(plan).run(); }

}  // namespace sampan::graph
