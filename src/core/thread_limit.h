#pragma once

#include <optional>

namespace sampan {

/// While it lives, the work that this thread starts has at most a number of threads.
class ThreadLimit {
 public:
  explicit ThreadLimit(std::optional<int> count);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int previous_;
};

}  // namespace sampan
