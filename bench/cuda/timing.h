// With -DREPETITIONS a benchmark runs on a GPU, and prints times.
#ifndef KINASE_BENCH_CUDA_TIMING_H
#define KINASE_BENCH_CUDA_TIMING_H

#include "checks.h"

#ifdef REPETITIONS
constexpr bool on_gpu = true;

/// The best time. An extra launch brings the memory back to the device.
template <class Launch> void report_time(const char *kernel, const char *workload, Launch launch) {
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  float best = INFINITY;
  for (int repetition = 0; repetition <= REPETITIONS; repetition++) {
    float milliseconds = 0;
    cudaEventRecord(start);
    launch();
    cudaEventRecord(stop);
    wait_for_kernel();
    cudaEventElapsedTime(&milliseconds, start, stop);
    best = fminf(best, milliseconds);
  }
  printf("time %s<%s: %g\n", kernel, workload, best);
}
#else
constexpr bool on_gpu = false;
template <class Launch> void report_time(const char *, const char *, Launch) {}
#endif

/// Long sums of floats depend on their order.
constexpr double tolerance_of_sums = on_gpu ? 2e-2 : 1e-3;

#endif
