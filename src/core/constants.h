#pragma once

#include <numbers>

namespace sampan {

/// GELU is close to `x * sigmoid(kGeluSlope * (x + kGeluCubic * x^3))`.
inline constexpr double kGeluSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
inline constexpr double kGeluCubic = 0.044715;

}  // namespace sampan
