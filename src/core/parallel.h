#pragma once

#include <algorithm>
#include <cstdint>

#include "core/function_ref.h"

namespace sampan {

/// About how many cheap element operations repay waking a thread.
inline constexpr int64_t kGrain = 16384;

/// The grain for items that each cost `work` such operations.
constexpr int64_t grain_for(int64_t work) { return std::max<int64_t>(kGrain / std::max<int64_t>(work, 1), 1); }

/// `OMP_NUM_THREADS` if it is set; otherwise the cores that affinity and the cgroup's quota allow.
int num_threads();
void set_num_threads(int count);

/// How many threads a `parallel_for` started here would have: one, inside another.
int available_threads();

void run_in_parallel(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body);

/// Splits [0, count) into one range a thread, of at least `grain` items, and calls `body(begin, end)` on each.
/// If a body throws, so does this.
template <class Body>
void parallel_for(int64_t count, int64_t grain, const Body& body) {
  if (count / 2 >= grain) {
    run_in_parallel(count, grain, body);
  } else if (count > 0) {
    body(int64_t{0}, count);
  }
}

}  // namespace sampan
