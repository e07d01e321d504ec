#pragma once

// One column of one step of a recurrent cell. src/ops/cell.h says what the parts of its rows are.

#include "cuda/device/elementwise.cuh"

namespace sampan::cuda {

/// That column in each part of a row.
template <class T>
struct Parts {
  T* first;
  int64_t width;

  T& operator[](int part) const { return first[part * width]; }
};

// A step finds the state before it in `record`, adds its gates, and leaves the new state in `state`. A step back finds
// the gradient of the new state in `by`, and leaves there that of the old one, less what comes through the products.

struct Lstm {
  static constexpr int kStates = 2;

  template <class T>
  static void step(T* state, Parts<T> record, Parts<T> inputs, Parts<T> products) {
    for (int gate = 0; gate < 4; ++gate) {
      const T total = inputs[gate] + products[gate];
      record[2 + gate] = gate == 2 ? tanh(total) : sigmoid_expression(total);
    }
    state[1] = record[3] * record[1] + record[2] * record[4];
    state[0] = record[5] * tanh(state[1]);
  }

  template <class T>
  static void step_back(T* by, Parts<T> by_inputs, Parts<T> /*by_products*/, Parts<T> record, Parts<T> by_record) {
    const T c = record[1], write = record[2], keep = record[3], candidate = record[4], read = record[5];
    const T squashed = tanh(keep * c + write * candidate);
    const T by_c = by[1] + tanh_grad_expression(by[0] * read, squashed);
    by_inputs[0] = sigmoid_grad_expression(by_record[2] + by_c * candidate, write);
    by_inputs[1] = sigmoid_grad_expression(by_record[3] + by_c * c, keep);
    by_inputs[2] = tanh_grad_expression(by_record[4] + by_c * write, candidate);
    by_inputs[3] = sigmoid_grad_expression(by_record[5] + by[0] * squashed, read);
    by[0] = by_record[0];
    by[1] = by_record[1] + by_c * keep;
  }
};

struct Gru {
  static constexpr int kStates = 1;

  template <class T>
  static void step(T* state, Parts<T> record, Parts<T> inputs, Parts<T> products) {
    for (int gate = 0; gate < 2; ++gate) record[1 + gate] = sigmoid_expression(inputs[gate] + products[gate]);
    record[3] = tanh(inputs[2] + record[1] * products[2]);
    record[4] = products[2];
    state[0] = (record[0] - record[3]) * record[2] + record[3];
  }

  template <class T>
  static void step_back(T* by, Parts<T> by_inputs, Parts<T> by_products, Parts<T> record, Parts<T> by_record) {
    const T reset = record[1], update = record[2], candidate = record[3];
    const T kept = by[0] * update;
    const T by_candidate = tanh_grad_expression(by_record[3] + (by[0] - kept), candidate);
    by_inputs[0] = by_products[0] = sigmoid_grad_expression(by_record[1] + by_candidate * record[4], reset);
    by_inputs[1] = by_products[1] = sigmoid_grad_expression(by_record[2] + by[0] * (record[0] - candidate), update);
    by_inputs[2] = by_candidate;
    by_products[2] = by_record[4] + by_candidate * reset;
    by[0] = by_record[0] + kept;
  }
};

template <bool IsTanh>
struct Simple {
  static constexpr int kStates = 1;

  template <class T>
  static void step(T* state, Parts<T> record, Parts<T> inputs, Parts<T> products) {
    state[0] = record[1] = IsTanh ? tanh(inputs[0] + products[0]) : relu_expression(inputs[0] + products[0]);
  }

  template <class T>
  static void step_back(T* by, Parts<T> by_inputs, Parts<T> /*by_products*/, Parts<T> record, Parts<T> by_record) {
    const T by_h = by_record[1] + by[0];
    by_inputs[0] = IsTanh ? tanh_grad_expression(by_h, record[1]) : relu_grad_expression(by_h, record[1]);
    by[0] = by_record[0];
  }
};

/// Each row comes as a tensor and this thread's offset in it.
template <class Cell, class T>
void take_step(T& output, bool runs, int64_t width, T* states, int64_t state, T* records, int64_t record, T* inputs,
               int64_t input, T* products, int64_t product) {
  const Parts<T> old{states + state, width};
  const Parts<T> kept{records + record, width};
  T next[Cell::kStates];
  for (int part = 0; part < Cell::kStates; ++part) kept[part] = old[part];
  Cell::step(next, kept, Parts<T>{inputs + input, width}, Parts<T>{products + product, width});
  for (int part = 0; runs && part < Cell::kStates; ++part) old[part] = next[part];
  output = next[0];
}

template <class Cell, class T>
void take_step_back(T by_output, bool runs, int64_t width, T* by_states, int64_t by_state, T* by_inputs,
                    int64_t by_input, T* by_products, int64_t by_product, T* records, int64_t record, T* by_records,
                    int64_t by_record) {
  const Parts<T> carried{by_states + by_state, width};
  // A state that the step left alone passes its gradient straight on.
  T by[Cell::kStates];
  for (int part = 0; part < Cell::kStates; ++part) by[part] = runs ? carried[part] : 0;
  by[0] += by_output;
  Cell::step_back(by, Parts<T>{by_inputs + by_input, width}, Parts<T>{by_products + by_product, width},
                  Parts<T>{records + record, width}, Parts<T>{by_records + by_record, width});
  for (int part = 0; part < Cell::kStates; ++part) carried[part] = runs ? by[part] : by[part] + carried[part];
}

}  // namespace sampan::cuda
