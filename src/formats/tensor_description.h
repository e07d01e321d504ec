#pragma once

#include <protozero/pbf_reader.hpp>

#include "formats/program.h"

/// What Paddle 2's programs and all files of parameters share: protobuf, and its message that describes a tensor.
namespace sampan::formats {

using Message = protozero::pbf_reader;

/// The present field, which the reader trusts its caller to have checked the wire type of.
inline Message& expect(Message& message, protozero::pbf_wire_type wire_type) {
  require(message.wire_type() == wire_type, "the file is corrupt: field {} has the wrong type", message.tag());
  return message;
}

inline int64_t read_integer(Message& message) { return expect(message, protozero::pbf_wire_type::varint).get_int64(); }

inline protozero::data_view read_bytes(Message& message) {
  return expect(message, protozero::pbf_wire_type::length_delimited).get_view();
}

/// One item of a repeated field, or all of them if it is packed.
inline void read_integers(Message& message, Ints& list) {
  if (message.wire_type() == protozero::pbf_wire_type::varint) return list.push_back(message.get_int64());
  for (const int64_t item : expect(message, protozero::pbf_wire_type::length_delimited).get_packed_int64()) {
    list.push_back(item);
  }
}

inline Spec read_description(Message message) {
  Spec spec;
  while (message.next()) {
    if (message.tag() == 1) {
      const int64_t number = read_integer(message);
      const auto dtype = dtype_numbered(number);
      require(dtype.has_value(), "Sampan has no dtype with the number {}", number);
      spec.dtype = *dtype;
    } else if (message.tag() == 2) {
      read_integers(message, spec.shape);
    } else {
      message.skip();
    }
  }
  return spec;
}

}  // namespace sampan::formats
