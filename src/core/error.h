#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

namespace sampan {

/// Paddle's error categories. Each sets the message's tag and the Python exception's type.
enum class ErrorKind : uint8_t {
  InvalidArgument,
  InvalidType,
  OutOfRange,
  NotFound,
  PermissionDenied,
  ResourceExhausted,
  Unavailable,
  External,
  Fatal,
};

/// Reads `(Kind) op: detail`. The dispatcher supplies the op, so a check states only the rule and the values.
class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string detail);

  ErrorKind kind() const { return kind_; }
  const char* what() const noexcept override { return message_.c_str(); }
  void name_op(std::string_view op);
  void append(std::string_view text);

 private:
  ErrorKind kind_;
  std::string detail_;
  std::string message_;
};

template <class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, fmt::format_string<const Args&...> format,
                                                 const Args&... args) {
  throw Error(kind, fmt::format(format, args...));
}

/// Throws InvalidArgument unless `holds`.
template <class... Args>
void require(bool holds, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!holds) [[unlikely]]
    fail(ErrorKind::InvalidArgument, format, args...);
}

/// Tells the user of something that is no error, on stderr unless Python has taken that over.
extern void (*warn)(const std::string& message);

/// Runs `body`, and names `op` in any Error that it throws. The outermost name stays.
template <class Body>
auto naming_errors(const char* op, const Body& body) {
  try {
    return body();
  } catch (Error& error) {
    error.name_op(op);
    throw;
  }
}

/// A base for the formatter of any type that has a `to_string`.
struct FormatByToString : fmt::formatter<std::string_view> {
  template <class T>
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(to_string(value), context);
  }
};

}  // namespace sampan
