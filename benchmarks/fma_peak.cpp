// Prints the most float32 GFLOP/s that fused multiply-adds reach, on all threads and the widest vectors.

#include <omp.h>

#include <algorithm>
#include <cstdio>

#if defined(__AVX512F__)
constexpr int kLanes = 16, kChains = 24;
#elif defined(__AVX__)
constexpr int kLanes = 8, kChains = 12;
#elif defined(__aarch64__)
constexpr int kLanes = 4, kChains = 24;
#else
constexpr int kLanes = 4, kChains = 12;
#endif
constexpr long kRounds = 5'000'000;
constexpr int kTrials = 30;

using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));

// Independent chains in registers hide the latency. Volatile keeps the compiler from working out or dropping them.
void spin() {
  volatile float opaque = 0.5F;
  const Vector factor = Vector{} + opaque;
  Vector chains[kChains];
#pragma GCC unroll kChains
  for (int i = 0; i < kChains; ++i) chains[i] = Vector{} + opaque;
  for (long round = 0; round < kRounds; ++round) {
#pragma GCC unroll kChains
    for (int i = 0; i < kChains; ++i) chains[i] = chains[i] * factor + factor;
  }
  [[maybe_unused]] volatile Vector sink;
#pragma GCC unroll kChains
  for (int i = 0; i < kChains; ++i) sink = chains[i];
}

int main() {
  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const double start = omp_get_wtime();
#pragma omp parallel
    spin();
    best = std::max(best, 2e-9 * kLanes * kChains * kRounds * omp_get_max_threads() / (omp_get_wtime() - start));
  }
  std::printf("%.1f\n", best);
}
