#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The instruction sets for which the hot loops are compiled. The best one that the processor has is the default.
namespace sampan::cpu {

/// Those that this processor can run, best first.
std::vector<std::string> simd_targets();
std::string simd_target();
void set_simd_target(std::string_view name);

}  // namespace sampan::cpu
