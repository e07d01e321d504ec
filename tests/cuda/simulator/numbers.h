#pragma once

#include <library_types.h>

#include "core/element.h"
#include "simulator.h"

namespace simulator {

/// Calls `body.operator()<T>()` with the type of an element.
template <class Body>
void visit(cudaDataType type, const Body& body) {
  switch (type) {
    case CUDA_R_16F: return body.template operator()<sampan::Float16>();
    case CUDA_R_16BF: return body.template operator()<sampan::BFloat16>();
    case CUDA_R_32F: return body.template operator()<float>();
    case CUDA_R_64F: return body.template operator()<double>();
    case CUDA_C_32F: return body.template operator()<std::complex<float>>();
    case CUDA_C_64F: return body.template operator()<std::complex<double>>();
    default: insist(false, "no data type has the number {}", static_cast<int>(type));
  }
}

/// What sums of T are found in.
template <class T>
using Exact = std::conditional_t<sampan::is_complex_v<T>, std::complex<double>,
                                 std::conditional_t<sizeof(T) == 8, long double, double>>;

template <class T>
Exact<T> exact(T x) {
  return sampan::convert<Exact<T>>(x);
}

}  // namespace simulator
