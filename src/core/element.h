#pragma once

#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/half.h"

/// The types of elements, and how they convert. GPU kernels include this too.
namespace sampan {

template <class T>
inline constexpr bool is_half_v = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;
template <class T>
inline constexpr bool is_complex_v = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// Converts as `cast` does: integers wrap, a complex number gives its real part, and a float that an integer
/// type cannot hold gives what x86 gives, on every processor.
template <class To, class From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (is_half_v<From>) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != From(0);
  } else if constexpr (is_complex_v<From> && !is_complex_v<To>) {
    return convert<To>(value.real());
  } else if constexpr (is_half_v<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr Wide kLowest = std::numeric_limits<Wide>::min();
    return static_cast<To>(value >= From(kLowest) && value < -From(kLowest) ? static_cast<Wide>(value) : kLowest);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace sampan
