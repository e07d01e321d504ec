#pragma once

#include <cstdint>
#include <string>

#include "core/error.h"

namespace sampan {

/// A kind of recurrent cell. Its rows are made of parts that are each as wide as its output h.
struct Cell {
  enum Kind : uint8_t { kLstm, kGru, kTanh, kRelu };

  static Cell named(const std::string& name) {
    // The state is h and c. The gates are write, keep, candidate and read.
    if (name == "lstm") return {kLstm, 2, 4, 6};
    // The gates are reset, update and candidate. The record ends with what the reset gate multiplies.
    if (name == "gru") return {kGru, 1, 3, 5};
    require(name == "tanh" || name == "relu", "the cell must be lstm, gru, tanh or relu, not '{}'", name);
    return {name == "tanh" ? kTanh : kRelu, 1, 1, 2};
  }

  /// Whether inputs and products meet only as their sum, and so have one gradient.
  bool adds_products() const { return kind != kGru; }

  Kind kind;
  int64_t state_parts;
  int64_t gates;
  /// The record of a step is the state before it, and then the activations of its gates.
  int64_t record_parts;
};

}  // namespace sampan
