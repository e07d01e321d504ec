#pragma once

#include <istream>

#include "formats/program.h"

namespace sampan::formats {

/// Reads `.pdiparams`: a record for each of `declared`, in order, in the `size` bytes of `stream`.
std::vector<Tensor> read_parameters(std::istream& stream, uint64_t size, std::span<const Port> declared);

}  // namespace sampan::formats
