#pragma once

#include <concepts>
#include <utility>

namespace sampan {

template <class Signature>
class FunctionRef;

/// A borrowed callable. It lets a loop driver be compiled once, whatever the body.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <std::invocable<Args...> F>
  FunctionRef(const F& callable)
      : callable_(&callable), invoke_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const F*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args...);
};

}  // namespace sampan
