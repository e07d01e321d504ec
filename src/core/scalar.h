#pragma once

#include <complex>
#include <concepts>
#include <variant>

#include "core/dtype.h"

namespace sampan {

/// A number that keeps its kind, so that an int64 never passes through a double.
class Scalar {
 public:
  using Value = std::variant<bool, int64_t, double, std::complex<double>>;

  Scalar(bool value) : value_(value) {}
  template <std::integral T>
  Scalar(T value) : value_(static_cast<int64_t>(value)) {}
  template <std::floating_point T>
  Scalar(T value) : value_(static_cast<double>(value)) {}
  template <class T>
  Scalar(std::complex<T> value) : value_(std::complex<double>(value)) {}
  template <class T>
    requires is_half_v<T>
  Scalar(T value) : Scalar(static_cast<float>(value)) {}

  const Value& value() const { return value_; }

  /// The dtype that Paddle gives a Python number of this kind.
  DType dtype() const {
    constexpr std::array kDTypes = {DType::Bool, DType::Int64, DType::Float32, DType::Complex64};
    return kDTypes[value_.index()];
  }

  template <class T>
  T as() const {
    return std::visit([](auto value) { return convert<T>(value); }, value_);
  }

  /// Stores this number as one element of `dtype`.
  void store(DType dtype, void* element) const;
  static Scalar load(DType dtype, const void* element);

 private:
  Value value_;
};

}  // namespace sampan
