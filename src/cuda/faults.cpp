#include "cuda/faults.h"

#include <array>
#include <map>

#include "cuda/memory.h"
#include "cuda/recording.h"

namespace sampan::cuda {
namespace {

using Report = std::array<unsigned long long, 2>;

cudaError_t wipe(void* report) { return cudaMemsetAsync(report, 0, sizeof(Report), cudaStreamLegacy); }

unsigned long long* report_of_device() {
  static auto& reports = *new std::map<int, void*>;
  void*& report = reports[gpu().place.index];
  if (report == nullptr) {
    report = take_from_pool(sizeof(Report));
    check(wipe(report), "cudaMemsetAsync");
  }
  return static_cast<unsigned long long*>(report);
}

}  // namespace

Checks& pending_checks() {
  static auto& checks = *new Checks;
  return checks;
}

Check add_check(Complaint complaint) {
  unsigned long long* const report = report_of_device();
  auto& [op, complaints] = pending_checks();
  complaints.emplace_back(
      [op = op, complaint = std::move(complaint)](int64_t value) { naming_errors(op, [&] { complaint(value); }); });
  return {report, complaints.size()};
}

void raise_faults() {
  if (Capture::active() != nullptr || pending_checks().complaints.empty()) return;
  const std::vector<Complaint> complaints = std::exchange(pending_checks().complaints, {});
  Report report = {};
  read(report.data(), report_of_device(), sizeof(report));
  if (report[0] == 0) return;
  check(wipe(report_of_device()), "cudaMemsetAsync");
  complaints.at(report[0] - 1)(static_cast<int64_t>(report[1]));
}

void drop_faults() noexcept {
  if (!std::exchange(pending_checks().complaints, {}).empty()) wipe(report_of_device());
}

}  // namespace sampan::cuda
