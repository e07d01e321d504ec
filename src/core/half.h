#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace sampan {

// The 16-bit floats only store values: arithmetic happens in float. Both round to nearest, ties to even.

struct Float16 {
  uint16_t bits = 0;

  Float16() = default;
#ifdef __CUDA_ARCH__
  explicit Float16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }

  explicit operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#else
  explicit Float16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7FFFFFFF;
    uint32_t rounded = 0;
    if (magnitude >= 0x47800000) {
      rounded = std::isnan(value) ? 0x7E00 : 0x7C00;
    } else if (magnitude < 0x38800000) {
      // The last place of 0.5 is that of a subnormal half, so the addition does the rounding.
      rounded = std::bit_cast<uint32_t>(std::fabs(value) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
    } else {
      rounded = (magnitude - kRebias + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
    }
    bits = static_cast<uint16_t>(((word >> 16) & 0x8000) | rounded);
  }

  explicit operator float() const {
    const uint32_t magnitude = bits & 0x7FFF;
    uint32_t word = (magnitude << 13) + (magnitude >= 0x7C00 ? 2 * kRebias : kRebias);
    if (magnitude < 0x400) word = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(word | (uint32_t{bits} & 0x8000) << 16);
  }

 private:
  static constexpr uint32_t kRebias = (127 - 15) << 23;
#endif
};

struct BFloat16 {
  uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    bits = static_cast<uint16_t>(std::isnan(value) ? 0x7FC0 : (word + 0x7FFF + ((word >> 16) & 1)) >> 16);
  }

  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

}  // namespace sampan
