#include "cpu/simd/target.h"

#include <hwy/targets.h>

#include <algorithm>

#include "core/error.h"

namespace sampan::cpu {
namespace {

std::string name_of(int64_t target) {
  if (target == HWY_AVX3) return "avx512";
  return target == HWY_AVX2 ? "avx2" : "baseline";
}

const std::vector<int64_t>& runnable() {
  static const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

int64_t chosen = 0;

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : runnable()) names.push_back(name_of(target));
  return names;
}

std::string simd_target() { return name_of(chosen != 0 ? chosen : runnable().front()); }

void set_simd_target(std::string_view name) {
  const auto found = std::ranges::find(runnable(), name, name_of);
  std::string choices;
  for (const std::string& target : simd_targets()) choices += (choices.empty() ? "" : ", ") + target;
  require(found != runnable().end(), "this processor has no SIMD target {}, only {}", name, choices);
  chosen = *found;
  hwy::GetChosenTarget().Update(chosen);
}

}  // namespace sampan::cpu
