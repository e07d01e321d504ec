#include "core/dtype.h"

#include <algorithm>

namespace sampan {

DType promote(DType a, DType b) {
  const auto [low, high] = std::minmax(a, b);
  if (low == DType::UInt8 && high == DType::Int8) return DType::Int16;
  if (low == DType::Float16 && high == DType::BFloat16) return DType::Float32;
  if (low == DType::Float64 && high == DType::Complex64) return DType::Complex128;
  return high;
}

std::string_view to_string(DType dtype) {
  constexpr std::array<std::string_view, kDTypeCount> kNames = {"bool",    "uint8",   "int8",      "int16",
                                                                "int32",   "int64",   "float16",   "bfloat16",
                                                                "float32", "float64", "complex64", "complex128"};
  return kNames[static_cast<size_t>(dtype)];
}

std::string to_string(DTypeSet dtypes) {
  std::string text;
  for (size_t i = 0; i < kDTypeCount; ++i) {
    const auto dtype = static_cast<DType>(i);
    if (dtypes.has(dtype)) text += fmt::format("{}{}", text.empty() ? "" : ", ", dtype);
  }
  return text;
}

}  // namespace sampan
