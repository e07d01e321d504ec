#include "core/place.h"

#include <atomic>
#include <utility>

#include "core/accelerator.h"

namespace sampan {
namespace {

std::atomic<Place> process_default;
/// Unless it is negative, `process_default` has yet to be chosen.
std::atomic<int> preferred_gpu = -1;
thread_local std::optional<Place> thread_default;

}  // namespace

Place Place::numbered(int64_t number) {
  if (number == -1) return cpu();
  require(accelerator != nullptr, "there is no device 'gpu:{}': this build of Sampan has only 'cpu'", number);
  accelerator->require_device(number);
  return {Device::Cuda, false, static_cast<int16_t>(number)};
}

std::string to_string(Place place) { return place.is_cpu() ? "cpu" : fmt::format("gpu:{}", place.index); }

Place default_place() {
  if (accelerator == nullptr) return {};
  if (thread_default) return thread_default->loose();
  if (const int number = preferred_gpu; number >= 0) {
    const int count = accelerator->count();
    set_default_place(Place::numbered(count > 0 ? number % count : -1));
  }
  return process_default;
}

void set_default_place(Place place) {
  if (thread_default) {
    thread_default = place;
  } else {
    process_default = place.loose();
    preferred_gpu = -1;
  }
}

std::optional<Place> exchange_thread_default(std::optional<Place> place) {
  return std::exchange(thread_default, place);
}

void prefer_gpu(int number) { preferred_gpu = number; }

OnPlace::OnPlace(std::optional<Place> place) {
  if (accelerator == nullptr) return;
  previous_ = thread_default;
  if (place) thread_default = place;
}

OnPlace::~OnPlace() {
  if (accelerator != nullptr) thread_default = previous_;
}

}  // namespace sampan
