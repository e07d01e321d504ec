#pragma once

#include <cstddef>
#include <cstdint>

namespace sampan {

enum class Device : uint8_t { Cpu };
inline constexpr size_t kDeviceCount = 1;

/// Where a tensor's memory lives. It selects the kernel.
struct Place {
  Device device = Device::Cpu;
  int16_t index = 0;

  bool operator==(const Place&) const = default;
};

}  // namespace sampan
