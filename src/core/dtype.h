#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <string>
#include <tuple>

#include "core/element.h"
#include "core/error.h"

namespace sampan {

enum class DType : uint8_t {
  Bool,
  UInt8,
  Int8,
  Int16,
  Int32,
  Int64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
};

/// The element type of each dtype, in the same order.
using ElementTypes = std::tuple<bool, uint8_t, int8_t, int16_t, int32_t, int64_t, Float16, BFloat16, float, double,
                                std::complex<float>, std::complex<double>>;
inline constexpr size_t kDTypeCount = std::tuple_size_v<ElementTypes>;

struct DTypeSet {
  uint16_t bits;

  static constexpr DTypeSet range(DType first, DType last) {
    return {static_cast<uint16_t>((2 << static_cast<int>(last)) - (1 << static_cast<int>(first)))};
  }
  constexpr bool has(DType dtype) const { return ((bits >> static_cast<int>(dtype)) & 1) != 0; }
  constexpr DTypeSet operator|(DTypeSet other) const { return {static_cast<uint16_t>(bits | other.bits)}; }
  constexpr DTypeSet operator-(DTypeSet other) const { return {static_cast<uint16_t>(bits & ~other.bits)}; }
};

constexpr DTypeSet only(DType dtype) { return DTypeSet::range(dtype, dtype); }

inline constexpr DTypeSet kBool = only(DType::Bool);
inline constexpr DTypeSet kInt = DTypeSet::range(DType::UInt8, DType::Int64);
inline constexpr DTypeSet kHalf = DTypeSet::range(DType::Float16, DType::BFloat16);
inline constexpr DTypeSet kFloat = DTypeSet::range(DType::Float16, DType::Float64);
inline constexpr DTypeSet kComplex = DTypeSet::range(DType::Complex64, DType::Complex128);
inline constexpr DTypeSet kInexact = kFloat | kComplex;
inline constexpr DTypeSet kAll = kBool | kInt | kInexact;

constexpr int64_t size_of(DType dtype) {
  constexpr std::array<int8_t, kDTypeCount> kSizes = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return kSizes[static_cast<size_t>(dtype)];
}

constexpr DType real_dtype(DType dtype) {
  if (!kComplex.has(dtype)) return dtype;
  return dtype == DType::Complex64 ? DType::Float32 : DType::Float64;
}

constexpr DType complex_dtype(DType dtype) {
  return real_dtype(dtype) == DType::Float64 ? DType::Complex128 : DType::Complex64;
}

/// The narrowest dtype of the higher kind (bool, integer, float, complex) that holds both.
DType promote(DType a, DType b);

std::string_view to_string(DType dtype);
std::string to_string(DTypeSet dtypes);

}  // namespace sampan

template <>
struct fmt::formatter<sampan::DType> : sampan::FormatByToString {};
template <>
struct fmt::formatter<sampan::DTypeSet> : sampan::FormatByToString {};

namespace sampan {

/// Calls `body.template operator()<T>()` with the element type of `dtype`. Only the types in `Set` are compiled.
template <DTypeSet Set, size_t Index = 0, class Body>
void visit_dtype(DType dtype, const Body& body) {
  if constexpr (Index == kDTypeCount) {
    fail(ErrorKind::NotFound, "there is no kernel for {}", dtype);
  } else {
    if constexpr (Set.has(static_cast<DType>(Index))) {
      if (dtype == static_cast<DType>(Index)) {
        return body.template operator()<std::tuple_element_t<Index, ElementTypes>>();
      }
    }
    visit_dtype<Set, Index + 1>(dtype, body);
  }
}

/// As `visit_dtype`, with some plain type of the right size: for kernels that only move elements.
template <class Body>
void visit_size(int64_t bytes, const Body& body) {
  switch (bytes) {
    case 1: return body.template operator()<uint8_t>();
    case 2: return body.template operator()<uint16_t>();
    case 4: return body.template operator()<uint32_t>();
    case 8: return body.template operator()<uint64_t>();
    default: return body.template operator()<std::array<uint64_t, 2>>();
  }
}

}  // namespace sampan
