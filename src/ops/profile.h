#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "ops/op.h"

/// Times every kernel, in eager mode and in graphs, on all threads.
namespace sampan::profile {

struct Event {
  std::string name;
  /// In nanoseconds, on the monotonic clock.
  int64_t start;
  int64_t end;
  uint64_t thread;
  std::vector<Shape> shapes;
};

inline std::atomic<bool> is_on = false;

/// Returns the events since the last call, in the order in which they ended.
std::vector<Event> take_events();

/// Makes an event of its own life, if profiling is on.
class Timer {
 public:
  Timer(const char* name, TensorSpan inputs) {
    if (is_on.load(std::memory_order_relaxed)) [[unlikely]]
      start(name, inputs);
  }
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() {
    if (event_) [[unlikely]]
      stop();
  }

 private:
  void start(const char* name, TensorSpan inputs);
  void stop() noexcept;

  std::unique_ptr<Event> event_;
};

}  // namespace sampan::profile
