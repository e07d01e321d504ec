#pragma once

#include "formats/program.h"

namespace sampan::formats {

/// The parts of a text such as `name(a, b; c, d) -> e, f`, in which all but the name may be left out.
struct Outline {
  explicit Outline(std::string_view text);

  std::string_view name;
  std::vector<std::string_view> operands;
  std::vector<std::string_view> attributes;
  std::vector<std::string_view> results;
};

std::vector<std::string_view> split_text(std::string_view text, std::string_view separator);

/// The form of one of Paddle 3's ops, from a text such as
///
///     split(x, sections, axis) -> out[]
///     layer_norm(x, scale?, bias?; f32 epsilon=1e-5, i32 begin_norm_axis) -> out, mean, variance
///
/// `[]` marks a list, `?` an operand that may be absent, and `!` one that the first result takes the place of. With no
/// `->` there is one result, `out`. An attribute's kind is that of the files: bool, i32, i64, f32, f64, str, dtype,
/// place or intarray; `scalar`, for any number; or a list, such as `i32[] strides=[1,1]`.
struct Signature {
  explicit Signature(std::string_view text);

  struct Operand {
    std::string_view name;
    bool is_list;
    bool is_optional;
    bool is_written;
  };
  struct Setting {
    std::string_view kind;
    std::string_view name;
    std::optional<Attribute> fallback;
  };

  /// The value of each of `settings`, in its kind, whatever width or kind of number the file chose.
  std::vector<Attribute> settle(const Attributes& given) const;

  std::string_view name;
  std::vector<Operand> operands;
  std::vector<Setting> settings;
  std::vector<Operand> results;
};

/// Settled attributes, as a file has them.
std::string to_json(const Signature& signature, std::span<const Attribute> values);

}  // namespace sampan::formats
