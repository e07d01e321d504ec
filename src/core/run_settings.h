#pragma once

#include <optional>

/// While one of these lives, it holds for the work that this thread does or shares out.
namespace sampan {

class ThreadLimit {
 public:
  explicit ThreadLimit(std::optional<int> count);
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit();

 private:
  int previous_;
};

/// Takes subnormal numbers as zero, on x86, where each can cost a hundred cycles. Weight decay leaves many behind.
class FlushSubnormals {
 public:
  explicit FlushSubnormals(bool flushes = true);
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals();

 private:
  bool previous_;
};

}  // namespace sampan
