#pragma once

#include <functional>
#include <vector>

#include "cuda/device/arguments.h"

/// Errors that depend on values, such as an index out of range. The kernel reports the value and goes on harmlessly, so
/// the device stays usable. The op then waits for it, and raises the error where the CPU would have.
namespace sampan::cuda {

/// Throws, given the bad value: an integer, or the bits of a double.
using Complaint = std::function<void(int64_t)>;

struct Checks {
  const char* op = "";
  std::vector<Complaint> complaints;
};

/// Those that kernels have been given since faults were last looked for.
Checks& pending_checks();

Check add_check(Complaint complaint);
/// Waits for the pending checks and throws if one failed. A recording does that after each replay instead.
void raise_faults();
/// Forgets them, for an op that has failed in another way.
void drop_faults() noexcept;

}  // namespace sampan::cuda
