// A product and one kernel for each step. Halves are widened, so that the state keeps its digits from step to step.

#include "cuda/copy.h"
#include "cuda/elementwise.h"
#include "cuda/kernels.h"
#include "cuda/matmul.h"
#include "cuda/walk.h"
#include "ops/cell.h"

namespace sampan::cuda {
namespace {

Tensor wide(const Tensor& x) { return x ? dense(x, widened(x.dtype())) : x; }

/// A result, which is computed in wider numbers if it holds halves.
struct Widened {
  explicit Widened(const Tensor& result)
      : own(result), room(kHalf.has(result.dtype()) ? scratch(result.shape(), DType::Float32) : result) {}
  void finish() const {
    if (!room.is(own)) copy(own, room);
  }

  const Tensor& own;
  Tensor room;
};

class Stepper {
 public:
  Stepper(const std::string& cell, const Tensor& weight, const Tensor& running, int64_t axis)
      : cell_(Cell::named(cell)), width_(weight.dim(1)), running_(running), axis_(axis) {}

  const Cell& cell() const { return cell_; }
  Tensor at(const Tensor& x, int64_t step) const { return selected(x, axis_, step); }
  Tensor h_of(const Tensor& state) const { return narrowed(state, 1, 0, width_); }

  /// Calls `function` for each column of each sequence, with its output and then the offset of each of `rows`.
  void run(const char* function, int64_t step, const Argument& output, std::initializer_list<Tensor> rows) const {
    constexpr std::array kNames = {"Lstm", "Gru", "Simple<true>", "Simple<false>"};
    Arguments arguments = {output, in_or(running_ ? narrowed(running_, 1, step, 1) : Tensor(), true, DType::Bool),
                           width_};
    for (const Tensor& x : rows) {
      arguments.emplace_back(x);
      arguments.push_back(counter({{x.dim(0), width_}, x.strides()}));
    }
    map({"recurrent", fmt::format("{}<{}>", function, kNames[cell_.kind])}, std::move(arguments));
  }

 private:
  Cell cell_;
  int64_t width_;
  const Tensor& running_;
  int64_t axis_;
};

/// `x` in wide numbers with adjacent columns. What is broadcast along the other axes is not repeated in memory.
Tensor rows_of(const Tensor& x) {
  Layout distinct = x.layout();
  for (const int64_t leading : {0, 1}) {
    if (distinct.strides[leading] == 0) distinct.shape[leading] = 1;
  }
  return broadcast(wide(x.view(distinct)), x.shape());
}

}  // namespace

void recur_with_record(const Tensor& inputs, const Tensor& weight, const Tensor& bias, const Tensor& state,
                       const Tensor& running, const std::string& cell, int64_t axis, bool reverse, Tensor& outputs,
                       Tensor& last, Tensor& record) {
  if (last.numel() == 0) return;
  const Stepper steps(cell, weight, running, axis);
  const DType dtype = widened(weight.dtype());
  const Tensor given = rows_of(inputs);
  const Tensor turned = swapped(wide(weight), 0, 1);
  const Tensor shift = aligned(wide(bias));
  const Tensor products = scratch({last.dim(0), weight.dim(0)}, dtype);
  const Tensor unkept = record ? Tensor() : scratch({last.dim(0), steps.cell().record_parts * weight.dim(1)}, dtype);
  const Widened states(last);
  const Widened records(record ? record : unkept);
  copy(states.room, state);
  for (int64_t done = 0, count = inputs.dim(axis); done < count; ++done) {
    const int64_t step = reverse ? count - 1 - done : done;
    multiply(products, steps.h_of(states.room), turned, shift);
    steps.run("take_step", step, out(steps.at(outputs, step)),
              {states.room, record ? steps.at(records.room, step) : unkept, steps.at(given, step), products});
  }
  states.finish();
  records.finish();
}

void recur(const Tensor& inputs, const Tensor& weight, const Tensor& bias, const Tensor& state, const Tensor& running,
           const std::string& cell, int64_t axis, bool reverse, Tensor& outputs, Tensor& last) {
  Tensor no_record;
  recur_with_record(inputs, weight, bias, state, running, cell, axis, reverse, outputs, last, no_record);
}

void recur_grad(const Tensor& by_outputs, const Tensor& by_last, const Tensor& by_record, const Tensor& record,
                const Tensor& weight, const Tensor& running, const std::string& cell, int64_t axis, bool reverse,
                Tensor& inputs_grad, Tensor& products_grad, Tensor& state_grad) {
  if (state_grad.numel() == 0) return;
  const Stepper steps(cell, weight, running, axis);
  const Tensor records = rows_of(record);
  const Tensor by_records = rows_of(by_record);
  const Tensor matrix = wide(weight);
  const Tensor by_h = scratch({state_grad.dim(0), weight.dim(1)}, matrix.dtype());
  const Widened by_states(state_grad);
  const Widened by_inputs(inputs_grad);
  const Widened own_products(products_grad);
  const Tensor& by_products = steps.cell().adds_products() ? by_inputs.room : own_products.room;
  copy(by_states.room, by_last);
  for (int64_t done = 0, count = record.dim(axis); done < count; ++done) {
    const int64_t step = reverse ? done : count - 1 - done;
    steps.run("take_step_back", step, in(steps.at(by_outputs, step)),
              {by_states.room, steps.at(by_inputs.room, step), steps.at(by_products, step), steps.at(records, step),
               steps.at(by_records, step)});
    multiply(by_h, steps.at(by_products, step), matrix);
    add_to(steps.h_of(by_states.room), by_h);
  }
  for (const Widened* result : {&by_states, &by_inputs, &own_products}) result->finish();
}

}  // namespace sampan::cuda
