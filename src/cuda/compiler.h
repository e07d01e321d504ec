#pragma once

#include <span>
#include <string>

namespace sampan::cuda {

/// The machine code of a kernel for `sm_<architecture>`: from the cache on disk, or else from NVRTC. It needs no GPU.
std::string compile(const std::string& source, int architecture);

/// A file that kernels may include. The build embeds those of src/cuda/device/, and what they include.
struct Header {
  const char* name;
  const char* text;
};
std::span<const Header> headers();

}  // namespace sampan::cuda
