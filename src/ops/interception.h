#pragma once

#include "ops/op.h"

/// The two places at which graphs step into the dispatcher.
namespace sampan {

/// Takes the place of the whole dispatcher, to record calls as they were made.
class Interceptor {
 public:
  virtual ~Interceptor() = default;
  virtual Tensors intercept(const Op& op, Args& args, bool in_place) = 0;
};

/// Takes the place of the kernels. Shape rules, views, composites and the tape work as ever.
class Launcher {
 public:
  virtual ~Launcher() = default;
  virtual Tensors compute(const Op& op, const Args& args, const Specs& specs) = 0;
  /// The op leaves its result in its first input.
  virtual void update(const Op& op, const Args& args) = 0;
};

struct Interception {
  Interceptor* interceptor = nullptr;
  Launcher* launcher = nullptr;
};

/// This thread's.
Interception& interception();

class Intercepting {
 public:
  explicit Intercepting(Interception now = {}) : previous_(std::exchange(interception(), now)) {}
  Intercepting(const Intercepting&) = delete;
  Intercepting& operator=(const Intercepting&) = delete;
  ~Intercepting() { interception() = previous_; }

 private:
  Interception previous_;
};

/// Runs the kernel on arguments that the shape rule has passed.
void launch(const Op& op, const Args& args, Tensors& outputs);
/// As `launch`, into new tensors.
Tensors compute(const Op& op, const Args& args, const Specs& specs);

}  // namespace sampan
