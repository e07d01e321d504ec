#include "ops/profile.h"

#include <pthread.h>

#include <chrono>
#include <mutex>

namespace sampan::profile {
namespace {

std::mutex events_mutex;
std::vector<Event> events;

int64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace

std::vector<Event> take_events() {
  const std::scoped_lock lock(events_mutex);
  return std::exchange(events, {});
}

void Timer::start(const char* name, TensorSpan inputs) {
  event_ = std::make_unique<Event>(Event{.name = name, .thread = pthread_self()});
  for (const Tensor& x : inputs) {
    if (x) event_->shapes.push_back(x.shape());
  }
  event_->start = now();
}

void Timer::stop() noexcept {
  event_->end = now();
  const std::scoped_lock lock(events_mutex);
  events.push_back(std::move(*event_));
}

}  // namespace sampan::profile
