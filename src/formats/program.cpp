#include "formats/program.h"

#include <algorithm>
#include <array>

namespace sampan::formats {
namespace {

bool is_json(std::string_view bytes) {
  // A protobuf program starts with a line feed and a length, which may well look like `{`, and then a byte of 8.
  const size_t start = bytes.find_first_not_of(" \t\r\n\xEF\xBB\xBF");
  return start != std::string_view::npos && bytes[start] == '{' && bytes.substr(0, 8).find('\b') == std::string::npos;
}

}  // namespace

Operation constant_operation(const Attribute& value, Variable result) {
  const auto* list = std::get_if<Ints>(&value);
  const DType dtype = std::holds_alternative<double>(value) ? DType::Float64 : DType::Int64;
  return {.type = list != nullptr ? "full_int_array" : "full",
          .results = {{{result}}},
          .attributes = {{"shape", Ints{1}}, {"value", value}, {"dtype", dtype}},
          .types = {{{{list != nullptr ? std::ssize(*list) : 1}, dtype}}}};
}

std::optional<DType> dtype_named(std::string_view name) {
  for (size_t i = 0; i < kDTypeCount; ++i) {
    if (to_string(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::optional<DType> dtype_numbered(int64_t number) {
  constexpr std::array<int64_t, kDTypeCount> kNumbers = {0, 20, 21, 1, 2, 3, 4, 22, 5, 6, 23, 24};
  const auto* found = std::ranges::find(kNumbers, number);
  return found == kNumbers.end() ? std::nullopt : std::optional(static_cast<DType>(found - kNumbers.begin()));
}

void check_declared(const Shape& shape) {
  require(std::ssize(shape) <= kMaxRank, "a tensor has {} axes, and may have {}", shape.size(), kMaxRank);
  require(std::ranges::all_of(shape, [](int64_t length) { return length >= kUnknown; }),
          "shape {} has a negative length other than -1", shape);
}

void refuse_stand_in(std::string_view start) {
  require(!start.starts_with("version https://git-lfs"),
          "the file is a Git LFS pointer, not the model: run `git lfs pull`, or download the file itself");
  require(!start.starts_with("<!DOCTYPE") && !start.starts_with("<!doctype") && !start.starts_with("<html"),
          "the file is a web page, not the model: download the file itself");
  require(!start.starts_with("\x80\x02") && !start.starts_with("\x80\x04"),
          "the file is a checkpoint from paddle.save: read it with paddle.load, or export the model with jit.save");
}

Program read_program(std::string_view bytes) {
  require(!bytes.empty(), "the file is empty");
  refuse_stand_in(bytes);
  require(!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF"), "the file is in UTF-16: save it as UTF-8");
  Program program = is_json(bytes) ? read_json_program(bytes) : read_protobuf_program(bytes);
  require(!program.outputs.empty(), "the program has no outputs: it is cut short, or was not saved for inference");
  std::ranges::sort(program.parameters, {}, &Port::name);
  std::ranges::sort(program.missing_ops);
  program.missing_ops.erase(std::ranges::unique(program.missing_ops).begin(), program.missing_ops.end());
  return program;
}

}  // namespace sampan::formats
