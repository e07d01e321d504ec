#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "core/error.h"

namespace sampan {

enum class Device : uint8_t { Cpu, Cuda };
inline constexpr size_t kDeviceCount = 2;

/// Where a tensor's memory lives. It selects the kernel.
struct Place {
  Device device = Device::Cpu;
  /// Nobody chose it, as for a mask or a range inside a composite. An op takes such a tensor to its other inputs.
  bool is_loose = true;
  int16_t index = 0;

  /// The GPU of this number, or for -1 the CPU. Throws, saying why, if there is no such device.
  static Place numbered(int64_t number);
  static constexpr Place cpu() { return {Device::Cpu, false}; }

  bool is_cpu() const { return device == Device::Cpu; }
  int number() const { return is_cpu() ? -1 : index; }
  Place loose() const { return {device, true, index}; }
  bool operator==(const Place& other) const { return device == other.device && index == other.index; }
};

std::string to_string(Place place);

/// Where ops without inputs put their results.
Place default_place();
/// For the process, unless this thread has a default of its own.
void set_default_place(Place place);
std::optional<Place> exchange_thread_default(std::optional<Place> place);
/// Makes the default a GPU if there is one, counting round. CUDA is asked only when a place is first needed.
void prefer_gpu(int number);

/// While it lives, this thread has another default.
class OnPlace {
 public:
  explicit OnPlace(std::optional<Place> place);
  OnPlace(const OnPlace&) = delete;
  OnPlace& operator=(const OnPlace&) = delete;
  ~OnPlace();

 private:
  std::optional<Place> previous_;
};

}  // namespace sampan

template <>
struct fmt::formatter<sampan::Place> : sampan::FormatByToString {};
