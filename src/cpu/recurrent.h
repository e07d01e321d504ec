#pragma once

#include <cstdint>

#include "ops/cell.h"

namespace sampan::cpu {

/// One step of a cell for one sequence, compiled for each SIMD target. Each part of a row has `n` adjacent numbers.
template <class T>
struct CellKernels {
  /// Stores the activations in `record`, and changes `state` to the new one.
  void (*step)(T* state, T* record, const T* inputs, const T* products, int64_t n);
  /// Changes `by_state` from the new state's gradient to the old one's, less what reaches h through the products.
  void (*step_back)(T* by_state, T* by_inputs, T* by_products, const T* by_output, const T* record, const T* by_record,
                    int64_t n);
};

template <class T>
const CellKernels<T>& cell_kernels(Cell::Kind kind);
template <>
const CellKernels<float>& cell_kernels(Cell::Kind kind);
template <>
const CellKernels<double>& cell_kernels(Cell::Kind kind);

}  // namespace sampan::cpu
