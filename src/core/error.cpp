#include "core/error.h"

#include <array>
#include <utility>

namespace sampan {
namespace {

std::string_view tag(ErrorKind kind) {
  constexpr std::array kTags = {"InvalidArgument",   "InvalidType", "OutOfRange", "NotFound", "PermissionDenied",
                                "ResourceExhausted", "Unavailable", "External",   "Fatal"};
  return kTags[static_cast<size_t>(kind)];
}

}  // namespace

void (*warn)(const std::string&) = [](const std::string& message) { fmt::print(stderr, "sampan: {}\n", message); };

Error::Error(ErrorKind kind, std::string detail)
    : kind_(kind), detail_(std::move(detail)), message_(fmt::format("({}) {}", tag(kind), detail_)) {}

void Error::name_op(std::string_view op) { message_ = fmt::format("({}) {}: {}", tag(kind_), op, detail_); }

void Error::append(std::string_view text) {
  detail_ += text;
  message_ += text;
}

}  // namespace sampan
