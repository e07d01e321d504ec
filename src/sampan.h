#pragma once

// Sampan's C++ API: `Tensor`, `Place`, the ops, `autograd::backward`, `random::seed`, the number of threads, `Model`,
// `Predictor` and `Error`. Whatever else these headers declare is internal.

#include <algorithm>
#include <ranges>
#include <vector>

#include "autograd/engine.h"
#include "autograd/history.h"
#include "core/parallel.h"
#include "core/random.h"
#include "formats/predictor.h"
#include "ops/operators.h"
#include "ops/recorder.h"

namespace sampan {

using formats::Model;
using formats::Predictor;

template <class T, size_t Index = 0>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<Index, ElementTypes>>) {
    return static_cast<DType>(Index);
  } else {
    return dtype_of<T, Index + 1>();
  }
}

/// A copy of elements in row-major order. One length may be -1.
template <std::ranges::sized_range Elements>
Tensor to_tensor(const Elements& elements, const Shape& shape) {
  using T = std::ranges::range_value_t<Elements>;
  const Tensor flat = Tensor::empty({std::ranges::ssize(elements)}, dtype_of<T>());
  std::ranges::copy(elements, flat.data<T>());
  return to_place(reshape(flat, shape), default_place()).detach();
}

/// A copy of the elements in row-major order, converted to `T`.
template <class T>
std::vector<T> to_vector(const Tensor& x) {
  const Tensor flat = to_place(cast(flatten(x.detach()), dtype_of<T>()), Place::cpu());
  return {flat.data<T>(), flat.data<T>() + flat.numel()};
}

}  // namespace sampan
