// Sequences do not depend on each other, so a thread takes a block of them through all the steps without waiting.

#include "cpu/recurrent.h"

#include <algorithm>
#include <functional>

#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/gemm.h"
#include "cpu/kernels.h"
#include "cpu/packed_matrix.h"

namespace sampan::cpu {
namespace {

/// Sequences in a block: their products stay in cache until the gates read them.
constexpr int64_t kBlockRows = 8 * kStripRows;

/// A row of adjacent numbers for each step of each sequence.
template <class T>
class Rows {
 public:
  Rows(const Tensor& x, int64_t axis) : tensor_(x) {
    Layout distinct = x.layout();
    for (const int64_t leading : {0, 1}) {
      if (distinct.strides[leading] == 0) distinct.shape[leading] = 1;
    }
    if (distinct.strides[2] != 1) tensor_ = dense(x.view(distinct));
    const auto stride = [&](int64_t leading) { return distinct.shape[leading] == 1 ? 0 : tensor_.strides()[leading]; };
    starts_ = {tensor_.data<T>(), stride(axis), stride(1 - axis)};
  }

  T* at(int64_t step, int64_t sequence) const { return starts_.at(step, sequence).data; }
  Matrix<const T> from(int64_t step, int64_t sequence) const { return {at(step, sequence), starts_.col_stride, 1}; }

 private:
  Tensor tensor_;
  Matrix<T> starts_;
};

struct Problem {
  int64_t columns(int64_t parts) const { return parts * weight.dim(1); }
  int64_t steps() const { return outputs.dim(axis); }
  int64_t step_after(int64_t done) const { return reverse ? steps() - 1 - done : done; }
  bool runs(int64_t step, int64_t sequence) const {
    return !running || running.data<uint8_t>()[sequence * running.strides()[0] + step * running.strides()[1]] != 0;
  }

  template <class T>
  PackedMatrix<T> packed_weight(bool transposed) const {
    const int64_t across = transposed ? 0 : 1;
    const Matrix<const T> b{weight.data<T>(), weight.strides()[1 - across], weight.strides()[across]};
    const Gemm<T> whole{
        .m = outputs.dim(0) * outputs.dim(1), .n = weight.dim(across), .k = weight.dim(1 - across), .b = b};
    return PackedMatrix<T>(whole, weight.storage().get());
  }

  /// Calls `body(top, rows)` on blocks of sequences.
  void for_each_block(FunctionRef<void(int64_t, int64_t)> body) const {
    const auto in_blocks = [&](int64_t begin, int64_t end) {
      const int64_t block = even_block(end - begin, kBlockRows, kStripRows);
      for (int64_t top = begin; top < end; top += block) body(top, std::min(block, end - top));
    };
    // A few rows cannot repay fetching all of a large weight at each step. Threads then share each product instead.
    const int64_t batch = outputs.dim(1 - axis);
    const bool is_large = weight.numel() * weight.item_size() > l2_bytes();
    if (is_large && batch < 2 * kStripRows * available_threads()) return in_blocks(0, batch);
    parallel_for(batch, grain_for(steps() * (weight.numel() / 16 + 4 * weight.dim(0))), in_blocks);
  }

  /// Calls `body(row)` on the rows of a block. It has threads only if the block has.
  template <class Body>
  void for_each_row(int64_t rows, const Body& body) const {
    parallel_for(rows, grain_for(4 * weight.dim(0)), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) body(row);
    });
  }

  /// The outputs, or their gradient.
  const Tensor& outputs;
  const Tensor& weight;
  const Tensor& running;
  Cell cell;
  int64_t axis;
  bool reverse;
};

/// `states` go from the first to the last. `record` may be absent.
template <class T>
void run_forward(const Problem& p, const Rows<T>& inputs, const Tensor& bias, T* states, const Tensor& record) {
  const int64_t width = p.columns(1);
  const int64_t state_size = p.columns(p.cell.state_parts);
  const int64_t gates = p.columns(p.cell.gates);
  const Rows<T> outputs(p.outputs, p.axis);
  const PackedMatrix<T> weight = p.packed_weight<T>(true);
  const auto take_step = cell_kernels<T>(p.cell.kind).step;
  p.for_each_block([&](int64_t top, int64_t rows) {
    const Tensor products = Tensor::empty({rows, gates}, p.weight.dtype());
    const Rows<T> records =
        record ? Rows<T>(record, p.axis)
               : Rows<T>(Tensor::empty({1, rows, p.columns(p.cell.record_parts)}, p.weight.dtype()), 0);
    for (int64_t done = 0; done < p.steps(); ++done) {
      const int64_t step = p.step_after(done);
      weight.multiply({.m = rows,
                       .a = {states + top * state_size, state_size, 1},
                       .c = products.data<T>(),
                       .bias = bias ? bias.data<T>() : nullptr,
                       .c_stride = gates});
      p.for_each_row(rows, [&](int64_t row) {
        const int64_t sequence = top + row;
        T* const state = states + sequence * state_size;
        T* const kept = records.at(step, record ? sequence : row);
        std::copy_n(state, state_size, kept);
        take_step(state, kept, inputs.at(step, sequence), products.data<T>() + row * gates, width);
        std::copy_n(state, width, outputs.at(step, sequence));
        if (!p.runs(step, sequence)) std::copy_n(kept, state_size, state);
      });
    }
  });
}

/// `by_states` go from the gradient of the last states to that of the first.
template <class T>
void run_backward(const Problem& p, const Rows<T>& records, const Rows<T>& by_records, T* by_states,
                  const Rows<T>& by_inputs, const Rows<T>& by_products) {
  const int64_t width = p.columns(1);
  const int64_t state_size = p.columns(p.cell.state_parts);
  const Rows<T> by_outputs(p.outputs, p.axis);
  const PackedMatrix<T> weight = p.packed_weight<T>(false);
  const auto step_back = cell_kernels<T>(p.cell.kind).step_back;
  p.for_each_block([&](int64_t top, int64_t rows) {
    const Tensor spare = Tensor::empty({rows, state_size}, p.weight.dtype());
    for (int64_t done = p.steps() - 1; done >= 0; --done) {
      const int64_t step = p.step_after(done);
      p.for_each_row(rows, [&](int64_t row) {
        const int64_t sequence = top + row;
        T* const by_state = by_states + sequence * state_size;
        // A state that the step left alone passes its gradient straight on.
        const bool runs = p.runs(step, sequence);
        T* const by_new = runs ? by_state : spare.data<T>() + row * state_size;
        if (!runs) std::fill_n(by_new, state_size, T(0));
        step_back(by_new, by_inputs.at(step, sequence), by_products.at(step, sequence), by_outputs.at(step, sequence),
                  records.at(step, sequence), by_records.at(step, sequence), width);
        if (!runs) std::transform(by_new, by_new + state_size, by_state, by_state, std::plus());
      });
      weight.multiply({.m = rows,
                       .a = by_products.from(step, top),
                       .c = by_states + top * state_size,
                       .accumulates = true,
                       .c_stride = state_size});
    }
  });
}

}  // namespace

void recur_with_record(const Tensor& inputs, const Tensor& weight, const Tensor& bias, const Tensor& state,
                       const Tensor& running, const std::string& cell, int64_t axis, bool reverse, Tensor& outputs,
                       Tensor& last, Tensor& record) {
  if (last.numel() == 0) return;
  copy(last, state);
  const Problem problem{outputs, weight, running, Cell::named(cell), axis, reverse};
  visit_dtype<kFloat - kHalf>(inputs.dtype(), [&]<class T>() {
    run_forward<T>(problem, {inputs, axis}, bias ? dense(bias) : bias, last.data<T>(), record);
  });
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
  copy(state_grad, by_last);
  const Problem problem{by_outputs, weight, running, Cell::named(cell), axis, reverse};
  const Tensor& by_products = problem.cell.adds_products() ? inputs_grad : products_grad;
  visit_dtype<kFloat - kHalf>(record.dtype(), [&]<class T>() {
    run_backward<T>(problem, {record, axis}, {by_record, axis}, state_grad.data<T>(), {inputs_grad, axis},
                    {by_products, axis});
  });
}

}  // namespace sampan::cpu
