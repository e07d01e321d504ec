#include "core/parallel.h"

#include <omp.h>
#include <pthread.h>
#ifdef __SSE2__
#include <xmmintrin.h>
#endif

#include <atomic>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <utility>

#include "core/error.h"
#include "core/run_settings.h"

namespace sampan {
namespace {

constexpr int kMaxThreads = 1024;

thread_local int thread_limit = kMaxThreads;
thread_local bool is_flushing = false;

/// Returns what held before.
bool set_flushing(bool flushes) {
#ifdef __SSE2__
  constexpr unsigned kInResultsAndOperands = 0x8040;
  // The register may differ from the flag, as a thread starts with that of its parent.
  if (flushes || is_flushing)
    _mm_setcsr((_mm_getcsr() & ~kInResultsAndOperands) | (flushes ? kInResultsAndOperands : 0));
#endif
  return std::exchange(is_flushing, flushes);
}

/// The cores' worth of time that cgroups v2 or v1 allow this process.
int cgroup_cores() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<int>(std::ceil(quota / period)) : kMaxThreads;
}

std::atomic<int>& thread_count() {
  static std::atomic<int> count = [] {
    // A forked child would wait for ever on libgomp's threads, so end them first. They restart on demand.
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
    return std::min(omp_get_max_threads(), std::getenv("OMP_NUM_THREADS") != nullptr ? kMaxThreads : cgroup_cores());
  }();
  return count;
}

}  // namespace

ThreadLimit::ThreadLimit(std::optional<int> count) : previous_(thread_limit) {
  thread_limit = count.value_or(thread_limit);
}

ThreadLimit::~ThreadLimit() { thread_limit = previous_; }

FlushSubnormals::FlushSubnormals(bool flushes) : previous_(set_flushing(flushes)) {}
FlushSubnormals::~FlushSubnormals() { set_flushing(previous_); }

int num_threads() { return std::min<int>(thread_count(), thread_limit); }

void set_num_threads(int count) {
  require(count >= 1 && count <= kMaxThreads, "the number of threads must be in [1, {}], not {}", kMaxThreads, count);
  thread_count() = count;
}

int available_threads() { return omp_in_parallel() != 0 ? 1 : num_threads(); }

void run_in_parallel(int64_t count, int64_t grain, FunctionRef<void(int64_t, int64_t)> body) {
  const int threads = available_threads();
  if (threads == 1) return body(0, count);
  std::exception_ptr failure;
  const bool flushes = is_flushing;
  // The team keeps its size whatever the work, because libgomp ends and restarts threads when it changes.
#pragma omp parallel num_threads(threads)
  {
    const FlushSubnormals flushing(flushes);
    const int64_t parts = std::min<int64_t>(omp_get_num_threads(), count / grain);
    const int64_t part = omp_get_thread_num();
    const auto start = [&](int64_t i) { return i * (count / parts) + std::min(i, count % parts); };
    try {
      if (part < parts) body(start(part), start(part + 1));
    } catch (...) {
#pragma omp critical(sampan_failure)
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sampan
