#include "ops/cell.h"
#include "ops/gradients.h"

namespace sampan {
namespace {

/// The gradients of one step. `state` leaves out what reaches h through the products.
struct StepGrads {
  Tensor inputs;
  Tensor products;
  Tensor state;
};

Tensor side_by_side(const Tensors& parts) { return concat(parts, -1); }

// Each takes the parts of: the new state's gradient, the step's record, and the record's gradient.

StepGrads lstm_back(const Tensors& by_new, const Tensors& record, const Tensors& by_record) {
  const Tensor &c = record[1], &write = record[2], &keep = record[3], &candidate = record[4], &read = record[5];
  const Tensor squashed = tanh(keep * c + write * candidate);
  const Tensor by_c = by_new[1] + tanh_grad(by_new[0] * read, squashed);
  const Tensor gates = side_by_side({
      sigmoid_grad(by_record[2] + by_c * candidate, write),
      sigmoid_grad(by_record[3] + by_c * c, keep),
      tanh_grad(by_record[4] + by_c * write, candidate),
      sigmoid_grad(by_record[5] + by_new[0] * squashed, read),
  });
  return {gates, gates, side_by_side({by_record[0], by_record[1] + by_c * keep})};
}

StepGrads gru_back(const Tensors& by_new, const Tensors& record, const Tensors& by_record) {
  const Tensor &h = record[0], &reset = record[1], &update = record[2], &candidate = record[3], &recalled = record[4];
  const Tensor kept = by_new[0] * update;
  const Tensor by_candidate = tanh_grad(by_record[3] + (by_new[0] - kept), candidate);
  const Tensor by_reset = sigmoid_grad(by_record[1] + by_candidate * recalled, reset);
  const Tensor by_update = sigmoid_grad(by_record[2] + by_new[0] * (h - candidate), update);
  return {side_by_side({by_reset, by_update, by_candidate}),
          side_by_side({by_reset, by_update, by_record[4] + by_candidate * reset}), by_record[0] + kept};
}

template <Tensor (*ActivationGrad)(const Tensor&, const Tensor&)>
StepGrads simple_back(const Tensors& by_new, const Tensors& record, const Tensors& by_record) {
  const Tensor gate = ActivationGrad(by_record[1] + by_new[0], record[1]);
  return {gate, gate, by_record[0]};
}

constexpr std::array kStepsBack = {lstm_back, gru_back, simple_back<tanh_grad>, simple_back<relu_grad>};

}  // namespace

Tensors differentiable_recur(const Tensor& inputs, const Tensor& weight, const Tensor& bias, const Tensor& state,
                             const Tensor& running, const std::string& cell, int64_t axis, bool reverse) {
  const Tensors results = recur_with_record(inputs, weight, bias, state, running, cell, axis, reverse);
  // The tape saves all results with the record, and the caller must be free to write to these two.
  return {assign(results[0]), assign(results[1])};
}

Tensors recur_grads(TensorSpan grads, const Tensor& record, const Tensor& weight, const Tensor& running,
                    const std::string& cell, int64_t axis, bool reverse) {
  const Tensors found = recur_grad(grads[0], grads[1], grads[2], record, weight, running, cell, axis, reverse);
  const Tensor& by_products = found[Cell::named(cell).adds_products() ? 0 : 1];
  const Tensor h = slice(record, 2, 0, weight.dim(1));
  return {found[0], matmul_grad_y(by_products, h, weight.shape(), false, true), by_products, found[2]};
}

Tensors unfused_recur_grad(const Tensor& by_outputs, const Tensor& by_last, const Tensor& by_record,
                           const Tensor& record, const Tensor& weight, const Tensor& running, const std::string& cell,
                           int64_t axis, bool reverse) {
  const Cell kind = Cell::named(cell);
  const int64_t width = weight.dim(1);
  const auto parts = [&](const Tensor& x) { return split(x, Ints(x.dim(1) / width, width), 1); };
  const auto plus_h = [&](const Tensor& state, const Tensor& h) {
    Tensors result = parts(state);
    result[0] = result[0] + h;
    return result;
  };
  const Tensors by_output = unbind(by_outputs, axis);
  const Tensors by_records = unbind(by_record, axis);
  const Tensors records = unbind(record, axis);
  const Tensor zero = zeros({}, record.dtype());
  const int64_t steps = record.dim(axis);
  Tensors inputs(steps);
  Tensors products(steps);
  Tensor by_state = by_last;
  for (int64_t done = 0; done < steps; ++done) {
    const int64_t step = reverse ? done : steps - 1 - done;
    const Tensor runs = running ? slice(running, 1, step, step + 1) : Tensor();
    const StepGrads found =
        kStepsBack[kind.kind](plus_h(runs ? where(runs, by_state, zero) : by_state, by_output[step]),
                              parts(records[step]), parts(by_records[step]));
    inputs[step] = found.inputs;
    products[step] = kind.adds_products() ? slice(found.products, 1, 0, 0) : found.products;
    const Tensor direct = runs ? found.state + where(runs, zero, by_state) : found.state;
    by_state = side_by_side(plus_h(direct, matmul(found.products, weight)));
  }
  return {stack(inputs, axis), stack(products, axis), by_state};
}

}  // namespace sampan
